"""Gives every node of every kind its id and its row in the graph."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.adjacency import check_node_count
from nodebits.graph.ids import as_ids, is_integer_sql, object_array
from nodebits.io.reading.relational.design.schemas import Kind, Schema
from nodebits.io.reading.relational.stores.source_tables import EMPTY_WORDS, SourceTable
from nodebits.io.sql import Database


@dataclass
class NumberedKind:
    kind: Kind
    table: SourceTable | None
    numbers: str
    """The name of an SQL table (id, node, place): a key, its row in the graph, and in ``table``."""
    rows: slice
    places: np.ndarray
    """For each of the kind's nodes, its row in ``table``, or -1."""


@dataclass
class NumberedNodes:
    """Each kind's nodes are in one run of rows, since the ids are sorted."""

    ids: np.ndarray
    kinds: np.ndarray | None
    by_kind: dict[str, NumberedKind]


def own_id(kind: Kind, table: SourceTable) -> str:
    """SQL for a row's id. Without a key, equal rows are told apart by a count."""
    if kind.key:
        return table.id_text(kind.key)
    cells = ", ".join(f"coalesce({table.key_text(name)}, '')" for name in table.names)
    digest = f"left(md5(concat_ws(chr(31), {cells})), 16)"
    return f"({digest} || '-' || row_number() OVER (PARTITION BY {digest}))"


def number_nodes(
    database: Database, schema: Schema, tables: Mapping[str, SourceTable], is_part: bool
) -> NumberedNodes:
    """A part of a graph may point to nodes that it has no rows for, so those are nodes too."""
    by_kind, pieces, first = {}, [], 0
    has_kinds = len(schema.kinds) > 1
    for number, name in enumerate(sorted(schema.kinds, key="{}:".format)):
        kind, numbers = schema.kinds[name], f"kind_{number}"
        table = tables.get(kind.table)
        queries = ["SELECT NULL::VARCHAR AS id, -1 AS place LIMIT 0"]
        if table is not None:
            placed = f"SELECT *, row_number() OVER () - 1 AS place FROM {table.view}"
            queries.append(f"SELECT {own_id(kind, table)}, place FROM ({placed})")
        if is_part or kind.add_missing or not kind.table:
            queries += _named_ids(name, schema, tables)
        listed = " UNION ALL ".join(f"({query})" for query in queries)
        _number(database, numbers, listed, first, has_kinds)
        query = f"SELECT $prefix || id, place FROM {numbers}"
        ids, places = database.run(query, prefix=f"{name}:" * has_kinds).fetchnumpy().values()
        if table is not None:
            _check_key(kind, table, ids, places)
        by_kind[name] = NumberedKind(kind, table, numbers, slice(first, first + len(ids)), places)
        pieces.append(np.ma.getdata(ids).astype(object, copy=False))
        first += len(ids)
    check_node_count(max(first, is_part))
    if not has_kinds:
        return NumberedNodes(as_ids(pieces[0]), None, by_kind)
    kinds = np.repeat(object_array(by_kind), list(map(len, pieces)))
    return NumberedNodes(np.concatenate(pieces), kinds, by_kind)


def _named_ids(kind: str, schema: Schema, tables: Mapping[str, SourceTable]) -> list[str]:
    queries = []
    for link in (link for link in schema.links.values() if link.table in tables):
        table = tables[link.table]
        for end in link.ends:
            if end.kind == kind and end.columns and not end.references:
                cell = table.id_text(end.columns)
                queries.append(
                    f"SELECT {cell}, -1 FROM {table.view} WHERE {cell} NOT IN {EMPTY_WORDS}"
                )
    return queries


def _number(database: Database, numbers: str, listed: str, first: int, has_kinds: bool) -> None:
    """Ids without a kind before them are sorted as integers, if they all are."""
    database.run(
        f"CREATE TABLE unsorted AS SELECT id, max(place) AS place FROM ({listed}) GROUP BY id"
    )
    all_integers = f"SELECT bool_and({is_integer_sql('id')}) FROM unsorted"
    order = "id::BIGINT" if not has_kinds and database.run(all_integers).fetchall()[0][0] else "id"
    database.run(
        f"""CREATE TABLE {numbers} AS SELECT id, place,
            (row_number() OVER () + {first - 1})::INTEGER AS node
        FROM (FROM unsorted ORDER BY {order})"""
    )
    database.run("DROP TABLE unsorted")


def _check_key(kind: Kind, table: SourceTable, ids: np.ndarray, places: np.ndarray) -> None:
    """Equal repeats of a row count once."""
    key = " and ".join(map(repr, kind.key))
    if np.ma.is_masked(ids):
        row = places[np.ma.getmask(ids)][0] + 1
        raise InputError(f"{table.where}: row {row:,} has no id in its key, {key}.")
    if np.count_nonzero(places >= 0) == table.row_count:
        return
    query = f"""SELECT {table.id_text(kind.key)} FROM (SELECT DISTINCT * FROM {table.view})
        GROUP BY 1 HAVING count(*) > 1 ORDER BY 1 LIMIT 1"""
    if clash := table.database.run(query).fetchall():
        raise InputError(
            f"{table.where}: the id {clash[0][0]!r} has more than one row, and they differ. Keep "
            f"one of them. If {key} is not the key, correct the file that nodebits schema writes."
        )
