"""Products of a CSR matrix with a dense one: feature projection, and one hop over the graph."""

import numpy as np

from nodebits.kernels.compiler import float_kernel, inlined
from nodebits.kernels.intrinsics import add_rows


@inlined
def _weighted_sum(
    indices: np.ndarray,
    weights: np.ndarray,
    start: int,
    stop: int,
    source: np.ndarray,
    total: np.ndarray,
) -> None:
    """Add the source rows that entries ``start`` to ``stop`` name, in tiles of columns."""
    column, width = 0, source.shape[1]  # each tile's width must be a literal
    while column + 64 <= width:
        add_rows(64, column, indices, weights, start, stop, source, total)
        column += 64
    if column + 32 <= width:
        add_rows(32, column, indices, weights, start, stop, source, total)
        column += 32
    while column + 8 <= width:
        add_rows(8, column, indices, weights, start, stop, source, total)
        column += 8
    if column + 4 <= width:
        add_rows(4, column, indices, weights, start, stop, source, total)
        column += 4
    while column < width:
        add_rows(1, column, indices, weights, start, stop, source, total)
        column += 1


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
