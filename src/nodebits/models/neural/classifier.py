"""What the supervised models share: labels, features, prediction, codes and saving.

PyTorch is imported only once a model is fitted or used.
"""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from nodebits.codes.codecs import MAX_DIMENSIONS, BinaryCodec, FloatCodec
from nodebits.codes.embedding import Embedding
from nodebits.collection.nodes import Collection
from nodebits.errors import InputError, check_integer, check_number, import_extra
from nodebits.features.algebra import random_frame
from nodebits.features.encoder import FeatureEncoder
from nodebits.features.projection import Projection, is_mostly_zero
from nodebits.features.source import Source
from nodebits.graph.core import Graph
from nodebits.graph.ids import IdIndex
from nodebits.graph.labels import known_classes, labelled_rows
from nodebits.graph.splits import split_rows
from nodebits.graph.table import place_rows
from nodebits.models.base import Estimator, as_graph
from nodebits.runtime.blocks import map_rows, sample_rows
from nodebits.runtime.threads import single_threaded_blas

_HELD_BACK = 0.1  # of the training nodes, where no validation nodes are given


def reachable_rows(graph: Graph, rows: np.ndarray) -> np.ndarray:
    """Every node in a connected component with one of these rows."""
    from scipy.sparse.csgraph import connected_components

    _, components = connected_components(graph.adjacency, directed=False)
    return np.flatnonzero(np.isin(components, components[rows]))


class Classifier(Estimator):
    saved_fields: ClassVar[dict[str, str]] = {
        "source": "source_",
        "classes": "classes_",
        "multi_label": "multi_label_",
        "weights": "weights_",
        "planes": "planes_",
        "history": "history_",
    }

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

    def fit(self, graph: Any, train: Any = None, validation: Any = None) -> Self:
        """Learn from the labels of the ``train`` ids, and stop by those of ``validation``.

        No other label is read. By default every labelled node trains, and a tenth of them is
        held back for validation. Features are scaled and reduced using only the connected
        components that hold a training node, so separate test graphs have no influence.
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
        rows, count = self._labelled_rows(graph, train, validation, rng)
        _, self.classes_, targets = known_classes(_labels(graph)[rows], len(rows))
        self.multi_label_ = targets.ndim == 2

        seen = reachable_rows(graph, rows[:count])
        with single_threaded_blas():
            self.source_ = self._fit_source(
                graph if len(seen) == graph.node_count else graph.subgraph(graph.ids[seen]), rng
            )
            inputs = self._inputs(graph, rows, (rows[:count], rng))
        with trainer.seeded():
            network = self._network(inputs)
            self.history_ = trainer.train(
                network, inputs, targets, count, self._schedule(count), rng
            )
        self.weights_ = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
        states, _ = trainer.outputs(network, inputs, sample_rows(count, 4096, rng))
        self.planes_ = self._fit_planes(states, rng)

        known = np.full(graph.node_count, -1)
        known[rows] = rows
        labels = _labels(graph).astype(np.float32) if self.multi_label_ else _labels(graph)
        self._fitted_on = graph.replace(labels=place_rows(labels, known))
        self.__dict__.pop("collection_", None)
        best = max(self.history_, key=lambda epoch: epoch["micro_f1"])
        self.summary_ = [
            *self.source_.features.describe(),
            f"Trained on {count:,} nodes for {len(self.history_)} epochs. Best micro-F1 on the "
            f"{len(rows) - count:,} validation nodes: {100 * best['micro_f1']:.1f}.",
        ]
        return self

    def _labelled_rows(
        self, graph: Graph, train: Any, validation: Any, rng: np.random.Generator
    ) -> tuple[np.ndarray, int]:
        """The training rows followed by the validation rows, and how many train."""
        index = IdIndex(graph.ids)

        def rows_of(ids: Any) -> np.ndarray:
            given = np.asarray(ids) if hasattr(ids, "__array__") else ids
            is_mask = (
                getattr(given, "dtype", None) == np.dtype(bool) and len(given) == graph.node_count
            )
            rows = np.flatnonzero(given) if is_mask else np.unique(index.rows(ids))
            return rows[labelled_rows(_labels(graph)[rows])] if len(rows) else rows

        held = np.empty(0, np.int64) if validation is None else rows_of(validation)
        rows = (
            np.setdiff1d(labelled_rows(_labels(graph)), held) if train is None else rows_of(train)
        )
        if len(shared := np.intersect1d(rows, held)):
            raise InputError(
                f"The id {graph.ids[shared].tolist()[0]!r} is in both train and validation."
            )
        if validation is None and len(rows) > 1:
            held, rows = (
                np.sort(rows[p])
                for p in split_rows(len(rows), [max(_HELD_BACK, 1 / len(rows))], rng)
            )
        if not len(rows) or not len(held):
            raise InputError("Training and validation each need at least one labelled node.")
        return np.concatenate([rows, held]), len(rows)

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

    def _outputs(self, graph: Any) -> tuple[np.ndarray, np.ndarray]:
        """Every node's last state and its class probabilities."""
        self._check_fitted()
        torch = import_extra("torch", "neural")
        from scipy.special import expit, softmax

        from nodebits.models.neural.training import Trainer

        graph, trainer = as_graph(graph), Trainer(self.device, 0)
        with trainer.seeded():
            network = self._network(None)
        network.load_state_dict(
            {name: torch.tensor(value) for name, value in self.weights_.items()}
        )
        rows = np.arange(graph.node_count)
        with single_threaded_blas():
            inputs = self._inputs(graph, rows, None)
        states, scores = trainer.outputs(network, inputs, rows)
        return states, expit(scores) if self.multi_label_ else softmax(scores, axis=1)

    def predict_proba(self, graph: Any) -> np.ndarray:
        """(nodes, classes), in the order of ``classes_``."""
        return self._outputs(graph)[1]

    def predict(self, graph: Any) -> np.ndarray:
        """A label for each node of any graph, or a 0/1 matrix if the labels were one."""
        chances = self.predict_proba(graph)
        return (
            (chances > 0.5).astype(np.int8)
            if self.multi_label_
            else self.classes_[chances.argmax(axis=1)]
        )

    def transform(self, graph: Any, binary: bool | None = None) -> Embedding:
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


def _labels(graph: Graph) -> np.ndarray:
    if graph.labels is None:
        raise InputError("Training needs labels. Name their column with --label.")
    return graph.labels
