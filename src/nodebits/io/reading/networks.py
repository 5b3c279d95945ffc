"""NetworkX graphs, the file formats that NetworkX parses, and PyTorch Geometric data."""

import io
import re
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.ids import node_ids
from nodebits.io.reading.files import File
from nodebits.io.reading.matrices import edges_of_pairs, matrix_nodes
from nodebits.io.reading.node_tables import table_of_records
from nodebits.io.reading.parts import EdgeColumns, EdgeList, NodeTable
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.reading.values import Spelling, type_values

FORMATS = ("graphml", "gml", "gexf")
_DRAWING = {"viz", "graphics", "labelgraphics", "pos", "x", "y", "z", "shape_type", "spells"}


def read_network_file(file: File, kind: str, options: ReadOptions) -> tuple[EdgeList, NodeTable]:
    import networkx as nx

    try:
        if kind == "gml":
            with file.open_text(options.encoding) as stream:
                # Repeated edges are refused unless the graph is declared a multigraph.
                text = re.sub(r"\bmultigraph\s+\d", "", stream.read(), count=1)
                network = nx.parse_gml(
                    re.sub(r"\bgraph\s*\[", "graph [ multigraph 1", text, count=1), "id"
                )
        elif kind == "gexf":
            # NetworkX knows versions up to 1.2, whose nodes and edges 1.3 keeps unchanged.
            xml = re.sub(
                rb"http://(www\.)?gexf\.net/1\.[23](?!draft)",
                b"http://www.gexf.net/1.2draft",
                file.seekable().read(),
            )
            network = nx.read_gexf(io.BytesIO(xml))
        else:
            network = nx.read_graphml(file.seekable(), force_multigraph=True)
    except InputError:
        raise
    except RecursionError:
        raise InputError(f"{file} is nested too deeply.") from None
    except (
        nx.NetworkXError,
        ParseError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"{file} is not a readable {kind.upper()} file: {error}") from error
    return read_networkx(network, options, str(file), drawn=True)


def read_networkx(
    network: Any, options: ReadOptions, where: str = "The graph", drawn: bool = False
) -> tuple[EdgeList, NodeTable]:
    ids = node_ids(list(network), len(network))
    place = {node: row for row, node in enumerate(network)}
    triples = list(network.edges(data=True))
    sources, targets = (np.fromiter((place[t[end]] for t in triples), np.int32) for end in (0, 1))
    edges = EdgeList(where, ids, sources, targets, symmetric=not network.is_directed())
    keys = {str(key): key for _, _, attributes in triples for key in attributes}
    roles = EdgeColumns.choose(list(keys), options, where)
    spelling = Spelling(where, ".", options.date_format)
    columns = {}
    for name in roles.names:
        default = 1 if name == roles.weight else None  # as GEXF and NetworkX define it
        columns[name] = type_values(
            [t[2].get(keys[name], default) for t in triples], name, spelling
        )
    defaults = network.graph.get("node_default", {})
    records = [defaults | attributes for _, attributes in network.nodes(data=True)]
    drawing = {key for record in records for key in record if str(key).lower() in _DRAWING}
    if not drawn:  # in Python, x and y are more often features and labels
        drawing -= {"x", "y", "z"}
    drawing -= {*options.include, options.label}
    records = [{k: v for k, v in record.items() if k not in drawing} for record in records]
    nodes = table_of_records(where, ids, records, options)
    if drawing:
        nodes.notes.append(f"Not used as features (drawing): {', '.join(sorted(drawing))}.")
    return roles.apply(edges, columns), nodes


def read_geometric(data: Any) -> tuple[EdgeList, NodeTable]:
    def array(name: str) -> Any:
        tensor = getattr(data, name, None)
        return None if tensor is None else tensor.detach().cpu().to_dense().numpy()

    where = "The PyTorch Geometric data"
    pairs = np.empty((2, 0), np.int64) if data.edge_index is None else array("edge_index")
    edges = edges_of_pairs(where, pairs, data.num_nodes)
    edges.weights = array("edge_weight")
    labels = array("y")
    per_node = labels is not None and labels.ndim > 0 and len(labels) == data.num_nodes
    return edges, matrix_nodes(where, edges.ids, array("x"), labels if per_node else None)
