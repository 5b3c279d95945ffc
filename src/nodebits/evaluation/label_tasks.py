"""The tasks that use labels: classification and retrieval."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from nodebits.codes.embedding import Embedding
from nodebits.errors import check_integer, check_number
from nodebits.evaluation import metrics
from nodebits.evaluation.results import RAW, Result, bytes_per_node
from nodebits.graph.adjacency import as_dense
from nodebits.graph.core import Graph
from nodebits.graph.labels import known_classes
from nodebits.graph.splits import split_rows
from nodebits.runtime import progress
from nodebits.runtime.blocks import map_rows, sample_rows
from nodebits.runtime.threads import run_tasks, single_threaded_blas

MOST_LABELLED = 200_000  # more labelled nodes than this are sampled for classification
_MOST_RAW_COMPARISONS = 2 * 10**8


def node_splits(
    labels: Any, count: int, share: float, repeats: int, seed: int
) -> tuple[Any, Any, list[Any]]:
    check_number("train_share", share, 0.001, 0.999)
    rows, _, targets = known_classes(labels, count)
    rng = np.random.default_rng(seed)
    kept = sample_rows(len(rows), MOST_LABELLED, rng)
    splits = [
        split_rows(len(kept), [share], rng) for _ in range(check_integer("repeats", repeats, 1))
    ]
    return rows[kept], targets[kept], splits


def classification(
    codes: Any, labels: Any, train_share: float = 0.1, repeats: int = 10, random_state: int = 0
) -> Result:
    """Micro-F1 and macro-F1 of a linear SVM, over random splits of the labelled nodes.

    ``codes`` is an Embedding or a matrix, with the same rows as ``labels``.
    """
    rows, targets, splits = node_splits(labels, codes.shape[0], train_share, repeats, random_state)
    values = metrics.unit_columns(codes.take(rows) if isinstance(codes, Embedding) else codes[rows])

    def score(split: list[np.ndarray]) -> dict[str, float]:
        train, test = split
        predicted = metrics.svm_predictions(values[train], targets[train], values[test])
        return metrics.f1_scores(targets[test], predicted)

    with single_threaded_blas(), progress.stage("Classifying"):
        scores = run_tasks(score, splits)
    protocol = f"linear SVM on {100 * train_share:g}% of the labels"
    return Result("classification", protocol, "codes", bytes_per_node(codes)).add(scores)


def retrieval(
    codes: Embedding, labels: Any, k: int = 10, repeats: int = 3, random_state: int = 0
) -> Result:
    """Precision@k among the labelled nodes, with ties broken at random in each repeat."""
    rows, _, targets = known_classes(labels, len(codes))
    rng, labelled = np.random.default_rng(random_state), codes.take(rows)
    with progress.stage("Searching"):
        scores = [metrics.retrieval_precision(labelled, targets, k, rng) for _ in range(repeats)]
    result = Result("retrieval", f"the {k} nearest labelled nodes", "codes", codes.bytes_per_node)
    return result.add({f"precision@{k}": score} for score in scores)


def majority(graph: Graph, protocol: str, *settings: Any) -> Result:
    _, targets, splits = node_splits(graph.labels, graph.node_count, *settings)
    result = Result("classification", protocol, "majority class", 0)
    for train, test in splits:
        usual = (
            np.bincount(targets[train]).argmax()
            if targets.ndim == 1
            else targets[train].mean(axis=0) > 0.5
        )
        result.add([metrics.f1_scores(targets[test], np.full_like(targets[test], usual))])
    return result


def free_retrieval(graph: Graph, raw: Any, protocol: str, k: int, seed: int) -> list[Result]:
    rows, _, targets = known_classes(graph.labels, graph.node_count)
    rng, metric, k = np.random.default_rng(seed), f"precision@{k}", min(k, len(rows) - 1)
    queries = sample_rows(
        len(rows), min(metrics.MOST_QUERIES, max(_MOST_RAW_COMPARISONS // len(rows), 200)), rng
    )
    anyone = (queries[:, None] + rng.integers(1, len(rows), (len(queries), k))) % len(rows)
    chance = metrics.label_agreement(targets, queries, anyone)
    results = [Result("retrieval", protocol, "random nodes", 0).add([{metric: chance}])]
    if raw is not None:
        order = rng.permutation(len(rows))
        raw, targets = raw[rows[order]], targets[order]
        transposed = raw.T.tocsr() if sp.issparse(raw) else raw.T

        def nearest(block: np.ndarray) -> np.ndarray:
            cosines = raw[block] @ transposed
            cosines = as_dense(cosines)
            cosines[np.arange(len(block)), block] = -np.inf
            return np.argpartition(-cosines, k - 1, axis=1)[:, :k]

        found = map_rows(nearest, queries, size=max(2**22 // len(rows), 1))
        score = metrics.label_agreement(targets, queries, found)
        results.insert(
            0, Result("retrieval", protocol, RAW, bytes_per_node(raw)).add([{metric: score}])
        )
    return results
