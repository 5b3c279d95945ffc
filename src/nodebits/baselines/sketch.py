"""SketchBANE's training-free recipe: ``sign((A + I)^k X R)``, with R a sparse random matrix."""

from typing import ClassVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from nodebits.codes.codecs import BinaryCodec
from nodebits.codes.embedding import Embedding
from nodebits.collection.nodes import Collection
from nodebits.errors import check_integer
from nodebits.features.algebra import multiply
from nodebits.features.encoder import FeatureEncoder
from nodebits.features.projection import Projection, Weighting
from nodebits.features.propagation import MAX_HOPS
from nodebits.features.source import Source
from nodebits.graph.core import Graph
from nodebits.models.base import Model, as_graph
from nodebits.runtime.blocks import map_rows

_DENSITY = 1 / 3  # of R, as Achlioptas (2003) has it


class SketchBANE(Model):
    """Signs of randomly projected sums over ``hops`` hops, of features scaled to unit rows."""

    saved_fields: ClassVar[dict[str, str]] = {"source": "source_"}

    def __init__(self, dimensions: int = 128, hops: int = 2, random_state: int | None = 0) -> None:
        self.dimensions = dimensions
        self.hops = hops
        self.random_state = random_state

    def _fit(
        self, graph: Graph, y: ArrayLike | None, rng: np.random.Generator
    ) -> tuple[Collection, list[str]]:
        check_integer("hops", self.hops, 0, MAX_HOPS)
        features, _, sample = FeatureEncoder.fit(graph, rng)
        weighting = Weighting.fit(sample, reweigh=False)
        draws = rng.random((len(weighting.scales), self.dimensions), np.float32)
        sketch = (draws < _DENSITY / 2).astype(np.float32) - (draws > 1 - _DENSITY / 2)
        self.source_ = Source(features, Projection(weighting, sketch))
        nodes = Collection.of_codes(graph, self._encode(graph), features.single_names)
        return nodes, features.describe()

    def transform(self, graph: object) -> Embedding:
        """Codes for every node of a graph, in the space of the fitted ones."""
        self._check_fitted()
        return self._encode(as_graph(graph))

    def _encode(self, graph: Graph) -> Embedding:
        loops = graph.undirected() + sp.eye_array(graph.node_count, dtype=np.float32, format="csr")
        sums = self.source_.project_floats(graph)
        for _ in range(self.hops):
            sums = multiply(loops, sums)
            sums /= max(sums.max(), -sums.min(), 1e-30)  # changes no sign, and prevents overflow
        packed = map_rows(lambda block: np.packbits(block > 0, axis=1), sums)
        return Embedding.unchecked(packed, BinaryCodec(self.dimensions), graph.ids)
