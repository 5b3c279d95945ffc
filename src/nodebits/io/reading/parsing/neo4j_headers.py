"""The types that the header of one of Neo4j's import files declares, as in ``tags:string[]``."""

import re

from nodebits.io.reading.column_names import neo4j_mark
from nodebits.io.reading.parsing.raw_table import RawTable

_DECLARED = re.compile(r".*?:(\w+)(\[\])?(\{.*\})?")
_NUMBERS = ("int", "long", "float", "double", "byte", "short")


def apply_declared_types(table: RawTable) -> dict[int, str]:
    """Hide the ignored columns and keep strings text. Returns the SQL that rewrites each array."""
    arrays: dict[int, str] = {}
    if not any(map(neo4j_mark, table.names)):
        return arrays
    for place, name in enumerate(table.names):
        if (declared := _DECLARED.fullmatch(name)) is None:
            continue
        sql_type, items = declared[1].lower(), f"string_split(nullif(c{place}, ''), ';')"
        if sql_type == "ignore":
            table.names[place] = ""
        elif sql_type == "vector" or (declared[2] and sql_type in _NUMBERS):
            arrays[place] = f"'[' || array_to_string({items}, ', ') || ']'"
        elif declared[2]:
            arrays[place] = f"to_json({items})::VARCHAR"
        elif sql_type in ("string", "char"):
            table.spelling.settle(name, "text")
    return arrays
