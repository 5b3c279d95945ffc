"""Soni, Bhambhani and Khapra, "Network embedding using hierarchical feature aggregation"."""

from typing import Any, ClassVar

import numpy as np

from nodebits.errors import check_choice, check_integer
from nodebits.features.rings import EXACT_RING_EDGES, RingMeans, RingSampler
from nodebits.graph.core import Graph
from nodebits.models.neural.classifier import Classifier

AGGREGATORS = ("mean", "gcn")
_FEW_LABELS = 1600  # regularisation is strongest up to here, and then fades
_MANY_LABELS = 50_000  # from here, each ring gets weights of its own
_STEPS_PER_EPOCH = 24


class HierarchicalClassifier(Classifier):
    """Classifies nodes, also of unseen graphs, from the features at each distance from them.

    Ring k holds the nodes at distance exactly k. Each ring has its own aggregator, an LSTM reads
    the rings from the farthest to the nearest, and the loss applies at every step. Needs the
    ``neural`` extra. docs/supervised.md describes the method.

    Parameters
    ----------
    depth : the number of rings
    aggregator : "mean" joins a ring's mean to the node's features; "gcn" averages them together
    hidden : the LSTM's width, and the length of a code
    samples : the most nodes of a ring that are averaged; chosen if None
    rank : how many columns wider features are reduced to; None keeps them as they are
    dropout : chosen from the amount of training data if None
    epochs, patience : the most epochs, and how many without a gain end the training
    learning_rate : Adam's
    refined : False gives the published model, as ``from_paper`` does
    binary : whether ``transform`` gives bits or floats
    device : a PyTorch device, such as "cpu" or "cuda"
    random_state : the seed
    target : "classes" takes any labels as classes; "auto" refuses those that look like a quantity
    """

    saved_fields: ClassVar[dict[str, str]] = Classifier.saved_fields | {
        "sampler": "sampler_",
        "label_count": "label_count_",
    }

    shares_batches = True

    def __init__(
        self,
        depth: int = 4,
        aggregator: str = "mean",
        hidden: int = 128,
        samples: int | None = None,
        rank: int | None = 512,
        dropout: float | None = None,
        epochs: int = 100,
        patience: int = 4,
        learning_rate: float = 0.003,
        refined: bool = True,
        binary: bool = False,
        device: str = "cpu",
        random_state: int | None = 0,
        target: str = "auto",
    ) -> None:
        self.depth = depth
        self.aggregator = aggregator
        self.hidden = hidden
        self.samples = samples
        self.rank = rank
        self.dropout = dropout
        self.epochs = epochs
        self.patience = patience
        self.learning_rate = learning_rate
        self.refined = refined
        self.binary = binary
        self.device = device
        self.random_state = random_state
        self.target = target

    @classmethod
    def from_paper(cls, aggregator: str = "mean", **settings: Any) -> "HierarchicalClassifier":
        """The published model: uniform samples of raw features, Adam at 0.01, no regularisation."""
        published: dict[str, Any] = {
            "samples": 25,
            "rank": None,
            "dropout": 0.0,
            "learning_rate": 0.01,
            "refined": False,
        }
        return cls(aggregator=aggregator, **published | settings)

    def _inputs(
        self, graph: Graph, rows: np.ndarray, fitting: tuple[np.ndarray, np.random.Generator] | None
    ) -> RingMeans:
        adjacency, features = graph.undirected(), self._features(graph)
        if fitting is not None:
            check_choice("aggregator", self.aggregator, AGGREGATORS)
            depth = check_integer("depth", self.depth, 1, 64)
            samples = (
                None
                if self.samples is None
                else check_integer("samples", self.samples, 1, EXACT_RING_EDGES)
            )
            train, rng = fitting
            self.sampler_ = RingSampler.fit(
                adjacency, train, depth, samples, features.shape[1], self.refined, rng
            )
            self.label_count_ = len(train) * (len(self.classes_) if self.multi_label_ else 1)
            self._calibration = np.arange(len(train))[:: max(len(train) // 2048, 1)]
        return self.sampler_.means(adjacency, features, rows)

    def _network(self, inputs: RingMeans | None) -> Any:
        import torch

        from nodebits.models.neural.ring_network import RingNetwork

        tied = self.refined and self.label_count_ < _MANY_LABELS
        dropout = 0.5 * self._scarcity() ** 0.5 if self.dropout is None else self.dropout
        shape = (self.source_.projection.rank, self.depth, self.hidden, len(self.classes_))
        network = RingNetwork(*shape, self.aggregator, dropout, self.refined, tied)
        if inputs is not None:
            network.calibrate(*map(torch.as_tensor, inputs.batch(self._calibration)))
        return network

    def _scarcity(self) -> float:
        return min(_FEW_LABELS / self.label_count_, 1) if self.label_count_ < _MANY_LABELS else 0

    def _schedule(self, count: int) -> Any:
        from nodebits.models.neural.training import Schedule

        basics = (
            self.epochs,
            self.patience,
            self.learning_rate,
            int(np.clip(count // _STEPS_PER_EPOCH, 32, 256)),
        )
        return (
            Schedule(*basics, 4e-3 * self._scarcity(), 2, 0.1, 5)
            if self.refined
            else Schedule(*basics)
        )
