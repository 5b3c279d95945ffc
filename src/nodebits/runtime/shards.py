"""Arrays whose rows a runner holds in shards, on disk or on workers.

Each function here also takes an ordinary array, as the one shard of itself. So a step that is
written with them has one form, wherever its rows are.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import getitem, itemgetter
from typing import Any

import numpy as np

from nodebits.runtime.rows import BLOCK_ROWS, row_blocks, spans
from nodebits.runtime.runner import Call, Runner

_STREAMED_BYTES = 2**25
MAX_SHARDS = 512  # a job may open a file of each


@dataclass(frozen=True, eq=False)
class Sharded:
    """Shard i is ``items[i]``, a Kept or a Call, with rows ``bounds[i]`` to ``bounds[i + 1]``."""

    runner: Runner
    items: list[Any]
    bounds: np.ndarray
    empty: Any
    """A shard without rows, which gives their type and width."""

    @classmethod
    def run(cls, runner: Runner, jobs: list[Call]) -> "Sharded":
        """The results of some jobs, one after another."""
        items = runner.run(jobs)
        counts, empties = zip(*runner.gather([Call(_outline, i) for i in items]), strict=True)
        return cls(runner, items, np.cumsum([0, *counts]), join_rows(list(empties)))

    @property
    def shards(self) -> "Sharded":
        return self

    def __len__(self) -> int:
        return int(self.bounds[-1])

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self.empty.shape[1:]

    @property
    def dtype(self) -> np.dtype:
        return self.empty.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def spans(self) -> list[slice]:
        return spans(self.bounds)

    def __getitem__(self, rows: Any) -> Any:
        """A row, or an array of them, brought to this process."""
        if np.ndim(rows) == 0:
            return self[np.array([rows])][0]
        pieces, places = self.pieces(np.asarray(rows))
        return join_rows([self.empty, *self.runner.gather(pieces)])[places]

    def pieces(self, rows: np.ndarray) -> tuple[list[Call], np.ndarray]:
        """Calls that give these rows once each, and each row's place in their joined results."""
        distinct, places = np.unique(rows, return_inverse=True)
        groups = np.split(distinct, np.searchsorted(distinct, self.bounds[1:-1]))
        shards = zip(self.items, groups, self.bounds, strict=False)
        return [Call(getitem, i, rows - first) for i, rows, first in shards if len(rows)], places

    def stream(self) -> Iterator[Any]:
        rows = _STREAMED_BYTES // (self.dtype.itemsize * math.prod(self.shape[1:]))
        for item, count in zip(self.items, np.diff(self.bounds), strict=True):
            yield from self.runner.stream(item, row_blocks(count, rows))


def _outline(shard: Any) -> tuple[int, Any]:
    return shard.shape[0], shard[np.arange(0)]


def is_sharded(value: Any) -> bool:
    """True of a Sharded, and of a table or matrix that offers one as its ``shards``."""
    return getattr(value, "shards", None) is not None


def form(value: Any) -> Any:
    """An ordinary value of the same type and width."""
    return value.shards.empty if is_sharded(value) else value


def join_rows(pieces: list[Any]) -> Any:
    """Arrays, sparse matrices or tables, one below another."""
    pieces = [piece for piece in pieces if piece.shape[0]] or pieces[:1]
    if len(pieces) == 1:
        return pieces[0]
    if isinstance(pieces[0], np.ndarray):
        return np.concatenate(pieces)
    if hasattr(pieces[0], "indptr"):
        import scipy.sparse as sp

        return sp.vstack(pieces, format="csr")
    return pieces[0].stacked(pieces)


def whole(value: Any) -> Any:
    """Every row in this process. For single columns, which are no larger than the ids."""
    return join_rows(gather_shards(lambda shard: shard, value)) if is_sharded(value) else value


def plan_bounds(runner: Runner, block_bytes: np.ndarray, rows: int, most: float) -> np.ndarray:
    """Even shards of about ``most`` bytes at most, as many for each worker, of whole blocks."""
    totals = np.cumsum([0, *block_bytes], dtype=np.float64)
    each = math.ceil(totals[-1] / most / runner.workers) or 1
    cuts = np.linspace(0, totals[-1], min(each * runner.workers, MAX_SHARDS) + 1)[1:-1]
    return np.unique([0, *(np.searchsorted(totals, cuts) * BLOCK_ROWS).clip(max=rows), rows])


