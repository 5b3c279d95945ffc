"""The free baseline for labels that uses edges alone (Zhou et al., "Learning with Local and Global
Consistency", 2003, with the random walk in place of the symmetric normalisation).
"""

import numpy as np

from nodebits.features.propagation import Walk
from nodebits.graph.core import Graph
from nodebits.models.predictor.surroundings import smoothed
from nodebits.runtime.rows import row_blocks

_HOPS, _RESTART = 20, 0.1
_CLASSES_AT_ONCE = 64
MOST_WORK = 4e9
"""Entries and nodes times classes, beyond which this baseline is no longer free."""


def spread_values(
    graph: Graph, known: np.ndarray, train: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """The ``test`` rows of ``F = (1 - restart) S F + restart Y``, repeated from F = Y."""
    start = np.zeros((graph.node_count, known.shape[1]), np.float32)
    start[train] = known
    return smoothed(Walk(graph.undirected(), loop=0), start, 1 - _RESTART, _HOPS)[test]


def propagate_labels(
    graph: Graph, train: np.ndarray, targets: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """Labels for the ``test`` rows, from the ``targets`` of the ``train`` rows.

    A node that no label reaches gets the usual one.
    """

    def spread(known: np.ndarray) -> np.ndarray:
        return spread_values(graph, known, train, test)

    if targets.ndim == 2:
        votes = spread(2.0 * targets - 1)
        return np.where(votes == 0, targets.mean(axis=0) > 0.5, votes > 0).astype(targets.dtype)
    counts = np.bincount(targets)
    best, predicted = np.zeros(len(test), np.float32), np.full(len(test), counts.argmax())
    for block in row_blocks(len(counts), _CLASSES_AT_ONCE):
        scores = spread(targets[:, None] == np.arange(block.start, block.stop))
        predicted = np.where(
            scores.max(axis=1) > best, block.start + scores.argmax(axis=1), predicted
        )
        best = np.maximum(best, scores.max(axis=1))
    return predicted
