"""Turns whatever features a graph has, or its edges if it has none, into one matrix."""

from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodebits.errors import InputError
from nodebits.features.column_blocks import Block, CategoryBlock, NumberBlock, VectorBlock
from nodebits.features.projection import Projection, Weighting
from nodebits.features.propagation import neighbour_counts
from nodebits.features.roles import choose_blocks
from nodebits.features.structure import Landmarks
from nodebits.graph.adjacency import as_dense
from nodebits.graph.core import Graph
from nodebits.graph.table import Table
from nodebits.runtime import progress
from nodebits.runtime.blocks import map_rows, sample_rows
from nodebits.runtime.rows import BLOCK_ROWS
from nodebits.runtime.saved_forms import saved_as
from nodebits.runtime.shards import gather_rows, map_lazily

SAMPLE_ROWS = 2**15
_NARROW_MATRIX = 8  # the direction of a row this short says too little, so it is read as a table
_ENOUGH_COLUMNS = 16  # with fewer encoded columns, the graph's structure is added
_TABLE_BLOCK_ROWS = 2**14  # scikit-learn's encoders have a high cost for each call
_WINDOW = 16
_STRUCTURE, _DEGREE = "(structure)", "(degree)"
_DEGREE_SCALE = 2.0
_COLUMNS_FOR_DEGREE = 4  # beside fewer columns, the degree would weigh too much


@saved_as("columns", "matrix_width blocks weightings scales landmarks unused needs_landmarks")
@dataclass
class FeatureEncoder:
    """A wide matrix passes through. Columns are encoded by type, balanced and joined."""

    matrix_width: int | None
    """The width of the fitted graph's features, if they were a matrix."""
    blocks: list[Block] = field(default_factory=list)
    weightings: list[Weighting | None] = field(default_factory=list)
    scales: list[float] = field(default_factory=list)
    landmarks: Landmarks | None = None
    unused: dict[str, str] = field(default_factory=dict)
    needs_landmarks: bool = False
    """Whether nothing else could place the nodes of a graph that has none of them."""

    @classmethod
    def fit(
        cls,
        graph: Graph,
        rng: np.random.Generator,
        window: int = _WINDOW,
        enough: int = _ENOUGH_COLUMNS,
        degree: bool = False,
    ) -> tuple["FeatureEncoder", Any, Any]:
        """The encoder, the graph's ``inputs``, and an encoded sample of them (None if empty).

        Fewer than ``enough`` columns are joined by some from walks of length ``window``.
        With ``degree``, a table of several single columns gains one for the number of edges.
        """
        rows = sample_rows(graph.node_count, SAMPLE_ROWS, rng)
        features: Any = graph.features
        encoder = cls(
            None if features is None or isinstance(features, Table) else features.shape[1]
        )
        if encoder.matrix_width is not None and encoder.matrix_width > _NARROW_MATRIX:
            sample = features[rows] if len(rows) < graph.node_count else gather_rows(features)
            if _rows_differ(sample):
                return encoder, features, sample
            features = None
        table, sample = encoder._fit_columns(graph, _as_table(features), rows, degree)
        parts = [block.encode(sample) for block in encoder.blocks]
        if sum(part.shape[1] for part in parts) < enough:
            encoder.landmarks = Landmarks.fit(graph, window, rng)
            encoder.needs_landmarks = not encoder.blocks
            encoder.blocks.append(VectorBlock([_STRUCTURE], encoder.landmarks.width))
            table = Table(table.columns | {_STRUCTURE: encoder.landmarks.describe(graph)})
            parts.append(table[_STRUCTURE][rows])
        if len(parts) > 1:
            encoder._fit_balance(parts, rng)
        return encoder, table, encoder._join(parts) if parts else None

    def _fit_columns(
        self, graph: Graph, table: Table, rows: np.ndarray, degree: bool
    ) -> tuple[Table, Table]:
        """Choose the blocks. Returns the table, with any column for degree, and its sample."""
        sample = table[rows]
        if table.columns:
            self.blocks, self.unused = choose_blocks(table, sample)
        singles = sum(isinstance(block, NumberBlock | CategoryBlock) for block in self.blocks)
        if not degree or singles < _COLUMNS_FOR_DEGREE or self.matrix_width is not None:
            return table, sample
        degrees = np.log1p(neighbour_counts(graph))
        sample = Table(sample.columns | {_DEGREE: degrees[rows]})
        self.blocks.append(NumberBlock.fit_linear(sample, _DEGREE))
        return Table(table.columns | {_DEGREE: degrees}), sample

    def _fit_balance(self, parts: list[Any], rng: np.random.Generator) -> None:
        for block, part in zip(self.blocks, parts, strict=True):
            scalar = isinstance(block, NumberBlock | CategoryBlock)
            weighting = None if scalar else Weighting.fit(part, reweigh=True)
            self.weightings.append(weighting)
            if weighting is None or block.names == [_STRUCTURE]:
                self.scales.append(_DEGREE_SCALE if block.names == [_DEGREE] else 1.0)
            else:
                self.scales.append(_balance(weighting.apply(part), rng))

    @property
    def is_balanced(self) -> bool:
        """Whether the blocks are already weighted against each other."""
        return bool(self.scales)

    @property
    def is_structure_only(self) -> bool:
        return self.landmarks is not None and len(self.blocks) == 1

    @property
    def column_names(self) -> list[str]:
        return [
            name
            for block in self.blocks
            for name in block.names
            if name not in (_STRUCTURE, _DEGREE)
        ]

    @property
    def single_names(self) -> list[str]:
        """The columns that mean something alone, which a model keeps to filter by."""
        joint = {name for block in self.blocks if len(block.names) > 1 for name in block.names}
        return [name for name in self.column_names if name not in joint]

    def inputs(self, graph: Graph, entire: bool = True) -> Any:
        """What ``encode`` takes rows of. A graph that is not ``entire`` has no usable structure."""
        features: Any = graph.features
        if self.matrix_width is not None and not self.is_structure_only:
            if (
                features is None
                or isinstance(features, Table)
                or features.shape[1] != self.matrix_width
            ):
                got = (
                    "none"
                    if features is None
                    else f"a {type(features).__name__} of shape {features.shape}"
                )
                raise InputError(
                    f"The model was fitted on a feature matrix of {self.matrix_width:,} columns, "
                    f"but this graph has {got}."
                )
            if not self.blocks:
                return features
        if self.column_names and self.matrix_width is None and not isinstance(features, Table):
            raise InputError(
                f"The model was fitted on the columns {self.column_names[:20]}, "
                "but this graph has no node table. Give one (--nodes)."
            )
        given = _as_table(features if self.column_names else None)
        columns = {name: given[name] for name in self.column_names}
        if any(block.names == [_DEGREE] for block in self.blocks):
            columns[_DEGREE] = np.log1p(neighbour_counts(graph))
        if self.landmarks is None:
            return Table(columns)
        if entire and np.any(self.landmarks.rows_in(graph) >= 0):
            columns[_STRUCTURE] = self.landmarks.describe(graph)
        elif entire and self.needs_landmarks:
            raise InputError(
                "This model places nodes by their edges to the fitted graph, and this graph "
                "shares too few nodes with it. Give the earlier edges too, "
                "or use extend (nodebits update)."
            )
        else:
            columns[_STRUCTURE] = np.zeros((graph.node_count, self.landmarks.width), np.float32)
        return Table(columns)

    def encode(self, rows: Any) -> Any:
        return self._join([block.encode(rows) for block in self.blocks]) if self.blocks else rows

    def _join(self, parts: list[Any]) -> Any:
        if len(parts) == 1:
            return parts[0]
        parts = [
            (part if weighting is None else weighting.apply(part)) * np.float32(scale)
            for part, weighting, scale in zip(parts, self.weightings, self.scales, strict=True)
        ]
        if not any(map(sp.issparse, parts)):
            return np.hstack(parts)
        joined = sp.hstack([sp.csr_array(part) for part in parts], format="csr")
        joined.sum_duplicates()
        joined.eliminate_zeros()
        return joined

    def project(self, inputs: Any, projection: Projection) -> np.ndarray:
        """Every node's projected features, in fixed point."""
        size = _TABLE_BLOCK_ROWS if len(self.blocks) > 1 else 4 * BLOCK_ROWS
        with progress.stage("Projecting features"):
            return map_rows(partial(_project, self, projection), inputs, size=size)

    def describe(self) -> list[str]:
        """A few lines on how the columns were used."""
        used: dict[str, list[str]] = {}
        for block in self.blocks:
            used.setdefault(block.role, []).extend(n for n in block.names if n != _STRUCTURE)
        parts = [f"{role}: {_some(names)}" for role, names in used.items() if names]
        if not self.blocks:
            parts = [f"a matrix of {self.matrix_width:,} columns"]
        if self.landmarks is not None:
            parts.append(f"the graph's structure, from {len(self.landmarks.ids):,} landmarks")
        left_out: dict[str, list[str]] = {}
        for name, reason in self.unused.items():
            left_out.setdefault(reason, []).append(name)
        notes = [f"Not used as features ({reason}): {_some(n)}." for reason, n in left_out.items()]
        return [f"Features: {'; '.join(parts)}.", *notes]


