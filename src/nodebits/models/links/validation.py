"""Edges hidden inside the training graph, on which settings are chosen and the ranker learns."""

import tempfile
from dataclasses import dataclass

import numpy as np

from nodebits.graph.adjacency import Adjacency, pair_keys
from nodebits.runtime.aliases import Array
from nodebits.runtime.blocks import sample_rows
from nodebits.runtime.row_stores import Sharded
from nodebits.runtime.shards import stream_rows
from nodebits.search.link_index import Edges

_HIDDEN_SHARE, _MOST_HIDDEN_EACH = 0.15, 64
_MAIN_QUERIES, _OTHER_QUERIES = 7000, 1500


def readable_edges(adjacency: Adjacency) -> Edges:
    """Any row can be read from these. Shards are copied to a temporary file for that."""
    return Edges(adjacency.indptr, _in_one_piece(adjacency.indices), _in_one_piece(adjacency.data))


def _in_one_piece(values: Array) -> np.ndarray:
    if not isinstance(values, Sharded):
        return values
    with tempfile.TemporaryFile(dir=values.runner.scratch) as file:
        for piece in stream_rows(values):
            file.write(np.ascontiguousarray(piece).data)
        file.flush()
        return np.asarray(np.memmap(file, values.dtype))


@dataclass(frozen=True)
class HiddenEdges:
    pairs: np.ndarray
    keys: np.ndarray
    """The sorted ``pair_keys`` of the pairs, in both directions."""
    queries: list[np.ndarray]
    """For each kind, the sampled nodes that lost an edge."""

    @classmethod
    def draw(
        cls, edges: Edges, kinds: np.ndarray, main_kind: int, rng: np.random.Generator
    ) -> "HiddenEdges":
        """Hide a share of the edges of some random nodes of each kind."""
        is_linked, count = np.diff(edges.indptr) > 0, kinds.max() + 1
        sampled = []
        for kind in range(count):
            rows = np.flatnonzero(is_linked & (kinds == kind))
            most = _MAIN_QUERIES if kind == main_kind else _OTHER_QUERIES // (count - 1) + 1
            sampled.append(rows[sample_rows(len(rows), most, rng)])
        rows = np.concatenate(sampled)
        owners, entries = edges.entries(rows)
        ends = rows[owners], edges.indices[entries]
        keys, first = np.unique(pair_keys(np.minimum(*ends), np.maximum(*ends)), return_index=True)
        shares = np.minimum(_MOST_HIDDEN_EACH / edges.degrees(rows), _HIDDEN_SHARE)
        keys = keys[rng.random(len(keys)) < shares[owners[first]]]
        pairs = np.column_stack([keys >> 32, keys & 0xFFFFFFFF]).astype(np.int32)
        return cls.of(pairs, [rows[np.isin(rows, pairs)] for rows in sampled])

    @classmethod
    def of(cls, pairs: np.ndarray, queries: list[np.ndarray]) -> "HiddenEdges":
        both_ways = np.concatenate([pairs, pairs[:, ::-1]])
        return cls(pairs, np.sort(pair_keys(both_ways[:, 0], both_ways[:, 1])), queries)

    def counts(self, queries: np.ndarray) -> np.ndarray:
        """How many edges each query lost."""
        firsts = queries.astype(np.int64) << 32
        return np.searchsorted(self.keys, firsts + 2**32) - np.searchsorted(self.keys, firsts)

    def contains(self, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Which of each query's ``rows`` it lost an edge to."""
        wanted = pair_keys(queries[:, None], rows)
        return self.keys[np.searchsorted(self.keys, wanted).clip(max=len(self.keys) - 1)] == wanted


def ranking_gains(is_hit: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each query, the NDCG of its ranked results, given how many it could have found."""
    discounts = 1 / np.log2(np.arange(is_hit.shape[1] + 1) + 2)
    best = np.cumsum(discounts)[np.minimum(counts, is_hit.shape[1]).clip(1) - 1]
    return is_hit @ discounts[:-1] / best
