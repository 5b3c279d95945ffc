"""The baseline that shows whether a graph's features help at all."""

import numpy as np
from numpy.typing import ArrayLike

from nodebits.graph.core import Graph
from nodebits.models.embedder import Embedder
from nodebits.models.inductive import Fitted

EDGES_ALONE = "edges alone"


class EdgesAlone(Embedder):
    """The default method, shown no features."""

    def _learn(self, graph: Graph, y: ArrayLike | None, rng: np.random.Generator) -> Fitted:
        return super()._learn(graph.replace(features=None), y, rng)
