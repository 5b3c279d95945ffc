"""Blocks of rows, and the memory that they are kept in."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, Protocol, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike

BLOCK_ROWS = 1024


class Rows(Protocol):
    """Whatever has a row for each node or edge: an array, a CSR matrix, Tokens or a Table.

    The rows may be in this process or in shards.
    """

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: Any, /) -> Any: ...


RowsT = TypeVar("RowsT", bound=Rows)


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Starts on a cache line, so that fetching a row touches as few as it can."""
    if (dtype := np.dtype(dtype)).hasobject:
        return np.empty(shape, dtype)
    size = math.prod(shape) * dtype.itemsize
    storage = np.empty(size + 64, np.uint8)
    return storage[-storage.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def row_blocks(rows: int, size: int = BLOCK_ROWS) -> list[slice]:
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def spans(bounds: np.ndarray) -> list[slice]:
    """The slice between each bound and the next."""
    return list(itertools.starmap(slice, itertools.pairwise(bounds.tolist())))


def no_rows(rows: RowsT) -> RowsT:
    """An empty value of the same type and width, which shares no memory with ``rows``."""
    return rows[np.arange(0)]


def join_rows(pieces: Sequence[RowsT]) -> RowsT:
    """Arrays, sparse matrices or tables, one below another."""
    filled: Sequence[Any] = [piece for piece in pieces if piece.shape[0]] or pieces[:1]
    first = filled[0]
    if len(filled) == 1:
        return first
    if hasattr(first, "stacked"):
        return first.stacked(filled)
    if hasattr(first, "indptr"):
        import scipy.sparse as sp

        return sp.vstack(filled, format="csr")
    return cast(RowsT, np.concatenate(filled))
