"""Building and checking CSR adjacency matrices."""

import numpy as np

from nodebits.kernels.compiler import inlined, kernel


@inlined
def contains(ascending: np.ndarray, low: int, stop: int, value: int) -> bool:
    high = stop
    while low < high:
        middle = (low + high) >> 1
        if ascending[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low < stop and ascending[low] == value


@kernel
def is_symmetric(indptr: np.ndarray, indices: np.ndarray, data: np.ndarray) -> bool:
    """For sorted rows: reading the rows in order meets each column's entries in order."""
    unread = indptr[:-1].copy()
    for row in range(len(unread)):
        for entry in range(unread[row], indptr[row + 1]):
            column = indices[entry]
            mirror = unread[column]
            if column < row or mirror == indptr[column + 1]:
                return False
            if indices[mirror] != row or data[mirror] != data[entry]:
                return False
            unread[column] += 1
    return True


@kernel
def count_blocks(rows: np.ndarray, block_rows: int, counts: np.ndarray) -> None:
    for row in rows:
        counts[np.uint32(row) // np.uint32(block_rows)] += 1


@kernel
def group_entries(
    rows: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    owners: np.ndarray,
    block_rows: int,
    mirrored: bool,
    free: np.ndarray,
    out_rows: np.ndarray,
    out_columns: np.ndarray,
    out_weights: np.ndarray,
) -> None:
    """A counting sort by the owner of each row's block. ``free`` is where each owner starts."""
    for entry in range(len(rows)):
        row, column = rows[entry], columns[entry]
        for _ in range(1 + mirrored):
            owner = owners[np.uint32(row) // np.uint32(block_rows)]
            out_rows[free[owner]], out_columns[free[owner]] = row, column
            if len(weights):
                out_weights[free[owner]] = weights[entry]
            free[owner] += 1
            row, column = column, row


@kernel
def damp_hubs(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    own_factors: np.ndarray,
    factors: np.ndarray,
    out: np.ndarray,
) -> None:
    """Edge (i, j) gets ``weight / (i's mean weight) * factors[j] / own_factors[i]``."""
    for row in range(len(indptr) - 1):
        start, stop = indptr[row], indptr[row + 1]
        total = 0.0
        for entry in range(start, stop):
            total += weights[entry]
        scale = (stop - start) / (total * own_factors[row])
        for entry in range(start, stop):
            out[entry] = weights[entry] * scale * factors[indices[entry]]


@kernel
def has_edges(indptr: np.ndarray, indices: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    found = np.empty(len(pairs), np.bool_)
    for pair in range(len(pairs)):
        row = pairs[pair, 0]
        found[pair] = contains(indices, indptr[row], indptr[row + 1], pairs[pair, 1])
    return found


@kernel
def shared_neighbour_sums(
    indptr: np.ndarray, indices: np.ndarray, worth: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """The total ``worth`` of each pair's common neighbours. The shorter row is the one read."""
    sums = np.zeros(len(pairs))
    for pair in range(len(pairs)):
        short, long = pairs[pair]
        if indptr[short + 1] - indptr[short] > indptr[long + 1] - indptr[long]:
            short, long = long, short
        for entry in range(indptr[short], indptr[short + 1]):
            if contains(indices, indptr[long], indptr[long + 1], indices[entry]):
                sums[pair] += worth[indices[entry]]
    return sums


@kernel
def spanning_forest(pairs: np.ndarray, count: int) -> np.ndarray:
    """Which pairs, taken in order, join two trees (Kruskal's algorithm)."""
    parent = np.arange(count).astype(np.int32)
    joins = np.zeros(len(pairs), np.bool_)
    for pair in range(len(pairs)):
        a, b = pairs[pair]
        while parent[a] != a:
            parent[a] = a = parent[parent[a]]
        while parent[b] != b:
            parent[b] = b = parent[parent[b]]
        if a != b:
            parent[max(a, b)], joins[pair] = min(a, b), True
    return joins
