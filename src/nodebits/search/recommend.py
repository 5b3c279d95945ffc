"""Recommends links: a node's nearest codes, less itself and its present neighbours."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from nodebits.codes.embedding import Embedding
from nodebits.codes.hits import Hits
from nodebits.graph.core import Graph


def recommend_links(graph: Graph, codes: Embedding, k: int, allowed: Any, rows: np.ndarray) -> Hits:
    """In a graph with kinds, only nodes of another kind are recommended."""
    permitted = np.ones(len(codes), bool)
    if allowed is not None:
        permitted = np.isin(np.arange(len(codes)), codes.allowed_rows(allowed))
    groups: list[tuple[np.ndarray, Any]] = [(np.arange(len(rows)), allowed)]
    if graph.kinds is not None and len(rows):
        kinds = graph.kinds[rows]
        groups = [
            (np.flatnonzero(kinds == kind), permitted & (graph.kinds != kind))
            for kind in dict.fromkeys(kinds)
        ]
    results = [_unlinked(graph, codes, rows[queries], k, among) for queries, among in groups]
    shape = (len(rows), max(hits.rows.shape[1] for hits in results))
    found, distances = np.full(shape, -1), np.zeros(shape, results[0].distances.dtype)
    for (queries, _), hits in zip(groups, results, strict=True):
        width = hits.rows.shape[1]
        found[queries, :width], distances[queries, :width] = hits.rows, hits.distances
    return Hits.of_rows(codes.ids, found, distances, codes.ids[rows])


def _unlinked(graph: Graph, codes: Embedding, rows: np.ndarray, k: int, allowed: Any) -> Hits:
    itself = (np.ones(len(rows), np.float32), rows, np.arange(len(rows) + 1))
    skipped = graph.adjacency[rows] + sp.csr_array(itself, (len(rows), len(codes)))
    skipped.sort_indices()
    return codes.nearest(codes.take(rows), k, allowed, (skipped.indptr, skipped.indices))
