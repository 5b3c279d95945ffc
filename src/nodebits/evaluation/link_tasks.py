"""Link prediction, on models that are refitted without the hidden edges."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from nodebits.errors import check_integer
from nodebits.evaluation import metrics
from nodebits.evaluation.results import RAW, Result, bytes_per_node, timed_fit
from nodebits.graph.core import Graph
from nodebits.graph.splits import EdgeSplit, split_edges
from nodebits.runtime.blocks import map_rows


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
    hidden = edge_splits(graph, split, test_share, validation_share, repeats, random_state)
    return link_results({"codes": model}, hidden, link_protocol(split, test_share), None)[0]


def link_protocol(split: str, share: float) -> str:
    return f"{100 * share:g}% of the edges hidden, {split} split"


def edge_splits(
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


def link_results(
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
            codes, seconds = timed_fit(model, hidden.train)
            scored[name] = (metrics.inner_products(codes, pairs), codes.bytes_per_node, seconds)
        if raw is not None:
            scored[RAW] = (_raw_cosines(raw, pairs), bytes_per_node(raw), None)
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
