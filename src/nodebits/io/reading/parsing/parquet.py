"""Parquet files and folders."""

import glob
import shutil
from dataclasses import dataclass
from pathlib import Path

from nodebits.io.reading.files import File
from nodebits.io.reading.parsing.raw_table import RawTable, typed_table
from nodebits.io.reading.parsing.values import Spelling
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.sql import Database

VALUE_BYTES = 24  # a value is held up to three times while it is read and put in order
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


def parquet_patterns(paths: list[Path]) -> list[str]:
    return [glob.escape(str(path.resolve())) for path in paths]


def open_parquet(database: Database, paths: list[Path], spelling: Spelling) -> RawTable:
    relation = database.connection.read_parquet(parquet_patterns(paths), hive_partitioning=False)
    table = typed_table(database, relation, spelling)
    table.files = [path.resolve() for path in paths]
    return table


def parquet_table(database: Database, file: File, options: ReadOptions) -> RawTable:
    paths = file.paths
    if not file.is_plain:
        paths = [database.folder / "unpacked.parquet"]
        with file.open() as packed, paths[0].open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
    table = open_parquet(database, paths, Spelling(str(file), options.decimal, options.date_format))
    table.files = table.files if file.is_plain else []
    return table
