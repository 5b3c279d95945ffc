"""Finds the keys that a store does not declare, from the columns' names and values."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from nodebits.io.reading.column_names import kinds_of_ends, usual_ends
from nodebits.io.reading.parsing.layout import looks_numeric
from nodebits.io.reading.relational.design import naming
from nodebits.io.reading.relational.stores.source_tables import EMPTY_WORDS, ForeignKey, SourceTable

_HEAD_ROWS, _SAMPLE_VALUES = 20_000, 1000
_SOME, _NEARLY_ALL = 0.25, 0.9  # shares of a column's values that another table has as keys
_FEWEST_TEXTS = 3
_KEY_TYPE = re.compile(r"VARCHAR|UUID|BLOB|DOUBLE|FLOAT|\w*INT|U?INTEGER|DECIMAL\(.*\)|\"NULL\"")
_NODE_TABLES = {"node", "vertex", "entity"}


@dataclass
class Findings:
    doubts: list[tuple[SourceTable, str, list[SourceTable]]] = field(default_factory=list)
    """A table, its column, and the tables that the column may point to."""
    inferred: list[str] = field(default_factory=list)
    """The foreign keys whose names alone do not show where they point."""


def infer_keys(tables: list[SourceTable]) -> Findings:
    """Fill in the tables' keys. Beside declared foreign keys, only plain ones are added."""
    is_declared = any(table.foreign_keys for table in tables)
    for table in tables:
        if not table.key and table.relation_name is None:
            table.key = _own_key(table, tables)
    parents = [table for table in tables if len(table.key) == 1]
    findings = Findings()
    for table in (table for table in tables if table.relation_name is None):
        taken = {name.casefold() for key in table.foreign_keys for name in key.columns}
        for place, name in enumerate(table.names):
            if name.casefold() in taken or not _could_hold_keys(table, place):
                continue
            found, is_sure = _Column(table, name).parents(parents, only_plain=is_declared)
            if is_sure:
                table.foreign_keys.append(ForeignKey([name], found[0].name, []))
                if not naming.closeness(name, found[0].name, found[0].key[0]):
                    findings.inferred.append(f"{table.name}.{name} to {found[0].name}")
            elif found and not is_declared:
                findings.doubts.append((table, name, found))
    return findings


def end_columns(table: SourceTable) -> list[str]:
    """The two columns that are named as an edge's ends, if the table has such."""
    places = usual_ends(table.names) if table.has_header else (0, 1)
    if places is None and {"edges", "edgelist"} & set(naming.words(table.name)):
        first = int(naming.compact(table.names[0]) in ("id", "edgeid"))
        places = first, first + 1
    return [table.names[place] for place in places or () if place < len(table.names)]


def is_unique(table: SourceTable, names: list[str]) -> bool:
    """Whether every row has a value there that no other has."""
    count = table.value(f"SELECT count(DISTINCT {table.id_text(names)}) FROM {table.view}")
    return count == table.row_count


def _could_hold_keys(table: SourceTable, place: int) -> bool:
    return _KEY_TYPE.fullmatch(table.types[place]) is not None


def _own_key(table: SourceTable, tables: list[SourceTable]) -> list[str]:
    """A column named id or after the table, or else a first column whose values all differ."""
    if not table.has_header:
        return []
    nouns = naming.table_nouns(table.name)
    named = [name for name in table.names if naming.compact(name) == "id"]
    named += [name for name in table.names if naming.key_stem(name) in nouns]
    first = table.names[0]
    if sure := [name for name in named if naming.is_named_as_id(name)]:
        return sure[:1]
    has_two_ids = len(table.names) > 1 and all(map(naming.is_named_as_id, table.names[:2]))
    is_own = naming.subject(first) in naming.compact(table.name)
    others = (naming.table_nouns(other.name) for other in tables if other is not table)
    is_foreign = any(naming.subject(first) in nouns for nouns in others)
    is_end = table.holds_edges or first in end_columns(table) or (has_two_ids and not is_own)
    if not is_end and not is_foreign:
        named.insert(0, first)
    usable = (name for name in named if _could_hold_keys(table, table.names.index(name)))
    return next(([name] for name in usable if is_unique(table, [name])), [])


