"""A node's place in the graph, at a fine and a coarse scale, from its edges alone.

Every node starts from random signs that its id decides. Each hop replaces its vector by a mean
over its neighbours, centred and scaled to a fixed length, so nodes that share a neighbourhood
come to share a vector. A few hops give the fine scale. Some columns then go on for many more,
which is subspace iteration towards the walk's leading eigenvectors: the coarse scale.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np
import scipy.sparse as sp

from nodebits.features.algebra import eigen
from nodebits.features.neighbour_sample import NeighbourSample
from nodebits.features.propagation import ByteHop
from nodebits.features.structure import id_keys
from nodebits.graph.adjacency import Adjacency, edge_store
from nodebits.kernels import byte_rows
from nodebits.kernels.dense import unit_rows
from nodebits.runtime import progress
from nodebits.runtime.blocks import map_rows
from nodebits.runtime.rows import row_blocks
from nodebits.runtime.saved_forms import saved_as
from nodebits.runtime.shards import Broadcast, cut_like, map_shards
from nodebits.runtime.threads import run_tasks

FINE_WIDTH, COARSE_WIDTH = 96, 32
_ENTRY_SIZE = 40  # the root mean square of a row's bytes, which leaves room for 3.2 times as much
_WITNESSES, _SKETCH_ROWS = 2048, 512
_HOPS_BETWEEN_WHITENINGS = 4
_PROBE_WIDTH, _PROBE_HOPS, _PROBE_GROUPS = 16, 4, 8
_USUAL_COHERENCE, _USUAL_WORTH_EDGES = 0.3, 10  # what is assumed where few edges can be hidden


@dataclass(frozen=True)
class Keyed:
    """A symmetric adjacency, with random bits for each node that follow from its id."""

    adjacency: Adjacency
    keys: np.ndarray
    is_linked: np.ndarray
    witnesses: np.ndarray
    """The rows that means are taken over. They depend on the ids, and not on their order."""

    @classmethod
    def of(cls, adjacency: Adjacency, ids: np.ndarray, seed: int) -> "Keyed":
        keys, is_linked = byte_rows.scrambled(id_keys(ids), seed), np.diff(adjacency.indptr) > 0
        witnesses = np.flatnonzero(is_linked)
        if len(witnesses) > _WITNESSES:
            witnesses = witnesses[np.argpartition(keys[witnesses], _WITNESSES)[:_WITNESSES]]
        return cls(adjacency, keys, is_linked, np.sort(witnesses))

    def signs(self, width: int) -> np.ndarray:
        sizes = self.is_linked * np.int8(_ENTRY_SIZE)
        return map_rows(
            partial(_signs, width), cut_like(self.keys, self.adjacency), sizes, size=8192
        )

    def sketch(self, vectors: np.ndarray) -> np.ndarray:
        """R'V over the witnesses, where R has random signs that each one's id decides.

        The product of two graphs' sketches estimates V'W over the nodes that both have.
        """
        return _sketch_signs(self.keys[self.witnesses]).T @ vectors[self.witnesses]

    def variety(self, vectors: np.ndarray) -> float:
        """The vectors' effective rank over their width: near 1 if there are many small groups."""
        some = vectors[self.witnesses].astype(np.float32)
        moments = (some.T @ some).astype(np.float64)
        return float(moments.trace() ** 2 / max(np.square(moments).sum(), 1) / len(moments))

    def mean(self, vectors: np.ndarray) -> np.ndarray:
        total = byte_rows.column_sums(vectors[self.witnesses])
        return (total / max(len(self.witnesses), 1)).astype(np.float32)


