"""Recommends links for a model's nodes, and for visitors with a basket of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from nodebits.codes.hits import Hits
from nodebits.collection.kept_columns import STATE
from nodebits.collection.nodes import Collection
from nodebits.errors import InputError, check_integer
from nodebits.graph.relations import Relation, partner_kinds
from nodebits.runtime.aliases import Ids
from nodebits.runtime.rows import row_blocks
from nodebits.runtime.threads import run_tasks
from nodebits.search.link_index import (
    SKETCH,
    Edges,
    LinkIndex,
    Queries,
    Targets,
    first_kind,
    numbered_kinds,
)
from nodebits.search.ranker import QUERIES_AT_ONCE, Network, Ranker, gather_candidates

Ranking = tuple[np.ndarray, np.ndarray]
"""Rows and distances, (queries, at most k). Row -1 pads."""

_INDEXES: WeakKeyDictionary[Collection, LinkIndex] = WeakKeyDictionary()


def link_index(nodes: Collection) -> LinkIndex:
    """Built once for a collection, since that takes longer than a query."""
    if nodes not in _INDEXES:
        graph = nodes.graph
        both, present = (
            Edges(matrix.indptr, matrix.indices, matrix.data)
            for matrix in (graph.undirected(), graph.adjacency)
        )
        kinds = numbered_kinds(graph.kinds, graph.node_count)
        sketches = nodes.column(STATE + SKETCH)
        _INDEXES[nodes] = LinkIndex(nodes.embedding, both, present, *kinds, sketches)
    return _INDEXES[nodes]


@dataclass(frozen=True)
class Recommender:
    """Without a ranker, a node gets the nearest codes, among the other kinds if it has a kind."""

    index: LinkIndex
    ranker: Ranker | None
    first_kind: str
    k: int
    allowed: np.ndarray | None
    rerank: bool
    relations: Sequence[Relation] = ()
    """If there are any, links are recommended along these alone."""
    all_relations: Sequence[Relation] = ()

    @classmethod
    def of(
        cls,
        nodes: Collection,
        ranker: Ranker | None,
        k: int,
        allowed: Ids | None,
        rerank: bool,
        relation: str | None = None,
    ) -> "Recommender":
        index, mask = link_index(nodes), None
        if allowed is not None:
            mask = np.zeros(len(nodes), bool)
            mask[index.codes.allowed_rows(allowed)] = True
        kind = first_kind(index.kind_names, nodes.reading)
        relations: Sequence[Relation] = ()
        if relation is not None:
            chosen = nodes.graph.of_relation(relation)
            matrix, relations = chosen.adjacency, chosen.relations
            index = replace(index, present=Edges(matrix.indptr, matrix.indices, matrix.data))
        k = check_integer("k", k, 1)
        return cls(index, ranker, kind, k, mask, bool(rerank), relations, nodes.relations)

    def links(self, rows: np.ndarray) -> Hits:
        index, found = self.index, []
        numbers, is_unknown = index.kind_numbers[rows], self._is_unknown(rows)
        for number in np.unique(numbers):
            targets, network = self._way_for(index.kind_names[number])
            as_queries: Callable[[np.ndarray], Queries] = index.nodes_as_queries
            if self._lie_beyond(index.kind_names[number], targets):
                whole_kinds = index.targets(self._kinds_of(targets.rows))
                as_queries = partial(index.reached_as_queries, whole_kinds)
            # A new user has no paths, nor attributes that compare with an item's: no network helps.
            is_new = (index.edges.degrees(rows) == 0) & (len(index.kind_names) > 1)
            for chosen, their_network in ((~is_new, network), (is_new, None)):
                if len(places := np.flatnonzero((numbers == number) & ~is_unknown & chosen)):
                    ranking = self._rank(as_queries, rows[places], targets, their_network)
                    found.append((places, ranking))
            if len(places := np.flatnonzero((numbers == number) & is_unknown)):
                queries = index.nodes_as_queries(rows[places])
                found.append((places, index.most_linked(queries, targets, self.k)))
        return self._hits(found, index.codes.ids[rows])

    def basket(self, rows: np.ndarray) -> Hits:
        """For a visitor who is linked to these rows: more nodes of their kinds."""
        index, rows = self.index, np.unique(rows)
        usual = self._partners(self.first_kind)
        kinds = self._kinds_of(rows)
        targets = index.targets(kinds or usual, self.allowed)
        network = self.ranker.basket_network if self.ranker and set(kinds) <= set(usual) else None
        if not len(targets.rows):
            targets, network = index.targets(index.kind_names, self.allowed), None
        if len(rows):
            ranking = self._rank(index.visitors_as_queries, rows[None], targets, network)
        else:
            nobody = Queries(np.array([-1]), index.codes.data[:1], (np.zeros(2, np.int64), rows))
            ranking = index.most_linked(nobody, targets, self.k)
        return self._hits([(np.arange(1), ranking)], np.arange(1))[0]

    def _kinds_of(self, rows: np.ndarray) -> list[str]:
        return [self.index.kind_names[n] for n in np.unique(self.index.kind_numbers[rows])]

    def _partners(self, kind: str) -> list[str]:
        if self.ranker is not None and kind in self.ranker.partners:
            return self.ranker.partners[kind]
        return [name for name in self.index.kind_names if name != kind] or [kind]

    def _way_for(self, kind: str) -> tuple[Targets, Network | None]:
        """The nodes to choose from, and the network that has learned to order them."""
        if self.relations:
            if not (kinds := partner_kinds(self.relations, kind)):
                raise InputError(
                    f"The relation {self.relations[0].title} has no end of the kind {kind}."
                )
            is_learned = self.ranker is not None and set(kinds) <= set(self._partners(kind))
            network = self.ranker.networks.get(kind) if self.ranker and is_learned else None
            return self.index.targets(kinds, self.allowed), network
        targets = self.index.targets(self._partners(kind), self.allowed)
        if len(targets.rows) or self.allowed is None:
            return targets, self.ranker.networks.get(kind) if self.ranker else None
        # Only kinds that this one has no edges to are allowed, and the codes alone reach those.
        others = [name for name in self.index.kind_names if name != kind]
        return self.index.targets(others, self.allowed), None

    def _lie_beyond(self, kind: str, targets: Targets) -> bool:
        """Whether a kind meets the targets only through another, as customers meet products."""
        if self.allowed is None or not self.all_relations:
            return False
        near = {kind, *partner_kinds(self.all_relations, kind)}
        return near.isdisjoint(self._kinds_of(targets.rows))

    def _is_unknown(self, rows: np.ndarray) -> np.ndarray:
        """Which nodes have neither edges nor attributes, and so a code that says nothing."""
        index = self.index
        if self.ranker is None:
            return (
                np.zeros(len(rows), bool) if index.codes.blank is None else index.codes.blank[rows]
            )
        is_alone = index.edges.degrees(rows) == 0
        return is_alone if index.sketches is None else is_alone & (index.sketches[rows, 0] == 0)

    def _rank(
        self,
        as_queries: Callable[[np.ndarray], Queries],
        asked: np.ndarray,
        targets: Targets,
        network: Network | None,
    ) -> Ranking:
        if not self.rerank or network is None or self.ranker is None or not len(targets.rows):
            return self.index.nearest(as_queries(asked), targets, self.k)
        gather = partial(gather_candidates, self.index, typical_weight=self.ranker.typical_weight)
        blocks = run_tasks(
            lambda block: network.best(gather(as_queries(asked[block]), targets, k=self.k), self.k),
            row_blocks(len(asked), QUERIES_AT_ONCE),
        )
        rows, distances = map(np.concatenate, zip(*blocks, strict=True))
        return rows, distances

    def _hits(self, found: list[tuple[np.ndarray, Ranking]], queries: np.ndarray) -> Hits:
        """Join the rankings of some places among the queries."""
        widths = [np.count_nonzero((rows >= 0).any(axis=0)) for _, (rows, _) in found]
        is_float = any(distances.dtype.kind == "f" for _, (_, distances) in found)
        shape = (len(queries), max(widths, default=0))
        all_rows = np.full(shape, -1)
        all_distances = np.zeros(shape, np.float32 if is_float else np.int32)
        for (places, (rows, distances)), width in zip(found, widths, strict=True):
            all_rows[places, :width] = rows[:, :width]
            all_distances[places, :width] = distances[:, :width]
        return Hits.of_rows(self.index.codes.ids, all_rows, all_distances, queries)
