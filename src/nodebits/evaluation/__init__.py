"""How good a method's codes are on a graph, beside what could be had for nothing.

docs/evaluation.md states the protocols. Scores are fractions from 0 to 1.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from nodebits.errors import check_choice, check_integer
from nodebits.evaluation.label_tasks import classification as classification
from nodebits.evaluation.label_tasks import free_retrieval, majority, node_splits
from nodebits.evaluation.label_tasks import retrieval as retrieval
from nodebits.evaluation.link_tasks import link_prediction as link_prediction
from nodebits.evaluation.link_tasks import link_results
from nodebits.evaluation.results import RAW, timed_fit
from nodebits.evaluation.results import Result as Result
from nodebits.evaluation.results import raw_features as raw_features
from nodebits.graph.core import Graph
from nodebits.graph.splits import EdgeSplit as EdgeSplit
from nodebits.graph.splits import split_edges as split_edges

TASKS = ("classification", "retrieval", "links")


def evaluate(
    models: Any,
    graph: Graph,
    tasks: Sequence[str] | None = None,
    *,
    train_share: float = 0.1,
    k: int = 10,
    split: str = "random",
    test_share: float = 0.1,
    test: Graph | None = None,
    repeats: int = 3,
    random_state: int = 0,
) -> list[Result]:
    """Score one unfitted model, or a dict of them by name, beside the free baselines.

    By default the tasks are all that the graph allows. No model sees a label or a hidden edge.
    ``test`` is a graph of the edges to find, in place of some that are hidden from ``graph``.
    """
    models = models if isinstance(models, Mapping) else {type(models).__name__: models}
    tasks = (
        [tasks]
        if isinstance(tasks, str)
        else tasks or (TASKS if graph.labels is not None and test is None else ["links"])
    )
    for task in tasks:
        check_choice("A task", task, TASKS)
    check_integer("repeats", repeats, 1)
    check_integer("k", k, 1)
    results = []
    if set(tasks) != {"links"}:
        raw = raw_features(graph)
        node_splits(graph.labels, graph.node_count, train_share, 1, 0)  # fail before the fitting
        fitted = {name: timed_fit(model, graph) for name, model in models.items()}
    if "classification" in tasks:
        settings = (train_share, repeats, random_state)
        for name, (codes, seconds) in (
            fitted | ({} if raw is None else {RAW: (raw, None)})
        ).items():
            results.append(_named(classification(codes, graph.labels, *settings), name, seconds))
        results.append(majority(graph, results[-1].protocol, *settings))
    if "retrieval" in tasks:
        for name, (codes, seconds) in fitted.items():
            results.append(
                _named(retrieval(codes, graph.labels, k, repeats, random_state), name, seconds)
            )
        results += free_retrieval(graph, raw, results[-1].protocol, k, random_state)
    if "links" in tasks:
        results += link_results(models, graph, test, split, test_share, k, repeats, random_state)
    return results


def _named(result: Result, method: str, seconds: float | None) -> Result:
    result.method, result.fit_seconds = method, seconds
    return result