def even_bounds(runner: Runner, rows: int, row_bytes: float, most: float) -> np.ndarray:
    blocks = np.full(-(-rows // BLOCK_ROWS), row_bytes * BLOCK_ROWS)
    return plan_bounds(runner, blocks, rows, most)


def cut(value: Any, runner: Runner, bounds: np.ndarray) -> Sharded:
    """Any rows, as shards with these bounds."""
    if not is_sharded(value):
        return Sharded(runner, [value[span] for span in spans(bounds)], bounds, _outline(value)[1])
    old = value.shards
    if np.array_equal(old.bounds, bounds):
        return old
    jobs = []
    for new in spans(bounds):
        pieces = [
            Call(getitem, item, slice(max(new.start - span.start, 0), new.stop - span.start))
            for item, span in zip(old.items, old.spans, strict=True)
            if span.start < new.stop and new.start < span.stop
        ]
        jobs.append(Call(join_rows, [old.empty, *pieces]))
    return Sharded(runner, runner.run(jobs), bounds, old.empty)


def cut_like(value: Any, model: Any) -> Any:
    """``value`` in the shards of ``model``, if that has any."""
    return cut(value, model.shards.runner, model.shards.bounds) if is_sharded(model) else value


def in_whole_blocks(value: Any) -> Any:
    """BLAS may round a row differently in another block, so shards start where blocks do."""
    if not is_sharded(value):
        return value
    shards = value.shards
    bounds = np.unique([*shards.bounds[:-1] // BLOCK_ROWS * BLOCK_ROWS, len(shards)])
    return cut(shards, shards.runner, bounds) if len(bounds) > 1 else shards


@dataclass(frozen=True)
class Entire:
    """An input that each shard's call receives whole."""

    value: Any


def _calls(function: Callable[..., Any], inputs: tuple[Any, ...]) -> tuple[Sharded, list[Call]]:
    first = next(filter(is_sharded, inputs)).shards
    columns = []
    for value in inputs:
        if isinstance(value, Entire):
            columns.append([first.runner.share(value.value)] * len(first.items))
        else:
            columns.append(
                [None] * len(first.items) if value is None else cut_like(value, first).items
            )
    return first, [Call(function, *arguments) for arguments in zip(*columns, strict=True)]


def _unwrapped(inputs: tuple[Any, ...]) -> list[Any]:
    return [value.value if isinstance(value, Entire) else value for value in inputs]


def map_shards(function: Callable[..., Any], *inputs: Any) -> Any:
    """``function`` of the inputs' matching shards, kept. It may change the number of rows."""
    if not any(map(is_sharded, inputs)):
        return function(*_unwrapped(inputs))
    first, jobs = _calls(function, inputs)
    return Sharded.run(first.runner, jobs)


def view(function: Callable[..., Any], *inputs: Any) -> Any:
    """As ``map_shards``, for a cheap function that keeps the rows: it is called on each use."""
    if not any(map(is_sharded, inputs)):
        return function(*inputs)
    first, calls = _calls(function, inputs)
    empty = function(*(_outline(form(value))[1] for value in inputs))
    return Sharded(first.runner, calls, first.bounds, empty)


def gather_shards(function: Callable[..., Any], *inputs: Any) -> list[Any]:
    """``function`` of the inputs' matching shards, in this process."""
    if not any(map(is_sharded, inputs)):
        return [function(*_unwrapped(inputs))]
    first, jobs = _calls(function, inputs)
    return first.runner.gather(jobs)


def first_row(test: Callable[..., np.ndarray], *inputs: Any) -> int | None:
    """The first row for which ``test`` is true."""
    start = 0
    for count, found in gather_shards(lambda *s: _first_true(test(*s)), *inputs):
        if found is not None:
            return start + found
        start += count
    return None


def _first_true(mask: np.ndarray) -> tuple[int, int | None]:
    return len(mask), int(mask.argmax()) if mask.any() else None


def split_columns(matrix: Any, widths: list[int]) -> list[Any]:
    """A matrix's groups of columns, which share its memory."""
    groups = spans(np.cumsum([0, *widths]))
    return [view(itemgetter((slice(None), group)), matrix) for group in groups]
