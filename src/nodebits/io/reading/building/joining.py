"""Joins node tables by id, into features, labels and names."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp

from nodebits.errors import InputError
from nodebits.graph.core import Features, as_strings
from nodebits.graph.ids import IdIndex, as_text, is_blank, object_array
from nodebits.graph.table import Column, Table, Tokens, find_column, is_text, place_rows
from nodebits.io.reading.column_names import named_column
from nodebits.io.reading.inference.column_roles import find_roles, stays_a_feature, unwanted_columns
from nodebits.io.reading.inference.parts import NodeTable
from nodebits.io.reading.parsing.spelling import Spelling
from nodebits.io.reading.parsing.values import numbers_if_all
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.reading.remembered import TableMemory
from nodebits.runtime.aliases import Matrix
from nodebits.runtime.shards import first_row, gather_rows, prototype

_LARGEST_VALUE = 1e30


def _differs(column: Column | Matrix, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    a, b = (r.counts if isinstance(r, Tokens) else r for r in (column[first], column[second]))
    if sp.issparse(a):
        return np.diff((a != b).indptr) > 0
    return ((a != b) & ((a == a) | (b == b))).reshape(len(first), -1).any(axis=1)


def _rows_of(table: NodeTable, ids: np.ndarray) -> np.ndarray:
    """The table's row for each of ``ids``, or -1. Equal repeats of a row count once."""
    places = IdIndex(ids).find(table.ids)
    rows = np.full(len(ids), -1)
    rows[places] = np.arange(len(places))
    repeats = np.flatnonzero(rows[places] != np.arange(len(places)))
    for name, column in table.columns.items() if len(repeats) else ():
        if len(clashes := repeats[_differs(column, repeats, rows[places[repeats]])]):
            raise InputError(
                f"{table.where}: the id {table.ids[clashes].tolist()[0]!r} has more than one row, "
                f"and they differ in {name!r}. Keep one of them."
            )
    return rows


def _is_empty(column: np.ndarray) -> np.ndarray:
    return column == np.array(None) if column.dtype == object else column != column


def _merged(old: Column | Matrix, new: Column | Matrix) -> np.ndarray | None:
    """One column from two of the same name, unless they disagree."""
    if not all(isinstance(prototype(c), np.ndarray) for c in (old, new)) or old.shape != new.shape:
        return None
    old, new = gather_rows(old), gather_rows(new)
    if is_text(old) != is_text(new):
        old, new = (
            object_array(None if is_blank(v) else as_text(v) for v in c) for c in (old, new)
        )
    empty = _is_empty(old)
    return None if np.any(~empty & ~_is_empty(new) & (old != new)) else np.where(empty, new, old)


def _label_values(table: NodeTable, name: str, column: np.ndarray) -> np.ndarray:
    """Labels that are all numbers become numbers, unless an earlier table's were text."""
    forms = table.earlier.forms_of([name]) if table.earlier else {}
    spelling = Spelling(table.where, table.memory.decimal, forms=forms)
    values = numbers_if_all(column, name, spelling)
    table.memory.forms |= spelling.forms
    return values


