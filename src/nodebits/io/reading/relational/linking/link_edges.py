"""Reads the edges of one relation: a foreign key, or a junction table."""

from dataclasses import dataclass

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.filters import Condition
from nodebits.graph.table import Table
from nodebits.io.reading.inference.edge_columns import EdgeColumns
from nodebits.io.reading.inference.further_columns import FurtherColumns
from nodebits.io.reading.inference.parts import EdgeList
from nodebits.io.reading.parsing.loaded_table import load_table
from nodebits.io.reading.parsing.raw_table import RawTable
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.reading.relational.design.choices import column_named
from nodebits.io.reading.relational.design.schemas import Link, LinkEnd
from nodebits.io.reading.relational.linking.kind_columns import raw_table
from nodebits.io.reading.relational.linking.numbered_kinds import NumberedNodes, own_id
from nodebits.io.reading.relational.stores.source_tables import EMPTY_WORDS, SourceTable
from nodebits.runtime.aliases import Array


class _GraphEdges(EdgeList):
    """Edges whose ends are rows of the whole graph, in no particular order."""

    def keep(self, mask: Array) -> EdgeList:
        return self.rows(mask)

    def name_row(self, row: int) -> str:
        source, target = self.ids[[self.sources[row], self.targets[row]]].tolist()
        return f"{self.where}: the edge from {source!r} to {target!r}"


@dataclass
class LinkEdges:
    name: str
    link: Link
    edges: EdgeList
    dangling: int
    """How many rows point to a node that does not exist."""


def read_link(
    name: str, link: Link, table: SourceTable, nodes: NumberedNodes, options: ReadOptions
) -> LinkEdges:
    def present(column: str) -> bool:
        return bool(column) and (table.has(column) or not options.later)

    time = None if options.time is None else column_named(options.time, name, table)
    conditions = map(Condition.parse, options.edge_filter)
    filters = [(c, rule) for rule in conditions if (c := column_named(rule.column, name, table))]
    roles = EdgeColumns(link.weight or None, time, filters)
    relation = link.relation_column or None
    further = FurtherColumns(list(filter(present, link.summarise)), relation, True, [])
    names = list(dict.fromkeys([*roles.names, *further.names]))

    dangling = _match_ends(link, table, nodes, names)
    cells = ", ".join(["a", "b", *(f"v{place}" for place in range(len(names)))])
    query = f"SELECT {cells} FROM matched WHERE a IS NOT NULL AND b IS NOT NULL"
    raw = raw_table(table, query, ["", "", *names])
    loaded = load_table(raw, list(range(len(raw.names))), [], options.runner)
    ends = loaded.chunks.select(_ends)
    edges: EdgeList = _GraphEdges(table.where, nodes.ids, ends["a"], ends["b"])
    further.load(loaded, edges)
    columns = loaded.columns([raw.names.index(column) for column in roles.names])
    edges = roles.apply(edges, dict(zip(roles.names, columns, strict=True)))
    edges.notes = [f"{name}: {note}" for note in edges.notes]
    return LinkEdges(name, link, edges, dangling)


def _ends(table: RawTable) -> Table:
    columns = table.database.arrays("SELECT c0, c1 FROM data")
    return Table({name: np.asarray(c, np.int32) for name, c in zip("ab", columns, strict=True)})


def _match_ends(link: Link, table: SourceTable, nodes: NumberedNodes, names: list[str]) -> int:
    """Make the SQL table matched(a, b, v0, ...), and count the rows that point to no node."""
    keys = [
        table.id_text(end.columns) if end.columns else own_id(nodes.by_kind[end.kind].kind, table)
        for end in link.ends
    ]
    cells = [
        table.as_written(place) if name == link.relation_column else table.typed_cell(place)
        for name, place in zip(names, map(table.place, names), strict=True)
    ]
    values = "".join(f", {cell} AS v{place}" for place, cell in enumerate(cells))
    first, second = (_nodes_by_key(end, nodes) for end in link.ends)
    table.database.run(
        f"""CREATE OR REPLACE TABLE matched AS SELECT first.node AS a, second.node AS b,
            (a IS NULL AND key_a NOT IN {EMPTY_WORDS}) OR (b IS NULL AND key_b NOT IN {EMPTY_WORDS})
            AS dangles {"".join(f", v{place}" for place in range(len(cells)))}
        FROM (SELECT {keys[0]} AS key_a, {keys[1]} AS key_b {values} FROM {table.view}) AS given
        LEFT JOIN {first} AS first ON first.id = key_a
        LEFT JOIN {second} AS second ON second.id = key_b"""
    )
    return table.value("SELECT count(*) FROM matched WHERE dangles")


def _nodes_by_key(end: LinkEnd, nodes: NumberedNodes) -> str:
    """SQL for a table (id, node), where id is what the end's columns are matched with."""
    parent = nodes.by_kind[end.kind]
    if not end.references:
        return parent.numbers
    if parent.table is None:
        raise InputError(
            f"Column {end.columns[0]!r} is matched with {end.references[0]!r} of the table "
            f"{parent.kind.table!r}, so give that table too."
        )
    ids = (
        f"{parent.table.id_text(end.references)} AS id, {own_id(parent.kind, parent.table)} AS own"
    )
    return f"""(SELECT DISTINCT other.id, node FROM (SELECT {ids} FROM {parent.table.view}) AS other
        JOIN {parent.numbers} AS numbers ON numbers.id = own)"""
