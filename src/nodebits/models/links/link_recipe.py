"""Trains a map from smoothed features, structure and degree to bits that predict edges."""

from dataclasses import dataclass

import numpy as np

from nodebits.codes.codecs import codec_for
from nodebits.errors import InputError
from nodebits.features.propagation import HopMix, side_by_side
from nodebits.features.source import CENTRED_RANK, WALK_ROW_BYTES, fit_centred_source, source_bytes
from nodebits.graph.core import Graph
from nodebits.models.inductive import Fitted, Settings
from nodebits.models.links.link_training import train_link_map
from nodebits.models.pipeline import Pipeline
from nodebits.runtime.node_bytes import FeatureWidth, NodeBytes

_SMOOTHING, _HOPS, _WINDOW = 0.95, 3, 4
_SMOOTHINGS = (0.0, 0.3, 0.55, 0.75, 0.9, 0.98)


@dataclass(frozen=True)
class LinkRecipe:
    dimensions: int
    binary: bool
    smoothing: float | None

    def candidates(self) -> list[Settings]:
        return [{"smoothing": share} for share in _SMOOTHINGS if self.smoothing is None]

    def node_bytes(self, features: FeatureWidth) -> NodeBytes:
        projected = source_bytes(CENTRED_RANK, features)[0] + 2 * CENTRED_RANK
        codec = codec_for(self.dimensions, 2 if self.binary else None)
        return NodeBytes(max(projected, WALK_ROW_BYTES), 2 * projected, codec.row_bytes)

    def fit(self, graph: Graph, rng: np.random.Generator) -> Fitted:
        if not graph.edge_count:
            raise InputError('task="links" learns from edges, and this graph has none.')
        source, projected = fit_centred_source(graph, rng, window=_WINDOW)
        sources = [source]
        if source.features.landmarks is None:
            structure, placed = fit_centred_source(graph.replace(features=None), rng, _WINDOW)
            structure.features.needs_landmarks = False
            sources, projected = [source, structure], side_by_side([projected, placed])
        smoothing = _SMOOTHING if self.smoothing is None else self.smoothing
        mix = HopMix(np.array([[1 - smoothing, *[smoothing / _HOPS] * _HOPS]]), damping=0.4)
        quantiser = train_link_map(
            graph, sources, projected, mix, self.dimensions, self.binary, rng
        )
        pipeline = Pipeline(sources, mix, quantiser, self.dimensions, graph.directed)
        weighting = source.projection.weighting.describe()
        summary = [
            *pipeline.describe(),
            f"Chose: weighting {weighting}; bits trained on hidden edges, "
            "from features, structure and degree.",
        ]
        choices = {"weighting": weighting, "smoothing": smoothing}
        return Fitted(
            pipeline,
            pipeline.encode_projected(graph, projected),
            summary,
            choices | {"hop_weights": mix.weights.tolist()},
        )
