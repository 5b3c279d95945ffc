"""What the baselines that learn one free vector for each node have in common."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nodebits.codes.embedding import Embedding
from nodebits.collection.nodes import Collection
from nodebits.errors import InputError
from nodebits.features.algebra import multiply, spreading
from nodebits.features.encoder import FeatureEncoder
from nodebits.features.projection import Weighting
from nodebits.graph.core import Graph
from nodebits.models.base import Model, as_graph
from nodebits.runtime.aliases import Matrix


class Transductive(Model):
    """A method without an encoder. Subclasses supply ``_vectors``."""

    def _vectors(self, graph: Graph, y: Any, rng: np.random.Generator) -> np.ndarray:
        raise NotImplementedError

    def _fit(
        self, graph: Graph, y: ArrayLike | None, rng: np.random.Generator
    ) -> tuple[Collection, list[str]]:
        self._features: FeatureEncoder | None = None
        vectors = self._vectors(graph, y, rng)
        if vectors.shape[1] < self.dimensions:  # few features or nodes give few directions
            vectors = multiply(vectors, spreading(vectors.shape[1], self.dimensions, rng))
        codes, features = Embedding(vectors, graph.ids), self._features
        if features is None:
            return Collection.of_codes(graph, codes, []), ["Features: not used by this method."]
        return Collection.of_codes(graph, codes, features.single_names), features.describe()

    def _unit_features(
        self, graph: Graph, rng: np.random.Generator, reweigh: bool = False
    ) -> Matrix:
        """Encoded features as unit rows, and sparse if they were."""
        self._features, inputs, sample = FeatureEncoder.fit(graph, rng)
        weighting = Weighting.fit(sample, reweigh and not self._features.is_balanced)
        return weighting.apply(self._features.encode(inputs))

    def transform(self, graph: Any) -> Embedding:
        """The fitted codes of a graph's nodes. This method cannot embed new ones."""
        self._check_fitted()
        ids = as_graph(graph).ids
        if len(new := ids[self.embedding_.index.find(ids) < 0]):
            raise InputError(
                f"{type(self).__name__} cannot embed new nodes, such as {new.tolist()[0]!r}. "
                "Fit it again, or use the default method, BANE or LQANR."
            )
        return self.embedding_.select(ids)
