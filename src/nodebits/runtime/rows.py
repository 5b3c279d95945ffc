"""Blocks of rows, and the memory that they are kept in."""

import itertools
import math
from typing import Any

import numpy as np

BLOCK_ROWS = 1024


def aligned_empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Starts on a cache line, so that fetching a row touches as few as it can."""
    if (dtype := np.dtype(dtype)).hasobject:
        return np.empty(shape, dtype)
    size = math.prod(shape) * dtype.itemsize
    storage = np.empty(size + 64, np.uint8)
    return storage[-storage.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def row_blocks(rows: int, size: int = BLOCK_ROWS) -> list[slice]:
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def spans(bounds: np.ndarray) -> list[slice]:
    return list(itertools.starmap(slice, itertools.pairwise(bounds.tolist())))
