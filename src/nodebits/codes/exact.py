"""Exact top-k and radius search: divides the scan kernels' work between threads."""

from dataclasses import dataclass

import numpy as np

from nodebits.codes.packing import magnitude_count, plane_count, unpack
from nodebits.kernels.scan import scan_planes, scan_products
from nodebits.runtime.rows import row_blocks, spans
from nodebits.runtime.threads import run_tasks, single_threaded_blas, thread_count

_NONE = np.empty(0, np.int64)
_FARTHEST = 2**31 - 1
_ROW_MASK = 2**32 - 1
_MAX_QUERIES_PER_TASK = 512
_ROWS_PER_PRODUCT, _FEW_QUERIES = 512, 32
_BYTES_WORTH_A_THREAD = 2**21


@dataclass(frozen=True)
class Scan:
    """Queries to compare with codes: both packed bit planes, or floats if ``levels`` is None."""

    codes: np.ndarray
    queries: np.ndarray
    levels: int | None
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
        heaps = np.full((parts, count * k), _FARTHEST << 32 | _ROW_MASK)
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
        heaps = np.full((len(self.queries), k), _FARTHEST << 32 | _ROW_MASK)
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
                        state = (own.reshape(-1), places * k, skipped[asking], places, _NONE)
                        self._scan_range(rows, self.queries.take(asking, 0), state)
                        heaps[asking] = own
            heaps[block].sort(axis=1)

        with single_threaded_blas():
            run_tasks(scan, row_blocks(len(heaps), -(-len(heaps) // thread_count()) or 1))
        return self._split(heaps)

    def within(self, radius: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Offsets for each query, then the rows and distances up to ``radius``, best first."""
        count = len(self.queries)
        if self.levels is None:
            last = int(np.float32(min(radius + 0.0, 4)).view(np.int32)) if radius >= 0 else -1
        else:
            last = int(np.clip(np.floor(radius), -_FARTHEST, _FARTHEST - 1))
        outside = (last + 1) << 32
        counts = np.zeros(count, np.int64)
        self._run(np.full((1, count), outside), np.arange(count + 1), counts)
        starts = np.concatenate([[0], np.cumsum(counts)])
        heaps = np.full((1, starts[-1]), outside)
        self._run(heaps, starts, _NONE)
        for query in np.flatnonzero(counts > 1):
            heaps[0, starts[query] : starts[query + 1]].sort()
        return starts, *self._split(heaps[0])

    def _split(self, entries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        distances = (entries >> 32).astype(np.int32)
        rows = entries.astype(np.int32).astype(np.int64)
        return rows, distances.view(np.float32) if self.levels is None else distances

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
            state = (heaps[part], starts[edges], skipped, skip_starts[edges], counts[block])
            self._scan_range(rows, self.queries[block], state)

        tasks = [(part, block) for block in row_blocks(count, per_task) for part in range(parts)]
        if self._by_products:
            with single_threaded_blas():
                run_tasks(scan, tasks)
        else:
            run_tasks(scan, tasks)

    def _scan_range(self, rows: slice, queries: np.ndarray, state: tuple[np.ndarray, ...]) -> None:
        if self.levels is None or self._by_products:
            self._scan_products(rows, queries, state)
            return
        names = _NONE if self.names is None else self.names[rows]
        layout = self.codes.shape[1] // plane_count(self.levels), magnitude_count(self.levels)
        scan_planes(self.codes[rows], names, rows.start, queries, *layout, *state)

    def _scan_products(
        self, rows: slice, queries: np.ndarray, state: tuple[np.ndarray, ...]
    ) -> None:
        """Through BLAS. Low-bit products are exact, since none passes 2^24."""
        from nodebits.kernels.dense import inverse_lengths, unit_rows

        queries = unit_rows(queries) if self.levels is None else self._floats(queries)
        size = _ROWS_PER_PRODUCT * (1 if len(queries) > _FEW_QUERIES else 4)
        for start in range(rows.start, rows.stop, size):
            block = slice(start, min(start + size, rows.stop))
            names = np.arange(start, block.stop) if self.names is None else self.names[block]
            codes = self._floats(self.codes[block])
            scales = inverse_lengths(codes if self.levels is None else codes[:0])
            scan_products(queries @ codes.T, scales, names, *state)

    def _floats(self, codes: np.ndarray) -> np.ndarray:
        if self.levels is None:
            return codes
        padded = 8 * codes.shape[1] // plane_count(self.levels)
        return unpack(codes, padded, self.levels).astype(np.float32)

    @property
    def _by_products(self) -> bool:
        """Popcount takes a pass for each pair of magnitudes, so BLAS wins where there are many."""
        return self.levels is None or (self.levels > 7 and len(self.queries) > _FEW_QUERIES)