@saved_as(
    "diffusion", "seed laziness fine_hops coarse_hops momentum whitening bearings witness_share"
)
@dataclass(frozen=True)
class Diffusion:
    seed: int
    laziness: float
    """The share that a node keeps. Without it, the two sides of a graph would swap for ever."""
    fine_hops: int
    coarse_hops: int = 0
    momentum: float = 0
    """As in Chebyshev iteration, a hop also moves away from the vector before the last."""
    whitening: float = 0
    """The power of their covariance that the coarse columns are divided by, now and then."""
    bearings: np.ndarray | None = None
    """The fitted graph's ``Keyed.sketch`` of its coarse vectors, which later ones are turned to."""
    witness_share: float = 1
    """A bound on the share of all keys, from the lowest, that the sketch took nodes from."""

    def fine(self, graph: Keyed) -> np.ndarray:
        with progress.stage("Finding neighbourhoods"):
            return self._hops(graph, graph.signs(FINE_WIDTH), self.fine_hops, 0)

    def further(self, graph: Keyed, fine: np.ndarray, hops: int) -> tuple["Diffusion", np.ndarray]:
        """The diffusion that takes this many more fine hops, and its vectors."""
        with progress.stage("Finding neighbourhoods"):
            return replace(self, fine_hops=self.fine_hops + hops), self._hops(graph, fine, hops, 0)

    def coarse(self, graph: Keyed, fine: np.ndarray) -> np.ndarray:
        vectors = map_rows(_coarse_columns, fine, size=8192)
        for done in range(0, self.coarse_hops, _HOPS_BETWEEN_WHITENINGS):
            hops = min(self.coarse_hops - done, _HOPS_BETWEEN_WHITENINGS)
            with progress.stage(f"Finding regions, hop {done + 1} of {self.coarse_hops}"):
                vectors = self._whitened(graph, self._hops(graph, vectors, hops, self.momentum))
        return self._turned(graph, vectors)

    def _turned(self, graph: Keyed, vectors: np.ndarray) -> np.ndarray:
        """So many hops end in a basis that a few new nodes would turn. This turns it back."""
        if self.bearings is None or np.array_equal(sketch := graph.sketch(vectors), self.bearings):
            return vectors
        left, _, right = np.linalg.svd(
            sketch.T.astype(np.float64) @ self.bearings + np.eye(COARSE_WIDTH)
        )
        step = partial(
            mapped_bytes, (left @ right).astype(np.float32), np.zeros(len(left), np.float32)
        )
        return map_rows(step, vectors, out=vectors, size=4096)

    def without(self, ids: np.ndarray) -> "Diffusion":
        """With what these nodes added to the bearings projected out of them."""
        if self.bearings is None:
            return self
        keys = byte_rows.scrambled(id_keys(ids), self.seed)
        if not len(keys := keys[keys / 2.0**64 <= self.witness_share]):
            return self
        if len(keys) >= _SKETCH_ROWS:
            return replace(self, bearings=None)
        signs = _sketch_signs(keys).T
        added = signs @ np.linalg.lstsq(signs, self.bearings, rcond=None)[0]
        return replace(self, bearings=self.bearings - added)

    def with_bearings(self, graph: Keyed, coarse: np.ndarray) -> "Diffusion":
        share = np.ceil(graph.keys[graph.witnesses].max(initial=0) / 2.0**44) / 2**20
        return replace(self, bearings=graph.sketch(coarse), witness_share=float(share))

    def _hops(self, graph: Keyed, vectors: np.ndarray, hops: int, momentum: float) -> np.ndarray:
        earlier, spare, mean = vectors, None, graph.mean(vectors)
        earlier_mean = mean
        for _ in range(hops):
            centre = mean - np.float32(momentum) * earlier_mean
            step = _hop(centre, self.laziness, momentum)
            edges = edge_store(graph.adjacency)
            moved = edges.map_neighbourhoods(step, vectors, vectors, earlier, out=spare)
            later = cast(np.ndarray, moved)
            if momentum:
                spare, earlier = None if earlier is vectors else earlier, vectors
            else:
                spare, earlier = vectors, later
            vectors, earlier_mean, mean = later, mean, graph.mean(later)
        return vectors

    def _whitened(self, graph: Keyed, vectors: np.ndarray) -> np.ndarray:
        """Stops the columns from all becoming the leading eigenvector, and rotates none."""
        some = vectors[graph.witnesses].astype(np.float64)  # sums of whole numbers are exact
        centre = graph.mean(vectors)
        variances, directions = eigen(some.T @ some - len(some) * np.outer(centre, centre))
        variances = np.maximum(variances / max(variances[0], 1), 1e-4)
        matrix = (directions * variances**-self.whitening) @ directions.T
        step = partial(
            mapped_bytes, matrix.astype(np.float32), (centre @ matrix).astype(np.float32)
        )
        return map_rows(step, vectors, out=vectors, size=4096)

    def of_part(self, graph: Keyed, stored: np.ndarray, absent_edges: np.ndarray) -> np.ndarray:
        """Vectors for part of a graph. A stored one stands in for a node's edges that are absent.

        So an old node with few other edges passes on what reaches it through the part.
        """
        vectors = np.where(stored.any(axis=1, keepdims=True), stored, graph.signs(stored.shape[1]))
        present = np.diff(graph.adjacency.indptr)
        kept = (absent_edges / np.maximum(absent_edges + present, 1)).astype(np.float32)[:, None]
        step, anchors = _hop(np.zeros(stored.shape[1], np.float32), self.laziness, 0), kept * stored
        # Without momentum, it takes more hops to reach as far.
        further = self.coarse_hops if stored.shape[1] == COARSE_WIDTH else self.coarse_hops // 4
        for _ in range(self.fine_hops + further):
            moved = step(graph.adjacency, vectors, vectors, vectors, None)
            vectors = np.rint(anchors + (1 - kept) * moved).astype(np.int8)
        return moved

    def coherence(self, graph: Keyed, sample: NeighbourSample) -> float:
        """How alike the two ends of a hidden edge become through the other edges, from 0 to 1."""
        groups = (graph.keys % np.uint64(_PROBE_GROUPS)).astype(np.int8)
        weights = map_shards(_hide_within, graph.adjacency, groups, Broadcast(groups))
        rest = edge_store(graph.adjacency).reweighted(weights)
        probe = Keyed(rest, graph.keys, graph.is_linked, graph.witnesses)
        vectors = self._hops(probe, graph.signs(_PROBE_WIDTH), _PROBE_HOPS, 0)
        is_hidden = groups[sample.starts] == groups[sample.neighbours]
        ends = np.unique([sample.starts[is_hidden], sample.neighbours[is_hidden]], axis=1)
        cosines = _cosines(vectors, *ends)
        total = cosines.sum() + _USUAL_COHERENCE * _USUAL_WORTH_EDGES
        return max(float(total / (len(cosines) + _USUAL_WORTH_EDGES)), 0.0)

    def persistence(self, fine: np.ndarray, sample: NeighbourSample) -> float:
        """How much of the fine vectors a further hop keeps: near 1 where walks spread slowly."""
        cosines = _cosines(fine, sample.starts[:_WITNESSES], sample.neighbours[:_WITNESSES])
        across = max(float(cosines.sum()) / max(len(cosines), 1), 0.0)
        return self.laziness + (1 - self.laziness) * across


