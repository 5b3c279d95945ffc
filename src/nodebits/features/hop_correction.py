"""Undoes what one more hop does to a typical vector, so that a new node matches the old ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nodebits.features.diffusion import Keyed, mapped_bytes
from nodebits.features.propagation import Walk
from nodebits.kernels.dense import unit_rows
from nodebits.runtime.saved_forms import saved_as
from nodebits.runtime.shards import gather_rows

_RIDGE = 0.3  # times the mean variance; it pulls towards changing nothing
_FEWEST_ROWS = 256


@saved_as("hop_correction", "matrix centre")
@dataclass(frozen=True)
class HopCorrection:
    """A regression of fitted nodes' vectors on their neighbours' means.

    In a dense graph those means lean towards the hubs, and lose the weaker directions.
    """

    matrix: np.ndarray
    centre: np.ndarray

    @classmethod
    def fit(cls, graph: Keyed, vectors: np.ndarray) -> Self:
        rows, identity = graph.witnesses, np.eye(vectors.shape[1], dtype=np.float32)
        if len(rows) < _FEWEST_ROWS:
            return cls(identity, 0 * identity[0])
        own = vectors[rows].astype(np.float32)
        means = unit_rows(gather_rows(Walk(graph.adjacency, loop=0).at(rows).hop(vectors)))
        means *= np.linalg.norm(own, axis=1, keepdims=True)
        centred = means - means.mean(axis=0)
        moments = centred.T @ centred
        ridge = (_RIDGE * moments.diagonal().mean() + 1) * identity
        matrix = np.linalg.solve(moments + ridge, centred.T @ own + ridge)
        return cls(matrix, means.mean(axis=0) @ matrix - own.mean(axis=0))

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return mapped_bytes(self.matrix, self.centre, vectors)
