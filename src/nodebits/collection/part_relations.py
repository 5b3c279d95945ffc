"""Brings the keys and relations of an update in line with those that a model holds."""

from dataclasses import replace

import numpy as np

from nodebits.collection.nodes import Collection
from nodebits.graph.core import Graph
from nodebits.graph.csr import csr_with_data, entry_rows
from nodebits.graph.pairs import is_among, pair_keys, rows_of_keys
from nodebits.graph.relations import NO_PAIRS, Relation, memberships
from nodebits.runtime import progress


def without_dangling(nodes: Collection, graph: Graph) -> Graph:
    """Without the ends of foreign keys that have a row neither in the update nor in the model."""
    if graph.coverage is None or graph.needs_row is None:
        return graph
    dangling = graph.needs_row & ~graph.coverage.listed()
    dangling[dangling] = nodes.find(graph.ids[dangling]) < 0
    if not dangling.any():
        return graph
    kept = graph.subgraph(graph.ids[~dangling])
    lost = graph.edge_count - kept.edge_count
    progress.tell(f"Dangling keys, which point to no node and give no edge: {lost:,}.")
    return kept.with_edge_values(kept.edge_values)


def with_model_relations(
    nodes: Collection, graph: Graph, rows: np.ndarray, adds_weights: bool
) -> tuple[Graph, list[Relation]]:
    """The graph with the model's weights for its relations, and the pairs that those gain.

    ``rows`` are those that the graph's nodes have in the model, or are about to get.
    """
    if not nodes.relations:
        return graph, []
    usual = [replace(r, weight=1.0, pairs=NO_PAIRS) for r in nodes.relations if r.is_usual]
    given = graph.relations or usual
    ends = entry_rows(graph.adjacency), graph.adjacency.indices
    sources, targets = (rows[end] for end in ends)
    before = nodes.edges.weights(sources, targets)
    has = dict(
        zip(given, memberships(given, given, ends, graph.kinds, graph.directed), strict=True)
    )
    had = _held_memberships(nodes, sources, targets, before > 0)

    known = {relation.title: relation for relation in nodes.relations}
    theirs, ours = np.zeros((2, len(before)), np.float32)
    members = {title: mask.copy() for title, mask in had.items()}
    for relation, mask in has.items():
        own = known.setdefault(relation.title, replace(relation, is_usual=False, pairs=NO_PAIRS))
        theirs, ours = (
            np.maximum(theirs, mask * np.float32(relation.weight)),
            np.maximum(ours, mask * np.float32(own.weight)),
        )
        members[own.title] = members.get(own.title, False) | mask
    weights = graph.adjacency.data.copy()
    differs = theirs != ours
    weights[differs] = weights[differs] / theirs[differs] * ours[differs]
    counts = np.sum([*members.values()], axis=0)
    if not adds_weights:  # a pair has the largest weight of its relations, given now or earlier
        has_others = counts > np.sum([*has.values()], axis=0)
        weights = np.where(has_others, np.maximum(weights, before), weights)

    gains, in_part = [], {relation.title: relation for relation in given}
    for title, mask in members.items():
        relation, source = known[title], in_part.get(title)
        if relation.is_usual:
            mask = mask & (counts > 1)
        if relation.is_key and not relation.is_usual and source and not source.is_usual:
            keys = source.renumbered(rows).pairs  # which say who points to whom
            keys = keys[~is_among(keys, relation.pairs)]
        else:
            mask = mask & ~relation.lists(sources, targets, graph.directed)
            mask &= _is_forward(relation, graph, *ends)
            keys = np.sort(pair_keys(sources[mask], targets[mask]))
        if len(keys) or title not in had:
            gains.append(replace(relation, pairs=keys))
    return graph.replace(adjacency=csr_with_data(graph.adjacency, weights)), gains


def _is_forward(
    relation: Relation, graph: Graph, sources: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """One of the two entries of each undirected edge."""
    if graph.kinds is not None and relation.source_kind != relation.target_kind:
        return graph.kinds[sources] == relation.source_kind
    return (sources < targets) | graph.directed


def _held_memberships(
    nodes: Collection, sources: np.ndarray, targets: np.ndarray, is_edge: np.ndarray
) -> dict[str, np.ndarray]:
    """By title, which of these pairs of the model's rows each relation has."""
    sources, targets, relations = sources[is_edge], targets[is_edge], nodes.relations
    kinds = None
    if "kinds" in nodes.column_names:
        distinct, places = np.unique([sources, targets], return_inverse=True)
        first, second = nodes.take("kinds", distinct)[places.reshape(2, -1)]
        kinds = first, second
    found = {relation.title: np.zeros(len(is_edge), bool) for relation in relations}
    masks = memberships(relations, relations, (sources, targets), kinds, nodes.edges.directed)
    for relation, mask in zip(relations, masks, strict=True):
        found[relation.title][is_edge] = mask
    return found


def replaced_keys(nodes: Collection, graph: Graph) -> tuple[list[Relation], np.ndarray] | None:
    """After an update whose rows point elsewhere than they did: the relations, and lost edges."""
    relations, gone = list(nodes.relations), [NO_PAIRS]
    given = {relation.title: relation for relation in graph.relations}
    if graph.coverage is None or not any(r.is_key and r.title in given for r in relations):
        return None
    rows, listed = nodes.find(graph.ids), graph.coverage.listed()
    for place, relation in enumerate(relations):
        if relation.is_key and relation.title in given:
            owners = (
                listed if graph.kinds is None else listed & (graph.kinds == relation.source_kind)
            )
            held = _keys_from(nodes, relation, np.unique(rows[owners]))
            stale = np.setdiff1d(held, _given_keys(graph, given[relation.title], rows))
            relations[place] = relation.without(rows_of_keys(stale), directed=True)
            gone.append(stale)
    if not len(pairs := rows_of_keys(np.concatenate(gone))):
        return None
    listings = [relation.lists(pairs[:, 0], pairs[:, 1], graph.directed) for relation in relations]
    return relations, pairs[~np.any(listings, axis=0)]


def _keys_from(nodes: Collection, relation: Relation, rows: np.ndarray) -> np.ndarray:
    if not relation.is_usual:
        return relation.pairs[is_among(relation.pairs >> 32, rows)]
    sources, targets, _ = nodes.edges.entries_at(rows)
    has = _held_memberships(nodes, sources, targets, is_among(sources, rows))[relation.title]
    return pair_keys(sources[has], targets[has])


def _given_keys(graph: Graph, relation: Relation, rows: np.ndarray) -> np.ndarray:
    if not relation.is_usual:
        sources, targets = rows_of_keys(relation.pairs).T
    else:
        sources, targets = graph.of_relation(relation.title).adjacency.nonzero()
    return pair_keys(rows[sources], rows[targets])
