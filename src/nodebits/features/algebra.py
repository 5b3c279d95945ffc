"""Matrix products and decompositions, built on the block runner so that they are repeatable."""

import numpy as np

from nodebits.kernels.sparse import multiply_rows
from nodebits.runtime.aliases import Matrix
from nodebits.runtime.blocks import map_rows, sum_rows
from nodebits.runtime.rows import row_blocks
from nodebits.runtime.threads import run_tasks

_NEGLIGIBLE = 1e-12  # relative size of a Gram eigenvalue that is only float32 rounding


def multiply(matrix: Matrix, dense: np.ndarray) -> np.ndarray:
    """``matrix @ dense`` in float32, for a CSR or dense matrix."""
    dense = np.ascontiguousarray(dense, np.float32)
    if isinstance(matrix, np.ndarray):
        return map_rows(lambda block: block @ dense, matrix)
    out = np.empty((matrix.shape[0], dense.shape[1]), np.float32)

    def fill(rows: slice) -> None:
        indptr = matrix.indptr[rows.start : rows.stop + 1]
        multiply_rows(indptr, matrix.indices, matrix.data, dense, out[rows])

    run_tasks(fill, row_blocks(len(out)))
    return out


def gram(left: np.ndarray, right: np.ndarray | None = None) -> np.ndarray:
    """``left' right`` in float64, or ``left' left``."""
    if right is None:
        return sum_rows(lambda block: block.T @ block, left)
    return sum_rows(lambda a, b: a.T @ b, left, right)


def eigen(symmetric: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues, largest first, and their vectors as columns."""
    values, vectors = np.linalg.eigh((symmetric + symmetric.T) / 2)
    return values[::-1], vectors[:, ::-1]


def orthonormal_columns(matrix: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the columns' span, strongest direction first."""
    values, vectors = eigen(sum_rows(lambda b: (wide := b.astype(np.float64)).T @ wide, matrix))
    kept = max(np.count_nonzero(values > values[0] * _NEGLIGIBLE), 1)
    return multiply(matrix, vectors[:, :kept] / np.sqrt(np.maximum(values[:kept], 1e-60)))


def leading_subspace(matrix: Matrix, rank: int, steps: int, rng: np.random.Generator) -> np.ndarray:
    """A basis near the span of the leading right singular vectors, by subspace iteration."""
    transposed = matrix.T if isinstance(matrix, np.ndarray) else matrix.T.tocsr()
    scores = rng.random((matrix.shape[0], rank), np.float32) - np.float32(0.5)
    for _ in range(steps - 1):
        scores = multiply(matrix, orthonormal_columns(multiply(transposed, scores)))
    return orthonormal_columns(multiply(transposed, scores))


def random_frame(rank: int, dimensions: int, rng: np.random.Generator) -> np.ndarray:
    """(rank, dimensions): random rotations side by side, which waste less than Gaussian columns."""
    rotations = [
        np.linalg.qr(rng.standard_normal((rank, rank)))[0] for _ in range(0, dimensions, rank)
    ]
    return np.hstack(rotations)[:, :dimensions]


def spreading(rank: int, dimensions: int, rng: np.random.Generator) -> np.ndarray:
    """(rank, dimensions), with orthonormal rows: it fills more columns, and changes no distance."""
    return np.linalg.qr(rng.standard_normal((dimensions, rank)))[0].T.astype(np.float32)


def ridge_solve(moments: np.ndarray, ridge: float, right: np.ndarray) -> np.ndarray:
    """``(moments + ridge I)^-1 right``. A floor on the ridge covers repeated or empty columns."""
    ridge = max(ridge, 1e-9 * moments.diagonal().mean(), 1e-30)
    return np.linalg.solve(moments + ridge * np.eye(len(moments)), right)
