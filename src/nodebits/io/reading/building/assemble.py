"""Builds a Graph from an edge list and node tables, with ids sorted so that row order is moot."""

import re
import unicodedata
from dataclasses import asdict, replace

import numpy as np
import scipy.sparse as sp

from nodebits.errors import InputError
from nodebits.graph.adjacency import check_node_count, edges_to_adjacency, pair_keys
from nodebits.graph.core import Graph, as_strings
from nodebits.graph.csr import entry_rows
from nodebits.graph.ids import IdIndex, as_ids, join_ids, object_array, sorted_ids
from nodebits.graph.labels import as_labels
from nodebits.graph.table import place_rows
from nodebits.io.reading.building.edge_details import with_edge_details
from nodebits.io.reading.building.joining import JoinedColumns
from nodebits.io.reading.building.kinds import choose_kinds, separate_kinds
from nodebits.io.reading.building.node_filter import judge
from nodebits.io.reading.inference.parts import EdgeList, NodeTable, translated
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.reading.remembered import Remembered
from nodebits.runtime.shards import Broadcast, gather_rows, is_sharded, map_lazily, map_shards


def assemble(edges: EdgeList, tables: list[NodeTable], options: ReadOptions) -> Graph:
    if options.remembered is None:
        edges = _settle_first_row(edges, tables)
    if not len(edges.sources) and not (options.later and (tables or options.edge_filter)):
        raise InputError(
            f"{edges.where} has no edges{' that pass the filter' * bool(options.edge_filter)}."
        )
    has_decimal_ids = edges.has_decimal_ids
    kinds = choose_kinds(edges, tables, options)
    if kinds is not None:
        edges, tables = separate_kinds(edges, tables, kinds)
    ids = sorted_ids(join_ids([edges.ids, *(table.ids for table in tables)]))
    check_node_count(max(len(ids), options.later))  # a filter may leave nothing of a later part
    in_order = len(ids) == len(edges.ids) and np.array_equal(ids, edges.ids)
    places = np.arange(len(ids)) if in_order else IdIndex(ids).find(edges.ids)
    for table in () if options.later else tables:
        _check_overlap(edges, table)

    joined = JoinedColumns(ids, options)
    joined.seen += edges.chosen_columns
    for table in tables:
        joined.add(table)
    node_kinds = None if kinds is None else object_array(node.partition(":")[0] for node in ids)
    features = joined.features()
    passing, coverage = judge(joined, node_kinds)
    notes = [*edges.notes, *joined.notes]
    if tables and (unlisted := np.count_nonzero(~joined.listed)) and not options.later:
        _refuse_near_misses(ids, joined.listed, places, edges.where)
        notes.append(
            f"{unlisted:,} nodes are in no node table, and get their codes from neighbours."
        )
    if loops := edges.count(np.equal):
        notes.append(f"Dropped {loops:,} self-loops.")

    if not in_order:
        sources, targets = (translated(places, end) for end in (edges.sources, edges.targets))
        edges = replace(edges, ids=ids, sources=sources, targets=targets)
    nodes = {"features": features, "kinds": node_kinds}
    nodes["labels"] = (
        as_labels(joined.roles["label"], len(ids)) if "label" in joined.roles else None
    )
    nodes["names"] = as_strings(joined.roles.get("name"), len(ids), "names")
    if not passing.all():
        if not passing.any() and not options.later:
            raise InputError(f"No node passes the filter {', '.join(options.node_filter)}.")
        notes.append(f"The node filter kept {passing.sum():,} of {len(ids):,} nodes.")
        edges, rows = edges_among(edges, passing), np.flatnonzero(passing)
        nodes = {name: None if v is None else place_rows(v, rows) for name, v in nodes.items()}
        coverage = coverage[rows]

    remembered = Remembered(edges.memory, [table.memory for table in tables], has_decimal_ids)
    reading = options.lasting() | joined.lasting_roles | {"remembered": asdict(remembered)}
    reading |= {"two_kinds": bool(kinds), "kind_names": list(kinds or ())}
    graph = Graph.unchecked(
        **_edge_fields(edges, options),
        **nodes,
        ids=edges.ids,
        directed=options.directed,
        reading=reading,
        notes=notes,
        coverage=coverage,
    )
    return with_edge_details(graph, edges, options)


