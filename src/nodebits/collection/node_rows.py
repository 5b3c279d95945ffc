"""Compares the rows that an update gives for known nodes with what the model holds."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from nodebits.collection.changes import Patch
from nodebits.collection.encoding import Encoder, Part
from nodebits.collection.kept_columns import ATTRIBUTE, ROLES, STATE, described_columns, laid_over
from nodebits.collection.nodes import Collection
from nodebits.errors import InputError
from nodebits.graph.core import Features, Graph
from nodebits.graph.labels import labelled_rows
from nodebits.graph.table import Table, Tokens
from nodebits.runtime import progress


@dataclass(frozen=True)
class EditedRows:
    graph: Graph
    """The update's graph, in whose table the model has filled in the columns left out."""
    patches: list[Patch]
    """The new labels, names and attributes."""
    own_state: list[Patch]
    """The state that follows from the new attributes alone."""
    has_new_attributes: np.ndarray
    """A mask of the graph's nodes."""
    is_edited: np.ndarray
    """As ``has_new_attributes``, and those with a new label or name too."""

    @classmethod
    def none(cls, graph: Graph) -> "EditedRows":
        nobody = np.zeros(graph.node_count, bool)
        return cls(graph, [], [], nobody, nobody)


def edited_rows(nodes: Collection, encoder: Encoder, graph: Graph, rows: np.ndarray) -> EditedRows:
    """``rows`` are those of the graph's nodes in the model, or -1.

    A node whose attributes are all empty has no row here. An empty label or name erases nothing.
    """
    patches, is_edited = [], np.zeros(graph.node_count, bool)
    for role in ROLES:
        if (given := getattr(graph, role)) is not None:
            places = labelled_rows(given)
            places = places[rows[places] >= 0]
            places = places[_differs(nodes, role, rows[places], given[places])]
            patches.append(Patch(role, rows[places], given[places]))
            is_edited[places] = True

    places = np.flatnonzero(has_attributes(graph) & (rows >= 0))
    differs, own_state = np.zeros(len(places), bool), {}
    if len(places):
        graph = _completed(nodes, encoder, graph, rows, places)
        alone = graph.subgraph(graph.ids[places])
        kept = described_columns(alone, encoder.single_names)
        kept = {name: values for name, values in kept.items() if name.startswith(ATTRIBUTE)}
        for name, values in kept.items():
            differs |= _differs(nodes, name, rows[places], values)
        own_state = _own_state(nodes, encoder, alone, rows[places])
        if not kept or len(kept) < len(encoder.column_names):  # some are held only as state
            for name, values in own_state.items():
                differs |= _differs(nodes, name, rows[places], values)
        places = places[differs]
        patches += [Patch(name, rows[places], values[differs]) for name, values in kept.items()]
    has_new_attributes = np.isin(np.arange(graph.node_count), places)
    return EditedRows(
        graph,
        patches,
        [Patch(name, rows[places], values[differs]) for name, values in own_state.items()],
        has_new_attributes,
        is_edited | has_new_attributes,
    )


def with_model_columns(graph: Graph, encoder: Encoder) -> Graph:
    """The graph with only the columns that the encoder uses, spelled as it spells them."""
    if not isinstance(graph.features, Table) or not encoder.column_names:
        return graph
    columns = {}
    for name in encoder.column_names:
        with suppress(InputError):
            columns[name] = graph.features[name]
    if absent := [name for name in encoder.column_names if name not in columns]:
        more = ", ..." if len(absent) > 8 else ""
        progress.tell(
            f"Columns not given: {', '.join(absent[:8])}{more}. "
            "Known nodes keep their values there, and new ones have none."
        )
    return graph.replace(features=Table(columns) if columns else None)


def has_attributes(graph: Graph) -> np.ndarray:
    """A mask of the nodes that have any value. A matrix's row of zeros has none."""
    features = graph.features
    if features is None:
        return np.zeros(graph.node_count, bool)
    if isinstance(features, Table):
        return np.any([_is_filled(column) for column in features.columns.values()], axis=0)
    return _is_filled(features)


def _is_filled(column: Features | Tokens) -> np.ndarray:
    column = column.counts if isinstance(column, Tokens) else column
    if not isinstance(column, np.ndarray):
        return np.diff(column.indptr) > 0  # type: ignore[union-attr]
    if column.ndim == 2:
        return np.any(np.abs(column) > 0, axis=1)
    return ~_is_empty(column)


def _is_empty(values: np.ndarray) -> np.ndarray:
    return values == np.array(None) if values.dtype == object else values != values


def _differs(nodes: Collection, name: str, rows: np.ndarray, given: np.ndarray) -> np.ndarray:
    if name not in nodes.column_names:
        return ~_in_every_cell(_is_empty(given))
    held, count = nodes.take(name, rows), len(rows)
    if held.shape[1:] != given.shape[1:]:
        raise InputError(
            f"The model's {name} have the shape {held.shape[1:]} for a node, not {given.shape[1:]}."
        )
    # As one column, the two are of one type: 7 and "7" are then equal.
    pieces = [(np.arange(count), held), (np.arange(count, 2 * count), given)]
    held, given = np.split(laid_over(pieces, 2 * count, name), 2)
    is_same = (held == given) | (_is_empty(held) & _is_empty(given))
    return ~_in_every_cell(is_same)


def _in_every_cell(mask: np.ndarray) -> np.ndarray:
    return mask if mask.ndim == 1 else np.all(mask, axis=1)


def _completed(
    nodes: Collection, encoder: Encoder, graph: Graph, rows: np.ndarray, described: np.ndarray
) -> Graph:
    """A table may give some columns only. Known nodes then keep their values in the others."""
    if not isinstance(graph.features, Table):
        return graph
    columns = dict(graph.features.columns)
    # With kinds, a column such as item.genres says nothing of the users.
    prefixes = ("",) if graph.kinds is None else tuple({f"{k}." for k in graph.kinds[described]})
    for name in encoder.column_names:
        keeping = described
        if name in columns:
            if graph.coverage is None or not (listed := graph.coverage.listed(name)).any():
                continue
            keeping = described[~listed[described]]
        if ATTRIBUTE + name in nodes.column_names:
            given = [(slice(None), columns[name])] if name in columns else []
            held = (keeping, nodes.take(ATTRIBUTE + name, rows[keeping]))
            columns[name] = laid_over([*given, held], graph.node_count, name)
        elif name not in columns and name.startswith(prefixes):
            raise InputError(
                f"The new row of {graph.ids[described].tolist()[0]!r} has no column {name!r}. The "
                "model keeps no copy of that column, so give it too when you edit a node's others."
            )
    return graph.replace(features=Table(columns))


def _own_state(
    nodes: Collection, encoder: Encoder, alone: Graph, rows: np.ndarray
) -> dict[str, np.ndarray]:
    """What the encoder makes of these nodes' attributes, found by encoding them without edges."""
    count, everyone = len(rows), np.ones(len(rows), bool)
    alone = alone.replace(adjacency=sp.csr_array((count, count), dtype=np.float32))
    part = Part(alone, everyone, everyone, everyone, nodes.state_at(rows), np.zeros(count, "f"))
    state = encoder.encode_part(part).state
    return {STATE + name: state[name] for name in encoder.own_state if name in state}
