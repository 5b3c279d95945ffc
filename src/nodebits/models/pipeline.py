"""project -> propagate -> quantise: the encoder of BANE, LQANR and every model of format 1."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nodebits.codes.codecs import Codec, codec_for
from nodebits.collection.encoding import Encoded, Encoder, Part, State
from nodebits.features.column_blocks import Block
from nodebits.features.propagation import Frozen, HopMix, neighbour_counts, side_by_side
from nodebits.features.source import Source
from nodebits.graph.core import Graph
from nodebits.kernels.dense import to_float
from nodebits.models.quantisers import LinkQuantiser, PlaneQuantiser, Quantiser
from nodebits.runtime import progress
from nodebits.runtime.blocks import map_rows
from nodebits.runtime.saved_forms import saved_as
from nodebits.runtime.shards import split_columns

TRAINING_ROWS = 2**14
"""Quantisers are fitted on at most this many nodes, and then encode all of them."""


def reproject(sources: list[Source], graph: Graph, projected: np.ndarray) -> np.ndarray:
    """The projected columns after the edges have changed: only structure is computed again."""
    groups = split_columns(projected, [source.projection.rank for source in sources])
    pairs = zip(sources, groups, strict=True)
    return side_by_side(
        [s.project(graph) if s.features.is_structure_only else group for s, group in pairs]
    )


@saved_as("pipeline", "sources mix quantiser dimensions directed")
@dataclass(frozen=True)
class Pipeline(Encoder):
    """A node's state is its ``projected`` features, and the ``messages`` of its HopMix."""

    sources: list[Source]
    mix: HopMix
    quantiser: Quantiser
    dimensions: int
    directed: bool

    @property
    def codec(self) -> Codec:
        return codec_for(self.dimensions, self.quantiser.levels)

    @property
    def column_names(self) -> list[str]:
        return self.sources[0].features.column_names

    @property
    def single_names(self) -> list[str]:
        return self.sources[0].features.single_names

    @property
    def attribute_blocks(self) -> list[Block]:
        return self.sources[0].features.blocks

    @property
    def reach(self) -> float:
        has_structure = any(source.features.landmarks is not None for source in self.sources)
        return np.inf if has_structure else int(self.mix.weights.nonzero()[1].max())

    def describe(self) -> list[str]:
        return self.sources[0].features.describe()

    def encode(self, graph: Graph) -> Encoded:
        return self.encode_projected(graph, side_by_side([s.project(graph) for s in self.sources]))

    def refresh(self, graph: Graph, state: State) -> Encoded:
        return self.encode_projected(graph, reproject(self.sources, graph, state["projected"]))

    def encode_projected(
        self,
        graph: Graph,
        projected: np.ndarray,
        propagated: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> Encoded:
        """``propagated`` is the result of ``mix.apply``, where a fit has that already."""
        mixed, messages = propagated or self.mix.apply(graph, projected)
        with progress.stage("Encoding"):
            codes = map_rows(self.quantiser, mixed, neighbour_counts(graph))
        return Encoded(codes, {"projected": projected, "messages": messages})

    def encode_part(self, part: Part) -> Encoded:
        graph, wanted, others = part.graph, part.wanted, np.flatnonzero(~part.wanted)
        projected = part.state["projected"].copy()
        if part.described.any():
            groups = split_columns(projected, [source.projection.rank for source in self.sources])
            for source, group in zip(self.sources, groups, strict=True):
                if not source.features.is_structure_only:  # a part says too little of structure
                    group[part.described] = source.project(graph, entire=False)[part.described]
        frozen = Frozen(others, part.state["messages"][others], part.absent_edges[others])
        mixed, messages = self.mix.apply(graph, projected, frozen)
        codes = map_rows(self.quantiser, mixed[wanted], neighbour_counts(graph)[wanted])
        return Encoded(codes, {"projected": projected[wanted], "messages": messages[wanted]})

    def own_attributes(self, state: State) -> np.ndarray | None:
        source = self.sources[0]
        if source.features.is_structure_only:
            return None
        return to_float(state["projected"][:, : source.projection.rank])

    def without(self, ids: np.ndarray) -> Self:
        sources = []
        for source in self.sources:
            landmarks = source.features.landmarks and source.features.landmarks.without(ids)
            sources.append(replace(source, features=replace(source.features, landmarks=landmarks)))
        return replace(self, sources=sources)

    def vectors(self, graph: Graph, state: State, rows: np.ndarray) -> np.ndarray:
        """One hop from the stored messages, so that no float vector has to be kept."""
        if not isinstance(self.quantiser, PlaneQuantiser | LinkQuantiser):
            return super().vectors(graph, state, rows)
        mixed = self.mix.hop_at(graph, rows, state["messages"], state["projected"])
        return map_rows(self.quantiser.vectors, mixed, neighbour_counts(graph)[rows])
