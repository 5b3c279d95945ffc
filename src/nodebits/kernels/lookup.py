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


@kernel
def line_ends(text: np.ndarray) -> np.ndarray:
    """The places of the line feeds."""
    count = 0
    for place in range(len(text)):
        count += text[place] == 10
    ends, count = np.empty(count + 1, np.int64), 0
    for place in range(len(text)):
        ends[count] = place  # always written, and kept only at a line feed
        count += text[place] == 10
    return ends[:count]


@kernel
def line_slots(text: np.ndarray, ends: np.ndarray, slots: int) -> np.ndarray:
    """For each line after the first, less its last byte: FNV-1a modulo a power of two."""
    found = np.empty(len(ends) - 1, np.int32)
    for line in range(len(found)):
        value = np.uint64(0xCBF29CE484222325)
        for place in range(ends[line] + 1, ends[line + 1] - 1):
            value = (value ^ text[np.uint64(place)]) * np.uint64(0x100000001B3)
        found[line] = (value ^ value >> np.uint64(32)) & np.uint64(slots - 1)
    return found
