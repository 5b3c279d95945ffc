"""Trains a free vector for each node, so that the signs of their smoothed forms rank its edges.

With S the random walk, E the free vectors and T = (1 + S) / 2, a node's *message* is its row of
M = T T E, and its bits are the signs of its row of S M. Each step is a few hops and a pass over
the rows, which needs only the other nodes' bits.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import scipy.sparse as sp

from nodebits.features.algebra import eigen, gram
from nodebits.features.propagation import Walk
from nodebits.graph.adjacency import Adjacency, edge_store
from nodebits.graph.csr import entry_rows
from nodebits.kernels.dense import unit_rows
from nodebits.kernels.link_descent import RIVALS, descend, noisy_signs, softmax_gradient
from nodebits.runtime import progress
from nodebits.runtime.aliases import Array
from nodebits.runtime.blocks import map_rows, sample_rows
from nodebits.runtime.row_stores import Broadcast
from nodebits.runtime.rows import BLOCK_ROWS, aligned_empty, row_blocks
from nodebits.runtime.shards import cut_like, gather_rows, map_shards
from nodebits.runtime.threads import run_tasks

TEMPERATURE = 0.1
DECAY = 0.5
NOISE = 0.3  # shaking the bits keeps them from learning single edges by heart
RIVAL_POWER = 0.5  # rivals are drawn by this power of their degree
PULL_POWER = 0.3  # an edge counts less by this power of the degree of the end that asks
START_SIZE, START_NOISE, START_ATTRIBUTES = 1.4, 0.4, 2.0
_START_ROUNDS, _WHITENING_ROWS, _POOL, _NOISE_ROWS = 4, 2**14, 2**15, 1024


@dataclass(frozen=True)
class Sides:
    """Which kinds of node are ranked for which."""

    numbers: np.ndarray
    """Each node's kind."""
    is_rival: np.ndarray
    """(kinds, kinds): whether the first has edges to the second."""
    asks: np.ndarray
    """For each kind, whether recommendations are mainly for it."""


def strengths(adjacency: Adjacency) -> np.ndarray:
    """The sum of each node's weights."""
    return gather_rows(map_shards(_row_sums, adjacency))


def _row_sums(matrix: sp.csr_array) -> np.ndarray:
    return matrix @ np.ones(matrix.shape[1], np.float32)


