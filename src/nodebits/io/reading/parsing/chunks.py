"""Runs a function on a table's rows: all at once, or in chunks of Parquet rows on a runner."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path
from typing import Protocol

import duckdb
import numpy as np

from nodebits.errors import InputError
from nodebits.graph.table import Table
from nodebits.io.reading.parsing.parquet import open_parquet, parquet_footprint
from nodebits.io.reading.parsing.parquet_rows import ParquetFiles
from nodebits.io.reading.parsing.raw_table import RawTable
from nodebits.io.reading.parsing.spelling import Spelling
from nodebits.io.sql import open_database
from nodebits.runtime.row_stores import Result, Sharded
from nodebits.runtime.rows import spans
from nodebits.runtime.runner import Call, Runner
from nodebits.runtime.shards import even_bounds

_LARGEST_CHUNK = 2**30  # bytes in use: a larger job is no quicker, and a kill loses more


def check_read_whole(where: str, what: str, runner: Runner | None) -> None:
    """Input that has no chunks can be read on this machine, but not by a cluster."""
    if runner is not None and runner.scratch is None:
        raise InputError(
            f"{where} is {what}, and a cluster reads Parquet files with a row for each node or "
            "edge. Convert it, or use --memory on one machine."
        )


class Chunks(Protocol):
    """A table's rows in parts, each of which a function receives as a RawTable."""

    is_split: bool

    def select(self, function: Callable[..., Table], *arguments: object) -> Table:
        """The columns that ``function(chunk, *arguments)`` makes, joined or as shards."""

    def gather(self, function: Callable[[RawTable], Result]) -> list[Result]:
        """``function(chunk)`` for each chunk."""

    def survey(self, function: Callable[[RawTable], Result]) -> list[Result]:
        """As ``gather``, in as few parts as there are workers. The work must stay in DuckDB."""


@dataclass
class OneChunk:
    table: RawTable
    is_split = False

    def select(self, function: Callable[..., Table], *arguments: object) -> Table:
        return function(self.table, *arguments)

    def gather(self, function: Callable[[RawTable], Result]) -> list[Result]:
        return [function(self.table)]

    survey = gather


def in_chunks(
    table: RawTable, wanted: list[int], texts: list[int], runner: Runner, row_bytes: int
) -> Chunks:
    """A table that is not plain Parquet is first copied to a Parquet file that jobs can read."""
    source = table
    if table.files is None:
        check_read_whole(table.where, "not plain Parquet", runner)
        path = runner.staged(partial(_write_parquet, table, wanted, texts))
        is_table = table.database.run("FROM duckdb_tables() WHERE table_name = 'data'").fetchall()
        table.database.run(f"DROP {'TABLE' if is_table else 'VIEW'} IF EXISTS data")
        source = open_parquet(table.database, [path], table.spelling)
        table.types = source.types
    return _ParquetChunks(table, source, runner, row_bytes)


def _write_parquet(table: RawTable, wanted: list[int], texts: list[int], path: Path) -> None:
    table.load(wanted, texts)
    present = set(wanted)
    cells = (f"c{p}" if p in present else f"NULL::VARCHAR AS c{p}" for p in range(len(table.names)))
    query = (
        f"COPY (SELECT {', '.join(cells)} FROM data) TO $path (FORMAT parquet, USE_TMP_FILE false)"
    )
    table.database.run(query, path=str(path))


@dataclass(frozen=True)
class _Chunk:
    """Some rows of a table, as a job can open them anywhere."""

    files: ParquetFiles
    pieces: list[tuple[range, slice | None]]
    """Whole files, or a range of the rows of one."""
    selection: str
    names: list[str]
    types: list[str]
    spelling: Spelling
    memory: int
    scratch: Path | None

    def read(self, function: Callable[..., Result], *arguments: object) -> Result:
        with open_database(self.spelling.where, self) as database:
            relations = [self.files.rows(database, *p).project(self.selection) for p in self.pieces]
            reduce(duckdb.DuckDBPyRelation.union, relations).create_view("data")
            table = RawTable(database, self.names, self.spelling)
            table.types = self.types
            return function(table, *arguments)


class _ParquetChunks:
    is_split = True

    def __init__(self, table: RawTable, source: RawTable, runner: Runner, row_bytes: int) -> None:
        assert source.files is not None
        self.names, self.spelling, self.runner = table.names, table.spelling, runner
        self.types, self.files, self.selection = source.types, source.files, source.selection
        size, file_rows = parquet_footprint(table.database, self.files.paths)
        self.file_spans = spans(np.cumsum([0, *file_rows]))
        most = min(runner.memory, _LARGEST_CHUNK)
        row_bytes = max(row_bytes, size.memory // max(size.rows, 1))
        self.chunks = self._chunks(even_bounds(runner, size.rows, row_bytes, most))
        self.shares = self._chunks(even_bounds(runner, size.rows, 1, np.inf))

    def _chunks(self, bounds: np.ndarray) -> list[_Chunk]:
        chunks = []
        for span in spans(bounds) or [slice(0, 0)]:
            pieces: list[tuple[range, slice | None]] = []
            for number, file in enumerate(self.file_spans):
                if span.start <= file.start < file.stop <= span.stop:
                    first = pieces.pop()[0].start if pieces and pieces[-1][1] is None else number
                    pieces.append((range(first, number + 1), None))
                elif file.start < span.stop and span.start < file.stop:
                    rows = slice(span.start - file.start, span.stop - file.start)
                    pieces.append((range(number, number + 1), rows))
            spelling = replace(
                self.spelling, first_row=span.start + 1, forms={**self.spelling.forms}
            )
            layout = (self.selection, self.names, self.types, spelling)
            limits = (self.runner.memory, self.runner.scratch)
            chunks.append(_Chunk(self.files, pieces or [(range(1), None)], *layout, *limits))
        return chunks

    def select(self, function: Callable[..., Table], *arguments: object) -> Table:
        shared = list(map(self.runner.share, arguments))
        jobs = [Call(chunk.read, function, *shared) for chunk in self.chunks]
        return Table.of_shards(Sharded.run(self.runner, jobs))

    def gather(self, function: Callable[[RawTable], Result]) -> list[Result]:
        return self.runner.gather([Call(chunk.read, function) for chunk in self.chunks])

    def survey(self, function: Callable[[RawTable], Result]) -> list[Result]:
        return self.runner.gather([Call(share.read, function) for share in self.shares])
