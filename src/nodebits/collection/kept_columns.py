"""The columns that a model keeps for its nodes: their names, and how pieces of them join."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from nodebits.collection.encoding import Encoded
from nodebits.graph.ids import as_text, is_blank, object_array

if TYPE_CHECKING:
    from nodebits.graph.core import Graph

CODES, BLANK, ROLES = "codes", "blank", ("labels", "names", "kinds")
ATTRIBUTE, STATE = "attribute:", "state:"
"""How the names of the user's own columns, and of the encoder's, begin."""
SERVING = STATE + "serving_"
_MOST_ATTRIBUTES = 64


def encoded_columns(encoded: Encoded) -> dict[str, np.ndarray]:
    columns = {CODES: encoded.codes} | {STATE + name: rows for name, rows in encoded.state.items()}
    return columns if encoded.blank is None else columns | {BLANK: encoded.blank}


def described_columns(graph: "Graph", attributes: list[str]) -> dict[str, np.ndarray]:
    """The labels, names, kinds and summaries, and those ``attributes`` of numbers or text."""
    from nodebits.graph.table import Table, is_number, is_text

    columns = {role: values for role in ROLES if (values := getattr(graph, role)) is not None}
    if isinstance(graph.features, Table):
        table, summaries = graph.features.columns, graph.summary_names
        attributes = [name for name in attributes if name not in summaries]
        attributes = attributes * (len(attributes) <= _MOST_ATTRIBUTES) + summaries
        given = {ATTRIBUTE + name: table[name] for name in attributes if name in table}
        columns |= {name: c for name, c in given.items() if is_number(c) or is_text(c)}
    return columns


def laid_over(
    pieces: Sequence[tuple[np.ndarray | slice, np.ndarray]], count: int, name: str
) -> np.ndarray:
    """A column from (rows, values), of which later ones win. Rows that none names are empty."""
    kind = np.result_type(*(values for _, values in pieces))
    column, is_filled = np.empty((count, *pieces[0][1].shape[1:]), kind), np.zeros(count, bool)
    for rows, values in pieces:
        if kind.hasobject and not values.dtype.hasobject:  # numbers that join text become text
            values = object_array(None if is_blank(v) else as_text(v) for v in values.tolist())
        column[rows], is_filled[rows] = values, True
    if not is_filled.all():
        if kind.kind != "f":
            column = column.astype(object if column.ndim == 1 else np.float32)
        column[~is_filled] = None if column.dtype.hasobject else np.nan
    if name == "labels" and column.dtype.hasobject:
        from nodebits.graph.labels import as_labels

        return as_labels(column, count)
    return column
