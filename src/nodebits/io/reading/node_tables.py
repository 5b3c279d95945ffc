"""Node tables: one row a node, long node,feature,value tables, and JSON."""

import json
from collections import Counter
from functools import partial
from typing import Any

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.ids import IdIndex, as_ids, sorted_ids
from nodebits.graph.table import column_key, find_column, is_number
from nodebits.io.reading import names
from nodebits.io.reading.chunks import check_read_whole, load_table
from nodebits.io.reading.database import open_database
from nodebits.io.reading.files import File
from nodebits.io.reading.lists import count_tokens
from nodebits.io.reading.parts import NodeTable
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.reading.tables import RawTable, open_typed
from nodebits.io.reading.text_tables import TextTable
from nodebits.io.reading.values import Spelling, type_values

LABEL_NAMES = ("label", "labels", "class", "target")
_NODE_BYTES = 1024  # a row may grow to this while it is projected
_FEATURE_NAMES = ("feature", "attribute", "word", "term", "token")
_VALUE_NAMES = ("value", "val", "count", "weight", "frequency")
_LABEL_FILE_WORDS = ("label", "class", "target", "group", "communit")


def named_column(name: str | None, columns: list[str]) -> str | None:
    try:
        return None if name is None else find_column(name, columns, "")
    except InputError:
        return None


def read_node_table(
    source: Any,
    options: ReadOptions,
    header: bool | None,
    end_names: tuple[str, ...],
    known: IdIndex,
) -> NodeTable:
    where = str(source) if isinstance(source, File) else "The node table"
    with open_database(where, options.runner) as database:
        if isinstance(source, File) and source.format != "parquet":
            table: RawTable = _open_text(
                TextTable(database, source, options, partial(_is_header, options), header), source
            )
        else:
            table = open_typed(
                database, _with_index(source, options, end_names, known), where, options
            )
        if repeated := [name for name, count in Counter(table.names).items() if name and count > 1]:
            raise InputError(f"{where} has more than one column named {repeated[0]!r}. Rename one.")
        key = _find_id(table, options, end_names, known)
        others = [place for place in range(len(table.names)) if place != key and table.names[place]]
        if long := _long_columns(table, others):
            check_read_whole(where, "a long table", options.runner)
            return _read_long(table, key, long)
        nodes = _read_wide(table, key, others, options)
        nodes.unsure = isinstance(table, TextTable) and table.layout.unsure
        return nodes


def _is_header(options: ReadOptions, cells: list[str]) -> bool:
    if names.usual_id(cells[:3]) is not None or names.plain(cells[0]).endswith("_id"):
        return True
    asked = [name for name in (options.id, options.label, options.name) if name]
    return any(column_key(cell) == column_key(name) for cell in cells for name in asked)


def _open_text(table: TextTable, file: File) -> TextTable:
    """Name the columns of a file that has no header, by what its own name says."""
    if table.layout.names is not None:
        return table
    if table.is_ragged:
        table.names, table.rest_of_line = ["id", "text"], True
    elif file.name.endswith(".content") or (
        len(table.names) == 2 and any(word in file.name for word in _LABEL_FILE_WORDS)
    ):
        table.names[-1] = "label"
    table.names[0] = "id"
    return table


def _with_index(
    frame: Any, options: ReadOptions, end_names: tuple[str, ...], known: IdIndex
) -> Any:
    """A pandas frame's index holds the ids, unless a column does."""
    if not hasattr(frame, "reset_index"):
        return frame
    columns = list(map(str, frame.columns))
    if named_column(options.id, columns) is not None or names.usual_id(columns) is not None:
        return frame
    if columns and type(frame.index).__name__ == "RangeIndex" and frame.index.name is None:
        first = frame.iloc[:, 0]
        named_like_edges = set(map(names.stem, columns)) & set(map(names.stem, end_names))
        if named_like_edges or names.plain(columns[0]).endswith("id") or first.dtype.kind == "O":
            return frame
        if first.dtype.kind in "iu" and first.is_unique and not first.hasnans:
            by_column, by_index = (
                np.count_nonzero(known.find(ids) >= 0) for ids in (first, frame.index)
            )
            if by_column >= by_index:
                return frame
    return frame.rename_axis(frame.index.name or "id").reset_index()


