"""The one propagation that every method shares: a polynomial of the random walk, by Horner."""

from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np
import scipy.sparse as sp

from nodebits.graph.adjacency import Adjacency, edge_store
from nodebits.graph.core import Graph
from nodebits.kernels.byte_hop import WIDTHS, hop_bytes
from nodebits.kernels.dense import to_fixed, to_float
from nodebits.kernels.edges import damp_hubs
from nodebits.kernels.sparse import hop_rows
from nodebits.runtime import progress
from nodebits.runtime.aliases import Array, ArrayT
from nodebits.runtime.blocks import map_rows
from nodebits.runtime.rows import BLOCK_ROWS, aligned_empty, row_blocks
from nodebits.runtime.saved_forms import saved_as
from nodebits.runtime.shards import (
    Broadcast,
    cut_like,
    gather_rows,
    gather_shards,
    map_shards,
    split_columns,
)
from nodebits.runtime.threads import run_tasks

MAX_HOPS = 64


@dataclass(frozen=True)
class Walk:
    """S: the adjacency plus ``loop`` times the identity, with rows scaled to sum to 1."""

    adjacency: Adjacency
    loop: float = 1
    rows: np.ndarray | None = None
    """The nodes that the adjacency's rows stand for, if it holds only some."""

    def at(self, rows: np.ndarray) -> "Walk":
        return Walk(self.adjacency[rows], self.loop, rows)

    def hop(
        self,
        source: ArrayT,
        added: Array | None = None,
        added_share: float = 0,
        out: Array | None = None,
    ) -> ArrayT:
        """``(1 - added_share) S source + added_share added``. ``out`` must not be ``source``."""
        itself = source if self.rows is None else source[self.rows]
        own = (itself, itself if added is None else added)
        step = partial(_hop, (1.0 - added_share, float(added_share), float(self.loop)))
        edges = edge_store(self.adjacency)
        return cast(ArrayT, edges.map_neighbourhoods(step, source, *own, out=out))

    def damped(self, degrees: np.ndarray, power: float) -> "Walk":
        """Weigh neighbour j by (degree_j + 1)^-power, whatever the unit of the edge weights."""
        factors = (degrees + np.float32(1)) ** np.float32(-power)
        own = factors if self.rows is None else factors[self.rows]
        data = map_shards(_damped_weights, self.adjacency, own, Broadcast(factors))
        return Walk(edge_store(self.adjacency).reweighted(data), self.loop, self.rows)


@dataclass(frozen=True)
class ByteHop:
    """The step that ``map_neighbourhoods`` takes for int8 rows. ``hop_bytes`` has the equation."""

    loop: float
    hop_share: float
    own_share: float = 0
    added_share: float = 0
    length: float = 0
    centre: np.ndarray | None = None

    def __call__(
        self,
        matrix: sp.csr_array,
        source: np.ndarray,
        itself: np.ndarray,
        added: np.ndarray,
        out: np.ndarray | None,
    ) -> np.ndarray:
        assert source.shape[1] in WIDTHS
        source, itself, added = map(np.ascontiguousarray, (source, itself, added))
        target = aligned_empty(itself.shape, np.int8) if out is None else out
        centre = np.zeros(source.shape[1], np.float32) if self.centre is None else self.centre
        shares = (self.loop, self.hop_share, self.own_share, self.added_share, self.length)
        settings = tuple(map(np.float32, shares))

        def fill(rows: slice) -> None:
            edges = (matrix.indptr[rows.start : rows.stop + 1], matrix.indices, matrix.data)
            hop_bytes((*edges, source, itself[rows], added[rows], centre, target[rows]), settings)

        run_tasks(fill, row_blocks(len(target), 2 * BLOCK_ROWS))
        return target


def _hop(
    shares: tuple[float, float, float],
    matrix: sp.csr_array,
    source: np.ndarray,
    itself: np.ndarray,
    added: np.ndarray,
    out: np.ndarray | None,
) -> np.ndarray:
    if source.dtype == np.int8:
        hop_share, added_share, loop = shares
        return ByteHop(loop, hop_share, added_share=added_share)(matrix, source, itself, added, out)
    source, itself, added = map(np.ascontiguousarray, (source, itself, added))
    target = aligned_empty(itself.shape, itself.dtype) if out is None else out

    def fill(rows: slice) -> None:
        edges = (matrix.indptr[rows.start : rows.stop + 1], matrix.indices, matrix.data)
        hop_rows(*edges, source, itself[rows], added[rows], *shares, target[rows])

    run_tasks(fill, row_blocks(len(target)))
    return target


def _damped_weights(matrix: sp.csr_array, own: np.ndarray, factors: np.ndarray) -> np.ndarray:
    data = np.empty_like(matrix.data)

    def fill(rows: slice) -> None:
        indptr = matrix.indptr[rows.start : rows.stop + 1]
        damp_hubs(indptr, matrix.indices, matrix.data, own[rows], factors, data)

    run_tasks(fill, row_blocks(len(own)))
    return data


def directions(graph: Graph) -> list[sp.csr_array]:
    """The adjacency, and for a directed graph its transpose too."""
    return [graph.adjacency, graph.adjacency.T.tocsr()] if graph.directed else [graph.adjacency]


def neighbour_counts(graph: Graph) -> np.ndarray:
    counts = np.diff(graph.adjacency.indptr)
    if graph.directed:
        incoming = partial(np.bincount, minlength=len(counts))
        counts = sum(gather_shards(incoming, graph.adjacency.indices), counts)
    return counts.astype(np.float32)


