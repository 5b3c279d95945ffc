"""Row-wise steps of the similarity recipe, whose vectors are held as signed bytes."""

import numpy as np

from nodebits.kernels.compiler import float_kernel, inlined, kernel
from nodebits.kernels.randomness import seeded
from nodebits.kernels.sparse import add_weighted_rows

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
        for first in range(0, width, 64):
            bits, signs = seeded(first, keys[row]), out[row, first : first + 64]
            for place in range(len(signs)):
                is_set = bits >> np.uint64(place) & np.uint64(1)
                signs[place] = sizes[row] if is_set else -sizes[row]
    return out


@float_kernel
def diffuse_rows(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    source: np.ndarray,
    itself: np.ndarray,
    earlier: np.ndarray,
    centre: np.ndarray,
    laziness: float,
    momentum: float,
    length: float,
    out: np.ndarray,
) -> None:
    """``(1 - laziness) S source + laziness itself - momentum earlier - centre``, at this length.

    S takes the weighted mean of a node's neighbours. A node without any gets zeros.
    """
    total = np.empty(source.shape[1], np.float32)
    stay, push = np.float32(laziness), np.float32(momentum)
    for row in range(len(out)):
        start, stop = indptr[row], indptr[row + 1]
        degree = 0.0
        for entry in range(start, stop):
            degree += weights[np.uint64(entry)]
        if degree == 0:
            out[row] = 0
            continue
        total[:] = 0
        add_weighted_rows(indices, weights, start, stop, source, total)
        scale = np.float32((1 - laziness) / degree)
        for column in range(len(total)):
            own = stay * np.float32(itself[row, column]) - push * np.float32(earlier[row, column])
            total[column] = scale * total[column] + own - centre[column]
        _store_at_length(total, length, out[row])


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
