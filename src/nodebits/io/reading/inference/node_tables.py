"""Node tables: one row a node, or long node,feature,value tables."""

from collections import Counter

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.ids import IdIndex, sorted_ids
from nodebits.graph.table import Tokens, column_key, is_number
from nodebits.io.reading import column_names
from nodebits.io.reading.column_names import LABEL_FILE_WORDS, LABEL_NAMES, named_column
from nodebits.io.reading.files import base_name
from nodebits.io.reading.inference.id_columns import find_id, has_no_ids, row_ids
from nodebits.io.reading.inference.parts import EdgeList, NodeTable
from nodebits.io.reading.parsing.chunks import check_read_whole
from nodebits.io.reading.parsing.lists import count_tokens
from nodebits.io.reading.parsing.loaded_table import load_table
from nodebits.io.reading.parsing.raw_table import RawTable
from nodebits.io.reading.read_options import ReadOptions, split_names
from nodebits.io.reading.remembered import TableMemory

_NODE_BYTES = 1024  # a row may grow to this while it is projected
_FEATURE_NAMES = ("feature", "attribute", "word", "term", "token")
_VALUE_NAMES = ("value", "val", "count", "weight", "frequency")


def table_of_rows(
    table: RawTable, options: ReadOptions, edges: EdgeList, side: str | None
) -> NodeTable:
    """Find the ids, and load the other columns. ``side`` is "source" or "target", if known."""
    if not options.node_columns and edges.ids.dtype != object and has_no_ids(table):
        return _read_by_position(table, edges, side)
    table.exact_ids |= edges.has_decimal_ids
    _name_columns(table, options, side)
    if repeated := [name for name, count in Counter(table.names).items() if name and count > 1]:
        raise InputError(
            f"{table.where} has more than one column named {repeated[0]!r}. Rename one."
        )
    earlier = earlier_table(table.where, table.names, options, side)
    if earlier is not None:
        table.recall(earlier)
    key = find_id(table, options, edges, earlier)
    others = [place for place in range(len(table.names)) if place != key and table.names[place]]
    if long := _long_columns(table, others):
        check_read_whole(table.where, "a long table", options.runner)
        nodes = _read_long(table, key, long)
    else:
        nodes = _read_wide(table, key, others, options, earlier)
        nodes.unsure = table.layout is not None and table.layout.unsure and earlier is None
    nodes.memory, nodes.earlier = table.memory([table.names[key]]), earlier
    return nodes


def earlier_table(
    where: str, names: list[str], options: ReadOptions, side: str | None
) -> TableMemory | None:
    """How the table that this one continues was read, if an earlier reading is remembered."""
    if options.remembered is None:
        return None
    return options.remembered.node_table(names, _kind(where, names[:1], options, side))


def _kind(where: str, first: list[str], options: ReadOptions, side: str | None) -> str | None:
    if not options.kind_names:
        return None
    if side is not None:
        return options.kind_names[side == "target"]
    return column_names.table_kind(base_name(where), "".join(first), tuple(options.kind_names))


def is_node_header(options: ReadOptions, cells: list[str]) -> bool:
    if column_names.usual_id(cells[:3]) is not None or column_names.plain(cells[0]).endswith("_id"):
        return True
    if options.remembered and any(table.is_header(cells) for table in options.remembered.nodes):
        return True
    asked = [name for name in (options.id, options.label, options.name) if name]
    return any(column_key(cell) == column_key(name) for cell in cells for name in asked)


def _name_columns(table: RawTable, options: ReadOptions, side: str | None) -> None:
    """Name the columns of a file with no header: as the user says, or as an earlier one's were."""
    if table.has_header:
        return
    width, file_name = len(table.names), base_name(table.where)
    if options.node_columns:
        given = list(map(split_names, options.node_columns))
        fitting = [names for names in given if len(names) == width]
        if len(fitting) != 1:
            raise InputError(
                f"{table.where} has {width} columns, and {len(fitting)} of the lists given to "
                "--node-columns have as many names. Exactly one must."
            )
        table.rename(fitting[0])
        return
    has_labels = file_name.endswith(".content") or (
        width == 2 and any(word in file_name for word in LABEL_FILE_WORDS)
    )
    kind = _kind(table.where, [], options, side)
    tables = options.remembered.nodes if options.remembered else []
    tables = [earlier for earlier in tables if kind in (None, earlier.kind) and earlier.keys]
    alike = [t.names for t in tables if len(t.names) == width and not t.rest_of_line]
    is_words = table.layout is not None and table.layout.separator is None
    were_lines = is_words and not has_labels and any(earlier.rest_of_line for earlier in tables)
    if table.is_ragged or were_lines:
        table.names, table.rest_of_line = ["id", "text"], True
    elif len(alike) == 1 and not has_labels:
        table.rename(alike[0])
    else:
        if has_labels:
            table.names[-1] = "label"
        table.names[0] = "id"


