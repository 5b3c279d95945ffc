"""Labels the unlabelled nodes, with a classifier trained on the labelled nodes' codes."""

import operator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from nodebits.codes.embedding import Embedding
from nodebits.errors import InputError
from nodebits.graph.ids import object_array
from nodebits.graph.labels import known_classes
from nodebits.runtime import progress
from nodebits.runtime.blocks import map_rows, sample_rows
from nodebits.runtime.threads import run_tasks, single_threaded_blas

_MOST_TRAINING_ROWS, _MOST_CHOOSING_ROWS = 100_000, 5000
_FOLDS = 5
_STRENGTHS = (0.3, 3, 30)  # logistic regression's C, for codes scaled to length 1


@dataclass
class Predictions:
    ids: np.ndarray
    labels: np.ndarray
    """A class for each id. Several classes of one node are joined by "|"."""
    confidences: np.ndarray
    micro_f1: list[float]
    """The score in each fold of a cross-validation on the labelled nodes."""
    trained_on: int

    def columns(self) -> dict[str, np.ndarray]:
        return {"id": self.ids, "label": self.labels, "confidence": self.confidences.round(4)}


def label_columns(
    classes: np.ndarray, chances: np.ndarray, several: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest labels, and their probability (with ``several``, that of the least sure)."""
    if not several:
        return classes[chances.argmax(axis=1)], chances.max(axis=1).astype(np.float64)
    labels = object_array("|".join(map(str, classes[row > 0.5])) for row in chances)
    return labels, np.maximum(chances, 1 - chances).min(axis=1).astype(np.float64)


def classify(codes: Embedding, labels: np.ndarray | None, random_state: int = 0) -> Predictions:
    """Logistic regression, whose strength is chosen by cross-validation."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import f1_score
    from sklearn.model_selection import KFold
    from sklearn.multiclass import OneVsRestClassifier

    rows, classes, targets = known_classes(labels, len(codes))
    rng = np.random.default_rng(random_state)
    kept = sample_rows(len(rows), _MOST_TRAINING_ROWS, rng)
    values, targets = np.asarray(codes.take(rows[kept]), np.float32), targets[kept]
    if len(values) < 4:
        raise InputError(f"Only {len(values)} nodes have a label, and at least 4 are needed.")
    scale = np.float32(1 / max(np.linalg.norm(values, axis=1).mean(), 1e-12))
    values *= scale

    def folds(rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        splitter = KFold(min(_FOLDS, len(rows)), shuffle=True, random_state=random_state)
        return [(rows[train], rows[test]) for train, test in splitter.split(rows)]

    def fitted(strength: float, train: np.ndarray) -> LogisticRegression:
        model = LogisticRegression(C=strength, max_iter=500, tol=3e-4)
        return (OneVsRestClassifier(model) if targets.ndim == 2 else model).fit(
            values[train], targets[train]
        )

    def score(strength: float, train: np.ndarray, test: np.ndarray) -> float:
        alike = np.all(targets[train] == targets[train[0]])
        guess = (
            targets[train[[0] * len(test)]]
            if alike
            else fitted(strength, train).predict(values[test])
        )
        return float(f1_score(targets[test], guess, average="micro", zero_division=0))

    def run(jobs: list[Any]) -> list[Any]:
        with single_threaded_blas():
            return run_tasks(operator.call, jobs)

    with progress.stage("Choosing the classifier's strength"):
        some = folds(sample_rows(len(values), _MOST_CHOOSING_ROWS, rng))
        trials = run([partial(score, strength, *fold) for strength in _STRENGTHS for fold in some])
        strength = _STRENGTHS[np.reshape(trials, (len(_STRENGTHS), -1)).mean(axis=1).argmax()]
    with progress.stage("Training the classifier"):
        every = np.arange(len(values))
        checks = [partial(score, strength, *fold) for fold in folds(every)]
        model, *scores = run([partial(fitted, strength, every), *checks])
    rest, chances = np.setdiff1d(np.arange(len(codes)), rows), np.empty((0, len(model.classes_)))
    if len(rest):
        chances = map_rows(
            lambda r: model.predict_proba(np.asarray(codes.take(r), np.float32) * scale),
            rest,
            size=8192,
        )
    predicted = label_columns(classes[model.classes_], chances, targets.ndim == 2)
    return Predictions(codes.ids[rest], *predicted, scores, len(values))
