"""What the second stage of ``links`` measures of a query's candidates, with bounded work."""

import numpy as np

from nodebits.kernels.bit_words import bits_of_float, decay, decay_step, popcount
from nodebits.kernels.compiler import float_kernel, inlined
from nodebits.kernels.edges import contains
from nodebits.kernels.scan import replace_worst

SEEDS, PEERS = 256, 256
"""The most neighbours that a query's paths start through, and two-step nodes that they pass."""
BY_TWO_STEPS, BY_THREE_STEPS = 50, 50
"""How many candidates the paths of each length add."""
PATH_SUMS = 5
_SHARED, _ALLOCATED, _PEERS_LINKED, _SPREAD, _SHARP = range(PATH_SUMS)
_EDGES_PER_STEP = 16384
_SLOTS = 2**16
_NOBODY = 2**63 - 1


@inlined
def _place_of(node: int, slots: np.ndarray, reached: np.ndarray, count: int) -> tuple[int, int]:
    """The node's place in ``reached[:count]``, where it is added if new, and the count then."""
    slot = np.int64(node) * 2654435761 >> 16 & _SLOTS - 1
    while slots[slot] >= 0 and reached[slots[slot], 0] != node:
        slot = slot + 1 & _SLOTS - 1
    if slots[slot] >= 0:
        return int(slots[slot]), count
    slots[slot], reached[count, 0], reached[count, 1] = count, node, slot
    return count, count + 1


@inlined
def _entry(score: np.float32, place: int) -> np.int64:
    """A heap entry that sorts before those of lower positive scores."""
    return np.int64(-np.int64(bits_of_float(np.float32(score))) << 32 | place)


@inlined
def damped(weight: np.float32, typical: np.float32) -> np.float32:
    """An edge's weight between 0 and 2, where a typical one counts 1."""
    return np.float32(2) * weight / (weight + typical)


