"""Finds signs that an edge's two ends are numbered apart, as users and items often are."""

import numpy as np

from nodebits.io.reading import column_names
from nodebits.io.reading.files import base_name
from nodebits.io.reading.inference.parts import EdgeList, ids_in_use
from nodebits.io.reading.inference.samples import Sample
from nodebits.io.reading.parsing.raw_table import RawTable

_RATINGS = {f"{halves / 2:g}" for halves in range(21)}
_OTHER_RANGE = 1.25  # one kind of node has about the same highest id at both ends


def look_for_two_kinds(
    table: RawTable, edges: EdgeList, others: list[Sample], ends: tuple[int, int]
) -> None:
    """Set the edges' ``kinds``, or ``may_have_two_kinds``. ``others`` are the next columns."""
    if edges.ids.dtype == object or not len(edges.sources):
        return
    is_named = any(column_names.plain(c.name) in column_names.RATING_NAMES for c in others)
    source, target = map(column_names.stem, edges.end_names or ("", ""))
    if is_named and column_names.is_actor(source) and target == "id":
        edges.kinds = source, "item"
    elif is_named and column_names.is_actor(target) and source == "id":
        edges.kinds = "item", target
    elif is_named:
        edges.may_have_two_kinds = not any(cell.startswith("-") for cell in others[0].cells)
    elif others and others[0].values and others[0].values <= _RATINGS:
        _judge_ratings(table, edges, others)
    elif not table.has_header and ends[1] - ends[0] > 2:  # such as a user, a time, and a place
        edges.may_have_two_kinds = True
    elif table.has_header:  # unusual names, or lists such as a user and then the items bought
        low, high = _highest_ids(edges)
        if table.lone_ids is not None:  # nodes whose lines list no neighbour
            low = max(low, int(table.lone_ids.max(initial=0)))
        edges.may_have_two_kinds = high >= _OTHER_RANGE * low > 20 and edges.count(np.equal) > 0


def _judge_ratings(table: RawTable, edges: EdgeList, others: list[Sample]) -> None:
    if table.layout is not None and table.layout.separator == "::":
        edges.kinds = "user", "item"  # the layout of MovieLens
    elif "rating" in base_name(table.where):
        edges.may_have_two_kinds = True
    elif len(others[0].values) > 1:
        # One kind of node seldom links a node to itself, and often puts the lower id first.
        (low, high), rows, has_time = _highest_ids(edges), len(edges.sources), others[-1].is_time
        has_loops = edges.count(np.equal) > 0
        is_ordered = rows in (edges.count(np.less), edges.count(np.greater))
        is_enough = has_loops or (not is_ordered and rows >= (10 if has_time else 200))
        edges.may_have_two_kinds = (high >= _OTHER_RANGE * low and is_enough) or (
            high > low and has_loops and has_time
        )


def _highest_ids(edges: EdgeList) -> list[int]:
    """That of the sources and that of the targets, in ascending order."""
    used = (ids_in_use(len(edges.ids), end) for end in (edges.sources, edges.targets))
    return sorted(int(edges.ids[mask].max()) for mask in used)
