"""Measures, without labels, how much encoded attributes say and how far linked nodes share it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nodebits.features.neighbour_sample import NeighbourSample
from nodebits.graph.adjacency import as_dense
from nodebits.runtime.aliases import Matrix

_COMPARED_ROWS = 768
_MOST_PRODUCTS = 2**21  # stored values on one side of the pairs, which bounds the work
_FEWEST_PAIRS = 2048
_STANDARD_ERRORS = 2.5  # what is taken off a measure, so that chance gives 0
_ENOUGH_DIRECTIONS = 10


@dataclass(frozen=True)
class Evidence:
    richness: float = 0
    """How well half of the columns predict two nodes' likeness by the other half, from 0 to 1.

    It is 0 for unrelated columns, and is lessened where the columns span few directions.
    """
    agreement: float = 0
    """The mean product of neighbours' rows, in standard deviations of that for any two nodes."""
    second_agreement: float = 0
    """The same for nodes that are two steps apart."""

    @classmethod
    def measure(
        cls, rows: Matrix, sources: np.ndarray, walks: NeighbourSample, rng: np.random.Generator
    ) -> Self:
        """``sources`` numbers the user's column that each column of ``rows`` comes from."""
        some = rows[rng.permutation(np.flatnonzero(is_filled(rows)))[:_COMPARED_ROWS]]
        if some.shape[0] < 4:
            return cls()
        in_half = (rng.permutation(sources.max() + 1) % 2 == 0)[sources]
        halves = [_centred_products(some[:, np.flatnonzero(half)]) for half in (in_half, ~in_half)]
        variance = np.mean(np.square(some_products := halves[0] + halves[1]))
        if variance < 1e-12:
            return cls()
        sizes = np.sqrt(np.mean(halves[0] ** 2) * np.mean(halves[1] ** 2))
        correlation = np.mean(halves[0] * halves[1]) / max(sizes, 1e-12)
        correlation -= _STANDARD_ERRORS / np.sqrt(len(some_products))
        length = _column_means(some * some).sum() - np.square(_column_means(some)).sum()
        directions = length**2 / variance
        agreements = []
        for others in (walks.neighbours, walks.second_neighbours):
            covariances, pairs = covariances_across(rows, walks.starts, others)
            agreements.append(covariances.sum() / np.sqrt(variance) - chance(pairs))
        if not len(filled_pairs(rows, walks.starts, walks.neighbours)[0]):
            agreements[0] = agreements[1]  # one side has no attributes, so it cannot disagree
        richness = correlation * directions / (directions + _ENOUGH_DIRECTIONS)
        return cls(*(max(float(value), 0.0) for value in (richness, *agreements)))


def chance(pairs: int) -> float:
    """A correlation over this many pairs that unrelated values seldom exceed."""
    return _STANDARD_ERRORS / max(pairs, 1) ** 0.5


def is_filled(rows: Matrix) -> np.ndarray:
    """A mask of the rows that hold more than zeros and empty cells."""
    if isinstance(rows, np.ndarray):
        return np.asarray((abs(rows) > 0).any(axis=1))
    return abs(rows).sum(axis=1) > 0


def filled_pairs(rows: Matrix, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(2, pairs): the distinct pairs of two different nodes that both have attributes."""
    filled = is_filled(rows)
    kept = filled[first] & filled[second] & (first != second)
    pairs = np.sort([first[kept], second[kept]], axis=0).astype(np.int64)
    return pairs[:, np.sort(np.unique(pairs[0] << 32 | pairs[1], return_index=True)[1])]


def covariances_across(
    rows: Matrix, first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, int]:
    """Each column's covariance between the two nodes of a pair, and how many pairs were used."""
    most = max(_MOST_PRODUCTS * rows.shape[0] // max(rows.size, 1), _FEWEST_PAIRS)
    left, right = (rows[end] for end in filled_pairs(rows, first, second)[:, :most])
    means = (_column_means(left) + _column_means(right)) / 2
    return _column_means(left * right) - means**2, left.shape[0]


def column_variances(rows: Matrix) -> np.ndarray:
    rows = rows[np.flatnonzero(is_filled(rows))]
    return _column_means(rows * rows) - _column_means(rows) ** 2


def _column_means(rows: Matrix) -> np.ndarray:
    return np.asarray(rows.sum(axis=0), np.float64) / max(rows.shape[0], 1)


def _centred_products(rows: Matrix) -> np.ndarray:
    """The inner product of each two different rows, as if the columns had been centred."""
    products = as_dense(rows @ rows.T)
    means = products.mean(axis=0)
    products = products - means - means[:, None] + means.mean()
    return products[np.tri(len(products), k=-1, dtype=bool)]
