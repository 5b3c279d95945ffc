"""Reads graphs from files and Python objects."""

from dataclasses import replace
from typing import Any

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.core import Graph
from nodebits.graph.ids import IdIndex, as_ids
from nodebits.graph.table import place_rows
from nodebits.io.reading import matrices, networks
from nodebits.io.reading.assemble import assemble
from nodebits.io.reading.chunks import check_read_whole
from nodebits.io.reading.edge_tables import read_edge_table
from nodebits.io.reading.files import File, find_files, is_path, split_archive
from nodebits.io.reading.node_tables import read_json, read_node_table
from nodebits.io.reading.parts import EdgeList, NodeTable
from nodebits.io.reading.read_options import ReadOptions
from nodebits.runtime import progress

_TOTALS = ("total", "totals", "grand total", "sum")


def read_graph(
    edges: Any,
    nodes: Any = None,
    *,
    source_nodes: Any = None,
    target_nodes: Any = None,
    **options: Any,
) -> Graph:
    """Read a graph, joining its node tables by id. docs/your-data.md lists formats and rules.

    Parameters
    ----------
    edges : a path, a pandas or Polars frame, a NetworkX graph or PyTorch Geometric data
    nodes : a path or a frame, or a list of them
    source_nodes, target_nodes : the same, for graphs with two kinds of node
    **options : the fields of ``nodebits.io.reading.read_options.ReadOptions``, such as ``label``,
        ``name``, ``weight``, ``exclude``, ``node_filter`` and ``directed``

    Returns
    -------
    A Graph with sorted ids. Its ``notes`` say what was decided along the way.
    """
    settings = ReadOptions(**options)
    given = [(None, nodes), ("source", source_nodes), ("target", target_nodes)]
    sources = [(side, source) for side, some in given for source in _sources(some)]
    if is_path(edges):
        edges, packed_with = split_archive(find_files(edges))
        sources = sources or [(None, file) for file in packed_with]
    for source in (edges, *(source for _, source in sources)) if settings.runner else ():
        if not isinstance(source, File) or "parquet" not in (settings.format, source.format):
            check_read_whole(
                str(source) if isinstance(source, File) else "The input",
                "not Parquet",
                settings.runner,
            )
    with progress.stage("Reading edges"):
        edge_list, own_nodes = _read_edges(edges, settings)
    tables = [] if own_nodes is None else [own_nodes]
    with progress.stage("Reading nodes"):
        for side, source in sources:
            tables.append(_read_nodes(source, edge_list, settings))
            tables[-1].kind = side
    with progress.stage("Building the graph"):
        return assemble(edge_list, tables, settings)


def input_files(edges: Any, tables: list[Any]) -> tuple[Any, list[Any]]:
    """The File of the edges and those of the node tables, with None for a Python object."""
    nodes = [s if isinstance(s, File) else None for given in tables for s in _sources(given)]
    if not is_path(edges):
        return None, nodes
    edge_file, packed_with = split_archive(find_files(edges))
    return edge_file, nodes or packed_with


def _sources(given: Any) -> list[Any]:
    listed = [] if given is None else given if isinstance(given, list | tuple) else [given]
    return [source for item in listed for source in (find_files(item) if is_path(item) else [item])]


def _check_frame(source: Any, what: str) -> None:
    if not hasattr(source, "columns"):
        raise InputError(
            f"The {what} must be a path or a data frame, not {type(source).__name__}. "
            "For matrices, use nodebits.Graph(adjacency, features)."
        )


def _read_edges(source: Any, options: ReadOptions) -> tuple[EdgeList, NodeTable | None]:
    if not isinstance(source, File):
        if hasattr(source, "is_multigraph"):
            return networks.read_networkx(source, options)
        if not hasattr(source, "columns") and hasattr(source, "edge_index"):
            return networks.read_geometric(source)
        _check_frame(source, "edges")
        return read_edge_table(source, "frame", options), None
    kind = options.format or source.format
    if kind in matrices.FORMATS:
        return matrices.read_matrix_graph(source, kind, options)
    if kind in networks.FORMATS:
        return networks.read_network_file(source, kind, options)
    if kind == "json":
        raise InputError(
            f"{source} is JSON, which holds node features. Give it to --nodes, after an edge file."
        )
    return read_edge_table(source, kind, options), None


def _read_nodes(source: Any, edges: EdgeList, options: ReadOptions) -> NodeTable:
    if not isinstance(source, File):
        _check_frame(source, "nodes")
    elif source.format == "json":
        return read_json(source, options)
    elif source.format in matrices.FORMATS:
        return matrices.read_matrix_nodes(source, edges.ids)
    known, ends = IdIndex(edges.ids), edges.end_names or ()
    table = read_node_table(source, options, options.node_header, ends, known)
    last = table.ids[-1:]
    if last.dtype == object and str(*last).casefold() in _TOTALS and np.all(known.find(last) < 0):
        others = np.arange(len(table.ids) - 1)
        columns = {name: place_rows(column, others) for name, column in table.columns.items()}
        table = replace(table, ids=as_ids(table.ids[:-1]), columns=columns)
        table.notes.append(f"Skipped the last row of {table.where}, {last[0]!r}.")
    if table.unsure and np.all(known.find(table.ids[:1]) < 0):
        # No edge uses the first row's id. That is a header, unless many nodes have no edge.
        first = table.ids[0]
        if np.mean(known.find(table.ids[1:]) >= 0) > 0.5 and not source.name.endswith(".content"):
            table = read_node_table(source, options, True, ends, known)
            table.notes.append(
                f"Read the row {first!r} of {source} as a header. If not, give --no-node-header."
            )
        else:
            table.notes.append(
                f"Read the row {first!r} of {source} as a node. If not, give --node-header."
            )
    return table