def _read_wide(
    table: RawTable, key: int, others: list[int], options: ReadOptions, earlier: TableMemory | None
) -> NodeTable:
    excluded = {named_column(name, table.names) for name in options.exclude}
    filtered = " ".join(options.node_filter).casefold()
    roles = (options.label, options.name, earlier.name_column if earlier else None)
    as_written = {named_column(name, table.names) for name in roles}
    as_written |= {
        name for name in table.names if column_names.plain(name) in (*LABEL_NAMES, "name")
    }
    if options.include:
        included = {named_column(name, table.names) for name in options.include}
        excluded |= set(table.names) - included
    # A column that will be dropped is not read, so that nothing in it can cause an error.
    dropped = {n for n in excluded - as_written if n and column_names.plain(n) not in filtered}
    skipped = [table.names[place] for place in others if table.names[place] in dropped]
    untyped = as_written | dropped
    texts = [place for place in others if table.names[place] in as_written]
    typed = [place for place in others if table.names[place] not in untyped]
    as_text = sorted({key, *others} - set(typed))
    loaded = load_table(table, sorted([key, *others]), as_text, options.runner, _NODE_BYTES)
    columns = dict(zip(typed, loaded.columns(typed), strict=True))
    columns |= {place: loaded.as_written(place) for place in texts}
    named = {table.names[place]: columns[place] for place in others if place in columns}
    ids = loaded.ids(key)
    return NodeTable(table.where, ids, named, table.names[key], skipped=skipped, notes=table.notes)


def _read_by_position(table: RawTable, edges: EdgeList, side: str | None) -> NodeTable:
    """Row i is node i, as in the Open Graph Benchmark's files."""
    places, file_name = list(range(len(table.names))), base_name(table.where)
    is_labels = len(places) == 1 and any(word in file_name for word in LABEL_FILE_WORDS)
    loaded = load_table(table, places, places if is_labels else [], None)
    values = [loaded.as_written(0)] if is_labels else loaded.columns(places)
    ids = row_ids(table.where, values[0].shape[0], edges, side)
    names = ["label"] if is_labels else table.names
    nodes = NodeTable(table.where, ids, dict(zip(names, values, strict=True)))
    nodes.notes.append(f"{table.where} has no ids, so its first row was read as node {ids[0]}.")
    return nodes


def _long_columns(table: RawTable, others: list[int]) -> list[int]:
    """The feature column and any value column, if the table has a row for each pair."""
    stems = {column_names.stem(table.names[place]): place for place in others}
    if "feature" in stems and "value" in stems:
        return [stems["feature"], stems["value"]]
    features, values = (
        [stems[n] for n in usual if n in stems] for usual in (_FEATURE_NAMES, _VALUE_NAMES)
    )
    return features + values if len(features) == 1 and 1 + len(values) == len(others) <= 2 else []


def _read_long(table: RawTable, key: int, others: list[int]) -> NodeTable:
    loaded = load_table(table, sorted([key, *others]), [key, others[0]], None)
    owners, tokens = loaded.ids(key), loaded.ids(others[0])
    values = loaded.columns(others[1:])[0] if others[1:] else np.ones(len(owners))
    if isinstance(values, Tokens) or not is_number(values) or not np.isfinite(values).all():
        raise InputError(
            f"{table.where}: every {table.names[others[1]]!r} must be a finite number."
        )
    ids = sorted_ids(owners)
    counts = count_tokens(IdIndex(ids).find(owners), tokens, values, len(ids))
    return NodeTable(table.where, ids, {"features": counts}, table.names[key])
