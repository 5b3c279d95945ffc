"""JSON that holds a table, or that maps each id to its features. Also JSON Lines."""

import glob
import json
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import duckdb

from nodebits.errors import InputError
from nodebits.graph.ids import as_ids, object_array
from nodebits.io.reading.column_names import LABEL_FILE_WORDS
from nodebits.io.reading.files import File
from nodebits.io.reading.parsing.contents import NodeValues, columns_of
from nodebits.io.reading.parsing.raw_table import RawTable
from nodebits.io.reading.parsing.spelling import Spelling
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.sql import Database

_MOST_KEYS = 1000  # an object with more maps ids to features, and holds no columns


def _distinct_keys(where: str, pairs: list[tuple[str, object]]) -> dict[str, object]:
    merged = dict(pairs)
    if len(merged) < len(pairs):
        for key, value in pairs:
            if merged[key] != value:
                raise InputError(f"{where} gives {key!r} twice, with different values. Keep one.")
    return merged


def load_json(file: File, options: ReadOptions) -> object:
    with file.open_text(options.encoding) as text:
        try:
            return json.load(text, object_pairs_hook=partial(_distinct_keys, str(file)))
        except RecursionError:
            raise InputError(
                f"{file} is nested too deeply. Features nest two levels deep."
            ) from None
        except json.JSONDecodeError as error:
            raise InputError(f"{file} is not valid JSON: {error}.") from None


def json_nodes(file: File, content: object) -> NodeValues:
    """``{id: [feature, ...]}``, ``{id: {feature: value}}``, ``{id: vector}`` or ``{id: label}``."""
    if not isinstance(content, dict) or not content:
        raise InputError(
            f'{file} must map each id to its features, like {{"17": [3, 8], "18": [2]}}.'
        )
    ids, values = as_ids([key.strip() for key in content]), list(content.values())
    if any(word in file.name for word in LABEL_FILE_WORDS):
        return NodeValues(str(file), ids, {"label": object_array(values)})
    records = [value if isinstance(value, dict) else {} for value in values]
    if any(isinstance(item, str | list) for record in records for item in record.values()):
        return NodeValues(str(file), ids, columns_of(records))
    return NodeValues(str(file), ids, {"features": values})


def json_rows(content: object, is_header: Callable[[list[str]], bool]) -> list[object] | None:
    """The rows, if the content is a table in one of the ways that pandas and others write one."""
    if isinstance(content, list):
        return content if content and isinstance(content[0], dict | list) else None
    if not isinstance(content, dict) or not content:
        return None
    values = list(content.values())
    if isinstance(data := content.get("data"), list) and isinstance(content.get("columns"), list):
        names = list(map(str, content["columns"]))
        if not all(isinstance(row, list) and len(row) == len(names) for row in data):
            return None
        rows = [dict(zip(names, row, strict=True)) for row in data]
        labels = content.get("index")
        return list(rows) if not isinstance(labels, list) else _indexed(labels, rows)
    tables = [
        value
        for value in values
        if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    if len(tables) == 1:
        return tables[0]
    if len(content) < _MOST_KEYS and is_header(list(content)):
        if not any(isinstance(value, dict | list) for value in values):  # one line of JSON Lines
            return [content]
        if all(isinstance(column, dict) for column in values):
            labels = list(dict.fromkeys(label for column in values for label in column))
            return _indexed(
                labels, [{n: c.get(label) for n, c in content.items()} for label in labels]
            )
        if all(isinstance(column, list) and len(column) == len(values[0]) for column in values):
            return [dict(zip(content, row, strict=True)) for row in zip(*values, strict=True)]
    if all(isinstance(row, dict) for row in values) and values[0] and is_header(list(values[0])):
        return _indexed(list(content), values)
    return None


def _indexed(labels: list[object], rows: list[dict[str, object]]) -> list[object]:
    return [{"": label} | row for label, row in zip(labels, rows, strict=False)]


def rows_table(database: Database, rows: list[object], spelling: Spelling) -> RawTable:
    path = database.folder / "rows.jsonl"
    with path.open("w", encoding="utf-8") as text:
        text.writelines(f"{json.dumps(row)}\n" for row in rows)
    return _table(database, path, spelling)


def lines_table(database: Database, file: File, options: ReadOptions) -> RawTable:
    path = database.folder / "rows.jsonl"
    with file.open_text(options.encoding) as text, path.open("w", encoding="utf-8") as copy:
        shutil.copyfileobj(text, copy, 2**20)
    return _table(database, path, Spelling(str(file), ".", options.date_format))


def _table(database: Database, path: Path, spelling: Spelling) -> RawTable:
    """Every value is taken as text, and typed as a CSV's cells are, so that ids stay as written."""
    rows = "read_json_objects($path, format = 'newline_delimited', hive_partitioning = false)"
    pattern = glob.escape(str(path))
    lengths = "min(json_array_length(json)), max(json_array_length(json))"
    query = f"SELECT json_group_structure(json), {lengths} FROM {rows}"
    try:
        described, shortest, longest = database.run(query, path=pattern).fetchall()[0]
    except duckdb.InvalidInputException as error:
        cause = str(error).splitlines()[0].rpartition('", ')[2]  # without the copy's name
        raise InputError(f"{spelling.where} is not valid JSON Lines, {cause}") from error
    structure = json.loads(described or "null")
    if isinstance(structure, list) and shortest == longest:
        pointers = {f"column_{place + 1}": f"/{place}" for place in range(longest)}
    else:
        pointers = dict(_pointers(structure, "", "")) if isinstance(structure, dict) else {}
    if not pointers:
        raise InputError(
            f"{spelling.where} is JSON, and its rows are not all records of one table."
        )
    table = RawTable(database, list(pointers), spelling)
    table.types, table.has_header = ["VARCHAR"] * len(pointers), isinstance(structure, dict)
    cells = ", ".join(f"cells[{place + 1}] AS c{place}" for place in range(len(pointers)))
    query = f"SELECT json_extract_string(json, $pointers) AS cells FROM {rows}"
    query = f"CREATE TABLE data AS SELECT {cells} FROM ({query})"
    database.run(query, path=pattern, pointers=list(pointers.values()))
    return table


def _pointers(structure: dict[str, object], name: str, pointer: str) -> Iterator[tuple[str, str]]:
    """Each column's name and JSON pointer. A nested record gives columns such as address.city."""
    for key, value in structure.items():
        inner = f"{pointer}/{key.replace('~', '~0').replace('/', '~1')}"
        if isinstance(value, dict):
            yield from _pointers(value, f"{name}{key}.", inner)
        else:
            yield name + key, inner
