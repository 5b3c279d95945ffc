"""Weights feature rows and reduces them to a few hundred columns, before any propagation."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from nodebits.features.algebra import leading_subspace, multiply
from nodebits.graph.adjacency import as_dense
from nodebits.kernels.dense import to_fixed, unit_rows
from nodebits.kernels.sparse import weigh_rows
from nodebits.runtime.aliases import Matrix
from nodebits.runtime.blocks import sample_rows
from nodebits.runtime.saved_forms import saved_as

MAX_SPARSE_COLUMNS = 2**17  # the commonest are kept, which bounds a model's size
FEWEST_HOLDERS = 2
"""An encoder keeps a word, token, category or sparse column only if this many nodes have it."""
FEWEST_FOR_A_MEAN = 4
"""The mean and spread of fewer values would give them away."""
_ROWS_PER_COLUMN, _FEWEST_ROWS = 16, 8192  # enough to find the leading directions
_IDF_POWER = 1.3
_UNEVEN_SCALES = 30  # dense columns whose spreads differ by more than this are standardised


def is_mostly_zero(matrix: Matrix) -> bool:
    filled = np.count_nonzero(matrix) if isinstance(matrix, np.ndarray) else matrix.nnz
    return 2 * filled < matrix.shape[0] * matrix.shape[1]


def is_filled(rows: Matrix) -> np.ndarray:
    """A mask of the rows that hold more than zeros and empty cells."""
    if isinstance(rows, np.ndarray):
        return np.asarray((abs(rows) > 0).any(axis=1))
    return abs(rows).sum(axis=1) > 0


@saved_as("weighting", "scales columns root means centred")
@dataclass(frozen=True)
class Weighting:
    """Scales columns, and then rows to length 1. It depends on the values, not their container."""

    scales: np.ndarray
    columns: np.ndarray | None = None
    """Sparse features: the columns in use."""
    root: bool = False
    """Sparse features: whether counts are replaced by their square roots."""
    means: np.ndarray | None = None
    """Dense features: what an empty cell stands for."""
    centred: bool = False

    @classmethod
    def fit(cls, sample: Matrix, reweigh: bool) -> "Weighting":
        """With ``reweigh``: TF-IDF for counts, and centring for dense values."""
        if is_mostly_zero(sample):
            return cls._fit_sparse(_to_sparse(sample), reweigh)
        from sklearn.preprocessing import StandardScaler

        sample = as_dense(sample)
        is_rare = np.count_nonzero(np.abs(sample) > 0, axis=0) < FEWEST_FOR_A_MEAN
        if is_rare.any():
            sample = np.where(is_rare, np.float32(0), sample)
        if not reweigh and not np.isnan(sample.min()):
            return cls(np.ones(sample.shape[1], np.float32), means=sample.mean(axis=0))
        with np.errstate(invalid="ignore", divide="ignore"):
            scaler = StandardScaler().fit(sample)
        spreads = np.sqrt(np.nan_to_num(scaler.var_))
        uneven = spreads.max() > _UNEVEN_SCALES * spreads.min(where=spreads > 0, initial=np.inf)
        scales = (
            1 / np.nan_to_num(scaler.scale_, nan=1) if reweigh and uneven else np.ones(len(spreads))
        )
        means = np.nan_to_num(scaler.mean_).astype(np.float32)
        return cls(scales.astype(np.float32), means=means, centred=reweigh)

    @classmethod
    def _fit_sparse(cls, sample: sp.csr_array, reweigh: bool) -> "Weighting":
        columns, counts = np.unique(sample.indices, return_counts=True)
        columns, counts = columns[counts >= FEWEST_HOLDERS], counts[counts >= FEWEST_HOLDERS]
        if not len(columns):
            return cls(np.zeros(1, np.float32), np.zeros(1, np.int64))
        kept = np.sort(np.argsort(-counts, kind="stable")[:MAX_SPARSE_COLUMNS])
        counted = reweigh and bool(sample.data.min(initial=0) >= 0)
        idf = np.log((1 + sample.shape[0]) / (1 + counts[kept])) + 1
        scales = idf**_IDF_POWER if counted else np.ones(len(kept))
        return cls(scales.astype(np.float32), columns[kept].astype(np.int64), counted)

    def apply(self, block: Matrix) -> Matrix:
        if self.columns is not None:
            block = _to_sparse(block)
            places, data = np.empty(block.nnz, np.int32), np.empty(block.nnz, np.float32)
            arrays = (block.indptr, block.indices, block.data)
            weigh_rows(*arrays, self.columns, self.scales, self.root, places, data)
            indptr = block.indptr.astype(np.int32, copy=False)
            return sp.csr_array((data, places, indptr), (block.shape[0], len(self.columns)))
        block = as_dense(block)
        assert self.means is not None
        if (empty := np.isnan(block)).any():
            block = np.where(
                empty, np.where(empty.all(axis=1, keepdims=True), 0, self.means), block
            )
        if np.any(self.scales != 1):
            return unit_rows(block * self.scales, self.means * self.scales)
        return unit_rows(block, self.means if self.centred else None)

    def describe(self) -> str:
        if self.root:
            return "TF-IDF"
        return (
            "standardised"
            if np.any(self.scales != 1)
            else "centred"
            if self.centred
            else "as given"
        )


def _to_sparse(block: Matrix) -> sp.csr_array:
    return sp.csr_array(np.nan_to_num(block)) if isinstance(block, np.ndarray) else block


@saved_as("projection", "weighting components centre")
@dataclass(frozen=True)
class Projection:
    """Weighted rows times ``components``. With a ``centre``, they are then centred unit rows."""

    weighting: Weighting
    components: np.ndarray | None
    centre: np.ndarray | None = None

    @classmethod
    def fit(
        cls, sample: Matrix, rank: int, reweigh: bool, rng: np.random.Generator
    ) -> "Projection":
        weighting = Weighting.fit(sample, reweigh)
        if len(weighting.scales) <= rank:
            return cls(weighting, None)
        enough = max(_ROWS_PER_COLUMN * len(weighting.scales), _FEWEST_ROWS)
        if sample.shape[0] > enough:
            sample = sample[sample_rows(sample.shape[0], enough, rng)]
        return cls(
            weighting, leading_subspace(weighting.apply(sample), rank, 5 if reweigh else 3, rng)
        )

    @property
    def rank(self) -> int:
        return len(self.weighting.scales) if self.components is None else self.components.shape[1]

    def project(self, block: Matrix) -> np.ndarray:
        """Float32 rows of length at most 1."""
        rows = self.weighting.apply(block)
        rows = as_dense(rows) if self.components is None else multiply(rows, self.components)
        return rows if self.centre is None else unit_rows(rows, self.centre)

    def project_fixed(self, block: Matrix) -> np.ndarray:
        return to_fixed(self.project(block))
