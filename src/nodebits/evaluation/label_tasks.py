"""The tasks that use labels: classification and retrieval."""

import numpy as np
from numpy.typing import ArrayLike

from nodebits.codes.embedding import Embedding
from nodebits.evaluation import metrics
from nodebits.evaluation.label_trial import LabelTrial
from nodebits.evaluation.results import RAW, Result, bytes_per_node
from nodebits.graph.adjacency import as_dense
from nodebits.graph.core import Graph
from nodebits.graph.labels import known_classes
from nodebits.runtime import progress
from nodebits.runtime.aliases import Matrix
from nodebits.runtime.blocks import map_rows, sample_rows

_MOST_RAW_COMPARISONS = 2 * 10**8


def classification(
    codes: Embedding | Matrix,
    labels: ArrayLike | None,
    train_share: float = 0.1,
    repeats: int = 10,
    random_state: int = 0,
) -> Result:
    """Micro-F1 and macro-F1 of a linear SVM, over random splits of the labelled nodes.

    ROC-AUC and average precision come first where one class has most of the nodes.
    ``codes`` is an Embedding or a matrix, with the same rows as ``labels``.
    """
    trial = LabelTrial.of_classes(labels, codes.shape[0], train_share, repeats, random_state)
    return trial.of_codes(codes)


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
