"""A supervised model's predictions as the table that commands write, and their score on a test."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from nodebits.graph.ids import as_text, object_array
from nodebits.graph.labels import labelled_rows
from nodebits.models.label_scores import score_predictions

Forecast: TypeAlias = Callable[[np.ndarray, Callable[[np.ndarray], np.ndarray]], np.ndarray]
"""``forecast(rows, keep)`` gives ``keep(predictions)`` for some rows of one graph.

Predictions are a probability for each class, or one column of numbers. ``keep`` may see a block
of rows at a time, so that all the probabilities of thousands of classes never exist at once.
"""
MOST_PROBABILITY_COLUMNS = 10
_MOST_SCORED_CELLS = 2**25


def as_they_are(predictions: np.ndarray) -> np.ndarray:
    return predictions


def _likeliest(chances: np.ndarray) -> np.ndarray:
    return np.column_stack([chances.argmax(axis=1), chances.max(axis=1)])


def prediction_columns(
    forecast: Forecast, rows: np.ndarray, classes: np.ndarray | None, several: bool
) -> dict[str, np.ndarray]:
    """``label``, and for classes its ``confidence`` and, if they are few, each one's probability.

    ``several`` labels of a node are joined by "|", with the confidence of the least sure.
    """
    if classes is None:
        return {"label": forecast(rows, as_they_are)[:, 0]}
    is_few = len(classes) <= MOST_PROBABILITY_COLUMNS
    chances = forecast(rows, as_they_are if is_few or several else _likeliest)
    if several:
        labels = object_array("|".join(map(str, classes[row > 0.5])) for row in chances)
        confidences = np.maximum(chances, 1 - chances).min(axis=1)
    else:
        places, confidences = (_likeliest(chances) if is_few else chances).T
        labels = classes[places.astype(np.int64)]
    columns = {"label": labels, "confidence": confidences.astype(np.float64).round(4)}
    if is_few:  # with more digits, since people sort by a rare class's
        titles = (f"probability_{as_text(name)}" for name in classes.tolist())
        columns |= dict(zip(titles, chances.T.astype(np.float64).round(6), strict=True))
    return columns


def lines_on_test(
    forecast: Forecast,
    labels: np.ndarray,
    is_test: np.ndarray,
    classes: np.ndarray | None,
    usual: np.ndarray,
) -> list[str]:
    """The score on the test nodes that have a label, in words."""
    rows = labelled_rows(labels)
    rows = rows[is_test[rows]]
    if not len(rows):
        return []
    rows = rows[:: -(-len(rows) * len(usual) // _MOST_SCORED_CELLS)]
    predicted = forecast(rows, as_they_are)
    return score_predictions(labels[rows], predicted, classes, usual).lines("test nodes")
