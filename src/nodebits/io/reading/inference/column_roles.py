"""Finds a node table's label and name, and the other columns that must not become features."""

import numpy as np

from nodebits.graph.ids import as_text, is_blank
from nodebits.graph.table import Tokens, is_text
from nodebits.io.reading import column_names
from nodebits.io.reading.column_names import LABEL_NAMES, named_column
from nodebits.io.reading.inference.parts import NodeTable
from nodebits.io.reading.read_options import ReadOptions

_COLOURS = ({"r", "g", "b"}, {"color"}, {"colour"})
_DRAWING = {"x", "y", "z", "r", "g", "b", "color", "colour", "size"}
_NAME_SAMPLE = 100_000
_NAME_LIKE = 0.8  # the share of distinct values above which a column names its nodes


def find_roles(table: NodeTable, options: ReadOptions, earlier: dict[str, str]) -> dict[str, str]:
    """The columns that are the "label" and the "name". ``earlier`` has other tables' choices."""
    available = list(table.columns)
    asked = {"label": named_column(options.label, available)}
    asked["name"] = named_column(options.name, [table.id_name, *available])
    roles = {role: name for role, name in asked.items() if name is not None}
    if table.earlier is not None:
        if name := named_column(table.earlier.name_column, available):
            roles.setdefault("name", name)
        # A few rows say little about a column, so one that was seen before keeps its role.
        available = [n for n in available if table.is_matrix or not table.earlier.shared_names([n])]
    elif options.later and not table.is_matrix:
        return roles
    mentioned = (named_column(name, available) for name in (*options.include, *options.exclude))
    taken = {*roles.values(), *mentioned}
    for name in available:
        role = None if name in taken else _usual_role(table, name)
        if role and getattr(options, role) is None and earlier.get(role, name) == name:
            roles.setdefault(role, name)
    if "name" not in {*roles, *earlier} and options.name is None and not options.old_rules:
        titles = (name for name in available if _is_title(name) and name not in taken)
        if title := next((name for name in titles if _names_nodes(table, name)), None):
            roles["name"] = title
    return roles


def _is_title(name: str) -> bool:
    return column_names.words(name)[-1:] == ["title"]


def stays_a_feature(table: NodeTable, name: str, options: ReadOptions) -> bool:
    """Whether the column of names also describes the nodes, as the words of a title do."""
    if table.earlier is not None and table.earlier.shared_names([name]):
        return table.earlier.name_is_feature
    if options.old_rules or not _is_title(name) or name not in table.columns:
        return False
    column = table.columns[name]
    some = column[np.arange(min(column.shape[0], 1000))]
    is_words = isinstance(some, np.ndarray) and any(" " in str(title) for title in some)
    return options.name is None or is_words


def unwanted_columns(
    table: NodeTable, options: ReadOptions, roles: list[str]
) -> dict[str, list[str]]:
    """By reason. The columns that the options drop go later, after any filter."""
    if options.later:
        return {}
    kept = {*roles, *(named_column(name, list(table.columns)) for name in options.include)}
    free = {name: column_names.plain(name) for name in table.columns if name not in kept}
    present = {*free.values(), *map(column_names.plain, table.skipped)}
    coloured = any(colour <= present for colour in _COLOURS)
    drawn = coloured and ({"x", "y"} <= present or _COLOURS[0] <= present)
    reasons = {
        "drawing": [name for name, plain in free.items() if drawn and plain in _DRAWING],
        "a name or label": [name for name in free if _usual_role(table, name)],
    }
    return {reason: columns for reason, columns in reasons.items() if columns}


def _usual_role(table: NodeTable, name: str) -> str | None:
    plain = "" if name[0] in "~:" else column_names.plain(name)  # ~label is a node's type
    if (plain in LABEL_NAMES or plain.split("_")[-1] == "name") and _names_nodes(table, name):
        return "name"
    return "label" if plain in LABEL_NAMES else None


def _names_nodes(table: NodeTable, name: str) -> bool:
    """Whether the values are nearly all different, as names are and classes are not."""
    column, plain = table.columns[name], column_names.plain(name)
    if table.is_matrix or isinstance(column, Tokens):
        return False
    if not (is_text(column) or getattr(column, "dtype", None) == np.int64):
        return False
    if plain != "label" and plain in (*LABEL_NAMES, "name"):
        return plain == "name"
    sample = column[np.arange(0, len(column), len(column) // _NAME_SAMPLE + 1)]
    values = [as_text(value) for value in sample if not is_blank(value)]
    is_enough = len(values) >= 5 or table.label_is_caption
    return len(set(values)) > _NAME_LIKE * len(values) and (plain != "label" or is_enough)
