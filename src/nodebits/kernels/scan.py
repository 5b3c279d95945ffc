"""Exact scans of codes that keep each query's best rows in a heap.

A heap entry is ``distance << 32 | row``, so ties go to the earlier row. Query q owns
``heaps[starts[q]:starts[q + 1]]``, a max-heap whose root is the worst entry kept. It never
keeps the sorted rows ``skipped[skip_starts[q]:skip_starts[q + 1]]``.
"""

from typing import Any

import numpy as np

from nodebits.kernels.compiler import inlined, kernel
from nodebits.kernels.edges import contains
from nodebits.kernels.intrinsics import (
    LANES,
    lanes_add,
    lanes_and,
    lanes_any_negative,
    lanes_below,
    lanes_load,
    lanes_of,
    lanes_popcount,
    lanes_shift_left,
    lanes_store,
    lanes_subtract,
    lanes_xor,
    load_word,
    trailing_zeros,
    transpose_words,
)

_TILE_WORDS = 2048  # 16 kB: stays in the first-level cache while every query passes over it


@inlined
def replace_worst(heaps: np.ndarray, start: int, size: int, entry: int) -> None:
    parent, child = 0, 1
    while child < size:
        child += (
            heaps[np.uint64(start + min(child + 1, size - 1))] > heaps[np.uint64(start + child)]
        )
        if heaps[np.uint64(start + child)] <= entry:
            break
        heaps[np.uint64(start + parent)] = heaps[np.uint64(start + child)]
        parent, child = child, 2 * child + 1
    heaps[np.uint64(start + parent)] = entry


@inlined
def _word_at(data: np.ndarray, at: int, length: int) -> int:
    """Up to eight bytes, little-endian, without reading past the array."""
    if at + 8 <= len(data):
        return load_word(data, at) & (-1 if length >= 8 else (1 << 8 * length) - 1)
    word: Any = 0
    for byte in range(length):
        word |= np.int64(data[at + byte]) << 8 * byte
    return word


