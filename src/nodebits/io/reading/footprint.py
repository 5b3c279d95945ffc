"""Estimates how large a table is, from a Parquet footer or the head of a text file."""

import re

from nodebits.io.reading.database_engines import database_engine
from nodebits.io.reading.files import File
from nodebits.io.reading.formats import identify
from nodebits.io.reading.parsing.parquet import VALUE_BYTES, Footprint, parquet_footprint
from nodebits.io.sql import open_database

_HEAD_BYTES = 2**18
_PACKED_GROWTH, _DATABASE_GROWTH = 4, 8


def footprint(file: File) -> Footprint:
    if database_engine(file.path) is not None:
        return Footprint(0, 0, _DATABASE_GROWTH * file.path.stat().st_size)
    format_name = identify(file)
    if format_name == "parquet" and file.is_plain:
        with open_database(str(file)) as database:
            return parquet_footprint(database, file.paths)[0]
    size = file.path.stat().st_size * (1 if file.is_plain else _PACKED_GROWTH)
    if format_name != "table" or not file.is_lasting:
        return Footprint(0, 0, 4 * size)
    with file.open() as stream:
        head = stream.read(_HEAD_BYTES)
    scale = size / max(len(head), 1)
    values = int(scale * len(re.findall(rb"[^\s,;|]+", head)))
    return Footprint(
        int(scale * len(head.splitlines())), values, VALUE_BYTES * values + size, 3 * size
    )
