"""What the supervised models share: labels, features, prediction, codes and saving.

PyTorch is imported only once a model is fitted or used.
"""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, softmax

from nodebits.codes.codecs import MAX_DIMENSIONS, BinaryCodec, FloatCodec
from nodebits.codes.embedding import Embedding
from nodebits.collection.nodes import Collection
from nodebits.errors import InputError, check_integer, check_number, import_extra
from nodebits.features.algebra import random_frame
from nodebits.features.encoder import FeatureEncoder
from nodebits.features.projection import Projection, is_mostly_zero
from nodebits.features.source import Source
from nodebits.graph.core import Graph
from nodebits.graph.table import place_rows
from nodebits.models.base import Estimator, as_graph
from nodebits.models.label_scores import score_predictions
from nodebits.models.label_split import Examples, reachable_rows, shuffled_by_label
from nodebits.models.prediction_tables import Forecast
from nodebits.models.predictor.target import TWO_CLASSES, Target
from nodebits.models.predictor.weighing import Weighing
from nodebits.runtime.aliases import Ids
from nodebits.runtime.blocks import map_rows, sample_rows
from nodebits.runtime.threads import single_threaded_blas

_HELD_BACK = 10  # one training node in this many, where no validation nodes are given
_FEWEST_TO_CALIBRATE = 50


