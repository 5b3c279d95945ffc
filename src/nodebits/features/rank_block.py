"""Numbers, as their ranks: near values get near vectors at any scale, skew or outlier."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nodebits.features.column_blocks import Block, stack_numbers
from nodebits.graph.table import Table
from nodebits.kernels.ramps import sum_ramps
from nodebits.runtime.saved_forms import saved_as

_FEWEST_KNOTS, _MOST_KNOTS, _KNOTS_IN_ALL = 8, 32, 1024
_SAMPLED_CELLS, _FEWEST_ROWS = 2**20, 1024
_MOST_WAVES = 4
_WAVES_IN_ALL = 64  # the more columns there are, the less each needs waves to tell nodes apart
_AS_VARIED_AS_A_WAVE = 6**0.5
_FULL_WEIGHT_COLUMNS = 24  # beyond these, the columns' total variance grows as a square root


@saved_as("ranked_numbers", "names starts slopes rises base amplitudes wave_means")
@dataclass(frozen=True)
class RankBlock(Block):
    """Number columns, or one column of vectors. A value of rank r in [0, 1] becomes the waves
    cos(k pi r) / k for k = 1 to 4. The more columns there are, the more the later waves fade,
    until r itself, which is quicker, stands in for the first.
    """

    names: list[str]
    starts: np.ndarray
    """(ramps, columns). With the next three, the function from a value to r - 1/2."""
    slopes: np.ndarray
    rises: np.ndarray
    base: np.ndarray
    amplitudes: np.ndarray
    """For each wave."""
    wave_means: np.ndarray

    @classmethod
    def fit(cls, sample: Table, names: list[str]) -> Self:
        width = Table({name: sample[name] for name in names}).shape[1]
        values = _values(sample, names, width)
        values = values[:: -(-len(values) // max(_SAMPLED_CELLS // width, _FEWEST_ROWS))]
        most = int(np.clip(_KNOTS_IN_ALL // width, _FEWEST_KNOTS, _MOST_KNOTS))
        starts, slopes = np.zeros((2, most - 1, width), values.dtype)
        rises, base = np.zeros((most - 1, width), np.float32), np.zeros(width, np.float32)
        for place, column in enumerate(np.sort(np.ascontiguousarray(values.T))):
            knots, ranks = rank_knots(column[~np.isnan(column)], most)
            if (count := len(knots) - 1) > 0:
                starts[:count, place], rises[:count, place] = knots[:-1], np.diff(ranks)
                slopes[:count, place] = np.diff(ranks) / np.diff(knots.astype(np.float64))
                base[place] = ranks[0] - 0.5

        waves = np.arange(1, _MOST_WAVES + 1)
        amplitudes = np.clip(max(_WAVES_IN_ALL / width, 1) + 1 - waves, 0, 1) / waves
        amplitudes = amplitudes[amplitudes > 0]
        amplitudes *= min(_FULL_WEIGHT_COLUMNS / width, 1) ** 0.25
        means = np.zeros((len(amplitudes), width), np.float32)
        block = cls(names, starts, slopes, rises, base, amplitudes.astype(np.float32), means)
        if len(means) == 1:
            return block
        totals = block._encode(values).sum(axis=0).reshape(means.shape)
        known = np.maximum(np.count_nonzero(~np.isnan(values), axis=0), 1)
        return replace(block, wave_means=(totals / known).astype(np.float32))

    @property
    def role(self) -> str:  # type: ignore[override]
        return "number" if len(self.names) == len(self.base) else "vector"

    @property
    def sources(self) -> np.ndarray:
        """For each encoded column, the number that it comes from."""
        return np.tile(np.arange(len(self.base)), len(self.amplitudes))

    def encode(self, table: Table) -> np.ndarray:
        return self._encode(_values(table, self.names, len(self.base)))

    def _encode(self, values: np.ndarray) -> np.ndarray:
        ranks = sum_ramps(values, self.starts, self.slopes, self.rises, self.base)
        if len(self.amplitudes) == 1:
            return np.multiply(ranks, _AS_VARIED_AS_A_WAVE * self.amplitudes[0], out=ranks)
        parts, known = [], ~np.isnan(values)
        for wave, means in enumerate(self.wave_means):
            angles = np.float32(np.pi * (wave + 1)) * (ranks + np.float32(0.5))
            parts.append((self.amplitudes[wave] * np.cos(angles) - means) * known)
        return np.hstack(parts)


def _values(table: Table, names: list[str], width: int) -> np.ndarray:
    """With NaN for an empty cell. A vector of zeros is how people write an unknown one."""
    values = stack_numbers(table, names, width)
    values = np.ascontiguousarray(values, np.promote_types(values.dtype, np.float32))
    if width > len(names) and not values[:, 0].all():
        return np.where(values.any(axis=1, keepdims=True), values, np.nan)
    return values


def rank_knots(ordered: np.ndarray, most: int = _MOST_KNOTS) -> tuple[np.ndarray, np.ndarray]:
    """Some points on the curve from sorted values to their ranks, none of them one node's value.

    A knot is a value that several nodes share, or a mean over several of the other values.
    """
    distinct, counts = np.unique(ordered, return_counts=True)
    means = _group_means(distinct[counts == 1], most).astype(ordered.dtype)
    knots = np.union1d(distinct[counts > 1], means)
    # Tied values share the middle of their ranks.
    ranks = sum(np.searchsorted(ordered, knots, side) for side in ("left", "right"))
    ranks = np.asarray(ranks) / (2 * max(len(ordered), 1))
    if len(knots) <= most:
        return knots, ranks
    # Spacing by rank alone would give a thin tail no knots.
    places = ranks + np.linspace(0, 1, len(knots))
    kept = np.unique(np.searchsorted(places, np.linspace(places[0], places[-1], most)))
    return knots[kept], ranks[kept]


def _group_means(ordered: np.ndarray, most: int) -> np.ndarray:
    if len(ordered) >= 8:  # an outlier would dominate its group's mean, and could be read from it
        trimmed = 1 + len(ordered) // 200
        ordered = ordered[trimmed:-trimmed]
    size = max(len(ordered) // most, 3 if len(ordered) >= 6 else 2)
    count = len(ordered) // size
    firsts = np.linspace(0, len(ordered) - size, count).astype(np.int64)
    # The plain mean of evenly spaced values would be one of them.
    weights = np.linspace(1, 2**0.5, size)
    return ordered[firsts[:, None] + np.arange(size)] @ (weights / weights.sum())
