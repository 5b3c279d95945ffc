"""Linear models of the centred target, by least squares, which serves all classes in one solve."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from nodebits.features.algebra import eigen, gram, multiply
from nodebits.models.predictor.surroundings import Surroundings, smoothed
from nodebits.runtime.saved_forms import saved_as

MOST_DENSE_ROWS = 2**15
_MOST_WORD_ROWS = 2**17
_STRENGTHS = np.array([0.001, 0.01, 0.1, 0.3, 1, 3, 10, 30, 100])  # of the mean eigenvalue
_CAUTION = 2  # the blend can undo too much shrinking, and cannot undo noise
_WORD_RIDGE, _WORD_STEPS = 1.0, 12
_WORD_SHARE, _WORD_HOPS = 0.8, 5


@saved_as("ridge", "weights offset")
@dataclass(frozen=True)
class Ridge:
    weights: np.ndarray
    offset: np.ndarray

    @classmethod
    def fit(cls, inputs: np.ndarray, targets: np.ndarray) -> "Ridge":
        """The penalty is chosen by generalised cross-validation (Golub, Heath and Wahba, 1979).

        The targets' mean is not fitted: in a fold it would tell of the labels left out.
        """
        means = inputs.mean(axis=0, dtype=np.float64).astype(np.float32)
        inputs, targets = inputs - means, targets - targets.mean(axis=0)
        values, vectors = eigen(gram(inputs))
        values, moments = values.clip(0), vectors.T @ gram(inputs, targets)
        penalties = (values.mean() + 1e-12) * _STRENGTHS[:, None]
        explained = (moments**2).sum(axis=1) * (values + 2 * penalties) / (values + penalties) ** 2
        residuals = np.sum(targets**2, dtype=np.float64) - explained.sum(axis=1)
        freedom = len(inputs) - 1 - (values / (values + penalties)).sum(axis=1)
        errors = np.where(freedom > 0.1 * len(inputs), residuals / freedom.clip(1e-9) ** 2, np.inf)
        penalty = _CAUTION * penalties[::-1][errors[::-1].argmin()]
        weights = (vectors @ (moments / (values + penalty)[:, None])).astype(np.float32)
        return cls(weights, -means @ weights)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self.weights + self.offset


def word_weights(words: sp.csr_array, targets: np.ndarray) -> np.ndarray:
    """``X' (XX' + ridge I)^-1 Y``, by conjugate gradients on every column at once."""
    transposed = words.T.tocsr()
    residual = targets - targets.mean(axis=0)
    solution, direction = np.zeros_like(residual), residual.copy()
    squares = np.einsum("ij,ij->j", residual, residual) + np.float32(1e-12)
    for _ in range(_WORD_STEPS):
        product = multiply(words, multiply(transposed, direction)) + _WORD_RIDGE * direction
        step = squares / (np.einsum("ij,ij->j", direction, product) + np.float32(1e-12))
        solution += step * direction
        residual -= step * product
        before, squares = squares, np.einsum("ij,ij->j", residual, residual) + np.float32(1e-12)
        direction = residual + squares / before * direction
    return multiply(transposed, solution)


@saved_as("linear_models", "ridges word_weights")
@dataclass(frozen=True)
class LinearModels:
    """One model for each of the linear views, and one on all of a node's words."""

    ridges: list[Ridge]
    word_weights: np.ndarray | None

    @classmethod
    def fit(cls, around: Surroundings, rows: np.ndarray, targets: np.ndarray) -> "LinearModels":
        """``rows`` are in random order, so that the first of them are a fair sample."""
        views = around.linear_views(rows[:MOST_DENSE_ROWS])
        ridges = [Ridge.fit(view, targets[:MOST_DENSE_ROWS]) for view in views]
        if around.words is None:
            return cls(ridges, None)
        words = around.words[rows[:_MOST_WORD_ROWS]]
        return cls(ridges, word_weights(words, targets[:_MOST_WORD_ROWS]))

    @property
    def signal_count(self) -> int:
        return len(self.ridges) + (0 if self.word_weights is None else 3)

    def word_scores(self, around: Surroundings) -> list[np.ndarray]:
        """For every node: what its own words say, its neighbours', and its region's."""
        if self.word_weights is None:
            return []
        own = multiply(around.words, self.word_weights)
        near = around.walks[0].hop(own)
        return [own, near, smoothed(around.walks[0], near, _WORD_SHARE, _WORD_HOPS)]

    def signals(
        self, around: Surroundings, word_scores: list[np.ndarray], rows: np.ndarray
    ) -> list[np.ndarray]:
        views = zip(self.ridges, around.linear_views(rows), strict=True)
        return [ridge(view) for ridge, view in views] + [scores[rows] for scores in word_scores]
