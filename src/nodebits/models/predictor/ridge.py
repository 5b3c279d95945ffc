"""Linear models of the centred target, by least squares, which serves all classes in one solve."""

from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import scipy.sparse as sp

from nodebits.features.algebra import eigen, gram, multiply
from nodebits.models.predictor.surroundings import Surroundings, smoothed
from nodebits.runtime.saved_forms import saved_as

MOST_DENSE_ROWS = 2**15
_MOST_WORD_ROWS = 2**17
_STRENGTHS = (100, 30, 10, 3, 1, 0.3, 0.1, 0.01, 0.001)
_CAUTION = 2  # the weighing can undo too much shrinking, and cannot undo noise
_WORD_RIDGE, _WORD_STEPS = 1.0, 12
_WORD_SHARE, _WORD_HOPS = 0.8, 5


@saved_as("ridge", "weights offset strength")
@dataclass(frozen=True)
class Ridge:
    weights: np.ndarray
    offset: np.ndarray
    strength: float
    """The penalty, as a multiple of the inputs' mean eigenvalue."""

    @classmethod
    def fit(cls, inputs: np.ndarray, targets: np.ndarray, like: "Ridge | None" = None) -> "Ridge":
        """With the strength of a model that it is ``like``, or else the best."""
        means = inputs.mean(axis=0, dtype=np.float64).astype(np.float32)
        inputs, targets = inputs - means, targets - targets.mean(axis=0)
        values, vectors = eigen(gram(inputs))
        values, moments = values.clip(0), vectors.T @ gram(inputs, targets)
        unit = values.mean() + 1e-12
        if like is None:
            total = float(np.sum(targets**2, dtype=np.float64)), len(targets)
            errors = [_left_out_error(values, moments, *total, unit * s) for s in _STRENGTHS]
            strength = _CAUTION * _STRENGTHS[int(np.argmin(errors))]
        else:
            strength = like.strength
        weights = (vectors @ (moments / (values + unit * strength)[:, None])).astype(np.float32)
        return cls(weights, -means @ weights, strength)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self.weights + self.offset


def _left_out_error(
    values: np.ndarray, moments: np.ndarray, squares: float, count: int, penalty: float
) -> float:
    """By generalised cross-validation (Golub, Heath and Wahba, 1979)."""
    explained = (moments**2).sum(axis=1) @ ((values + 2 * penalty) / (values + penalty) ** 2)
    freedom = count - 1 - np.sum(values / (values + penalty))
    if freedom < 0.1 * count:  # near interpolation the estimate is 0 / 0
        return np.inf
    return float((squares - explained) / freedom**2)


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
    def fit(
        cls,
        around: Surroundings,
        rows: np.ndarray,
        targets: np.ndarray,
        like: "LinearModels | None",
    ) -> "LinearModels":
        """``rows`` are in random order, so that the first of them are a fair sample."""
        views = around.linear_views(rows[:MOST_DENSE_ROWS])
        pairs = zip_longest(views, like.ridges if like else ())
        ridges = [Ridge.fit(view, targets[:MOST_DENSE_ROWS], other) for view, other in pairs]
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
