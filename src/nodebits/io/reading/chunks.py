"""Reads a large table as chunks of Parquet rows, each by the code that reads a small one whole."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from nodebits.errors import InputError
from nodebits.graph.ids import join_ids, sorted_ids
from nodebits.graph.table import Column, Table, Tokens, is_text
from nodebits.io.reading.database import open_database
from nodebits.io.reading.footprint import parquet_footprint
from nodebits.io.reading.tables import RawTable, open_parquet, parquet_patterns
from nodebits.io.reading.values import Spelling
from nodebits.runtime.row_stores import Sharded
from nodebits.runtime.rows import spans
from nodebits.runtime.runner import Call, Runner
from nodebits.runtime.shards import even_bounds, gather_shards, map_shards

_LARGEST_CHUNK = 2**30  # bytes in use: a larger job is no quicker, and a kill loses more


def check_read_whole(where: str, what: str, runner: Runner | None) -> None:
    """Input that has no chunks can be read on this machine, but not by a cluster."""
    if runner is not None and runner.scratch is None:
        raise InputError(
            f"{where} is {what}, and a cluster reads Parquet files with a row for each node or "
            "edge. Convert it, or use --memory on one machine."
        )


def load_table(
    table: RawTable, wanted: list[int], texts: list[int], runner: Runner | None, row_bytes: int = 0
) -> RawTable:
    """The table, ready to give these columns. A row takes at least ``row_bytes`` later on."""
    if runner is None:
        table.load(wanted, texts)
        return table
    source = table
    if not table.files:
        check_read_whole(table.where, "not plain Parquet", runner)
        path = runner.staged(partial(_write_parquet, table, wanted, texts))
        source = open_parquet(table.database, [path], table.spelling)
    return ChunkedTable(table, source, runner, row_bytes)


def _write_parquet(table: RawTable, wanted: list[int], texts: list[int], path: Path) -> None:
    table.load(wanted, texts)
    present = set(wanted)
    cells = (f"c{p}" if p in present else f"NULL::VARCHAR AS c{p}" for p in range(len(table.names)))
    query = (
        f"COPY (SELECT {', '.join(cells)} FROM data) TO $path (FORMAT parquet, USE_TMP_FILE false)"
    )
    table.database.run(query, path=str(path))
    is_view = table.database.run("FROM duckdb_views() WHERE view_name = 'data'").fetchall()
    table.database.run(f"DROP {'VIEW' if is_view else 'TABLE'} data")


@dataclass(frozen=True)
class _Chunk:
    """Some rows of a table, as a job can open them anywhere."""

    pieces: list[tuple[list[Path], slice | None]]
    """Whole files, or a range of the rows of one."""
    selection: str
    names: list[str]
    types: list[str]
    spelling: Spelling
    memory: int
    scratch: Path | None

    def read(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with open_database(self.spelling.where, self) as database:
            relations = []
            for paths, rows in self.pieces:
                relation = database.connection.read_parquet(
                    parquet_patterns(paths), hive_partitioning=False, file_row_number=bool(rows)
                )
                if rows is not None:
                    relation = relation.filter(
                        f"file_row_number >= {rows.start} AND file_row_number < {rows.stop}"
                    )
                relations.append(relation.project(self.selection))
            reduce(duckdb.DuckDBPyRelation.union, relations).create_view("data")
            table = RawTable(database, self.names, self.spelling)
            table.types = self.types
            return function(table, *arguments)


class ChunkedTable(RawTable):
    """Its columns are sharded. Ids and labels, which are one value a node, are still read whole."""

    def __init__(self, table: RawTable, source: RawTable, runner: Runner, row_bytes: int) -> None:
        super().__init__(table.database, table.names, table.spelling)
        self.types, self.notes, self.files = source.types, table.notes, source.files
        self.runner = runner
        quoted = ('"{}"'.format(name.replace('"', '""')) for name in source.names)
        self.selection = ", ".join(
            f"{name}::{kind} AS c{place}"
            for place, (name, kind) in enumerate(zip(quoted, self.types, strict=True))
        )
        size, file_rows = parquet_footprint(self.database, self.files)
        self.file_spans = spans(np.cumsum([0, *file_rows]))
        most = min(runner.memory, _LARGEST_CHUNK)
        row_bytes = max(row_bytes, size.memory // max(size.rows, 1))
        self.chunks = self._chunks(even_bounds(runner, size.rows, row_bytes, most))
        self.shares = self._chunks(even_bounds(runner, size.rows, 1, np.inf))

    def _chunks(self, bounds: np.ndarray) -> list[_Chunk]:
        chunks = []
        for span in spans(bounds) or [slice(0, 0)]:
            pieces: list[tuple[list[Path], slice | None]] = []
            for path, file in zip(self.files, self.file_spans, strict=True):
                if span.start <= file.start < file.stop <= span.stop:
                    if not pieces or pieces[-1][1] is not None:
                        pieces.append(([], None))
                    pieces[-1][0].append(path)
                elif file.start < span.stop and span.start < file.stop:
                    pieces.append(([path], slice(span.start - file.start, span.stop - file.start)))
            spelling = replace(self.spelling, first_row=span.start + 1)
            layout = (self.selection, self.names, self.types, spelling)
            limits = (self.runner.memory, self.runner.scratch)
            chunks.append(_Chunk(pieces or [(self.files, None)], *layout, *limits))
        return chunks

    def select(self, function: Callable[..., Table], *arguments: Any) -> Table:
        return Table.of_shards(self._run(function, *map(self.runner.share, arguments)))

    def survey(self, function: Callable[[RawTable], Any]) -> list[Any]:
        return self.runner.gather([Call(share.read, function) for share in self.shares])

    def _run(self, function: Callable[..., Table], *arguments: Any) -> Sharded:
        jobs = [Call(chunk.read, function, *arguments) for chunk in self.chunks]
        return Sharded.run(self.runner, jobs)

    def columns(self, places: list[int], elsewhere: Any = None) -> list[Column]:
        if not places:
            return []
        unsure, deciding = list(filter(self.is_typed_by_values, places)), {}
        if unsure:
            ask = partial(RawTable.deciding_values, places=unsure)
            found = self.runner.gather([Call(chunk.read, ask) for chunk in self.chunks])
            by_column = zip(unsure, zip(*found, strict=True), strict=True)
            deciding = {p: [value for some in parts for value in some] for p, parts in by_column}
        shards = self._run(_typed, places, deciding)
        columns = list(Table.of_shards(shards).columns.values())
        for number, place in enumerate(places):
            if place in deciding:
                columns[number] = self._unified(columns[number], self.names[place])
        return columns

    def _unified(self, column: Sharded, name: str) -> Sharded:
        """Check that the chunks agree on a column's type, and give tokens one vocabulary."""
        empties = gather_shards(lambda shard: shard[:0], column)
        if all(isinstance(empty, Tokens) for empty in empties):
            vocabulary = sorted_ids(join_ids([empty.vocabulary for empty in empties]))
            return map_shards(partial(Tokens.in_vocabulary, vocabulary=vocabulary), column)
        if len({(type(empty), is_text(empty), empty.shape[1:]) for empty in empties}) > 1:
            raise InputError(
                f"{self.where}: column {name!r} holds values of one type in some rows and of "
                "another in others. Give it one type, or leave it out with --exclude."
            )
        return column


def _typed(table: RawTable, places: list[int], deciding: dict[int, list[Any]]) -> Table:
    return Table(dict(zip(map(str, places), table.columns(places, deciding), strict=True)))