def _project(encoder: FeatureEncoder, projection: Projection, rows: Any) -> np.ndarray:
    return projection.project_fixed(encoder.encode(rows))


def _some(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 8 else f"{names[0]} and {len(names) - 1:,} more"


def _as_table(features: Any) -> Table:
    if features is None or isinstance(features, Table):
        return features or Table({})
    matrix = map_lazily(as_dense, features)
    places = range(features.shape[1])
    return Table({f"column {p}": map_lazily(itemgetter((slice(None), p)), matrix) for p in places})


def _rows_differ(sample: Any) -> bool:
    if not sp.issparse(sample):
        return bool(np.any(np.fmax.reduce(sample) > np.fmin.reduce(sample)))
    lengths = np.diff(sample.indptr)
    if lengths.min() < lengths.max():
        return True
    rows = (part.reshape(len(lengths), lengths[0]) for part in (sample.indices, sample.data))
    return any(np.any(part != part[0]) for part in rows)


def _balance(rows: Any, rng: np.random.Generator) -> float:
    """The scale of a wide block of unit rows, beside single columns of variance about 1.

    Variance spread over many directions moves a cosine less than variance in one. The scale is
    the fourth root of the block's effective rank, which is 1 / (mean squared cosine).
    """
    some = rows[sample_rows(rows.shape[0], 512, rng)]
    cosines = some @ some.T
    cosines = as_dense(cosines)
    cosines = cosines[np.ix_(*[np.flatnonzero(cosines.diagonal())] * 2)]
    pairs = cosines[np.triu_indices(len(cosines), 1)]
    return float(max(pairs.var() if len(pairs) > 1 else 1, 1e-3) ** -0.25)
