"""Estimates the memory and the disk that a run needs, from a graph's size and a model's own."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import scipy.sparse as sp

from nodebits.errors import WriteError
from nodebits.graph.core import Graph
from nodebits.graph.table import Table, Tokens, is_text
from nodebits.io.reading.files import File
from nodebits.io.reading.footprint import Footprint, footprint
from nodebits.large.machine import PROGRAM_BYTES, format_size
from nodebits.runtime.node_bytes import FeatureWidth, NodeBytes
from nodebits.runtime.shards import prototype

_NODE_BYTES, _STRING_BYTES = 80, 200  # what every way of running keeps in memory for a node
_SPARSE_WIDTH = 16  # a guess at the numbers that a node's text or tokens take to hold
_EDGES_PER_NODE = 50  # a guess that errs towards few nodes, until they are counted


@dataclass(frozen=True)
class Size:
    nodes: int
    edges: int
    features: FeatureWidth
    strings: int = 0
    """How many of a node's id, label, name and kind are text."""
    reading: int = 0
    staging: int = 0

    @classmethod
    def of_files(cls, edge_file: File | None, node_files: Sequence[File | None]) -> "Size":
        edges, *tables = (
            footprint(f) if f else Footprint(0, 0, 0) for f in (edge_file, *node_files)
        )
        nodes = max([table.rows for table in tables] or [edges.rows // _EDGES_PER_NODE])
        width = sum(table.values - table.rows for table in tables) // max(nodes, 1)
        reading = sum(table.memory for table in (edges, *tables))
        staging = max(table.staging for table in (edges, *tables))
        return cls(nodes, edges.rows, FeatureWidth(width), reading=reading, staging=staging)

    @classmethod
    def of_graph(cls, graph: Graph) -> "Size":
        given = graph.features
        parts = list(given.columns.values()) if isinstance(given, Table) else [given]
        columns = [prototype(column) for column in parts if column is not None]
        wide = [isinstance(c, Tokens) or sp.issparse(c) or is_text(c) for c in columns]
        width = sum(
            _SPARSE_WIDTH if is_wide else (*column.shape, 1)[1]
            for column, is_wide in zip(columns, wide, strict=True)
        )
        per_node = (graph.ids, graph.labels, graph.names, graph.kinds)
        strings = sum(is_text(values) for values in per_node if values is not None)
        return cls(graph.node_count, graph.edge_count, FeatureWidth(width, any(wide)), strings)

    @property
    def least_memory(self) -> int:
        return PROGRAM_BYTES + self.nodes * (_NODE_BYTES + _STRING_BYTES * self.strings)

    def _held(self, each: NodeBytes) -> int:
        """The features, the adjacency with its damped weights, and four hop matrices."""
        return 24 * self.edges + self.nodes * (6 * self.features.numbers + 4 * each.propagated)

    def memory(self, each: NodeBytes) -> int:
        """The peak of a run in memory."""
        return self.least_memory + max(self.reading, self._held(each))

    def check_disks(
        self, each: NodeBytes, work: Path | None, output: Path, codes_only: bool
    ) -> None:
        saved = self.nodes * (8 + each.code)
        if not codes_only:
            saved += 8 * self.edges + self.nodes * each.state
        needs = {output.resolve().parent: saved}
        if work is not None:
            used = sum(path.stat().st_size for path in work.iterdir())
            more = max(max(self.staging, self._held(each) + 8 * self.edges) - used, 0)
            if work.stat().st_dev == output.resolve().parent.stat().st_dev:
                needs = {work.parent: saved + more}
            else:
                needs[work.parent] = more
        for folder, size in needs.items():
            if (free := shutil.disk_usage(folder).free) < size:
                raise WriteError(
                    f"This graph needs about {format_size(size)} of disk in {folder}, which has "
                    f"{format_size(free)} free. Free some, or choose another with --work and -o."
                )
