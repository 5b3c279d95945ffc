"""Measures, without labels, how much encoded attributes say and how far linked nodes share it.

Nodes are compared only within a kind. Kinds have their own columns, so any column would predict
any other across them.
"""

from dataclasses import astuple, dataclass
from typing import Self

import numpy as np

from nodebits.features.neighbour_sample import NeighbourSample
from nodebits.features.projection import FEWEST_FOR_A_MEAN, is_filled
from nodebits.graph.adjacency import as_dense
from nodebits.runtime.aliases import Matrix

_COMPARED_ROWS = 768
_MOST_PRODUCTS = 2**20  # stored values on one side of the pairs, which bounds the work
_FEWEST_PAIRS = 2048
_STANDARD_ERRORS = 2.5  # what is taken off a measure, so that chance gives 0
_ENOUGH_DIRECTIONS = 8


@dataclass(frozen=True)
class Evidence:
    richness: float = 0
    """How well half of the columns predict two nodes' likeness by the other half, from 0 to 1.

    It is high for long texts, 0 for unrelated columns, and low for a few related ones.
    """
    agreement: float = 0
    """The mean product of neighbours' rows, in standard deviations of that for any two nodes."""
    second_agreement: float = 0
    """The same for nodes that are two steps apart."""

    @classmethod
    def measure(
        cls,
        rows: Matrix,
        sources: np.ndarray,
        kinds: np.ndarray,
        walks: NeighbourSample,
        rng: np.random.Generator,
    ) -> Self:
        """``sources`` numbers the user's column that each column of ``rows`` comes from."""
        if not (groups := _filled_by_kind(rows, kinds)):
            return cls()
        in_half = (rng.permutation(sources.max() + 1) % 2 == 0)[sources]
        measures = [astuple(cls._of_kind(rows, in_half, kept, walks, rng)) for kept in groups]
        return cls(*np.average(measures, 0, [kept.sum() for kept in groups]).tolist())

    @classmethod
    def _of_kind(
        cls,
        rows: Matrix,
        in_half: np.ndarray,
        kept: np.ndarray,
        walks: NeighbourSample,
        rng: np.random.Generator,
    ) -> Self:
        some = rows[rng.permutation(np.flatnonzero(kept))[:_COMPARED_ROWS]]
        first, second = (_centred_products(some[:, np.flatnonzero(h)]) for h in (in_half, ~in_half))
        variance = np.mean(np.square(first + second))
        if variance < 1e-12:
            return cls()
        sizes = max(np.sqrt(np.mean(first**2) * np.mean(second**2)), 1e-12)
        correlation = np.mean(first * second) / sizes - _chance(len(first))
        directions = _variances(some).sum() ** 2 / variance  # the effective rank
        richness = correlation * directions**2 / (directions**2 + _ENOUGH_DIRECTIONS**2)

        near, far = (walks.pairs(steps, kept) for steps in (1, 2))
        if 10 * near.shape[1] < far.shape[1]:
            near = far  # the neighbours are of another kind, or unknown, so they cannot disagree
        agreements = []
        for pairs in (near, far):
            covariances, chance = _covariances_across(rows, pairs)
            agreements.append(covariances.sum() / np.sqrt(variance) - chance)
        return cls(*(max(float(value), 0.0) for value in (richness, *agreements)))


def source_agreements(
    rows: Matrix, sources: np.ndarray, kinds: np.ndarray, walks: NeighbourSample
) -> np.ndarray:
    """Each source's correlation beyond chance, between nodes one or two steps apart."""
    best = np.zeros(sources.max() + 1)
    for kept in _filled_by_kind(rows, kinds):
        variances = np.bincount(sources, _variances(rows[np.flatnonzero(kept)]))
        for steps in (1, 2):
            covariances, chance = _covariances_across(rows, walks.pairs(steps, kept))
            correlations = np.bincount(sources, covariances) / np.maximum(variances, 1e-4)
            best = np.maximum(best, correlations - chance)
    return best


def _filled_by_kind(rows: Matrix, kinds: np.ndarray) -> list[np.ndarray]:
    filled = is_filled(rows)
    masks = (filled & (kinds == kind) for kind in np.unique(kinds))
    return [mask for mask in masks if mask.sum() >= FEWEST_FOR_A_MEAN]


def _chance(pairs: int) -> float:
    """A correlation over this many pairs that unrelated values seldom exceed."""
    return _STANDARD_ERRORS / max(pairs, 1) ** 0.5


def _covariances_across(rows: Matrix, pairs: np.ndarray) -> tuple[np.ndarray, float]:
    """Each column's covariance between the two nodes of a pair, and the correlation of chance."""
    most = max(_MOST_PRODUCTS * rows.shape[0] // max(rows.size, 1), _FEWEST_PAIRS)
    left, right = (rows[end] for end in pairs[:, :most])
    means = (_means(left) + _means(right)) / 2
    return _means(left * right) - means**2, _chance(left.shape[0])


def _variances(rows: Matrix) -> np.ndarray:
    return _means(rows * rows) - _means(rows) ** 2


def _means(rows: Matrix) -> np.ndarray:
    return np.asarray(rows.sum(axis=0), np.float64) / max(rows.shape[0], 1)


def _centred_products(rows: Matrix) -> np.ndarray:
    """The inner product of each two different rows, as if the columns had been centred."""
    products = as_dense(rows @ rows.T)
    means = products.mean(axis=0)
    products = products - means - means[:, None] + means.mean()
    return products[np.tri(len(products), k=-1, dtype=bool)]
