"""What a model keeps for each node, in parts, so that adding nodes copies nothing old."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodebits.features.propagation import neighbour_counts
from nodebits.graph.adjacency import as_csr
from nodebits.graph.core import Graph
from nodebits.graph.ids import IdIndex, as_text, is_blank, join_ids, object_array
from nodebits.graph.labels import as_labels
from nodebits.graph.table import Table, place_rows

_MOST_PARTS = 64


@dataclass
class Part:
    """Nodes that arrived together. ``graph`` holds their ids, labels, names and columns."""

    graph: Graph
    projected: np.ndarray
    messages: np.ndarray
    degrees: np.ndarray
    edges: sp.coo_array | None = None
    """The edges that arrived with them, between rows of the whole store. None for the first."""
    index: IdIndex = field(init=False)

    def __post_init__(self) -> None:
        self.index = IdIndex(self.graph.ids)


class NodeStore:
    def __init__(self, first: Part) -> None:
        self.parts = [first]

    def _starts(self) -> np.ndarray:
        return np.cumsum([0] + [part.graph.node_count for part in self.parts])

    def find(self, ids: np.ndarray) -> np.ndarray:
        """Each id's row, or -1."""
        rows = np.full(len(ids), -1)
        for start, part in zip(self._starts(), self.parts, strict=False):
            found = part.index.find(ids)
            rows[found >= 0] = found[found >= 0] + start
        return rows

    def gather(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Some rows of one of the parts' arrays."""
        arrays = [getattr(part, name) for part in self.parts]
        gathered = np.empty((len(rows), *arrays[0].shape[1:]), arrays[0].dtype)
        for start, array in zip(self._starts(), arrays, strict=False):
            inside = (rows >= start) & (rows < start + len(array))
            gathered[inside] = array[rows[inside] - start]
        return gathered

    def append(self, part: Part) -> None:
        self.parts.append(part)
        if len(self.parts) > _MOST_PARTS:
            self.whole()

    def whole(self) -> Part:
        """All nodes as one part. This is the step that costs a pass over the graph."""
        if len(self.parts) > 1:
            graphs = [part.graph for part in self.parts]
            fields = {name: _join_rows(graphs, name) for name in ("labels", "names", "kinds")}
            ids = join_ids([graph.ids for graph in graphs])
            if fields["labels"] is not None:
                fields["labels"] = as_labels(fields["labels"], len(ids))
            adjacency, features = self._adjacency(len(ids)), _join_tables(graphs)
            graph = graphs[0].replace(adjacency=adjacency, ids=ids, features=features, **fields)
            projected, messages = (
                np.concatenate([getattr(part, name) for part in self.parts])
                for name in ("projected", "messages")
            )
            self.parts = [Part(graph, projected, messages, neighbour_counts(graph))]
        return self.parts[0]

    def _adjacency(self, count: int) -> sp.csr_array:
        """An edge that arrives again keeps the larger of its weights."""
        first = self.parts[0].graph.adjacency
        indptr = np.pad(first.indptr, (0, count - first.shape[0]), "edge")
        added = sp.csr_array((count, count), dtype=np.float32)
        for edges in (part.edges for part in self.parts if part.edges is not None):
            added = added.maximum(sp.csr_array((edges.data, edges.coords), (count, count)))
        merged = sp.csr_array((first.data, first.indices, indptr), (count, count)).maximum(added)
        return as_csr(merged, "The adjacency")


def _concatenate(columns: list[Any], sizes: list[int]) -> np.ndarray | None:
    """Join per-node arrays, with empty values for the parts that have none."""
    given = [column for column in columns if column is not None]
    if not given:
        return None
    kinds = {column.dtype.kind for column in given}
    if given[0].ndim == 2:
        columns = [None if column is None else column.astype(np.float32) for column in columns]
        given = [given[0].astype(np.float32)]
    elif "O" in kinds and "f" in kinds:
        columns = [
            c if c is None else object_array(None if is_blank(v) else as_text(v) for v in c)
            for c in columns
        ]
        given = [object_array([])]
    filled = [
        place_rows(given[0], np.full(size, -1)) if column is None else column
        for column, size in zip(columns, sizes, strict=True)
    ]
    return np.concatenate(filled)


def _join_rows(graphs: list[Graph], name: str) -> np.ndarray | None:
    return _concatenate([getattr(g, name) for g in graphs], [g.node_count for g in graphs])


def _join_tables(graphs: list[Graph]) -> Table | None:
    tables = [g.features.columns if isinstance(g.features, Table) else {} for g in graphs]
    sizes = [graph.node_count for graph in graphs]
    joined: Any = {name: _concatenate([t.get(name) for t in tables], sizes) for name in tables[0]}
    return Table(joined) if joined else None
