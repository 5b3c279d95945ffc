"""Edge tables and adjacency lists."""

from functools import partial
from typing import Any

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.table import column_key, find_column
from nodebits.io.reading import names
from nodebits.io.reading.chunks import load_table
from nodebits.io.reading.database import open_database
from nodebits.io.reading.files import File
from nodebits.io.reading.numbering import number_ends
from nodebits.io.reading.parts import EdgeColumns, EdgeList
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.reading.tables import RawTable, open_typed
from nodebits.io.reading.text_tables import TextTable

_LONGEST_EDGE_LINE = 4  # source, target, weight and time; a longer line lists neighbours


def read_edge_table(source: Any, kind: str, options: ReadOptions) -> EdgeList:
    where = str(source) if isinstance(source, File) else "The edge table"
    with open_database(where, options.runner) as database:
        if kind not in ("table", "adjlist"):
            return _read_rows(open_typed(database, source, where, options), options)
        header = False if kind == "adjlist" and options.header is None else options.header
        table = TextTable(database, source, options, partial(_is_header, options), header)
        widths = set(map(len, table.layout.rows))
        has_braces = all("".join(row[2:3]).startswith("{") for row in table.layout.rows)
        if table.layout.separator is None and table.layout.names is None and has_braces:
            return _read_networkx_lines(table, options)
        unnamed_lists = table.is_ragged and len(widths) > 2 and max(widths) > _LONGEST_EDGE_LINE
        if kind == "adjlist" or (
            unnamed_lists and table.layout.names is None and options.format is None
        ):
            return _read_lists(table)
        return _read_rows(table, options)


def _is_header(options: ReadOptions, cells: list[str]) -> bool:
    asked = {
        column_key(name)
        for name in (options.source, options.target, options.weight, options.time)
        if name
    }
    known = (asked | {"weight"}) - {"none"}
    return names.usual_ends(cells) is not None or any(column_key(cell) in known for cell in cells)


def _find_ends(table: RawTable, options: ReadOptions, taken: list[str]) -> tuple[int, int]:
    ends = [
        None if name is None else table.names.index(find_column(name, table.names, table.where))
        for name in (options.source, options.target)
    ]
    # An unnamed first column is a data frame's index, and "id" numbers the edges themselves.
    free = [p for p, name in enumerate(table.names) if name and name not in taken and p not in ends]
    if len(free) > 2:
        free = [
            p
            for p in free
            if names.plain(table.names[p]) not in ("id", "edge_id", "index", "unnamed")
        ]
    free = [p for p in names.usual_ends(table.names) or free if p not in ends]
    if len(free) < ends.count(None):
        raise InputError(
            f"{table.where} needs two columns for an edge's ends, and has: {table.names[:8]}. "
            "Separate them by commas, semicolons, tabs or spaces."
        )
    source, target = (free.pop(0) if place is None else place for place in ends)
    return source, target


def _read_rows(table: RawTable, options: ReadOptions) -> EdgeList:
    roles = EdgeColumns.choose(table.names, options, table.where)
    ends = _find_ends(table, options, roles.names)
    places = [table.names.index(name) for name in roles.names]
    layout = table.layout if isinstance(table, TextTable) else None
    table = load_table(table, sorted({*ends, *places}), list(ends), options.runner)
    source, target = table.id_expressions(list(ends), trimmed=False)
    edges = number_ends(table, f"SELECT {source} AS a, {target} AS b FROM data")
    edges.notes += table.notes
    if layout is None or layout.names is not None:
        edges.end_names = (table.names[ends[0]], table.names[ends[1]])
        if names.usual_ends(list(edges.end_names)) is None and options.source is None:
            edges.notes.append(
                "Edges run from column {!r} to {!r}, with one kind of node. To change that, give "
                "--source and --target, --two-kinds or --no-header.".format(*edges.end_names)
            )
    edges.unsure = layout is not None and layout.unsure
    unused = [name for p, name in enumerate(table.names) if name and p not in (*ends, *places)]
    if unused:
        hint = "" if roles.weight else " For weights, give --weight COLUMN."
        edges.notes.append(f"Edge columns not used: {', '.join(unused[:8])}.{hint}")
    return roles.apply(edges, dict(zip(roles.names, table.columns(places), strict=True)))


def _read_lists(table: TextTable) -> EdgeList:
    table.load_lines()
    ends = "SELECT rtrim(words[1], ':') AS a, unnest(words[2:]) AS b FROM lines"
    edges = number_ends(table, ends, "UNION ALL SELECT rtrim(words[1], ':') FROM lines")
    edges.notes.append(f"Read {table.where} as an adjacency list: a node, then its neighbours.")
    return edges


def _read_networkx_lines(table: TextTable, options: ReadOptions) -> EdgeList:
    """Lines such as ``a b {'weight': 2}``, which NetworkX writes by default."""
    table.names, table.rest_of_line = ["source", "target", "attributes"], True
    table.load([0, 1, 2], [0, 1, 2])
    pattern = "'weight': ([^,}]+)"
    table.database.run("UPDATE data SET c2 = regexp_extract(c2, $pattern, 1)", pattern=pattern)
    edges = number_ends(table, "SELECT c0 AS a, c1 AS b FROM data")
    weights: Any = table.columns([2])[0]
    unweighted = weights != weights
    columns = {} if unweighted.all() else {"weight": np.where(unweighted, 1, weights)}
    return EdgeColumns.choose(list(columns), options, table.where).apply(edges, dict(columns))
