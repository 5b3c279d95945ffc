"""Splits of nodes and edges that cannot leak."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from nodebits.errors import InputError, check_choice, check_number
from nodebits.graph.adjacency import Adjacency, edge_store, entry_rows, pair_keys
from nodebits.graph.core import Graph
from nodebits.kernels.edges import has_edges, spanning_forest
from nodebits.runtime.blocks import map_rows
from nodebits.runtime.shards import map_shards

EDGE_SPLITS = ("random", "connected", "time")
_ENUMERATE_BELOW = 4  # list every pair where there are fewer than this many per pair needed


def split_rows(count: int, shares: list[float], rng: np.random.Generator) -> list[np.ndarray]:
    """Random disjoint sets of rows with these shares, and last the rest. None is empty."""
    parts = np.split(rng.permutation(count), np.rint(np.cumsum(shares) * count).astype(int))
    if min(map(len, parts)) == 0:
        raise InputError(f"{count:,} labelled nodes are too few to split off shares of {shares}.")
    return parts


@dataclass(frozen=True)
class EdgeSplit:
    """A training graph, and pairs of rows, each of shape (pairs, 2), that it does not show."""

    train: Graph
    test_edges: np.ndarray
    test_non_edges: np.ndarray
    validation_edges: np.ndarray
    validation_non_edges: np.ndarray


def edge_pairs(adjacency: Adjacency) -> np.ndarray:
    """Each edge of a symmetric adjacency once, as (lower row, higher row), in sorted order.

    The pairs of a sharded adjacency are Sharded.
    """
    return map_shards(_upper_pairs, adjacency, np.arange(adjacency.shape[0], dtype=np.int32))


def _upper_pairs(matrix: sp.csr_array, nodes: np.ndarray) -> np.ndarray:
    rows = np.repeat(nodes, np.diff(matrix.indptr))
    upper = rows < matrix.indices
    return np.column_stack([rows[upper], matrix.indices[upper]])


def split_edges(
    graph: Graph,
    test: float = 0.1,
    validation: float = 0.0,
    split: str = "random",
    random_state: int | np.random.Generator | None = 0,
    relation: str | None = None,
) -> EdgeSplit:
    """Hide shares of the linked pairs, both directions together, and draw as many non-edges.

    "random" hides any edge, "connected" none of a random spanning forest, and "time" the latest.
    Non-edges are edges nowhere in the whole graph, and none is drawn twice. With a
    ``relation``, only its pairs are hidden, and non-edges join the kinds that it joins.
    """
    check_choice("split", split, EDGE_SPLITS)
    check_number(
        "The share of edges to hide",
        check_number("test", test, 0, 1) + check_number("validation", validation, 0, 1),
        1e-9,
        0.99,
    )
    rng, undirected = np.random.default_rng(random_state), graph.undirected()
    chosen = graph if relation is None else graph.of_relation(relation)
    pairs = edge_pairs(chosen.undirected())
    tested = max(round(test * len(pairs)), 1)
    wanted = tested + (max(round(validation * len(pairs)), 1) if validation else 0)
    since = None
    if split == "time":
        order, tested, wanted, since = _latest_first(chosen, pairs, tested, wanted)
    elif split == "connected":
        order = rng.permutation(len(pairs))
        order = order[~spanning_forest(pairs[order], graph.node_count)]
        order = order[rng.choice(len(order), min(wanted, len(order)), replace=False)]
    else:
        order = rng.choice(len(pairs), min(wanted, len(pairs)), replace=False)
    if len(order) < wanted or wanted >= len(pairs):
        keeping = " and stay connected. Use the random split" if split == "connected" else ""
        raise InputError(f"A graph of {len(pairs):,} edges cannot lose {wanted:,}{keeping}.")
    hidden = pairs[order[:wanted]]
    if relation is None or graph.kinds is None:
        absent = sample_non_edges(undirected, wanted, graph.kinds, rng)
    else:
        absent = _non_edges_like(hidden, undirected, graph.kinds, rng)
    train = without_pairs(graph, hidden, since)
    return EdgeSplit(train, hidden[:tested], absent[:tested], hidden[tested:], absent[tested:])


def _non_edges_like(
    edges: np.ndarray, adjacency: sp.csr_array, kinds: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """For each edge, a non-edge between the same two kinds."""
    found = np.empty_like(edges)
    first, second = np.sort(kinds[edges], axis=1).T
    for ends in sorted(set(zip(first, second, strict=True))):
        rows = np.flatnonzero((kinds == ends[0]) | (kinds == ends[1]))
        among, alike = (
            adjacency[rows][:, rows].sorted_indices(),
            (first == ends[0]) & (second == ends[1]),
        )
        found[alike] = rows[sample_non_edges(among, int(alike.sum()), kinds[rows], rng)]
    return found


def without_pairs(graph: Graph, pairs: np.ndarray, since: float | None = None) -> Graph:
    """The summaries of edge columns forget the pairs too, and every row from ``since`` on."""
    both_ways = np.concatenate([pairs, pairs[:, ::-1]])
    marks = sp.csr_array((np.ones(len(both_ways), np.float32), both_ways.T), graph.adjacency.shape)
    left = edge_store(graph.adjacency).map(lambda rows, hidden: rows - rows.multiply(hidden), marks)
    relations = [relation.without(pairs, directed=False) for relation in graph.relations]
    graph = graph.replace(adjacency=left, edge_times=None, relations=relations)
    return graph.with_edge_values([values.without(pairs, since) for values in graph.edge_values])


def _latest_first(
    graph: Graph, pairs: np.ndarray, tested: int, wanted: int
) -> tuple[np.ndarray, int, int, float]:
    """The cuts move so that edges of the same time stay on one side. Last is the cut's time."""
    if graph.edge_times is None:
        raise InputError("A split by time needs a time column. Name it with --time.")
    rows, columns = entry_rows(graph.adjacency), graph.adjacency.indices
    keys = pair_keys(np.minimum(rows, columns), np.maximum(rows, columns))
    times = np.full(len(pairs), np.inf)
    np.minimum.at(times, np.searchsorted(pair_keys(*pairs.T), keys), graph.edge_times)
    order = np.argsort(-times, kind="stable")
    descending = -times[order]
    cuts = np.searchsorted(
        descending, descending[np.minimum([tested, wanted], len(pairs)) - 1], "right"
    )
    if cuts[1] == len(pairs):
        raise InputError("Too many edges share the earliest time to split the graph by time.")
    return order, int(cuts[0]), int(cuts[1]), -descending[cuts[1] - 1]


