"""Reads each kind's own columns, names and labels."""

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.table import Column, Table, place_rows
from nodebits.io.reading.building.joining import JoinedColumns, refuse_infinity
from nodebits.io.reading.inference.parts import NodeTable
from nodebits.io.reading.parsing.cells import unmasked
from nodebits.io.reading.parsing.loaded_table import LoadedTable, load_table
from nodebits.io.reading.parsing.raw_table import RawTable, typed_table
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.reading.relational.design.naming import compact
from nodebits.io.reading.relational.design.schemas import Kind, Schema
from nodebits.io.reading.relational.linking.numbered_kinds import NumberedNodes
from nodebits.io.reading.relational.stores.source_tables import SourceTable

_NODE_BYTES = 1024  # a row may grow to this while it is projected


def raw_table(table: SourceTable, query: str, names: list[str]) -> RawTable:
    """A query's columns, for the rules that every table is read by. It replaces the last one."""
    return typed_table(table.database, table.database.connection.sql(query), table.spelling, names)


def join_columns(nodes: NumberedNodes, schema: Schema, options: ReadOptions) -> JoinedColumns:
    """A feature is named "kind.column", and is blank for the other kinds."""
    joined = JoinedColumns(nodes.ids, options)
    binary, labels = [], []
    for name, numbered in nodes.by_kind.items():
        if (table := numbered.table) is None:
            continue
        rows = np.full(len(nodes.ids), -1)
        rows[numbered.rows] = numbered.places
        prefix = "" if nodes.kinds is None else f"{name}."
        places = _feature_places(numbered.kind, table, schema, options)
        binary += [prefix + table.names[place] for place in places if table.is_binary(place)]
        places = [place for place in places if not table.is_binary(place)]
        columns = _typed_columns(table, places, options)
        columns = {prefix + column: values for column, values in columns.items()}
        if columns:
            placed = place_rows(Table(columns), rows)
            refuse_infinity(NodeTable(table.where, nodes.ids, {}), placed)
            joined.columns |= placed.columns
        roles = _roles(numbered.kind, table)
        for role, values in roles.items():
            every = joined.roles.setdefault(role, np.full(len(nodes.ids), None))
            every[numbered.rows] = place_rows(values, numbered.places)
        if "label" in roles:
            labels.append(prefix + numbered.kind.label)
        joined.listed |= rows >= 0
        joined.listings.append(([*columns, *roles], rows >= 0))
    joined.role_names = {role: role for role in joined.roles}
    if labels:
        joined.role_names["label"] = labels[0] if len(labels) == 1 else "label"
        joined.notes.append(f"Labels (not features): {', '.join(labels)}.")
    if binary:
        joined.notes.append(f"Not used as features (binary): {', '.join(binary)}.")
    return joined


def _feature_places(
    kind: Kind, table: SourceTable, schema: Schema, options: ReadOptions
) -> list[int]:
    """Keys, names and labels are no features. A title is a name that also describes its row."""
    taken = [*kind.key, kind.label, *kind.exclude]
    taken += [column for column in kind.name if not compact(column).endswith("title")]
    for link in (link for link in schema.links.values() if link.table == kind.table):
        taken += [*link.source.columns, *link.target.columns]
    present = (column for column in taken if column and (table.has(column) or not options.later))
    return sorted(set(range(len(table.names))) - set(map(table.place, present)))


def _typed_columns(
    table: SourceTable, places: list[int], options: ReadOptions
) -> dict[str, Column]:
    if not places:
        return {}
    query = f"SELECT {', '.join(map(table.typed_cell, places))} FROM {table.view}"
    raw = raw_table(table, query, [table.names[place] for place in places])
    everything = list(range(len(raw.names)))
    loaded = load_table(raw, everything, [], options.runner, _NODE_BYTES)
    try:
        columns = loaded.columns(everything)
    except InputError:
        if table.is_file:
            raise
        columns = [_typed_or_text(loaded, place) for place in everything]
    return dict(zip(raw.names, columns, strict=True))


def _typed_or_text(loaded: LoadedTable, place: int) -> Column:
    """A database has said that the column is text, so words among numbers are no mistake."""
    try:
        return loaded.columns([place])[0]
    except InputError:
        loaded.raw.spelling.settle(loaded.raw.names[place], "text")
        return loaded.columns([place])[0]


def _roles(kind: Kind, table: SourceTable) -> dict[str, np.ndarray]:
    roles = {}
    if kind.name and all(map(table.has, kind.name)):
        roles["name"] = _texts(table, _name_text(table, kind.name))
    if kind.label and table.has(kind.label):
        place = table.place(kind.label)
        cell = (
            f"CASE WHEN {table.as_written(place)} IS NOT NULL THEN {table.key_text(kind.label)} END"
        )
        roles["label"] = _texts(table, cell)
    return roles


def _name_text(table: SourceTable, columns: list[str]) -> str:
    cells = (f"trim({table.as_written(table.place(name))}::VARCHAR)" for name in columns)
    return f"nullif(concat_ws(' ', {', '.join(cells)}), '')"


def _texts(table: SourceTable, cell: str) -> np.ndarray:
    return unmasked(table.database.arrays(f"SELECT {cell} FROM {table.view}")[0])
