"""project -> propagate -> quantise: the encoder that BANE, LQANR and the Embedder each fit."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from nodebits.codes.embedding import Embedding
from nodebits.errors import InputError
from nodebits.features import column_blocks as blocks
from nodebits.features.encoder import FeatureEncoder
from nodebits.features.projection import Projection, Weighting
from nodebits.features.propagation import Frozen, HopMix, neighbour_counts, side_by_side
from nodebits.features.structure import Landmarks
from nodebits.graph.core import Graph
from nodebits.graph.ids import join_ids
from nodebits.io.archive import Archive
from nodebits.models import quantisers
from nodebits.models.base import Model, as_graph, outline
from nodebits.models.store import NodeStore, Part
from nodebits.runtime import progress
from nodebits.runtime.blocks import map_rows
from nodebits.runtime.saved_forms import saved_as
from nodebits.runtime.shards import split_columns
from nodebits.runtime.threads import single_threaded_blas

TRAINING_ROWS = 2**14
"""Quantisers are fitted on at most this many nodes, and then encode all of them."""


@saved_as("source", "features projection")
@dataclass
class Source:
    """One group of projected columns."""

    features: FeatureEncoder
    projection: Projection

    def project(self, graph: Graph, entire: bool = True) -> np.ndarray:
        return self.features.project(self.features.inputs(graph, entire), self.projection)

    def project_floats(self, graph: Graph) -> np.ndarray:
        inputs, encode = self.features.inputs(graph), self.features.encode
        return map_rows(lambda block: self.projection.project(encode(block)), inputs, size=8192)


SOURCE_CLASSES = (Source, FeatureEncoder, Landmarks, Projection, Weighting, *blocks.Block.__args__)


def reproject(sources: list[Source], graph: Graph, projected: np.ndarray) -> np.ndarray:
    """The projected columns after the edges have changed: only structure is computed again."""
    groups = split_columns(projected, [source.projection.rank for source in sources])
    pairs = zip(sources, groups, strict=True)
    return side_by_side(
        [s.project(graph) if s.features.is_structure_only else group for s, group in pairs]
    )


@saved_as("pipeline", "sources mix quantiser dimensions directed")
@dataclass
class Pipeline:
    sources: list[Source]
    mix: HopMix
    quantiser: quantisers.Quantiser
    dimensions: int
    directed: bool

    def project(self, graph: Graph, entire: bool = True) -> np.ndarray:
        return side_by_side([source.project(graph, entire) for source in self.sources])

    @property
    def single_names(self) -> list[str]:
        return self.sources[0].features.single_names

    def quantise(self, mixed: np.ndarray, degrees: np.ndarray, ids: np.ndarray) -> Embedding:
        with progress.stage("Encoding"):
            data = map_rows(self.quantiser, mixed, degrees)
        return Embedding.unchecked(data, self.dimensions, self.quantiser.levels, ids)


class PipelineModel(Model):
    """A model whose encoder also serves nodes that arrive after fitting."""

    state_classes = (*SOURCE_CLASSES, Pipeline, HopMix, *quantisers.Quantiser.__args__)
    pipeline_: Pipeline
    _store: NodeStore | None

    def _keep(
        self,
        pipeline: Pipeline,
        graph: Graph,
        projected: np.ndarray,
        propagated: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        """End a fit: the codes are the encoder's own output, as ``transform`` would give."""
        mixed, messages = propagated or pipeline.mix.apply(graph, projected)
        degrees = neighbour_counts(graph)
        self.embedding_, self.pipeline_ = pipeline.quantise(mixed, degrees, graph.ids), pipeline
        kept = outline(graph, pipeline.single_names)
        self._store = NodeStore(Part(kept, projected, messages, degrees))
        self.summary_ = pipeline.sources[0].features.describe()

    def _accept(self, graph: Any) -> Graph:
        self._check_fitted()
        graph = as_graph(graph)
        if graph.directed != self.pipeline_.directed:
            fitted = "a directed" if self.pipeline_.directed else "an undirected"
            raise InputError(f"The model was fitted on {fitted} graph, and this one is not.")
        return graph

    def transform(self, graph: Any) -> Embedding:
        """Codes for every node of a graph, in the space of the fitted ones."""
        graph = self._accept(graph)
        with single_threaded_blas():
            mixed, _ = self.pipeline_.mix.apply(graph, self.pipeline_.project(graph))
            return self.pipeline_.quantise(mixed, neighbour_counts(graph), graph.ids)

    def extend(self, new_part: Any) -> Embedding:
        """Add nodes and edges to the model, and return the new nodes' codes.

        ``new_part`` holds the new nodes, their edges, and the old nodes at those edges' other
        ends, whose features are ignored. No old code changes. The cost follows the size of
        ``new_part``, because each old node answers with its stored message.
        """
        part, store, pipeline = self._accept(new_part), self._node_store(), self.pipeline_
        rows = store.find(part.ids)
        new, old = np.flatnonzero(rows < 0), np.flatnonzero(rows >= 0)
        frozen = Frozen(old, *(store.gather(name, rows[old]) for name in ("messages", "degrees")))
        added, degrees = part.subgraph(part.ids[new]), neighbour_counts(part)[new]
        with single_threaded_blas():
            nothing = np.zeros((part.node_count, store.parts[0].projected.shape[1]), np.int16)
            projected = pipeline.project(part, entire=False) if len(new) else nothing
            projected[old] = store.gather("projected", rows[old])
            mixed, messages = pipeline.mix.apply(part, projected, frozen)
            codes = pipeline.quantise(mixed[new], degrees, added.ids)

        before = self.embedding_
        rows[new] = len(before) + np.arange(len(new))
        edges = part.adjacency.tocoo()
        edges = sp.coo_array(
            (edges.data, (rows[edges.row], rows[edges.col])), (len(before) + len(new),) * 2
        )
        kept = outline(added, pipeline.single_names if len(new) else [])
        store.append(Part(kept, projected[new], messages[new], degrees, edges))
        data, ids = np.concatenate([before.data, codes.data]), join_ids([before.ids, codes.ids])
        self.embedding_ = Embedding.unchecked(data, before.dimensions, before.levels, ids)
        return codes

    def refresh(self) -> Self:
        """Recompute every code from the stored features and all edges, with the same encoder."""
        self._check_fitted()
        nodes = self._node_store().whole()
        with single_threaded_blas():
            nodes.projected = reproject(self.pipeline_.sources, nodes.graph, nodes.projected)
            mixed, nodes.messages = self.pipeline_.mix.apply(nodes.graph, nodes.projected)
            self.embedding_ = self.pipeline_.quantise(mixed, nodes.degrees, nodes.graph.ids)
        return self

    def _node_store(self) -> NodeStore:
        if self._store is None:
            raise InputError(
                "This model was saved with codes only, so it cannot be extended. "
                "Use transform (nodebits encode) on the whole graph."
            )
        return self._store

    def _kept_graph(self) -> Graph | None:
        return None if self._store is None else self._store.whole().graph

    def _node_state(self) -> dict[str, Any]:
        nodes = self._node_store().whole()
        return {"projected": nodes.projected, "messages": nodes.messages}

    def restore(self, archive: Archive, embedding: Embedding, graph: Graph | None) -> None:
        super().restore(archive, embedding, None)
        self._store = None
        if graph is not None:
            state = (archive.read("projected"), archive.read("messages"), neighbour_counts(graph))
            self._store = NodeStore(Part(graph, *state))


def project_as_published(
    graph: Graph, rank: int, rng: np.random.Generator
) -> tuple[Source, np.ndarray]:
    """The preparation behind the paper's tables: unit rows, reduced by SVD."""
    with progress.stage("Fitting features"):
        features, inputs, sample = FeatureEncoder.fit(graph, rng)
        projection = Projection.fit(sample, rank, False, rng)
    return Source(features, projection), features.project(inputs, projection)