@float_kernel
def follow_paths(
    edges: tuple[np.ndarray, np.ndarray, np.ndarray],
    typical: np.float32,
    rows: np.ndarray,
    seeds: np.ndarray,
    seed_weights: np.ndarray,
    skip_starts: np.ndarray,
    skipped: np.ndarray,
    permitted: np.ndarray,
    candidates: np.ndarray,
    sums: np.ndarray,
    peers: np.ndarray,
    peer_weights: np.ndarray,
) -> None:
    """Walk two and three steps from each query, by way of its ``seeds``, which -1 pads.

    The second step counts shared neighbours, and adds 1 / degree for each (resource allocation).
    The third goes on from the ``peers``, the nodes that this makes most like the query. Each step
    reads about ``_EDGES_PER_STEP`` edges at most, so of a hub it reads every n-th. The best
    nodes of each step fill the last columns of ``candidates``, and ``sums`` gets all their sums.
    """
    indptr, indices, weights = edges
    room = 2 * _EDGES_PER_STEP + SEEDS + PEERS
    slots, reached = np.full(_SLOTS, -1, np.int32), np.empty((room + 1, 2), np.int32)
    totals, is_listed = np.zeros((room + 1, PATH_SUMS), np.float32), np.zeros(room + 1, np.bool_)
    roots, best = np.empty(room + 1, np.float32), np.empty(PEERS, np.int64)
    shortlisted = candidates.shape[1] - BY_TWO_STEPS - BY_THREE_STEPS
    for query in range(len(rows)):
        count = 0
        for is_third in (False, True):
            starts = peers[query] if is_third else seeds[query]
            shares = peer_weights[query] if is_third else seed_weights[query]
            left, budget, known = (starts >= 0).sum(), _EDGES_PER_STEP, count
            for turn in range(left):
                first, stop = indptr[starts[turn]], indptr[starts[turn] + 1]
                degree = np.float32(max(stop - first, 1))
                stride = max(-((first - stop) // max(budget // (left - turn), 1)), 1)
                share, thinned = shares[turn] * np.float32(stride), shares[turn] / degree
                spread = share / np.sqrt(degree)
                for entry in range(first + turn % stride, stop, stride):
                    place, count = _place_of(indices[entry], slots, reached, count)
                    weight = damped(weights[entry], typical)
                    if is_third:
                        totals[place, _PEERS_LINKED] += np.float32(stride)
                        totals[place, _SPREAD] += weight * spread
                        totals[place, _SHARP] += weight * share * shares[turn]
                    else:
                        totals[place, _SHARED] += weight * share
                        totals[place, _ALLOCATED] += weight * thinned * np.float32(stride)
                    budget -= 1
            for place in range(known, count):
                node = reached[place, 0]
                roots[place] = np.sqrt(np.float32(indptr[node + 1] - indptr[node] + 1))
            if not is_third:
                _choose_peers(rows[query], reached[:count], totals, roots, best)
                _list_peers(best, reached, totals, roots, peers[query], peer_weights[query])

        listed = candidates[query]
        for column in range(shortlisted):
            if listed[column] >= 0:
                place = _place_of(listed[column], slots, reached, count)[0]
                sums[query, column], is_listed[place] = totals[place], place < count
                if place == count:
                    slots[reached[count, 1]] = -1
        column = shortlisted
        for measure, size in ((_ALLOCATED, BY_TWO_STEPS), (_SPREAD, BY_THREE_STEPS)):
            best[:] = _NOBODY
            for place in range(count):
                score = totals[place, measure]
                score = score / np.sqrt(roots[place]) if measure == _SPREAD else score
                node, entry = reached[place, 0], _entry(score, place)
                if score > 0 and entry < best[0] and permitted[node]:  # noqa: SIM102
                    if not contains(skipped, skip_starts[query], skip_starts[query + 1], node):
                        replace_worst(best, 0, size, entry)
            for chosen in best[:size]:
                place = chosen & 0xFFFFFFFF
                if chosen != _NOBODY and not is_listed[place]:
                    listed[column], sums[query, column] = reached[place, 0], totals[place]
                    is_listed[place], column = True, column + 1
        for place in range(count):
            slots[reached[place, 1]] = -1
        totals[:count], is_listed[:count] = 0, False


@inlined
def _likeness(totals: np.ndarray, roots: np.ndarray, place: int) -> np.float32:
    """Between the cosine of two nodes' neighbours, and the same with hubs counting less."""
    return np.sqrt(totals[place, _SHARED] * totals[place, _ALLOCATED]) / roots[place]


@inlined
def _choose_peers(
    own: int, reached: np.ndarray, totals: np.ndarray, roots: np.ndarray, best: np.ndarray
) -> None:
    best[:] = _NOBODY
    for place in range(len(reached)):
        entry = _entry(_likeness(totals, roots, place), place)
        if entry < best[0] and reached[place, 0] != own:
            replace_worst(best, 0, PEERS, entry)


@inlined
def _list_peers(
    best: np.ndarray,
    reached: np.ndarray,
    totals: np.ndarray,
    roots: np.ndarray,
    peers: np.ndarray,
    weights: np.ndarray,
) -> None:
    """The chosen nodes, with weights that sum to 1."""
    count, total = 0, np.float32(1e-30)
    for entry in best:
        if entry != _NOBODY:
            peers[count] = reached[entry & 0xFFFFFFFF, 0]
            weights[count] = _likeness(totals, roots, entry & 0xFFFFFFFF)
            total += weights[count]
            count += 1
    for peer in range(count):
        weights[peer] /= total


@float_kernel
def nearness(
    words: np.ndarray, bits: int, candidates: np.ndarray, others: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """(2, queries, candidates): how near each candidate's code is to its query's ``others``.

    With h the share of bits that differ, they are the weighted means of h and of exp(-24 h).
    Rows of -1 pad ``others``, and have the weight 0.
    """
    queries, width = candidates.shape
    out, step = np.zeros((2, queries, width), np.float32), decay_step(24 / bits)
    listed, distances = np.empty((words.shape[1], width), np.int64), np.empty(width, np.int32)
    for query in range(queries):
        for column in range(width):
            for word in range(words.shape[1]):
                listed[word, column] = words[candidates[query, column], word]
        mean, soft = out[0, query], out[1, query]
        total = max(weights[query].sum(), np.float32(1e-30))
        for turn in range((others[query] >= 0).sum()):
            distances[:] = 0
            for word in range(words.shape[1]):
                other, theirs = words[others[query, turn], word], listed[word]
                for column in range(width):
                    distances[column] += np.int32(popcount(theirs[column] ^ other))
            share = weights[query, turn] / total
            for column in range(width):
                mean[column] += np.float32(distances[column]) * (share / np.float32(bits))
                soft[column] += decay(distances[column], step) * share
    return out


@float_kernel
def network_scores(
    inputs: np.ndarray, hidden: np.ndarray, offsets: np.ndarray, output: np.ndarray
) -> np.ndarray:
    """``max(x hidden + offsets, 0) output`` for the columns x of each query's ``inputs``."""
    queries, signals, width = inputs.shape
    scores, unit = np.zeros((queries, width), np.float32), np.empty(width, np.float32)
    for query in range(queries):
        total = scores[query]
        for number in range(len(output)):
            unit[:] = offsets[number]
            for signal in range(signals):
                values, weight = inputs[query, signal], hidden[signal, number]
                for column in range(width):
                    unit[column] += weight * values[column]
            for column in range(width):
                total[column] += max(unit[column], np.float32(0)) * output[number]
    return scores
