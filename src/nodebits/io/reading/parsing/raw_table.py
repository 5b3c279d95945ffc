"""A table inside DuckDB, before its columns have roles or types."""

from collections.abc import Sequence
from pathlib import Path

import duckdb
import numpy as np

from nodebits.errors import InputError
from nodebits.io.reading.parsing.layout import MAX_COLUMNS, Layout
from nodebits.io.reading.parsing.values import Spelling
from nodebits.io.reading.remembered import TableMemory
from nodebits.io.sql import Database


class RawTable:
    """Column i is ``c{i}`` of the SQL table ``data``, so that no user's text enters a query."""

    format = "table"
    has_header = True
    """Whether the names mean something, and are not just column_1, column_2 and so on."""
    layout: Layout | None = None
    """What the first lines showed, if the table is text."""
    lone_ids: np.ndarray | None = None
    """Nodes that a list of neighbours names, whether or not an edge does. Set by ``load``."""
    is_own = False
    """Whether nodebits wrote the table, whose ids are then exact."""
    is_ragged = False
    """Whether its lines have different numbers of words."""
    rest_of_line = False
    """Whether the last column takes the rest of a line that is split at white space."""

    def __init__(self, database: Database, names: list[str], spelling: Spelling) -> None:
        self.database, self.names, self.spelling = database, names, spelling
        self.where = spelling.where
        self.types: list[str] = []
        self.notes: list[str] = []
        self.files: list[Path] = []
        """The Parquet files that hold the table, if any do."""
        if len(names) > MAX_COLUMNS:
            raise InputError(
                f"{self.where} has {len(names):,} columns, and the limit is {MAX_COLUMNS:,}."
            )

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
    database: Database, relation: duckdb.DuckDBPyRelation, spelling: Spelling
) -> RawTable:
    """A table of any DuckDB relation, whose columns have types already."""
    table = RawTable(database, list(relation.columns), spelling)
    table.types = list(map(str, relation.types))
    relation.project(", ".join(f"#{p + 1} AS c{p}" for p in range(len(table.names)))).create_view(
        "data"
    )
    return table
