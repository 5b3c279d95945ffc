"""Named, unencoded node columns: what a graph read from tables holds as its features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodebits.errors import InputError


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


@dataclass
class Tokens:
    """A column of lists, as counts: one matrix column for each id in a sorted vocabulary."""

    counts: sp.csr_array
    vocabulary: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.counts.shape

    def __getitem__(self, rows: Any) -> "Tokens":
        return Tokens(self.counts[rows], self.vocabulary)


Column = np.ndarray | Tokens
"""Numbers (floats, NaN if empty), text (objects, None if empty), vectors (2-D) or tokens."""


def is_text(column: Column) -> bool:
    return isinstance(column, np.ndarray) and column.dtype == object


def is_number(column: Column) -> bool:
    return isinstance(column, np.ndarray) and column.dtype != object and column.ndim == 1


def place_rows(column: Any, rows: np.ndarray) -> Any:
    """``column[rows]``, with an empty value where a row is -1."""
    if isinstance(column, Tokens):
        return Tokens(place_rows(column.counts, rows), column.vocabulary)
    if len(rows) == column.shape[0] and np.array_equal(rows, np.arange(len(rows))):
        return column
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


@dataclass
class Table:
    """Columns by name. ``table["age"]`` is a column and ``table[rows]`` a smaller table."""

    columns: dict[str, Column]

    @property
    def shape(self) -> tuple[int, int]:
        shapes = [(*column.shape, 1) for column in self.columns.values()]
        return shapes[0][0], sum(shape[1] for shape in shapes)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self.columns[find_column(key, list(self.columns), "The node table")]
        return Table({name: column[key] for name, column in self.columns.items()})

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        parts = [c.counts.toarray() if isinstance(c, Tokens) else c for c in self.columns.values()]
        return np.asarray(np.column_stack(parts), dtype)

    def __repr__(self) -> str:
        return f"Table({self.shape[0]:,} rows, columns {list(self.columns)[:20]})"
