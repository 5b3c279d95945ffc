"""TADW (Yang et al., IJCAI 2015) and HSCA (Zhang et al., ICDM 2016)."""

from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, cg

from nodebits.baselines.transductive import Transductive
from nodebits.errors import check_integer, check_number
from nodebits.features.algebra import eigen, gram, leading_subspace, multiply, orthonormal_columns
from nodebits.features.propagation import Walk
from nodebits.graph.adjacency import as_dense
from nodebits.graph.core import Graph
from nodebits.kernels.dense import unit_rows
from nodebits.runtime import progress

_ROUNDS, _SOLVER_STEPS = 5, 15


def solve_sylvester(
    weight: np.ndarray, ridge: float, smooth: Any, right: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """The X with ``X weight + ridge X + smooth(X) = right``, by conjugate gradients."""

    def apply(flat: np.ndarray) -> np.ndarray:
        matrix = flat.reshape(right.shape)
        return (multiply(matrix, weight + ridge * np.eye(len(weight))) + smooth(matrix)).ravel()

    operator = LinearOperator((right.size, right.size), apply, dtype=np.float32)
    solution, _ = cg(operator, right.ravel(), start.ravel(), rtol=1e-4, maxiter=_SOLVER_STEPS)
    return solution.reshape(right.shape).astype(np.float32)


class TADW(Transductive):
    """Minimises ``|M - W'HT|^2 + ridge (|W|^2 + |H|^2)`` with ``M = (S + S^2) / 2``.

    T holds the features' leading singular vectors, and the embedding is ``[W', (HT)']``, each
    half as unit rows. M is needed only through ``MT'``, whose SVD gives the optimum directly.
    """

    mu: float = 0

    def __init__(
        self,
        dimensions: int = 100,
        ridge: float = 0.2,
        rank: int = 200,
        random_state: int | None = 0,
    ) -> None:
        self.dimensions = dimensions
        self.ridge = ridge
        self.rank = rank
        self.random_state = random_state

    def _vectors(self, graph: Graph, y: Any, rng: np.random.Generator) -> np.ndarray:
        check_number("ridge", self.ridge, 0, 1e6)
        check_number("mu", self.mu, 0, 1e6)
        features = self._unit_features(graph, rng, reweigh=True)
        if features.shape[1] > check_integer("rank", self.rank, 1, 4096):
            features = multiply(features, leading_subspace(features, self.rank, 5, rng))
        text = orthonormal_columns(as_dense(features))
        nodes, mapping, _ = self.factorise(graph.undirected(), text)
        return np.hstack([unit_rows(nodes), unit_rows(multiply(text, mapping))])[
            :, : self.dimensions
        ]

    def factorise(
        self, adjacency: sp.csr_array, text: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """W', H' and the ridge in force, for T' = ``text`` with orthonormal columns."""
        walk = Walk(adjacency, loop=0)
        target = walk.hop(walk.hop(text, text, 0.5))  # MT' = S (T' + ST') / 2
        squares, directions = eigen(gram(target))
        size = int(
            np.clip(np.count_nonzero(squares > 1e-10 * squares[0]), 1, -(-self.dimensions // 2))
        )
        singular, directions = np.sqrt(np.maximum(squares[:size], 1e-30)), directions[:, :size]
        # The ridge shrinks every singular value, so a larger one would erase some columns.
        ridge = min(self.ridge, singular[-1] / 2)
        roots = np.sqrt(singular - ridge)
        nodes, mapping = (
            multiply(target, directions * roots / singular),
            (directions * roots).astype(np.float32),
        )
        if not self.mu:
            return nodes, mapping, ridge

        laplacian = (self.mu * normalised_laplacian(adjacency)).astype(np.float32).tocsr()
        text_laplacian = gram(text, multiply(laplacian, text)).astype(np.float32)
        for number in range(_ROUNDS):
            with progress.stage(f"Smoothing, round {number + 1} of {_ROUNDS}"):
                right = multiply(target, mapping)
                nodes = solve_sylvester(
                    gram(mapping), ridge, partial(multiply, laplacian), right, nodes
                )
                right = gram(target, nodes).astype(np.float32)
                mapping = solve_sylvester(
                    gram(nodes), ridge, text_laplacian.__matmul__, right, mapping
                )
        return nodes, mapping, ridge


def normalised_laplacian(adjacency: sp.csr_array) -> sp.csr_array:
    from scipy.sparse.csgraph import laplacian

    return sp.csr_array(laplacian(adjacency, normed=True))


class HSCA(TADW):
    """TADW plus ``mu (tr(W L W') + tr(HT L (HT)'))``, which pulls linked nodes together.

    L is the normalised Laplacian. Alternating least squares starts from TADW's optimum.
    """

    def __init__(
        self,
        dimensions: int = 100,
        ridge: float = 0.2,
        mu: float = 0.1,
        rank: int = 200,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(dimensions, ridge, rank, random_state)
        self.mu = mu
