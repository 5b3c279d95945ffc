"""Boosted trees for any kind of target, with logits in the target's columns."""

from dataclasses import dataclass

import numpy as np

from nodebits.models.predictor.target import CLASSES, NUMBER, Target
from nodebits.models.trees import Trees
from nodebits.runtime.saved_forms import saved_as

_ABSENT = -12.0  # the logit of a class that no training row has


@saved_as("boosted", "forests columns outputs")
@dataclass(frozen=True)
class Boosted:
    forests: list[Trees]
    columns: np.ndarray
    """The logit that each of the forests' outputs gives."""
    outputs: int

    @classmethod
    def fit(
        cls,
        target: Target,
        inputs: np.ndarray,
        values: np.ndarray,
        watched: tuple[np.ndarray, np.ndarray] | None,
        **settings: float,
    ) -> "Boosted":
        """Boosting stops when the ``watched`` inputs and values no longer gain."""
        is_class = target.kind == CLASSES
        columns = np.unique(values) if is_class else np.arange(target.outputs)

        def wanted(some: np.ndarray) -> np.ndarray:
            return some[:, None] if is_class else target.truth(some)

        # scikit-learn cannot bin a column that is empty throughout.
        inputs = np.where(np.isnan(inputs).all(axis=0), np.float32(0), inputs)
        forests = []
        for place, column in enumerate(wanted(values).T):
            check = None if watched is None else (watched[0], wanted(watched[1])[:, place])
            forests.append(_forest(target, inputs, column, check, settings))
        return cls(forests, columns, target.outputs)

    def logits(self, inputs: np.ndarray) -> np.ndarray:
        scores = np.hstack([forest.scores(inputs) for forest in self.forests])
        if scores.shape[1] < len(self.columns):
            # Between two classes, the one output is the second's logit less the first's.
            scores = np.hstack([np.zeros_like(scores), scores])
        logits = np.full((len(inputs), self.outputs), _ABSENT, np.float32)
        logits[:, self.columns] = scores
        return logits


def _forest(
    target: Target,
    inputs: np.ndarray,
    wanted: np.ndarray,
    watched: tuple[np.ndarray, np.ndarray] | None,
    settings: dict[str, float],
) -> Trees:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    is_constant = wanted.min() == wanted.max()
    if target.kind != NUMBER and is_constant:  # a regression then gives the logit as it is
        wanted, watched = np.full(len(wanted), -_ABSENT if wanted[0] else _ABSENT), None
    options = {}
    if watched is not None:
        is_scored = np.isin(watched[1], wanted) | (target.kind == NUMBER)
        if is_scored.any():
            options = {"X_val": watched[0][is_scored], "y_val": watched[1][is_scored]}
    is_regression = target.kind == NUMBER or is_constant
    kind = HistGradientBoostingRegressor if is_regression else HistGradientBoostingClassifier
    booster = kind(early_stopping=bool(options), max_bins=63, l2_regularization=10, **settings)
    return Trees.fit(booster, inputs, wanted, **options)
