"""Fits the directions that a code describes, and the hyperplanes whose sides are its bits."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from nodebits.features.algebra import eigen, gram, multiply, random_frame, spreading
from nodebits.features.kind_numbers import KindNumbers
from nodebits.kernels.dense import unit_rows
from nodebits.models.similarity.rules import Rules
from nodebits.runtime.blocks import sum_rows
from nodebits.runtime.saved_forms import saved_as

_SETTLING_STEPS = 20
_SETTLED_RANK = 64
_MEDIAN_ROWS = 2048


@saved_as("planes_by_kind", "basis planes thresholds binary")
@dataclass(frozen=True)
class Hyperplanes:
    basis: np.ndarray
    """From a blended row to a node's vector."""
    planes: np.ndarray
    thresholds: np.ndarray
    """A row for each kind of node, so that every bit divides every kind."""
    binary: bool
    """False keeps the distances to the planes as floats."""

    @classmethod
    def fit(
        cls,
        rows: np.ndarray,
        weighting: np.ndarray,
        kinds: KindNumbers,
        numbers: np.ndarray,
        dimensions: int,
        settled: int | None,
        rng: np.random.Generator,
    ) -> Self:
        """From blended rows in random order, and their kinds' ``numbers``. Floats settle None."""
        centres = kinds.means(rows, numbers)
        centred = rows - centres[numbers]
        variances, directions = eigen(weighting.T @ gram(centred) @ weighting)
        rank = int(np.clip(np.count_nonzero(variances > 1e-7 * variances[0]), 1, dimensions))
        basis = (weighting @ directions[:, :rank]).astype(np.float32)
        if settled is None:
            planes = spreading(rank, dimensions, rng)
            return cls(basis, planes, centres @ basis @ planes, False)
        strong = multiply(centred, basis[:, :_SETTLED_RANK]) if settled else basis[:0]
        fixed = np.zeros((rank, settled), np.float32)
        fixed[:_SETTLED_RANK] = _settle(strong, settled, rng) if settled else 0
        free = random_frame(rank, dimensions - settled, rng).astype(np.float32)
        groups = kinds.groups(rows, numbers)
        medians = [_medians(multiply(group[:_MEDIAN_ROWS], basis @ free)) for group in groups]
        thresholds = np.hstack([centres @ basis @ fixed, medians]).astype(np.float32)
        return cls(basis, np.hstack([fixed, free]), thresholds, True)

    @cached_property
    def _normals(self) -> np.ndarray:
        return self.basis @ self.planes

    def sides(self, rows: np.ndarray, kinds: np.ndarray) -> np.ndarray:
        """How far each row lies beyond each plane."""
        sides = rows @ self._normals
        sides -= self.thresholds[kinds if kinds.any() else 0]
        return sides

    def codes(self, rows: np.ndarray, kinds: np.ndarray) -> np.ndarray:
        sides = self.sides(rows, kinds)
        if self.binary:
            return np.packbits(sides > 0, axis=1)
        return unit_rows(sides) * rows.any(axis=1, keepdims=True)


def predictive_directions(
    rows: np.ndarray, nearby: np.ndarray, noise: float, rank: int, rules: Rules
) -> np.ndarray:
    """The directions in which centred attributes best predict their neighbourhoods' means.

    Strong ones count equally, so that no single one takes all the bits, and those near the noise
    fade out. Unit rows keep a mean squared length of 1.
    """
    sizes = np.linalg.norm(rows, axis=1, keepdims=True) + np.float32(1e-9)
    rows = rows / sizes
    strengths, directions = eigen(gram(rows, nearby / sizes))
    if strengths[0] <= 0:
        strengths, directions = eigen(gram(rows) + 1e-9 * np.eye(len(strengths)))
    strengths = strengths[strengths > 1e-4 * strengths[0]]
    kept = strengths[:rank]
    floor = rules.noise_floor * noise**0.9 * np.quantile(strengths, 0.1)
    floor = max(floor, rules.least_floor * kept.mean())
    weights = (kept / (kept + floor)) ** rules.fading
    scores = multiply(rows, directions[:, : len(kept)])
    spreads = np.sqrt(np.square(scores).mean(axis=0)) + 1e-3
    return directions[:, : len(kept)] * weights / np.linalg.norm(weights) / spreads


def _medians(sides: np.ndarray) -> np.ndarray:
    """Each column's median, or its mean where rounding would decide the bits of tied nodes."""
    ordered, middle = np.sort(np.ascontiguousarray(sides.T)), len(sides) // 2
    below, above = ordered[:, max(middle - 1, 0)], ordered[:, middle]
    return np.where(above - below > 1e-6, (below + above) / 2, ordered.mean(axis=1))


def _settle(vectors: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Iterative quantisation (Gong and Lazebnik, 2011), which moves planes into sparse regions."""
    frame = random_frame(vectors.shape[1], count, rng).astype(np.float32)
    for _ in range(_SETTLING_STEPS):
        pull = sum_rows(lambda block, frame=frame: block.T @ np.sign(block @ frame), vectors)
        # A trace of the old frame keeps directions that no bit uses yet from being arbitrary.
        left, _, right = np.linalg.svd(pull + 1e-3 * frame, full_matrices=False)
        frame = (left @ right).astype(np.float32)
    return frame
