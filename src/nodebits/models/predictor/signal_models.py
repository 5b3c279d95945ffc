"""The first level of the Predictor: models whose outputs are *signals* for the second."""

from dataclasses import dataclass

import numpy as np

from nodebits.models.predictor.nearby_labels import Known, NearbyLabels
from nodebits.models.predictor.ridge import LinearModels, Ridge
from nodebits.models.predictor.surroundings import Surroundings
from nodebits.models.predictor.target import Target
from nodebits.runtime.saved_forms import saved_as


@saved_as("signal_models", "target density linear affinity")
@dataclass(frozen=True)
class SignalModels:
    target: Target
    density: float
    linear: LinearModels
    affinity: Ridge

    @classmethod
    def fit(
        cls,
        around: Surroundings,
        known: Known,
        target: Target,
        density: float,
        like: "SignalModels | None" = None,
    ) -> tuple["SignalModels", NearbyLabels]:
        """A fold's models shrink as those that they are ``like``, so that their scales agree."""
        targets = target.centred(known.values)
        linear = LinearModels.fit(around, known.rows, targets, like.linear if like else None)
        nearby = NearbyLabels.spread(around, known, target, density)
        affinity = nearby.fit_affinity(known, like.affinity if like else None)
        return cls(target, density, linear, affinity), nearby

    def signals(
        self,
        around: Surroundings,
        word_scores: list[np.ndarray],
        nearby: NearbyLabels,
        rows: np.ndarray,
    ) -> np.ndarray:
        """(signals, rows, columns). The linear models', which need no known label, come first."""
        linear = self.linear.signals(around, word_scores, rows)
        return np.stack([*linear, *nearby.signals(rows, self.affinity)])

    def refitted_signals(
        self, around: Surroundings, visible: Known, rows: np.ndarray
    ) -> np.ndarray:
        """Some rows' signals if only these labels were known."""
        models, nearby = self.fit(around, visible, self.target, self.density, like=self)
        word_scores = models.linear.word_scores(around)
        return models.signals(around, word_scores, nearby, rows)
