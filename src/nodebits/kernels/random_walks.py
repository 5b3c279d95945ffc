"""First- and second-order random walks, by rejection sampling, with no table for each edge."""

import numpy as np

from nodebits.kernels.compiler import inlined, kernel
from nodebits.kernels.edges import contains
from nodebits.kernels.intrinsics import prefetch
from nodebits.kernels.randomness import next_state, seeded, uniform

_TOGETHER = 32  # walks that take turns, so that their waits for memory overlap


@inlined
def _pick(indptr: np.ndarray, running: np.ndarray, node: int, chance: float) -> np.int64:
    """One of a node's entries: uniformly, or by weight where ``running`` sums the weights."""
    low, high = np.int64(indptr[node]), np.int64(indptr[node + 1]) - 1
    if len(running) == 0:
        return low + int(chance * (high - low + 1))
    wanted = chance * running[high]
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if running[middle] <= wanted else (low, middle)
    return low


@kernel
def running_weights(indptr: np.ndarray, weights: np.ndarray) -> np.ndarray:
    running = weights.astype(np.float64)
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row] + 1, indptr[row + 1]):
            running[entry] += running[entry - 1]
    return running


@kernel
def random_walks(
    indptr: np.ndarray,
    indices: np.ndarray,
    running: np.ndarray,
    starts: np.ndarray,
    length: int,
    p: float,
    q: float,
    seed: int,
) -> np.ndarray:
    """(starts, length) rows of nodes. A walk stops at a node with no edge out, and -1 pads it.

    From v, having come from t, node2vec weighs the edge to x by 1/p if x is t, by 1 if t has an
    edge to x, and by 1/q otherwise.
    """
    walks = np.full((len(starts), length), -1, np.int32)
    walks[:, 0] = starts
    states, entries = np.empty(_TOGETHER, np.uint64), np.empty(_TOGETHER, np.int64)
    ceiling = max(1 / p, 1.0, 1 / q)
    back, near, far = 1 / p / ceiling, 1 / ceiling, 1 / q / ceiling
    for first in range(0, len(starts), _TOGETHER):
        group = walks[first : first + _TOGETHER]
        for walk in range(len(group)):
            states[walk] = seeded(seed, group[walk, 0])
        for step in range(1, length):
            for walk in range(len(group)):
                node, entries[walk] = group[walk, step - 1], -1
                if node >= 0 and indptr[node] < indptr[node + 1]:
                    states[walk] = next_state(states[walk])
                    entries[walk] = _pick(indptr, running, node, uniform(states[walk]))
                    prefetch(indices, entries[walk])
            for walk in range(len(group)):
                if entries[walk] < 0:
                    continue
                node, chosen = group[walk, step - 1], indices[entries[walk]]
                while step > 1 and (p != 1 or q != 1) and indptr[node + 1] - indptr[node] > 1:
                    states[walk] = next_state(states[walk])
                    chance, before = uniform(states[walk]), group[walk, step - 2]
                    if chosen == before:
                        limit = back
                    elif chance < min(near, far) or chance >= max(near, far):
                        limit = near  # either value gives the same outcome, so skip the search
                    else:
                        linked = contains(indices, indptr[before], indptr[before + 1], chosen)
                        limit = near if linked else far
                    if chance < limit:
                        break
                    states[walk] = next_state(states[walk])
                    chosen = indices[_pick(indptr, running, node, uniform(states[walk]))]
                group[walk, step] = chosen
                prefetch(indptr, chosen)
    return walks
