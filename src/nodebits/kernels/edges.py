"""Building and checking CSR adjacency matrices."""

import numpy as np

from nodebits.kernels.compiler import kernel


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
