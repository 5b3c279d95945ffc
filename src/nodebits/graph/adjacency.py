"""Turns matrices and edge lists into the one adjacency form that the package works on.

That form is a float32 CSR array with sorted rows, positive weights and no self-loops. It is
symmetric unless the graph is directed.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from nodebits.errors import InputError
from nodebits.runtime.rows import spans
from nodebits.runtime.shards import first_row, is_sharded, join_rows

MAX_NODES = 2**31 - 1
MAX_WEIGHT = 1e24  # times a fixed-point value and a node's degree, it still fits float32


def check_node_count(count: int) -> None:
    if not 0 < count <= MAX_NODES:
        raise InputError(f"A graph has from 1 to {MAX_NODES:,} nodes, and this one has {count:,}.")


def invalid_weights(weights: np.ndarray) -> np.ndarray:
    """A mask of the weights that are negative, missing or too large."""
    return ~((weights >= 0) & (weights <= MAX_WEIGHT))


def as_csr(matrix: Any, name: str) -> sp.csr_array:
    """A float32 CSR array without repeated entries. It shares memory but never edits its input."""
    try:
        if not sp.issparse(matrix):
            matrix = np.asarray(matrix, np.float32)
        elif matrix.format in ("csr", "csc"):
            type(matrix)(matrix).check_format(full_check=True)  # kernels trust the indices
        if matrix.ndim != 2 or matrix.dtype.kind == "c":
            raise ValueError(f"its shape is {matrix.shape} and its type {matrix.dtype}")
        with np.errstate(over="ignore"):
            csr = sp.csr_array(matrix, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a matrix of real numbers: {error}.") from error
    if not csr.has_canonical_format or not csr.data.all():
        csr = csr.copy()
        csr.sum_duplicates()
        csr.eliminate_zeros()
    if max(csr.nnz, *csr.shape) < 2**31:
        csr.indices = csr.indices.astype(np.int32, copy=False)
        csr.indptr = csr.indptr.astype(np.int32, copy=False)
    return csr


def as_dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sp.issparse(matrix) else matrix


def pair_keys(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """One int64 for each pair, which sorts as the entries of a CSR matrix do."""
    return rows.astype(np.int64) << 32 | columns


def entry_rows(matrix: sp.csr_array) -> np.ndarray:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def clean_adjacency(matrix: Any, directed: bool) -> tuple[sp.csr_array, int]:
    """The adjacency in the package's form, and how many self-loops were dropped."""
    if sp.issparse(matrix):
        check_node_count(matrix.shape[0])
    adjacency = as_csr(matrix, "The adjacency")
    if adjacency.shape[0] != adjacency.shape[1]:
        raise InputError(
            f"The adjacency must be square, not of shape {adjacency.shape}. "
            "For a list of edges, use read_graph."
        )
    check_node_count(adjacency.shape[0])
    if (entry := first_row(invalid_weights, adjacency.data)) is not None:
        raise InputError(
            f"The adjacency holds {adjacency.data[entry]} at row {entry_rows(adjacency)[entry]}, "
            f"column {adjacency.indices[entry]}. Weights must be from 0 to {MAX_WEIGHT:g}."
        )
    diagonal = adjacency.diagonal()
    if loops := int(np.count_nonzero(diagonal)):
        adjacency = as_csr(adjacency - sp.diags_array(diagonal), "The adjacency")
    return adjacency if directed else symmetric(adjacency), loops


def symmetric(adjacency: Any) -> Any:
    """With the larger of the two directions' weights on both."""
    from nodebits.kernels.edges import is_symmetric

    if not is_sharded(adjacency) and is_symmetric(
        adjacency.indptr, adjacency.indices, adjacency.data
    ):
        return adjacency
    return adjacency.maximum(adjacency.T)


def edges_to_adjacency(sources: Any, targets: Any, weights: Any, count: int, directed: bool) -> Any:
    """Unweighted pairs count once. Weighted repeats add, and two directions take the larger."""
    mirrored = not directed and weights is None
    if is_sharded(sources):
        from nodebits.graph.sharded_adjacency import ShardedAdjacency

        adjacency: Any = ShardedAdjacency.of_edges(sources, targets, weights, count, mirrored)
    else:
        ends = [(sources, targets), (targets, sources)][: 1 + mirrored]
        adjacency = rows_of_entries(ends, weights, slice(0, count), count)
    return adjacency if directed or mirrored else symmetric(adjacency)


def rows_of_entries(
    ends: list[tuple[np.ndarray, np.ndarray]], weights: np.ndarray | None, span: slice, count: int
) -> sp.csr_array:
    """The adjacency's rows in ``span``, from lists of their (rows, columns), less self-loops."""
    shape = (span.stop - span.start, count)
    if weights is not None:
        rows, columns = (join_rows(list(pieces)) for pieces in zip(*ends, strict=True))
        weights = np.where(rows == columns, 0, weights.astype(np.float64))
        summed = sp.csr_array((weights, (rows - span.start, columns)), shape)
        return as_csr(summed, "The edge list")
    # One vectorised sort of (row, column) keys is several times quicker than SciPy's route.
    bounds = np.cumsum([0, *(len(rows) for rows, _ in ends)])
    keys = np.empty(bounds[-1], np.int64)
    for place, (rows, columns) in zip(spans(bounds), ends, strict=True):
        np.left_shift(rows, 32, out=keys[place], dtype=np.int64)
        keys[place] |= columns
        keys[place][rows == columns] = -1
    keys.sort()
    keep = keys >= 0
    keep[1:] &= keys[1:] != keys[:-1]
    indices = keys.view(np.int32)[int(not np.little_endian) :: 2][keep]
    indptr = np.searchsorted(keys, np.arange(span.start, span.stop + 1) << 32)
    indptr -= np.searchsorted(np.flatnonzero(~keep), indptr)
    del keys
    indptr = indptr.astype(np.int32 if len(indices) < 2**31 else np.int64)
    return sp.csr_array((np.ones(len(indices), np.float32), indices, indptr), shape)
