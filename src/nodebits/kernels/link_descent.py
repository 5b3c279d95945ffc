"""The row-wise steps that train codes for links. docs/recommendations.md gives the loss."""

import numpy as np

from nodebits.kernels.bit_words import (
    DRAWS,
    add_where_set,
    decay,
    decay_step,
    draw_from_lanes,
    popcount,
    positive_bits,
)
from nodebits.kernels.compiler import float_kernel, inlined
from nodebits.kernels.randomness import next_state, seeded, uniform

RIVALS = 512
"""How many random nodes a node is compared with in a step."""
_SHARPNESS = np.float32(1.5)


@inlined
def _inverse_size(vector: np.ndarray) -> np.float32:
    """One over the root mean square, or 0 for a row of zeros."""
    squares = np.float32(0)
    for column in range(len(vector)):
        squares += vector[column] * vector[column]
    return np.float32(1 / np.sqrt(squares / len(vector)) if squares > 1e-30 else 0)


@float_kernel
def noisy_signs(vectors: np.ndarray, nodes: np.ndarray, noise: np.ndarray, seed: int) -> np.ndarray:
    """As words, the signs of each vector at root mean square 1 plus a random row of ``noise``."""
    words = np.empty((len(vectors), -(-vectors.shape[1] // 64)), np.int64)
    shaken = np.zeros(64 * words.shape[1], np.float32)
    for row in range(len(vectors)):
        vector, added = vectors[row], noise[int(uniform(seeded(seed, nodes[row])) * len(noise))]
        scale = _inverse_size(vector)
        for column in range(len(vector)):
            shaken[column] = vector[column] * scale + added[column]
        for word in range(words.shape[1]):
            words[row, word] = positive_bits(shaken, 64 * word)
    return words


@float_kernel
def _aligned(floats: np.ndarray) -> np.ndarray:
    """From the first cache line on, since a sum that straddles two is several times slower."""
    return floats[(-np.int64(floats.ctypes.data) & 63) >> 2 :]


@float_kernel
def softmax_gradient(
    indptr: np.ndarray,
    indices: np.ndarray,
    pulls: np.ndarray,
    vectors: np.ndarray,
    nodes: np.ndarray,
    kinds: np.ndarray,
    words: np.ndarray,
    pool_nodes: np.ndarray,
    pool_words: np.ndarray,
    rate: float,
    seed: int,
    out: np.ndarray,
) -> None:
    """Each row's gradient: the softmax mean of its rivals' bits, less its neighbours' mean bits.

    A rival at Hamming distance h has the share ``exp(-rate h)``. Rivals are a random run of
    ``pool_nodes[kind]``, whose codes are ``pool_words[kind]``, laid out as (word, place).
    A few of them, drawn by their shares, stand for all.
    The gradient passes through the sign as if that had the slope ``1 / (1 + 1.5 z^2)^2``.
    """
    width, step = vectors.shape[1], decay_step(rate)
    distances, shares = np.empty(RIVALS, np.int32), np.empty(RIVALS, np.float32)
    drawn, totals = np.empty(DRAWS, np.int32), np.empty(DRAWS, np.float32)
    total = _aligned(np.empty(64 * words.shape[1] + 16, np.float32))[: 64 * words.shape[1]]
    for row in range(len(out)):
        node, kind, state = np.int32(nodes[row]), kinds[row], seeded(seed, nodes[row])
        first = int(uniform(state) * (pool_nodes.shape[1] - RIVALS))
        distances[:] = 0
        for word in range(words.shape[1]):
            own, others = words[node, word], pool_words[kind, word, first : first + RIVALS]
            for place in range(RIVALS):
                distances[place] += np.int32(popcount(others[place] ^ own))
        rivals = pool_nodes[kind, first : first + RIVALS]
        for place in range(RIVALS):
            shares[place] = decay(distances[place], step) * np.float32(rivals[place] != node)
        draw_from_lanes(shares, RIVALS, np.float32(uniform(next_state(state))), drawn, totals)

        total[:], mass = 0, np.float32(0)
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            neighbour, pull = np.uint32(indices[entry]), pulls[entry]
            mass += pull
            for word in range(words.shape[1]):
                add_where_set(total, 64 * word, words[neighbour, word], -pull)
        per_share = mass / max(totals.sum(), np.float32(1e-25))
        for group in range(DRAWS):
            for word in range(words.shape[1]):
                rival = pool_words[kind, word, first + drawn[group]]
                add_where_set(total, 64 * word, rival, totals[group] * per_share)

        vector, along = vectors[row], np.float32(0)
        scale = _inverse_size(vector)
        for column in range(width):
            value = vector[column] * scale
            flatness = np.float32(1) + _SHARPNESS * value * value
            total[column] /= flatness * flatness
            along += total[column] * value
        along *= scale / np.float32(width)  # a vector's length does not change its code
        for column in range(width):
            out[row, column] = (total[column] - along * vector[column]) * scale


@float_kernel
def descend(
    values: np.ndarray, gradients: np.ndarray, lengths: np.ndarray, kept: float, out: np.ndarray
) -> None:
    """Shrink each row to the share ``kept``, and move it by its length against its gradient."""
    for row in range(len(values)):
        scale = lengths[row] * _inverse_size(gradients[row])
        for column in range(values.shape[1]):
            out[row, column] = (
                np.float32(kept) * values[row, column] - scale * gradients[row, column]
            )