class Classifier(Estimator):
    saved_fields: ClassVar[dict[str, str]] = {
        "source": "source_",
        "classes": "classes_",
        "multi_label": "multi_label_",
        "weights": "weights_",
        "planes": "planes_",
        "history": "history_",
    }

    shares_batches: ClassVar[bool] = False
    """Whether the package's threads take a slice of a batch each, in place of PyTorch's own."""

    target: str
    hidden: int
    epochs: int
    patience: int
    learning_rate: float
    dropout: float | None
    binary: bool
    device: str
    rank: int | None
    weights_: dict[str, np.ndarray]
    history_: list[dict[str, float]]
    """For each epoch: seconds since fitting began, and the validation micro-F1 and loss."""

    def fit(
        self,
        graph: object,
        y: ArrayLike | None = None,
        train: Ids | None = None,
        validation: Ids | None = None,
    ) -> Self:
        """Learn from the labels of the ``train`` ids. Stop and calibrate by ``validation``.

        No other label is read. ``y`` is a label for each node, in place of the graph's own. By
        default every labelled node trains, and a tenth of them is held back for validation.
        Features are scaled and reduced using only the connected components that hold a training
        node, so separate test graphs have no influence.
        """
        import_extra("torch", "neural")
        from nodebits.models.neural.training import Trainer

        graph, rng = as_graph(graph), self._generator()
        check_integer("hidden", self.hidden, 1, MAX_DIMENSIONS)
        check_integer("epochs", self.epochs, 1)
        check_integer("patience", self.patience, 1)
        check_number("learning_rate", self.learning_rate, 1e-9, 10)
        check_number("dropout", self.dropout or 0, 0, 0.99)
        trainer = Trainer(self.device, int(rng.integers(2**31)))
        examples = Examples.of(graph, y, train, validation, self.target)
        if examples.is_number:
            raise InputError(
                "These labels are taken as a number, and the neural models predict classes. Use "
                "--method trees (nb.Predictor) or, if they are classes, --target-type classes."
            )
        self.target_, targets = Target.fit(examples.labels, False, rng)
        self.classes_, self.multi_label_ = np.asarray(self.target_.classes), targets.ndim == 2
        order, count = _training_first(examples.is_validation, targets, rng)
        rows, labels, targets = examples.rows[order], examples.labels[order], targets[order]

        seen = reachable_rows(graph, rows[:count])
        with single_threaded_blas():
            self.source_ = self._fit_source(
                graph if len(seen) == graph.node_count else graph.subgraph(graph.ids[seen]), rng
            )
            inputs = self._inputs(graph, rows, (rows[:count], rng))
        with trainer.seeded(self.shares_batches):
            network = self._network(inputs)
            self.history_ = trainer.train(
                network, inputs, targets, count, self._schedule(count), rng
            )
            states, _ = trainer.outputs(network, inputs, sample_rows(count, 4096, rng))
            _, logits = trainer.outputs(network, inputs, np.arange(count, len(rows)))
        self.weights_ = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
        self.planes_ = self._fit_planes(states, rng)
        if len(logits) >= _FEWEST_TO_CALIBRATE:
            logits = self._calibrate(logits, targets[count:])

        places = np.full(graph.node_count, -1)
        places[rows] = np.arange(len(rows))
        kept = labels.astype(np.float32) if self.multi_label_ else labels
        self._fitted_on = graph.replace(labels=place_rows(kept, places))
        self.__dict__.pop("collection_", None)
        chances, usual = self._chances(logits), self.target_.usual
        score = score_predictions(labels[count:], chances, self.classes_, usual)
        self.scores_ = score.scores
        self.summary_ = [
            *self.source_.features.describe(),
            f"Predicting {self.target_.describe()}. "
            f"Trained on {count:,} nodes for {len(self.history_)} epochs.",
            *score.lines("validation nodes"),
        ]
        return self

    def _calibrate(self, logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Fold a temperature and a bias for each class into the head. Returns the new logits."""
        is_pair = self.target_.kind == TWO_CLASSES
        signal = np.diff(logits) if is_pair else logits
        blend = Weighing.calibrating(self.target_, signal[None], targets)
        scale, biases = blend.weights[0], np.pad(blend.biases, (int(is_pair), 0))
        self.weights_["head.weight"] = scale * self.weights_["head.weight"]
        self.weights_["head.bias"] = scale * self.weights_["head.bias"] + biases
        return scale * logits + biases

    def _chances(self, logits: np.ndarray) -> np.ndarray:
        return expit(logits) if self.multi_label_ else softmax(logits, axis=1)

    def _fit_source(self, graph: Graph, rng: np.random.Generator) -> Source:
        """Unit rows, without IDF: rare words that weigh more are what a network overfits on."""
        # Structure is tied to this graph, so it is used only if there are no features at all.
        features, _, sample = FeatureEncoder.fit(graph, rng, enough=1)
        rank = 2**31 if self.rank is None else check_integer("rank", self.rank, 1)
        return Source(
            features,
            Projection.fit(
                sample, rank, not is_mostly_zero(sample) and not features.is_balanced, rng
            ),
        )

    def _features(self, graph: Graph) -> Any:
        """Float32 rows of length at most 1: sparse, if they are sparse and not reduced."""
        if self.rank is not None:
            return self.source_.project_floats(graph)
        encoder = self.source_.features
        return self.source_.projection.weighting.apply(encoder.encode(encoder.inputs(graph)))

    def _inputs(
        self, graph: Graph, rows: np.ndarray, fitting: tuple[np.ndarray, np.random.Generator] | None
    ) -> Any:
        """An object whose ``batch(places)`` gives the network's arguments for ``rows[places]``."""
        raise NotImplementedError

    def _network(self, inputs: Any | None) -> Any:
        """A new module, from a batch to states (steps, batch, hidden), with a linear ``head``."""
        raise NotImplementedError

    def _schedule(self, count: int) -> Any:
        raise NotImplementedError

    def _fit_planes(self, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(hidden + 1, hidden): the trained head's own decision boundaries, then median cuts."""
        planes = np.column_stack([self.weights_["head.weight"], self.weights_["head.bias"]])
        if not self.multi_label_:
            first, second = np.triu_indices(len(planes), 1)
            chosen = sample_rows(len(first), self.hidden // 2, rng)
            planes = planes[first[chosen]] - planes[second[chosen]]
        free = random_frame(self.hidden, self.hidden, rng)
        free = np.vstack([free, -np.median(states @ free, axis=0)])
        return np.hstack([planes.T, free])[:, : self.hidden].astype(np.float32)

    def _outputs(self, graph: object) -> tuple[np.ndarray, np.ndarray]:
        """Every node's last state and its class probabilities."""
        self._check_fitted()
        torch = import_extra("torch", "neural")
        from nodebits.models.neural.training import Trainer

        graph, trainer = as_graph(graph), Trainer(self.device, 0)
        rows = np.arange(graph.node_count)
        with single_threaded_blas():
            inputs = self._inputs(graph, rows, None)
        with trainer.seeded(self.shares_batches):
            network = self._network(None)
            network.load_state_dict(
                {name: torch.tensor(value) for name, value in self.weights_.items()}
            )
            states, logits = trainer.outputs(network, inputs, rows)
        return states, self._chances(logits)

    def forecast(self, graph: Graph) -> Forecast:
        """Predictions for any rows of a graph."""
        chances = self.predict_proba(graph)
        return lambda rows, keep: keep(chances[rows])

    def predict_proba(self, graph: object) -> np.ndarray:
        """(nodes, classes), in the order of ``classes_``."""
        return self._outputs(graph)[1]

    def predict(self, graph: object) -> np.ndarray:
        """A label for each node of any graph, or a 0/1 matrix if the labels were one."""
        chances = self.predict_proba(graph)
        return (
            (chances > 0.5).astype(np.int8)
            if self.multi_label_
            else self.classes_[chances.argmax(axis=1)]
        )

    def transform(self, graph: object, binary: bool | None = None) -> Embedding:
        """The network's last state, as floats or as bits. By default ``self.binary`` decides."""
        graph = as_graph(graph)
        states, _ = self._outputs(graph)
        if not (self.binary if binary is None else binary):
            return Embedding.unchecked(states, FloatCodec(self.hidden), graph.ids)
        packed = map_rows(
            lambda block: np.packbits(block @ self.planes_[:-1] + self.planes_[-1] > 0, axis=1),
            states,
        )
        return Embedding.unchecked(packed, BinaryCodec(self.hidden), graph.ids)

    @cached_property
    def collection_(self) -> Collection:  # type: ignore[override]
        """The fitted graph's nodes, whose codes are computed when they are first needed."""
        graph, attributes = self._fitted_on, self.source_.features.single_names
        return Collection.of_codes(graph, self.transform(graph), attributes)


def _training_first(
    is_validation: np.ndarray, targets: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, int]:
    """An order with the training nodes before those for validation, and how many train."""
    if not is_validation.any():
        is_validation = is_validation.copy()
        first = min(_HELD_BACK, len(targets)) // 2
        is_validation[shuffled_by_label(targets, rng)[first::_HELD_BACK]] = True
    return np.argsort(is_validation, kind="stable"), int(np.sum(~is_validation))
