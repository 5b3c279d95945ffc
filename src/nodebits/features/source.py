"""A graph's features as a few hundred columns in fixed point, ready to be propagated."""

from dataclasses import dataclass, replace

import numpy as np

from nodebits.features.encoder import FeatureEncoder
from nodebits.features.projection import Projection
from nodebits.graph.core import Graph
from nodebits.runtime import progress
from nodebits.runtime.blocks import map_rows
from nodebits.runtime.node_bytes import FeatureWidth
from nodebits.runtime.saved_forms import saved_as

CENTRED_RANK = 128
WALK_ROW_BYTES = 640
"""The width of the rows that describe a large graph's structure."""
_FEW_COLUMNS = 16


@saved_as("source", "features projection")
@dataclass(frozen=True)
class Source:
    """One group of projected columns."""

    features: FeatureEncoder
    projection: Projection

    def project(self, graph: Graph, entire: bool = True) -> np.ndarray:
        return self.features.project(self.features.inputs(graph, entire), self.projection)

    def project_floats(self, graph: Graph) -> np.ndarray:
        inputs, encode = self.features.inputs(graph), self.features.encode
        return map_rows(lambda block: self.projection.project(encode(block)), inputs, size=8192)


def fit_published_source(
    graph: Graph, rank: int, rng: np.random.Generator
) -> tuple[Source, np.ndarray]:
    """The preparation behind the paper's tables: unit rows, reduced by SVD."""
    with progress.stage("Fitting features"):
        features, inputs, sample = FeatureEncoder.fit(graph, rng)
        projection = Projection.fit(sample, rank, False, rng)
    return Source(features, projection), features.project(inputs, projection)


def fit_centred_source(
    graph: Graph, rng: np.random.Generator, window: int = 16
) -> tuple[Source, np.ndarray]:
    """Weighted features, reduced and centred, as unit rows."""
    with progress.stage("Fitting features"):
        features, inputs, sample = FeatureEncoder.fit(graph, rng, window=window, ranked=True)
        projection = Projection.fit(sample, CENTRED_RANK, not features.is_balanced, rng)
        rows = projection.project(sample)
        centre = rows.sum(axis=0, dtype=np.float64) / max(np.count_nonzero(rows.any(axis=1)), 1)
        projection = replace(projection, centre=centre.astype(np.float32))
    return Source(features, projection), features.project(inputs, projection)


def source_bytes(rank: int, features: FeatureWidth) -> tuple[int, int]:
    """The bytes of a projected row, and of the widest row that is propagated to get or use it."""
    may_grow = features.expands or features.numbers < 2 * _FEW_COLUMNS
    projected = 2 * (rank if may_grow else min(rank, features.numbers))
    may_walk = features.expands or features.numbers < _FEW_COLUMNS
    return projected, max(projected, WALK_ROW_BYTES if may_walk else 0)
