"""GraphSAGE (Hamilton, Ying and Leskovec, 2017)."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from nodebits.errors import check_choice, check_integer, import_extra
from nodebits.graph.adjacency import as_dense
from nodebits.graph.core import Graph
from nodebits.models.neural.classifier import Classifier

_ROW_LENGTH = 4  # about that of the raw word vectors that the usual settings assume
_OWN_BATCH_NODES = 500  # a component this large is a batch, and smaller ones share one


class WholeComponents:
    """Batches of whole connected components, so that every neighbour is used."""

    def __init__(self, adjacency: sp.csr_array, features: Any, rows: np.ndarray) -> None:
        from scipy.sparse.csgraph import connected_components

        _, components = connected_components(adjacency, directed=False)
        large = np.bincount(components) >= _OWN_BATCH_NODES
        self.groups = np.where(large[components], components, components[rows[0]])
        self.groups[~np.isin(components, components[rows])] = -1
        self.adjacency, self.features, self.rows = adjacency, features, rows
        self.ready: dict[int, tuple[Any, ...]] = {}

    def group(self, places: np.ndarray) -> list[np.ndarray]:
        groups = self.groups[self.rows[places]]
        return [np.flatnonzero(groups == group) for group in dict.fromkeys(groups.tolist())]

    def batch(self, places: np.ndarray) -> tuple[Any, ...]:
        from nodebits.baselines.geometric import sparse_tensor

        group = self.groups[self.rows[places[0]]]
        if group not in self.ready:
            nodes = np.flatnonzero(self.groups == group)
            features = as_dense(self.features[nodes]) * _ROW_LENGTH
            self.ready[group] = (features, sparse_tensor(self.adjacency[nodes][:, nodes]), nodes)
        features, adjacency, nodes = self.ready[group]
        return features, adjacency, np.searchsorted(nodes, self.rows[places])


class GraphSAGE(Classifier):
    """PyTorch Geometric's SAGEConv layers, on whole neighbourhoods. Needs the ``baselines`` extra.

    Parameters are those of ``HierarchicalClassifier``, with ``depth`` the number of layers.
    """

    def __init__(
        self,
        depth: int = 2,
        aggregator: str = "mean",
        hidden: int = 128,
        rank: int | None = None,
        dropout: float | None = None,
        epochs: int = 200,
        patience: int = 20,
        learning_rate: float = 0.01,
        binary: bool = False,
        device: str = "cpu",
        random_state: int | None = 0,
        target: str = "auto",
    ) -> None:
        self.depth = depth
        self.aggregator = aggregator
        self.hidden = hidden
        self.rank = rank
        self.dropout = dropout
        self.epochs = epochs
        self.patience = patience
        self.learning_rate = learning_rate
        self.binary = binary
        self.device = device
        self.random_state = random_state
        self.target = target

    def _inputs(self, graph: Graph, rows: np.ndarray, fitting: Any) -> WholeComponents:
        import_extra("torch_geometric", "baselines")
        check_choice("aggregator", self.aggregator, ("mean", "gcn"))
        check_integer("depth", self.depth, 1, 64)
        adjacency = (graph.undirected() > 0).astype(np.float32)
        if self.aggregator == "gcn":
            adjacency = adjacency + sp.eye_array(graph.node_count, dtype=np.float32, format="csr")
        return WholeComponents(adjacency, self._features(graph), rows)

    def _network(self, inputs: Any) -> Any:
        import_extra("torch_geometric", "baselines")
        from nodebits.baselines.geometric import SageNetwork

        dropout = (0.0 if self.multi_label_ else 0.5) if self.dropout is None else self.dropout
        shape = (self.source_.projection.rank, self.depth, self.hidden, len(self.classes_))
        return SageNetwork(*shape, self.aggregator == "mean", dropout)

    def _schedule(self, count: int) -> Any:
        from nodebits.models.neural.training import Schedule

        return Schedule(self.epochs, self.patience, self.learning_rate, count)
