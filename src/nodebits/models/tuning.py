"""Chooses a method's settings by cross-validation inside the labels that are given."""

from typing import Any

import numpy as np
from sklearn.base import clone

from nodebits.codes.embedding import Embedding
from nodebits.errors import InputError
from nodebits.graph.core import Graph
from nodebits.graph.labels import known_classes, labels_by_id, mark_unlabelled
from nodebits.models.base import as_graph
from nodebits.runtime import progress
from nodebits.runtime.blocks import sample_rows
from nodebits.runtime.threads import single_threaded_blas

_MOST_LABELS = 10_000
_RIDGE = 0.5  # for codes scaled to length 1


def _held_out_errors(codes: Embedding, targets: np.ndarray) -> np.ndarray:
    """Each node's loss under a ridge classifier that was fitted on all the others."""
    from scipy.special import softmax
    from sklearn.linear_model import RidgeCV

    values = np.asarray(codes, np.float64)
    values /= max(np.linalg.norm(values, axis=1).mean(), 1e-12)
    truth = targets if targets.ndim == 2 else targets[:, None] == np.arange(targets.max() + 1)
    ridge = RidgeCV([_RIDGE], scoring=lambda *_: 0.0, store_cv_results=True).fit(
        values, truth * 1.0
    )
    scores = ridge.cv_results_[..., 0]
    if targets.ndim == 2:
        return np.square(scores - truth).mean(axis=1)
    # A softened error rate, which varies less between candidates than a count of mistakes.
    return 1 - softmax(20 * scores, axis=1)[truth]


def best_settings(model: Any, graph: Graph, y: Any) -> tuple[dict[str, Any], str]:
    """The candidate with the least loss, if it beats the model as it is by a standard error."""
    if not hasattr(model, "candidates"):
        raise InputError(f"{type(model).__name__} has no settings to tune.")
    rows, _, targets = known_classes(
        mark_unlabelled(labels_by_id(y, graph.ids), graph.node_count), graph.node_count
    )
    kept = sample_rows(len(rows), _MOST_LABELS, np.random.default_rng(0))
    candidates: list[dict[str, Any]] = [{}, *model.candidates()]
    losses = []
    for number, settings in enumerate(candidates):
        with (
            progress.stage(f"Trying settings {number + 1} of {len(candidates)}"),
            single_threaded_blas(),
        ):
            codes = clone(model).set_params(**settings).fit_transform(graph)
            losses.append(_held_out_errors(codes.take(rows[kept]), targets[kept]))
    gains = losses[0] - np.array(losses)
    best = int(np.argmax(gains.mean(axis=1) - gains.std(axis=1) / np.sqrt(len(kept))))
    chosen = (
        ", ".join(f"{name}={value:g}" for name, value in candidates[best].items()) or "no change"
    )
    return candidates[
        best
    ], f"Tuned on {len(kept):,} labels, over {len(candidates)} settings: {chosen}."


def tune(model: Any, graph: Any, y: Any = None) -> Any:
    """A fitted copy of ``model`` with the best of its candidate settings.

    ``y`` holds a label for each node and defaults to ``graph.labels``. None, NaN, a blank or -1
    marks an unlabelled node. Labels only choose among settings, and never enter the codes.
    """
    graph = as_graph(graph)
    settings, note = best_settings(model, graph, graph.labels if y is None else y)
    tuned = clone(model).set_params(**settings).fit(graph)
    tuned.summary_.append(note)
    return tuned
