"""Merges the summaries of an update's edge columns with those that a model holds.

An update shows only some of a known node's edges. Those that are new to the model are added to
the node's summaries. If it shows them all, its summaries replace the old ones.
"""

import numpy as np

from nodebits.collection.changes import Patch
from nodebits.collection.encoding import Encoder
from nodebits.collection.kept_columns import ATTRIBUTE
from nodebits.collection.nodes import Collection
from nodebits.graph.core import Graph
from nodebits.graph.csr import entry_rows
from nodebits.graph.edge_values import STATISTICS, EdgeValues, End
from nodebits.graph.table import Table
from nodebits.runtime.shards import gather_rows


def with_merged_summaries(
    nodes: Collection, encoder: Encoder, graph: Graph, rows: np.ndarray, adds_repeats: bool
) -> tuple[Graph, list[Patch]]:
    """The graph with each node's whole summaries, and the patches that store them.

    ``rows`` are those that the graph's nodes have in the model, or are about to get.
    """
    if not graph.edge_values or not isinstance(graph.features, Table):
        return graph, []
    is_held = rows < len(nodes)
    merging = is_held if adds_repeats else is_held & ~_shows_all_edges(nodes, graph, rows)
    can_change = ~is_held | _can_be_described(nodes, encoder, graph)
    columns, patches = dict(graph.features.columns), []
    for values in graph.edge_values:
        sources, targets = (rows[gather_rows(end)] for end in (values.sources, values.targets))
        new_rows = values.rows((nodes.edges.weights(sources, targets) == 0) | adds_repeats)
        added = Table(new_rows.summaries(graph.node_count, graph.kinds)).columns
        for end in filter(None, values.ends):
            held = {name: _held(nodes, name, rows) for name in values.names_at(end)}
            for name, merged in _merged(values, end, held, added).items():
                whole = np.where(merging, merged, columns[name])
                differs = (whole != held[name]) & ~(np.isnan(whole) & np.isnan(held[name]))
                if ATTRIBUTE + name in nodes.column_names:
                    patches.append(Patch(ATTRIBUTE + name, rows[differs], whole[differs]))
                columns[name] = np.where(can_change, whole, np.float32(np.nan))
    return graph.replace(features=Table(columns)), patches


def _held(nodes: Collection, name: str, rows: np.ndarray) -> np.ndarray:
    values, is_held = np.full(len(rows), np.nan, np.float32), rows < len(nodes)
    if ATTRIBUTE + name in nodes.column_names:
        values[is_held] = nodes.take(ATTRIBUTE + name, rows[is_held])
    return values


def _merged(
    values: EdgeValues, end: End, held: dict[str, np.ndarray], added: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """A mean is weighted by the numbers of edges."""
    count = values.names_at(end)[0]
    merged = {count: np.nan_to_num(held[count]) + added[count]}
    share = added[count] / np.maximum(merged[count], 1)
    for column in values.columns:
        mean, low, high = (end.name(statistic, column) for statistic in STATISTICS)
        both = held[mean] + share * (added[mean] - held[mean])
        merged[mean] = np.where(np.isnan(both), np.fmax(held[mean], added[mean]), both)
        merged[low] = np.fmin(held[low], added[low])
        merged[high] = np.fmax(held[high], added[high])
    return merged


def _shows_all_edges(nodes: Collection, graph: Graph, rows: np.ndarray) -> np.ndarray:
    sources, targets = entry_rows(graph.adjacency), graph.adjacency.indices
    is_old = nodes.edges.weights(rows[sources], rows[targets]) > 0
    ends = np.concatenate([sources[is_old], targets[is_old & graph.directed]])
    return np.bincount(ends, minlength=len(rows)) == nodes.edges.degrees(rows)


def _can_be_described(nodes: Collection, encoder: Encoder, graph: Graph) -> np.ndarray:
    """Which nodes' other columns are at hand: in the update, or kept by the model."""
    found = np.ones(graph.node_count, bool)
    for name in encoder.column_names:
        if ATTRIBUTE + name not in nodes.column_names:
            is_given = graph.coverage is None or graph.coverage.listed(name)
            is_of_others = graph.kinds is not None and graph.kinds != name.partition(".")[0]
            found &= is_given | is_of_others
    return found
