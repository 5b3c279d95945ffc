"""Features from the edges alone, for graphs whose own features say little or nothing.

A node is described by log(1 + c p), where p is its chance of reaching each of some landmark
nodes on a short walk, relative to that landmark's share of all visits. This is a sample of
the columns of the matrix that DeepWalk factorises implicitly (Qiu et al., "Network Embedding
as Matrix Factorization", 2018).
"""

import zlib
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from nodebits.features.propagation import Walk, neighbour_counts
from nodebits.graph.core import Graph
from nodebits.graph.ids import IdIndex, as_integer, as_texts
from nodebits.kernels.dense import unit_rows
from nodebits.runtime import progress
from nodebits.runtime.blocks import map_rows
from nodebits.runtime.saved_forms import saved_as
from nodebits.runtime.shards import cut_like

_MOST_LANDMARKS, _FEWEST_LANDMARKS = 1024, 128
_LANDMARK_CELLS = 2**25  # nodes x landmarks, above which fewer landmarks are used
_CONTRAST = 100
_FINGERPRINT_WIDTH = 32
_FINGERPRINT_SIZE = 0.03


def id_keys(ids: np.ndarray) -> np.ndarray:
    """An int64 for each id, which is the same whether a whole number is held as text or not."""
    if ids.dtype != object:
        return ids
    texts = ids.tolist()
    keys = np.fromiter(map(zlib.crc32, map(str.encode, texts)), np.int64, len(texts))
    for row in [row for row, text in enumerate(texts) if text[:1] <= "9"]:
        if (number := as_integer(texts[row])) is not None:
            keys[row] = number
    return keys


@saved_as("landmarks", "ids scales seed window")
@dataclass(frozen=True)
class Landmarks:
    """The landmarks are kept by id, so a later graph must use the same ids."""

    ids: np.ndarray
    scales: np.ndarray
    seed: int
    window: int
    """The length of the walks."""

    @classmethod
    def fit(cls, graph: Graph, window: int, rng: np.random.Generator) -> "Landmarks":
        nodes = graph.node_count
        count = min(np.clip(_LANDMARK_CELLS // nodes, _FEWEST_LANDMARKS, _MOST_LANDMARKS), nodes)
        visits = neighbour_counts(graph).astype(np.float64) + 1e-3
        rows = np.sort(rng.choice(nodes, count, replace=False, p=visits / visits.sum()))
        scales = _CONTRAST * visits.sum() / np.maximum(visits[rows], 1)
        return cls(graph.ids[rows], scales.astype(np.float32), int(rng.integers(2**32)), window)

    @property
    def width(self) -> int:
        return len(self.ids) + _FINGERPRINT_WIDTH

    def without(self, ids: np.ndarray) -> "Landmarks":
        """A blank, which is no node's id, takes the place of each of these landmarks."""
        gone = IdIndex(ids).find(self.ids) >= 0
        if not gone.any():
            return self
        return replace(self, ids=np.where(gone, "", as_texts(self.ids)), scales=self.scales * ~gone)

    def rows_in(self, graph: Graph) -> np.ndarray:
        return IdIndex(graph.ids).find(self.ids)

    def describe(self, graph: Graph) -> np.ndarray:
        """(nodes, width) features."""
        walk = Walk(graph.undirected()).damped(neighbour_counts(graph), 0)
        rows, places = self.rows_in(graph), np.full(graph.node_count, -1, np.int16)
        places[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
        start = map_rows(self._start, cut_like(graph.ids, graph.adjacency), places)
        # Horner's rule for the mean of S^0 to S^window, followed by one more step.
        current, spare = start, None
        for step in range(1, self.window + 1):
            with progress.stage(f"Walking, step {step} of {self.window}"):
                share = 1 / (step + 1) if step < self.window else 0
                current, spare = (
                    walk.hop(current, start, share, spare),
                    current if step > 1 else None,
                )
        return map_rows(partial(_compress, len(self.ids)), current, out=current)

    def _start(self, ids: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Each landmark's own visit, and +-1 fingerprints for nodes that no landmark reaches."""
        mixed = id_keys(ids).astype(np.uint64) + np.uint64(self.seed)
        for _ in range(3):  # multiply and fold, so that neighbouring ids share no bits
            mixed *= np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(29)
        block = np.zeros((len(ids), self.width), np.float32)
        bits = mixed[:, None] >> np.arange(_FINGERPRINT_WIDTH, dtype=np.uint64) & np.uint64(1)
        block[:, len(self.ids) :] = np.where(bits, 1, -1)
        rows = np.flatnonzero(places >= 0)
        block[rows, places[rows]] = self.scales[places[rows]]
        return block


def _compress(landmarks: int, block: np.ndarray) -> np.ndarray:
    reach = unit_rows(np.log1p(block[:, :landmarks]))
    fingerprints = unit_rows(np.ascontiguousarray(block[:, landmarks:]))
    size = np.where(reach.any(axis=1), np.float32(_FINGERPRINT_SIZE), np.float32(1))
    return np.hstack([reach, size[:, None] * fingerprints])
