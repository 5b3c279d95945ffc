"""Finds the two ends among an edge table's columns, and loads the edges."""

from dataclasses import replace

from nodebits.errors import InputError
from nodebits.graph.ids import join_ids
from nodebits.graph.table import column_key, find_column
from nodebits.io.reading import column_names
from nodebits.io.reading.column_names import named_column
from nodebits.io.reading.inference.edge_columns import EdgeColumns
from nodebits.io.reading.inference.further_columns import FurtherColumns
from nodebits.io.reading.inference.numbering import number_ends
from nodebits.io.reading.inference.parts import EdgeList
from nodebits.io.reading.parsing.loaded_table import load_table
from nodebits.io.reading.parsing.raw_table import RawTable
from nodebits.io.reading.read_options import ReadOptions


def is_edge_header(options: ReadOptions, cells: list[str]) -> bool:
    asked = {
        column_key(name)
        for name in (options.source, options.target, options.weight, options.time)
        if name
    }
    if options.remembered is not None and options.remembered.edges.is_header(cells):
        return True
    known = (asked | {"weight"}) - {"none"}
    return column_names.usual_ends(cells) is not None or any(
        column_key(cell) in known for cell in cells
    )


def _find_ends(table: RawTable, options: ReadOptions, taken: list[str]) -> tuple[int, int]:
    ends = [
        None if name is None else table.names.index(find_column(name, table.names, table.where))
        for name in (options.source, options.target)
    ]
    if options.remembered is not None:
        earlier = [named_column(name, table.names) for name in options.remembered.edges.keys]
        places = [table.names.index(name) for name in earlier if name is not None]
        if len(places) == 2 and ends == [None, None]:
            return places[0], places[1]
    # An unnamed first column is a data frame's index, and "id" numbers the edges themselves.
    free = [p for p, name in enumerate(table.names) if name and name not in taken and p not in ends]
    if len(free) > 2:
        free = [
            p
            for p in free
            if column_names.plain(table.names[p]) not in ("id", "edge_id", "index", "unnamed")
        ]
    free = [p for p in column_names.usual_ends(table.names) or free if p not in ends]
    if len(free) < ends.count(None):
        raise InputError(
            f"{table.where} needs two columns for an edge's ends, and has: {table.names[:8]}. "
            "Separate them by commas, semicolons, tabs or spaces."
        )
    source, target = (free.pop(0) if place is None else place for place in ends)
    return source, target


def _name_columns(table: RawTable, options: ReadOptions) -> None:
    """By the user's names, or else, if there is no header, by those of the earlier file."""
    if options.columns:
        if len(options.columns) != len(table.names):
            raise InputError(
                f"--columns gives {len(options.columns)} names, and {table.where} has "
                f"{len(table.names)} columns."
            )
        table.rename(options.columns)
    if options.remembered is not None:
        earlier = options.remembered.edges
        if earlier.has_header and not table.has_header and len(earlier.names) == len(table.names):
            table.rename(earlier.names)
        table.recall(earlier)


def edges_of_rows(table: RawTable, options: ReadOptions) -> EdgeList:
    _name_columns(table, options)
    roles = EdgeColumns.choose(table.names, options, table.where)
    ends = _find_ends(table, options, roles.names)
    places = [table.names.index(name) for name in roles.names]
    taken = [table.names.index(name) for name in (roles.weight, roles.time) if name is not None]
    further = FurtherColumns.of_table(table, [*ends, *taken], options)
    wanted = sorted({*ends, *places, *map(table.names.index, further.names)})
    loaded = load_table(table, wanted, list(ends), options.runner)
    source, target = loaded.id_expressions(list(ends), trimmed=False)
    edges = number_ends(loaded, f"SELECT {source} AS a, {target} AS b FROM data")
    edges.notes += table.notes
    if table.lone_ids is not None:
        lone = table.lone_ids[edges.index.find(table.lone_ids) < 0]
        edges = replace(edges, ids=join_ids([edges.ids, lone]))
    if table.has_header:
        edges.end_names = (table.names[ends[0]], table.names[ends[1]])
        if column_names.usual_ends(list(edges.end_names)) is None and not (
            options.source or options.later
        ):
            edges.notes.append(
                "Edges run from column {!r} to {!r}, with one kind of node. To change that, give "
                "--source and --target, --two-kinds or --no-header.".format(*edges.end_names)
            )
    edges.unsure = table.layout is not None and table.layout.unsure
    further.load(loaded, edges)
    used = {*ends, *places, *(table.names.index(name) for name in further.used_in(edges))}
    unused = [name for p, name in enumerate(table.names) if name and p not in used]
    if unused:
        hint = "" if roles.weight else " For weights, give --weight COLUMN."
        edges.notes.append(f"Edge columns not used: {', '.join(unused[:8])}.{hint}")
    edges = roles.apply(edges, dict(zip(roles.names, loaded.columns(places), strict=True)))
    edges.memory = table.memory([table.names[end] for end in ends])
    return edges
