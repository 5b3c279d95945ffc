"""Scores for codes: of labels predicted from them, of their neighbours, and of ranked links."""

import warnings
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodebits.codes.embedding import Embedding
from nodebits.kernels.edges import shared_neighbour_sums
from nodebits.runtime.blocks import map_rows, sample_rows
from nodebits.runtime.threads import run_tasks

MOST_QUERIES = 20_000  # retrieval scores are estimated from this many nodes of a larger graph
HITS_AT = (10, 100)
_SVM_C = 5


def unit_columns(values: Any) -> Any:
    from sklearn.preprocessing import normalize

    return normalize(values if sp.issparse(values) else np.asarray(values, np.float64), axis=0)


def svm_predictions(train: Any, targets: np.ndarray, test: Any) -> np.ndarray:
    """One-vs-rest linear SVM with squared hinge loss and C = 5, as the papers use."""
    from sklearn.svm import LinearSVC

    def fit_predict(column: np.ndarray) -> np.ndarray:
        if np.all(column == column[0]):
            return np.full(test.shape[0], column[0])
        # The primal solver draws no random numbers, so it is safe on several threads.
        return LinearSVC(C=_SVM_C, dual=False).fit(train, column).predict(test)

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        if targets.ndim == 1:
            return fit_predict(targets)
        return np.column_stack(run_tasks(fit_predict, list(targets.T)))


def svm_margins(train: Any, targets: np.ndarray, test: Any, classes: int) -> np.ndarray:
    """(test nodes, classes) of the same SVM, and far below 0 for a class that it never saw."""
    from sklearn.svm import LinearSVC

    margins, seen = np.full((test.shape[0], classes), -1e3), np.unique(targets)
    margins[:, seen] = 0
    if len(seen) > 1:
        found = LinearSVC(C=_SVM_C, dual=False).fit(train, targets).decision_function(test)
        margins[:, seen] = found if found.ndim == 2 else np.column_stack([-found, found])
    return margins


def f1_scores(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    from sklearn.metrics import f1_score

    return {
        f"{average}_f1": float(f1_score(truth, predicted, average=average, zero_division=0))
        for average in ("micro", "macro")
    }


def retrieval_precision(
    codes: Embedding, targets: np.ndarray, k: int, rng: np.random.Generator, most: int
) -> float:
    """The share of a node's k nearest others that share a label with it, ties broken at random."""
    order = rng.permutation(len(codes))
    shuffled, targets = codes.take(order), targets[order]
    queries = sample_rows(len(codes), most, rng)
    found = shuffled.nearest(
        shuffled.take(queries), k, None, (np.arange(len(queries) + 1), queries)
    )
    return label_agreement(targets, queries, found.rows)


def label_agreement(targets: np.ndarray, queries: np.ndarray, found: np.ndarray) -> float:
    """A missing result, which is row -1, counts as wrong."""
    if targets.ndim == 1:
        agrees = targets[found] == targets[queries, None]
    else:
        agrees = (targets[found] & targets[queries, None]).any(axis=2)
    return float(np.sum(agrees & (found >= 0)) / max(found.size, 1))


def inner_products(codes: Embedding, pairs: np.ndarray) -> np.ndarray:
    def products(block: np.ndarray) -> np.ndarray:
        first, second = (np.asarray(codes.take(end), np.float32) for end in block.T)
        return np.einsum("ij,ij->i", first, second)

    return map_rows(products, pairs, size=8192)


def adamic_adar(adjacency: sp.csr_array, pairs: np.ndarray) -> np.ndarray:
    """The sum of 1 / log(degree) over each pair's common neighbours, in a symmetric adjacency."""
    worth = 1 / np.log(np.maximum(np.diff(adjacency.indptr), 2))
    return map_rows(
        lambda b: shared_neighbour_sums(adjacency.indptr, adjacency.indices, worth, b), pairs
    )


def ranking_scores(positive: np.ndarray, negative: np.ndarray) -> dict[str, float]:
    """Each hidden edge is ranked against all the non-edges, with ties broken at random."""
    from sklearn.metrics import average_precision_score

    ordered = np.sort(negative)
    below, not_above = (np.searchsorted(ordered, positive, side) for side in ("left", "right"))
    above, tied = len(ordered) - not_above, not_above - below
    harmonic = np.concatenate([[0], np.cumsum(1 / np.arange(1, len(ordered) + 2))])
    truth = np.repeat([1, 0], [len(positive), len(negative)])
    return {
        "auc": float(np.mean(below + tied / 2) / len(ordered)),
        "average_precision": float(
            average_precision_score(truth, np.concatenate([positive, negative]))
        ),
        # A tied edge takes each rank from above + 1 to above + tied + 1 with equal chance.
        **{f"hits@{k}": float(np.mean(np.clip((k - above) / (tied + 1), 0, 1))) for k in HITS_AT},
        "mrr": float(np.mean((harmonic[above + tied + 1] - harmonic[above]) / (tied + 1))),
    }
