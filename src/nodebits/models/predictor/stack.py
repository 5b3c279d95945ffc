"""The Predictor's fitted model: signals from linear models and nearby labels, and two learners.

docs/labels.md describes the method.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from nodebits.models.predictor.folds import Rounds
from nodebits.models.predictor.learner import Clues, Learner, fit_weighing
from nodebits.models.predictor.nearby_labels import Known, NearbyLabels
from nodebits.models.predictor.signal_models import SignalModels
from nodebits.models.predictor.surroundings import Surroundings
from nodebits.models.predictor.target import Target
from nodebits.models.predictor.testimony import Testimony
from nodebits.runtime import progress
from nodebits.runtime.blocks import map_rows
from nodebits.runtime.saved_forms import saved_as
from nodebits.runtime.threads import run_tasks

_NO_FOLD = -1
_MOST_TREE_OUTPUTS, _FEWEST_FOR_TREES = 32, 40
_LEAST_TESTIMONY_GAIN = 0.05
_ENOUGH_TO_CALIBRATE = 1000  # held-out nodes, for the learner that few of this graph's nodes need
_HASTE = 2  # for the same learner
_BLOCK_CELLS = 2**19


@dataclass(frozen=True)
class HeldOut:
    """Predictions for some known nodes, by models that had not seen their labels."""

    places: np.ndarray
    """In the ``Known`` that was fitted."""
    logits: np.ndarray


@saved_as("stack", "models testimony informed uninformed")
@dataclass(frozen=True)
class Stack:
    models: SignalModels
    testimony: Testimony | None
    informed: Learner
    """For a node that known labels reach."""
    uninformed: Learner
    """For any other, such as a node of another graph."""

    @classmethod
    def fit(
        cls,
        around: Surroundings,
        known: Known,
        target: Target,
        density: float,
        rng: np.random.Generator,
    ) -> tuple["Stack", HeldOut]:
        has_trees = _suits_trees(around, known, target)
        rounds = Rounds.plan(known, target.outputs, has_trees)
        learning, held, seed = rounds.learning, rounds.held, int(rng.integers(2**30))
        with progress.stage("Fitting linear models and spreading labels"):
            models = SignalModels.fit(around, known, target, density)[0]
            signals = rounds.gather(partial(models.refitted_signals, around))
            testimony = _useful_testimony(around, target, rounds, signals[0], rng)
            if testimony is not None:
                heard = rounds.gather(partial(testimony.signals, around, target))
                signals = list(map(np.concatenate, zip(signals, heard, strict=True)))
                testimony = Testimony.fit(around, known, target, rng) or testimony

        table = around.tree_columns(learning.rows) if has_trees else None
        clues, count = [Clues(some, table) for some in signals], models.linear.signal_count
        is_reached = np.concatenate(
            [some[rows].is_reached(count) for some, rows in zip(clues, held, strict=True)]
        )
        needed = 1 + int(np.searchsorted(np.cumsum(list(map(len, held))), _ENOUGH_TO_CALIBRATE))
        fewer = held if is_reached.mean() < 0.5 else held[:needed]
        unlabelled = [some.first_signals(count) for some in clues[: len(fewer)]]
        haste = 1 if fewer is held else _HASTE
        jobs = [
            partial(Learner.fit, target, clues, learning.values, held, seed),
            partial(Learner.fit, target, unlabelled, learning.values, fewer, seed, haste),
        ]
        with progress.stage("Choosing by validation"):
            (informed, logits), (uninformed, others) = run_tasks(operator.call, jobs)
        unreached = np.flatnonzero(~is_reached[: len(others)])
        logits[unreached] = others[unreached]
        held_out = HeldOut(rounds.places[np.concatenate(held)], logits)
        return cls(models, testimony, informed, uninformed), held_out

    def predict(
        self,
        around: Surroundings,
        known: Known,
        rows: np.ndarray,
        keep: Callable[[np.ndarray], np.ndarray],
    ) -> np.ndarray:
        """``keep(predictions)`` for some rows. A known node's own fold is hidden from it."""
        word_scores = self.models.linear.word_scores(around)
        folds = np.full(around.graph.node_count, _NO_FOLD, np.int8)
        folds[known.rows] = known.folds
        folds = folds[rows]
        results = [
            self._predict(around, word_scores, known.without(fold), rows[folds == fold], keep)
            for fold in np.unique(folds).tolist() or [_NO_FOLD]
        ]
        ordered = np.empty((len(rows), *results[0].shape[1:]), results[0].dtype)
        for fold, result in zip(np.unique(folds), results, strict=False):
            ordered[folds == fold] = result
        return ordered

    def _predict(
        self,
        around: Surroundings,
        word_scores: list[np.ndarray],
        visible: Known,
        rows: np.ndarray,
        keep: Callable[[np.ndarray], np.ndarray],
    ) -> np.ndarray:
        models, target = self.models, self.models.target
        nearby = NearbyLabels.spread(around, visible, target, models.density)
        heard = self.testimony.signals(around, target, visible, rows) if self.testimony else None
        has_trees = bool(self.informed.trees or self.uninformed.trees)

        def block(places: np.ndarray) -> np.ndarray:
            signals = models.signals(around, word_scores, nearby, rows[places])
            if heard is not None:
                signals = np.concatenate([signals, heard[:, places]])
            clues = Clues(signals, around.tree_columns(rows[places]) if has_trees else None)
            return keep(target.predictions(self._logits(clues)))

        size = int(np.clip(_BLOCK_CELLS // target.outputs, 64, 4096))
        return map_rows(block, np.arange(len(rows)), size=size)

    def _logits(self, clues: Clues) -> np.ndarray:
        count = self.models.linear.signal_count
        is_reached = clues.is_reached(count)
        if is_reached.all():
            return self.informed.logits(clues)
        logits = np.empty((len(is_reached), self.models.target.outputs), np.float32)
        logits[is_reached] = self.informed.logits(clues[is_reached])
        logits[~is_reached] = self.uninformed.logits(clues[~is_reached].first_signals(count))
        return logits


def _suits_trees(around: Surroundings, known: Known, target: Target) -> bool:
    """On words or wide vectors alone, a tree for each class costs much and adds nothing."""
    if target.outputs > _MOST_TREE_OUTPUTS or len(known.rows) < _FEWEST_FOR_TREES:
        return False
    is_wide = around.own.shape[1] > around.plain.shape[1]
    return target.outputs == 1 or around.attribute_count > 0 or not is_wide


def _useful_testimony(
    around: Surroundings,
    target: Target,
    rounds: Rounds,
    signals: np.ndarray,
    rng: np.random.Generator,
) -> Testimony | None:
    """It is kept if it clearly helps in the first round, whose held-out labels it never sees."""
    testimony = Testimony.fit(around, rounds.known.without(0), target, rng)
    if testimony is None:
        return None
    (heard,) = rounds.first().gather(partial(testimony.signals, around, target))
    values, held = rounds.learning.values, rounds.held[0]

    def loss(some: np.ndarray) -> float:
        logits = fit_weighing(target, some, values, held).logits(some[:, held])
        return target.loss(logits, target.truth(values[held]))[0]

    helps = loss(np.concatenate([signals, heard])) < (1 - _LEAST_TESTIMONY_GAIN) * loss(signals)
    return testimony if helps else None
