"""Turns matrices and edge lists into the one adjacency form that the package works on.

That form is a float32 CSR array with sorted rows, positive weights and no self-loops. It is
symmetric unless the graph is directed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
import scipy.sparse as sp

from nodebits.errors import InputError
from nodebits.graph.csr import as_csr, csr_with_data, entry_rows, rows_of_entries
from nodebits.graph.pairs import pair_keys as pair_keys
from nodebits.graph.sharded_adjacency import ShardedAdjacency
from nodebits.runtime.aliases import Array, Matrix, MatrixLike
from nodebits.runtime.row_stores import Input, Sharded
from nodebits.runtime.rows import Rows
from nodebits.runtime.shards import first_row, gather_rows, map_shards

Adjacency: TypeAlias = sp.csr_array | ShardedAdjacency
"""Both offer shape, nnz, indptr, indices, data, T and ``[rows]``. ``edge_store`` gives the rest."""

MAX_NODES = 2**31 - 1
MAX_WEIGHT = 1e24  # times a fixed-point value and a node's degree, it still fits float32


class EdgeStore(Protocol):
    """The steps on an adjacency that depend on where it is: in memory, or in shards."""

    def symmetric(self) -> Adjacency:
        """With the larger of the two directions' weights on both."""

    def reweighted(self, data: Any) -> Adjacency:
        """The same entries with other weights, which are held as its ``data`` is."""

    def map(self, function: Callable[..., sp.csr_array], *inputs: Input) -> Adjacency:
        """The adjacency whose rows are ``function(rows, *inputs)``."""

    def map_neighbourhoods(
        self, function: Callable[..., np.ndarray], source: Any, *inputs: Rows, out: Any = None
    ) -> Array:
        """``function(matrix, neighbours, *inputs, out)``, which gives rows like ``source``'s.

        ``matrix`` is some rows of the adjacency, and ``inputs`` are cut to match. Its columns
        number the rows of ``neighbours``, which holds at least those of ``source`` that it names.
        ``out`` is a spare array that the result may be written to, or None.
        """


@dataclass(frozen=True, eq=False)
class _EdgesInMemory:
    matrix: sp.csr_array

    def symmetric(self) -> sp.csr_array:
        from nodebits.kernels.edges import is_symmetric

        matrix = self.matrix
        if is_symmetric(matrix.indptr, matrix.indices, matrix.data):
            return matrix
        return matrix.maximum(matrix.T)

    def reweighted(self, data: np.ndarray) -> sp.csr_array:
        return csr_with_data(self.matrix, data)

    def map(self, function: Callable[..., sp.csr_array], *inputs: Input) -> sp.csr_array:
        return map_shards(function, self.matrix, *inputs)

    def map_neighbourhoods(
        self,
        function: Callable[..., np.ndarray],
        source: np.ndarray,
        *inputs: Rows,
        out: np.ndarray | None = None,
    ) -> np.ndarray:
        return function(self.matrix, source, *inputs, out)


def edge_store(adjacency: Adjacency) -> EdgeStore:
    return adjacency if isinstance(adjacency, ShardedAdjacency) else _EdgesInMemory(adjacency)


def check_node_count(count: int) -> None:
    if not 0 < count <= MAX_NODES:
        raise InputError(f"A graph has from 1 to {MAX_NODES:,} nodes, and this one has {count:,}.")


def invalid_weights(weights: np.ndarray) -> np.ndarray:
    """A mask of the weights that are negative, missing or too large."""
    return ~((weights >= 0) & (weights <= MAX_WEIGHT))


def as_dense(matrix: Matrix) -> np.ndarray:
    return matrix.toarray() if hasattr(matrix, "toarray") else matrix


def clean_adjacency(matrix: MatrixLike, directed: bool) -> tuple[sp.csr_array, int]:
    """The adjacency in the package's form, and how many self-loops were dropped."""
    if sp.issparse(matrix):
        check_node_count(np.shape(matrix)[0])
    adjacency = as_csr(matrix, "The adjacency")
    if adjacency.shape[0] != adjacency.shape[1]:
        raise InputError(
            f"The adjacency must be square, not of shape {adjacency.shape}. "
            "For a list of edges, use read_graph."
        )
    check_node_count(adjacency.shape[0])
    if (entry := first_row(invalid_weights, adjacency.data)) is not None:
        raise InputError(
            f"The adjacency holds {adjacency.data[entry]} at row {entry_rows(adjacency)[entry]}, "
            f"column {adjacency.indices[entry]}. Weights must be from 0 to {MAX_WEIGHT:g}."
        )
    diagonal = adjacency.diagonal()
    if loops := int(np.count_nonzero(diagonal)):
        adjacency = as_csr(adjacency - sp.diags_array(diagonal), "The adjacency")
    return adjacency if directed else symmetric(adjacency), loops


def symmetric(adjacency: sp.csr_array) -> sp.csr_array:
    """With the larger of the two directions' weights on both."""
    return edge_store(adjacency).symmetric()


def edges_to_adjacency(
    sources: Array, targets: Array, weights: Array | None, count: int, directed: bool
) -> sp.csr_array:
    """Unweighted pairs count once. Weighted repeats add, and two directions take the larger.

    Sharded sources give a ShardedAdjacency.
    """
    mirrored = not directed and weights is None
    if isinstance(sources, Sharded):
        adjacency = ShardedAdjacency.of_edges(sources, targets, weights, count, mirrored)
    else:
        targets = gather_rows(targets)
        ends = [(sources, targets), (targets, sources)] if mirrored else [(sources, targets)]
        weights = None if weights is None else gather_rows(weights)
        adjacency = rows_of_entries(ends, weights, slice(0, count), count)
    return adjacency if directed or mirrored else symmetric(adjacency)
