"""Loads a table's rows as edges."""

from dataclasses import replace

from nodebits.errors import InputError
from nodebits.graph.ids import as_integer, join_ids
from nodebits.graph.table import column_key
from nodebits.io.reading import column_names
from nodebits.io.reading.inference.edge_columns import EdgeColumns, note_unused
from nodebits.io.reading.inference.end_checks import check_cells, check_third_column
from nodebits.io.reading.inference.ends import find_ends
from nodebits.io.reading.inference.further_columns import FurtherColumns
from nodebits.io.reading.inference.numbering import number_ends
from nodebits.io.reading.inference.parts import EdgeList
from nodebits.io.reading.inference.samples import sample
from nodebits.io.reading.inference.two_kinds import look_for_two_kinds
from nodebits.io.reading.parsing.loaded_table import load_table
from nodebits.io.reading.parsing.raw_table import RawTable
from nodebits.io.reading.read_options import ReadOptions

_MISSING_WORDS = {"NA", "N/A", "#N/A", "NULL", "null", "None", "NaN", "nan", "\\N"}


def is_edge_header(options: ReadOptions, cells: list[str]) -> bool:
    asked = {
        column_key(name)
        for name in (options.source, options.target, options.weight, options.time)
        if name
    }
    if options.remembered is not None and options.remembered.edges.is_header(cells):
        return True
    if not options.old_rules and column_names.has_end_names(cells):
        return True
    known = (asked | {"weight", "weight" if options.old_rules else "rating"}) - {"none"}
    return column_names.usual_ends(cells) is not None or any(
        column_key(cell) in known for cell in cells
    )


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
    ends = find_ends(table, options, roles.names)
    places = [table.names.index(name) for name in roles.names]
    if ends == (0, 2) and not (table.has_header or options.source or 1 in places):
        table.names[1] = "relation"
    taken = [table.names.index(name) for name in (roles.weight, roles.time) if name is not None]
    further = FurtherColumns.of_table(table, [*ends, *taken], options)
    unused = [p for p, name in enumerate(table.names) if name and p not in (*ends, *places)]
    has_usual_ends = column_names.usual_ends([table.names[end] for end in ends]) is not None
    may_be_ratings = not (has_usual_ends or options.old_rules or options.later)
    others = [sample(table, place) for place in unused[:2]] if may_be_ratings else []
    is_guessed = not (options.old_rules or options.later or options.source or options.columns)
    if is_guessed:
        check_cells(table, *(sample(table, end) for end in ends))

    wanted = sorted({*ends, *places, *map(table.names.index, further.names)})
    loaded = load_table(table, wanted, list(ends), options.runner)
    source, target = loaded.id_expressions(list(ends), trimmed=False)
    edges = number_ends(loaded, f"SELECT {source} AS a, {target} AS b FROM data")
    edges.notes += table.notes
    edges.kinds, edges.symmetric = table.kinds, table.symmetric
    if table.lone_ids is not None:
        lone = table.lone_ids[edges.index.find(table.lone_ids) < 0]
        edges = replace(edges, ids=join_ids([edges.ids, lone]))
    if table.has_header:
        edges.end_names = (table.names[ends[0]], table.names[ends[1]])
    if (table.has_header or ends != (0, 1)) and not (
        has_usual_ends or options.source or options.later
    ):
        edges.notes.append(
            f"Edges run from column {table.names[ends[0]]!r} to {table.names[ends[1]]!r}, with one "
            "kind of node. To change that, give --source and --target, --two-kinds or --no-header."
        )
    if table.layout is not None and not table.has_header:
        edges.unsure = table.layout.unsure
        if options.header is None and not (options.old_rules or options.later):
            _examine_first_row(table, edges)
    if is_guessed and others and not column_names.is_measure(others[0].name):
        check_third_column(table, edges, others[0])
    if may_be_ratings or (table.format == "adjlist" and is_guessed):
        look_for_two_kinds(table, edges, others, ends)
    _note_missing_words(edges)
    further.load(loaded, edges)
    used = further.used_in(edges)
    if not table.has_header and roles.weight is None and "column_3" in used:
        edges.notes.append(
            "The edges have no weights. To use the third column, give --weight column_3."
        )
    note_unused(edges, [table.names[p] for p in unused if table.names[p] not in used], roles)
    edges = roles.apply(edges, dict(zip(roles.names, loaded.columns(places), strict=True)))
    edges.memory = table.memory([table.names[end] for end in ends])
    return edges


def _examine_first_row(table: RawTable, edges: EdgeList) -> None:
    """A first row of numbers may count the nodes and edges, or be pandas' numbers of columns."""
    first, rows = table.head[0], len(edges.sources)
    if table.layout and table.layout.separator and first == list(map(str, range(len(first)))):
        edges.unsure = edges.ids.dtype == object
        if not edges.unsure:
            edges.notes.append(
                "Read the first row (0, 1) as an edge. If it is a header, give --header."
            )
    counts = [as_integer(cell) or 0 for cell in first]
    if (
        edges.ids.dtype != object
        and len(first) <= 3 < rows
        and min(counts) > 0
        and rows - 1 in counts[1:]
    ):
        nodes = max(counts[: counts.index(rows - 1, 1)])
        others = edges.ids[edges.ids != rows - 1]
        if others.max(initial=0) <= nodes <= 2 * len(edges.ids):
            raise InputError(
                f"{table.where}: line 1 ({' '.join(first)}) may give the numbers of nodes and "
                "edges. If so, give --header to skip it. If it is an edge, give --no-header."
            )


def _note_missing_words(edges: EdgeList) -> None:
    if edges.ids.dtype == object and (found := sorted(_MISSING_WORDS.intersection(edges.ids))):
        edges.notes.append(
            f"Read {' and '.join(found)} as {'nodes' if found[1:] else 'a node'}. If that marks a "
            f"missing end, remove those rows, as with --edge-filter 'COLUMN!={found[0]}'."
        )
