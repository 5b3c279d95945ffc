"""A hash table from 64-bit hashes to their places in a list."""

import numpy as np

from nodebits.kernels.compiler import kernel
from nodebits.kernels.intrinsics import prefetch


@kernel
def build_table(hashes: np.ndarray, places: np.ndarray, table: np.ndarray) -> bool:
    """Fill (slots, 2) ``table``, all -1 and a power of two long. False if a hash has two places."""
    mask = len(table) - 1
    for item in range(len(hashes)):
        slot = hashes[item] & mask
        while table[slot, 1] >= 0 and table[slot, 0] != hashes[item]:
            slot = (slot + 1) & mask
        if 0 <= table[slot, 1] != places[item]:
            return False
        table[slot, 0], table[slot, 1] = hashes[item], places[item]
    return True


@kernel
def look_up(table: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Each hash's place, or -1."""
    mask, places = len(table) - 1, np.empty(len(hashes), np.int32)
    for item in range(len(hashes)):
        prefetch(table, 2 * (hashes[min(item + 24, len(hashes) - 1)] & mask))
        slot = hashes[item] & mask
        while table[slot, 0] != hashes[item] and table[slot, 1] >= 0:
            slot = (slot + 1) & mask
        places[item] = table[slot, 1]
    return places
