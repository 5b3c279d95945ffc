"""Runs functions over blocks of rows, with results that depend on neither threads nor shards.

Blocks have a fixed size, and sums are taken in block order.
"""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np

from nodebits.runtime.row_stores import shards_of
from nodebits.runtime.rows import BLOCK_ROWS, Rows, aligned_empty, row_blocks
from nodebits.runtime.shards import map_shards
from nodebits.runtime.threads import run_tasks, single_threaded_blas

_BLOCKS_PER_SUM = 32  # how many partial sums exist at once


def map_rows(
    function: Callable[..., np.ndarray],
    *inputs: Rows,
    out: np.ndarray | None = None,
    size: int = BLOCK_ROWS,
) -> Any:
    """Stack ``function(*blocks)`` over the inputs' row blocks. ``out`` may be an input.

    The result is an array. If an input is sharded then so is the result, and ``out`` is not used.
    """
    shards = [shards_of(value) for value in inputs]
    if all(found is None for found in shards):
        return _map_blocks(function, *inputs, out=out, size=size)
    aligned = [
        value if found is None else found.in_whole_blocks()
        for value, found in zip(inputs, shards, strict=True)
    ]
    return map_shards(partial(_map_blocks, function, out=None, size=size), *aligned)


def _map_blocks(
    function: Callable[..., np.ndarray], *inputs: Rows, out: np.ndarray | None, size: int
) -> np.ndarray:
    rows = inputs[0].shape[0]
    lock = threading.Lock()

    def fill(block: slice) -> None:
        nonlocal out
        result = function(*(matrix[block] for matrix in inputs))
        with lock:
            if out is None:
                out = aligned_empty((rows, *result.shape[1:]), result.dtype)
        out[block] = result

    with single_threaded_blas():
        run_tasks(fill, row_blocks(rows, size) or [slice(0, 0)])
    return cast(np.ndarray, out)


def sum_rows(function: Callable[..., np.ndarray], *inputs: Rows) -> np.ndarray:
    """Sum ``function(*blocks)`` over row blocks in memory, in order and in float64."""
    blocks = row_blocks(inputs[0].shape[0]) or [slice(0, 0)]
    total: Any = np.float64(0)
    with single_threaded_blas():
        for group in row_blocks(len(blocks), _BLOCKS_PER_SUM):
            for part in run_tasks(lambda b: function(*(m[b] for m in inputs)), blocks[group]):
                total += part
    return total


def sample_rows(rows: int, limit: int, rng: np.random.Generator) -> np.ndarray:
    """Every row, or ``limit`` of them at random, in ascending order."""
    if rows <= limit:
        return np.arange(rows)
    return np.sort(rng.choice(rows, limit, replace=False))