@dataclass(frozen=True, eq=False)
class Trainer:
    adjacency: Adjacency
    """Symmetric, with weights near 1."""
    sides: Sides
    rng: np.random.Generator

    @cached_property
    def degrees(self) -> np.ndarray:
        return strengths(self.adjacency)

    @cached_property
    def _nodes(self) -> Array:
        return cut_like(np.arange(len(self.degrees)), self.adjacency)

    @cached_property
    def _sizes(self) -> Array:
        """The size that suits each free vector, since a hub's is counted in many means."""
        return cut_like((self.degrees + np.float32(1)) ** np.float32(-0.5), self.adjacency)

    def messages(self, free: Array) -> Array:
        walk = Walk(self.adjacency)
        return walk.hop(walk.hop(free, added_share=0.5), added_share=0.5)

    def start(self, width: int, attributes: Array | None) -> Array:
        """Near the walk's leading eigenvectors, by subspace iteration, plus the attributes."""
        walk, noise = Walk(self.adjacency), self._noise(width)
        values = map_rows(partial(_random_rows, noise, self._seed()), self._nodes, self._sizes)
        rows = sample_rows(len(self.degrees), _WHITENING_ROWS, self.rng)
        for _ in range(_START_ROUNDS):
            values = walk.hop(walk.hop(values), added_share=0.5)
            some = values[rows] * np.sqrt(self.degrees[rows, None] + np.float32(1))
            variances, directions = eigen(gram(some) / len(rows))
            scaled = directions / np.sqrt(np.maximum(variances, 1e-4 * variances[0]))
            whitening = (scaled @ directions.T).astype(np.float32)
            values = map_rows(partial(_times, whitening), values)
        given = [] if attributes is None else [attributes]
        mix = partial(_starting_rows, noise, self._seed())
        return map_rows(mix, self._nodes, self._sizes, values, *given)

    def train(self, free: Array, steps: int, rate: float) -> Array:
        """Descend with a rate that falls from ``rate`` to zero."""
        walk, width = Walk(self.adjacency), free.shape[1]
        noise, pulls = self._noise(width) * np.float32(NOISE), self._pulls()
        kinds = cut_like(self.sides.numbers, self.adjacency)
        # Fewer bits give noisier distances, which a higher temperature trusts less.
        sharpness = 2 / width / (TEMPERATURE * max(128 / width, 1) ** 0.25)
        first: Array | None = None  # each hop writes over an array that is no longer needed
        second: Array | None = None
        for step in range(steps):
            with progress.stage(f"Training on edges, step {step + 1} of {steps}"):
                first = walk.hop(free, added_share=0.5, out=first)
                second = walk.hop(first, added_share=0.5, out=second)
                first = walk.hop(second, out=first)
                shake = partial(_noisy_signs, noise, self._seed())
                words = gather_rows(map_rows(shake, first, self._nodes))
                shared = Broadcast((words, *self._rivals(words), sharpness, self._seed()))
                own = (first, self._nodes, kinds, self._sizes)
                second = map_shards(partial(_gradients, out=_spare(second)), pulls, *own, shared)
                # S' = D S / D, and the last D changes no row's direction.
                first = walk.hop(second, out=first)
                second = walk.hop(first, added_share=0.5, out=second)
                first = walk.hop(second, added_share=0.5, out=first)
                move = partial(_descended, rate * (1 - step / steps))
                free = map_rows(move, free, first, self._sizes, out=_spare(free) if step else None)
        return free

    def _seed(self) -> int:
        return int(self.rng.integers(2**62))

    def _noise(self, width: int) -> np.ndarray:
        return self.rng.standard_normal((_NOISE_ROWS, width), np.float32)

    def _pulls(self) -> Adjacency:
        """The edges, with their weights in the loss."""
        shares = np.maximum(self.degrees, 1) ** np.float32(-PULL_POWER)
        asks = self.sides.asks[self.sides.numbers]
        data = map_shards(_entry_pulls, self.adjacency, self._nodes, Broadcast((shares, asks)))
        return edge_store(self.adjacency).reweighted(data)

    @cached_property
    def _rival_totals(self) -> list[np.ndarray]:
        chances = self.degrees.astype(np.float64) ** RIVAL_POWER
        sets, which = np.unique(self.sides.is_rival, axis=0, return_inverse=True)
        totals = [np.cumsum(chances * kinds[self.sides.numbers]) for kinds in sets]
        return [totals[number] for number in which.ravel()]

    def _rivals(self, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each kind, a shuffled sample of the nodes that it links to, and their codes."""
        size = int(np.clip(2 * len(words), 2 * RIVALS, _POOL))
        marks, order = (np.arange(size) + self.rng.random()) / size, self.rng.permutation(size)
        drawn = [
            np.searchsorted(totals, marks * totals[-1])[order] for totals in self._rival_totals
        ]
        nodes = np.array(drawn, np.int32)
        return nodes, np.ascontiguousarray(words.take(nodes, axis=0).transpose(0, 2, 1))


def unit_size(block: np.ndarray) -> np.ndarray:
    """Rows with a root mean square of 1, or of zeros."""
    return unit_rows(block) * np.float32(np.sqrt(block.shape[1]))


def _spare(rows: Array) -> np.ndarray | None:
    """An array to write over. Shards are never changed."""
    return rows if isinstance(rows, np.ndarray) else None


def _times(matrix: np.ndarray, block: np.ndarray) -> np.ndarray:
    return block @ matrix


def _random_rows(noise: np.ndarray, seed: int, nodes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Rows that depend on their block alone, however the blocks are shared out."""
    rng = np.random.default_rng([seed, *nodes[:1] // BLOCK_ROWS])
    first, second = noise[rng.integers(len(noise), size=(2, len(nodes)))]
    return first * second * sizes[:, None]


def _starting_rows(
    noise: np.ndarray,
    seed: int,
    nodes: np.ndarray,
    sizes: np.ndarray,
    smooth: np.ndarray,
    attributes: np.ndarray | None = None,
) -> np.ndarray:
    rows = unit_size(smooth) * sizes[:, None] + START_NOISE * _random_rows(
        noise, seed, nodes, sizes
    )
    if attributes is not None:
        rows += START_ATTRIBUTES * unit_size(attributes) * sizes[:, None]
    return unit_size(rows) * sizes[:, None] * np.float32(START_SIZE)


def _noisy_signs(noise: np.ndarray, seed: int, block: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    return noisy_signs(block, nodes, noise, seed)


def _entry_pulls(
    matrix: sp.csr_array, nodes: np.ndarray, shared: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    (shares, asks), rows = shared, nodes[entry_rows(matrix)]
    is_asked = asks[matrix.indices] & ~asks[rows]
    return matrix.data * shares[np.where(is_asked, matrix.indices, rows)]


def _gradients(
    pulls: sp.csr_array,
    vectors: np.ndarray,
    nodes: np.ndarray,
    kinds: np.ndarray,
    sizes: np.ndarray,
    shared: tuple[np.ndarray, np.ndarray, np.ndarray, float, int],
    out: np.ndarray | None,
) -> np.ndarray:
    """The loss's gradient in each row of S M, over the node's degree."""
    found = aligned_empty(vectors.shape, np.float32) if out is None else out

    def fill(rows: slice) -> None:
        edges = (pulls.indptr[rows.start : rows.stop + 1], pulls.indices, pulls.data)
        softmax_gradient(*edges, vectors[rows], nodes[rows], kinds[rows], *shared, found[rows])
        found[rows] *= np.square(sizes[rows, None])

    run_tasks(fill, row_blocks(len(found)))
    return found


def _descended(
    rate: float, free: np.ndarray, gradients: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    out = np.empty_like(free)
    descend(free, gradients, sizes * np.float32(rate), 1 - DECAY * rate, out)
    return out
