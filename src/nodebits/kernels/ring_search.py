"""Breadth-first search that samples the nodes at each exact distance from a node."""

import numpy as np

from nodebits.kernels.compiler import kernel
from nodebits.kernels.randomness import next_state, seeded, uniform


@kernel
def sample_rings(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    centres: np.ndarray,
    depth: int,
    samples: int,
    ring_limit: int,
    row_limit: int,
    by_walk: bool,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int]:
    """A CSR matrix whose row ``depth * i + k`` averages ring k + 1 of ``centres[i]``.

    Also returns each ring's size, and the edges read in all. A ring reads about ``ring_limit``
    edges at most, and ``row_limit`` of any one node; short of those limits it is exact. With
    ``by_walk`` a member weighs the chance that a random walk reaches it by a shortest path.
    A ring above ``samples`` is thinned by systematic sampling, which keeps means unbiased.
    """
    nodes = len(indptr) - 1
    place = np.zeros(nodes, np.int32)  # 1 + a node's place in the queue, or 0 if it is unseen
    queue = np.empty(min(nodes, 1 + depth * (ring_limit + 1)) + 1, np.int32)
    mass = np.empty(len(queue), np.float32)
    starts = np.zeros(len(centres) * depth + 1, np.int64)
    members = np.empty(len(centres) * min(depth * samples, len(queue)), np.int32)
    shares = np.empty(len(members), np.float32)
    sizes = np.zeros(len(centres) * depth, np.float32)
    written, read = 0, 0
    for number in range(len(centres)):
        state = seeded(seed, centres[number])
        queue[0], mass[0], place[centres[number]] = centres[number], 1, 1
        inner, outer, end = 0, 1, 1  # queue[inner:outer] is the last ring
        for ring in range(depth):
            edges = 0
            for parent in range(inner, outer):
                edges += min(indptr[queue[parent] + 1] - indptr[queue[parent]], row_limit)
            # Over the limit, every parent gives the same fraction of its edges.
            state = next_state(state)
            fraction, credit = min(ring_limit / max(edges, 1), 1.0), uniform(state)
            for parent in range(inner, outer):
                start = np.int64(indptr[queue[parent]])
                degree = indptr[queue[parent] + 1] - start
                credit += fraction * min(degree, row_limit)
                count = min(int(credit), degree)
                credit -= int(credit)
                if count < degree:
                    state = next_state(state)
                    start += int(uniform(state) * (degree - count + 1))
                total = np.float32(0)
                for entry in range(start, start + count):
                    total += weights[np.uint64(entry)]
                flow = mass[parent] / total
                for entry in range(start, start + count):
                    node = np.uint32(indices[np.uint64(entry)])
                    if place[node] == 0:
                        queue[end], mass[end], place[node] = node, 0, end + 1
                        end += 1
                    # Earlier rings are final, so what flows back to them goes to a spare slot.
                    slot = place[node] - 1 if place[node] > outer else len(mass) - 1
                    mass[np.uint64(slot)] += flow * weights[np.uint64(entry)]
                read += count
            inner, outer = outer, end
            if not by_walk:
                mass[inner:outer] = 1
            whole = 0.0
            for member in range(inner, outer):
                whole += mass[member]
            state = next_state(state)
            credit, limit = uniform(state), written + samples
            for member in range(inner, outer):
                mass[member] = mass[member] / whole if whole > 0 else 1 / (outer - inner)
                credit += samples * mass[member]
                share = mass[member] if outer - inner <= samples else int(credit) / samples
                credit -= int(credit)
                if share > 0 and written < limit:
                    members[written], shares[written] = queue[member], share
                    written += 1
            starts[number * depth + ring + 1] = written
            sizes[number * depth + ring] = outer - inner
        for member in range(end):
            place[queue[member]] = 0
    return starts, members[:written], shares[:written], sizes, read
