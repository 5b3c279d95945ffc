"""The variational graph auto-encoder (Kipf and Welling, 2016)."""

from typing import Any

import numpy as np

from nodebits.baselines.transductive import Transductive
from nodebits.errors import InputError, check_integer, check_number, import_extra
from nodebits.graph.core import Graph
from nodebits.graph.splits import edge_pairs


class VGAE(Transductive):
    """Two GCN layers whose outputs' inner products predict edges. Needs the ``baselines`` extra."""

    def __init__(
        self,
        dimensions: int = 16,
        epochs: int = 200,
        learning_rate: float = 0.01,
        device: str = "cpu",
        random_state: int | None = 0,
    ) -> None:
        self.dimensions = dimensions
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.device = device
        self.random_state = random_state

    def _vectors(self, graph: Graph, y: Any, rng: np.random.Generator) -> np.ndarray:
        import_extra("torch_geometric", "baselines")
        from nodebits.baselines.geometric import train_autoencoder
        from nodebits.models.neural.training import Trainer

        settings = (
            check_integer("epochs", self.epochs, 1),
            check_number("learning_rate", self.learning_rate, 1e-9, 10),
        )
        if not graph.edge_count:
            raise InputError("VGAE learns from edges, and this graph has none.")
        trainer, adjacency = Trainer(self.device, int(rng.integers(2**31))), graph.undirected()
        inputs = self._unit_features(graph, rng), adjacency, edge_pairs(adjacency)
        with trainer.seeded():
            return train_autoencoder(*inputs, self.dimensions, *settings, trainer.device, rng)
