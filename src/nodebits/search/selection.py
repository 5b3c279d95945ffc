"""Finds a model's nodes by id, by name or by the values of their columns."""

import heapq
from collections.abc import Sequence
from typing import Any

import numpy as np

from nodebits.codes.embedding import Embedding
from nodebits.collection.nodes import ATTRIBUTE, Collection
from nodebits.errors import InputError

ANY_KIND = "any"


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
        kind, _, plain = wanted.partition(":")
        rows = [row for row in codes.index.find(f"{kind.lower()}:{plain}") if row >= 0]
        rows = rows or [r for r, node in enumerate(codes.ids) if node.partition(":")[2] == wanted]
    if len(rows) > 1:
        ids = ", ".join(map(repr, codes.ids[rows[:10]].tolist()))
        raise InputError(f"{wanted!r} fits {len(rows):,} nodes. Give one of their ids: {ids}.")
    known: Any = names if names is not None else codes.ids if codes.ids.dtype == object else []
    alike = (text for text in known if text and wanted.casefold() in text.casefold())
    if not rows and ((similar := heapq.nsmallest(5, alike, key=len)) or names is not None):
        hint = f" These contain it: {', '.join(map(repr, similar))}." if similar else ""
        raise InputError(f"No node has the id{' or name' * (names is not None)} {wanted!r}.{hint}")
    return rows[0] if rows else int(codes.index.rows(wanted)[0])


def matching_nodes(nodes: Collection, rules: Sequence[str], kind: str | None = None) -> np.ndarray:
    """A mask of the nodes that pass every rule, such as ``country=US``, and are of the kind."""
    from nodebits.graph.filters import Condition
    from nodebits.graph.table import find_column

    nodes.check_has_graph()
    columns = {name: ATTRIBUTE + name for name in nodes.names_after(ATTRIBUTE)}
    for role in ("label", "name", "kind"):
        if f"{role}s" in nodes.column_names:
            columns[nodes.reading.get(role) or role] = f"{role}s"
            columns.setdefault(role, f"{role}s")
    mask = np.ones(len(nodes), bool)
    if kind is not None and kind != ANY_KIND:
        kinds = nodes.column("kinds")
        known = [] if kinds is None else list(filter(None, dict.fromkeys(kinds)))
        alike = [name for name in known if name.casefold() == kind.casefold()]
        if not alike:
            has = ", ".join(known) or "one kind"
            raise InputError(f"No node is of the kind {kind!r}. This graph has {has}.")
        mask &= kinds == (kind if kind in alike else alike[0])
    for condition in map(Condition.parse, [rules] if isinstance(rules, str) else rules):
        name = find_column(condition.column, list(columns), "The model")
        mask &= condition.holds(nodes.values(columns[name]))
    if not mask.any():
        raise InputError(f"No node passes the filter {', '.join(rules)}.")
    return mask
