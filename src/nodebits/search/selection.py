"""Finds a model's nodes by the values of their columns."""

from collections.abc import Sequence

import numpy as np

from nodebits.collection.kept_columns import ATTRIBUTE
from nodebits.collection.nodes import Collection
from nodebits.errors import InputError

ANY_KIND = "any"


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
