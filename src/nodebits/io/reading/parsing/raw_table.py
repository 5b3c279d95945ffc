"""A table inside DuckDB, before its columns have roles or types."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, cast

import duckdb
import numpy as np

from nodebits.errors import InputError
from nodebits.io.reading.parsing.layout import MAX_COLUMNS, Layout
from nodebits.io.reading.parsing.parquet_rows import ParquetFiles
from nodebits.io.reading.parsing.spelling import Spelling
from nodebits.io.reading.remembered import TableMemory
from nodebits.io.sql import Database

if TYPE_CHECKING:
    from duckdb.sqltypes import DuckDBPyType

_SPARK_VECTOR = ("type", "size", "indices", "values")  # of type 0 if sparse, and 1 if dense
_HEAD_ROWS, _HEAD_CELLS = 500, 50_000


class RawTable:
    """Column i is ``c{i}`` of the SQL table ``data``, so that no user's text enters a query."""

    format = "table"
    has_header = True
    """Whether the names mean something, and are not just column_1, column_2 and so on."""
    layout: Layout | None = None
    """What the first lines showed, if the table is text."""
    lone_ids: np.ndarray | None = None
    """Nodes that a list of neighbours names, whether or not an edge does. Set by ``load``."""
    exact_ids = False
    """Whether an id such as 2.0 is text, even in a column of whole numbers."""
    kinds: tuple[str, str] | None = None
    """The two kinds of node that the format says an edge joins."""
    symmetric = False
    index_columns = 0
    """How many of the first columns were a data frame's index."""
    files: ParquetFiles | None = None
    """The Parquet files that hold the table, if any do."""
    selection = ""
    """The SQL that makes ``data`` from their columns."""
    is_ragged = False
    """Whether its lines have different numbers of words."""
    rest_of_line = False
    """Whether the last column takes the rest of a line that is split at white space."""

    def __init__(self, database: Database, names: list[str], spelling: Spelling) -> None:
        self.database, self.names, self.spelling = database, names, spelling
        self.where = spelling.where
        self.types: list[str] = []
        self.notes: list[str] = []
        if len(names) > MAX_COLUMNS:
            raise InputError(
                f"{self.where} has {len(names):,} columns, and the limit is {MAX_COLUMNS:,}."
            )

    @cached_property
    def head(self) -> list[list[str]]:
        """The first rows as text, with "" for an empty cell. Ask before ``load``."""
        if self.layout is not None:
            width = len(self.names)
            return [(row + [""] * width)[:width] for row in self.layout.rows]
        cells = (f"coalesce(left(c{p}::VARCHAR, 200), '')" for p in range(len(self.names)))
        count = min(max(_HEAD_CELLS // len(self.names), 20), _HEAD_ROWS)
        query = f"SELECT {', '.join(cells)} FROM (FROM data LIMIT {count})"
        return list(map(list, self.database.run(query).fetchall()))

    def rename(self, names: Sequence[str]) -> None:
        self.names, self.has_header = list(names), True
        if self.layout is not None:
            self.layout.unsure = False

    def recall(self, memory: TableMemory) -> None:
        """Read the columns as an earlier table's were read."""
        self.spelling.forms |= memory.forms_of(self.names)

    def memory(self, keys: list[str]) -> TableMemory:
        """How the table was read. Ask once its columns have been typed."""
        return TableMemory(
            names=list(self.names),
            keys=keys,
            forms=dict(self.spelling.forms),
            format=self.format,
            separator=self.layout.separator if self.layout else None,
            decimal=self.spelling.decimal,
            has_header=self.has_header,
            rest_of_line=self.rest_of_line,
        )

    def load(self, wanted: list[int], texts: list[int]) -> None:
        """Put the ``wanted`` columns in ``data``. Those in ``texts`` are never retyped."""


def typed_table(
    database: Database,
    relation: duckdb.DuckDBPyRelation,
    spelling: Spelling,
    names: Sequence[str] | None = None,
    keeps_structs: bool = False,
) -> RawTable:
    """A table of any DuckDB relation, whose columns have types already.

    ``names`` replace the relation's, since DuckDB renames a column that differs only in case.
    """
    given = zip(names or relation.columns, relation.types, strict=True)
    columns = [
        column
        for place, (name, sql_type) in enumerate(given, 1)
        for column in (
            [(name, f"#{place}")] if keeps_structs else _plain_columns(name, f"#{place}", sql_type)
        )
    ]
    table = RawTable(database, [name for name, _ in columns], spelling)
    table.selection = ", ".join(f"{sql} AS c{place}" for place, (_, sql) in enumerate(columns))
    selected = relation.project(table.selection)
    selected.create_view("data")
    table.types = list(map(str, selected.types))
    return table


def _plain_columns(name: str, sql: str, sql_type: "DuckDBPyType") -> list[tuple[str, str]]:
    """A column's names and SQL, in types that cells can have. A struct gives several."""
    if sql_type.id in ("interval", "time"):
        return [(name, f"epoch({sql})")]
    if sql_type.id == "array" and re.match(r"(U?\w*INT(EGER)?|BOOLEAN)\[\d+\]$", str(sql_type)):
        return [(name, f"{sql}::FLOAT[]")]  # a fixed length makes it a vector, and no set of ids
    if sql_type.id != "struct":
        return [(name, sql)]
    fields = {
        str(field): (f"struct_extract_at({sql}, {number})", cast("DuckDBPyType", field_type))
        for number, (field, field_type) in enumerate(sql_type.children, 1)
    }
    if sorted(fields) == sorted(_SPARK_VECTOR):
        layout, size, indices, values = (fields[part][0] for part in _SPARK_VECTOR)
        cell = f"coalesce({values}[list_position({indices}, i)], 0)"
        spread = f"list_transform(range({size}), lambda i: {cell})"
        too_wide = f"error('a Spark vector has over {MAX_COLUMNS:,} places. Give it as long rows')"
        cases = f"WHEN {layout} = 1 THEN {values} WHEN {size} > {MAX_COLUMNS} THEN {too_wide}"
        return [(name, f"(CASE {cases} ELSE {spread} END)::DOUBLE[]")]
    return [
        column
        for field, (part, field_type) in fields.items()
        for column in _plain_columns(f"{name}.{field}", part, field_type)
    ]
