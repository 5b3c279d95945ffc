"""Types the attributes of sources that say themselves what their nodes and edges are."""

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.ids import object_array
from nodebits.graph.table import Column
from nodebits.io.reading.column_names import LABEL_NAMES, named_column, plain
from nodebits.io.reading.inference.edge_columns import EdgeColumns
from nodebits.io.reading.inference.further_columns import FurtherColumns
from nodebits.io.reading.inference.node_tables import earlier_table
from nodebits.io.reading.inference.parts import EdgeList, NodeTable
from nodebits.io.reading.parsing.contents import Network, NodeValues
from nodebits.io.reading.parsing.values import Spelling, type_values
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.reading.remembered import TableMemory
from nodebits.runtime.aliases import Matrix


def parts_of_network(network: Network, options: ReadOptions) -> tuple[EdgeList, NodeTable]:
    where = network.where
    edges = EdgeList(where, network.ids, network.sources, network.targets)
    edges.symmetric = network.symmetric
    roles = EdgeColumns.choose(list(network.edge_columns), options, where)
    columns: dict[str, Column] = {}
    for name in roles.names:
        values = network.edge_columns[name]
        if isinstance(values, list):
            if name == roles.weight:  # an edge without one weighs 1, as in GEXF and NetworkX
                values = [1 if value is None else value for value in values]
            values = type_values(values, name, Spelling(where, ".", options.date_format))
        columns[name] = values
    unused = [name for name in network.edge_columns if name not in (roles.weight, roles.time)]
    further = FurtherColumns.choose(unused, options, where)
    further.take(network.edge_columns, Spelling(where, ".", options.date_format), edges)
    edges = roles.apply(edges, columns)
    if network.nodes.is_matrix:  # its entries are no column that the user knows of
        edges.notes = [note for note in edges.notes if not note.startswith("Weights")]
    nodes = _typed(network.nodes, network.ids, options, None)
    nodes.described = np.zeros(len(network.ids), bool)
    for values in network.nodes.columns.values():
        nodes.described |= [v is not None for v in values] if isinstance(values, list) else True
    return edges, nodes


def table_of_values(
    nodes: NodeValues, options: ReadOptions, edges: EdgeList, side: str | None
) -> NodeTable:
    ids = _row_ids(nodes, edges.ids) if nodes.ids is None else nodes.ids
    return _typed(nodes, ids, options, side)


def _typed(nodes: NodeValues, ids: np.ndarray, options: ReadOptions, side: str | None) -> NodeTable:
    earlier = earlier_table(nodes.where, list(nodes.columns), options, side)
    spelling = Spelling(nodes.where, ".", options.date_format)
    spelling.forms |= earlier.forms_of(list(nodes.columns)) if earlier else {}
    asked = (options.label, options.name, *options.exclude)
    as_written = {named_column(name, list(nodes.columns)) for name in asked}
    columns: dict[str, Column | Matrix] = {}
    for name, values in nodes.columns.items():
        if not isinstance(values, list):
            columns[name] = values
        elif name in as_written or plain(name) in (*LABEL_NAMES, "name"):
            columns[name] = object_array(values)
        else:
            columns[name] = type_values(values, name, spelling)
    table = NodeTable(nodes.where, ids, columns, is_matrix=nodes.is_matrix, notes=nodes.notes)
    table.memory = TableMemory(list(columns), forms=spelling.forms, has_header=False)
    table.earlier = earlier
    return table


def _row_ids(nodes: NodeValues, edge_ids: np.ndarray) -> np.ndarray:
    """Row i belongs to node i, or to node i + 1 if the edges' ids count from 1."""
    count = nodes.row_count
    if edge_ids.dtype != object:
        first = int(edge_ids.min(initial=1) >= 1 and edge_ids.max(initial=0) == count)
        if np.all((edge_ids >= first) & (edge_ids < count + first)):
            return np.arange(count) + first
    raise InputError(
        f"{nodes.where} has {count:,} rows and no ids, so the edges must number their nodes from "
        f"0 to {count - 1:,}, or from 1. Otherwise give a table with an id column."
    )
