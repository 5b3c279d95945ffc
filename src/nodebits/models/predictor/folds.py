"""Nested cross-validation: each *round* holds out one fold, and learns from the others.

A training node's signals are computed without its own fold and without the held-out one. Hiding
only its own would not do. Trees could then learn a community's total, and find a held-out label
by subtraction: pure noise scores a ROC-AUC of 0.7 that way.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nodebits.models.label_split import shuffled_by_label
from nodebits.models.predictor.nearby_labels import Known
from nodebits.runtime import progress

FOLDS = 5
_TREE_CELLS, _FEWEST_ROWS = 2**17, 2048
_JUDGED_CELLS, _FEWEST_JUDGED = 2**12, 1024


def deal_folds(
    rows: np.ndarray, values: np.ndarray, is_validation: np.ndarray, rng: np.random.Generator
) -> Known:
    """In random order, with each class spread evenly over the folds. Validation is fold 0."""
    turns = np.arange(int(is_validation.any()), FOLDS)
    dealt = np.flatnonzero(~is_validation)
    folds = np.zeros(len(rows), np.int8)
    folds[dealt[shuffled_by_label(values[dealt], rng)]] = np.resize(turns, len(dealt))
    return Known(rows, values, folds)[rng.permutation(len(rows))]


@dataclass(frozen=True)
class Rounds:
    known: Known
    places: np.ndarray
    """The known nodes that the second level trains on and is judged by: all, unless very many."""
    held_folds: list[int]

    @classmethod
    def plan(cls, known: Known, outputs: int, has_trees: bool) -> "Rounds":
        """Each fold costs passes over the graph, so as few are used as will do."""
        enough = max(_JUDGED_CELLS // outputs, _FEWEST_JUDGED)
        wanted = max(_TREE_CELLS // outputs if has_trees else 0, 2 * enough, _FEWEST_ROWS)
        chosen = [np.flatnonzero(known.folds == 0)[: max(enough, wanted // 4)]]
        for fold in range(1, FOLDS):
            chosen.append(np.flatnonzero(known.folds == fold)[: wanted - sum(map(len, chosen))])
        before = np.cumsum([0, *map(len, chosen)])
        held = [fold for fold in range(FOLDS) if len(chosen[fold]) and before[fold] < enough]
        return cls(known, np.sort(np.concatenate(chosen)), held)

    @property
    def learning(self) -> Known:
        return self.known[self.places]

    @property
    def held(self) -> list[np.ndarray]:
        """Each round's held-out nodes, as places in ``learning``."""
        return [np.flatnonzero(self.learning.folds == fold) for fold in self.held_folds]

    def first(self) -> "Rounds":
        return Rounds(self.known, self.places, self.held_folds[:1])

    def gather(self, measure: Callable[[Known, np.ndarray], np.ndarray]) -> list[np.ndarray]:
        """For each round, ``measure(visible, rows)`` of the learning nodes, which are on axis 1."""
        learning = self.learning
        folds = np.unique(learning.folds).tolist()
        pairs = {(min(held, own), max(held, own)) for held in self.held_folds for own in folds}
        results: dict[int, np.ndarray] = {}
        for number, pair in enumerate(sorted(pairs)):
            places = np.flatnonzero(np.isin(learning.folds, pair))
            with progress.part(number, len(pairs)):
                measured = measure(self.known.without(*pair), learning.rows[places])
            for held, own in {pair, pair[::-1]}:
                if held in self.held_folds:
                    shape = (len(measured), len(learning.rows), *measured.shape[2:])
                    result = results.setdefault(held, np.empty(shape, measured.dtype))
                    is_own = learning.folds[places] == own
                    result[:, places[is_own]] = measured[:, is_own]
        return [results[held] for held in self.held_folds]