def _cosines(vectors: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For the pairs in which both nodes have a vector."""
    left, right = unit_rows(vectors[first]), unit_rows(vectors[second])
    return np.einsum("ij,ij->i", left, right)[left.any(axis=1) & right.any(axis=1)]


def _signs(width: int, keys: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return byte_rows.random_signs(keys, sizes, width)


def _sketch_signs(keys: np.ndarray) -> np.ndarray:
    """Unrelated to the signs that the hops start from. Sums of bytes by them are exact."""
    return _signs(_SKETCH_ROWS, ~keys, np.ones(len(keys), np.int8)).astype(np.float32)


def _coarse_columns(fine: np.ndarray) -> np.ndarray:
    return fine[:, :COARSE_WIDTH]


def mapped_bytes(matrix: np.ndarray, centre: np.ndarray, block: np.ndarray) -> np.ndarray:
    length, one_kind = _ENTRY_SIZE * len(matrix) ** 0.5, np.zeros(len(block), np.int16)
    return byte_rows.centred_bytes(
        block.astype(np.float32) @ matrix, centre[None], one_kind, length
    )


def _hop(centre: np.ndarray, laziness: float, momentum: float) -> ByteHop:
    length = _ENTRY_SIZE * len(centre) ** 0.5
    return ByteHop(0, 1 - laziness, laziness, -momentum, length, centre)


def _hide_within(matrix: sp.csr_array, own_groups: np.ndarray, groups: np.ndarray) -> np.ndarray:
    weights = np.empty_like(matrix.data)

    def fill(rows: slice) -> None:
        edges = (matrix.indptr[rows.start : rows.stop + 1], matrix.indices, matrix.data)
        byte_rows.without_edges_within(*edges, own_groups[rows], groups, weights)

    run_tasks(fill, row_blocks(len(own_groups)))
    return weights
