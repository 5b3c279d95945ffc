"""Models whose encoder also serves other graphs, and nodes that arrive after fitting."""

from dataclasses import dataclass, field
from typing import ClassVar, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from nodebits.codes.embedding import Embedding
from nodebits.collection import edits
from nodebits.collection.encoding import Encoded, Encoder
from nodebits.collection.nodes import Collection
from nodebits.errors import InputError
from nodebits.graph.core import Graph
from nodebits.models.base import Model, as_graph
from nodebits.runtime.node_bytes import FeatureWidth, NodeBytes
from nodebits.runtime.threads import single_threaded_blas

Settings = dict[str, float]


@dataclass(frozen=True)
class Fitted:
    encoder: Encoder
    encoded: Encoded
    """The encoder's own output for the fitted graph, as ``transform`` would give it."""
    summary: list[str]
    choices: dict[str, object] = field(default_factory=dict)
    """What was measured and chosen."""


class Recipe(Protocol):
    """One way of fitting an encoder, with its settings."""

    def fit(self, graph: Graph, rng: np.random.Generator) -> Fitted: ...

    def candidates(self) -> list[Settings]:
        """The settings that labels may choose among."""

    def node_bytes(self, features: FeatureWidth) -> NodeBytes: ...


class InductiveModel(Model):
    """Subclasses supply ``_learn`` and ``node_bytes``."""

    saved_fields: ClassVar[dict[str, str]] = {"encoder": "encoder_"}
    encoder_: Encoder

    def _learn(self, graph: Graph, y: ArrayLike | None, rng: np.random.Generator) -> Fitted:
        raise NotImplementedError

    def node_bytes(self, features: FeatureWidth) -> NodeBytes:
        """What a run needs for each node, from which ``embed`` plans its memory and disk."""
        raise NotImplementedError

    def _fit(
        self, graph: Graph, y: ArrayLike | None, rng: np.random.Generator
    ) -> tuple[Collection, list[str]]:
        fitted = self._learn(graph, y, rng)
        encoder = self.encoder_ = fitted.encoder
        nodes = Collection.of_graph(graph, encoder.codec, fitted.encoded, encoder.single_names)
        return nodes, fitted.summary

    def _encoder(self) -> Encoder:
        return self.encoder_

    def _accept(self, graph: object) -> Graph:
        self._check_fitted()
        graph = as_graph(graph)
        if graph.directed != self.encoder_.directed:
            fitted = "a directed" if self.encoder_.directed else "an undirected"
            raise InputError(f"The model was fitted on {fitted} graph, and this one is not.")
        return graph

    def transform(self, graph: object) -> Embedding:
        """Codes for every node of a graph, in the space of the fitted ones."""
        graph = self._accept(graph)
        with single_threaded_blas():
            codes = self.encoder_.encode(graph).codes
        return Embedding.unchecked(codes, self.encoder_.codec, graph.ids)

    def extend(self, new_part: object) -> Embedding:
        """Add nodes and edges to the model, and return the new nodes' codes.

        ``new_part`` holds the new nodes, their edges, and the old nodes at those edges' other
        ends, whose features are ignored. No old code changes. The cost follows the size of
        ``new_part``, because each old node answers with what is stored for it.
        """
        part = self._accept(new_part)
        with single_threaded_blas():
            self.collection_, codes = edits.extended(self.collection_, self.encoder_, part)
        return codes

    def refresh(self) -> Self:
        """Recompute every code from the stored features and all edges, with the same encoder."""
        self._check_fitted()
        with single_threaded_blas():
            self.collection_ = edits.refreshed(self.collection_, self.encoder_)
        return self
