"""Row-wise steps of the similarity recipe, whose vectors are held as signed bytes."""

import numpy as np

from nodebits.kernels.compiler import float_kernel, inlined, kernel
from nodebits.kernels.randomness import seeded

_ROUNDING_ERROR = 1e-8  # a squared length below this has no direction


@inlined
def _store_at_length(values: np.ndarray, length: float, out: np.ndarray) -> None:
    squares = np.float32(0)
    for column in range(len(values)):
        squares += values[column] * values[column]
    scale = np.float32(length / np.sqrt(squares) if squares > _ROUNDING_ERROR else 0)
    for column in range(len(values)):
        value = min(max(values[column] * scale, np.float32(-127)), np.float32(127))
        out[column] = np.int32(np.rint(value))


@float_kernel
def centred_bytes(
    block: np.ndarray, centres: np.ndarray, kinds: np.ndarray, length: float
) -> np.ndarray:
    """Each row less its kind's centre, at this length. A row of zeros stays zero."""
    out, values = np.zeros(block.shape, np.int8), np.empty(block.shape[1], np.float32)
    for row in range(len(block)):
        centre, occupied = centres[kinds[row]], False
        for column in range(len(values)):
            occupied |= block[row, column] != 0
            values[column] = block[row, column] - centre[column]
        if occupied:
            _store_at_length(values, length, out[row])
    return out


@kernel
def column_sums(block: np.ndarray) -> np.ndarray:
    sums = np.zeros(block.shape[1], np.int32)
    for row in range(len(block)):
        for column in range(len(sums)):
            sums[column] += block[row, column]
    return sums


@kernel
def scrambled(keys: np.ndarray, seed: int) -> np.ndarray:
    """64 random bits that depend only on each key and the seed."""
    out = np.empty(len(keys), np.uint64)
    for row in range(len(keys)):
        out[row] = seeded(seed, keys[row])
    return out


@kernel
def random_signs(keys: np.ndarray, sizes: np.ndarray, width: int) -> np.ndarray:
    """A row of plus or minus its size for each key."""
    out = np.empty((len(keys), width), np.int8)
    for row in range(len(keys)):
        size = np.int32(sizes[row])
        for first in range(0, width, 32):
            bits, signs = np.uint32(seeded(first, keys[row])), out[row, first : first + 32]
            for place in range(len(signs)):
                signs[place] = size if np.uint32(bits >> np.uint32(place)) & 1 else -size
    return out


@kernel
def without_edges_within(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    own_groups: np.ndarray,
    groups: np.ndarray,
    out: np.ndarray,
) -> None:
    """The weights, with 0 for each edge whose ends are in the same group."""
    for row in range(len(own_groups)):
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            out[entry] = weights[entry] * (groups[np.uint32(indices[entry])] != own_groups[row])


@float_kernel
def place_at_lengths(
    block: np.ndarray,
    centre: np.ndarray,
    centre_shares: np.ndarray,
    lengths: np.ndarray,
    out: np.ndarray,
    first: int,
) -> None:
    """Write each row, less its share of the centre and at its length, from column ``first`` on."""
    for row in range(len(block)):
        target, squares = out[row, first : first + block.shape[1]], np.float32(0)
        for column in range(len(target)):
            target[column] = np.float32(block[row, column]) - centre_shares[row] * centre[column]
            squares += target[column] * target[column]
        scale = np.float32(lengths[row] / np.sqrt(squares) if squares > _ROUNDING_ERROR else 0)
        for column in range(len(target)):
            target[column] *= scale
