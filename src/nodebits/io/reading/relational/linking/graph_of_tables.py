"""Joins the kinds' nodes and the relations' edges into a Graph, and says what it found."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from nodebits.errors import InputError
from nodebits.graph.core import Graph
from nodebits.graph.edge_values import EdgeValues, End
from nodebits.graph.labels import as_labels
from nodebits.graph.table import Table, place_rows
from nodebits.io.reading.building.assemble import edges_among, first_times
from nodebits.io.reading.building.edge_details import split_by_relation
from nodebits.io.reading.building.joining import JoinedColumns
from nodebits.io.reading.building.node_filter import judge
from nodebits.io.reading.building.related_edges import RelationRows, join_relations
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.reading.relational.design.schemas import Schema
from nodebits.io.reading.relational.linking.kind_columns import join_columns
from nodebits.io.reading.relational.linking.link_edges import LinkEdges, read_link
from nodebits.io.reading.relational.linking.numbered_kinds import number_nodes
from nodebits.io.reading.relational.stores.source_tables import SourceTable
from nodebits.io.sql import Database
from nodebits.runtime import progress
from nodebits.runtime.shards import gather_rows, is_sharded


def build_graph(
    database: Database, schema: Schema, tables: Mapping[str, SourceTable], options: ReadOptions
) -> Graph:
    """``tables`` are by the names that the schema uses. A later part may lack some."""
    is_part = options.later and not options.whole_graph
    with progress.stage("Reading nodes"):
        nodes = number_nodes(database, schema, tables, is_part)
        joined = join_columns(nodes, schema, options)
    with progress.stage("Reading edges"):
        links = [
            read_link(name, link, tables[link.table], nodes, options)
            for name, link in schema.links.items()
            if link.table in tables
        ]
    links = [link for link in links if not _took_labels(link, schema, joined)]
    passing, coverage = judge(joined, nodes.kinds)
    needs_row = np.zeros(len(passing), bool)
    for numbered in nodes.by_kind.values():
        needs_row[numbered.rows] = bool(numbered.kind.table) and not numbered.kind.add_missing
    fields = {
        "ids": nodes.ids,
        "kinds": nodes.kinds,
        "features": Table(joined.columns) if joined.columns else None,
        "needs_row": needs_row if is_part else None,
        "names": joined.roles.get("name"),
        "labels": as_labels(joined.roles["label"], len(passing))
        if "label" in joined.roles
        else None,
    }
    notes = [*schema.notes, *joined.notes]
    if not passing.all():
        if not passing.any() and not options.later:
            raise InputError(f"No node passes the filter {', '.join(options.node_filter)}.")
        notes.append(f"The node filter kept {passing.sum():,} of {len(passing):,} nodes.")
        rows = np.flatnonzero(passing)
        fields = {name: None if v is None else place_rows(v, rows) for name, v in fields.items()}
        links = [replace(link, edges=edges_among(link.edges, passing)) for link in links]
        coverage = coverage[rows]
    graph = Graph.unchecked(**fields, directed=options.directed, coverage=coverage, notes=notes)
    with progress.stage("Building the graph"):
        return _with_edges(graph, links, len(schema.links) > 1, options)


def _took_labels(link: LinkEdges, schema: Schema, joined: JoinedColumns) -> bool:
    """A foreign key that is a label gives no edges. The label is the name of what it points to."""
    source, target = link.link.ends
    if source.columns or target.columns != [schema.kinds[source.kind].label]:
        return False
    if schema.kinds[target.kind].name:
        names = joined.roles.get("name", np.full(len(joined.ids), None))
        labelled, classes = gather_rows(link.edges.sources), gather_rows(link.edges.targets)
        joined.roles["label"][labelled] = names[classes]
    return True


def _with_edges(
    graph: Graph, links: list[LinkEdges], has_many: bool, options: ReadOptions
) -> Graph:
    count, has_kinds = graph.node_count, graph.kinds is not None
    parts = [part for link in links for part in _relations(link, has_kinds, has_many)]
    if not options.later and not any(len(part.sources) for part in parts):
        raise InputError("No row of these tables points to another, so the graph has no edges.")
    if not parts:
        return graph.replace(adjacency=sp.csr_array((count, count), dtype=np.float32))
    related = join_relations(
        parts, count, options.directed, options.count_repeats, options.relation_weights
    )
    # Links are recommended, unless a relation is named, along the largest junction table.
    main = max(parts, key=lambda part: (not part.is_key, len(part.sources)))
    counted = zip(related.relations, related.counts, strict=True)
    found = [f"Relations: {', '.join(f'{r.title} {edges:,}' for r, edges in counted)}."]
    if graph.kinds is not None:
        kinds = Counter(graph.kinds.tolist())
        found.insert(0, f"Kinds: {', '.join(f'{kind} {size:,}' for kind, size in kinds.items())}.")
        joined = {kind for part in parts for kind in part.kinds}
        if not options.later and (apart := [kind for kind in kinds if kind not in joined]):
            found.append(f"Kinds that no relation joins to another: {', '.join(apart)}.")
    graph = graph.replace(
        adjacency=related.adjacency,
        relations=related.relations,
        reading={
            "relation_weights": dict(options.relation_weights or {}) | related.weights,
            "kind_names": options.kind_names or list(filter(None, main.kinds)),
        },
        notes=[*found, *graph.notes, *_link_notes(links)],
    )
    if options.time is not None and not is_sharded(graph.adjacency):
        graph.edge_times = _edge_times(graph, links)
    summarised = [link for link in links if link.edges.values]
    return graph.with_edge_values([_values(link, has_kinds, has_many) for link in summarised])


def _relations(link: LinkEdges, has_kinds: bool, is_one_of_many: bool) -> list[RelationRows]:
    """A column's values name relations, after their table's name if there are other tables."""
    edges = link.edges
    kinds = (link.link.source.kind, link.link.target.kind) if has_kinds else (None, None)
    if edges.relations is None:
        name, is_key = link.link.name or link.name, not link.link.source.columns
        return [RelationRows(name, kinds, edges.sources, edges.targets, edges.weights, is_key)]
    prefix = f"{link.name}_" * is_one_of_many
    return [replace(part, name=prefix + part.name) for part in split_by_relation(edges, kinds)]


def _values(link: LinkEdges, has_kinds: bool, is_one_of_many: bool) -> EdgeValues:
    source, target = (end.kind if has_kinds else None for end in link.link.ends)
    prefix, edges = f"{link.name}_" * is_one_of_many, link.edges
    leaving, arriving = ("_out", "_in") if source == target else ("", "")
    ends = End(source, prefix, leaving), End(target, prefix, arriving)
    return EdgeValues(edges.sources, edges.targets, edges.values, ends, edges.times)


def _edge_times(graph: Graph, links: list[LinkEdges]) -> np.ndarray:
    """An edge of a relation without times has always been there."""
    times = np.full(graph.adjacency.nnz, np.inf)
    for edges in (link.edges for link in links if link.edges.times is not None):
        ends = [np.asarray(edges.sources), np.asarray(edges.targets)]
        own = first_times(graph.adjacency, ends, np.asarray(edges.times), not graph.directed)
        times = np.minimum(times, own)
    return np.where(np.isfinite(times), times, -np.inf)


def _link_notes(links: list[LinkEdges]) -> list[str]:
    notes = [note for link in links for note in link.edges.notes]
    if dangling := [f"{link.dangling:,} in {link.name}" for link in links if link.dangling]:
        notes.append(
            f"Dangling keys, which point to no row and give no edge: {', '.join(dangling)}."
        )
    if loops := sum(link.edges.count(np.equal) for link in links):
        notes.append(f"Dropped {loops:,} self-loops.")
    if columns := [f"{link.name}.{name}" for link in links for name in link.edges.values]:
        notes.append(f"Edge columns summarised for each node: {', '.join(columns)}.")
    return notes
