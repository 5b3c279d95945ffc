"""Takes nodes and edges out of a collection, so that no trace of their rows is left in it."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from nodebits.collection.edits import Edit, gathered_part
from nodebits.collection.encoding import Encoder
from nodebits.collection.kept_columns import encoded_columns
from nodebits.collection.kept_edges import KeptEdges
from nodebits.collection.nodes import Collection
from nodebits.collection.part_relations import replaced_keys
from nodebits.errors import InputError
from nodebits.graph.core import Graph
from nodebits.graph.csr import as_csr
from nodebits.graph.ids import as_ids, join_ids
from nodebits.runtime import progress
from nodebits.runtime.progress import counted

_NO_EDGES = np.empty((0, 2), np.int64)


def without(
    nodes: Collection, encoder: Encoder | None, rows: np.ndarray, pairs: np.ndarray
) -> Edit:
    """Without the nodes in ``rows`` and the edges in ``pairs``, which is (edges, 2) rows.

    With an ``encoder``, the nodes that lose an edge are encoded again.
    """
    stays = np.ones(len(nodes), bool)
    stays[rows] = False
    if not stays.any():
        raise InputError("That would remove every node. Delete the model's file instead.")
    ids, edges, touched = as_ids(nodes.ids[stays]), None, np.empty(0, np.int64)
    lost_nodes, lost_edges = len(nodes) - len(ids), 0
    if nodes.kept_edges is not None or len(pairs):
        matrix = _without_pairs(nodes, pairs)[stays][:, stays].sorted_indices()
        edges = KeptEdges(matrix, nodes.edges.directed, len(ids))
        lost_edges = nodes.edges.edge_count - edges.edge_count
        ends = np.concatenate([pairs.ravel(), *nodes.edges.entries_at(np.unique(rows))[:2]])
        touched = (np.cumsum(stays) - 1)[np.unique(ends[stays[ends]])]
    columns = {name: nodes.values(name)[stays] for name in nodes.column_names}
    drift = nodes.drift.plus(lost_nodes, lost_edges)
    places = np.where(stays, np.cumsum(stays) - 1, -1)
    relations = [r.without(pairs, nodes.edges.directed).renumbered(places) for r in nodes.relations]
    after = replace(
        nodes,
        base_ids=ids,
        base_columns=columns,
        base_relations=relations,
        kept_edges=edges,
        drift=drift,
        changes=(),
    )
    progress.tell(f"Removed {counted(lost_nodes, 'node')} and {counted(lost_edges, 'edge')}.")
    if encoder is None or not len(touched):
        return Edit(after, after.embedding_at(touched[:0]))
    encoded = encoder.encode_part(gathered_part(after, touched, len(after)))
    for name, values in encoded_columns(encoded).items():
        columns[name][touched] = values  # these are fresh copies, which no reader has yet
    return Edit(after, after.embedding_at(touched))


def with_keys_replaced(update: Edit, encoder: Encoder | None, graph: Graph) -> Edit:
    """An update with ``graph``, after which each of its rows has only its new foreign keys."""
    if (replaced := replaced_keys(update.nodes, graph)) is None:
        return update
    relations, pairs = replaced
    nodes = replace(update.nodes.compacted(), base_relations=relations)
    return after_update(replace(update, nodes=nodes), encoder, graph.ids[:0], pairs)


def after_update(
    update: Edit, encoder: Encoder | None, ids: np.ndarray, pairs: np.ndarray = _NO_EDGES
) -> Edit:
    """An update, and then the removal of these nodes and pairs of rows, as one edit."""
    removal = without(update.nodes, encoder, update.nodes.find(ids), pairs)
    rows = removal.nodes.find(join_ids([update.codes.ids, removal.codes.ids]))
    return Edit(removal.nodes, removal.nodes.embedding_at(np.unique(rows[rows >= 0])))


def _without_pairs(nodes: Collection, pairs: np.ndarray) -> sp.csr_array:
    matrix = nodes.edges.matrix
    if not len(pairs):
        return matrix
    if len(absent := pairs[nodes.edges.weights(*pairs.T) == 0]):
        source, target = nodes.ids[absent[0]].tolist()
        raise InputError(f"The model has no edge from {source!r} to {target!r}.")
    pairs = pairs if nodes.edges.directed else np.concatenate([pairs, pairs[:, ::-1]])
    marks = sp.csr_array((np.ones(len(pairs), bool), pairs.T), matrix.shape)
    return as_csr(matrix - matrix.multiply(marks), "The adjacency")
