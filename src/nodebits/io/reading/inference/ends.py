"""Decides which two columns of a table are an edge's ends, or asks if the evidence is doubtful."""

import itertools

from nodebits.errors import InputError
from nodebits.graph.table import find_column
from nodebits.io.reading import column_names
from nodebits.io.reading.inference.end_checks import check_first_column, check_rivals, doubt
from nodebits.io.reading.inference.samples import CLEAR_OVERLAP, Sample, sample
from nodebits.io.reading.parsing.raw_table import RawTable
from nodebits.io.reading.read_options import ReadOptions

_KEY_NAMES = ("id", "edge_id", "index", "unnamed")
_MORE_KEY_NAMES = (*_KEY_NAMES, "suid", "key", "row", "rowid", "no", "")
_COLUMNS_EXAMINED = 40


def find_ends(table: RawTable, options: ReadOptions, taken: list[str]) -> tuple[int, int]:
    """By the options, an earlier file, usual names, and last by what the first rows hold."""
    ends = [
        None if name is None else table.names.index(find_column(name, table.names, table.where))
        for name in (options.source, options.target)
    ]
    # An unnamed first column is a data frame's index.
    free = [p for p, name in enumerate(table.names) if name and name not in taken and p not in ends]
    if (named := _by_names(table, options)) is not None:
        free = [place for place in named if place not in ends]
    if len(free) < ends.count(None):
        raise InputError(
            f"{table.where} needs two columns for an edge's ends, and has: {table.names[:8]}. "
            "Separate them by commas, semicolons, tabs or spaces."
        )
    if named is None and ends == [None, None] and not options.old_rules and len(table.head) > 1:
        return _by_values(table, [sample(table, place) for place in free[:_COLUMNS_EXAMINED]])
    if len(free) > 2:  # "id" numbers the edges themselves
        free = [p for p in free if column_names.plain(table.names[p]) not in _KEY_NAMES] + free
    source, target = (free.pop(0) if place is None else place for place in ends)
    if source == target:
        raise InputError(f"{table.where}: --source and --target must be different columns.")
    return source, target


def _by_names(table: RawTable, options: ReadOptions) -> tuple[int, int] | None:
    names = table.names
    if options.old_rules:
        return column_names.usual_ends(names)
    if options.remembered is not None:
        earlier = [column_names.named_column(key, names) for key in options.remembered.edges.keys]
        if len(places := [names.index(name) for name in earlier if name is not None]) == 2:
            return places[0], places[1]
    marks = list(map(column_names.neo4j_mark, names))
    if "START_ID" in marks and "END_ID" in marks:
        return marks.index("START_ID"), marks.index("END_ID")
    usual = column_names.usual_ends(names)
    if usual is not None and len(names) > 3 and min(usual) > 1:
        # After two other columns, "start" and "end" or "from" and "to" may be a span of time.
        first, second = (sample(table, place) for place in usual)
        is_span = column_names.plain(first.name) == "start" or not first.could_be_ids
        if first.values and (is_span or (first.is_time and not first.overlap(second))):
            return None
    return usual


def _by_values(table: RawTable, columns: list[Sample]) -> tuple[int, int]:
    first, second = columns[:2]
    # Ids such as 1.5 must show more, since measurements share values by chance.
    are_decimal_ids = len(columns) <= 4 and first.overlap(second) > CLEAR_OVERLAP
    if (
        first.overlap(second)
        and not (first.is_integer or first.is_date)
        and (first.could_be_ids or are_decimal_ids)
    ):
        return first.place, second.place
    if len(columns) == 2:
        if first.could_be_ids != second.could_be_ids and first.values and second.values:
            raise doubt(table, "one of its two columns holds dates or measurements")
        return first.place, second.place
    candidates = [c for c in columns if c.could_be_ids and not column_names.is_measure(c.name)]
    candidates = candidates[:2] + [column for column in candidates[2:] if not column.is_time]
    if len(candidates) < 2:
        raise doubt(table, "fewer than two of its columns look like ids")
    if len(candidates) > 2 and (twins := _twins(candidates) if table.has_header else None):
        return twins
    chosen = candidates[:2] if len(candidates) == 2 else _among_three(table, *candidates[:3])
    if len(candidates) > 2:
        check_rivals(table, chosen, candidates[:8])
    is_lone_number = chosen[0].is_unique and chosen[1].is_integer and not chosen[0].is_integer
    if is_lone_number and len(columns) > 3 and len(table.head) > 3:
        raise doubt(table, "it has a row for each name, as a node table or a matrix has")
    return chosen[0].place, chosen[1].place


def _twins(candidates: list[Sample]) -> tuple[int, int] | None:
    """Columns such as from_city and to_city, unless two unrelated ones before them are linked."""
    for a, b in itertools.combinations(candidates, 2):
        for source, target in ((a, b), (b, a)):
            if column_names.are_twins(source.name, target.name):
                earlier = [column for column in candidates if column.place < a.place]
                is_clear = column_names.has_end_names([source.name, target.name])
                if len(earlier) < 2 or (
                    is_clear and earlier[0].overlap(earlier[1]) < CLEAR_OVERLAP
                ):
                    return source.place, target.place
    return None


def _among_three(table: RawTable, a: Sample, b: Sample, c: Sample) -> list[Sample]:
    """The first two, unless one of them is a key, a time or a type of relation."""
    is_key = table.has_header and column_names.plain(a.name) in _MORE_KEY_NAMES
    if is_key or (a.is_time and not b.is_time):
        named_as_ids = [column_names.plain(column.name).endswith("id") for column in (b, c)]
        is_linked = b.overlap(c) > (CLEAR_OVERLAP if is_key and c.is_integer else 0)
        if all(named_as_ids) or (is_linked and not any(named_as_ids)):
            return [b, c]
        raise doubt(table, f"{a.name!r} may hold ids, or may number or date the rows")
    if a.is_integer and b.is_integer and c.is_integer:
        check_first_column(table, a, b, c)
        return [a, b]
    if a.overlap(b):
        return [a, b]
    is_counter = (
        a.is_integer and a.is_unique and not (b.is_integer or c.is_integer) and len(a.cells) > 3
    )
    is_triple = a.is_integer == c.is_integer and not b.is_integer
    if is_triple and len(b.values) < len(c.values) / (1 if a.overlap(c) else 3):
        ends, middle = [a, c], b
    elif is_counter or (b.overlap(c) and (not b.is_integer or len(a.values) < len(b.values))):
        ends, middle = [b, c], a
    elif is_triple and a.overlap(c) >= CLEAR_OVERLAP and not a.is_integer:
        ends, middle = [a, c], b
    else:
        return [a, b]
    is_explained = not middle.is_integer or middle.is_unique or len(middle.values) < len(c.values)
    if (
        ends[0].overlap(ends[1]) < CLEAR_OVERLAP
        or not is_explained
        or (table.has_header and middle is b)
    ):
        raise doubt(table, f"{middle.name!r} may hold ids, or may describe the edges")
    return ends
