"""What a node's attributes alone say about its links."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from nodebits.features.algebra import multiply, random_frame
from nodebits.features.encoder import SAMPLE_ROWS, FeatureEncoder
from nodebits.features.projection import Projection, Weighting
from nodebits.graph.core import Graph
from nodebits.graph.table import Table
from nodebits.runtime import progress
from nodebits.runtime.aliases import Array, Matrix
from nodebits.runtime.blocks import map_rows, sample_rows
from nodebits.runtime.rows import Rows
from nodebits.runtime.saved_forms import saved_as

_RANK = 128
_DENSE_SKETCH, _SPARSE_SKETCH = 64, 512  # bits: related texts differ less from unrelated ones
_RIDGE, _RIDGE_STEPS = 2.0, 16  # for rows of length 1


@saved_as("link_attributes", "features weighting matrix centre")
@dataclass(frozen=True)
class AttributeMap:
    """A linear map of the weighted attributes. A node that has none gets zeros."""

    features: FeatureEncoder
    weighting: Weighting
    matrix: np.ndarray
    centre: np.ndarray

    def apply(self, inputs: Rows) -> Array:
        with progress.stage("Projecting features"):
            return map_rows(self._apply_block, inputs, size=2**13)

    def _apply_block(self, block: Rows) -> np.ndarray:
        mapped = multiply(self.weighting.apply(self.features.encode(block)), self.matrix)
        return mapped - self.centre * mapped.any(axis=1, keepdims=True)


@dataclass(frozen=True)
class AttributeSample:
    """Some nodes' weighted attributes, from which the maps are fitted."""

    inputs: Rows
    """Every node's attributes, in the form that the maps take."""
    rows: np.ndarray
    weighted: Matrix
    rotated: AttributeMap
    """To the strongest directions, turned at random: a code's width, and then the sketch's."""

    @classmethod
    def fit(cls, graph: Graph, width: int, rng: np.random.Generator) -> "AttributeSample | None":
        """None if the graph has no usable attributes."""
        if isinstance(graph.features, Table):  # summaries of edges say nothing of a new node
            columns, summaries = graph.features.columns, set(graph.summary_names)
            own = {name: column for name, column in columns.items() if name not in summaries}
            graph = graph.replace(features=Table(own) if own else None, edge_values=[])
        if graph.features is None:
            return None
        with progress.stage("Fitting features"):
            rows = sample_rows(graph.node_count, SAMPLE_ROWS, rng)
            features, inputs, encoded = FeatureEncoder.fit(
                graph, rng, enough=0, rows=rows, ranked=True
            )
            if encoded is None:
                return None
            projection = Projection.fit(encoded, _RANK, not features.is_balanced, rng)
            weighted = projection.weighting.apply(encoded)
        is_described = abs(weighted).sum(axis=1) > 0
        rows, weighted = rows[is_described], weighted[is_described]
        if not len(rows):
            return None
        sketch = _DENSE_SKETCH if isinstance(weighted, np.ndarray) else _SPARSE_SKETCH
        frames = [random_frame(projection.rank, size, rng) for size in (width, sketch)]
        matrix = np.hstack(frames).astype(np.float32)
        if projection.components is not None:
            matrix = multiply(projection.components, matrix)
        centre = multiply(weighted, matrix).mean(axis=0)
        rotated = AttributeMap(features, projection.weighting, matrix, centre)
        return cls(inputs, rows, weighted, rotated)

    def regression(self, targets: np.ndarray, is_known: np.ndarray) -> AttributeMap:
        """The map to the sample's ``targets`` where those are known, and then to the sketch."""
        weighted, width = self.weighted[is_known], targets.shape[1]
        matrix, centre = self.rotated.matrix.copy(), self.rotated.centre.copy()
        if is_known.any():
            matrix[:, :width] = _ridge(weighted, targets[is_known])
            centre[:width] = multiply(weighted, matrix[:, :width]).mean(axis=0)
        return replace(self.rotated, matrix=matrix, centre=centre)


def _ridge(inputs: Matrix, targets: np.ndarray) -> np.ndarray:
    """Ridge regression on centred inputs by conjugate gradients, so that sparse ones stay so."""
    transposed = inputs.T if isinstance(inputs, np.ndarray) else inputs.T.tocsr()
    column_sums = partial(np.einsum, "ij,ij->j", dtype=np.float64)

    def moments(rows: np.ndarray) -> np.ndarray:
        return multiply(transposed, rows - rows.mean(axis=0))

    residual = moments(targets)
    solution, direction = np.zeros_like(residual), residual.copy()
    size = column_sums(residual, residual)
    for _ in range(_RIDGE_STEPS):
        change = moments(multiply(inputs, direction)) + np.float32(_RIDGE) * direction
        length = (size / (column_sums(direction, change) + 1e-20)).astype(np.float32)
        solution += length * direction
        residual -= length * change
        size, before = column_sums(residual, residual), size
        direction = residual + (size / (before + 1e-20)).astype(np.float32) * direction
    return solution
