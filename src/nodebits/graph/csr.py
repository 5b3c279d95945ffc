"""Builds and inspects float32 CSR arrays: a whole adjacency, or one shard of it."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from nodebits.errors import InputError
from nodebits.runtime.aliases import MatrixLike
from nodebits.runtime.rows import join_rows, spans


def as_csr(given: MatrixLike, name: str) -> sp.csr_array:
    """A float32 CSR array without repeated entries. It shares memory but never edits its input."""
    try:
        matrix: Any = given if sp.issparse(given) else np.asarray(given, np.float32)
        if sp.issparse(matrix) and matrix.format in ("csr", "csc"):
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


def entry_rows(matrix: sp.csr_array) -> np.ndarray:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def csr_with_data(matrix: sp.csr_array, data: np.ndarray) -> sp.csr_array:
    """The same entries with other values."""
    return sp.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)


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
