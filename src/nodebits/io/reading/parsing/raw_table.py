"""A table inside DuckDB, before its columns have roles or types."""

from pathlib import Path

import duckdb
import numpy as np

from nodebits.errors import InputError
from nodebits.io.reading.parsing.layout import MAX_COLUMNS, Layout
from nodebits.io.reading.parsing.values import Spelling
from nodebits.io.sql import Database


class RawTable:
    """Column i is ``c{i}`` of the SQL table ``data``, so that no user's text enters a query."""

    layout: Layout | None = None
    """What the first lines showed, if the table is text."""
    lone_ids: np.ndarray | None = None
    """Nodes that a list of neighbours names, whether or not an edge does. Set by ``load``."""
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

    @property
    def has_header(self) -> bool:
        return self.layout is None or self.layout.names is not None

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
