"""A collection as parts of a model file: ``nodes``, then ``change-1``, ``change-2`` and so on."""

import itertools
from collections.abc import Iterator

import numpy as np

from nodebits.collection.drift import Drift
from nodebits.collection.kept_edges import KeptEdges
from nodebits.collection.node_filter import NO_HASHES
from nodebits.collection.nodes import CODES, STATE, Collection, loaded
from nodebits.io.archive import Archive
from nodebits.io.archive.writer import Streamed
from nodebits.runtime.rows import row_blocks

_ROWS_AT_ONCE = 2**16


def change_name(number: int) -> str:
    return f"change-{number}"


def saved_changes(archive: Archive) -> list[str]:
    return list(itertools.takewhile(archive.__contains__, map(change_name, itertools.count(1))))


def base_part(nodes: Collection) -> dict[str, object]:
    """The part ``nodes`` of a file in which the changes have been taken into the base."""
    columns = {
        name: _streamed(nodes, name)
        if nodes.changes and name.startswith(STATE)
        else nodes.values(name)
        for name in nodes.column_names
    }
    base: dict[str, object] = {
        "codec": nodes.codec,
        "ids": nodes.ids,
        "columns": columns,
        "reading": nodes.reading,
        "drift": nodes.drift,
        "filtered_out": loaded(nodes.filtered_out),
    }
    if nodes.kept_edges is not None:
        base |= {"edges": nodes.edges.matrix, "directed": nodes.edges.directed}
    return base


def _streamed(nodes: Collection, name: str) -> Streamed:
    """The encoder's state is most of a model, so it is never in memory all at once."""

    def blocks() -> Iterator[np.ndarray]:
        loaded(nodes.base_columns[name])  # damage must not be saved under a new checksum
        for rows in row_blocks(len(nodes), _ROWS_AT_ONCE):
            yield nodes.take(name, np.arange(rows.start, rows.stop))

    empty = nodes.take(name, np.arange(0))
    return Streamed((len(nodes), *empty.shape[1:]), empty.dtype, blocks())


def read_collection(archive: Archive) -> Collection:
    """The base stays in the file until a column of it is needed."""
    base = archive.read("nodes", lazily=True)
    with archive.reading():
        columns, edges = base["columns"], None
        count = len(columns[CODES])
        if "edges" in base:
            edges = KeptEdges(base["edges"], base["directed"], count)
        drift = base.get("drift") or Drift(count, edges.edge_count if edges else 0)
        history = base["reading"], drift, base.get("filtered_out", NO_HASHES)
        nodes = Collection(base["codec"], base["ids"], columns, edges, *history)
    for name in saved_changes(archive):
        nodes = nodes.changed(archive.read(name))
    return nodes