@dataclass
class JoinedColumns:
    """Every node table's columns, in the order of ``ids``."""

    ids: np.ndarray
    options: ReadOptions
    columns: dict[str, Column | Matrix] = field(default_factory=dict)
    roles: dict[str, np.ndarray] = field(default_factory=dict)
    """The "label" and "name" columns."""
    role_names: dict[str, str] = field(default_factory=dict)
    listings: list[tuple[list[str], np.ndarray]] = field(default_factory=list)
    """Each table's features and roles, and the nodes that it lists."""
    tables: list[TableMemory] = field(default_factory=list)
    not_features: list[str] = field(default_factory=list)
    matrix: str | None = None
    seen: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.listed = np.zeros(len(self.ids), bool)
        """Which nodes some table has a row for."""

    def add(self, table: NodeTable) -> None:
        rows = _rows_of(table, self.ids)
        self.listed |= rows >= 0
        self.seen += [
            name
            for name in (table.id_name, *table.columns, *table.skipped)
            if name not in self.seen
        ]
        self.notes += table.notes
        columns = dict(table.columns)
        roles = find_roles(table, self.options, self._earlier_roles(table))
        for role, name in roles.items():
            self._add_role(table, role, name, rows)
        caption = roles.get("name")
        is_feature = caption is not None and stays_a_feature(table, caption, self.options)
        table.memory.kind, table.memory.name_column = table.kind, caption
        table.memory.name_is_feature, added = is_feature, list(roles)
        self.tables.append(table.memory)
        unwanted = unwanted_columns(table, self.options, list(roles.values()))
        self.notes += [
            f"Not used as features ({why}): {', '.join(n)}." for why, n in unwanted.items()
        ]
        for name in itertools.chain(roles.values(), *unwanted.values()):
            if not (is_feature and name == caption):
                columns.pop(name, None)
            elif not is_text(columns[name]):  # titles such as 1984
                columns[name] = as_strings(gather_rows(columns[name]), len(table.ids), "names")
        self.not_features += table.not_features
        if columns:
            refuse_infinity(table, Table(columns))
            for name, column in place_rows(Table(columns), rows).columns.items():
                added.append(self._add_feature(table, name, column))
        described = True if table.described is None else table.described[rows]
        self.listings.append((added, (rows >= 0) & described))

    def _earlier_roles(self, table: NodeTable) -> dict[str, str]:
        """Other tables' choices. Each kind of node may have its own column of names."""
        roles = dict(self.role_names)
        if not self.options.old_rules:
            roles.pop("name", None)
            for other in self.tables:
                if other.kind == table.kind and other.name_column and not other.name_is_feature:
                    roles["name"] = other.name_column
        return roles

    def _add_role(self, table: NodeTable, role: str, name: str, rows: np.ndarray) -> None:
        column = table.ids if name == table.id_name else gather_rows(table.columns[name])
        if role == "label" and is_text(column) and not self.options.old_rules:
            column = _label_values(table, name, column)
        is_matrix = column.ndim == 2 and (rows < 0).any()
        placed = place_rows(column.astype(np.float32) if is_matrix else column, rows)
        merged = _merged(self.roles[role], placed) if role in self.roles else placed
        if merged is None and role == "name" and any(t.name_is_feature for t in self.tables):
            merged = np.where(_is_empty(placed), self.roles[role], placed)  # a name beats a title
        if merged is None:
            raise InputError(
                f"{table.where} and an earlier table give a node different {role}s in {name!r}."
            )
        self.roles[role], self.role_names[role] = merged, name

    @property
    def _titles(self) -> set[str | None]:
        return {table.name_column for table in self.tables if table.name_is_feature}

    @property
    def lasting_roles(self) -> dict[str, str]:
        """The roles as options. A title is remembered with its table: others may have one too."""
        return {role: name for role, name in self.role_names.items() if name not in self._titles}

    def _add_feature(self, table: NodeTable, name: str, column: Column | Matrix) -> str:
        unnamed = name in ("features", "text") or name.startswith("column_")
        name = f"{table.kind}.{name}" if table.kind else name
        if name in self.columns and (merged := _merged(self.columns[name], column)) is not None:
            column = merged
        elif name in self.columns and unnamed:
            name = f"{name}_{len(self.columns) + 1}"
        elif name in self.columns:
            raise InputError(
                f"{table.where} and an earlier table disagree in column {name!r}. Rename one."
            )
        self.columns[name] = column
        self.matrix = name if table.is_matrix else self.matrix
        return name

    def features(self) -> Features:
        """The columns that the options keep, once the label and the name have been checked."""
        options = self.options
        for role in ("label", "name"):
            if (asked := getattr(options, role)) and role not in self.roles and not options.later:
                if not self.seen:
                    raise InputError(f"--{role} needs a node table, given with --nodes.")
                find_column(asked, self.seen, "The node table")
            if role in self.roles:
                self.notes.append(
                    f"{role.capitalize()}s: column {self.role_names[role]!r} "
                    f"({'also' if self.role_names[role] in self._titles else 'not'} a feature)."
                )
        columns = dict(self.columns)
        if options.include:
            columns = {name: columns[name] for name in self._matching(options.include)}
        for name in (*self._matching(options.exclude), *self.not_features):
            columns.pop(name, None)
        if list(columns) == [self.matrix]:
            return columns[self.matrix or ""]
        columns = {
            n: Tokens(c, np.arange(c.shape[1])) if sp.issparse(c) else c for n, c in columns.items()
        }
        return Table(columns) if columns else None

    def _is_exact(self, name: str) -> bool:
        """Whether a column has just this name, and no kind's name before it."""
        has_kinds = any(table.kind for table in self.tables)
        return name in self.columns or (name in self.seen and not has_kinds)

    def _matching(self, wanted: Sequence[str]) -> list[str]:
        for name in () if self.options.later else wanted:
            if not any(named_column(name, [column]) for column in self.columns):
                find_column(name, self.seen, "The node table")
        # A name that fits one column exactly means no other, such as "a" beside "A".
        loose = [name for name in wanted if not self._is_exact(name)]
        return [
            column
            for column in self.columns
            if column in wanted or any(named_column(name, [column]) for name in loose)
        ]


def _too_large(column: Column | Matrix) -> np.ndarray:
    """The rows that hold such a value."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        extremes = (f.reduce(column, axis=None, initial=0) for f in (np.fmin, np.fmax))
        if max(map(abs, extremes)) > _LARGEST_VALUE:
            return np.nonzero(np.abs(column) > _LARGEST_VALUE)[0]
    return np.arange(0)


def _has_too_large(features: Table) -> np.ndarray:
    found = np.zeros(features.shape[0], bool)
    for column in features.columns.values():
        found[_too_large(column)] = True
    return found


def refuse_infinity(table: NodeTable, features: Table) -> None:
    if not table.is_matrix and (row := first_row(_has_too_large, features)) is not None:
        cells = features[np.array([row])].columns
        name = next(name for name, cell in cells.items() if len(_too_large(cell)))
        raise InputError(
            f"{table.where}: column {name!r} is infinite or above 1e30 for the id "
            f"{table.ids[[row]].tolist()[0]!r}. Correct or empty that cell."
        )