@dataclass
class _Column:
    """A column that may be a foreign key."""

    table: SourceTable
    name: str

    def parents(
        self, tables: list[SourceTable], only_plain: bool
    ) -> tuple[list[SourceTable], bool]:
        """The tables that it may point to, and whether it surely points to the first."""
        is_own_key = self.table.key == [self.name]
        if is_own_key:
            tables = [table for table in tables if table is not self.table]
        by_name = self._closest_by_name(tables)
        if is_own_key:  # a table that extends another, such as profiles(user_id)
            stem = naming.subject(self.name)
            is_owner = stem in naming.table_nouns(self.table.name)
            by_name = [t for t in by_name if stem in naming.table_nouns(t.name) and not is_owner]
        if by_name:
            is_end = self.name in end_columns(self.table)
            is_key = is_end or naming.key_stem(self.name) is not None
            least = _SOME if is_key and not only_plain else _NEARLY_ALL
            fitting = [table for table in by_name if self.share_in(table) >= least]
            doubtful = by_name if is_end or naming.is_named_as_id(self.name) else []
            return fitting or doubtful, len(fitting) == 1
        return ([], False) if only_plain or is_own_key else self._parents_by_value(tables)

    def _parents_by_value(self, tables: list[SourceTable]) -> tuple[list[SourceTable], bool]:
        roles = naming.role_tables(self.name, self.table.name, [table.name for table in tables])
        is_suggested = roles or naming.is_pointer(self.name) or self.name in end_columns(self.table)
        if not (is_suggested or self._may_hold_words()) or not self.sample:
            return [], False
        fitting = self._fitting([table for table in tables if table.name in roles], _NEARLY_ALL)
        if fitting:
            return fitting, len(fitting) == 1
        texts = sum(not looks_numeric(value) for value in self.sample)
        if self.name in end_columns(self.table) and self._is_end():
            others = [table for table in tables if table is not self.table]
            general = [table for table in others if naming.table_nouns(table.name) & _NODE_TABLES]
            others = general if naming.is_person(self.name) and not texts else others
            fitting = self._fitting(general, _SOME) or self._fitting(others, _SOME)
            return fitting, len(fitting) == 1
        if texts >= (1 if naming.is_named_as_id(self.name) else _FEWEST_TEXTS):
            fitting = self._fitting(tables, _NEARLY_ALL)
            fitting = [table for table in fitting if table is not self.table or not self._is_copy()]
            return fitting, len(fitting) == 1
        if naming.is_pointer(self.name):  # small numbers fit many tables by chance
            fitting = self._fitting(tables, _NEARLY_ALL)
            return fitting, len(fitting) == 1 and len(tables) <= 2
        return [], False

    def _may_hold_words(self) -> bool:
        place = self.table.place(self.name)
        if self.table.types[place] != "VARCHAR":
            return self.table.types[place] in ("UUID", "BLOB")
        head = self.table.first_texts(place)
        return not head or not all(map(looks_numeric, head))

    def _is_copy(self) -> bool:
        """Whether it mostly repeats its row's own key, as a label may."""
        table = self.table
        is_same = f"{table.key_text(self.name)} = {table.id_text(table.key)}"
        return (
            2 * table.value(f"SELECT count(*) FROM {table.view} WHERE {is_same}") > table.row_count
        )

    def _is_end(self) -> bool:
        """False of userId beside movieId: those names say themselves what they are."""
        return kinds_of_ends(*end_columns(self.table)) is None

    def _closest_by_name(self, tables: list[SourceTable]) -> list[SourceTable]:
        scores = [naming.closeness(self.name, table.name, table.key[0]) for table in tables]
        best = max([*scores, 1])
        found = [table for table, score in zip(tables, scores, strict=True) if score == best]
        owners = [t for t in found if naming.subject(self.name) in naming.table_nouns(t.name)]
        return owners or found

    def _fitting(self, tables: list[SourceTable], least: float) -> list[SourceTable]:
        """Those that have at least this share of the values, and nearly as many as any."""
        shares = list(map(self.share_in, tables))
        least = max(least, _NEARLY_ALL * max(shares, default=0))
        return [table for table, share in zip(tables, shares, strict=True) if share >= least]

    @cached_property
    def sample(self) -> list[str]:
        cell = self.table.key_text(self.name)
        filled = f"SELECT {cell} AS id FROM {self.table.view} WHERE {cell} NOT IN {EMPTY_WORDS}"
        query = f"""SELECT id FROM (SELECT DISTINCT id FROM ({filled} LIMIT {_HEAD_ROWS}))
            ORDER BY hash(id) LIMIT {_SAMPLE_VALUES}"""
        return [value for (value,) in self.table.database.run(query).fetchall()]

    def share_in(self, parent: SourceTable) -> float:
        """The share of the column's values that are keys of ``parent``. 1 if it has none."""
        if not self.sample:
            return 1.0
        has_numbers = "INT" in parent.types[parent.place(parent.key[0])]
        if has_numbers and not any(value.lstrip("-").isdecimal() for value in self.sample):
            return 0.0
        if parent.row_count <= _HEAD_ROWS:
            return len(parent.key_values.intersection(self.sample)) / len(self.sample)
        key = parent.id_text(parent.key)
        query = (
            f"SELECT count(DISTINCT {key}) FROM {parent.view} WHERE {key} IN (SELECT unnest($ids))"
        )
        return parent.database.run(query, ids=self.sample).fetchall()[0][0] / len(self.sample)
