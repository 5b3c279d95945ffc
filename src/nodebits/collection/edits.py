"""Edits to a collection. Each gives a new one, and leaves the old for those who are reading it."""

import numpy as np

from nodebits.codes.embedding import Embedding
from nodebits.collection.encoding import Encoder, Part
from nodebits.collection.kept_edges import Entries
from nodebits.collection.nodes import (
    STATE,
    Change,
    Collection,
    Patch,
    described_columns,
    encoded_columns,
)
from nodebits.graph.core import Graph

_MOST_CHANGES = 64


def extended(nodes: Collection, encoder: Encoder, graph: Graph) -> tuple[Collection, Embedding]:
    """With the graph's new nodes and its edges. Also returns the new nodes' codes."""
    edges, rows = nodes.edges, nodes.find(graph.ids)
    is_new, held = rows < 0, rows[rows >= 0]
    state = {}
    for name in nodes.names_after(STATE):
        stored = nodes.take(STATE + name, held)
        state[name] = np.zeros((len(rows), *stored.shape[1:]), stored.dtype)
        state[name][~is_new] = stored
    absent = np.zeros(len(rows), np.float32)
    absent[~is_new] = edges.degrees(held)
    encoded = encoder.encode_part(Part(graph, is_new, is_new, ~is_new, state, absent))

    added = graph.subgraph(graph.ids[is_new])
    rows[is_new] = len(nodes) + np.arange(added.node_count)
    columns = encoded_columns(encoded) | described_columns(added, encoder.single_names)
    patches = {name: Patch(rows[is_new], values) for name, values in columns.items()}
    given = graph.adjacency.tocoo()
    sources, targets = rows[given.row].astype(np.int32), rows[given.col].astype(np.int32)
    entries = Entries(sources, targets, given.data, edges.weights(sources, targets) == 0)
    after = nodes.changed(Change(added.ids, patches if added.node_count else {}, entries))
    after = after.compacted() if len(after.changes) > _MOST_CHANGES else after
    return after, Embedding.unchecked(encoded.codes, nodes.codec, added.ids)


def refreshed(nodes: Collection, encoder: Encoder) -> Collection:
    """With every code computed again, from the stored attributes and all edges."""
    return nodes.compacted(encoded_columns(encoder.refresh(nodes.graph, nodes.state)))
