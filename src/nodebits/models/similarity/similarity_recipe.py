"""Smooths a node's features over its edges, and cuts the result with hyperplanes."""

from dataclasses import dataclass

import numpy as np

from nodebits.codes.codecs import codec_for
from nodebits.features.source import CENTRED_RANK, fit_centred_source, source_bytes
from nodebits.graph.core import Graph
from nodebits.models.inductive import Fitted, Settings
from nodebits.models.pipeline import TRAINING_ROWS, Pipeline
from nodebits.models.similarity.diagnosis import HOPS, Diagnosis
from nodebits.models.similarity.hyperplanes import default_rank, fit_hyperplanes
from nodebits.runtime import progress
from nodebits.runtime.blocks import sample_rows
from nodebits.runtime.node_bytes import FeatureWidth, NodeBytes

_STRUCTURE_SMOOTHING = 0.1  # such features are smooth already, and this much places new nodes
_SMOOTHINGS = (0.0, 0.3, 0.55, 0.75, 0.9, 0.98)


@dataclass(frozen=True)
class SimilarityRecipe:
    dimensions: int
    binary: bool
    smoothing: float | None
    rank: int | None

    def candidates(self) -> list[Settings]:
        usual = default_rank(self.dimensions)
        shares = _SMOOTHINGS if self.smoothing is None else ()
        ranks = (max(usual // 3, 1), 2 * usual) if self.rank is None else ()
        settings: list[Settings] = [{"smoothing": share} for share in shares]
        return settings + [{"rank": rank} for rank in ranks]

    def node_bytes(self, features: FeatureWidth) -> NodeBytes:
        projected, propagated = source_bytes(CENTRED_RANK, features)
        codec = codec_for(self.dimensions, 2 if self.binary else None)
        return NodeBytes(propagated, 2 * projected, codec.row_bytes)

    def fit(self, graph: Graph, rng: np.random.Generator) -> Fitted:
        source, projected = fit_centred_source(graph, rng, degree=True)
        rows = sample_rows(graph.node_count, TRAINING_ROWS, rng)
        found = Diagnosis.measure(graph, projected, rows, rng)
        structural, smoothing = source.features.is_structure_only, self.smoothing
        if smoothing is None:
            smoothing = _STRUCTURE_SMOOTHING if structural else found.smoothing
        mix = found.mix(smoothing)
        mixed, messages = mix.apply(graph, projected)
        with progress.stage("Placing hyperplanes"):
            is_own_target = found.neighbours_differ or not smoothing
            nearby = mixed[rows] if is_own_target else mix.hop_at(graph, rows, mixed)
            # Structure has little noise, so more of its directions are worth their bits.
            usual = default_rank(self.dimensions * (5 if structural else 1))
            rank = min(self.rank or (usual if self.binary else self.dimensions), self.dimensions)
            # In a table, a weak direction is still a column that the user chose.
            least_floor = 0.1 if source.features.is_balanced else 0.4
            quantiser, settled = fit_hyperplanes(
                mixed[rows],
                nearby,
                found.noise,
                least_floor,
                projected.shape[1],
                self.dimensions,
                rank,
                self.binary,
                rng,
            )
        pipeline = Pipeline([source], mix, quantiser, self.dimensions, graph.directed)

        rank, weighting = quantiser.basis.shape[1], source.projection.weighting.describe()
        choices = vars(found) | {"weighting": weighting, "smoothing": smoothing}
        choices |= {"hop_weights": mix.weights.tolist(), "rank": rank, "settled_bits": settled}
        hops = f"{HOPS} hops"
        if found.neighbours_differ:
            hops = "even hops, beside odd ones, as neighbours differ"
        bits = f"{settled} settled and {self.dimensions - settled} median bits"
        summary = [
            *pipeline.describe(),
            f"Measured: feature noise {found.noise:.2f}, "
            f"neighbour agreement {found.agreement:.2f}.",
            f"Chose: weighting {weighting}; smoothing {smoothing:.2f} over {hops}; "
            f"rank {rank}; {bits if self.binary else 'floats'}.",
        ]
        encoded = pipeline.encode_projected(graph, projected, (mixed, messages))
        return Fitted(pipeline, encoded, summary, choices)
