"""An adjacency whose rows are in shards, and the exchange of rows that one hop over it needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodebits.graph.csr import csr_with_data, entry_rows, rows_of_entries
from nodebits.runtime.row_stores import Input, Sharded
from nodebits.runtime.rows import BLOCK_ROWS, Rows, aligned_empty, join_rows, row_blocks, spans
from nodebits.runtime.runner import Call, HeldResult, Runner
from nodebits.runtime.shards import gather_shards, map_shards, plan_bounds
from nodebits.runtime.threads import run_tasks

ENTRY_BYTES = 32  # the most that a job holds for each entry, which is while they are sorted
_ROW_BYTES = 128


@dataclass(frozen=True, eq=False)
class ShardedAdjacency:
    """Offers what models use of a CSR array. Each shard is one, with the graph's column numbers."""

    shards: Sharded
    indptr: np.ndarray
    """int64 offsets over all shards."""
    data: Sharded
    pattern: "ShardedAdjacency | None" = None
    """An adjacency with the same entries, whose plan of exchange serves this one too."""

    @classmethod
    def of_shards(cls, shards: Sharded) -> "ShardedAdjacency":
        lengths = join_rows(gather_shards(lambda rows: np.diff(rows.indptr), shards))
        indptr = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
        return cls(shards, indptr, _entries(shards, indptr, attrgetter("data")))

    @classmethod
    def of_edges(
        cls, sources: Sharded, targets: Rows, weights: Rows | None, count: int, mirrored: bool
    ) -> "ShardedAdjacency":
        """With ``mirrored``, each edge is entered in both directions."""
        blocks = partial(_block_counts, -(-count // BLOCK_ROWS))
        entries = np.sum(gather_shards(blocks, sources, targets), axis=0)
        bounds = shard_bounds(sources.runner, entries, count)
        return cls._shuffled(sources, targets, weights, bounds, mirrored)

    @classmethod
    def _shuffled(
        cls, rows: Sharded, columns: Rows, weights: Rows | None, bounds: np.ndarray, mirrored: bool
    ) -> "ShardedAdjacency":
        """Group each shard's entries by the shard of their row, then sort each of those."""
        group = partial(_group, bounds=bounds, mirrored=mirrored)
        grouped = rows.runner.run(rows.calls(group, [rows, columns, weights]))
        jobs = [
            Call(_sort, [Call(_piece, item, number) for item in grouped], span, int(bounds[-1]))
            for number, span in enumerate(spans(bounds))
        ]
        return cls.of_shards(Sharded.run(rows.runner, jobs))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.shards.shape

    @property
    def nnz(self) -> int:
        return int(self.indptr[-1])

    @property
    def indices(self) -> Sharded:
        return _entries(self.shards, self.indptr, attrgetter("indices"))

    @cached_property
    def T(self) -> "ShardedAdjacency":
        columns = _entries(self.shards, self.indptr, entry_rows)
        firsts = zip(columns.items, self.shards.spans, strict=True)
        columns = replace(columns, items=[Call(np.add, i, span.start) for i, span in firsts])
        return self._shuffled(self.indices, columns, self.data, self.shards.bounds, False)

    def tocsr(self) -> "ShardedAdjacency":
        return self

    def symmetric(self) -> "ShardedAdjacency":
        return self.map(sp.csr_array.maximum, self.T)

    def map(self, function: Callable[..., sp.csr_array], *inputs: Input) -> "ShardedAdjacency":
        return self.of_shards(map_shards(function, self, *inputs))

    def __getitem__(self, rows: np.ndarray) -> "ShardedAdjacency":
        """Some ascending rows, which stay where they are."""
        jobs = [Call(join_rows, [piece]) for piece in self.shards.pieces(rows)[0]]
        return self.of_shards(Sharded.run(self.shards.runner, jobs))

    def reweighted(self, data: Sharded) -> "ShardedAdjacency":
        pairs = zip(self.shards.items, data.items, strict=True)
        items = [Call(csr_with_data, *pair) for pair in pairs]
        return type(self)(
            replace(self.shards, items=items), self.indptr, data, self.pattern or self
        )

    @cached_property
    def _plans(self) -> Sequence[HeldResult]:
        return self.shards.runner.run([Call(_plan, item) for item in self.shards.items])

    def map_neighbourhoods(
        self,
        function: Callable[..., np.ndarray],
        source: Sharded,
        *inputs: Rows,
        out: object = None,
    ) -> Sharded:
        """Each shard's call receives just the rows of ``source`` that its entries name.

        Its columns are numbered to match. The entries keep their order, so sums do too.
        """
        runner, plans, jobs = self.shards.runner, (self.pattern or self)._plans, []
        others = [self.shards.cut_alike(value).items for value in inputs]
        for number, (plan, data, *own) in enumerate(
            zip(plans, self.data.items, *others, strict=True)
        ):
            here, pieces = runner.home(number, len(plans)), []
            for place, (item, span) in enumerate(zip(source.items, source.spans, strict=True)):
                wanted = Call(_wanted, plan, span)
                is_here = runner.home(place, len(source.items)) == here
                in_place = is_here and len(source.items) <= runner.most_open
                pieces.append([item, wanted] if in_place else [Call(_take, item, wanted), None])
            matrix, neighbours = Call(_renumbered, plan, data), Call(_collect, pieces)
            jobs.append(Call(function, matrix, neighbours, *own, None))
        return Sharded(runner, runner.run(jobs), self.shards.bounds, source.empty)


def shard_bounds(runner: Runner, block_entries: np.ndarray, count: int) -> np.ndarray:
    sizes = block_entries * ENTRY_BYTES + BLOCK_ROWS * _ROW_BYTES
    return plan_bounds(runner, sizes, count, runner.memory)


def _entries(
    shards: Sharded, indptr: np.ndarray, function: Callable[[sp.csr_array], np.ndarray]
) -> Sharded:
    items = [Call(function, item) for item in shards.items]
    return Sharded(shards.runner, items, indptr[shards.bounds], function(shards.empty))


def _block_counts(blocks: int, *ends: np.ndarray) -> np.ndarray:
    from nodebits.kernels.edges import count_blocks

    counts = np.zeros(blocks, np.int64)
    for end in ends:
        count_blocks(end, BLOCK_ROWS, counts)
    return counts


def _group(
    rows: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray | None,
    bounds: np.ndarray,
    mirrored: bool,
) -> list[Any]:
    """Where each shard's entries start, and then the rows, columns and weights in that order."""
    from nodebits.kernels.edges import group_entries

    owners = np.searchsorted(bounds, np.arange(0, bounds[-1], BLOCK_ROWS), "right") - 1
    counts = _block_counts(len(owners), rows, *[columns] * mirrored)
    starts = np.cumsum([0, *np.bincount(owners, counts, len(bounds) - 1)]).astype(np.int64)
    given = [rows, columns, np.empty(0) if weights is None else weights]
    grouped = [np.empty(len(part) * (1 + mirrored), part.dtype) for part in given]
    group_entries(*given, owners, BLOCK_ROWS, mirrored, starts.copy(), *grouped)
    return [starts, *grouped[:2], None if weights is None else grouped[2]]


def _piece(grouped: list[Any], number: int) -> list[Any]:
    starts, *parts = grouped
    return [part if part is None else part[starts[number] : starts[number + 1]] for part in parts]


def _sort(pieces: list[list[Any]], span: slice, count: int) -> sp.csr_array:
    weights = None if pieces[0][2] is None else np.concatenate([piece[2] for piece in pieces])
    return rows_of_entries([(rows, columns) for rows, columns, _ in pieces], weights, span, count)


def _plan(matrix: sp.csr_array) -> list[np.ndarray]:
    """The columns in use, and the matrix's indices and offsets when only those are numbered."""
    used = np.zeros(matrix.shape[1], bool)
    used[matrix.indices] = True
    places = np.cumsum(used, dtype=np.int32) - np.int32(1)
    return [np.flatnonzero(used).astype(np.int32), places[matrix.indices], matrix.indptr]


def _wanted(plan: list[np.ndarray], span: slice) -> np.ndarray:
    start, stop = np.searchsorted(plan[0], np.array([span.start, span.stop], np.int32))
    return plan[0][start:stop] - np.int32(span.start)


def _renumbered(plan: list[np.ndarray], data: np.ndarray) -> sp.csr_array:
    used, indices, indptr = plan
    return sp.csr_array((data, indices, indptr), (len(indptr) - 1, len(used)))


def _take(shard: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return _collect([[shard, rows]])


def _collect(pieces: list[list[Any]]) -> np.ndarray:
    """Stack ``shard[rows]`` for each piece, or all of the shard where ``rows`` is None."""
    bounds = np.cumsum([0, *(len(shard if rows is None else rows) for shard, rows in pieces)])
    out = aligned_empty((bounds[-1], *pieces[0][0].shape[1:]), pieces[0][0].dtype)

    def copy(task: tuple[np.ndarray, np.ndarray | None, np.ndarray, slice]) -> None:
        shard, rows, target, block = task
        if rows is not None and shard.flags.c_contiguous:
            np.take(shard, rows[block], 0, target[block], "clip")
        else:
            target[block] = shard[block if rows is None else rows[block]]

    places = zip(pieces, spans(bounds), strict=True)
    tasks = [(shard, rows, out[span]) for (shard, rows), span in places]
    run_tasks(copy, [(*task, block) for task in tasks for block in row_blocks(len(task[2]), 2**16)])
    return out