def edges_among(edges: EdgeList, passing: np.ndarray) -> EdgeList:
    inside = map_shards(_joins_two, Broadcast(passing), edges.sources, edges.targets)
    return edges.rows(inside).among(passing)


def _joins_two(passing: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return passing[sources] & passing[targets]


def _edge_fields(edges: EdgeList, options: ReadOptions) -> dict[str, object]:
    """The adjacency, and the edges' times, which only an evaluation in memory uses."""
    ends, weights = [edges.sources, edges.targets], edges.weights
    if weights is None and options.count_repeats:
        weights = map_lazily(lambda end: np.ones(len(end)), edges.sources)
    both_ways = edges.symmetric or not options.directed
    adjacency = edges_to_adjacency(ends[0], ends[1], weights, len(edges.ids), not both_ways)
    if edges.times is None or is_sharded(adjacency):
        return {"adjacency": adjacency}
    times = first_times(
        adjacency, list(map(gather_rows, ends)), gather_rows(edges.times), both_ways
    )
    return {"adjacency": adjacency, "edge_times": times}


def _settle_first_row(edges: EdgeList, tables: list[NodeTable]) -> EdgeList:
    """A first row that could be a header is one if no other edge and no table knows its ids."""
    if not edges.unsure or not len(edges.sources):
        return edges
    first = [edges.sources[0], edges.targets[0]]
    if edges.count(lambda a, b: np.isin(a, first) | np.isin(b, first)) > 1:
        return edges
    if any(np.any(IdIndex(table.ids).find(edges.ids[first]) >= 0) for table in tables):
        return edges
    source, target = edges.ids[first].tolist()
    if not tables and (source, target) != ("0", "1"):  # pandas numbers columns without names
        edges.notes.append(
            f"Read the first row ({source}, {target}) as an edge. If it is a header, give --header."
        )
        return edges
    edges.notes.append(
        f"Read the first row ({source}, {target}) as a header. If it is an edge, give --no-header."
    )
    edges.end_names = (str(source), str(target))
    memory = edges.memory
    named = dict(zip(memory.keys, edges.end_names, strict=True))
    memory.names = [named.get(name, name) for name in memory.names]
    memory.keys, memory.has_header = list(edges.end_names), True
    later = np.ones(len(edges.sources), bool)
    later[0] = False
    edges = edges.keep(later)
    edges.ids = as_ids(edges.ids)
    return edges


def _check_overlap(edges: EdgeList, table: NodeTable) -> None:
    if not len(table.ids):
        raise InputError(f"{table.where} has no rows.")
    if table.ids is not edges.ids and np.all(IdIndex(edges.ids).find(table.ids) < 0):
        raise InputError(
            f"No id in {table.where}, such as {table.ids[:1].tolist()[0]!r} in column "
            f"{table.id_name!r}, occurs in {edges.where}, which has ids such as "
            f"{edges.ids[:1].tolist()[0]!r}. Name the columns with --id, --source and --target."
        )


def _refuse_near_misses(
    ids: np.ndarray, listed: np.ndarray, linked: np.ndarray, where: str
) -> None:
    """An edge's "ADA" beside a table's unlinked "ada" is one node spelled in two ways."""
    if ids.dtype != object:
        return
    unlinked = {_loosely(node): node for node in np.delete(ids, linked)}
    for node in ids[~listed] if unlinked else ():
        if (other := unlinked.get(_loosely(node))) is not None:
            raise InputError(
                f"{where} has the id {node!a}, and the node table has {other!a}. "
                "Ids must match exactly, so spell them alike, or give the first a row of its own."
            )


def _loosely(node: str) -> str:
    return re.sub(r"(?<=\d)\.0$", "", unicodedata.normalize("NFKC", node).casefold())


def first_times(
    adjacency: sp.csr_array, ends: list[np.ndarray], times: np.ndarray, both_ways: bool
) -> np.ndarray:
    """For each stored entry, the earliest time of the rows that gave it."""
    stored = pair_keys(entry_rows(adjacency), adjacency.indices)
    earliest = np.full(len(stored), np.inf)
    for sources, targets in (
        (ends, ends[::-1]) if both_ways and len(stored) else (ends,) * bool(len(stored))
    ):
        keys = pair_keys(sources, targets)
        at = np.searchsorted(stored, keys).clip(max=len(stored) - 1)
        found = stored[at] == keys
        np.minimum.at(earliest, at[found], times[found])
    return earliest
