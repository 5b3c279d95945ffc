"""Named, unencoded node columns: what a graph read from tables holds as its features."""

from dataclasses import dataclass
from functools import cached_property, partial
from operator import itemgetter
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from nodebits.errors import InputError
from nodebits.graph.ids import IdIndex
from nodebits.runtime.row_stores import Sharded, shards_of
from nodebits.runtime.rows import BLOCK_ROWS, Rows, join_rows, spans
from nodebits.runtime.runner import Call
from nodebits.runtime.saved_forms import saved_as
from nodebits.runtime.shards import MAX_SHARDS, is_sharded, map_lazily, prototype


def column_key(name: str) -> str:
    """Column names match whatever their letter case, padding or word separator."""
    return "_".join(name.casefold().replace("-", " ").replace("_", " ").split())


def find_column(name: str, names: list[str], where: str) -> str:
    matches = [name] if name in names else [n for n in names if column_key(n) == column_key(name)]
    # Graph databases decorate names: ~label, :LABEL, code:string. So do kinds: user.age.
    matches = matches or [n for n in names if column_key(name) in map(column_key, _parts(n))]
    if len(matches) != 1:
        shown = ", ".join(map(repr, names[:20])) + (", ..." if len(names) > 20 else "")
        problem = "more than one column" if matches else "no column"
        raise InputError(f"{where} has {problem} named {name!r}. Its columns are: {shown}.")
    return matches[0]


def _parts(name: str) -> list[str]:
    return [name.lstrip("~:"), name.partition(":")[0], name.partition(".")[2]]


@saved_as("tokens", "counts vocabulary")
@dataclass
class Tokens:
    """A column of lists, as counts: one matrix column for each id in a sorted vocabulary."""

    counts: sp.csr_array
    vocabulary: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.counts.shape

    def __getitem__(self, rows: slice | np.ndarray) -> "Tokens":
        return Tokens(self.counts[rows], self.vocabulary)

    def in_vocabulary(self, vocabulary: np.ndarray) -> "Tokens":
        """The same rows, less the tokens that this other vocabulary lacks."""
        if vocabulary is self.vocabulary:
            return self
        used, entries = np.unique(self.counts.indices, return_inverse=True)
        places = IdIndex(vocabulary).find(self.vocabulary[used])[entries].astype(np.int32)
        parts = (self.counts.data * (places >= 0), places.clip(0), self.counts.indptr.copy())
        counts = sp.csr_array(parts, (self.shape[0], len(vocabulary)))
        counts.eliminate_zeros()
        counts.sort_indices()
        return Tokens(counts, vocabulary)

    def stacked(self, pieces: list["Tokens"]) -> "Tokens":
        return Tokens(join_rows([piece.counts for piece in pieces]), self.vocabulary)


Column = np.ndarray | Tokens
"""Numbers (floats, NaN if empty), text (objects, None if empty), vectors (2-D) or tokens.

A large graph's columns are Sharded, with shards of these types.
"""


def is_text(column: Column) -> bool:
    return isinstance(column := prototype(column), np.ndarray) and column.dtype == object


def is_number(column: Column) -> bool:
    column = prototype(column)
    return isinstance(column, np.ndarray) and column.dtype != object and column.ndim == 1


def place_rows(column: Any, rows: np.ndarray) -> Any:
    """``column[rows]``, with an empty value where a row is -1."""
    if len(rows) == column.shape[0] and np.array_equal(rows, np.arange(len(rows))):
        return column
    if (shards := shards_of(column)) is not None:
        shards = _place_shards(shards, rows)
        return Table.of_shards(shards) if isinstance(column, Table) else shards
    if isinstance(column, Table):
        return Table({name: place_rows(values, rows) for name, values in column.columns.items()})
    if isinstance(column, Tokens):
        return Tokens(place_rows(column.counts, rows), column.vocabulary)
    absent = rows < 0
    if not absent.any():
        return column[rows]
    if sp.issparse(column):
        return sp.vstack([column, sp.csr_array((1, column.shape[1]), dtype=column.dtype)]).tocsr()[
            rows
        ]
    kind = column.dtype if column.dtype.kind == "f" else np.dtype(object)
    placed = np.full((len(rows), *column.shape[1:]), np.nan if kind.kind == "f" else None, kind)
    placed[~absent] = column[rows[~absent]]
    return placed


def _place_shards(shards: Sharded, rows: np.ndarray) -> Sharded:
    """The result's shards are as long as the longest of the given ones."""
    length = (
        -(-max(np.diff(shards.bounds).max(), len(rows) // MAX_SHARDS + 1) // BLOCK_ROWS)
        * BLOCK_ROWS
    )
    jobs = []
    for span in spans(np.array([*range(0, len(rows), length), len(rows)])):
        present = rows[span] >= 0
        places = np.full(len(present), -1, np.int32)
        pieces, places[present] = shards.pieces(rows[span][present])
        jobs.append(Call(place_rows, Call(join_rows, [shards.empty, *pieces]), places))
    return Sharded.run(shards.runner, jobs)


def _table_of(names: tuple[str, ...], *columns: Rows) -> "Table":
    return Table(dict(zip(names, columns, strict=True)))


@saved_as("table", "columns")
@dataclass
class Table:
    """Columns by name. ``table["age"]`` is a column and ``table[rows]`` a smaller table."""

    columns: dict[str, Any]

    @classmethod
    def of_shards(cls, shards: Sharded) -> "Table":
        """A table of sharded columns, from shards that are tables."""
        return cls({name: map_lazily(itemgetter(name), shards) for name in shards.empty.columns})

    @cached_property
    def shards(self) -> Sharded | None:
        """Shards that are tables, if any column is sharded."""
        if not any(map(is_sharded, self.columns.values())):
            return None
        return map_lazily(partial(_table_of, tuple(self.columns)), *self.columns.values())

    def stacked(self, pieces: list["Table"]) -> "Table":
        return Table({n: join_rows([piece.columns[n] for piece in pieces]) for n in self.columns})

    @property
    def shape(self) -> tuple[int, int]:
        shapes = [(*column.shape, 1) for column in self.columns.values()]
        return shapes[0][0], sum(shape[1] for shape in shapes)

    def __getitem__(self, key: str | slice | np.ndarray) -> Any:
        if isinstance(key, str):
            if key not in self.columns:
                key = find_column(key, list(self.columns), "The node table")
            return self.columns[key]
        if self.shards is not None:
            return self.shards[key]
        return Table({name: column[key] for name, column in self.columns.items()})

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        parts = [c.counts.toarray() if isinstance(c, Tokens) else c for c in self.columns.values()]
        return np.asarray(np.column_stack(parts), dtype)

    def __repr__(self) -> str:
        return f"Table({self.shape[0]:,} rows, columns {list(self.columns)[:20]})"
