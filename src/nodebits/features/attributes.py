"""A node's own attributes, weighted and reduced to at most 128 signed bytes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy.sparse as sp

from nodebits.features.algebra import eigen, gram, multiply, orthonormal_columns
from nodebits.features.encoder import FeatureEncoder
from nodebits.features.evidence import Evidence, source_agreements
from nodebits.features.kind_numbers import KindNumbers
from nodebits.features.neighbour_sample import NeighbourSample
from nodebits.features.projection import Projection, Weighting, is_mostly_zero
from nodebits.graph.core import Graph
from nodebits.kernels.byte_rows import centred_bytes
from nodebits.kernels.dense import unit_rows
from nodebits.runtime import progress
from nodebits.runtime.aliases import Matrix
from nodebits.runtime.blocks import map_rows
from nodebits.runtime.rows import Rows
from nodebits.runtime.saved_forms import saved_as

OWN_WIDTH = 128
_STEPS = 5
_PAIRS_PER_COLUMN, _FEWEST_PAIRS = 16, 8192  # enough to find the leading directions
_PARTNER_WEIGHT = 0.8  # below 1, so that opposite neighbours never cancel a direction
_UNSHARED_WEIGHT = 2  # of all the single columns that edges say nothing about, together
_FULL_AGREEMENT = 0.3  # the correlation across an edge at which a column has its whole weight


@saved_as("attributes", "features projection centres length")
@dataclass(frozen=True)
class Attributes:
    """The directions that linked nodes share most come first. Zeros mean that nothing is known."""

    features: FeatureEncoder
    projection: Projection
    centres: np.ndarray
    """A row for each kind of node."""
    length: float
    """That of every row of bytes."""

    @classmethod
    def fit(
        cls, graph: Graph, kinds: KindNumbers, sample: NeighbourSample, rng: np.random.Generator
    ) -> tuple["Attributes", Evidence]:
        rows = sample.rows
        features, _, encoded = FeatureEncoder.fit(graph, rng, enough=0, rows=rows, ranked=True)
        if encoded is None:
            nothing = Projection(Weighting(np.empty(0, np.float32)), None)
            return cls(features, nothing, np.empty((1, 0), np.float32), 0.0), Evidence()
        walks, numbers = sample.within(rows), kinds.of(graph, rows)
        weighting, sources = _weigh_columns(features, encoded, numbers, walks, graph.summary_names)
        weighted = (
            map_rows(weighting.apply, encoded)
            if weighting.columns is None
            else weighting.apply(encoded)
        )
        evidence = Evidence.measure(weighted, sources, numbers, walks, rng)
        partners = walks.neighbours
        if evidence.second_agreement > evidence.agreement:
            partners = walks.second_neighbours
        components = _shared_directions(weighted, walks.starts, partners, rng)

        reduced = multiply(weighted[walks.nodes], components)
        is_known = reduced.any(axis=1)
        reduced, numbers = reduced[is_known], numbers[walks.nodes][is_known]
        centres = kinds.means(reduced, numbers)
        peaks = np.abs(unit_rows(reduced - centres[numbers])).max(axis=1)
        length = 127 / max(float(np.quantile(peaks, 0.99)) if len(peaks) else 1, 0.1)
        return cls(features, Projection(weighting, components), centres, length), evidence

    @property
    def width(self) -> int:
        return self.centres.shape[1]

    def of(self, graph: Graph, kinds: np.ndarray, entire: bool = True) -> np.ndarray:
        """Every node's bytes. A graph that is not ``entire`` may lack columns."""
        if not self.width or (graph.features is None and not entire):
            return np.zeros((graph.node_count, self.width), np.int8)
        inputs, size = self.features.inputs(graph, entire), self.features.block_rows
        with progress.stage("Reducing attributes"):
            return map_rows(partial(_reduce, self), inputs, kinds, size=size)


def _reduce(attributes: Attributes, rows: Rows, kinds: np.ndarray) -> np.ndarray:
    reduced = attributes.projection.project(attributes.features.encode(rows))
    return centred_bytes(reduced, attributes.centres, kinds, attributes.length)


def _weigh_columns(
    features: FeatureEncoder,
    encoded: Matrix,
    kinds: np.ndarray,
    walks: NeighbourSample,
    summaries: Sequence[str],
) -> tuple[Weighting, np.ndarray]:
    """Also returns the number of the user's column that each weighted column comes from.

    A single number or category weighs more, the more linked nodes agree on it. Those on which
    they do not agree share one small weight, so that no number of them drowns the rest. The
    ``summaries`` of edge columns repeat each other, so together they count as one column.
    """
    if sp.issparse(encoded) or is_mostly_zero(encoded):
        weighting = Weighting.fit(encoded, reweigh=not features.is_balanced)
    else:
        ones = np.ones(encoded.shape[1], np.float32)
        weighting = Weighting(ones, means=0 * ones)
    if not features.blocks:
        return weighting, np.arange(len(weighting.scales))
    sources, names = features.sources()
    kept = slice(None) if weighting.columns is None else weighting.columns
    is_single = np.array([name is not None for name in names])
    if not is_single.any():
        return weighting, sources[kept]
    least = min(_UNSHARED_WEIGHT / is_single.sum(), 0.5)
    agreements = source_agreements(encoded, sources, kinds, walks)
    weights = np.where(is_single, np.minimum(least + agreements / _FULL_AGREEMENT, 1), 1)
    is_summary = np.array([name in summaries for name in names])
    weights[is_summary] /= max(is_summary.sum(), 1)
    weights = weights[sources]
    sources = np.where(is_summary[sources], is_summary.argmax(), sources)
    scales = weighting.scales * np.sqrt(weights[kept])
    return replace(weighting, scales=scales.astype(np.float32)), sources[kept]


def _shared_directions(
    rows: Matrix, starts: np.ndarray, partners: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The leading right singular vectors of each start's row plus its partner's.

    What the two share adds up in such a sum, so topics come before words that are merely common.
    """
    count = min(max(_PAIRS_PER_COLUMN * rows.shape[1], _FEWEST_PAIRS), len(starts))
    used, places = np.unique([starts[:count], partners[:count]], return_inverse=True)
    weights = np.repeat(np.array([1, _PARTNER_WEIGHT], np.float32), count)
    sums = sp.csr_array((weights, (np.tile(np.arange(count), 2), places.ravel())))
    rows, coupling = rows[used], (sums.T @ sums).tocsr()
    if rows.shape[1] <= OWN_WIDTH:
        dense = rows if isinstance(rows, np.ndarray) else rows.toarray()
        return np.ascontiguousarray(eigen(gram(dense, multiply(coupling, dense)))[1], np.float32)
    transposed = rows.T if isinstance(rows, np.ndarray) else rows.T.tocsr()
    scores = rng.random((rows.shape[0], OWN_WIDTH), np.float32) - np.float32(0.5)
    for _ in range(_STEPS):
        basis = orthonormal_columns(multiply(transposed, multiply(coupling, scores)))
        scores = multiply(rows, basis)
    return multiply(basis, eigen(gram(scores, multiply(coupling, scores)))[1])