def random_pairs(
    nodes: int, count: int, kinds: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """Uniform pairs of rows, which may repeat. With kinds, each joins two kinds."""
    if kinds is None:
        return rng.integers(nodes, size=(count, 2), dtype=np.int32)
    order = np.argsort(kinds, kind="stable")
    sizes = np.bincount(kinds)
    others = nodes - sizes[kinds]
    first = rng.choice(nodes, count, p=others / others.sum())
    place, start = rng.integers(others[first]), (np.cumsum(sizes) - sizes)[kinds[first]]
    second = order[place + (place >= start) * sizes[kinds[first]]]
    return np.column_stack([first, second]).astype(np.int32)


def kind_numbers(kinds: np.ndarray | None) -> np.ndarray | None:
    """Each node's kind as a number, or None unless there are several kinds."""
    if kinds is None or len(number := {kind: n for n, kind in enumerate(dict.fromkeys(kinds))}) < 2:
        return None
    return np.fromiter(map(number.__getitem__, kinds), np.int64, len(kinds))


def sample_non_edges(
    adjacency: sp.csr_array, count: int, kinds: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """Distinct unlinked pairs of a symmetric adjacency, uniformly, and across kinds if any."""
    nodes, numbers = adjacency.shape[0], kind_numbers(kinds)
    sizes = np.ones(nodes, np.int64) if numbers is None else np.bincount(numbers)
    possible = (nodes**2 - int(sizes @ sizes)) // 2

    def unlinked(pairs: np.ndarray) -> np.ndarray:
        linked = map_rows(
            lambda block: has_edges(adjacency.indptr, adjacency.indices, block), pairs, size=2**16
        )
        return pairs[~linked & (pairs[:, 0] != pairs[:, 1])]

    if possible <= _ENUMERATE_BELOW * (count + adjacency.nnz // 2):
        if numbers is None:
            listed = np.column_stack(np.triu_indices(nodes, 1))
        else:
            sides = (
                (np.flatnonzero(numbers == k), np.flatnonzero(numbers > k))
                for k in range(len(sizes))
            )
            listed = np.sort(
                np.hstack([np.reshape(np.meshgrid(*side), (2, -1)) for side in sides]).T
            )
        found = unlinked(np.ascontiguousarray(listed, np.int32))
        if len(found) < count:
            raise InputError(
                f"The graph has only {len(found):,} unlinked pairs of nodes, and {count:,} are "
                "needed as negative examples. It is too dense for link evaluation."
            )
        return found[rng.choice(len(found), count, replace=False)]
    found = np.empty((0, 2), np.int32)
    while len(found) < count:
        drawn = unlinked(
            np.sort(random_pairs(nodes, (count - len(found)) * 5 // 4 + 16, numbers, rng))
        )
        found = np.concatenate([found, drawn])
        found = found[np.sort(np.unique(pair_keys(*found.T), return_index=True)[1])]
    return found[:count]
