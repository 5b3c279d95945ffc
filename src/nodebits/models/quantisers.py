"""The last step of every encoder. Each is called with a block's mixed rows and degrees, and
returns the block's codes in their stored form.
"""

from dataclasses import dataclass

import numpy as np

from nodebits.codes import packing
from nodebits.kernels.dense import to_float, unit_rows
from nodebits.kernels.descent import descend_bits, round_and_update
from nodebits.runtime.saved_forms import saved_as

_DEGREE_KNOTS = np.log1p([0, 1, 2, 4, 8, 16, 32, 64, 128, 512], dtype=np.float32)
DEGREE_COLUMNS = len(_DEGREE_KNOTS) - 1


@saved_as("linear_map", "matrix")
@dataclass
class LinearQuantiser:
    """Real-valued codes: ``Y matrix``."""

    matrix: np.ndarray
    levels = None

    def __call__(self, mixed: np.ndarray, degrees: np.ndarray) -> np.ndarray:
        return to_float(mixed) @ self.matrix


@saved_as("hyperplanes", "centre basis planes thresholds levels")
@dataclass
class PlaneQuantiser:
    """Which side of each hyperplane a node's unit vector lies on."""

    centre: np.ndarray
    basis: np.ndarray
    planes: np.ndarray
    thresholds: np.ndarray
    levels: int | None
    """None keeps the distances to the planes as floats."""

    def vectors(self, mixed: np.ndarray, degrees: np.ndarray | None = None) -> np.ndarray:
        return unit_rows(np.subtract(mixed, self.centre, dtype=np.float32) @ self.basis)

    def __call__(self, mixed: np.ndarray, degrees: np.ndarray) -> np.ndarray:
        sides = self.vectors(mixed) @ self.planes
        return sides if self.levels is None else np.packbits(sides > self.thresholds, axis=1)


def link_inputs(mixed: np.ndarray, degrees: np.ndarray, widths: list[int]) -> np.ndarray:
    """Each group of columns as unit rows, then log degree as ramps, then a constant."""
    groups = np.hsplit(mixed, np.cumsum(widths)[:-1])
    ramps = np.clip(np.log1p(degrees)[:, None] - _DEGREE_KNOTS[:-1], 0, np.diff(_DEGREE_KNOTS))
    units = [unit_rows(np.ascontiguousarray(group)) for group in groups]
    return np.hstack([*units, ramps, np.ones((len(mixed), 1), np.float32)])


@saved_as("link_map", "widths matrix levels")
@dataclass
class LinkQuantiser:
    """The sign of a linear map that was trained to bring linked nodes together."""

    widths: list[int]
    matrix: np.ndarray
    levels: int | None

    def vectors(self, mixed: np.ndarray, degrees: np.ndarray) -> np.ndarray:
        return unit_rows(link_inputs(mixed, degrees, self.widths) @ self.matrix)

    def __call__(self, mixed: np.ndarray, degrees: np.ndarray) -> np.ndarray:
        vectors = self.vectors(mixed, degrees)
        return vectors if self.levels is None else packing.pack(vectors, 2)


def code_moments(codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """``[B'B, B'P]`` for a block: all that a Z-step needs from it."""
    return np.hstack([codes.T @ codes, codes.T @ rows])


def bit_coupling(factors: np.ndarray) -> np.ndarray:
    """ZZ' without its diagonal: the term B'Z'z of BANE's Eq. 8, for every bit at once."""
    coupling = factors @ factors.T
    np.fill_diagonal(coupling, 0)
    return coupling.astype(np.float32)


def descend(bits: np.ndarray, targets: np.ndarray, coupling: np.ndarray, sweeps: int) -> None:
    """BANE's B-step in place, where ``targets`` is PZ'."""
    descend_bits(bits, targets - bits @ coupling, coupling, sweeps)


@saved_as("bit_descent", "start factors coupling sweeps")
@dataclass
class DescentQuantiser:
    """BANE with Z frozen: start from ``sign(P start)``, then descend."""

    start: np.ndarray
    factors: np.ndarray
    coupling: np.ndarray
    sweeps: int
    levels = 2

    def __call__(self, mixed: np.ndarray, degrees: np.ndarray) -> np.ndarray:
        rows = to_float(mixed)
        bits = np.copysign(np.float32(1), rows @ self.start)
        descend(bits, rows @ self.factors.T, self.coupling, self.sweeps)
        return packing.pack(bits, 2)


def admm(
    offset: np.ndarray,
    pull: np.ndarray,
    levels: int,
    steps: int,
    codes: np.ndarray,
    dual: np.ndarray,
) -> None:
    """LQANR's B-step in place. Eq. 19 is ``B = offset + (Q - lambda) pull``."""
    values = packing.level_values(levels).astype(np.float32)
    anchor = codes - dual
    for _ in range(steps):
        anchor = anchor @ pull
        round_and_update(anchor, offset, values, codes, dual)


@saved_as("admm", "solve pull levels steps")
@dataclass
class AdmmQuantiser:
    """LQANR with every Z frozen: ADMM from Q = lambda = 0."""

    solve: np.ndarray
    pull: np.ndarray
    levels: int
    steps: int

    def __call__(self, mixed: np.ndarray, degrees: np.ndarray) -> np.ndarray:
        offset = to_float(mixed) @ self.solve
        codes = np.zeros_like(offset)
        admm(offset, self.pull, self.levels, self.steps, codes, np.zeros_like(offset))
        return packing.pack(codes.astype(np.int8), self.levels)


Quantiser = LinearQuantiser | PlaneQuantiser | LinkQuantiser | DescentQuantiser | AdmmQuantiser
