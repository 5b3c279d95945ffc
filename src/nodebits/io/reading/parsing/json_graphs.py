"""JSON with a list of nodes and one of edges: node-link, Cytoscape and their relatives."""

from collections import Counter
from collections.abc import Hashable
from typing import Any

from nodebits.errors import InputError
from nodebits.graph.ids import as_text
from nodebits.io.reading.parsing.contents import Network, network_of_records
from nodebits.io.reading.read_options import ReadOptions

Record = dict[str, Any]
_WRAPPERS = ("graph", "elements", "data")
_ATTRIBUTES = ("data", "attributes", "metadata", "properties")
_END_KEYS = (("source", "target"), ("from", "to"), ("src", "dst"), ("start", "end"))
_CYTOSCAPE_STATE = ("position", "selected", "group", "classes", "SUID", "shared_name")


def json_network(where: str, content: object, options: ReadOptions) -> Network | None:
    """None if the content has no such lists."""
    if (found := _find_lists(content)) is None:
        return None
    holder, listed_nodes, listed_edges = found
    if not all(isinstance(record, dict) for record in listed_edges):
        raise InputError(f"{where} is node-link JSON whose edges are not all records.")
    records = [_flat(node) if isinstance(node, dict) else {"id": node} for node in listed_nodes]
    attributes = list(map(_flat, listed_edges))
    keys = next((k for k in _END_KEYS if all({*k} <= e.keys() for e in attributes)), None)
    if keys is None:
        raise InputError(f"{where} is node-link JSON, and some edge has no source or no target.")
    ends = [tuple(_id(where, edge.pop(key)) for key in keys) for edge in attributes]
    nodes, id_of = _nodes(where, records, {end for pair in ends for end in pair})
    edges = [(id_of[a], id_of[b], given) for (a, b), given in zip(ends, attributes, strict=True)]
    network = network_of_records(where, nodes, edges, options)
    network.usual_weight = "value"
    network.symmetric = any(
        isinstance(h, dict) and h.get("directed") is False for h in (content, holder)
    )
    return network


def _find_lists(content: object) -> tuple[object, list[Any], list[Any]] | None:
    """What holds the graph, its nodes, and its edges."""
    if isinstance(content, list):  # Cytoscape.js may mix both in one list
        if not content or not all(
            isinstance(e, dict) and isinstance(e.get("data"), dict) for e in content
        ):
            return None
        links = [element for element in content if "source" in element["data"]]
        return content, [element for element in content if "source" not in element["data"]], links
    if not isinstance(content, dict):
        return None
    nodes = content.get("nodes", content.get("vertices"))
    edges: Any = next(
        (content[k] for k in ("edges", "links", "relationships") if k in content), None
    )
    if isinstance(nodes, dict) and all(isinstance(node, dict) for node in nodes.values()):
        nodes = [node | {"id": key} for key, node in nodes.items()]
    if not isinstance(nodes, list):
        return next(filter(None, (_find_lists(content.get(key)) for key in _WRAPPERS)), None)
    if isinstance(lists := content.get("adjacency"), list) and len(lists) == len(nodes):
        try:
            edges = [
                {"source": node["id"], "target": other.pop("id")} | other
                for node, others in zip(nodes, lists, strict=True)
                for other in others
            ]
        except (AttributeError, KeyError, TypeError):
            return None
    return (content, nodes, edges) if isinstance(edges, list) else None


def _flat(record: Record) -> Record:
    if isinstance(record.get("data"), dict):
        record = {key: value for key, value in record.items() if key not in _CYTOSCAPE_STATE}
    for key in _ATTRIBUTES:
        if isinstance(inner := record.get(key), dict):
            record = inner | {name: value for name, value in record.items() if name != key}
    return record


def _id(where: str, value: object) -> str:
    if isinstance(value, dict):  # D3 replaces an end by its node once it has drawn the graph
        value = value.get("id", value.get("index"))
    if value is None:
        raise InputError(f"{where} is node-link JSON in which an id is missing.")
    return str(tuple(value)) if isinstance(value, list) else as_text(value).strip()


def _nodes(
    where: str, records: list[Record], ends: set[str]
) -> tuple[dict[Hashable, Record], dict[str, str]]:
    """The nodes by id, and the id that each end means: it gives an id, a name or a position."""
    keys = [k for k in ("id", "key", "name") if all(r.get(k) is not None for r in records)]
    columns = [[_id(where, record[key]) for record in records] for key in keys]
    positions = list(map(str, range(len(records))))
    # Ends that match no listed id are nodes too, but only if nothing else explains them.
    used = next((column for column in (*columns, positions) if ends <= set(column)), None)
    if used is None:
        if records and not (columns and ends & set(columns[0])):
            raise InputError(f"{where} is node-link JSON whose edges name none of its nodes.")
        used = columns[0]
    has_ids = used is not positions or bool(keys and keys[0] != "name")
    ids = positions if not has_ids else columns[0] if used is positions else used
    if len(set(ids)) < len(ids):
        repeated = Counter(ids).most_common(1)[0][0]
        raise InputError(f"{where} lists the node {repeated!r} more than once.")
    for key in (*keys, "value", "shared_name"):  # NetworkX's Cytoscape files repeat the id
        values = [record.get(key) for record in records]
        if (
            all(isinstance(v, str | int | float | list) for v in values)
            and [_id(where, v) for v in values] == ids
        ):
            records = [{k: v for k, v in record.items() if k != key} for record in records]
    id_of = {end: end for end in ends} | dict(zip(used, ids, strict=True))
    nodes: dict[Hashable, Record] = {node: {} for node in id_of.values()}
    return nodes | dict(zip(ids, records, strict=True)), id_of
