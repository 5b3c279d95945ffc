"""Measures, without labels, how noisy a graph's features are and how much its neighbours agree."""

from dataclasses import dataclass

import numpy as np

from nodebits.features.algebra import eigen, gram, multiply
from nodebits.features.propagation import HopMix
from nodebits.graph.core import Graph
from nodebits.kernels.dense import to_float

HOPS = 6
_PAIRS = 2**15
_DAMPING = 0.4
_MOST_SMOOTHING = 0.98


@dataclass(frozen=True)
class Diagnosis:
    noise: float
    """The features' median variance, over that of their strongest eighth of directions."""
    agreement: float
    """The correlation across an edge of what those directions hold beyond noise."""
    second_agreement: float
    """The same between two neighbours of one node."""

    @classmethod
    def measure(
        cls, graph: Graph, projected: np.ndarray, rows: np.ndarray, rng: np.random.Generator
    ) -> "Diagnosis":
        variances, directions = eigen(gram(to_float(projected[rows])))
        variances = variances[variances > 1e-6 * variances[0]]
        if not len(variances) or not graph.adjacency.nnz:
            return cls(0.0, 0.0, 0.0)
        strong = max(len(variances) // 8, 1)
        noise = min(float(np.median(variances) / variances[:strong].mean()), 0.95)

        def correlation(first: np.ndarray, second: np.ndarray) -> float:
            a, b = (
                multiply(to_float(projected[end]), directions[:, :strong])
                for end in (first, second)
            )
            size = np.sqrt(np.square(a).sum(dtype=np.float64) * np.square(b).sum(dtype=np.float64))
            if not size:
                return 0.0
            chance = 2 / np.sqrt(strong * min(len(first), graph.edge_count))  # two standard errors
            return float(
                np.clip(((a * b).sum(dtype=np.float64) / size - chance) / (1 - noise), 0, 1)
            )

        adjacency = graph.undirected()
        degrees = np.diff(adjacency.indptr)
        nodes = rng.choice(np.flatnonzero(degrees), min(_PAIRS, adjacency.nnz))
        counts, starts = degrees[nodes], adjacency.indptr[nodes]
        one = rng.integers(counts)
        another = (one + 1 + rng.integers(np.maximum(counts - 1, 1))) % counts
        first, second = adjacency.indices[starts + one], adjacency.indices[starts + another]
        return cls(
            noise, correlation(nodes, first), correlation(first[counts > 1], second[counts > 1])
        )

    @property
    def neighbours_differ(self) -> bool:
        """Whether a node resembles its neighbours' neighbours much more than its neighbours."""
        return self.second_agreement > 2 * self.agreement + 0.02

    @property
    def smoothing(self) -> float:
        """The share of a vector that comes from other nodes.

        As in a Wiener filter, its odds rise with the noise in a node's own features and with how
        well other nodes predict them. docs/methods.md says how the constants were set.
        """
        agreement = self.second_agreement if self.neighbours_differ else self.agreement
        odds = 0.35 + 20 * agreement * (self.noise / (1 - self.noise)) ** 1.25
        return min(odds / (1 + odds), _MOST_SMOOTHING)

    def mix(self, smoothing: float) -> HopMix:
        if not self.neighbours_differ or not smoothing:
            return HopMix(np.array([[1 - smoothing, *[smoothing / HOPS] * HOPS]]), damping=_DAMPING)
        # Odd hops would cancel a node's own features, so they get columns of their own.
        odd = np.arange(HOPS + 1) % 2 / (HOPS // 2)
        even = np.concatenate([[1 - smoothing], smoothing * odd[:-1]])
        return HopMix(np.stack([even, odd]), damping=_DAMPING, loop=0)
