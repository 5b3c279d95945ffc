"""NetworkX graphs, and the file formats that NetworkX parses."""

import io
import re
import warnings
from typing import TYPE_CHECKING
from xml.etree.ElementTree import ParseError

from nodebits.errors import InputError
from nodebits.graph.ids import node_ids
from nodebits.io.reading.files import File
from nodebits.io.reading.parsing.contents import Network, network_of_records
from nodebits.io.reading.parsing.graph_xml import plain_gexf, plain_graphml
from nodebits.io.reading.read_options import ReadOptions

if TYPE_CHECKING:
    import networkx as nx

_OWN_IDS = "ids before numbering"
_WRITTEN_BY_NETWORKX = re.compile(r'graph \[\n(  .*\n)*?  node \[\n    id 0\n    label "')


def read_network_file(file: File, format_name: str, options: ReadOptions) -> Network:
    import networkx as nx

    try:
        with warnings.catch_warnings(action="ignore"):  # about ports and keys without a type
            graph = _parse(file, format_name, options)
    except InputError:
        raise
    except RecursionError:
        raise InputError(f"{file} is nested too deeply.") from None
    except (
        nx.NetworkXError,
        ParseError,
        AttributeError,
        LookupError,
        RuntimeError,
        SyntaxError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"{file} is not a readable {format_name.upper()} file: {error}") from error
    network = read_networkx(graph, options, str(file))
    if _OWN_IDS in graph.graph:
        network.ids = network.nodes.ids = node_ids(graph.graph[_OWN_IDS], len(graph))
    network.usual_weight = "value" if format_name == "gml" and not options.old_rules else None
    return network


def _parse(file: File, format_name: str, options: ReadOptions) -> "nx.Graph":
    import networkx as nx

    if format_name == "gexf":
        return nx.read_gexf(io.BytesIO(plain_gexf(file.seekable().read(), options.old_rules)))
    if format_name == "graphml":
        xml = file.seekable().read()
        xml = xml if options.old_rules else plain_graphml(xml)
        return nx.read_graphml(io.BytesIO(xml), force_multigraph=True)
    with file.open_text(options.encoding) as stream:
        text = stream.read()
    if format_name == "multiline_adjlist":
        text = re.sub(r"np\.\w+\(([^()]*)\)", r"\1", text)
        return nx.parse_multiline_adjlist(iter(text.splitlines()), create_using=nx.MultiDiGraph)
    # Repeated edges are refused unless the graph is declared a multigraph.
    declared = re.sub(r"\bmultigraph\s+\d", "", text, count=1)
    graph = nx.parse_gml(re.sub(r"\bgraph\s*\[", "graph [ multigraph 1", declared, count=1), "id")
    # NetworkX numbers the nodes as it writes them, and saves each one's id as its label.
    labels = dict(graph.nodes(data="label"))
    is_numbered = list(labels) == list(range(len(set(map(str, labels.values())))))
    if options.old_rules or not is_numbered or not _WRITTEN_BY_NETWORKX.match(text):
        return graph
    graph.graph[_OWN_IDS] = [graph.nodes[node].pop("label") for node in labels]
    return graph


def read_networkx(graph: "nx.Graph", options: ReadOptions, file: str | None = None) -> Network:
    node_defaults = graph.graph.get("node_default", {})
    edge_defaults = {} if options.old_rules else graph.graph.get("edge_default", {})
    nodes = {node: node_defaults | attributes for node, attributes in graph.nodes(data=True)}
    edges = list(graph.edges(data=True))
    if edge_defaults:
        edges = [(source, target, edge_defaults | given) for source, target, given in edges]
    network = network_of_records(file or "The graph", nodes, edges, options, file is not None)
    network.symmetric = not graph.is_directed()
    return network
