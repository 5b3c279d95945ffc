"""Decides which column of a node table holds the ids, if any does."""

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.table import find_column
from nodebits.io.reading.column_names import named_column, neo4j_mark, plain, stem, usual_id
from nodebits.io.reading.inference.parts import EdgeList, ids_in_use
from nodebits.io.reading.inference.samples import Sample, sample
from nodebits.io.reading.parsing.raw_table import RawTable
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.reading.remembered import TableMemory


def find_id(
    table: RawTable, options: ReadOptions, edges: EdgeList, earlier: TableMemory | None
) -> int:
    names = table.names
    for name in filter(None, (options.id, *(earlier.keys if earlier else ()))):
        if (asked := named_column(name, names)) is not None:
            return names.index(asked)
    marks = list(map(neo4j_mark, names))
    if "ID" in marks and not options.old_rules:
        return marks.index("ID")
    if (usual := usual_id(names)) is not None:
        return usual
    if earlier is not None and earlier.keys == [""] and not names[0]:
        return 0
    stems = set(map(stem, edges.end_names or ()))
    like_ends = [place for place, name in enumerate(names) if name and stem(name) in stems]
    if options.id is not None and not like_ends and not table.index_columns:
        find_column(options.id, names, table.where)
    if len(names) == 1 or not table.head:
        return next(iter(like_ends), 0)
    known = edges.index

    def matches(column: Sample) -> int:
        return int(np.count_nonzero(known.find(list(column.values)) >= 0))

    first, second = sample(table, 0), sample(table, 1)
    is_row_numbers = not first.name and first.cells == list(map(str, range(len(first.cells))))
    if options.old_rules and table.index_columns and not is_row_numbers:
        return 0
    if options.old_rules and (like_ends or not table.index_columns):
        return next(iter(like_ends), int(not first.name and matches(second) > matches(first)))
    # A column such as "source" may be named like an end by chance, so its values must agree.
    for column in (sample(table, place) for place in like_ends):
        if 2 * matches(column) >= matches(first) or is_row_numbers:
            return column.place
    if first.name and (matches(first) or options.later or not table.has_header):
        return 0
    # An unnamed index holds either the ids, or what is left of the rows' numbers after sorting.
    keys = [sample(table, p) for p in range(1, len(names)) if plain(names[p]).endswith("id")]
    for key in [] if options.old_rules else keys:
        if key.is_unique and matches(key) and 2 * matches(key) >= matches(first):
            return key.place
    if first.name:
        return 0
    is_text = second.could_be_ids and not second.is_integer
    is_key = second in keys and (second.is_unique or options.old_rules)
    if table.index_columns and first.is_integer and (is_key or (is_row_numbers and is_text)):
        return 1
    could_be_key = second.could_be_ids and (second.is_unique or is_text)
    return int(could_be_key and matches(second) >= max(matches(first), 1))


def has_no_ids(table: RawTable) -> bool:
    """Whether a table without a header is a matrix of features, or a list of labels."""
    if table.has_header or table.is_ragged or table.layout is None or len(table.head) < 2:
        return False
    first = sample(table, 0)
    if len(table.names) == 1:
        return not first.is_unique
    return not first.could_be_ids and first.cells[0][-1:].isdigit() and "." in "".join(first.cells)


def row_ids(where: str, count: int, edges: EdgeList, side: str | None) -> np.ndarray:
    """Row i belongs to node i, or to node i + 1 if the edges' ids count from 1."""
    ids = edges.ids
    if side is not None:
        ids = ids[ids_in_use(len(ids), edges.sources if side == "source" else edges.targets)]
    if ids.dtype != object:
        first = int(ids.min(initial=1) >= 1 and ids.max(initial=0) == count)
        if np.all((ids >= first) & (ids < count + first)):
            return np.arange(count) + first
    raise InputError(
        f"{where} has {count:,} rows and no ids, so the edges must number their nodes from "
        f"0 to {count - 1:,}, or from 1. Otherwise give a table with an id column."
    )
