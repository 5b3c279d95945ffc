"""Rewrites what NetworkX would lose or refuse in GraphML and GEXF into forms that it reads."""

import copy
import json
import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

_GRAPHML = "{http://graphml.graphdrawing.org/xmlns}"
_GEXF = "{http://www.gexf.net/1.2draft}"
_GEXF_TYPES = ("integer", "long", "float", "double", "string")
_NOT_PLAIN = re.compile(
    rb"<default|boolean|\sdirected\s*=|<graphml\s*>|<key(?![^>]*(attr\.name|yfiles))"
)
_NOT_PLAIN_GEXF = re.compile(
    rb"dynamic|\sstart\s*=|\stype\s*=\s*+.(?!integer|long|float|double|string)"
)


def plain_graphml(xml: bytes) -> bytes:
    """One flat graph, with one kind of edge, and with defaults for nodes or for edges."""
    is_flat = len(re.findall(rb"<graph[\s>]", xml)) == 1
    if is_flat and _GRAPHML[1:-1].encode() in xml and not _NOT_PLAIN.search(xml):
        return xml
    root = ElementTree.fromstring(xml)
    for element in root.iter():
        if not element.tag.startswith("{") or "graphml.graphdrawing.org" in element.tag:
            element.tag = _GRAPHML + element.tag.rpartition("}")[2]
    for key in root.findall(f"{_GRAPHML}key"):
        key.set("attr.name", key.get("attr.name", key.get("id", "")))
        for default in key.findall(f"{_GRAPHML}default"):
            if not (default.text or "").strip():
                key.remove(default)
    for value in (*root.iter(f"{_GRAPHML}data"), *root.iter(f"{_GRAPHML}default")):
        value.text = (value.text or "").strip() or None
    graphs = root.findall(f"{_GRAPHML}graph")
    if len(graphs) != 1:
        raise ValueError(f"it holds {len(graphs)} graphs, where one was expected")
    (top,) = graphs
    edges = [
        (edge, edge.get("directed", str(graph.get("edgedefault") == "directed")).lower())
        for graph in top.iter(f"{_GRAPHML}graph")
        for edge in graph.findall(f"{_GRAPHML}edge")
    ]
    for node in list(top.iter(f"{_GRAPHML}node")):
        node.attrib.pop("yfiles.foldertype", None)
        for inner in node.findall(f"{_GRAPHML}graph"):
            top.extend(part for part in inner if part.tag != f"{_GRAPHML}data")
            node.remove(inner)
    has_directed = any(directed in ("true", "1") for _, directed in edges)
    top.set("edgedefault", "directed" if has_directed else "undirected")
    for edge, directed in edges:
        edge.attrib.pop("directed", None)
        if has_directed and directed not in ("true", "1"):
            back = copy.deepcopy(edge)
            back.attrib = {"source": edge.get("target", ""), "target": edge.get("source", "")}
            top.append(back)
    _fill_shared_defaults(root, top)
    return ElementTree.tostring(root)


def _fill_shared_defaults(root: Element, graph: Element) -> None:
    """A key for "all" has a default for nodes and for edges."""
    for key in root.findall(f"{_GRAPHML}key"):
        default, name = key.findtext(f"{_GRAPHML}default"), key.get("id", "")
        if default is not None and key.get("for", "all") == "all":
            for element in (*graph.findall(f"{_GRAPHML}node"), *graph.findall(f"{_GRAPHML}edge")):
                if all(data.get("key") != name for data in element):
                    ElementTree.SubElement(element, f"{_GRAPHML}data", key=name).text = default


def plain_gexf(xml: bytes, old_rules: bool) -> bytes:
    """Version 1.2, with one kind of edge. An attribute that changes has its last value."""
    if _GEXF[1:-1].encode() in xml and not _NOT_PLAIN_GEXF.search(xml):
        return xml
    root = ElementTree.fromstring(xml)
    for element in root.iter():
        space, _, name = element.tag.rpartition("}")
        is_drawing = space.endswith("viz")
        element.tag = f"{_GEXF[:-1]}/viz}}{name}" if is_drawing else _GEXF + name
        if is_drawing and name == "color":  # 1.3 may give it in hexadecimal
            element.attrib = dict.fromkeys("rgb", "0")
    for graph in root.findall(f"{_GEXF}graph"):
        graph.set("timeformat", "string")
        for attributes in graph.findall(f"{_GEXF}attributes"):
            attributes.set("mode", "static")
            _plain_types(graph, attributes, old_rules)
        usual, edges = graph.get("defaultedgetype", "undirected"), list(graph.iter(f"{_GEXF}edge"))
        directions = [edge.get("type", usual) for edge in edges]
        has_directed = "directed" in directions
        graph.set("defaultedgetype", "directed" if has_directed else "undirected")
        for edge, direction in zip(edges, directions, strict=True):
            edge.attrib.pop("type", None)
            if has_directed and direction != "directed":
                edge.set("type", "mutual")
    return ElementTree.tostring(root)


def _plain_types(graph: Element, attributes: Element, old_rules: bool) -> None:
    """Other types become text, and lists JSON, which are then typed as a table's cells are."""
    lists = set()
    for attribute in attributes:
        declared = attribute.get("type", "string")
        if declared.startswith("list") and not old_rules:
            lists.add(attribute.get("id"))
        if declared not in _GEXF_TYPES and not (old_rules and declared == "boolean"):
            attribute.set("type", "string")
    for owner in graph.iter(f"{_GEXF}{attributes.get('class')}") if lists else ():
        for value in owner.iterfind(f"{_GEXF}attvalues/{_GEXF}attvalue"):
            if value.get("for") in lists:
                value.set("value", _json_list(value.get("value", "")))


def _json_list(text: str) -> str:
    """1.3 writes ``[a, 'b, c']``, and 1.2 ``a|b``."""
    found = re.findall(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,;|]+))""", text.strip().strip("[]"))
    items = [item for groups in found if (item := "".join(groups).strip())]
    are_numbers = all(re.fullmatch(r"-?\d+(\.\d*)?([eE][-+]?\d+)?", item) for item in items)
    return f"[{', '.join(items)}]" if are_numbers else json.dumps(items)
