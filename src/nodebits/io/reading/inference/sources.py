"""Turns one source into an EdgeList or a NodeTable."""

from dataclasses import replace
from functools import partial

import numpy as np

from nodebits.graph.ids import as_ids
from nodebits.graph.table import place_rows
from nodebits.io.reading.column_names import TOTALS
from nodebits.io.reading.inference.edge_tables import edges_of_rows, is_edge_header
from nodebits.io.reading.inference.matrix_tables import matrix_of_table
from nodebits.io.reading.inference.network_values import parts_of_network, table_of_values
from nodebits.io.reading.inference.node_tables import is_node_header, table_of_rows
from nodebits.io.reading.inference.parts import EdgeList, NodeTable
from nodebits.io.reading.parsing.contents import Network, NodeValues
from nodebits.io.reading.parsing.openers import open_edges, open_nodes
from nodebits.io.reading.read_options import ReadOptions


def read_edges(source: object, options: ReadOptions) -> tuple[EdgeList, list[NodeTable]]:
    """The edges, and the table of the nodes if the source is a whole graph."""
    with open_edges(source, options, partial(is_edge_header, options)) as content:
        if isinstance(content, Network):
            network = content
        elif (matrix := matrix_of_table(content, options)) is not None:
            network = matrix
        else:
            return edges_of_rows(content, options), []
    edges, nodes = parts_of_network(network, options)
    return edges, [nodes]


def read_nodes(
    source: object, options: ReadOptions, edges: EdgeList, side: str | None
) -> NodeTable:
    """The edges' ids settle what a table leaves in doubt: its id column and its first row."""
    known = edges.index
    table = _read(source, options, edges, side, options.node_header)
    if not table.unsure or np.any(known.find(table.ids[:1]) >= 0):
        return table
    # No edge uses the first row's id. That is a header, unless many nodes have no edge.
    row = f"Read the row {table.ids[0]!r} of {table.where}"
    others = known.find(table.ids[1:]) >= 0
    if 2 * others.sum() > len(others) and ".content" not in table.where:
        table = _read(source, options, edges, side, header=True)
        table.notes.append(f"{row} as a header. If not, give --no-node-header.")
    else:
        table.notes.append(f"{row} as a node. If not, give --node-header.")
    return table


def _read(
    source: object, options: ReadOptions, edges: EdgeList, side: str | None, header: bool | None
) -> NodeTable:
    with open_nodes(source, options, partial(is_node_header, options), header) as content:
        if isinstance(content, NodeValues):
            table = table_of_values(content, options, edges, side)
        else:
            table = _without_totals(table_of_rows(content, options, edges, side), edges)
    return replace(table, kind=side)


def _without_totals(table: NodeTable, edges: EdgeList) -> NodeTable:
    last = table.ids[-1:]
    if last.dtype != object or str(*last).casefold() not in TOTALS or edges.index.find(last) >= 0:
        return table
    others = np.arange(len(table.ids) - 1)
    columns = {name: place_rows(column, others) for name, column in table.columns.items()}
    table.notes.append(f"Skipped the last row of {table.where}, {last[0]!r}.")
    return replace(table, ids=as_ids(table.ids[:-1]), columns=columns)
