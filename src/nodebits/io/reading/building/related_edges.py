"""Joins the edges of several relations into one adjacency, in which none drowns another."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy.sparse as sp

from nodebits.graph.adjacency import Adjacency, edge_store, edges_to_adjacency
from nodebits.graph.pairs import is_among, pair_keys
from nodebits.graph.relations import NO_PAIRS, Relation
from nodebits.runtime.aliases import Array
from nodebits.runtime.rows import join_rows
from nodebits.runtime.shards import Broadcast, gather_shards, map_lazily

_FEWEST_BITS, _ENOUGH_BITS = 0.5, 2.8  # 2.8 bits choose among seven nodes
_HARMLESS_RATIO = 3  # if all shares are this close, none drowns another
_POWER = 2 / 3  # at 1, an artist would be all album and hear nothing of its tracks


@dataclass
class RelationRows:
    """The rows of one relation, with their ends as rows of the graph."""

    name: str
    kinds: tuple[str | None, str | None]
    sources: Array
    targets: Array
    weights: Array | None = None
    is_key: bool = False


@dataclass
class RelatedEdges:
    adjacency: Adjacency
    relations: list[Relation]
    counts: list[int]
    """Each relation's number of edges."""

    @property
    def weights(self) -> dict[str, float]:
        return {relation.title: relation.weight for relation in self.relations}


def join_relations(
    parts: list[RelationRows],
    node_count: int,
    directed: bool,
    count_repeats: bool,
    given_weights: Mapping[str, float] | None,
) -> RelatedEdges:
    """A pair in several relations gets the largest of its weights."""
    matrices = [_adjacency(part, node_count, directed, count_repeats) for part in parts]
    counts = [matrix.nnz // (1 if directed else 2) for matrix in matrices]
    relations = _listed(parts, counts, directed)
    if given_weights is None:
        weights = _balanced(parts, matrices, directed)
    else:
        weights = [given_weights.get(relation.title, 1.0) for relation in relations]
    joined = None
    for place in np.argsort(counts, kind="stable"):  # the largest is passed over only once
        step = partial(_joined, np.float32(weights[place]))
        joined = edge_store(matrices[place]).map(step, joined)
        matrices[place] = joined
    relations = [replace(r, weight=w) for r, w in zip(relations, weights, strict=True)]
    return RelatedEdges(matrices[place], relations, counts)


def _adjacency(part: RelationRows, count: int, directed: bool, count_repeats: bool) -> Adjacency:
    weights = part.weights
    if weights is None and count_repeats:
        weights = map_lazily(partial(np.ones_like, dtype=np.float64), part.sources)
    return edges_to_adjacency(part.sources, part.targets, weights, count, directed)


def _joined(weight: np.float32, rows: sp.csr_array, earlier: sp.csr_array | None) -> sp.csr_array:
    return rows * weight if earlier is None else (rows * weight).maximum(earlier)


def _balanced(parts: list[RelationRows], matrices: list[Adjacency], directed: bool) -> list[float]:
    """Weights that even out the relations' shares at every kind of node.

    If the nodes of kind k that have relation r get the total d(r, k) from it on average, then
    log w(r) + log d(r, k) = c(k) is solved by least squares for the weights w and some c. The
    weights then go part of the way from 1, since a relation with more edges also says more.

    A relation whose edges nearly all meet in a few nodes, such as file formats, makes everything
    alike. Its weight falls with the square of the entropy at that end.
    """
    kinds = sorted({kind or "" for part in parts for kind in part.kinds})
    equations, logs, bits = [], [], np.full(len(parts), _ENOUGH_BITS)
    for place, (part, matrix) in enumerate(zip(parts, matrices, strict=True)):
        total = sum(gather_shards(partial(np.sum, dtype=np.float64), matrix.data)) * (1 + directed)
        ends = [[part.sources], [part.targets]]
        if part.kinds[0] == part.kinds[1]:
            ends = [[part.sources, part.targets]]
        for kind, columns in zip(part.kinds, ends, strict=False) if total else ():
            degrees = _degrees(matrix.shape[0], columns)
            shares = degrees / degrees.sum()
            bits[place] = min(bits[place], -shares @ np.log2(shares))
            equations.append(np.zeros(len(parts) + len(kinds)))
            equations[-1][[place, len(parts) + kinds.index(kind or "")]] = 1, -1
            logs.append(np.log(len(degrees) * len(ends) / total))
    if not equations:
        return [1.0] * len(parts)
    solved = np.linalg.lstsq(equations, logs)[0][: len(parts)]
    solved *= _POWER if np.ptp(solved) > np.log(_HARMLESS_RATIO) else 0
    solved += 2 * np.log(bits.clip(_FEWEST_BITS) / _ENOUGH_BITS)
    # Rounded, so that the order of a sum leaves no trace.
    return [float(f"{weight:.2g}") for weight in np.exp(solved - solved.max())]


def _degrees(count: int, ends: list[Array]) -> np.ndarray:
    """How often each node occurs in these columns, for the nodes that do."""
    degrees = np.zeros(count, np.int64)
    for end in ends:
        for nodes, counts in gather_shards(_occurrences, end):
            degrees[nodes] += counts
    return degrees[degrees > 0]


def _occurrences(nodes: np.ndarray) -> list[np.ndarray]:
    return list(np.unique(nodes, return_counts=True))


def _listed(parts: list[RelationRows], counts: list[int], directed: bool) -> list[Relation]:
    """Between two kinds, the largest relation is the usual one, and the others list their edges.

    So does a foreign key within a kind, since only its list says which end holds the key.
    """
    rivals = defaultdict(list)
    for place, part in enumerate(parts):
        rivals[part.kinds if directed else frozenset(part.kinds)].append(place)
    relations = {}
    for places in rivals.values():
        free = [p for p in places if not parts[p].is_key or len(set(parts[p].kinds)) > 1]
        usual = max(free, key=counts.__getitem__, default=None)
        keys = {place: _keys(parts[place], None, directed) for place in places if place != usual}
        if usual is not None:
            others = np.sort(np.concatenate([NO_PAIRS, *keys.values()]))
            keys[usual] = _keys(parts[usual], others, directed) if len(others) else NO_PAIRS
        for place, pairs in keys.items():
            part = parts[place]
            relations[place] = Relation(
                part.name, *part.kinds, 1.0, part.is_key, place == usual, pairs
            )
    return [relations[place] for place in range(len(parts))]


def _keys(part: RelationRows, among: np.ndarray | None, directed: bool) -> np.ndarray:
    inputs = (Broadcast(among), part.sources, part.targets, part.weights)
    return np.unique(join_rows(gather_shards(partial(_shard_keys, directed), *inputs)))


def _shard_keys(
    directed: bool,
    among: np.ndarray | None,
    sources: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray | None,
) -> np.ndarray:
    keys, kept = pair_keys(sources, targets), sources != targets
    if weights is not None:
        kept &= weights > 0
    if among is not None:
        is_shared = is_among(keys, among)
        kept &= is_shared if directed else is_shared | is_among(pair_keys(targets, sources), among)
    return keys[kept]
