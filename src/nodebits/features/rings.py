"""Each node's features beside the mean features of its rings: the nodes at each exact distance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodebits.features.algebra import multiply
from nodebits.graph.adjacency import as_dense
from nodebits.kernels.ring_search import sample_rings
from nodebits.runtime import progress
from nodebits.runtime.blocks import map_rows, sample_rows
from nodebits.runtime.rows import row_blocks
from nodebits.runtime.saved_forms import saved_as
from nodebits.runtime.threads import run_tasks

EXACT_RING_EDGES, EXACT_ROW_EDGES = 2**18, 4096
BOUNDED_RING_EDGES, BOUNDED_SAMPLES = 256, 32
_EXACT_WORK, _EXACT_WORK_A_NODE = 2**30, 2**12
"""Edges that exact rings may read: in all, or else for each node (a third of an epoch's time)."""
_SAMPLED_VALUES = 2**15  # by default, a ring's sample holds about this many feature values


@saved_as("ring_sampler", "depth samples ring_limit by_walk seed")
@dataclass
class RingSampler:
    depth: int
    samples: int
    ring_limit: int
    by_walk: bool
    seed: int

    @classmethod
    def fit(
        cls,
        adjacency: sp.csr_array,
        rows: np.ndarray,
        depth: int,
        samples: int | None,
        width: int,
        by_walk: bool,
        rng: np.random.Generator,
    ) -> "RingSampler":
        """Exact rings if a probe of the training rows shows that they are affordable."""
        usual = int(np.clip(_SAMPLED_VALUES // width, BOUNDED_SAMPLES, 1024))
        sampler = cls(depth, samples or usual, EXACT_RING_EDGES, by_walk, int(rng.integers(2**31)))
        probe = rows[sample_rows(len(rows), 64, rng)]
        read = sampler._search(adjacency, probe)[-1] / len(probe)
        if read > max(_EXACT_WORK / len(rows), _EXACT_WORK_A_NODE):
            sampler.ring_limit, sampler.samples = BOUNDED_RING_EDGES, samples or BOUNDED_SAMPLES
        return sampler

    def _search(self, adjacency: sp.csr_array, rows: np.ndarray) -> tuple[Any, ...]:
        limits = (self.samples, self.ring_limit, min(self.ring_limit, EXACT_ROW_EDGES))
        edges = (adjacency.indptr, adjacency.indices, adjacency.data)
        return sample_rings(
            *edges, rows.astype(np.int64), self.depth, *limits, self.by_walk, self.seed
        )

    def rings(self, adjacency: sp.csr_array, rows: np.ndarray) -> tuple[sp.csr_array, np.ndarray]:
        """The matrix whose row ``depth * i + k`` averages ring k + 1 of ``rows[i]``, and sizes."""
        starts, members, shares, sizes, _ = self._search(adjacency, rows)
        matrix = sp.csr_array(
            (shares, members, starts.astype(np.int32)), (len(sizes), adjacency.shape[0])
        )
        return matrix, sizes.reshape(len(rows), self.depth)

    def means(self, adjacency: sp.csr_array, features: Any, rows: np.ndarray) -> "RingMeans":
        size = max(256, adjacency.shape[0] // 256)  # a search clears an array as long as the graph
        sizes = np.empty((len(rows), self.depth), np.float32)

        def block_means(block: Any) -> Any:
            averages, sizes[block] = self.rings(adjacency, rows[block])
            if sp.issparse(features):
                return (averages @ features).reshape((len(rows[block]), -1)).tocsr()
            return multiply(averages, features).reshape(len(rows[block]), -1).astype(np.float16)

        with progress.stage("Sampling rings"):
            if sp.issparse(features):
                means = sp.vstack(run_tasks(block_means, row_blocks(len(rows), size)), "csr")
            else:
                means = map_rows(block_means, np.arange(len(rows)), size=size)
        return RingMeans(features[rows], means, sizes)


@dataclass(frozen=True)
class RingMeans:
    """Sparse features stay sparse here. Only a batch is ever dense."""

    own: Any
    means: Any
    sizes: np.ndarray

    def batch(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Own features (batch, width), ring means (batch, depth, width) and ring sizes."""
        own, means = (as_dense(m[places]) for m in (self.own, self.means))
        return own, means.reshape(len(places), self.sizes.shape[1], -1), self.sizes[places]
