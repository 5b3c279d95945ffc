"""A graph whose nodes have ids, and may have features, labels, names and kinds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from nodebits.errors import InputError
from nodebits.graph.adjacency import as_csr, clean_adjacency, entry_rows, symmetric
from nodebits.graph.coverage import Coverage
from nodebits.graph.directory import Directory
from nodebits.graph.edge_values import EdgeValues
from nodebits.graph.ids import IdIndex, as_text, is_blank, node_ids, object_array
from nodebits.graph.labels import as_labels
from nodebits.graph.notebook import graph_table
from nodebits.graph.relations import NO_PAIRS, Relation, find_relations, memberships
from nodebits.graph.table import Table, Tokens
from nodebits.runtime.aliases import Ids, MatrixLike
from nodebits.runtime.rows import Rows

Features: TypeAlias = np.ndarray | sp.csr_array | Table | None


@dataclass(init=False, repr=False, eq=False)
class Graph:
    """A graph with attributes. Rows keep their order, and every output follows ``ids``.

    Parameters
    ----------
    adjacency : SciPy or NumPy matrix, (n, n)
        Weights of at least 0. Self-loops are dropped. Unless ``directed``, a pair of nodes
        gets the larger of its two weights.
    features : SciPy or NumPy matrix with n rows, optional
        NaN marks an empty cell of a dense matrix.
    ids : n distinct integers or strings, by default 0 to n - 1
    labels : n classes, or an (n, classes) matrix of 0 and 1, optional
        None, NaN or a blank marks an unlabelled node.
    names : n readable names, optional
    kinds : n strings such as "user" and "item", optional
        Links are then recommended and evaluated across kinds only.
    directed : bool
        Whether models treat incoming and outgoing neighbours separately.

    Examples
    --------
    >>> Graph([[0, 1], [0, 0]], [[1.0], [2.0]], ids=["ada", "bo"])
    Graph(2 nodes, 1 edges, 1 features)
    """

    adjacency: sp.csr_array
    features: Features
    ids: np.ndarray
    labels: np.ndarray | None
    names: np.ndarray | None
    kinds: np.ndarray | None
    directed: bool
    edge_times: np.ndarray | None = None
    """When each stored entry of the adjacency first appeared, if a time column was read."""
    coverage: Coverage | None = None
    """Which nodes had rows in node tables, and which a filter dropped, if the graph was read."""
    needs_row: np.ndarray | None = None
    """In a later part of a database, the nodes that exist only if some table lists them."""
    relations: Sequence[Relation] = ()
    """The relations that the edges belong to, if the source names any."""
    edge_values: Sequence[EdgeValues] = ()
    """The edge columns that some of the features summarise."""
    notes: list[str] = field(default_factory=list)
    """What was decided or dropped while reading."""
    reading: dict[str, Any] = field(default_factory=dict)
    """The options of ``read_graph`` that read a later file of the same layout the same way."""

    def __init__(
        self,
        adjacency: MatrixLike,
        features: MatrixLike | Table | None = None,
        ids: Ids | None = None,
        labels: MatrixLike | None = None,
        *,
        names: Iterable[object] | None = None,
        kinds: Iterable[object] | None = None,
        directed: bool = False,
    ) -> None:
        self.directed = bool(directed)
        self.adjacency, loops = clean_adjacency(adjacency, self.directed)
        count = self.adjacency.shape[0]
        self.ids = node_ids(ids, count)
        self.features = as_features(features, count)
        self.labels = None if labels is None else as_labels(labels, count)
        self.names = as_strings(names, count, "names")
        self.kinds = as_strings(kinds, count, "kinds")
        self.edge_times, self.reading = None, {}
        self.notes = [f"Dropped {loops:,} self-loops."] if loops else []

    @classmethod
    def unchecked(cls, **fields: object) -> "Graph":
        """A graph from fields that are already in their final form."""
        graph = object.__new__(cls)
        optional = dict.fromkeys(("features", "labels", "names", "kinds", "edge_times"))
        vars(graph).update(optional | {"directed": False, "notes": [], "reading": {}} | fields)
        return graph

    def replace(self, **fields: object) -> "Graph":
        return self.unchecked(**vars(self) | fields)

    def with_edge_values(self, edge_values: Sequence[EdgeValues]) -> "Graph":
        """With each node's summaries of these among the features, in place of earlier ones."""
        if not edge_values:
            return self
        columns = _as_columns(self.features)
        for values in edge_values:
            columns |= values.summaries(self.node_count, self.kinds)
        return self.replace(features=Table(columns), edge_values=edge_values)

    @property
    def summary_names(self) -> list[str]:
        """The features that summarise edge columns."""
        return [name for values in self.edge_values for name in values.summary_names]

    @property
    def node_count(self) -> int:
        return len(self.ids)

    @property
    def edge_count(self) -> int:
        return self.adjacency.nnz // (1 if self.directed else 2)

    def undirected(self) -> sp.csr_array:
        """The adjacency, with the larger of the two directions' weights on both."""
        return symmetric(self.adjacency) if self.directed else self.adjacency

    def of_relation(self, name: str) -> "Graph":
        """The same nodes, with only the edges of one relation."""
        wanted, adjacency = find_relations(self.relations, name), self.adjacency.copy()
        ends = entry_rows(adjacency), adjacency.indices
        kept = np.any(memberships(self.relations, wanted, ends, self.kinds, self.directed), axis=0)
        adjacency.data[~kept] = 0
        adjacency.eliminate_zeros()
        return self.replace(
            adjacency=adjacency,
            relations=[replace(relation, is_usual=True, pairs=NO_PAIRS) for relation in wanted],
            edge_times=None if self.edge_times is None else self.edge_times[kept],
        )

    def subgraph(self, ids: Ids) -> "Graph":
        """These nodes, in this order, and the edges between them."""
        rows = Directory.of(self).rows(IdIndex(self.ids), ids)
        node_ids(self.ids[rows], len(rows))  # refuses a node that is given twice
        adjacency = self.adjacency[rows][:, rows]
        adjacency.sort_indices()
        per_node = ("ids", "features", "labels", "names", "kinds", "coverage", "needs_row")
        kept = {
            name: getattr(self, name)[rows] for name in per_node if getattr(self, name) is not None
        }
        times = None
        if self.edge_times is not None:
            numbered = self.adjacency.astype(np.int64)
            numbered.data = np.arange(numbered.nnz)
            times = self.edge_times[numbered[rows][:, rows].sorted_indices().data]
        if self.relations or self.edge_values:
            places = np.full(self.node_count, -1, np.int32)
            places[rows] = np.arange(len(rows))
            kept["relations"] = [relation.renumbered(places) for relation in self.relations]
            kept["edge_values"] = [values.renumbered(places) for values in self.edge_values]
        return self.replace(adjacency=adjacency, edge_times=times, notes=[], **kept)

    def describe(self) -> list[str]:
        """What was read, in a few lines."""
        return [f"Read {self.node_count:,} nodes and {self.edge_count:,} edges.", *self.notes]

    def __repr__(self) -> str:
        width = 0 if self.features is None else self.features.shape[1]
        return f"Graph({self.node_count:,} nodes, {self.edge_count:,} edges, {width:,} features)"

    def _repr_html_(self) -> str:
        return graph_table(self)


