"""Parquet files and folders."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nodebits.errors import InputError
from nodebits.io.reading.files import File
from nodebits.io.reading.parquet_folders import partition_columns
from nodebits.io.reading.parsing.parquet_rows import ParquetFiles, parquet_patterns, read_parquet
from nodebits.io.reading.parsing.raw_table import RawTable, typed_table
from nodebits.io.reading.parsing.spelling import Spelling
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.sql import Database

VALUE_BYTES = 24  # a value is held up to three times while it is read and put in order
_INTEGER_LIST = re.compile(r"(U?\w*INT(EGER)?|BOOLEAN)\[\]")
_STRING_BYTES = 100  # a Python string, apart from its text


@dataclass(frozen=True)
class Footprint:
    rows: int
    values: int
    memory: int
    """The bytes that reading it whole takes."""
    staging: int = 0
    """The bytes of the copies on disk that text passes through."""


def parquet_footprint(database: Database, paths: list[Path]) -> tuple[Footprint, list[int]]:
    """With each file's number of rows."""
    query = """SELECT sum(row_group_num_rows) FILTER (column_id = 0), sum(num_values), sum(CASE type
        WHEN 'BYTE_ARRAY' THEN 2 * total_uncompressed_size + $string * num_values
        WHEN 'FLOAT' THEN $number // 2 * num_values ELSE $number * num_values END)
        FROM parquet_metadata($path)"""
    costs = {"string": _STRING_BYTES, "number": VALUE_BYTES}
    found = [database.run(query, path=p, **costs).fetchall()[0] for p in parquet_patterns(paths)]
    rows, values, memory = ([int(cell or 0) for cell in c] for c in zip(*found, strict=True))
    return Footprint(sum(rows), sum(values), sum(memory)), rows


def open_parquet(database: Database, paths: list[Path], spelling: Spelling) -> RawTable:
    """The columns just as they are stored."""
    files = _stored_columns(database, paths)
    return _table(database, files, list(files.stored), spelling, keeps_structs=True)


def parquet_table(database: Database, file: File, options: ReadOptions) -> RawTable:
    paths = file.paths
    if not file.is_plain:
        paths = [database.folder / "unpacked.parquet"]
        with file.open() as packed, paths[0].open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
    spelling = Spelling(str(file), options.decimal, options.date_format)
    if options.old_rules:
        table = open_parquet(database, paths, spelling)
    else:
        partitions = partition_columns(file.path, paths) if file.path.is_dir() else {}
        table = _as_it_was_saved(database, paths, partitions, spelling)
    table.files = table.files if file.is_plain and file.copy is None else None
    return table


def _stored_columns(database: Database, paths: list[Path]) -> ParquetFiles:
    relation = database.connection.sql(f"FROM {read_parquet(database, paths)}")
    stored = dict(zip(relation.columns, map(str, relation.types), strict=True))
    return ParquetFiles([path.resolve() for path in paths], stored)


def _table(
    database: Database,
    files: ParquetFiles,
    names: list[str],
    spelling: Spelling,
    keeps_structs: bool,
) -> RawTable:
    relation = files.rows(database, range(len(files.paths)), None)
    table = typed_table(database, relation, spelling, names, keeps_structs)
    table.files = files
    return table


def _as_it_was_saved(
    database: Database,
    paths: list[Path],
    partitions: dict[str, list[str | None]],
    spelling: Spelling,
) -> RawTable:
    """With what Parquet's own columns lose: a frame's index, partitions and the fixed lengths."""
    files = _stored_columns(database, paths)
    names = _restore_arrow_schema(files)
    indexes = [_pandas_index(database, path) for path in paths[:1]]
    index = [name for name in indexes[0] if isinstance(name, str) and name in names]
    order = [*index, *(name for name in names if name not in index)]
    files.stored = {name: files.stored[name] for name in order}
    shown = ["" if re.fullmatch(r"__index_level_\d+__", n) else names[n] for n in order]
    first: Any = indexes[0][0] if indexes[0] else None
    is_range = isinstance(first, dict) and first["name"] not in names
    if is_range and (
        first["name"] or (len(paths) == 1 and (first["start"], first["step"]) != (0, 1))
    ):
        indexes += [_pandas_index(database, path) for path in paths[1:]]
        if not all(found and isinstance(found[0], dict) for found in indexes):
            raise InputError(
                f"{spelling.where}: only some files store the index {first['name']!r}."
            )
        files.ranges = [[found[0]["start"], found[0]["step"]] for found in indexes]
        index, shown = [first["name"]], [str(first["name"] or ""), *shown]
    partitions = {name: values for name, values in partitions.items() if name not in names}
    files.partitions = list(partitions.values())
    table = _table(database, files, [*shown, *partitions], spelling, keeps_structs=False)
    table.index_columns = len(index)
    return table


def _restore_arrow_schema(files: ParquetFiles) -> dict[str, str]:
    """Make integer lists of a fixed length vectors. Returns the true name of each column.

    DuckDB tells neither that length, nor that its ``a_1`` is an ``a`` beside an ``A``.
    """
    names = {name: name for name in files.stored}
    lower = set(map(str.lower, names))
    lists = {name for name, sql_type in files.stored.items() if _INTEGER_LIST.fullmatch(sql_type)}
    if lists or any(name.endswith("_1") and name[:-2] in lower for name in lower):
        import pyarrow.parquet

        schema = pyarrow.parquet.read_schema(files.paths[0])
        for name, field in zip(files.stored, schema, strict=False):
            names[name] = field.name
            if name in lists and hasattr(field.type, "list_size"):
                files.stored[name] = "FLOAT[]"
    return names


def _pandas_index(database: Database, path: Path) -> list[Any]:
    """The names of the columns that hold a frame's index, or the description of its range."""
    query = "SELECT decode(value) FROM parquet_kv_metadata($path) WHERE key = 'pandas'::BLOB"
    found = database.run(query, path=parquet_patterns([path])).fetchall()
    return json.loads(found[0][0]).get("index_columns", []) if found else []
