"""The two places where rows can be, behind one interface: this process, or a runner's shards.

Steps do not use these classes. They call the functions of ``shards`` and ``blocks``.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import getitem
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np

from nodebits.runtime.rows import BLOCK_ROWS, Rows, join_rows, no_rows, row_blocks, spans
from nodebits.runtime.runner import Call, Runner, Shard

_STREAMED_BYTES = 2**25
Result = TypeVar("Result")


@dataclass(frozen=True)
class Broadcast:
    """An input that is not cut into shards: each shard's call receives all of it."""

    value: object


Input: TypeAlias = Rows | Broadcast | None


class RowStore(Protocol):
    """Holds some rows, and runs functions where they are."""

    @property
    def prototype(self) -> Any:
        """A value in this process with the rows' type and width."""

    def stream(self) -> Iterator[np.ndarray]:
        """An array's rows in order, in pieces that fit in memory."""

    def cut_alike(self, value: Rows) -> Rows:
        """Other rows, cut as these are."""

    def map(self, function: Callable[..., Rows], inputs: Sequence[Input]) -> Rows:
        """Call ``function`` on each shard of the inputs, cut as these rows are. Keep the rows."""

    def map_lazily(self, function: Callable[..., Rows], inputs: Sequence[Rows]) -> Rows:
        """As ``map``, but the calls may be made again on each use, in place of being kept."""

    def gather(self, function: Callable[..., Result], inputs: Sequence[Input]) -> list[Result]:
        """As ``map``, but bring each call's result to this process."""


@dataclass(frozen=True, eq=False)
class InMemory:
    """Rows in this process, as the one shard of themselves."""

    prototype: Any

    def stream(self) -> Iterator[np.ndarray]:
        yield self.prototype

    def cut_alike(self, value: Rows) -> Rows:
        return value

    def map(self, function: Callable[..., Result], inputs: Sequence[Input]) -> Result:
        return function(*(v.value if isinstance(v, Broadcast) else v for v in inputs))

    def map_lazily(self, function: Callable[..., Rows], inputs: Sequence[Rows]) -> Rows:
        return self.map(function, inputs)

    def gather(self, function: Callable[..., Result], inputs: Sequence[Input]) -> list[Result]:
        return [self.map(function, inputs)]


@dataclass(frozen=True, eq=False)
class Sharded:
    """Rows that a runner holds: ``items[i]`` has those from ``bounds[i]`` to ``bounds[i + 1]``."""

    runner: Runner
    items: Sequence[Shard]
    bounds: np.ndarray
    empty: Any
    """A shard without rows, which gives their type and width."""

    @classmethod
    def run(cls, runner: Runner, jobs: Sequence[Call]) -> "Sharded":
        """The results of some jobs, one after another."""
        items = runner.run(jobs)
        described = runner.gather([Call(_count_and_type, item) for item in items])
        counts, empties = zip(*described, strict=True)
        return cls(runner, items, np.cumsum([0, *counts]), join_rows(empties))

    @property
    def shards(self) -> "Sharded":
        return self

    @property
    def prototype(self) -> Any:
        return self.empty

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

    def __getitem__(self, rows: int | slice | np.ndarray) -> Any:
        """A row, or several, brought to this process."""
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(len(self)))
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

    def stream(self) -> Iterator[np.ndarray]:
        rows = _STREAMED_BYTES // (self.dtype.itemsize * math.prod(self.shape[1:]))
        for item, count in zip(self.items, np.diff(self.bounds), strict=True):
            yield from self.runner.stream(item, row_blocks(count, rows))

    def recut(self, bounds: np.ndarray) -> "Sharded":
        """The same rows, in shards with these bounds."""
        if np.array_equal(self.bounds, bounds):
            return self
        jobs = []
        for new in spans(bounds):
            pieces = [
                Call(getitem, item, slice(max(new.start - old.start, 0), new.stop - old.start))
                for item, old in zip(self.items, self.spans, strict=True)
                if old.start < new.stop and new.start < old.stop
            ]
            jobs.append(Call(join_rows, [self.empty, *pieces]))
        return Sharded(self.runner, self.runner.run(jobs), bounds, self.empty)

    def in_whole_blocks(self) -> "Sharded":
        """BLAS may round a row differently in another block, so shards start where blocks do."""
        bounds = np.unique([*self.bounds[:-1] // BLOCK_ROWS * BLOCK_ROWS, len(self)])
        return self.recut(bounds) if len(bounds) > 1 else self

    def cut_alike(self, value: Rows) -> "Sharded":
        return cut(value, self.runner, self.bounds)

    def map(self, function: Callable[..., Rows], inputs: Sequence[Input]) -> "Sharded":
        return Sharded.run(self.runner, self.calls(function, inputs))

    def map_lazily(self, function: Callable[..., Rows], inputs: Sequence[Rows]) -> "Sharded":
        calls = self.calls(function, inputs)
        empty = function(*(no_rows(store_of(value).prototype) for value in inputs))
        return Sharded(self.runner, calls, self.bounds, empty)

    def gather(self, function: Callable[..., Result], inputs: Sequence[Input]) -> list[Result]:
        return self.runner.gather(self.calls(function, inputs))

    def calls(self, function: Callable[..., object], inputs: Sequence[Input]) -> list[Call]:
        """The call of ``function`` on each shard of the inputs, cut as these rows are."""
        for_each_shard = zip(*map(self._arguments, inputs), strict=True)
        return [Call(function, *arguments) for arguments in for_each_shard]

    def _arguments(self, value: Input) -> Sequence[object]:
        """What each shard's call receives for this input."""
        if value is None:
            return [None] * len(self.items)
        if isinstance(value, Broadcast):
            return [self.runner.share(value.value)] * len(self.items)
        return self.cut_alike(value).items


def shards_of(value: object) -> Sharded | None:
    """A Sharded itself, or the one that a table or an adjacency offers as its ``shards``."""
    return getattr(value, "shards", None)


def store_of(*inputs: Input) -> RowStore:
    """Where a step with these inputs runs: in the shards of the first that has any, or here."""
    for value in inputs:
        if (shards := shards_of(value)) is not None:
            return shards
    return InMemory(inputs[0])


def cut(value: Rows, runner: Runner, bounds: np.ndarray) -> Sharded:
    """Any rows, as shards with these bounds."""
    if (shards := shards_of(value)) is not None:
        return shards.recut(bounds)
    return Sharded(runner, [value[span] for span in spans(bounds)], bounds, no_rows(value))


def _count_and_type(shard: Rows) -> tuple[int, Rows]:
    return shard.shape[0], no_rows(shard)
