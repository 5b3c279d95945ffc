"""Predicting labels from codes, and from what is free, on the same splits of the nodes."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from nodebits.codes.embedding import Embedding
from nodebits.errors import InputError, check_integer, check_number
from nodebits.evaluation import metrics
from nodebits.evaluation.label_propagation import MOST_WORK, propagate_labels, spread_values
from nodebits.evaluation.results import Result, bytes_per_node
from nodebits.graph.core import Graph
from nodebits.graph.labels import known_classes
from nodebits.graph.splits import split_rows
from nodebits.models import label_scores
from nodebits.models.label_split import Examples, UserSplit
from nodebits.runtime import progress
from nodebits.runtime.aliases import Matrix
from nodebits.runtime.blocks import sample_rows
from nodebits.runtime.threads import run_tasks, single_threaded_blas

MOST_LABELLED = 200_000  # more labelled nodes than this are sampled
_RIDGE = 0.1  # 1 / (2 C), as the SVM has
_MOST_RANKED_CLASSES = 64
Scored = tuple[dict[str, float], bool]
"""The scores on one split, and whether they clearly beat the majority's or the mean's."""


@dataclass(frozen=True)
class LabelTrial:
    rows: np.ndarray
    targets: np.ndarray
    """Each row's place among the classes, its 0/1 row, or its number."""
    is_number: bool
    splits: list[list[np.ndarray]]
    """The places in ``rows`` that train and that test, for each repeat."""
    trained_on: str

    @classmethod
    def of_classes(
        cls, labels: ArrayLike | None, count: int, share: float, repeats: int, seed: int
    ) -> "LabelTrial":
        rows, _, targets = known_classes(labels, count)
        return cls._at_random(rows, targets, False, share, repeats, seed)

    @classmethod
    def of(
        cls, graph: Graph, target: str, split: UserSplit, share: float, repeats: int, seed: int
    ) -> "LabelTrial":
        examples = Examples.of(graph, None, None, None, target)
        rows, targets, is_number = examples.rows, examples.labels, examples.is_number
        targets = targets.astype(float) if is_number else known_classes(targets, len(rows))[2]
        if split.train is None:
            return cls._at_random(rows, targets, is_number, share, repeats, seed)
        parts = [np.flatnonzero(mask[rows]) for mask in (split.train, split.test)]
        if not all(map(len, parts)):
            raise InputError("The split column must give labelled nodes both to train and to test.")
        return cls(rows, targets, is_number, [parts], "your training nodes")

    @classmethod
    def _at_random(
        cls,
        rows: np.ndarray,
        targets: np.ndarray,
        is_number: bool,
        share: float,
        repeats: int,
        seed: int,
    ) -> "LabelTrial":
        check_number("train_share", share, 0.001, 0.999)
        check_integer("repeats", repeats, 1)
        rng = np.random.default_rng(seed)
        kept = sample_rows(len(rows), MOST_LABELLED, rng)
        splits = [split_rows(len(kept), [share], rng) for _ in range(repeats)]
        return cls(rows[kept], targets[kept], is_number, splits, f"{100 * share:g}% of the labels")

    @property
    def _is_ranked(self) -> bool:
        """Whether one class so dominates that ROC-AUC must lead."""
        if self.is_number or self.targets.ndim == 2 or self.targets.max() >= _MOST_RANKED_CLASSES:
            return False
        return np.bincount(self.targets).max() >= label_scores.DOMINANT_SHARE * len(self.targets)

    def _result(self, method: str, size: float | None, scored: list[Scored]) -> Result:
        learner = "ridge regression of a number" if self.is_number else "linear SVM"
        result = Result("classification", f"{learner} on {self.trained_on}", method, size)
        result.has_learned = 2 * sum(learned for _, learned in scored) >= len(scored)
        return result.add(scores for scores, _ in scored)

    def _scored(
        self, train: np.ndarray, test: np.ndarray, predicted: np.ndarray, ranks: np.ndarray | None
    ) -> Scored:
        """``ranks`` has a column for each class, by which to sort the nodes."""
        truth, known = self.targets[test], self.targets[train]
        if self.is_number:
            score = label_scores.score_numbers(truth, predicted, float(known.mean()))
            return score.scores, score.has_learned
        gains = (predicted == truth).astype(int) - (self._usual(train) == truth)
        scores = metrics.f1_scores(truth, predicted)
        learned = label_scores.is_convincing(gains.reshape(len(test), -1).sum(axis=1))
        if ranks is None:
            return scores, learned
        ranking, _, ranks_well = label_scores.ranking_scores(truth, ranks, int(self._usual(train)))
        return ranking | scores, learned or ranks_well

    def _usual(self, train: np.ndarray) -> np.ndarray:
        known = self.targets[train]
        if self.is_number:
            return np.asarray(known.mean())
        return np.asarray(np.bincount(known).argmax()) if known.ndim == 1 else known.mean(0) > 0.5

    def of_codes(self, codes: Embedding | Matrix) -> Result:
        chosen = codes.take(self.rows) if isinstance(codes, Embedding) else codes[self.rows]
        values = metrics.unit_columns(chosen)

        def score(split: list[np.ndarray]) -> Scored:
            train, test = split
            data, ranks = (values[train], self.targets[train], values[test]), None
            if self.is_number:
                from sklearn.linear_model import Ridge

                predicted = Ridge(_RIDGE).fit(*data[:2]).predict(data[2])
            elif self._is_ranked:
                margins = metrics.svm_margins(*data, self.targets.max() + 1)
                predicted, ranks = margins.argmax(axis=1), softmax(margins, axis=1)
            else:
                predicted = metrics.svm_predictions(*data)
            return self._scored(train, test, predicted, ranks)

        with single_threaded_blas(), progress.stage("Classifying"):
            return self._result("codes", bytes_per_node(codes), run_tasks(score, self.splits))

    def free(self, graph: Graph) -> list[Result]:
        """Label propagation, and the majority class or the mean."""
        is_class = self.targets.ndim == 1 and not self.is_number
        width = int(self.targets.max()) + 1 if is_class else self.targets[0].size
        results = []
        if (graph.adjacency.nnz + graph.node_count) * width > MOST_WORK:
            progress.tell(
                f"Skipped label propagation: {width:,} classes are too many at this size."
            )
        elif graph.edge_count:
            with progress.stage("Propagating labels"):
                scored = [self._propagated(graph, a, b, width) for a, b in self.splits]
            results.append(self._result("label propagation", None, scored))
        scored = []
        for train, test in self.splits:
            ranks = np.zeros((len(test), width)) if self._is_ranked else None
            usual = np.full_like(self.targets[test], self._usual(train))
            scored.append(self._scored(train, test, usual, ranks))
        results.append(self._result("the mean" if self.is_number else "majority class", 0, scored))
        return [replace(result, free=True) for result in results]

    def _propagated(self, graph: Graph, train: np.ndarray, test: np.ndarray, width: int) -> Scored:
        known, ends = self.targets[train], (self.rows[train], self.rows[test])

        def means(values: np.ndarray) -> np.ndarray:
            """Of the known values, weighted by the walk. The overall mean where none reaches."""
            usual = values.mean(axis=0)
            sums = spread_values(
                graph, np.column_stack([values - usual, np.ones(len(train))]), *ends
            )
            return usual + sums[:, :-1] / np.maximum(sums[:, -1:], 1e-30)

        if self.is_number:
            return self._scored(train, test, means(known[:, None])[:, 0], None)
        ranks = means(known[:, None] == np.arange(width)) if self._is_ranked else None
        return self._scored(train, test, propagate_labels(graph, ends[0], known, ends[1]), ranks)
