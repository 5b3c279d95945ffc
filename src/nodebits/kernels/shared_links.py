"""The links that say most about why two nodes are close. report/scripts/why.js does the same."""

import numpy as np

from nodebits.kernels.compiler import inlined, kernel
from nodebits.kernels.edges import contains

MOST_BRIDGES_TRIED, MOST_WALKED = 1000, 5000  # these bound the work for a hub


@inlined
def _overlap(indptr: np.ndarray, indices: np.ndarray, short: int, long: int) -> int:
    """How many neighbours two nodes share. The shorter row is the one read."""
    if indptr[short + 1] - indptr[short] > indptr[long + 1] - indptr[long]:
        short, long = long, short
    count = 0
    for entry in range(indptr[short], indptr[short + 1]):
        count += contains(indices, indptr[long], indptr[long + 1], indices[entry])
    return count


@inlined
def _offer(nodes: np.ndarray, scores: np.ndarray, node: int, score: float) -> None:
    """Insert into a short list in descending order. Of equal scores the earlier stays ahead."""
    place = len(nodes)
    while place > 0 and scores[place - 1] < score:
        place -= 1
        if place + 1 < len(nodes):
            nodes[place + 1], scores[place + 1] = nodes[place], scores[place]
    if place < len(nodes):
        nodes[place], scores[place] = node, score


@kernel
def telling_links(
    indptr: np.ndarray, indices: np.ndarray, pairs: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pair: whether it is linked, its number of shared neighbours, and ``most`` nodes.

    The nodes are the shared neighbours that have fewest links, padded with -1. A pair with no link
    and no shared neighbour gets *bridges*: the neighbours m of its first node that are most like
    its second, by shared neighbours / sqrt(degree of m). The adjacency is symmetric and sorted.
    """
    linked, counts = np.zeros(len(pairs), np.bool_), np.zeros(len(pairs), np.int64)
    nodes, scores = np.full((len(pairs), most), -1), np.zeros((len(pairs), most))
    for pair in range(len(pairs)):
        first, second = pairs[pair]
        linked[pair] = contains(indices, indptr[first], indptr[first + 1], second)
        short, long = first, second
        if indptr[short + 1] - indptr[short] > indptr[long + 1] - indptr[long]:
            short, long = long, short
        for shared in indices[indptr[short] : indptr[short + 1]]:
            if contains(indices, indptr[long], indptr[long + 1], shared):
                counts[pair] += 1
                _offer(nodes[pair], scores[pair], shared, 1 / (indptr[shared + 1] - indptr[shared]))
        if not linked[pair] and not counts[pair]:
            for bridge in indices[indptr[first] : indptr[first + 1]][:MOST_BRIDGES_TRIED]:
                overlap = _overlap(indptr, indices, np.int64(bridge), second)
                score = overlap / np.sqrt(indptr[bridge + 1] - indptr[bridge])
                _offer(nodes[pair], scores[pair], bridge, score)
    return linked, counts, nodes


@kernel
def _visits(indptr: np.ndarray, indices: np.ndarray, start: int, steps: int) -> dict[int, float]:
    """How often a random walk is expected to be at each node, over ``MOST_WALKED`` edges."""
    visits, chances, walked = {start: 0.0}, {start: 1.0}, 0
    for _ in range(steps):
        following = {start: 0.0}
        for node, chance in chances.items():
            degree = indptr[node + 1] - indptr[node]
            if chance > 0 and walked + degree <= MOST_WALKED:
                walked += degree
                for end in indices[indptr[node] : indptr[node + 1]].astype(np.int64):
                    following[end] = following.get(end, 0.0) + chance / degree
        for node, chance in following.items():
            visits[node] = visits.get(node, 0.0) + chance
        chances = following
    return visits


@kernel
def meeting_points(
    indptr: np.ndarray, indices: np.ndarray, pairs: np.ndarray, steps: int
) -> np.ndarray:
    """For each pair, the node with the highest visits from one x visits from the other / degree.

    A node that is linked to over half of all nodes tells nothing. -1 is none.
    """
    points = np.full(len(pairs), -1)
    for pair in range(len(pairs)):
        first, second = pairs[pair]
        theirs, best = _visits(indptr, indices, second, steps), 0.0
        for node, own in _visits(indptr, indices, first, steps).items():
            degree = indptr[node + 1] - indptr[node]
            if node != first and node != second and 2 * degree < len(indptr):
                score = own * theirs.get(node, 0.0) / degree
                if score > best:
                    points[pair], best = node, score
    return points