def _as_columns(features: Features) -> dict[str, Rows]:
    if features is None or isinstance(features, Table):
        return {} if features is None else dict(features.columns)
    if sp.issparse(features):
        return {"features": Tokens(features, np.arange(features.shape[1]))}
    return {"features": features}


def as_strings(values: Iterable[object] | None, count: int, what: str) -> np.ndarray | None:
    if values is None:
        return None
    strings = object_array(None if is_blank(value) else as_text(value) for value in values)
    if len(strings) != count:
        raise InputError(f"There are {len(strings):,} {what} for {count:,} nodes.")
    return strings


def as_features(features: Any, count: int) -> Features:
    if features is None:
        return None
    if sp.issparse(features):
        features = as_csr(features, "The feature matrix")
        if len(bad := np.flatnonzero(~np.isfinite(features.data))):
            raise InputError(
                f"The features hold {features.data[bad[0]]} in row {entry_rows(features)[bad[0]]}. "
                "Sparse features must be finite in float32."
            )
    elif not isinstance(features, Table):
        features = dense_features(features)
    if features.shape[0] != count:
        raise InputError(f"The features have {features.shape[0]:,} rows for {count:,} nodes.")
    return features if features.shape[1] else None


def dense_features(features: MatrixLike) -> np.ndarray:
    try:
        with np.errstate(over="ignore"):
            matrix = np.ascontiguousarray(features, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The features are not a matrix of numbers ({error}). "
            "For a table with text or categories, use read_graph."
        ) from error
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.ndim != 2:
        raise InputError(f"The features must have two dimensions, not shape {matrix.shape}.")
    extremes = [f.reduce(matrix, axis=None, initial=0) for f in (np.fmin, np.fmax)]
    if np.isinf(extremes).any():
        row, column = np.argwhere(np.isinf(matrix))[0]
        raise InputError(f"The feature in row {row}, column {column} is infinite in float32.")
    return matrix
