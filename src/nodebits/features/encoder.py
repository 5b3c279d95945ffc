"""Turns whatever features a graph has, or its edges if it has none, into one matrix."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import zip_longest

import numpy as np
import scipy.sparse as sp

from nodebits.errors import InputError
from nodebits.features.column_blocks import Block, CategoryBlock, TextBlock, TokenBlock, VectorBlock
from nodebits.features.feature_matrices import as_table, checked_matrix, rows_differ
from nodebits.features.projection import (
    Projection,
    Weighting,
    is_filled,
    is_mostly_zero,
)
from nodebits.features.propagation import neighbour_counts
from nodebits.features.rank_block import RankBlock
from nodebits.features.roles import choose_blocks
from nodebits.features.structure import Landmarks
from nodebits.graph.adjacency import as_dense
from nodebits.graph.core import Graph
from nodebits.graph.table import Table, column_key
from nodebits.runtime import progress
from nodebits.runtime.aliases import Matrix
from nodebits.runtime.blocks import map_rows, sample_rows
from nodebits.runtime.rows import BLOCK_ROWS, Rows
from nodebits.runtime.saved_forms import saved_as
from nodebits.runtime.shards import gather_rows, map_lazily

SAMPLE_ROWS = 2**15
_NARROW_MATRIX = 8  # the direction of a row this short says too little, so it is read as a table
_ENOUGH_COLUMNS = 16  # with fewer encoded columns, the graph's structure is added
_TABLE_BLOCK_ROWS = 2**14  # scikit-learn's encoders have a high cost for each call
_WINDOW = 16
_MOST_SINGLE_NUMBERS = 64  # more number columns than this are one vector, not things to filter by
_STRUCTURE, _MATRIX = "(structure)", "(matrix)"
_DEGREE = "(degree)"  # a column that models of format 1 added to a table


@saved_as("columns", "matrix_width blocks weightings scales landmarks unused needs_landmarks")
@dataclass(frozen=True)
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
        rows: np.ndarray | None = None,
        ranked: bool = False,
    ) -> tuple["FeatureEncoder", Rows, Matrix | None]:
        """The encoder, the graph's ``inputs``, and some ``rows`` of them encoded (None if empty).

        Fewer than ``enough`` columns are joined by some from walks of length ``window``.
        With ``ranked``, dense vectors become ranks as number columns do, so no outlier matters.
        """
        rows = sample_rows(graph.node_count, SAMPLE_ROWS, rng) if rows is None else rows
        features, width = graph.features, None
        if features is not None and not isinstance(features, Table):
            width = features.shape[1]
            if width > _NARROW_MATRIX:
                some = features[rows] if len(rows) < graph.node_count else gather_rows(features)
                if not rows_differ(some):
                    features = None
                elif not ranked or is_mostly_zero(some[np.flatnonzero(is_filled(some))]):
                    return cls(width), features, some
                else:
                    sample = Table({_MATRIX: as_dense(some)})
                    encoder = cls(width, [RankBlock.fit(sample, [_MATRIX])])
                    return encoder, encoder.inputs(graph), map_rows(encoder.encode, sample)
        table = as_table(features)
        sample = table[rows]
        blocks, unused = choose_blocks(table, sample, ranked)
        parts = [block.encode(sample) for block in blocks]
        encoder = cls(width, blocks, unused=unused)
        if sum(part.shape[1] for part in parts) < enough:
            landmarks = Landmarks.fit(graph, window, rng)
            with_structure = [*blocks, VectorBlock([_STRUCTURE], landmarks.width)]
            encoder = replace(
                encoder, blocks=with_structure, landmarks=landmarks, needs_landmarks=not blocks
            )
            table = Table(table.columns | {_STRUCTURE: landmarks.describe(graph)})
            parts.append(table[_STRUCTURE][rows])
        if len(parts) > 1:
            encoder = encoder._balanced(parts, rng)
        return encoder, table, encoder._join(parts) if parts else None

    def _balanced(self, parts: list[Matrix], rng: np.random.Generator) -> "FeatureEncoder":
        weightings, scales = [], []
        for block, part in zip(self.blocks, parts, strict=True):
            weighting = None if _is_single(block) else Weighting.fit(part, reweigh=True)
            weightings.append(weighting)
            if weighting is None or block.names == [_STRUCTURE]:
                scales.append(1.0)
            else:
                scales.append(_balance(weighting.apply(part), rng))
        return replace(self, weightings=weightings, scales=scales)

    def sources(self) -> tuple[np.ndarray, list[str | None]]:
        """The number of each encoded column's source, and each source's name if it has one.

        A source is a number or category column, or else one word, token or entry of a vector.
        """
        sources: list[np.ndarray] = []
        names: list[str | None] = []
        for block, weighting in zip_longest(self.blocks, self.weightings):
            if isinstance(block, RankBlock):
                own = block.sources
            elif isinstance(block, CategoryBlock):
                own = np.zeros(block.width, int)
            else:
                assert isinstance(block, VectorBlock | TextBlock | TokenBlock)
                own = np.arange(block.width)
            if weighting is not None and weighting.columns is not None:
                own = own[weighting.columns]
            sources.append(len(names) + own)
            names += block.names if _is_single(block) else [None] * (own.max() + 1)
        return np.concatenate(sources), names

    @property
    def has_single_columns(self) -> bool:
        return any(map(_is_single, self.blocks))

    @property
    def is_balanced(self) -> bool:
        """Whether the columns are already weighted against each other."""
        return bool(self.scales) or self.has_single_columns

    @property
    def is_structure_only(self) -> bool:
        return self.landmarks is not None and len(self.blocks) == 1

    @property
    def column_names(self) -> list[str]:
        return [
            name
            for block in self.blocks
            for name in block.names
            if name not in (_STRUCTURE, _DEGREE, _MATRIX)
        ]

    @property
    def single_names(self) -> list[str]:
        """The columns that mean something alone, which a model keeps to filter by."""
        joint: set[str] = set()
        for block in self.blocks:
            if len(block.names) > (_MOST_SINGLE_NUMBERS if isinstance(block, RankBlock) else 1):
                joint.update(block.names)
        return [name for name in self.column_names if name not in joint]

    def inputs(self, graph: Graph, entire: bool = True) -> Rows:
        """What ``encode`` takes rows of.

        A graph that is not ``entire`` has no usable structure, and may lack columns.
        """
        features = graph.features
        if self.matrix_width is not None and not self.is_structure_only:
            features = checked_matrix(graph, self.matrix_width, entire)
            if not self.blocks:
                return features
            if self.blocks[0].names == [_MATRIX]:
                return Table({_MATRIX: map_lazily(as_dense, features)})
        elif (
            self.column_names
            and not isinstance(features, Table)
            and (entire or features is not None)
        ):
            raise InputError(
                f"The model was fitted on the columns {self.column_names[:20]}, "
                "but this graph has no node table. Give one (--nodes)."
            )
        given = as_table(features if self.column_names else None)
        present, blank = set(map(column_key, given.columns)), np.full(graph.node_count, np.nan)
        columns = {
            name: given[name] if entire or column_key(name) in present else blank
            for name in self.column_names
        }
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

    def encode(self, rows: Rows) -> Matrix:
        if isinstance(rows, Table):
            return self._join([block.encode(rows) for block in self.blocks])
        return rows

    def _join(self, parts: list[Matrix]) -> Matrix:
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

    @property
    def block_rows(self) -> int:
        """How many rows to encode at once."""
        if self.blocks and self.blocks[0].names == [_MATRIX]:
            return BLOCK_ROWS  # each step's result then stays in the cache
        return _TABLE_BLOCK_ROWS if len(self.blocks) > 1 else 4 * BLOCK_ROWS

    def project(self, inputs: Rows, projection: Projection) -> np.ndarray:
        """Every node's projected features, in fixed point."""
        with progress.stage("Projecting features"):
            return map_rows(partial(_project, self, projection), inputs, size=self.block_rows)

    def describe(self) -> list[str]:
        """A few lines on how the columns were used."""
        used: dict[str, list[str]] = {}
        named = set(self.column_names)
        for block in self.blocks:
            used.setdefault(block.role, []).extend(n for n in block.names if n in named)
        parts = [f"{role}: {_some(names)}" for role, names in used.items() if names]
        if self.matrix_width is not None and not parts and self.landmarks is None:
            parts = [f"a matrix of {self.matrix_width:,} columns"]
        if self.landmarks is not None:
            parts.append(f"the graph's structure, from {len(self.landmarks.ids):,} landmarks")
        left_out: dict[str, list[str]] = {}
        for name, reason in self.unused.items():
            left_out.setdefault(reason, []).append(name)
        notes = [f"Not used as features ({reason}): {_some(n)}." for reason, n in left_out.items()]
        return [f"Features: {'; '.join(parts) or 'none'}.", *notes]


def _project(encoder: FeatureEncoder, projection: Projection, rows: Rows) -> np.ndarray:
    return projection.project_fixed(encoder.encode(rows))


def _is_single(block: Block) -> bool:
    return block.role in ("number", "category")


def _some(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 8 else f"{names[0]} and {len(names) - 1:,} more"


def _balance(rows: Matrix, rng: np.random.Generator) -> float:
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
