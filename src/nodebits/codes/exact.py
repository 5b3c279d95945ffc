"""Exact top-k and radius search: divides the scan kernels' work between threads."""

from dataclasses import dataclass

import numpy as np

from nodebits.codes.codecs import FARTHEST_KEY, Codec, Heaps
from nodebits.runtime.rows import row_blocks, spans
from nodebits.runtime.threads import run_tasks, single_threaded_blas, thread_count

_NONE = np.empty(0, np.int64)
_NO_RESULT = FARTHEST_KEY << 32 | 2**32 - 1  # row -1
_MAX_QUERIES_PER_TASK = 512
_BYTES_WORTH_A_THREAD = 2**21


@dataclass(frozen=True)
class Scan:
    """Queries to compare with codes, both in the form that ``codec`` stores."""

    codes: np.ndarray
    queries: np.ndarray
    codec: Codec
    names: np.ndarray | None = None
    """The ascending row numbers that the codes stand for, if they are a subset."""
    skip: tuple[np.ndarray, np.ndarray] | None = None
    """Rows that each query leaves out, as CSR ``(indptr, sorted indices)``."""

    def nearest(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows and distances, (queries, k). Row -1 pads a query that has fewer than k."""
        count = len(self.queries)
        starts = np.arange(count + 1) * k
        # Few queries cannot fill the threads, so each thread takes a range of the codes.
        parts = 1
        if count < 16 * thread_count():
            parts = min(thread_count(), count * self.codes.nbytes // _BYTES_WORTH_A_THREAD) or 1
        heaps = np.full((parts, count * k), _NO_RESULT)
        self._run(heaps, starts, _NONE)
        entries = heaps.reshape(parts, count, k).transpose(1, 0, 2).reshape(count, parts * k)
        entries.sort(axis=1)
        return self._split(entries[:, :k])

    def nearest_in_lists(
        self, k: int, list_starts: np.ndarray, lists: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """As ``nearest``, where query q sees only the ranges of the codes that ``lists[q]`` names.

        Each query skips exactly one row.
        """
        heaps = np.full((len(self.queries), k), _NO_RESULT)
        skipped = (self.skip or (_NONE, _NONE))[1]

        def scan(block: slice) -> None:
            # The nearest list goes first, so that the others rarely change a heap.
            for named in (lists[block, :1], lists[block, 1:]):
                flat = named.astype(np.min_scalar_type(len(list_starts))).ravel()
                askers = np.argsort(flat, kind="stable") // max(named.shape[1], 1) + block.start
                groups = np.split(askers, np.cumsum(np.bincount(flat)))
                for rows, asking in zip(spans(list_starts), groups, strict=False):
                    if len(asking):
                        own, places = heaps.take(asking, 0), np.arange(len(asking) + 1)
                        state = Heaps(own.reshape(-1), places * k, skipped[asking], places, _NONE)
                        queries = self.queries.take(asking, 0)
                        self.codec.scan(self.codes, rows, self.names, queries, state)
                        heaps[asking] = own
            heaps[block].sort(axis=1)

        with single_threaded_blas():
            run_tasks(scan, row_blocks(len(heaps), -(-len(heaps) // thread_count()) or 1))
        return self._split(heaps)

    def within(self, radius: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Offsets for each query, then the rows and distances up to ``radius``, best first."""
        count = len(self.queries)
        outside = (self.codec.key_of(radius) + 1) << 32
        counts = np.zeros(count, np.int64)
        self._run(np.full((1, count), outside), np.arange(count + 1), counts)
        starts = np.concatenate([[0], np.cumsum(counts)])
        heaps = np.full((1, starts[-1]), outside)
        self._run(heaps, starts, _NONE)
        for query in np.flatnonzero(counts > 1):
            heaps[0, starts[query] : starts[query + 1]].sort()
        return starts, *self._split(heaps[0])

    def _split(self, entries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        keys, rows = (entries >> 32).astype(np.int32), entries.astype(np.int32).astype(np.int64)
        return rows, self.codec.distances_of(keys)

    def _run(self, heaps: np.ndarray, starts: np.ndarray, counts: np.ndarray) -> None:
        """Scan the codes in as many ranges as ``heaps`` has rows."""
        count, parts = len(self.queries), len(heaps)
        skip_starts, skipped = self.skip or (np.zeros(count + 1, np.int64), _NONE)
        skip_starts, skipped = np.asarray(skip_starts, np.int64), np.asarray(skipped, np.int64)
        per_task = min(-(-count * parts // thread_count()), _MAX_QUERIES_PER_TASK) or 1

        def scan(task: tuple[int, slice]) -> None:
            part, block = task
            rows = slice(len(self.codes) * part // parts, len(self.codes) * (part + 1) // parts)
            edges = slice(block.start, block.stop + 1)
            state = Heaps(heaps[part], starts[edges], skipped, skip_starts[edges], counts[block])
            self.codec.scan(self.codes, rows, self.names, self.queries[block], state)

        tasks = [(part, block) for block in row_blocks(count, per_task) for part in range(parts)]
        if self.codec.scans_with_blas(per_task):
            with single_threaded_blas():
                run_tasks(scan, tasks)
        else:
            run_tasks(scan, tasks)
