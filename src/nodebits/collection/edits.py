"""Edits to a collection. Each gives a new one, and leaves the old for those who are reading it."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from nodebits.codes.embedding import Embedding
from nodebits.collection.changes import Change, Patch
from nodebits.collection.encoding import Encoder, Part
from nodebits.collection.filtered_ids import filtered_hashes, without_filtered
from nodebits.collection.kept_columns import described_columns, encoded_columns
from nodebits.collection.kept_edges import Entries, KeptEdges
from nodebits.collection.node_rows import EditedRows, edited_rows, with_model_columns
from nodebits.collection.nodes import Collection
from nodebits.collection.part_relations import with_model_relations, without_dangling
from nodebits.collection.part_summaries import with_merged_summaries
from nodebits.graph.core import Graph
from nodebits.graph.table import place_rows
from nodebits.io.archive.saved_arrays import loaded
from nodebits.runtime import progress

_MOST_CHANGES_IN_MEMORY = 256  # a file is written anew sooner, which takes less memory


@dataclass(frozen=True)
class Edit:
    nodes: Collection
    codes: Embedding
    """Those of the nodes that the edit encoded."""


def updated(
    nodes: Collection, encoder: Encoder, graph: Graph, *, edit_rows: bool, freeze: bool
) -> Edit:
    """With the graph's nodes and edges.

    Parameters
    ----------
    edit_rows : whether the graph's labels, names and attributes replace those of known nodes
    freeze : whether known nodes keep their codes. Otherwise all that changed are encoded again
    """
    filtered = loaded(nodes.filtered_out)
    newly_filtered = np.setdiff1d(filtered_hashes(graph), filtered)
    if len(filtered) and edit_rows:
        graph = without_filtered(graph, nodes.find(graph.ids) < 0, filtered)
    graph = without_dangling(nodes, graph)
    held = nodes.find(graph.ids)
    is_new = held < 0
    rows = np.where(is_new, len(nodes) + np.cumsum(is_new) - 1, held)
    adds_weights = bool(graph.reading.get("count_repeats", nodes.reading.get("count_repeats")))
    graph, gains = with_model_relations(nodes, graph, rows, adds_weights)
    graph, summaries = with_merged_summaries(nodes, encoder, graph, rows, adds_weights)
    graph = with_model_columns(graph, encoder)
    edited = edited_rows(nodes, encoder, graph, held) if edit_rows else EditedRows.none(graph)
    graph = edited.graph
    entries = _changed_entries(nodes.edges, graph, rows, adds_weights)

    patches = [*edited.patches, *_new_rows(graph, encoder, rows, is_new), *summaries]
    node_counts = _Counts.of(is_new, edited.is_edited, graph.node_count)
    each = 1 if graph.directed else 2
    edge_counts = _Counts.of(entries.is_new, ~entries.is_new, graph.adjacency.nnz, each)
    drift = nodes.drift.plus(node_counts.changed, edge_counts.changed)
    change = Change(graph.ids[is_new], patches, entries, drift, newly_filtered, gains)

    is_described = edited.has_new_attributes | (is_new & (graph.features is not None))
    if freeze:
        wanted = rows[is_new]
        part = _given_part(nodes, graph, rows, is_described & is_new)
        patches += edited.own_state
    else:
        touched = [rows[is_new | is_described], entries.sources, entries.targets]
        wanted = np.unique(np.concatenate(touched))
        part = gathered_part(nodes.changed(change), wanted, len(nodes), graph, rows, is_described)
    if len(wanted):
        columns = encoded_columns(encoder.encode_part(part))
        patches += [Patch(name, wanted, values) for name, values in columns.items()]

    progress.tell(f"Nodes: {node_counts}.", f"Edges: {edge_counts}.")
    change = replace(change, patches=[patch for patch in patches if len(patch.rows)])
    is_changed = drift != nodes.drift or len(newly_filtered) or gains
    after = nodes.changed(change) if is_changed else nodes
    after = after.compacted() if len(after.changes) > _MOST_CHANGES_IN_MEMORY else after
    return Edit(after, after.embedding_at(wanted))


def refreshed(nodes: Collection, encoder: Encoder) -> Collection:
    """With every code computed again, from the stored attributes and all edges."""
    after = nodes.compacted(encoded_columns(encoder.refresh(nodes.graph, nodes.state)))
    return replace(after, drift=nodes.drift.refreshed())


@dataclass(frozen=True)
class _Counts:
    added: int
    edited: int
    given: int

    @classmethod
    def of(cls, added: np.ndarray, edited: np.ndarray, given: int, each: int = 1) -> "_Counts":
        """From masks in which every thing has ``each`` entries."""
        return cls(int(added.sum()) // each, int(edited.sum()) // each, given // each)

    @property
    def changed(self) -> int:
        return self.added + self.edited

    def __str__(self) -> str:
        unchanged = self.given - self.changed
        return f"{self.added:,} added, {self.edited:,} edited, {unchanged:,} unchanged"


def _new_rows(graph: Graph, encoder: Encoder, rows: np.ndarray, is_new: np.ndarray) -> list[Patch]:
    if not is_new.any():
        return []
    columns = described_columns(graph.subgraph(graph.ids[is_new]), encoder.single_names)
    return [Patch(name, rows[is_new], values) for name, values in columns.items()]


def _changed_entries(
    edges: KeptEdges, graph: Graph, rows: np.ndarray, adds_weights: bool
) -> Entries:
    given = graph.adjacency.tocoo()
    sources, targets = rows[given.row].astype(np.int32), rows[given.col].astype(np.int32)
    before = edges.weights(sources, targets)
    after = before + given.data if adds_weights else given.data
    differs = after != before
    return Entries(sources[differs], targets[differs], after[differs], before[differs] == 0)


def _given_part(nodes: Collection, graph: Graph, rows: np.ndarray, described: np.ndarray) -> Part:
    """The new nodes have no edges but the graph's, so that is all that they need."""
    is_held, absent = rows < len(nodes), np.zeros(len(rows), np.float32)
    absent[is_held] = nodes.edges.degrees(rows[is_held])
    return Part(graph, ~is_held, described, is_held, nodes.state_at(rows, is_held), absent)


