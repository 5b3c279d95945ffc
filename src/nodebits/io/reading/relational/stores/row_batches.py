"""Streams the rows of a database cursor into Parquet files, a batch at a time."""

import json
import tempfile
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from decimal import Decimal
from operator import itemgetter
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from nodebits.io.reading.parsing.parquet import parquet_patterns
from nodebits.io.sql import Database

_FIRST_ROWS, _MOST_ROWS = 1000, 2**17
_BATCH_BYTES = 2**23  # as Arrow. As Python objects a batch takes several times that
_NATIVE = (bool, int, float, str, bytes, date, list, type(None))


def staged_rows(
    database: Database, width: int, fetch: Callable[[int], Sequence[Sequence[object]]]
) -> duckdb.DuckDBPyRelation:
    """``fetch(n)`` gives up to n further rows. A column gets a type that holds all its batches."""
    folder, size = Path(tempfile.mkdtemp(dir=database.folder)), _FIRST_ROWS
    paths: list[Path] = []
    while (rows := fetch(size)) or not paths:
        columns = {f"c{p}": _column(list(map(itemgetter(p), rows))) for p in range(width)}
        batch = pa.table(columns)
        paths.append(folder / f"{len(paths)}.parquet")
        pq.write_table(batch, paths[-1], use_dictionary=False, write_statistics=False)
        size = min(len(rows) * _BATCH_BYTES // max(batch.nbytes, 1) + 1, _MOST_ROWS)
    return read_staged(database, paths)


def read_staged(database: Database, paths: list[Path]) -> duckdb.DuckDBPyRelation:
    patterns = parquet_patterns(paths)
    return database.connection.read_parquet(patterns, hive_partitioning=False, union_by_name=True)


def _column(values: list[object]) -> pa.Array:
    first = next((value for value in values if value is not None), None)
    if not isinstance(first, _NATIVE):
        values = list(map(_plain, values))
    try:
        column = pa.array(values)
        if not pa.types.is_binary(column.type) or not any(isinstance(v, str) for v in values):
            return column
    except (pa.ArrowException, OverflowError):
        pass
    # SQLite lets any column hold any type.
    return pa.array(
        [None if v is None or isinstance(v, bytes) else str(v) for v in values], "string"
    )


def _plain(value: object) -> object:
    """A driver's own type as a number, bytes or text."""
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == int(value) else float(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, memoryview | bytearray):
        return bytes(value)
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value if isinstance(value, _NATIVE) else str(value)
