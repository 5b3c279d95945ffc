"""``nb.Predictor``."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from nodebits.errors import InputError, check_integer
from nodebits.graph.core import Graph
from nodebits.io.archive import write_archive
from nodebits.io.atomic import locked
from nodebits.io.output_checks import check_model_name
from nodebits.models.base import as_graph
from nodebits.models.label_scores import score_predictions
from nodebits.models.label_split import MOST_WHOLE_CLASSES, Examples, kinds_of
from nodebits.models.prediction_tables import Forecast, as_they_are
from nodebits.models.predictor.folds import deal_folds
from nodebits.models.predictor.nearby_labels import KnownLabels
from nodebits.models.predictor.stack import Stack
from nodebits.models.predictor.surroundings import Surroundings, Survey
from nodebits.models.predictor.target import LABEL_SETS, NUMBER, Target
from nodebits.runtime import progress
from nodebits.runtime.aliases import FilePath, Ids
from nodebits.runtime.threads import single_threaded_blas

_FEWEST_LABELS = 4


class Predictor(BaseEstimator):
    """Predicts a class, several labels or a number for each node, also of other graphs.

    It reads a node's own columns, their means at each distance, its degrees and the known labels
    around it. Validation weighs linear models, label smoothing and boosted trees, and calibrates
    the probabilities. docs/labels.md is the guide.

    Parameters
    ----------
    target : "classes", "number", or "auto", by which text and whole numbers with at most 100
        values are classes
    random_state : the seed

    Attributes
    ----------
    classes_ : the sorted classes, or None for a number
    kinds_ : the kinds of node that had labels, if the graph has kinds
    scores_ : the scores on held-out nodes, by name, with the most telling first
    summary_ : what was read, chosen and scored, as lines of text

    Examples, kinds_of
    --------
    >>> from nodebits.datasets import planted
    >>> graph = planted(600, features=8, groups=2)
    >>> predicted = Predictor().fit(graph, train=graph.ids[:300]).predict(graph)
    >>> bool(np.mean(predicted[300:] == graph.labels[300:]) > 0.9)
    True
    """

    saved_fields: ClassVar[dict[str, str]] = {
        "survey": "survey_",
        "known": "known_",
        "stack": "stack_",
        "scores": "scores_",
        "reading": "reading_",
        "kinds": "kinds_",
    }

    def __init__(self, target: str = "auto", random_state: int | None = 0) -> None:
        self.target = target
        self.random_state = random_state

    def fit(
        self,
        graph: object,
        y: ArrayLike | None = None,
        train: Ids | None = None,
        validation: Ids | None = None,
    ) -> Self:
        """Learn from the labels of the ``train`` and ``validation`` nodes, and read no other.

        ``y`` is a label for each node, in place of the graph's own. ``train`` and ``validation``
        are ids or masks. By default every labelled node trains, and is scored by cross-validation.
        """
        self.fit_forecast(as_graph(graph), y, train, validation)
        return self

    def fit_forecast(
        self, graph: Graph, y: ArrayLike | None, train: Ids | None, validation: Ids | None
    ) -> Forecast:
        """As ``fit``, and then ``forecast`` of the same graph, which is surveyed only once."""
        if self.random_state is not None:
            check_integer("random_state", self.random_state, 0)
        rng = np.random.default_rng(self.random_state)
        examples = Examples.of(graph, y, train, validation, self.target)
        if (count := int(np.sum(~examples.is_validation))) < _FEWEST_LABELS:
            raise InputError(
                f"Only {count} nodes to train on have a label, and at least {_FEWEST_LABELS} must."
            )
        target, values = Target.fit(examples.labels, examples.is_number, rng)
        known = deal_folds(examples.rows, values, examples.is_validation, rng)
        with single_threaded_blas():
            self.survey_, around = Survey.fit(graph, examples.rows, rng)
            self.stack_, held_out = Stack.fit(around, known, target, self.survey_.density, rng)
            self.known_, self.reading_ = KnownLabels.of(known, around), graph.reading
        self.known_rows_, self.kinds_ = examples.rows, kinds_of(graph, examples.rows)

        is_scored = known.folds[held_out.places] == 0 if validation is not None else slice(None)
        places = np.searchsorted(examples.rows, known.rows[held_out.places[is_scored]])
        predicted = target.predictions(held_out.logits[is_scored])
        score = score_predictions(examples.labels[places], predicted, target.classes, target.usual)
        self.scores_ = score.scores
        self.summary_ = [
            *self.survey_.columns.describe(),
            f"Predicting {target.describe()}, from {len(values):,} labelled nodes."
            + self._other_reading(examples),
            f"Validation chose {self._choice()}.",
            *score.lines("held-out nodes" if validation is None else "validation nodes"),
        ]
        return partial(self._predict_rows, around)

    def _other_reading(self, examples: Examples) -> str:
        """Whole numbers can be meant either way."""
        if self.target != "auto" or examples.labels.dtype.kind != "i" or examples.labels.ndim > 1:
            return ""
        if examples.is_number:
            return (
                f" They are whole numbers with over {MOST_WHOLE_CLASSES} values: "
                "if those are classes, use --target-type classes."
            )
        is_few = len(np.asarray(self.classes_)) <= 2
        return "" if is_few else " If they are a quantity, use --target-type number."

    def _choice(self) -> str:
        share = self.stack_.informed.tree_share
        if share < 0.005:
            return "linear models and label smoothing"
        return f"boosted trees ({share:.0%}) beside linear models and label smoothing"

    @property
    def target_(self) -> Target:
        check_is_fitted(self, "stack_")
        return self.stack_.models.target

    @property
    def classes_(self) -> np.ndarray | None:
        return self.target_.classes

    @property
    def multi_label_(self) -> bool:
        return self.target_.kind == LABEL_SETS

    def predict_proba(self, graph: object) -> np.ndarray:
        """(nodes, classes), in the order of ``classes_``."""
        if self.target_.kind == NUMBER:
            raise InputError(
                'A number has no probabilities. Use predict, or fit with target="classes".'
            )
        return self._predict(graph, as_they_are)

    def predict(self, graph: object) -> np.ndarray:
        """A class or number for each node of any graph, or a 0/1 matrix if the labels were one."""
        if self.classes_ is None:
            return self._predict(graph, lambda numbers: numbers[:, 0])
        if self.multi_label_:
            return self._predict(graph, lambda chances: (chances > 0.5).astype(np.int8))
        return self.classes_[self._predict(graph, lambda chances: chances.argmax(axis=1))]

    def _predict(self, graph: object, keep: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        graph = as_graph(graph)
        return self.forecast(graph)(np.arange(graph.node_count), keep)

    def forecast(self, graph: Graph) -> Forecast:
        """Predictions for any rows of a graph."""
        check_is_fitted(self, "stack_")
        with single_threaded_blas():
            return partial(self._predict_rows, self.survey_.of(graph))

    def _predict_rows(
        self, around: Surroundings, rows: np.ndarray, keep: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        known = self.known_.find_in(around)
        if not len(known.rows):
            progress.tell("This graph has none of the nodes whose labels the model knows.")
        with single_threaded_blas(), progress.stage("Predicting"):
            return self.stack_.predict(around, known, rows, keep)

    def save(self, path: FilePath) -> None:
        """Write one file, atomically. It holds the training nodes' ids and labels."""
        check_is_fitted(self, "stack_")
        check_model_name(path)
        about = {"method": "trees", "parameters": self.get_params(), "summary": self.summary_}
        fitted = {key: getattr(self, name) for key, name in self.saved_fields.items()}
        with locked(path):
            write_archive(path, {"about": about, "fitted": fitted})
