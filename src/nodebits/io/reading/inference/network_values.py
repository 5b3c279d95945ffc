"""Types the attributes of sources that say themselves what their nodes and edges are."""

import numpy as np

from nodebits.graph.ids import object_array
from nodebits.graph.table import Column
from nodebits.io.reading.column_names import LABEL_NAMES, named_column, plain
from nodebits.io.reading.inference.edge_columns import EdgeColumns, note_unused
from nodebits.io.reading.inference.further_columns import FurtherColumns
from nodebits.io.reading.inference.id_columns import row_ids
from nodebits.io.reading.inference.node_tables import earlier_table
from nodebits.io.reading.inference.parts import EdgeList, NodeTable
from nodebits.io.reading.parsing.contents import Network, NodeValues
from nodebits.io.reading.parsing.spelling import Spelling
from nodebits.io.reading.parsing.values import type_values
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.reading.remembered import TableMemory
from nodebits.runtime.aliases import Matrix

_EDGE_KEYS = ("id", "key")


def parts_of_network(network: Network, options: ReadOptions) -> tuple[EdgeList, NodeTable]:
    where = network.where
    edges = EdgeList(where, network.ids, network.sources, network.targets)
    edges.symmetric, edges.kinds, edges.notes = network.symmetric, network.kinds, network.notes
    roles = EdgeColumns.choose(list(network.edge_columns), options, where)
    if roles.weight is None and options.weight is None:
        roles.weight = _usual_weight(network)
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
    if not network.nodes.is_matrix and roles.weight is None:
        used = (*roles.names, *further.used_in(edges), *_EDGE_KEYS)
        note_unused(edges, [name for name in unused if name not in used], roles)
    edges = roles.apply(edges, columns)
    if network.nodes.is_matrix:  # its entries are no column that the user knows of
        edges.notes = [note for note in edges.notes if not note.startswith("Weights")]
    nodes = _typed(network.nodes, network.ids, options, None)
    nodes.described = np.zeros(len(network.ids), bool)
    for values in network.nodes.columns.values():
        nodes.described |= [v is not None for v in values] if isinstance(values, list) else True
    return edges, nodes


def _usual_weight(network: Network) -> str | None:
    """The format's own column of weights, unless it holds something else, such as signs."""
    values = network.edge_columns.get(network.usual_weight or "")
    if not isinstance(values, list):
        return None
    are_weights = all(v is None or (isinstance(v, int | float) and v > 0) for v in values)
    return network.usual_weight if are_weights else None


def table_of_values(
    nodes: NodeValues, options: ReadOptions, edges: EdgeList, side: str | None
) -> NodeTable:
    ids = row_ids(nodes.where, nodes.row_count, edges, side) if nodes.ids is None else nodes.ids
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
    table.earlier, table.not_features = earlier, nodes.not_features
    table.label_is_caption = nodes.label_is_caption
    return table
