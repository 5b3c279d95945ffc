"""Scores recommendation lists against hidden edges, and makes the free baselines' lists."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from nodebits.features.algebra import multiply
from nodebits.graph.core import Graph
from nodebits.graph.relations import partner_kinds
from nodebits.models.links.validation import HiddenEdges, ranking_gains
from nodebits.runtime.blocks import map_rows, sample_rows
from nodebits.search.link_index import first_kind, numbered_kinds

_WORK, _FEWEST_QUERIES = 6e10, 1000  # a baseline passes over all edges for each query
_SCORES_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class RankingTest:
    """Some nodes that lost an edge: all of them, unless the graph is large.

    With kinds, they are of the first kind. Rows from ``train.node_count`` on are nodes that only
    the hidden edges name, which no method can recommend, and which are given the most popular.
    """

    train: Graph
    hidden: HiddenEdges
    queries: np.ndarray
    is_target: np.ndarray
    k: int
    relation: str | None = None
    """With one, ``train`` has only its edges, and the queries are of the kind that it starts at."""

    @classmethod
    def of(
        cls,
        train: Graph,
        pairs: np.ndarray,
        unseen_kinds: list[str],
        k: int,
        seed: int,
        relation: str | None = None,
    ) -> "RankingTest":
        names, numbers = numbered_kinds(train.kinds, train.node_count)
        kind = first_kind(names, train.reading)
        partners = [name for name in names if name != kind] or [kind]
        if relation is not None:
            train = train.of_relation(relation)
            kind = train.relations[0].source_kind or ""
            partners = partner_kinds(train.relations, kind)
        is_first = numbers == names.index(kind)
        asks = np.append(is_first, np.array([name == kind for name in unseen_kinds], bool))
        queries = np.unique(pairs if is_first.all() else pairs[asks[pairs]])
        if kind not in partners:
            pairs = pairs[asks[pairs[:, 0]] != asks[pairs[:, 1]]]
            queries = np.unique(pairs[asks[pairs]])
        most = max(int(_WORK / (train.adjacency.nnz + 4 * train.node_count)), _FEWEST_QUERIES)
        queries = queries[sample_rows(len(queries), most, np.random.default_rng(seed))]
        is_target = np.isin(names, partners)[numbers]
        return cls(train, HiddenEdges.of(pairs, [queries]), queries, is_target, k, relation)

    @property
    def has_kinds(self) -> bool:
        return not self.is_target.all() and not self.is_target[self.seen].any()

    @property
    def seen(self) -> np.ndarray:
        """The queries that the training graph has."""
        return self.queries[self.queries < self.train.node_count]

    @cached_property
    def _edges(self) -> sp.csr_array:
        return (self.train.undirected() > 0).astype(np.float32)

    @cached_property
    def _degrees(self) -> np.ndarray:
        return np.diff(self._edges.indptr).astype(np.float32)

    def scores(self, lists: np.ndarray, new_apart: bool) -> dict[str, float]:
        """For the ``seen`` queries' lists of rows. A new node has no edge in the training graph."""
        popular = np.argsort(-self._degrees * self.is_target, kind="stable")[: self.k]
        found = np.full((len(self.queries), self.k), -1)
        found[: len(lists), : lists.shape[1]] = lists
        found[len(lists) :, : len(popular)] = popular
        is_hit, counts = self.hidden.contains(self.queries, found), self.hidden.counts(self.queries)
        recalls = is_hit.sum(axis=1) / (counts if self.has_kinds else counts.clip(max=self.k))
        scores = {
            f"recall@{self.k}": recalls.mean(),
            f"ndcg@{self.k}": ranking_gains(is_hit, counts).mean(),
            "coverage": len(np.unique(found[found >= 0])) / np.count_nonzero(self.is_target),
        }
        is_known = np.isin(self.queries, np.flatnonzero(self._degrees))
        if new_apart and is_known.any() and not is_known.all():
            scores[f"recall@{self.k}_known"] = recalls[is_known].mean()
            scores[f"recall@{self.k}_new"] = recalls[~is_known].mean()
        return {name: float(score) for name, score in scores.items()}

    def baselines(self) -> dict[str, np.ndarray]:
        """The lists that could be had without a model."""
        lists = {"most popular": self.best(lambda rows: np.tile(self._degrees, (len(rows), 1)))}
        if self.has_kinds:
            return lists | {"item-kNN": self.best(self._item_knn)}
        return lists | {"resource allocation": self.best(self._resource_allocation)}

    def best(self, score: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Each seen query's k best targets by ``score(rows)``, less itself and its links."""
        width = min(self.k, self.train.node_count)

        def top(rows: np.ndarray) -> np.ndarray:
            losses = np.where(self.is_target, -score(rows), np.float32(np.inf))
            losses[self._edges[rows].nonzero()] = losses[np.arange(len(rows)), rows] = np.inf
            # A partition is slow on many equal values, and a sort of the values alone is not.
            bounds = np.sort(losses, axis=1)[:, width - 1]
            best = np.empty((len(rows), width), np.int64)
            for own, bound, out in zip(losses, bounds, best, strict=True):
                near = np.flatnonzero(own <= bound)
                out[:] = near[np.argsort(own[near], kind="stable")[:width]]
                out[own[out] == np.inf] = -1
            return best

        return map_rows(top, self.seen, size=max(_SCORES_AT_ONCE // self.train.node_count, 1))

    def _resource_allocation(self, rows: np.ndarray) -> np.ndarray:
        """The sum of 1 / degree over common neighbours."""
        return (self._edges[rows] * (1 / self._degrees.clip(1)) @ self._edges).toarray()

    def _item_knn(self, rows: np.ndarray) -> np.ndarray:
        """The sum of an item's cosines with the user's items, by the users that they share."""
        scales = self._degrees.clip(1) ** np.float32(-0.5)
        shared = (self._edges[rows] * scales @ self._edges).T.toarray()
        return multiply(self._edges, shared).T * scales
