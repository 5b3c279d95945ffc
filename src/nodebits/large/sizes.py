"""Estimates the memory and the disk that a graph needs, and finds what the machine has."""

import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import scipy.sparse as sp

from nodebits.errors import InputError, WriteError, check_integer
from nodebits.graph.core import Graph
from nodebits.graph.table import Table, Tokens, is_text
from nodebits.io.reading.files import File
from nodebits.io.reading.footprint import Footprint, footprint
from nodebits.runtime.shards import prototype

PROGRAM_BYTES = 400_000_000  # Python, the libraries, and the samples that models are fitted on
_SIZE = re.compile(r"(\d+\.?\d*|\.\d+) *([kmgtp])(i?)b?")
_NODE_BYTES, _STRING_BYTES = 80, 200  # what every way of running keeps in memory for a node
_STRUCTURE_ROW_BYTES = 640
_FEW_COLUMNS = 16
_SPARSE_WIDTH = 16  # a guess at the numbers that a node's text or tokens take to hold
_EDGES_PER_NODE = 50  # a guess that errs towards few nodes, until they are counted


def parse_size(size: int | str) -> int:
    """Bytes. 1GB is 10^9 and 1GiB is 2^30.

    >>> parse_size("1.5 GB"), parse_size("64MiB")
    (1500000000, 67108864)
    """
    if match := _SIZE.fullmatch(str(size).strip().lower()):
        size = int(float(match[1]) * (1024 if match[3] else 1000) ** ("kmgtp".index(match[2]) + 1))
    if not str(size).isdecimal() or int(size) < 10**6:
        raise InputError(f"memory must be a size of at least 1MB, such as 4GB, not {size!r}.")
    return int(size)


def format_size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"


def machine_memory() -> int:
    """80% of the memory, or of a container's limit, as DuckDB finds it; or of ``ulimit -d``."""
    with duckdb.connect() as connection:
        size = parse_size(connection.sql("SELECT current_setting('memory_limit')").fetchall()[0][0])
    if sys.platform == "linux":
        import resource

        if (limit := resource.getrlimit(resource.RLIMIT_DATA)[0]) > 0:
            return min(size, limit * 4 // 5)
    return size


@dataclass(frozen=True)
class Size:
    nodes: int
    edges: int
    width: int
    """The numbers that a node's features take to hold."""
    is_wide: bool = False
    """Whether text or tokens encode to more columns than that."""
    strings: int = 0
    """How many of a node's id, label, name and kind are text."""
    reading: int = 0
    staging: int = 0

    @classmethod
    def of_files(cls, edge_file: File | None, node_files: list[File | None]) -> "Size":
        edges, *tables = (
            footprint(f) if f else Footprint(0, 0, 0) for f in (edge_file, *node_files)
        )
        nodes = max([table.rows for table in tables] or [edges.rows // _EDGES_PER_NODE])
        width = sum(table.values - table.rows for table in tables) // max(nodes, 1)
        reading = sum(table.memory for table in (edges, *tables))
        staging = max(table.staging for table in (edges, *tables))
        return cls(nodes, edges.rows, width, reading=reading, staging=staging)

    @classmethod
    def of_graph(cls, graph: Graph) -> "Size":
        given = graph.features
        columns: list[Any] = list(given.columns.values()) if isinstance(given, Table) else [given]
        columns = [prototype(column) for column in columns if column is not None]
        wide = [isinstance(c, Tokens) or sp.issparse(c) or is_text(c) for c in columns]
        width = sum(
            _SPARSE_WIDTH if is_wide else (*column.shape, 1)[1]
            for column, is_wide in zip(columns, wide, strict=True)
        )
        per_node: Any = (graph.ids, graph.labels, graph.names, graph.kinds)
        strings = sum(map(is_text, per_node))
        return cls(graph.node_count, graph.edge_count, width, any(wide), strings)

    def _projected_bytes(self, model: Any) -> int:
        rank = 128 if hasattr(model, "task") else check_integer("rank", model.rank, 1)
        full = self.is_wide or self.width < 2 * _FEW_COLUMNS
        links = 256 * (getattr(model, "task", "") == "links")
        return 2 * (rank if full else min(rank, self.width)) + links

    def row_bytes(self, model: Any) -> int:
        """The widest row that is propagated."""
        walks = self.is_wide or self.width < _FEW_COLUMNS or getattr(model, "task", "") == "links"
        mapped = 2 * model.dimensions * hasattr(model, "levels")
        return max(self._projected_bytes(model), _STRUCTURE_ROW_BYTES * walks, mapped)

    @property
    def least_memory(self) -> int:
        return PROGRAM_BYTES + self.nodes * (_NODE_BYTES + _STRING_BYTES * self.strings)

    def _held(self, model: Any) -> int:
        """The features, the adjacency with its damped weights, and four hop matrices."""
        return 24 * self.edges + self.nodes * (6 * self.width + 4 * self.row_bytes(model))

    def memory(self, model: Any) -> int:
        """The peak of a run in memory."""
        return self.least_memory + max(self.reading, self._held(model))

    def check_disks(self, model: Any, work: Path | None, output: Path, codes_only: bool) -> None:
        saved = self.nodes * (8 + model.dimensions // 8)
        if not codes_only:
            saved += 8 * self.edges + 2 * self.nodes * self._projected_bytes(model)
        needs = {output.resolve().parent: saved}
        if work is not None:
            used = sum(path.stat().st_size for path in work.iterdir())
            more = max(max(self.staging, self._held(model) + 8 * self.edges) - used, 0)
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
