"""Node tables: one row a node, or long node,feature,value tables."""

from collections import Counter

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.ids import IdIndex, sorted_ids
from nodebits.graph.table import Tokens, column_key, find_column, is_number
from nodebits.io.reading import column_names
from nodebits.io.reading.column_names import LABEL_FILE_WORDS, LABEL_NAMES, named_column
from nodebits.io.reading.files import base_name
from nodebits.io.reading.inference.parts import EdgeList, NodeTable
from nodebits.io.reading.parsing.chunks import check_read_whole
from nodebits.io.reading.parsing.lists import count_tokens
from nodebits.io.reading.parsing.loaded_table import load_table
from nodebits.io.reading.parsing.raw_table import RawTable
from nodebits.io.reading.read_options import ReadOptions

_NODE_BYTES = 1024  # a row may grow to this while it is projected
_FEATURE_NAMES = ("feature", "attribute", "word", "term", "token")
_VALUE_NAMES = ("value", "val", "count", "weight", "frequency")


def table_of_rows(table: RawTable, options: ReadOptions, edges: EdgeList) -> NodeTable:
    """Find the ids, and load the other columns."""
    if not table.has_header:
        _name_columns(table)
    if repeated := [name for name, count in Counter(table.names).items() if name and count > 1]:
        raise InputError(
            f"{table.where} has more than one column named {repeated[0]!r}. Rename one."
        )
    key = _find_id(table, options, edges.end_names or (), edges.index)
    others = [place for place in range(len(table.names)) if place != key and table.names[place]]
    if long := _long_columns(table, others):
        check_read_whole(table.where, "a long table", options.runner)
        return _read_long(table, key, long)
    nodes = _read_wide(table, key, others, options)
    nodes.unsure = table.layout is not None and table.layout.unsure
    return nodes


def is_node_header(options: ReadOptions, cells: list[str]) -> bool:
    if column_names.usual_id(cells[:3]) is not None or column_names.plain(cells[0]).endswith("_id"):
        return True
    asked = [name for name in (options.id, options.label, options.name) if name]
    return any(column_key(cell) == column_key(name) for cell in cells for name in asked)


def _name_columns(table: RawTable) -> None:
    """Name the columns of a file that has no header, by what its own name says."""
    file_name = base_name(table.where)
    if table.is_ragged:
        table.names, table.rest_of_line = ["id", "text"], True
    elif file_name.endswith(".content") or (
        len(table.names) == 2 and any(word in file_name for word in LABEL_FILE_WORDS)
    ):
        table.names[-1] = "label"
    table.names[0] = "id"


def _find_id(
    table: RawTable, options: ReadOptions, end_names: tuple[str, ...], known: IdIndex
) -> int:
    if (asked := named_column(options.id, table.names)) is not None:
        return table.names.index(asked)
    if (usual := column_names.usual_id(table.names)) is not None:
        return usual
    stems = {column_names.stem(name) for name in end_names}
    if like_edges := [
        place for place, name in enumerate(table.names) if column_names.stem(name) in stems
    ]:
        return like_edges[0]
    if options.id is not None:
        find_column(options.id, table.names, table.where)
    if table.layout is not None and not table.names[0] and len(table.names) > 1:
        # A saved index is either the ids or just the row numbers.
        cells = [
            {row[place] for row in table.layout.rows if row[place : place + 1] > [""]}
            for place in (0, 1)
        ]
        return int(np.argmax([np.count_nonzero(known.find(column) >= 0) for column in cells]))
    return 0


def _read_wide(table: RawTable, key: int, others: list[int], options: ReadOptions) -> NodeTable:
    excluded = {named_column(name, table.names) for name in options.exclude}
    filtered = " ".join(options.node_filter).casefold()
    as_written = {named_column(name, table.names) for name in (options.label, options.name)}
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
