"""How good a method's codes are on a graph, beside what could be had for nothing.

docs/evaluation.md states the protocols. Scores are fractions from 0 to 1.
"""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodebits import metrics
from nodebits.adjacency import as_dense
from nodebits.embedding import Embedding
from nodebits.errors import check_choice, check_integer, check_number
from nodebits.features.encoder import FeatureEncoder
from nodebits.features.projection import Weighting
from nodebits.graph import Graph
from nodebits.kernels import progress
from nodebits.kernels.blocks import map_rows, sample_rows
from nodebits.kernels.threads import run_tasks, single_threaded_blas
from nodebits.labels import known_classes
from nodebits.splits import EdgeSplit as EdgeSplit
from nodebits.splits import split_edges as split_edges
from nodebits.splits import split_rows

TASKS = ("classification", "retrieval", "links")
MOST_LABELLED = 200_000  # more labelled nodes than this are sampled for classification
_MOST_RAW_COMPARISONS = 2 * 10**8
_RAW = "raw features"


@dataclass
class Result:
    """One method on one task, with each metric's score in every repeat."""

    task: str
    protocol: str
    method: str
    bytes_per_node: float | None
    fit_seconds: float | None = None
    scores: dict[str, list[float]] = field(default_factory=dict)

    def add(self, repeats: Iterable[Mapping[str, float]]) -> "Result":
        for scores in repeats:
            for metric, score in scores.items():
                self.scores.setdefault(metric, []).append(score)
        return self

    def mean(self, metric: str) -> float:
        return float(np.mean(self.scores[metric]))

    def spread(self, metric: str) -> float:
        """The standard deviation over the repeats."""
        return float(np.std(self.scores[metric]))

    def to_dict(self) -> dict[str, Any]:
        summary = {m: {"mean": self.mean(m), "std": self.spread(m)} for m in self.scores}
        return vars(self) | {"scores": summary, "repeats": len(next(iter(self.scores.values())))}


