"""Gives a graph the relations and the summaries that its edge table's further columns hold."""

from dataclasses import replace
from functools import partial

import numpy as np

from nodebits.graph.core import Graph
from nodebits.graph.edge_values import EdgeValues, End
from nodebits.io.reading.building.related_edges import RelationRows, join_relations
from nodebits.io.reading.inference.parts import EdgeList
from nodebits.io.reading.read_options import ReadOptions
from nodebits.runtime.shards import map_shards

_MOST_SHOWN = 20


def with_edge_details(graph: Graph, edges: EdgeList, options: ReadOptions) -> Graph:
    """``edges`` are numbered as the graph's rows are."""
    if options.old_rules:
        return graph
    kinds = tuple(graph.reading.get("kind_names") or (None, None))
    lasting = {"summarise": list(edges.values), "relation_column": edges.relation_column or "none"}
    graph = graph.replace(reading=graph.reading | lasting, notes=list(graph.notes))
    if edges.relations is not None and len(edges.sources):
        graph = _with_relations(graph, edges, kinds, options)
    if not edges.values:
        return graph
    graph.notes.append(f"Edge columns summarised for each node: {', '.join(edges.values)}.")
    return graph.with_edge_values([_edge_values(edges, kinds)])


def _edge_values(edges: EdgeList, kinds: tuple[str | None, ...]) -> EdgeValues:
    if kinds[0] is not None:
        ends = (End(kinds[0], "", ""), End(kinds[1], "", ""))
    elif edges.symmetric:
        twice = partial(np.tile, reps=2)
        return EdgeValues(
            np.concatenate([edges.sources, edges.targets]),
            np.concatenate([edges.targets, edges.sources]),
            {name: twice(column) for name, column in edges.values.items()},
            (End(None, "", ""), None),
            None if edges.times is None else twice(edges.times),
        )
    else:
        ends = (End(None, "", "_out"), End(None, "", "_in"))
    return EdgeValues(edges.sources, edges.targets, edges.values, ends, edges.times)


def split_by_relation(edges: EdgeList, kinds: tuple[str | None, ...]) -> list[RelationRows]:
    parts = []
    for number, name in enumerate(edges.relation_names):
        chosen = map_shards(partial(np.equal, number), edges.relations)
        own = replace(edges, values={}, times=None, relations=None).rows(chosen)
        if len(own.sources):
            ends = (kinds[0], kinds[1])
            parts.append(RelationRows(name, ends, own.sources, own.targets, own.weights))
    return parts


def _with_relations(
    graph: Graph, edges: EdgeList, kinds: tuple[str | None, ...], options: ReadOptions
) -> Graph:
    directed = options.directed and not edges.symmetric
    related = join_relations(
        split_by_relation(edges, kinds),
        graph.node_count,
        directed,
        options.count_repeats,
        options.relation_weights,
    )
    largest = sorted(zip(related.counts, related.relations, strict=True), key=lambda p: -p[0])
    shown = [f"{relation.name} {count:,}" for count, relation in largest[:_MOST_SHOWN]]
    more = f" and {len(largest) - _MOST_SHOWN:,} more" if len(largest) > _MOST_SHOWN else ""
    graph.notes.append(
        f"Relations, from column {edges.relation_column!r}: {', '.join(shown)}{more}."
    )
    return graph.replace(
        adjacency=related.adjacency,
        relations=related.relations,
        reading=graph.reading | {"relation_weights": related.weights},
    )
