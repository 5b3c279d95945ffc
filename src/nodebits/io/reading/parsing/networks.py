"""NetworkX graphs, the file formats that NetworkX parses, and PyTorch Geometric data."""

import io
import re
from typing import TYPE_CHECKING
from xml.etree.ElementTree import ParseError

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.ids import node_ids
from nodebits.io.reading.files import File
from nodebits.io.reading.parsing.contents import Network, NodeValues, columns_of
from nodebits.io.reading.parsing.matrices import network_of_pairs
from nodebits.io.reading.read_options import ReadOptions

if TYPE_CHECKING:
    import networkx as nx

_DRAWING = {"viz", "graphics", "labelgraphics", "pos", "x", "y", "z", "shape_type", "spells"}


def read_network_file(file: File, kind: str, options: ReadOptions) -> Network:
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
    network: "nx.Graph", options: ReadOptions, where: str = "The graph", drawn: bool = False
) -> Network:
    ids = node_ids(list(network), len(network))
    place = {node: row for row, node in enumerate(network)}
    triples = list(network.edges(data=True))
    sources, targets = (np.fromiter((place[t[end]] for t in triples), np.int32) for end in (0, 1))
    defaults = network.graph.get("node_default", {})
    records = [defaults | attributes for _, attributes in network.nodes(data=True)]
    drawing = {key for record in records for key in record if str(key).lower() in _DRAWING}
    if not drawn:  # in Python, x and y are more often features and labels
        drawing -= {"x", "y", "z"}
    drawing -= {*options.include, options.label}
    records = [{k: v for k, v in record.items() if k not in drawing} for record in records]
    nodes = NodeValues(where, ids, columns_of(records))
    if drawing:
        nodes.notes.append(f"Not used as features (drawing): {', '.join(sorted(drawing))}.")
    edge_columns = columns_of(attributes for _, _, attributes in triples)
    return Network(where, ids, sources, targets, edge_columns, nodes, not network.is_directed())


def read_geometric(data: object) -> Network:
    def array(name: str) -> np.ndarray | None:
        tensor = getattr(data, name, None)
        return None if tensor is None else tensor.detach().cpu().to_dense().numpy()

    count = getattr(data, "num_nodes", 0)
    pairs, labels, weights = map(array, ("edge_index", "y", "edge_weight"))
    per_node = labels is not None and labels.ndim > 0 and len(labels) == count
    network = network_of_pairs(
        "The PyTorch Geometric data",
        np.empty((2, 0), np.int64) if pairs is None else pairs,
        count,
        array("x"),
        labels if per_node else None,
    )
    network.edge_columns = {} if weights is None else {"weight": weights}
    return network