@kernel
def _load_group(
    data: np.ndarray,
    first: int,
    rows: int,
    row_bytes: int,
    plane_bytes: int,
    magnitudes: int,
    tile: np.ndarray,
    to: int,
) -> None:
    """Lay up to LANES rows out as [plane, word, lane]: the sign, then one plane a magnitude."""
    at, words = first * row_bytes, (plane_bytes + 7) // 8
    if magnitudes <= 1 and rows == LANES and plane_bytes % 8 == 0:
        # A constant stride compiles to vector shuffles, which a single query's speed rests on.
        if row_bytes == 8:
            return transpose_words(data, at, 1, tile, to)
        if row_bytes == 16:
            return transpose_words(data, at, 2, tile, to)
        if row_bytes == 24:
            return transpose_words(data, at, 3, tile, to)
        if row_bytes == 32:
            return transpose_words(data, at, 4, tile, to)
        if row_bytes == 48:
            return transpose_words(data, at, 6, tile, to)
        if row_bytes == 64:
            return transpose_words(data, at, 8, tile, to)
        if row_bytes == 96:
            return transpose_words(data, at, 12, tile, to)
        if row_bytes == 128:
            return transpose_words(data, at, 16, tile, to)
    for word in range(words):
        length, start = min(8, plane_bytes - 8 * word), at + 8 * word
        for lane in range(rows):
            tile[np.uint64(to + word * LANES + lane)] = _word_at(
                data, start + lane * row_bytes, length
            )
        for index in range(1, magnitudes + 1):
            place = to + (index * words + word) * LANES
            lanes_store(tile, place, lanes_of(-1))
            for bit in range(row_bytes // plane_bytes - 1):
                plane, invert = start + (bit + 1) * plane_bytes, (index >> bit & 1) - 1
                for lane in range(rows):
                    tile[np.uint64(place + lane)] &= (
                        _word_at(data, plane + lane * row_bytes, length) ^ invert
                    )


@inlined
def _add_hamming(
    total: Any, tile: np.ndarray, at: int, queries: np.ndarray, query_at: int, words: int
) -> Any:
    for word in range(words):
        query = lanes_of(queries[np.uint64(query_at + word * LANES)])
        total = lanes_add(
            total, lanes_popcount(lanes_xor(lanes_load(tile, at + word * LANES), query))
        )
    return total


@inlined
def _subtract_product(
    total: Any,
    tile: np.ndarray,
    at: int,
    queries: np.ndarray,
    query_at: int,
    words: int,
    magnitudes: int,
) -> Any:
    # -x.y is the sum over magnitudes a, b of 2^(a+b) (opposite signs - equal signs).
    for word in range(words):
        signs, plane = word * LANES, words * LANES
        query = lanes_of(queries[np.uint64(query_at + signs)])
        differ = lanes_xor(lanes_load(tile, at + signs), query)
        for a in range(magnitudes):
            for b in range(magnitudes):
                query = lanes_of(queries[np.uint64(query_at + signs + (b + 1) * plane)])
                both = lanes_and(lanes_load(tile, at + signs + (a + 1) * plane), query)
                opposite = lanes_and(both, differ)
                equal = lanes_xor(both, opposite)
                count = lanes_subtract(lanes_popcount(opposite), lanes_popcount(equal))
                total = lanes_add(total, lanes_shift_left(count, lanes_of(a + b)))
    return total


@inlined
def _next_group(
    tile: np.ndarray,
    group: int,
    groups: int,
    queries: np.ndarray,
    query_at: int,
    words: int,
    magnitudes: int,
    bound: int,
    penalties: np.ndarray,
    margins: np.ndarray,
) -> Any:
    """The next group with a distance under ``bound``. Its ``distance - bound`` go to margins."""
    while group < groups:
        start = lanes_of(-bound)
        if len(penalties):
            start = lanes_add(start, lanes_load(penalties, group * LANES))
        at = group * words * (magnitudes + 1) * LANES
        if magnitudes == 0:
            margin = _add_hamming(start, tile, at, queries, query_at, words)
        else:
            margin = _subtract_product(start, tile, at, queries, query_at, words, magnitudes)
        if lanes_any_negative(margin):
            lanes_store(margins, 0, margin)
            break
        group += 1
    return group


@kernel
def _aligned_words(storage: np.ndarray) -> np.ndarray:
    return storage[(-np.int64(storage.ctypes.data) & 63) >> 3 :]


@kernel
def scan_planes(
    codes: np.ndarray,
    names: np.ndarray,
    first_row: int,
    queries: np.ndarray,
    plane_bytes: int,
    magnitudes: int,
    penalised: bool,
    heaps: np.ndarray,
    starts: np.ndarray,
    skipped: np.ndarray,
    skip_starts: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Scan packed codes by Hamming distance, or by minus the inner product if low-bit.

    Row i is entered as ``names[i]``, or as ``first_row + i`` if ``names`` is empty. If ``counts``
    is not empty, rows that beat a heap's root are counted there and not entered. If ``penalised``,
    each row's last byte is added to its distance.
    """
    rows, row_bytes = codes.shape
    words = (plane_bytes + 7) // 8
    group_words = words * (magnitudes + 1) * LANES
    data, query_data = codes.reshape(-1), queries.reshape(-1)
    laid_out = np.empty((len(queries) // LANES + 1) * group_words, np.int64)
    for first in range(0, len(queries), LANES):
        count, to = min(LANES, len(queries) - first), first // LANES * group_words
        _load_group(query_data, first, count, row_bytes, plane_bytes, magnitudes, laid_out, to)

    tile_groups = max(_TILE_WORDS // group_words, 1)
    tile = _aligned_words(np.zeros(tile_groups * group_words + 8, np.int64))
    margins = _aligned_words(np.empty(LANES + 8, np.int64))
    extra = _aligned_words(np.zeros(tile_groups * LANES + 8, np.int64))[: penalised * _TILE_WORDS]
    for base in range(0, rows, tile_groups * LANES):
        groups = min(tile_groups, (rows - base + LANES - 1) // LANES)
        for group in range(groups):
            first = base + group * LANES
            count, to = min(LANES, rows - first), group * group_words
            _load_group(data, first, count, row_bytes, plane_bytes, magnitudes, tile, to)
        for row in range(min(groups * LANES, rows - base) if penalised else 0):
            extra[row] = data[np.uint64((base + row + 1) * row_bytes - 1)]
        for query in range(len(queries)):
            start, size = starts[query], starts[query + 1] - starts[query]
            at = query // LANES * group_words + query % LANES
            group = 0 if size else groups
            while group < groups:
                bound = heaps[start] >> 32
                # Constant arguments let the compiler unroll the commonest layouts.
                if magnitudes == 0 and words == 1:
                    group = _next_group(
                        tile, group, groups, laid_out, at, 1, 0, bound, extra, margins
                    )
                elif magnitudes == 0 and words == 2:
                    group = _next_group(
                        tile, group, groups, laid_out, at, 2, 0, bound, extra, margins
                    )
                elif magnitudes == 0:
                    group = _next_group(
                        tile, group, groups, laid_out, at, words, 0, bound, extra, margins
                    )
                elif magnitudes == 1:
                    group = _next_group(
                        tile, group, groups, laid_out, at, words, 1, bound, extra, margins
                    )
                else:
                    group = _next_group(
                        tile, group, groups, laid_out, at, words, magnitudes, bound, extra, margins
                    )
                if group == groups:
                    break
                closer = lanes_below(lanes_load(margins, 0), lanes_of(0))
                while closer:
                    lane = trailing_zeros(closer)
                    closer &= closer - 1
                    row, distance = base + group * LANES + lane, margins[lane] + bound
                    if row >= rows or distance >= heaps[start] >> 32:
                        continue
                    name = names[row] if len(names) else first_row + row
                    if contains(skipped, skip_starts[query], skip_starts[query + 1], name):
                        continue
                    if len(counts):
                        counts[query] += 1
                    else:
                        replace_worst(heaps, start, size, distance << 32 | name)
                group += 1


@kernel
def scan_products(
    products: np.ndarray,
    scales: np.ndarray,
    names: np.ndarray,
    heaps: np.ndarray,
    starts: np.ndarray,
    skipped: np.ndarray,
    skip_starts: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Scan a (queries, rows) block of inner products: by minus each, if ``scales`` is empty.

    Otherwise by 1 - product * the row's scale, whose float32 bits sort as the number does.
    """
    distances = np.empty(products.shape[1], np.float32)
    bits = distances.view(np.int32)
    for query in range(len(products)):
        start, size = starts[query], starts[query + 1] - starts[query]
        if size == 0:
            continue
        bound, closer = np.int32(heaps[start] >> 32), 0
        for row in range(len(scales)):
            distances[row] = max(np.float32(1) - products[query, row] * scales[row], np.float32(0))
        for row in range(0 if len(scales) else len(bits)):
            bits[row] = -np.int32(products[query, row])
        for row in range(len(bits)):
            closer += bits[row] < bound
        for row in range(len(bits) if closer else 0):
            if bits[row] >= bound:
                continue
            if contains(skipped, skip_starts[query], skip_starts[query + 1], names[row]):
                continue
            if len(counts):
                counts[query] += 1
            else:
                replace_worst(heaps, start, size, np.int64(bits[row]) << 32 | names[row])
                bound = np.int32(heaps[start] >> 32)
