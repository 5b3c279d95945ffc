"""A sample of nodes with some of their neighbours, which is all that fitting looks at closely."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nodebits.graph.adjacency import Adjacency
from nodebits.runtime.blocks import sample_rows

_MOST_REPEATS = 4  # how often a small graph's nodes are drawn, each time with other neighbours
_FEWEST_OF_A_KIND = 512
_WEIGHTS = 255


@dataclass(frozen=True)
class NeighbourSample:
    """Walks of two steps, as rows of the graph in random order. A walk stays where it is stuck."""

    starts: np.ndarray
    neighbours: np.ndarray
    second_neighbours: np.ndarray
    usual_weight: float
    """The median weight of an edge."""

    @classmethod
    def draw(
        cls, adjacency: Adjacency, kinds: np.ndarray, size: int, rng: np.random.Generator
    ) -> Self:
        """``kinds`` numbers each node's kind. A rare kind gets more than its share."""
        nodes = sample_rows(len(kinds), size, rng)
        if len(nodes) < len(kinds) and kinds.any():
            for kind in np.flatnonzero(np.bincount(kinds)):
                members = np.flatnonzero(kinds == kind)
                extra = members[sample_rows(len(members), _FEWEST_OF_A_KIND, rng)]
                nodes = np.union1d(nodes, extra)
        nodes = rng.permutation(nodes)
        starts = np.tile(nodes, int(np.clip(size // len(nodes), 1, _MOST_REPEATS)))
        neighbours = _step(adjacency, starts, rng)
        weights = adjacency.data[sample_rows(adjacency.nnz, _WEIGHTS, rng)] if adjacency.nnz else 1
        return cls(starts, neighbours, _step(adjacency, neighbours, rng), float(np.median(weights)))

    @property
    def nodes(self) -> np.ndarray:
        """The distinct starts, ascending."""
        return np.unique(self.starts)

    @property
    def rows(self) -> np.ndarray:
        """Every row that a walk visits, ascending."""
        return np.unique(np.concatenate([self.starts, self.neighbours, self.second_neighbours]))

    def pairs(self, steps: int, kept: np.ndarray) -> np.ndarray:
        """(2, pairs): the distinct pairs of two ``kept`` nodes that are 1 or 2 steps apart."""
        first, second = self.starts, self.neighbours if steps == 1 else self.second_neighbours
        is_used = kept[first] & kept[second] & (first != second)
        pairs = np.sort([first[is_used], second[is_used]], axis=0).astype(np.int64)
        return pairs[:, np.sort(np.unique(pairs[0] << 32 | pairs[1], return_index=True)[1])]

    def within(self, rows: np.ndarray) -> Self:
        """The same walks, as places in ``rows``."""
        steps = (self.starts, self.neighbours, self.second_neighbours)
        starts, neighbours, second = (np.searchsorted(rows, step) for step in steps)
        return type(self)(starts, neighbours, second, self.usual_weight)


def _step(adjacency: Adjacency, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    firsts = adjacency.indptr[rows]
    counts = adjacency.indptr[rows + 1] - firsts
    reached, moves = rows.copy(), counts > 0
    if moves.any():
        reached[moves] = adjacency.indices[firsts[moves] + rng.integers(counts[moves])]
    return reached
