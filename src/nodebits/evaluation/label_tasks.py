"""The tasks that use labels: classification and retrieval."""

import numpy as np
from numpy.typing import ArrayLike

from nodebits.codes.embedding import Embedding
from nodebits.errors import check_integer, check_number
from nodebits.evaluation import metrics
from nodebits.evaluation.label_propagation import MOST_WORK, propagate_labels
from nodebits.evaluation.results import RAW, Result, bytes_per_node
from nodebits.graph.adjacency import as_dense
from nodebits.graph.core import Graph
from nodebits.graph.labels import known_classes
from nodebits.graph.splits import split_rows
from nodebits.runtime import progress
from nodebits.runtime.aliases import Matrix
from nodebits.runtime.blocks import map_rows, sample_rows
from nodebits.runtime.threads import run_tasks, single_threaded_blas

MOST_LABELLED = 200_000  # more labelled nodes than this are sampled for classification
_MOST_RAW_COMPARISONS = 2 * 10**8


def node_splits(
    labels: ArrayLike | None, count: int, share: float, repeats: int, seed: int
) -> tuple[np.ndarray, np.ndarray, list[list[np.ndarray]]]:
    check_number("train_share", share, 0.001, 0.999)
    rows, _, targets = known_classes(labels, count)
    rng = np.random.default_rng(seed)
    kept = sample_rows(len(rows), MOST_LABELLED, rng)
    splits = [
        split_rows(len(kept), [share], rng) for _ in range(check_integer("repeats", repeats, 1))
    ]
    return rows[kept], targets[kept], splits


def classification(
    codes: Embedding | Matrix,
    labels: ArrayLike | None,
    train_share: float = 0.1,
    repeats: int = 10,
    random_state: int = 0,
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
    codes: Embedding,
    labels: ArrayLike | None,
    k: int = 10,
    repeats: int = 3,
    random_state: int = 0,
    queries: int = metrics.MOST_QUERIES,
) -> Result:
    """Precision@k among the labelled nodes, with ties broken at random in each repeat."""
    rows, _, targets = known_classes(labels, len(codes))
    rng, labelled = np.random.default_rng(random_state), codes.take(rows)
    with progress.stage("Searching"):
        scores = [
            metrics.retrieval_precision(labelled, targets, k, rng, queries) for _ in range(repeats)
        ]
    result = Result("retrieval", f"the {k} nearest labelled nodes", "codes", codes.bytes_per_node)
    return result.add({f"precision@{k}": score} for score in scores)


def free_classification(
    graph: Graph, protocol: str, share: float, repeats: int, seed: int
) -> list[Result]:
    """Label propagation and the majority class, on the splits that ``classification`` uses."""
    rows, targets, splits = node_splits(graph.labels, graph.node_count, share, repeats, seed)
    spread = Result("classification", protocol, "label propagation", None, free=True)
    result = Result("classification", protocol, "majority class", 0, free=True)
    classes = targets.max() + 1 if targets.ndim == 1 else targets.shape[1]
    is_affordable = (graph.adjacency.nnz + graph.node_count) * int(classes) <= MOST_WORK
    if not is_affordable:
        progress.tell(f"Skipped label propagation: {classes:,} classes are too many at this size.")
    for train, test in splits:
        if is_affordable and graph.edge_count:
            with progress.stage("Propagating labels"):
                predicted = propagate_labels(graph, rows[train], targets[train], rows[test])
            spread.add([metrics.f1_scores(targets[test], predicted)])
        usual = (
            np.bincount(targets[train]).argmax()
            if targets.ndim == 1
            else targets[train].mean(axis=0) > 0.5
        )
        result.add([metrics.f1_scores(targets[test], np.full_like(targets[test], usual))])
    return [spread, result] if spread.scores else [result]


def free_retrieval(
    graph: Graph,
    raw: Matrix | None,
    protocol: str,
    k: int,
    seed: int,
    queries: int = metrics.MOST_QUERIES,
) -> list[Result]:
    rows, _, targets = known_classes(graph.labels, graph.node_count)
    rng, metric, k = np.random.default_rng(seed), f"precision@{k}", min(k, len(rows) - 1)
    asked = sample_rows(len(rows), min(queries, max(_MOST_RAW_COMPARISONS // len(rows), 200)), rng)
    anyone = (asked[:, None] + rng.integers(1, len(rows), (len(asked), k))) % len(rows)
    chance = metrics.label_agreement(targets, asked, anyone)
    results = [Result("retrieval", protocol, "random nodes", 0, free=True).add([{metric: chance}])]
    if raw is not None:
        order = rng.permutation(len(rows))
        shuffled, targets = raw[rows[order]], targets[order]
        transposed = shuffled.T if isinstance(shuffled, np.ndarray) else shuffled.T.tocsr()

        def nearest(block: np.ndarray) -> np.ndarray:
            cosines = as_dense(shuffled[block] @ transposed)
            cosines[np.arange(len(block)), block] = -np.inf
            return np.argpartition(-cosines, k - 1, axis=1)[:, :k]

        found = map_rows(nearest, asked, size=max(2**22 // len(rows), 1))
        score = metrics.label_agreement(targets, asked, found)
        results.insert(
            0,
            Result("retrieval", protocol, RAW, bytes_per_node(raw), free=True).add(
                [{metric: score}]
            ),
        )
    return results