def side_by_side(parts: list[ArrayT]) -> ArrayT:
    return parts[0] if len(parts) == 1 else map_rows(lambda *blocks: np.hstack(blocks), *parts)


@dataclass(frozen=True)
class Frozen:
    """Rows of a graph that a model already holds, with their stored messages and degrees."""

    rows: np.ndarray
    messages: np.ndarray
    degrees: np.ndarray


@saved_as("hop_mix", "weights maps damping loop")
@dataclass
class HopMix:
    """``Y = sum_k weights[k] S^k X maps[k]``, with weights that sum to 1.

    Horner's rule gives ``T_k = (w_k X + (w_k+1 + ...) S T_k+1) / (w_k + ...)`` and Y = T_0.
    T_1 is each node's *message*: all that a neighbour needs from it. There is one *channel* for
    each row of weights and each direction of a directed graph, and they stand side by side.
    """

    weights: np.ndarray
    """(rows, hops + 1)."""
    maps: np.ndarray | None = None
    """(channels, hops + 1, rank, width), with columns of length at most 1. None: identity."""
    damping: float | None = None
    loop: float = 1

    @classmethod
    def from_maps(cls, maps: np.ndarray) -> tuple["HopMix", float]:
        """The mix that gives ``sum_k S^k X maps[k] / scale`` within fixed point, and the scale."""
        sizes = np.linalg.norm(maps, axis=2).max(axis=(0, 2)) + 1e-30
        unit_maps = (maps / sizes[:, None, None]).astype(np.float32)
        return cls(sizes[None] / sizes.sum(), unit_maps), float(sizes.sum())

    def channels(
        self, graph: Graph, degrees: np.ndarray, rows: np.ndarray | None = None
    ) -> list[tuple[Walk, np.ndarray]]:
        """Each channel's walk, and the share that each of Horner's steps gives to X."""
        walks = [Walk(adjacency, self.loop) for adjacency in directions(graph)]
        if rows is not None:
            walks = [walk.at(rows) for walk in walks]
        if self.damping is not None:
            walks = [walk.damped(degrees, self.damping) for walk in walks]
        used = [np.trim_zeros(weights, "b") for weights in self.weights]
        return [(walk, w / np.cumsum(w[::-1])[::-1]) for walk in walks for w in used]

    def apply(
        self, graph: Graph, features: np.ndarray, frozen: Frozen | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Y and the messages, in fixed point.

        A frozen row's stored message stands in for those of its edges that the graph lacks.
        """
        degrees, features = neighbour_counts(graph), cut_like(features, graph.adjacency)
        if frozen is not None:
            degrees[frozen.rows] += frozen.degrees
        channels = self.channels(graph, degrees)
        mixed, messages = [], []
        for channel, (walk, shares) in enumerate(channels):
            last = len(shares) - 1
            current = previous = self._term(features, channel, last)
            for hop in reversed(range(last)):
                spare = previous if previous is not current and previous is not features else None
                with progress.stage(f"Propagating, hop {last - hop} of {last}"):
                    term = self._term(features, channel, hop)
                    previous, current = current, walk.hop(current, term, shares[hop], spare)
                if frozen is not None:
                    stored = np.hsplit(frozen.messages, len(channels))[channel]
                    absent = (frozen.degrees / (degrees[frozen.rows] + 1))[:, None]
                    current[frozen.rows] = np.rint(
                        absent * stored + (1 - absent) * current[frozen.rows]
                    )
            mixed.append(current)
            messages.append(previous)
        return side_by_side(mixed), side_by_side(messages)

    def hop_at(
        self, graph: Graph, rows: np.ndarray, source: np.ndarray, features: np.ndarray | None = None
    ) -> np.ndarray:
        """Some rows of ``S source``. With ``features``, and messages as the source, those of Y."""
        channels, parts = self.channels(graph, neighbour_counts(graph), rows), []
        sources = split_columns(source, [source.shape[1] // len(channels)] * len(channels))
        for channel, ((walk, shares), part) in enumerate(zip(channels, sources, strict=True)):
            if features is None:
                parts.append(walk.hop(part))
            else:
                parts.append(walk.hop(part, self._term(features[rows], channel, 0), shares[0]))
        return side_by_side(list(map(gather_rows, parts)))

    def _term(self, features: np.ndarray, channel: int, hop: int) -> np.ndarray:
        if self.maps is None:
            return features
        return map_rows(partial(_mapped, self.maps[channel, hop]), features)


def _mapped(matrix: np.ndarray, block: np.ndarray) -> np.ndarray:
    return to_fixed(to_float(block) @ matrix)


def sample_hops(walks: list[Walk], features: np.ndarray, hops: int, rows: np.ndarray) -> np.ndarray:
    """Some rows of ``S^k X`` for k = 0 to ``hops``, as (rows, hops + 1, directions, rank)."""
    sampled = np.empty((len(rows), hops + 1, len(walks), features.shape[1]), np.float32)
    for direction, walk in enumerate(walks):
        current, spare = cut_like(features, walk.adjacency), None
        for hop in range(hops + 1):
            if hop:
                with progress.stage(f"Sampling hop {hop} of {hops}"):
                    current, spare = walk.hop(current, out=spare), current if hop > 1 else None
            sampled[:, hop, direction] = to_float(current[rows])
    return sampled
