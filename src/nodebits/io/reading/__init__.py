"""Reads graphs from files and Python objects, in five stages that import only earlier ones.

1. ``files`` finds the files.
2. ``formats`` identifies each one's format.
3. ``parsing`` reads a table, or a whole graph's contents.
4. ``inference`` decides what the columns are for.
5. ``building`` joins the edges and the node tables into a Graph.

``relational`` reads a source of many tables, such as a database, with the help of these stages.
"""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from nodebits.errors import InputError
from nodebits.graph.core import Graph
from nodebits.io.reading.building.assemble import assemble
from nodebits.io.reading.files import File, find_files, is_path, split_archive
from nodebits.io.reading.inference.sources import read_edges, read_nodes
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.reading.relational.recognition import has_many_tables
from nodebits.runtime import progress


def read_graph(
    edges: object,
    nodes: object = None,
    *,
    source_nodes: object = None,
    target_nodes: object = None,
    **options: Any,
) -> Graph:
    """Read a graph, joining its node tables by id. docs/your-data.md lists formats and rules.

    Parameters
    ----------
    edges : a path, a pandas or Polars frame, a NetworkX graph or PyTorch Geometric data. Or many
        tables: a database file or URL, a folder, a list of files or a dictionary of frames
    nodes : a path or a frame, or a list of them
    source_nodes, target_nodes : the same, for graphs with two kinds of node
    **options : the fields of ``nodebits.io.reading.read_options.ReadOptions``, such as ``label``,
        ``name``, ``weight``, ``exclude``, ``node_filter`` and ``directed``

    Returns
    -------
    A Graph with sorted ids. Its ``notes`` say what was decided along the way. Give its
    ``reading`` as the options, with ``later=True``, to read a later part of it in the same way.
    """
    settings = ReadOptions(**options)
    given = [(None, nodes), ("source", source_nodes), ("target", target_nodes)]
    sources = [(side, source) for side, some in given for source in _sources(some)]
    if settings.schema is not None or has_many_tables(edges):
        from nodebits.io.reading.relational.table_graphs import read_tables

        if source_nodes is not None or target_nodes is not None:
            raise InputError("With several tables, give every node table as --nodes.")
        listed = nodes if isinstance(nodes, list | tuple) else [nodes]
        return read_tables(edges, [table for table in listed if table is not None], settings)
    if is_path(edges):
        edges, packed_with = split_archive(find_files(edges))
        sources = sources or [(None, file) for file in packed_with]
    with progress.stage("Reading edges"), _kept(edges) as source:
        edge_list, tables = read_edges(source, settings)
    for side, given_source in sources:
        with progress.stage("Reading nodes"), _kept(given_source) as source:
            tables.append(read_nodes(source, settings, edge_list, side))
    with progress.stage("Building the graph"):
        return assemble(edge_list, tables, settings)


def input_files(edges: object, tables: Iterable[object]) -> tuple[File | None, list[File | None]]:
    """The File of the edges and those of the node tables, with None for a Python object."""
    nodes = [s if isinstance(s, File) else None for given in tables for s in _sources(given)]
    if has_many_tables(edges):
        from nodebits.io.reading.relational.table_graphs import source_files

        return None, [*source_files(edges), *nodes]
    if not is_path(edges):
        return None, nodes
    edge_file, packed_with = split_archive(find_files(edges))
    return edge_file, nodes or [*packed_with]


def _kept(source: object) -> AbstractContextManager[object]:
    return source.kept() if isinstance(source, File) else nullcontext(source)


def _sources(given: object) -> list[object]:
    listed = [] if given is None else given if isinstance(given, list | tuple) else [given]
    return [source for item in listed for source in (find_files(item) if is_path(item) else [item])]
