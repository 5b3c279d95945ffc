"""What can be said of each node without labels: its columns, and their means at each distance."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from nodebits.errors import InputError
from nodebits.features.propagation import Walk, directions, neighbour_counts
from nodebits.graph.core import Graph
from nodebits.graph.ids import distinct_values
from nodebits.kernels.dense import unit_rows
from nodebits.models.label_split import reachable_rows
from nodebits.models.predictor.own_columns import OwnColumns, OwnValues
from nodebits.runtime import progress
from nodebits.runtime.blocks import map_rows, sample_rows
from nodebits.runtime.saved_forms import saved_as

_HUB_DAMPING = 0.5
_FAR_HOPS, _FAR_SHARE = 6, 0.85
_MOST_KINDS = 16
_SCALED_ROWS = 2**13
_FEWEST_SHARING = 16  # plain columns share a variance of 1, as if there were at least this many
_MOST_FOR_SECOND_HOP = 64  # with more plain columns, trees get only their means over one hop
_REDUCED_FOR_TREES = 16
_NORMAL_DECILE_RANGE = 2.563


def smoothed(walk: Walk, start: np.ndarray, share: float, hops: int) -> np.ndarray:
    """``Z = share S Z + (1 - share) start``, repeated from ``Z = start``."""
    current, spare = start, None
    for hop in range(hops):
        current, spare = walk.hop(current, start, 1 - share, spare), current if hop else None
    return current


@dataclass(frozen=True)
class Surroundings:
    """``own``, ``near``, ``second`` and ``far`` have the scaled plain columns, then the reduced."""

    graph: Graph
    walks: list[Walk]
    """Over all edges, and for a directed graph also over the outgoing and the incoming."""
    plain: np.ndarray
    """The attributes' plain columns, and then those for kinds and degrees."""
    attribute_count: int
    words: sp.csr_array | None
    own: np.ndarray
    near: list[np.ndarray]
    """The mean of ``own`` over one hop of each walk."""
    second: np.ndarray
    far: np.ndarray

    @property
    def edges(self) -> sp.csr_array:
        """In both directions."""
        return self.walks[0].adjacency

    def linear_views(self, rows: np.ndarray) -> list[np.ndarray]:
        """The inputs of three linear models: the node, its region, and each distance apart."""
        own, far, first = self.own[rows], self.far[rows], self.plain.shape[1]
        if far.shape[1] > first:
            far[:, first:] = unit_rows(np.ascontiguousarray(far[:, first:]))
        return [own, far, np.hstack([own, *(mean[rows] for mean in self.near), self.second[rows]])]

    def tree_columns(self, rows: np.ndarray) -> np.ndarray:
        first = self.plain.shape[1]
        last = first + _REDUCED_FOR_TREES
        parts = [self.plain[rows], self.own[rows, first:last], self.near[0][rows, :last]]
        if first <= _MOST_FOR_SECOND_HOP:
            parts += [mean[rows, :first] for mean in (*self.near[1:], self.second)]
        return np.hstack(parts)

    def attributes(self, rows: np.ndarray) -> np.ndarray:
        """The columns of ``own`` that do not depend on the edges."""
        return np.delete(self.own[rows], slice(self.attribute_count, self.plain.shape[1]), axis=1)


@saved_as("survey", "columns directed weighted kinds medians spreads density")
@dataclass(frozen=True)
class Survey:
    """Gives the same ``Surroundings`` columns for any graph."""

    columns: OwnColumns
    directed: bool
    weighted: bool
    kinds: list[str]
    medians: np.ndarray
    spreads: np.ndarray
    density: float
    """The share of labelled nodes, in the components that had any."""

    @classmethod
    def fit(
        cls, graph: Graph, labelled: np.ndarray, rng: np.random.Generator
    ) -> tuple["Survey", Surroundings]:
        """Only the components with a labelled node are read, so a test graph has no influence."""
        seen = reachable_rows(graph, labelled)
        with progress.stage("Reading the columns"):
            columns = OwnColumns.fit(graph, labelled, seen, rng)
            values = columns.of(graph)
        rows = seen[sample_rows(len(seen), _SCALED_ROWS, rng)]
        weighted = bool(np.any(graph.adjacency[rows].data != 1))
        kinds = [] if graph.kinds is None else sorted(filter(None, set(graph.kinds[rows])))
        kinds = kinds if len(kinds) <= _MOST_KINDS else []
        plain = np.hstack([values.plain[rows], _structure(graph, weighted, kinds)[rows]])
        survey = cls(
            columns, graph.directed, weighted, kinds, *_scales(plain), len(labelled) / len(seen)
        )
        return survey, survey._around(graph, values)

    def of(self, graph: Graph) -> Surroundings:
        if graph.directed != self.directed:
            fitted = "a directed" if self.directed else "an undirected"
            raise InputError(f"The model was fitted on {fitted} graph, and this one is not.")
        with progress.stage("Reading the columns"):
            return self._around(graph, self.columns.of(graph))

    def _around(self, graph: Graph, values: OwnValues) -> Surroundings:
        plain = np.hstack([values.plain, _structure(graph, self.weighted, self.kinds)])
        own = map_rows(self._scaled, plain, values.reduced)
        edges = [graph.undirected(), *(directions(graph) if graph.directed else ())]
        degrees = neighbour_counts(graph)
        walks = [Walk(adjacency, 0).damped(degrees, _HUB_DAMPING) for adjacency in edges]
        with progress.stage("Averaging over the edges"):
            near = [walk.hop(own) for walk in walks]
            second = walks[0].hop(near[0])
            far = smoothed(walks[0], own, _FAR_SHARE, _FAR_HOPS)
        count = values.plain.shape[1]
        return Surroundings(graph, walks, plain, count, values.words, own, near, second, far)

    def _scaled(self, plain: np.ndarray, reduced: np.ndarray) -> np.ndarray:
        """asinh is linear near the median and logarithmic far from it, so outliers do no harm."""
        scaled = np.nan_to_num(2 * np.arcsinh((plain - self.medians) / (2 * self.spreads)))
        scaled *= max(plain.shape[1], _FEWEST_SHARING) ** -0.5
        return np.hstack([scaled.clip(-8, 8), reduced], dtype=np.float32)


def _structure(graph: Graph, weighted: bool, kinds: list[str]) -> np.ndarray:
    """Each node's kind, and the logarithms of its degrees and summed weights."""
    edges = directions(graph)
    sizes = [np.diff(adjacency.indptr) for adjacency in edges]
    sizes += [sum(sizes)] if graph.directed else []
    columns = [np.log1p(size) for size in sizes]
    if weighted:
        columns += [np.log(adjacency.sum(axis=1, dtype=np.float64) + 1e-9) for adjacency in edges]
    if kinds:
        if graph.kinds is None:
            raise InputError(f"The model was fitted on the kinds {kinds}, and this graph has none.")
        names, places = distinct_values(graph.kinds)
        columns += [(names == kind)[places] for kind in kinds]
    return np.stack(columns, axis=1, dtype=np.float32)


def _scales(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's median, and its standard deviation as the deciles would have it."""
    sample = np.where(np.isnan(sample).all(axis=0), 0, sample).astype(np.float64)
    low, medians, high = np.nanquantile(sample, [0.1, 0.5, 0.9], axis=0)
    spreads = np.where(high > low, (high - low) / _NORMAL_DECILE_RANGE, np.nanstd(sample, axis=0))
    return medians.astype(np.float32), np.where(spreads > 1e-30, spreads, 1).astype(np.float32)
