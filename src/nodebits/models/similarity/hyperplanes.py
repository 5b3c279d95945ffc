"""Fits the hyperplanes whose sides are a node's bits, for codes that express similarity."""

import numpy as np

from nodebits.features.algebra import eigen, gram, multiply, random_frame
from nodebits.kernels.dense import unit_rows
from nodebits.models.quantisers import PlaneQuantiser
from nodebits.runtime.blocks import map_rows, sum_rows

_NOISE_FLOOR = 11  # times noise^0.9 and the median strength: where a direction fades
_SETTLING_STEPS = 30
_SETTLED_RANK = 64
_MEDIAN_ROWS = 4096


def default_rank(dimensions: int) -> int:
    """45 directions for 128 bits. More bits can resolve more."""
    return round(4 * dimensions**0.5)


def fit_hyperplanes(
    mixed: np.ndarray,
    nearby: np.ndarray,
    noise: float,
    least_floor: float,
    channel_width: int,
    dimensions: int,
    rank: int,
    binary: bool,
    rng: np.random.Generator,
) -> tuple[PlaneQuantiser, int]:
    """From sampled rows and their neighbourhoods' means. Also returns how many bits settled.

    The directions kept are those in which a row best predicts its neighbourhood. Strong ones
    count equally, so that no single one takes all the bits, and those near the noise fade out.
    With hardly any noise, they fade below ``least_floor`` times the mean strength.
    """
    centre = mixed.mean(axis=0, dtype=np.float64).astype(np.float32)
    rows = unit_rows(mixed, centre)
    sizes = np.linalg.norm(mixed - centre, axis=1, keepdims=True) + np.float32(1e-9)
    strengths, directions = eigen(gram(rows, (nearby - centre) / sizes))
    usable = max(int(np.count_nonzero(strengths > 1e-6 * strengths[0])), 1)
    strengths, rank = np.maximum(strengths[:usable], 1e-30), min(rank, usable)
    floor = max(
        _NOISE_FLOOR * noise**0.9 * np.median(strengths[:channel_width]),
        least_floor * strengths[:rank].mean(),
    )
    spreads = multiply(rows, directions[:, :rank]).std(axis=0) + 1e-9
    basis = directions[:, :rank] * (strengths[:rank] / (strengths[:rank] + floor)) ** 1.45 / spreads
    quantiser = PlaneQuantiser(
        centre,
        basis.astype(np.float32),
        np.empty(0),
        np.zeros(dimensions, np.float32),
        2 if binary else None,
    )
    if not binary:
        quantiser.planes = np.eye(rank, dimensions, dtype=np.float32)
        return quantiser, 0

    vectors = map_rows(quantiser.vectors, mixed)
    # Settled bits give a cluster one pattern, which suits small graphs. In large ones it would
    # leave many nodes with the same code.
    settled = int(dimensions * min(0.6, (1300 / len(mixed)) ** 0.7))
    free = random_frame(rank, dimensions - settled, rng).astype(np.float32)
    some = vectors[:: -(-len(vectors) // _MEDIAN_ROWS)]
    sides = np.sort(free.T @ some.T, axis=1)
    quantiser.thresholds[settled:] = _between_middle_values(sides)
    quantiser.planes = np.hstack([_settle(vectors, settled, rng), free])
    return quantiser, settled


def _between_middle_values(ordered: np.ndarray) -> np.ndarray:
    """Each row's median, or 0 where tied nodes sit on it and rounding would decide their bits."""
    middle = ordered.shape[1] // 2
    below, above = ordered[:, max(middle - 1, 0)], ordered[:, middle]
    return np.where(above > below, (below + above) / 2, 0)


def _settle(vectors: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Iterative quantisation (Gong and Lazebnik, 2011), which moves planes into sparse regions."""
    planes = np.zeros((vectors.shape[1], count), np.float32)
    if count:
        strong = np.ascontiguousarray(vectors[:, :_SETTLED_RANK])
        frame = random_frame(strong.shape[1], count, rng).astype(np.float32)
        for _ in range(_SETTLING_STEPS):
            pull = sum_rows(lambda block, frame=frame: block.T @ np.sign(block @ frame), strong)
            # A trace of the old frame keeps directions that no bit uses yet from being arbitrary.
            left, _, right = np.linalg.svd(pull + 1e-3 * frame, full_matrices=False)
            frame = (left @ right).astype(np.float32)
        planes[:_SETTLED_RANK] = frame
    return planes
