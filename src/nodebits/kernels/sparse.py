"""Products of a CSR matrix with a dense one: feature projection, and one hop over the graph."""

import numpy as np

from nodebits.kernels.compiler import float_kernel, inlined
from nodebits.kernels.intrinsics import prefetch

_PREFETCH_AHEAD = 16  # entries
_CACHED_BYTES = 2**24  # a smaller matrix is in cache, where prefetching only costs time


@inlined
def _weighted_sum(
    indices: np.ndarray,
    weights: np.ndarray,
    start: int,
    stop: int,
    source: np.ndarray,
    total: np.ndarray,
) -> None:
    """Add the source rows that entries ``start`` to ``stop`` name, four at a time."""
    width, last = source.shape[1], len(indices) - 1
    for entry in range(start, stop, 4):
        for ahead in range(entry, min(entry + 4, stop) if source.nbytes > _CACHED_BYTES else 0):
            coming = np.int64(indices[min(ahead + _PREFETCH_AHEAD, last)]) * width
            for offset in range(0, width, 64 // source.itemsize):
                prefetch(source, coming + offset)
            prefetch(source, coming + width - 1)
        second, third, fourth = (
            min(entry + 1, stop - 1),
            min(entry + 2, stop - 1),
            min(entry + 3, stop - 1),
        )
        a, b = np.uint64(indices[entry]), np.uint64(indices[second])
        c, d = np.uint64(indices[third]), np.uint64(indices[fourth])
        weight_a, weight_b = weights[entry], weights[second] * np.float32(entry + 1 < stop)
        weight_c = weights[third] * np.float32(entry + 2 < stop)
        weight_d = weights[fourth] * np.float32(entry + 3 < stop)
        for column in range(width):
            total[column] += (
                weight_a * np.float32(source[a, column]) + weight_b * np.float32(source[b, column])
            ) + (
                weight_c * np.float32(source[c, column]) + weight_d * np.float32(source[d, column])
            )


@float_kernel
def multiply_rows(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, dense: np.ndarray, out: np.ndarray
) -> None:
    """``out = sparse @ dense`` for the rows that ``indptr`` spans."""
    for row in range(len(out)):
        out[row] = 0
        _weighted_sum(indices, data, indptr[row], indptr[row + 1], dense, out[row])


@float_kernel
def hop_rows(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    source: np.ndarray,
    itself: np.ndarray,
    added: np.ndarray,
    hop_share: float,
    added_share: float,
    loop: float,
    out: np.ndarray,
) -> None:
    """``out = hop_share * S source + added_share * added`` for a block, as int16 or float32.

    S is the adjacency plus ``loop`` times the identity, scaled to rows that sum to 1.
    ``itself`` holds the block's own rows of ``source``.
    """
    total = np.empty(source.shape[1], np.float32)
    for row in range(len(out)):
        start, stop = indptr[row], indptr[row + 1]
        degree = 0.0
        for entry in range(start, stop):
            degree += weights[np.uint64(entry)]
        for column in range(len(total)):
            total[column] = np.float32(loop) * np.float32(itself[row, column])
        _weighted_sum(indices, weights, start, stop, source, total)
        scale = np.float32(hop_share / (degree + loop) if degree + loop > 0 else 0)
        share = np.float32(added_share)
        for column in range(len(total)):
            value = scale * total[column] + share * np.float32(added[row, column])
            if out.itemsize == 2:
                out[row, column] = min(max(np.int32(np.rint(value)), -32767), 32767)
            else:
                out[row, column] = value


@float_kernel
def weigh_rows(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    columns: np.ndarray,
    scales: np.ndarray,
    root: bool,
    places: np.ndarray,
    weighted: np.ndarray,
) -> None:
    """Scale each value (or its root) by its column's scale, and then each row to length 1.

    ``places`` receives each entry's place in the sorted ``columns``. Others get weight 0.
    """
    for row in range(len(indptr) - 1):
        squares, low = 0.0, 0
        for entry in range(indptr[row], indptr[row + 1]):
            column = indices[entry]
            size = len(columns) - low
            if column < len(columns) and columns[column] == column:
                low, size = column, 1
            while size > 1:
                half = size >> 1
                low += half * (columns[low + half] <= column)
                size -= half
            value = np.sqrt(data[entry]) if root and data[entry] > 0 else data[entry]
            places[entry], weighted[entry] = low, value * scales[low] * (columns[low] == column)
            squares += np.float64(weighted[entry]) ** 2
        for entry in range(indptr[row], indptr[row + 1] if squares > 0 else 0):
            weighted[entry] /= np.sqrt(squares)