def _node_splits(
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
    rows, targets, splits = _node_splits(labels, codes.shape[0], train_share, repeats, random_state)
    values = metrics.unit_columns(codes.take(rows) if isinstance(codes, Embedding) else codes[rows])

    def score(split: list[np.ndarray]) -> dict[str, float]:
        train, test = split
        predicted = metrics.svm_predictions(values[train], targets[train], values[test])
        return metrics.f1_scores(targets[test], predicted)

    with single_threaded_blas(), progress.stage("Classifying"):
        scores = run_tasks(score, splits)
    protocol = f"linear SVM on {100 * train_share:g}% of the labels"
    return Result("classification", protocol, "codes", _bytes_per_node(codes)).add(scores)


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


def link_prediction(
    model: Any,
    graph: Graph,
    split: str = "random",
    test_share: float = 0.1,
    repeats: int = 3,
    random_state: int = 0,
    validation_share: float = 0.0,
) -> Result:
    """AUC, average precision, Hits@k and MRR of a clone of ``model``, refitted on each split."""
    hidden = _edge_splits(graph, split, test_share, validation_share, repeats, random_state)
    return _link_results({"codes": model}, hidden, _link_protocol(split, test_share), None)[0]


def evaluate(
    models: Any,
    graph: Graph,
    tasks: Sequence[str] | None = None,
    *,
    train_share: float = 0.1,
    k: int = 10,
    split: str = "random",
    test_share: float = 0.1,
    repeats: int = 3,
    random_state: int = 0,
) -> list[Result]:
    """Score one unfitted model, or a dict of them by name, beside the free baselines.

    By default the tasks are all that the graph allows. No model sees a label or a hidden edge.
    """
    models = models if isinstance(models, Mapping) else {type(models).__name__: models}
    tasks = (
        [tasks]
        if isinstance(tasks, str)
        else tasks or (TASKS if graph.labels is not None else ["links"])
    )
    for task in tasks:
        check_choice("A task", task, TASKS)
    check_integer("repeats", repeats, 1)
    check_integer("k", k, 1)
    raw, results = _raw_features(graph), []
    if set(tasks) != {"links"}:
        _node_splits(graph.labels, graph.node_count, train_share, 1, 0)  # fail before the fitting
        fitted = {name: _fit(model, graph) for name, model in models.items()}
    if "classification" in tasks:
        settings = (train_share, repeats, random_state)
        for name, (codes, seconds) in (
            fitted | ({} if raw is None else {_RAW: (raw, None)})
        ).items():
            results.append(_named(classification(codes, graph.labels, *settings), name, seconds))
        results.append(_majority(graph, results[-1].protocol, *settings))
    if "retrieval" in tasks:
        for name, (codes, seconds) in fitted.items():
            results.append(
                _named(retrieval(codes, graph.labels, k, repeats, random_state), name, seconds)
            )
        results += _free_retrieval(graph, raw, results[-1].protocol, k, random_state)
    if "links" in tasks:
        hidden = _edge_splits(graph, split, test_share, 0, repeats, random_state)
        results += _link_results(models, hidden, _link_protocol(split, test_share), raw, free=True)
    return results


def _named(result: Result, method: str, seconds: float | None) -> Result:
    result.method, result.fit_seconds = method, seconds
    return result


def _fit(model: Any, graph: Graph) -> tuple[Any, Any]:
    from sklearn.base import clone

    start = time.perf_counter()
    codes = clone(model).fit_transform(graph.replace(labels=None))
    return codes, time.perf_counter() - start


def _bytes_per_node(codes: Any) -> float:
    if isinstance(codes, Embedding):
        return codes.bytes_per_node
    return 8 * codes.nnz / codes.shape[0] if sp.issparse(codes) else 4 * codes.shape[1]


def _raw_features(graph: Graph) -> Any:
    """The encoded features as unit rows, with nothing from the edges."""
    if graph.features is None:
        return None
    with single_threaded_blas():
        encoder, inputs, sample = FeatureEncoder.fit(graph, np.random.default_rng(0), enough=0)
        return (
            None if sample is None else Weighting.fit(sample, False).apply(encoder.encode(inputs))
        )


def _majority(graph: Graph, protocol: str, *settings: Any) -> Result:
    _, targets, splits = _node_splits(graph.labels, graph.node_count, *settings)
    result = Result("classification", protocol, "majority class", 0)
    for train, test in splits:
        usual = (
            np.bincount(targets[train]).argmax()
            if targets.ndim == 1
            else targets[train].mean(axis=0) > 0.5
        )
        result.add([metrics.f1_scores(targets[test], np.full_like(targets[test], usual))])
    return result


def _free_retrieval(graph: Graph, raw: Any, protocol: str, k: int, seed: int) -> list[Result]:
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
            0, Result("retrieval", protocol, _RAW, _bytes_per_node(raw)).add([{metric: score}])
        )
    return results


def _link_protocol(split: str, share: float) -> str:
    return f"{100 * share:g}% of the edges hidden, {split} split"


def _edge_splits(
    graph: Graph, split: str, test: float, validation: float, repeats: int, seed: int
) -> Iterable[EdgeSplit]:
    rng = np.random.default_rng(seed)
    return (
        split_edges(graph, test, validation, split, rng)
        for _ in range(check_integer("repeats", repeats, 1))
    )


def _raw_cosines(raw: Any, pairs: np.ndarray) -> np.ndarray:
    return map_rows(
        lambda block: (raw[block[:, 0]] * raw[block[:, 1]]).sum(axis=1), pairs, size=8192
    )


def _link_results(
    models: Mapping[str, Any],
    splits: Iterable[EdgeSplit],
    protocol: str,
    raw: Any,
    free: bool = False,
) -> list[Result]:
    results: dict[str, Result] = {}
    for hidden in splits:
        pairs = np.concatenate([hidden.test_edges, hidden.test_non_edges])
        scored = {}
        for name, model in models.items():
            codes, seconds = _fit(model, hidden.train)
            scored[name] = (metrics.inner_products(codes, pairs), codes.bytes_per_node, seconds)
        if raw is not None:
            scored[_RAW] = (_raw_cosines(raw, pairs), _bytes_per_node(raw), None)
        if free and hidden.train.kinds is None:
            scored["Adamic-Adar"] = (
                metrics.adamic_adar(hidden.train.undirected(), pairs),
                None,
                None,
            )
        if free:
            degrees = np.diff(hidden.train.undirected().indptr).astype(np.float64)
            scored["degree product"] = (degrees[pairs].prod(axis=1), 4, None)
        for name, (scores, size, seconds) in scored.items():
            result = results.setdefault(name, Result("links", protocol, name, size, seconds))
            result.add([metrics.ranking_scores(*np.split(scores, 2))])
    return list(results.values())
