"""The Predictor's fitted model: signals from linear models and nearby labels, and two learners.

docs/labels.md describes the method.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from nodebits.models.label_split import shuffled_by_label
from nodebits.models.predictor.learner import Clues, Learner
from nodebits.models.predictor.nearby_labels import Known, NearbyLabels
from nodebits.models.predictor.ridge import LinearModels, Ridge
from nodebits.models.predictor.surroundings import Surroundings
from nodebits.models.predictor.target import Target
from nodebits.models.predictor.testimony import Testimony
from nodebits.runtime import progress
from nodebits.runtime.blocks import map_rows
from nodebits.runtime.saved_forms import saved_as

FOLDS, _FOLDS_IN_PART = 8, 2
_NO_FOLD = -1
_MOST_TREE_OUTPUTS, _FEWEST_FOR_TREES = 32, 40
_LEARNING_CELLS, _FEWEST_LEARNING_ROWS = 2**17, 2048
_JUDGED_CELLS, _FEWEST_JUDGED_ROWS = 2**14, 1024
_BLOCK_CELLS = 2**19


def deal_folds(
    rows: np.ndarray, values: np.ndarray, is_validation: np.ndarray, rng: np.random.Generator
) -> Known:
    """In random order, with each class spread evenly over the folds. Validation is fold 0."""
    first = _FOLDS_IN_PART if is_validation.any() else 0
    # Consecutive nodes go to different parts, so that a class of two is always trained on.
    turns = np.array([*range(first, FOLDS, 2), *range(first + 1, FOLDS, 2)])
    dealt = np.flatnonzero(~is_validation)
    folds = np.zeros(len(rows), np.int8)
    folds[dealt[shuffled_by_label(values[dealt], rng)]] = np.resize(turns, len(dealt))
    return Known(rows, values, folds)[rng.permutation(len(rows))]


@saved_as("signal_models", "target density linear affinity testimony")
@dataclass(frozen=True)
class SignalModels:
    """The signals that need no known label come first."""

    target: Target
    density: float
    linear: LinearModels
    affinity: Ridge
    testimony: Testimony | None

    @classmethod
    def fit(
        cls,
        around: Surroundings,
        known: Known,
        target: Target,
        testimony: Testimony | None,
        density: float,
    ) -> tuple["SignalModels", NearbyLabels]:
        linear = LinearModels.fit(around, known.rows, target.centred(known.values))
        nearby = NearbyLabels.spread(around, known, target, density)
        return cls(target, density, linear, nearby.fit_affinity(known), testimony), nearby

    def heard(self, around: Surroundings, known: Known, rows: np.ndarray, fold: int) -> np.ndarray:
        if self.testimony is None:
            return np.empty((len(rows), 0), np.float32)
        return self.testimony.signals(around, known, self.target, rows, fold)

    def signals(
        self,
        around: Surroundings,
        word_scores: list[np.ndarray],
        nearby: NearbyLabels,
        rows: np.ndarray,
        heard: np.ndarray,
    ) -> np.ndarray:
        linear = self.linear.signals(around, word_scores, rows)
        return np.stack([*linear, *nearby.signals(rows, self.affinity), *heard.T[..., None]])


@dataclass(frozen=True)
class HeldOut:
    """Predictions for some known nodes, by models that had not seen their labels."""

    places: np.ndarray
    """In the ``Known`` that was fitted."""
    logits: np.ndarray


@saved_as("stack", "models informed uninformed")
@dataclass(frozen=True)
class Stack:
    models: SignalModels
    informed: Learner
    """For a node that known labels reach."""
    uninformed: Learner
    """For any other, such as a node of another graph."""

    @classmethod
    def fit(
        cls, around: Surroundings, known: Known, target: Target, rng: np.random.Generator
    ) -> tuple["Stack", HeldOut]:
        has_trees = _suits_trees(around, known, target)
        places = _learning_places(known, target, has_trees)
        learning, density = known[places], len(known.rows) / around.graph.node_count
        folds = np.unique(learning.folds).tolist()
        testimony = Testimony.fit(around, known, folds, target, rng)
        fit_models = partial(
            SignalModels.fit, around, target=target, testimony=testimony, density=density
        )
        with progress.stage("Fitting linear models and spreading labels"):
            signals, is_reached = _held_out_signals(around, known, learning, fit_models)
            models, _ = fit_models(known)

        clues = Clues(signals, around.tree_columns(learning.rows) if has_trees else None)
        parts, seed = _held_out_parts(learning, target), int(rng.integers(2**30))
        fewer = parts if is_reached.mean() < 0.5 else parts[:1]
        with progress.stage("Choosing by validation"):
            informed, logits = Learner.fit(target, clues, learning.values, parts, seed)
            clues = clues.first_signals(models.linear.signal_count)
            uninformed, others = Learner.fit(target, clues, learning.values, fewer, seed)
        judged = np.concatenate(parts)
        unreached = np.flatnonzero(~is_reached[judged[: len(others)]])
        logits[unreached] = others[unreached]
        return cls(models, informed, uninformed), HeldOut(places[judged], logits)

    def predict(
        self,
        around: Surroundings,
        known: Known,
        rows: np.ndarray,
        keep: Callable[[np.ndarray], np.ndarray],
    ) -> np.ndarray:
        """``keep(predictions)`` for some rows. A known node's own fold is hidden from it."""
        models, results = self.models, []
        word_scores = models.linear.word_scores(around)
        folds = np.full(around.graph.node_count, _NO_FOLD, np.int8)
        folds[known.rows] = known.folds

        def block(nearby: NearbyLabels, some: np.ndarray, heard: np.ndarray) -> np.ndarray:
            signals = models.signals(around, word_scores, nearby, some, heard)
            return keep(models.target.predictions(self._logits(around, nearby, some, signals)))

        for fold in np.unique(folds[rows]).tolist() or [_NO_FOLD]:
            visible, some = known.without(fold), rows[folds[rows] == fold]
            nearby = NearbyLabels.spread(around, visible, models.target, models.density)
            heard = models.heard(around, visible, some, fold)
            size = int(np.clip(_BLOCK_CELLS // models.target.outputs, 64, 4096))
            results.append(map_rows(partial(block, nearby), some, heard, size=size))
        ordered = np.empty((len(rows), *results[0].shape[1:]), results[0].dtype)
        for fold, result in zip(np.unique(folds[rows]), results, strict=False):
            ordered[folds[rows] == fold] = result
        return ordered

    def _logits(
        self, around: Surroundings, nearby: NearbyLabels, rows: np.ndarray, signals: np.ndarray
    ) -> np.ndarray:
        has_trees = bool(self.informed.trees or self.uninformed.trees)
        clues = Clues(signals, around.tree_columns(rows) if has_trees else None)
        is_reached = nearby.reaches(rows)
        logits = np.empty((len(rows), self.models.target.outputs), np.float32)
        logits[is_reached] = self.informed.logits(clues[is_reached])
        alone = clues[~is_reached].first_signals(self.models.linear.signal_count)
        logits[~is_reached] = self.uninformed.logits(alone)
        return logits


def _suits_trees(around: Surroundings, known: Known, target: Target) -> bool:
    """On words or wide vectors alone, a tree for each class costs much and adds nothing."""
    if target.outputs > _MOST_TREE_OUTPUTS or len(known.rows) < _FEWEST_FOR_TREES:
        return False
    is_wide = around.own.shape[1] > around.plain.shape[1]
    return target.outputs == 1 or around.attribute_count > 0 or not is_wide


def _learning_places(known: Known, target: Target, has_trees: bool) -> np.ndarray:
    """The known nodes that the learners train on and are judged by: all, unless there are many.

    Each fold costs a pass over the graph, so they come from as few as will do, though from both
    the first part and another.
    """
    wanted = max(_LEARNING_CELLS // target.outputs if has_trees else 0, _FEWEST_LEARNING_ROWS)
    wanted = max(wanted, _JUDGED_CELLS // target.outputs)
    chosen: list[np.ndarray] = []
    for fold in (0, 3, 2, 5, 4, 7, 6, 1):
        room = wanted - sum(map(len, chosen)) if chosen else wanted // 2
        chosen.append(np.flatnonzero(known.folds == fold)[:room])
    return np.sort(np.concatenate(chosen))


def _held_out_signals(
    around: Surroundings,
    known: Known,
    learning: Known,
    fit_models: Callable[[Known], tuple[SignalModels, NearbyLabels]],
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's signals from the other folds' labels, and whether any of those reach it."""
    signals, reached, folds = [], [], np.unique(learning.folds).tolist()
    for number, fold in enumerate(folds):
        with progress.part(number, len(folds)):
            visible, rows = known.without(fold), learning.rows[learning.folds == fold]
            models, nearby = fit_models(visible)
            heard = models.heard(around, visible, rows, fold)
            word_scores = models.linear.word_scores(around)
            signals.append(models.signals(around, word_scores, nearby, rows, heard))
            reached.append(nearby.reaches(rows))
    places = np.argsort(np.argsort(learning.folds, kind="stable"))
    return np.concatenate(signals, axis=1)[:, places], np.concatenate(reached)[places]


def _held_out_parts(learning: Known, target: Target) -> list[np.ndarray]:
    """Parts to hold out in turn, until they are enough to calibrate and score by."""
    enough, parts = max(_JUDGED_CELLS // target.outputs, _FEWEST_JUDGED_ROWS), []
    numbers = learning.folds // _FOLDS_IN_PART
    for number in np.unique(numbers):
        parts.append(np.flatnonzero(numbers == number))
        if sum(map(len, parts)) >= enough:
            break
    return parts
