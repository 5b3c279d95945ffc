"""Finds a model's nodes by id, by name or by the values of their columns."""

import heapq
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from nodebits.codes.embedding import Embedding
from nodebits.errors import InputError

if TYPE_CHECKING:
    from nodebits.graph.core import Graph


def find_node(codes: Embedding, names: np.ndarray | None, wanted: str) -> int:
    """The row with this id, or else this name in any letter case, or else the id kind:wanted."""
    if (row := int(codes.index.find(wanted)[0])) >= 0:
        return row
    rows: Any = []
    if names is not None:
        rows = np.flatnonzero(names == np.array(wanted, object)).tolist()
        rows = rows or [
            r for r, name in enumerate(names) if name and name.casefold() == wanted.casefold()
        ]
    if not rows and codes.ids.dtype == object:
        rows = [r for r, node in enumerate(codes.ids) if node.partition(":")[2] == wanted]
    if len(rows) > 1:
        ids = ", ".join(map(repr, codes.ids[rows[:10]].tolist()))
        raise InputError(f"{wanted!r} fits {len(rows):,} nodes. Give one of their ids: {ids}.")
    known: Any = names if names is not None else codes.ids if codes.ids.dtype == object else []
    alike = (text for text in known if text and wanted.casefold() in text.casefold())
    if not rows and ((similar := heapq.nsmallest(5, alike, key=len)) or names is not None):
        hint = f" These contain it: {', '.join(map(repr, similar))}." if similar else ""
        raise InputError(f"No node has the id{' or name' * (names is not None)} {wanted!r}.{hint}")
    return rows[0] if rows else int(codes.index.rows(wanted)[0])


def matching_nodes(graph: "Graph", rules: Sequence[str], kind: str | None = None) -> np.ndarray:
    """A mask of the nodes that pass every rule, such as ``country=US``, and are of the kind."""
    from nodebits.graph.filters import Condition
    from nodebits.graph.table import Table, find_column

    columns = dict(graph.features.columns) if isinstance(graph.features, Table) else {}
    for role, values in (("label", graph.labels), ("name", graph.names), ("kind", graph.kinds)):
        if values is not None:
            columns |= {graph.reading.get(role, role): values}
            columns.setdefault(role, values)
    mask = np.ones(graph.node_count, bool)
    if kind is not None:
        if graph.kinds is None or kind not in graph.kinds:
            known = "one kind" if graph.kinds is None else " and ".join(dict.fromkeys(graph.kinds))
            raise InputError(f"No node is of the kind {kind!r}. This graph has {known}.")
        mask &= graph.kinds == kind
    for condition in map(Condition.parse, [rules] if isinstance(rules, str) else rules):
        mask &= condition.holds(columns[find_column(condition.column, list(columns), "The model")])
    if not mask.any():
        raise InputError(f"No node passes the filter {', '.join(rules)}.")
    return mask