def _find_id(
    table: RawTable, options: ReadOptions, end_names: tuple[str, ...], known: IdIndex
) -> int:
    if (asked := named_column(options.id, table.names)) is not None:
        return table.names.index(asked)
    if (usual := names.usual_id(table.names)) is not None:
        return usual
    stems = {names.stem(name) for name in end_names}
    if like_edges := [place for place, name in enumerate(table.names) if names.stem(name) in stems]:
        return like_edges[0]
    if options.id is not None:
        find_column(options.id, table.names, table.where)
    if isinstance(table, TextTable) and not table.names[0] and len(table.names) > 1:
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
    as_written |= {name for name in table.names if names.plain(name) in (*LABEL_NAMES, "name")}
    if options.include:
        included = {named_column(name, table.names) for name in options.include}
        excluded |= set(table.names) - included
    # A column that will be dropped is not read, so that nothing in it can cause an error.
    dropped = {n for n in excluded - as_written if n and names.plain(n) not in filtered}
    skipped = [table.names[place] for place in others if table.names[place] in dropped]
    untyped = as_written | dropped
    texts = [place for place in others if table.names[place] in as_written]
    typed = [place for place in others if table.names[place] not in untyped]
    as_text = sorted({key, *others} - set(typed))
    table = load_table(table, sorted([key, *others]), as_text, options.runner, _NODE_BYTES)
    columns = dict(zip(typed, table.columns(typed), strict=True))
    columns |= {place: table.as_written(place) for place in texts}
    named = {table.names[place]: columns[place] for place in others if place in columns}
    ids = table.ids(key)
    return NodeTable(table.where, ids, named, table.names[key], skipped=skipped, notes=table.notes)


def _long_columns(table: RawTable, others: list[int]) -> list[int]:
    """The feature column and any value column, if the table has a row for each pair."""
    stems = {names.stem(table.names[place]): place for place in others}
    if "feature" in stems and "value" in stems:
        return [stems["feature"], stems["value"]]
    features, values = (
        [stems[n] for n in usual if n in stems] for usual in (_FEATURE_NAMES, _VALUE_NAMES)
    )
    return features + values if len(features) == 1 and 1 + len(values) == len(others) <= 2 else []


def _read_long(table: RawTable, key: int, others: list[int]) -> NodeTable:
    table.load(sorted([key, *others]), [key, others[0]])
    owners, tokens = table.ids(key), table.ids(others[0])
    values: Any = table.columns(others[1:])[0] if others[1:] else np.ones(len(owners))
    if not is_number(values) or not np.isfinite(values).all():
        raise InputError(
            f"{table.where}: every {table.names[others[1]]!r} must be a finite number."
        )
    ids = sorted_ids(owners)
    counts = count_tokens(IdIndex(ids).find(owners), tokens, values, len(ids))
    return NodeTable(table.where, ids, {"features": counts}, table.names[key])


def _distinct_keys(where: str, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    merged = dict(pairs)
    if len(merged) < len(pairs):
        for key, value in pairs:
            if merged[key] != value:
                raise InputError(f"{where} gives {key!r} twice, with different values. Keep one.")
    return merged


def read_json(file: File, options: ReadOptions) -> NodeTable:
    """``{id: [feature, ...]}``, ``{id: {feature: value}}``, ``{id: vector}`` or ``{id: label}``."""
    with file.open_text(options.encoding) as text:
        try:
            content = json.load(text, object_pairs_hook=partial(_distinct_keys, str(file)))
        except RecursionError:
            raise InputError(
                f"{file} is nested too deeply. Features nest two levels deep."
            ) from None
        except json.JSONDecodeError as error:
            raise InputError(f"{file} is not valid JSON: {error}.") from None
    if not isinstance(content, dict) or not content:
        raise InputError(
            f'{file} must map each id to its features, like {{"17": [3, 8], "18": [2]}}.'
        )
    ids, values = as_ids([key.strip() for key in content]), list(content.values())
    spelling = Spelling(str(file), ".", options.date_format)
    if any(word in file.name for word in _LABEL_FILE_WORDS):
        return NodeTable(str(file), ids, {"label": np.array(values, object)})
    records = [value for value in values if isinstance(value, dict)]
    if any(isinstance(item, str | list) for record in records for item in record.values()):
        return table_of_records(
            str(file), ids, [v if isinstance(v, dict) else {} for v in values], options
        )
    return NodeTable(str(file), ids, {"features": type_values(values, "features", spelling)})


def table_of_records(
    where: str, ids: np.ndarray, records: list[dict[Any, Any]], options: ReadOptions
) -> NodeTable:
    """A table from one dictionary of attributes for each node."""
    keys = list(dict.fromkeys(key for record in records for key in record))
    spelling, titles = Spelling(where, ".", options.date_format), list(map(str, keys))
    as_written = {
        named_column(name, titles) for name in (options.label, options.name, *options.exclude)
    }
    columns: dict[str, Any] = {}
    for key, name in zip(keys, titles, strict=True):
        values = [record.get(key) for record in records]
        if name in as_written or names.plain(name) in (*LABEL_NAMES, "name"):
            columns[name] = np.fromiter(values, object, len(values))
        else:
            columns[name] = type_values(values, name, spelling)
    return NodeTable(where, ids, columns)