def gathered_part(
    nodes: Collection,
    wanted: np.ndarray,
    held_count: int,
    given: Graph | None = None,
    given_rows: np.ndarray | None = None,
    is_described: np.ndarray | None = None,
) -> Part:
    """The ascending ``wanted`` rows with all their edges. The first ``held_count`` have state.

    Attributes come from the ``given`` graph, whose nodes are in ``given_rows``.
    """
    sources, targets, weights = nodes.edges.entries_at(wanted)
    rows = np.unique(np.concatenate([wanted, sources, targets]))
    ends = [np.searchsorted(rows, end).astype(np.int32) for end in (sources, targets)]
    adjacency = sp.csr_array((weights, ends), (len(rows), len(rows)))
    shown = np.bincount(np.concatenate(ends) if nodes.edges.directed else ends[0], None, len(rows))
    absent = (nodes.edges.degrees(rows) - shown).astype(np.float32)

    origins, features = np.full(len(rows), -1), None
    if given is not None and given_rows is not None and is_described is not None:
        origins[np.searchsorted(rows, given_rows[is_described])] = np.flatnonzero(is_described)
        features = place_rows(given.features, origins) if is_described.any() else None
    graph = Graph.unchecked(
        adjacency=adjacency,
        directed=nodes.edges.directed,
        ids=nodes.ids_at(rows),
        kinds=nodes.take("kinds", rows) if "kinds" in nodes.column_names else None,
        features=features,
    )
    is_held = rows < held_count
    state = nodes.state_at(rows, is_held)
    return Part(graph, np.isin(rows, wanted), origins >= 0, is_held, state, absent)
