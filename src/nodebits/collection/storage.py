"""A collection as parts of a model file: ``nodes``, then ``change-1``, ``change-2`` and so on."""

import itertools
from collections.abc import Iterator

import numpy as np

from nodebits.collection.drift import Drift
from nodebits.collection.filtered_ids import NO_HASHES
from nodebits.collection.kept_columns import CODES, STATE
from nodebits.collection.kept_edges import KeptEdges
from nodebits.collection.nodes import Collection
from nodebits.io.archive import Archive
from nodebits.io.archive.saved_arrays import SavedMatrix, loaded
from nodebits.io.archive.writer import Streamed, StreamedMatrix
from nodebits.runtime.rows import row_blocks

MOST_CHANGES = 128
"""Every opening reads the changes, so a file with more than this is written anew."""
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
    if nodes.relations:
        base["relations"] = nodes.relations
    if nodes.kept_edges is not None:
        base |= {"edges": _streamed_edges(nodes.edges), "directed": nodes.edges.directed}
    return base


def _streamed(nodes: Collection, name: str) -> Streamed:
    """The encoder's state is most of a model, so it is never in memory all at once."""

    def blocks() -> Iterator[np.ndarray]:
        loaded(nodes.base_columns[name])  # damage must not be saved under a new checksum
        for rows in row_blocks(len(nodes), _ROWS_AT_ONCE):
            yield nodes.take(name, np.arange(rows.start, rows.stop))

    empty = nodes.take(name, np.arange(0))
    return Streamed((len(nodes), *empty.shape[1:]), empty.dtype, blocks())


def _streamed_edges(edges: KeptEdges) -> object:
    if not edges.written or not isinstance(edges.base, SavedMatrix):
        return edges.matrix
    offsets, spans = edges.offsets, row_blocks(edges.node_count, _ROWS_AT_ONCE)
    shape = (int(offsets[-1]),)
    data = Streamed(shape, np.dtype(np.float32), (edges.rows(span).data for span in spans))
    indices = Streamed(shape, np.dtype(np.int32), (edges.rows(span).indices for span in spans))
    square = (edges.node_count, edges.node_count)
    return StreamedMatrix(square, None if edges.is_unweighted else data, indices, offsets)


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
        nodes = Collection(
            base["codec"], base["ids"], columns, edges, *history, base.get("relations", ())
        )
    for name in saved_changes(archive):
        nodes = nodes.changed(archive.read(name))
    return nodes
