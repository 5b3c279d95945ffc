"""Discrete codes as bit planes.

A row holds its planes one after another, each packed as ``np.packbits`` does. Plane 0 is set
where the value is positive, and is all that binary codes have. The others hold, lowest bit
first, the magnitude's index m: 0 for zero, else the value is +-2^(m-1).
"""

import numpy as np

MAX_LEVELS = 15  # the largest value, 64, still fits int8


def magnitude_count(levels: int) -> int:
    """How many of the magnitudes 1, 2, 4, ... are coded: none for binary codes."""
    return (levels - 1) // 2


def plane_count(levels: int) -> int:
    return 1 + magnitude_count(levels).bit_length()


def level_values(levels: int) -> np.ndarray:
    """The values that a code with this many levels can take, ascending."""
    if levels == 2:
        return np.array([-1, 1], np.int8)
    powers = 2 ** np.arange(magnitude_count(levels))
    return np.concatenate([-powers[::-1], [0], powers]).astype(np.int8)


def pack(values: np.ndarray, levels: int) -> np.ndarray:
    planes = [np.packbits(values > 0, axis=1)]
    if levels > 2:
        index = np.bitwise_count(np.maximum(2 * np.abs(values).astype(np.int16) - 1, 0))
        planes += [
            np.packbits(index & (1 << bit), axis=1) for bit in range(plane_count(levels) - 1)
        ]
    return np.hstack(planes)


def unpack(packed: np.ndarray, dimensions: int, levels: int) -> np.ndarray:
    positive, *index_bits = (
        np.unpackbits(plane, axis=1, count=dimensions)
        for plane in np.hsplit(packed, plane_count(levels))
    )
    values = positive.view(np.int8) * np.int8(2) - np.int8(1)
    if index_bits:
        index = sum(plane << bit for bit, plane in enumerate(index_bits))
        values *= (np.left_shift(np.uint8(1), index) >> 1).view(np.int8)
    return values
