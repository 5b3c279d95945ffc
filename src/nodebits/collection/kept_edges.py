"""A model's edges: a matrix, and the entries that have been written since it was built."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from nodebits.graph.pairs import pair_keys
from nodebits.io.archive.saved_arrays import SavedMatrix, loaded
from nodebits.runtime.rows import row_blocks
from nodebits.runtime.saved_forms import saved_as

if TYPE_CHECKING:
    import scipy.sparse as sp

_ENTRIES_AT_ONCE = 2**24
_TARGET_MASK = 2**32 - 1


@saved_as("entries", "sources targets weights is_new")
@dataclass(frozen=True)
class Entries:
    """Weights for pairs of rows. An undirected edge has an entry in each direction."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    is_new: np.ndarray
    """Whether the pair had no edge before."""


@dataclass(frozen=True, eq=False)
class KeptEdges:
    """Only ``matrix`` costs a pass over all edges, and, if they are directed, finding incoming."""

    base: "sp.csr_array | SavedMatrix"
    directed: bool
    node_count: int
    written: tuple[Entries, ...] = ()

    @property
    def edge_count(self) -> int:
        added = sum(int(np.count_nonzero(entries.is_new)) for entries in self.written)
        return (int(self.base.indptr[-1]) + added) // (1 if self.directed else 2)

    @cached_property
    def _latest(self) -> tuple[np.ndarray, np.ndarray]:
        """The sorted keys of the written pairs, and the last weight of each."""
        newest_first = self.written[::-1]
        keys = [np.empty(0, np.int64), *(pair_keys(e.sources, e.targets) for e in newest_first)]
        weights = [np.empty(0, np.float32), *(entries.weights for entries in newest_first)]
        distinct, first = np.unique(np.concatenate(keys), return_index=True)
        return distinct, np.concatenate(weights)[first]

    @cached_property
    def matrix(self) -> "sp.csr_array":
        if self.written:
            return self.rows(slice(0, self.node_count))
        return self.base.loaded if isinstance(self.base, SavedMatrix) else self.base

    def rows(self, span: slice) -> "sp.csr_array":
        """Some consecutive rows of the matrix."""
        import scipy.sparse as sp

        from nodebits.graph.csr import as_csr

        shape, (keys, weights) = (span.stop - span.start, self.node_count), self._latest
        offsets, _ = self._base_spans(np.arange(span.start, span.stop + 1))
        entries = slice(offsets[0], offsets[-1])
        indices, data = loaded(self.base.indices)[entries], self.base.data
        data = np.ones(len(indices), np.float32) if data is None else loaded(data)[entries]
        base = sp.csr_array((data, indices, offsets - offsets[0]), shape)
        inside = slice(*np.searchsorted(keys, [span.start << 32, span.stop << 32]))
        sources, targets = (keys[inside] >> 32).astype(np.int32), keys[inside].astype(np.int32)
        pairs = (sources - span.start, targets)
        replaced = sp.csr_array((self._base_weights(sources, targets), pairs), shape)
        if replaced.count_nonzero():
            base = base - replaced
        return as_csr(base + sp.csr_array((weights[inside], pairs), shape), "The adjacency")

    @property
    def offsets(self) -> np.ndarray:
        """The matrix's ``indptr``."""
        offsets, _ = self._base_spans(np.arange(self.node_count + 1))
        added = [entries.sources[entries.is_new] + 1 for entries in self.written]
        return offsets + np.bincount(np.concatenate(added), minlength=len(offsets)).cumsum()

    @property
    def is_unweighted(self) -> bool:
        """Whether it is known, without a pass over the base, that every weight is 1."""
        return self.base.data is None and bool(np.all(self._latest[1] == 1))

    def _base_spans(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each row's entries start and stop. A later node has none in the base."""
        last = self.base.shape[0]
        return self.base.indptr[np.minimum(rows, last)], self.base.indptr[
            np.minimum(rows + 1, last)
        ]

    def _base_data(self, places: np.ndarray) -> np.ndarray:
        data = self.base.data
        return np.ones(len(places), np.float32) if data is None else data[places]

    def _base_weights(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """A binary search in each pair's row, for all pairs in step."""
        low, stop = (bound.astype(np.int64) for bound in self._base_spans(sources))
        high = stop.copy()
        while len(active := np.flatnonzero(low < high)):
            middle = (low[active] + high[active]) // 2
            is_below = self.base.indices[middle] < targets[active]
            low[active[is_below]], high[active[~is_below]] = middle[is_below] + 1, middle[~is_below]
        found = np.flatnonzero(low < stop)
        found = found[self.base.indices[low[found]] == targets[found]]
        weights = np.zeros(len(sources), np.float32)
        weights[found] = self._base_data(low[found])
        return weights

    def weights(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Each pair's weight, or 0 where it has no edge."""
        weights, wanted = self._base_weights(sources, targets), pair_keys(sources, targets)
        keys, latest = self._latest
        is_written = np.isin(wanted, keys)
        weights[is_written] = latest[np.searchsorted(keys, wanted[is_written])]
        return weights

    def _base_entries_into(self, rows: np.ndarray) -> np.ndarray:
        """The places of the base's entries that end at these rows."""
        is_wanted = np.zeros(self.node_count, bool)
        is_wanted[rows] = True
        blocks = row_blocks(len(self.base.indices), _ENTRIES_AT_ONCE) or [slice(0, 0)]
        return np.concatenate(
            [np.flatnonzero(is_wanted[self.base.indices[block]]) + block.start for block in blocks]
        )

    def entries_at(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The sources, targets and weights of the entries from or to some distinct rows."""
        starts, stops = self._base_spans(rows)
        lengths = stops - starts
        places = np.repeat(stops - np.cumsum(lengths), lengths) + np.arange(lengths.sum())
        sources = np.repeat(rows, lengths)
        if self.directed:
            incoming = self._base_entries_into(rows)
            places = np.concatenate([places, incoming])
            sources = np.append(sources, np.searchsorted(self.base.indptr, incoming, "right") - 1)
        targets, weights = self.base.indices[places], self._base_data(places)
        keys, latest = self._latest
        is_near = np.isin(keys >> 32, rows) | (self.directed & np.isin(keys & _TARGET_MASK, rows))
        pieces = [(keys[is_near], latest[is_near]), (pair_keys(sources, targets), weights)]
        if not self.directed:
            pieces += [(pair_keys(pairs & _TARGET_MASK, pairs >> 32), w) for pairs, w in pieces]
        keys, weights = map(np.concatenate, zip(*pieces, strict=True))
        keys, first = np.unique(keys, return_index=True)  # a written weight comes first
        return keys >> 32, keys & _TARGET_MASK, weights[first]

    def degrees(self, rows: np.ndarray) -> np.ndarray:
        """How many edges some distinct rows have, in either direction."""
        starts, stops = self._base_spans(rows)
        ends = [np.empty(0, np.int32), *(e.sources[e.is_new] for e in self.written)]
        if self.directed:
            ends += [entries.targets[entries.is_new] for entries in self.written]
            ends.append(self.base.indices[self._base_entries_into(rows)])
        further = np.sort(np.concatenate(ends))
        counts = np.searchsorted(further, rows, "right") - np.searchsorted(further, rows, "left")
        return stops - starts + counts
