"""Steps on rows that may be in shards, on disk or on workers. docs/shards.md explains them.

Each function here also takes ordinary rows, as the one shard of themselves. So a step is
written once, wherever its rows are. A result typed ``Any`` is what the function returns if the
inputs are in memory, and a Sharded of such values otherwise.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from nodebits.runtime.aliases import ArrayT
from nodebits.runtime.row_stores import Broadcast as Broadcast
from nodebits.runtime.row_stores import Input, Result, shards_of, store_of
from nodebits.runtime.row_stores import Sharded as Sharded
from nodebits.runtime.rows import BLOCK_ROWS, Rows, join_rows, spans
from nodebits.runtime.runner import Runner

MAX_SHARDS = 512  # an exchange between all pairs of shards grows with the square of this


def map_shards(function: Callable[..., Rows], *inputs: Input) -> Any:
    """``function`` of the inputs' matching shards, kept. It may change the number of rows."""
    return store_of(*inputs).map(function, inputs)


def map_lazily(function: Callable[..., Rows], *inputs: Rows) -> Any:
    """As ``map_shards``, for a cheap function that keeps the rows: it is called on each use."""
    return store_of(*inputs).map_lazily(function, inputs)


def gather_shards(function: Callable[..., Result], *inputs: Input) -> list[Result]:
    """``function`` of the inputs' matching shards, in this process."""
    return store_of(*inputs).gather(function, inputs)


def gather_rows(value: Rows) -> Any:
    """Every row in this process. For single columns, which are no larger than the ids."""
    return join_rows(gather_shards(lambda shard: shard, value))


def stream_rows(array: Rows) -> Iterator[np.ndarray]:
    """An array's rows in order, in pieces that fit in memory."""
    return store_of(array).stream()


def prototype(value: Rows) -> Any:
    """A value in this process with the same type and width. It may have no rows."""
    return store_of(value).prototype


def cut_like(value: Rows, model: Rows) -> Any:
    """``value`` in the shards of ``model``, if that has any."""
    return store_of(model).cut_alike(value)


def is_sharded(value: object) -> bool:
    return shards_of(value) is not None


def first_row(test: Callable[..., np.ndarray], *inputs: Input) -> int | None:
    """The first row for which ``test`` is true."""
    start = 0
    for count, found in gather_shards(partial(_count_and_first_true, test), *inputs):
        if found is not None:
            return start + found
        start += count
    return None


def _count_and_first_true(test: Callable[..., np.ndarray], *shards: Rows) -> tuple[int, int | None]:
    mask = test(*shards)
    return len(mask), int(mask.argmax()) if mask.any() else None


def split_columns(matrix: ArrayT, widths: list[int]) -> list[ArrayT]:
    """A matrix's groups of columns, which share its memory."""
    groups = spans(np.cumsum([0, *widths]))
    return [map_lazily(itemgetter((slice(None), group)), matrix) for group in groups]


def plan_bounds(runner: Runner, block_bytes: np.ndarray, rows: int, most: float) -> np.ndarray:
    """Even shards of about ``most`` bytes at most, as many for each worker, of whole blocks."""
    totals = np.cumsum([0, *block_bytes], dtype=np.float64)
    each = math.ceil(totals[-1] / most / runner.workers) or 1
    cuts = np.linspace(0, totals[-1], min(each * runner.workers, MAX_SHARDS) + 1)[1:-1]
    return np.unique([0, *(np.searchsorted(totals, cuts) * BLOCK_ROWS).clip(max=rows), rows])


def even_bounds(runner: Runner, rows: int, row_bytes: float, most: float) -> np.ndarray:
    blocks = np.full(-(-rows // BLOCK_ROWS), row_bytes * BLOCK_ROWS)
    return plan_bounds(runner, blocks, rows, most)
