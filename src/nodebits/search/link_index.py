"""What recommending reads of a graph, and its first stage: the nearest unlinked codes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nodebits.codes.embedding import Embedding
from nodebits.codes.exact import Scan
from nodebits.graph.ids import distinct_values
from nodebits.graph.pairs import pair_keys

SKETCH = "serving_sketch"
"""The state that holds a short code of each node's attributes, or zeros if it has none."""


class Edges(NamedTuple):
    """The arrays of a CSR matrix with sorted rows."""

    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray

    def degrees(self, rows: np.ndarray) -> np.ndarray:
        return self.indptr[rows + 1] - self.indptr[rows]

    def entries(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For every entry of these rows: its row's place among them, and its own in ``indices``."""
        counts = self.degrees(rows)
        owners = np.repeat(np.arange(len(rows)), counts)
        return owners, np.arange(len(owners)) + (self.indptr[rows + 1] - np.cumsum(counts))[owners]


@dataclass(frozen=True)
class Queries:
    """Nodes of the graph, or visitors who are linked to some of them."""

    rows: np.ndarray
    """-1 for a visitor."""
    codes: np.ndarray
    skip: tuple[np.ndarray, np.ndarray]
    """The rows that each must not be given, as CSR ``(indptr, sorted indices)``."""
    baskets: np.ndarray | None = None
    """The rows that each visitor is linked to, padded with -1."""


class Targets(NamedTuple):
    """The nodes that may be recommended."""

    mask: np.ndarray
    rows: np.ndarray
    codes: np.ndarray


@dataclass(frozen=True, eq=False)
class LinkIndex:
    codes: Embedding
    edges: Edges
    """In both directions."""
    present: Edges
    """The links that a node has already. In a directed graph, only its outgoing ones."""
    kind_names: list[str]
    kind_numbers: np.ndarray
    sketches: np.ndarray | None = None
    _targets_of_kinds: dict[frozenset[str], Targets] = field(default_factory=dict)

    @cached_property
    def words(self) -> np.ndarray:
        return self.words_of(self.codes.data)

    def words_of(self, data: np.ndarray) -> np.ndarray:
        """The signs of stored codes, as rows of int64."""
        codec = self.codes.codec
        bits = np.packbits(data > 0, axis=1) if codec.levels is None else codec.bytes_of(data)
        return np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8))).view(np.int64)

    def targets(self, kinds: list[str], allowed: np.ndarray | None = None) -> Targets:
        """The nodes of these kinds, among the ``allowed`` mask if there is one."""
        if (key := frozenset(kinds)) not in self._targets_of_kinds:
            mask = np.array([name in key for name in self.kind_names])[self.kind_numbers]
            blank = self.codes.blank
            self._targets_of_kinds[key] = self._masked(mask if blank is None else mask & ~blank)
        of_kinds = self._targets_of_kinds[key]
        return of_kinds if allowed is None else self._masked(of_kinds.mask & allowed)

    def _masked(self, mask: np.ndarray) -> Targets:
        rows = np.flatnonzero(mask)
        return Targets(mask, rows, self.codes.data.take(rows, axis=0))

    def nodes_as_queries(self, rows: np.ndarray) -> Queries:
        owners, entries = self.present.entries(rows)
        askers = np.concatenate([owners, np.arange(len(rows))])
        skip = _by_query(askers, np.concatenate([self.present.indices[entries], rows]), len(rows))
        return Queries(rows, self.codes.data[rows], skip)

    def reached_as_queries(self, targets: Targets, rows: np.ndarray) -> Queries:
        """For targets beyond another kind. Those two steps away are a node's basket."""
        import scipy.sparse as sp

        owners, entries = self.edges.entries(rows)
        steps, further = self.edges.entries(self.edges.indices[entries])
        reached = self.edges.indices[further]
        is_target = targets.mask[reached]
        keys = np.unique(pair_keys(owners[steps[is_target]], reached[is_target]))
        starts, had = _by_query(keys >> 32, keys & 0xFFFFFFFF, len(rows))
        codec, codes = self.codes.codec, self.codes.data[rows]
        if len(had):
            items, places = np.unique(had, return_inverse=True)
            values = codec.unpack(self.codes.data[items])
            means = sp.csr_array((self._basket_weights(had), places, starts)) @ values
            has_any = np.diff(starts) > 0
            codes[has_any] = codec.from_floats(means[has_any], values)
        return Queries(rows, codes, (starts, had))

    def _basket_weights(self, rows: np.ndarray) -> np.ndarray:
        return (self.edges.degrees(rows) + 1.0) ** -0.25

    def visitors_as_queries(self, baskets: np.ndarray) -> Queries:
        """A visitor's code is the mean of the basket's, in which a rarer node says more."""
        codec, is_item = self.codes.codec, baskets >= 0
        rows = baskets.clip(0)
        values = codec.unpack(self.codes.data[rows.ravel()])
        weights = is_item * self._basket_weights(rows)
        means = np.einsum("qi,qid->qd", weights, values.reshape(*baskets.shape, -1))
        skip = _by_query(np.nonzero(is_item)[0], baskets[is_item], len(baskets))
        return Queries(np.full(len(baskets), -1), codec.from_floats(means, values), skip, baskets)

    def nearest(self, queries: Queries, targets: Targets, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows and distances with any penalties, (queries, at most k). Row -1 pads."""
        codec = self.codes.codec.for_links()
        scan = Scan(targets.codes, queries.codes, codec, targets.rows, queries.skip)
        return scan.nearest(min(k, len(targets.rows)))

    def most_linked(
        self, queries: Queries, targets: Targets, k: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """As ``nearest``, by number of edges. A distance is minus the log of a node's share."""
        counts, (starts, skipped) = self.edges.degrees(targets.rows) + 1, queries.skip
        k, lengths = min(k, len(counts)), np.diff(starts)
        order = np.argsort(-counts, kind="stable")[: k + lengths.max(initial=0)]
        # Each query needs to look at no more than k nodes beside those that it skips.
        looked_at = np.minimum(k + lengths, len(order))
        askers = np.repeat(np.arange(len(lengths)), looked_at)
        places = order[np.arange(len(askers)) - (np.cumsum(looked_at) - looked_at)[askers]]
        skip_keys = pair_keys(np.repeat(np.arange(len(lengths)), lengths), skipped)
        is_new = ~np.isin(askers << 32 | targets.rows[places], skip_keys)
        askers, places = askers[is_new], places[is_new]
        ranks = np.arange(len(askers)) - np.searchsorted(askers, askers)
        best = np.full((len(lengths), k), -1)
        best[askers[ranks < k], ranks[ranks < k]] = places[ranks < k]
        distances = np.log(counts.sum() / counts[best]).astype(np.float32)
        return np.where(best >= 0, targets.rows[best], -1), distances


def _by_query(askers: np.ndarray, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    keys = np.sort(pair_keys(askers, rows))
    return np.searchsorted(keys, np.arange(count + 1) << 32), keys & 0xFFFFFFFF


def numbered_kinds(kinds: np.ndarray | None, count: int) -> tuple[list[str], np.ndarray]:
    """The kinds in order of appearance, and each node's place among them. No kind is ""."""
    if kinds is None:
        return [""], np.zeros(count, np.int32)
    names, numbers = distinct_values(kinds)
    return [name or "" for name in names], numbers


def first_kind(names: list[str], reading: Mapping[str, list[str]]) -> str:
    """The kind that recommendations are for: that of the edges' sources, else the first node's."""
    return next(name for name in [*reading.get("kind_names", ()), *names] if name in names)
