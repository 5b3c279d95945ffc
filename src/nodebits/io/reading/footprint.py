"""Estimates how large a table is, from a Parquet footer or the head of a text file."""

import re
from dataclasses import dataclass
from pathlib import Path

from nodebits.io.reading.database import Database, open_database
from nodebits.io.reading.files import File
from nodebits.io.reading.tables import parquet_patterns

_VALUE_BYTES = 24  # a value is held up to three times while it is read and put in order
_STRING_BYTES = 100  # a Python string, apart from its text
_HEAD_BYTES = 2**18
_PACKED_GROWTH = 4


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
    costs = {"string": _STRING_BYTES, "number": _VALUE_BYTES}
    found = [database.run(query, path=p, **costs).fetchall()[0] for p in parquet_patterns(paths)]
    rows, values, memory = ([int(cell or 0) for cell in c] for c in zip(*found, strict=True))
    return Footprint(sum(rows), sum(values), sum(memory)), rows


def footprint(file: File) -> Footprint:
    if file.format == "parquet" and file.is_plain:
        with open_database(str(file)) as database:
            return parquet_footprint(database, file.paths)[0]
    size = file.path.stat().st_size * (1 if file.is_plain else _PACKED_GROWTH)
    if file.format != "table" or not file.is_lasting:
        return Footprint(0, 0, 4 * size)
    with file.open() as stream:
        head = stream.read(_HEAD_BYTES)
    scale = size / max(len(head), 1)
    values = int(scale * len(re.findall(rb"[^\s,;|]+", head)))
    return Footprint(
        int(scale * len(head.splitlines())), values, _VALUE_BYTES * values + size, 3 * size
    )
