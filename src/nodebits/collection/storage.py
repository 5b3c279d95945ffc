"""A collection as parts of a model file: ``nodes``, then ``change-1``, ``change-2`` and so on."""

import itertools

from nodebits.collection.kept_edges import KeptEdges
from nodebits.collection.nodes import CODES, Collection
from nodebits.io.archive import Archive


def collection_parts(nodes: Collection) -> dict[str, object]:
    """The parts of a file that has no changes yet."""
    nodes = nodes.compacted()
    base: dict[str, object] = {
        "codec": nodes.codec,
        "ids": nodes.base_ids,
        "columns": nodes.base_columns,
        "reading": nodes.reading,
    }
    if nodes.kept_edges is not None:
        base |= {"edges": nodes.edges.base, "directed": nodes.edges.directed}
    return {"nodes": base}


def read_collection(archive: Archive) -> Collection:
    """The base stays in the file until a column of it is needed."""
    base = archive.read("nodes", lazily=True)
    with archive.reading():
        columns, edges = base["columns"], None
        if "edges" in base:
            edges = KeptEdges(base["edges"], base["directed"], len(columns[CODES]))
        nodes = Collection(base["codec"], base["ids"], columns, edges, base["reading"])
    names = (f"change-{number}" for number in itertools.count(1))
    for name in itertools.takewhile(archive.__contains__, names):
        nodes = nodes.changed(archive.read(name))
    return nodes
