"""Proposes a schema: rows become nodes, foreign keys edges, and junction tables relations."""

import re
from dataclasses import replace

from nodebits.errors import InputError
from nodebits.io.reading.column_names import (
    LABEL_NAMES,
    kinds_of_ends,
    may_be_two_kinds,
    plain,
    stem,
)
from nodebits.io.reading.inference.further_columns import (
    MOST_SUMMARISED,
    are_numbers,
    may_be_quantity,
    names_relations,
    usual_relation,
)
from nodebits.io.reading.relational.design import naming
from nodebits.io.reading.relational.design.keys import end_columns, infer_keys, is_unique
from nodebits.io.reading.relational.design.schemas import Doubt, Kind, Link, LinkEnd, Schema
from nodebits.io.reading.relational.stores.source_tables import EMPTY_WORDS, ForeignKey, SourceTable

_ANY_KIND = "node"
_QUANTITY_TYPE = re.compile(r"\w*INT|U?INTEGER|FLOAT|DOUBLE|BOOLEAN|DECIMAL\(.*\)|DATE|TIMESTAMP.*")


def discover(tables: list[SourceTable]) -> Schema:
    tables = [table for table in tables if not table.is_view]
    findings = infer_keys(tables)
    design = _Design(tables)
    for table in tables:
        in_doubt = [column for owner, column, _ in findings.doubts if owner is table]
        design.add(table, in_doubt)
    schema = design.schema
    schema.kinds = dict(sorted(schema.kinds.items()))
    if findings.inferred:
        schema.notes.append(f"Keys found from their values: {', '.join(findings.inferred)}.")
    for table, column, parents in findings.doubts:
        links = [design.key_link(table, ForeignKey([column], p.name, [])) for p in parents]
        choices = {f"{name}_{link.target.kind}": link for name, link in links}
        names = " or ".join(repr(parent.name) for parent in parents)
        question = f"Does column {column!r} of {table.name!r} point to {names}?"
        schema.doubts.append(Doubt(question, choices))
    return schema


class _Design:
    def __init__(self, tables: list[SourceTable]) -> None:
        self.schema = Schema({}, {})
        self.tables: dict[str, SourceTable] = {}
        for table in tables:
            if (other := self.tables.setdefault(naming.kind_name(table.name), table)) is not table:
                raise InputError(
                    f"{other.where} and {table.where} have different columns and would both be "
                    f"named {naming.kind_name(table.name)!r}. Rename one."
                )
        self.referred_to = {naming.kind_name(key.table) for t in tables for key in t.foreign_keys}

    def add(self, table: SourceTable, in_doubt: list[str]) -> None:
        own = naming.kind_name(table.name)
        keys = self._usable_keys(table)
        ends = None if own in self.referred_to or in_doubt else self._junction_ends(table, keys)
        if ends is not None:
            alike = [t for t in self.tables.values() if t.relation_name == table.relation_name]
            is_only = table.relation_name is not None and len(alike) == 1
            name = naming.kind_name(table.relation_name or "") if is_only else own
            self._add_link(name, _junction(table, *ends))
            return
        used = {table.place(name) for key in keys for name in key.columns}
        others = [name for place, name in enumerate(table.names) if place not in used]
        key = table.key
        if not key and len(keys) == 1 and is_unique(table, keys[0].columns):
            key = keys[0].columns
        label = next((name for name in others if _is_label(table, name)), "")
        names = naming.name_columns(table.name, others)
        names = names or [name for name in others if plain(name) == "label" and not label]
        is_open = own in self.schema.kinds and self.schema.kinds[own].add_missing
        self.schema.kinds[own] = Kind(table.name, key, names, label, add_missing=is_open)
        for foreign in keys:
            self._add_link(*self.key_link(table, foreign))

    def _usable_keys(self, table: SourceTable) -> list[ForeignKey]:
        """In the order of the columns, which is the same in every store."""
        keys = []
        for key in sorted(table.foreign_keys, key=lambda key: table.place(key.columns[0])):
            if table.relation_name is None and naming.kind_name(key.table) not in self.tables:
                self.schema.notes.append(f"{table.name} points to {key.table}, which is missing.")
            elif key not in keys:
                keys.append(key)
        return keys

    def _add_link(self, name: str, link: Link) -> None:
        while name in self.schema.links:
            name += "_"
        self.schema.links[name] = link

    def key_link(self, table: SourceTable, key: ForeignKey) -> tuple[str, Link]:
        own, target = naming.kind_name(table.name), self._end(key)
        about = naming.subject(key.columns[0]) if len(key.columns) == 1 else target.kind
        return f"{own}_{about}", Link(table.name, LinkEnd(own), target)

    def _end(self, key: ForeignKey) -> LinkEnd:
        """With its columns in the order of the other table's key, if that is what they match."""
        kind = naming.kind_name(key.table)
        if (parent := self.tables.get(kind)) is None:
            self.schema.kinds.setdefault(kind, Kind())
            return LinkEnd(kind, key.columns)
        theirs, wanted = (list(map(parent.place, names)) for names in (key.references, parent.key))
        if sorted(theirs) == sorted(wanted):
            return LinkEnd(kind, [key.columns[theirs.index(place)] for place in wanted])
        return LinkEnd(kind, key.columns, key.references)

    def _junction_ends(self, table: SourceTable, keys: list[ForeignKey]) -> list[LinkEnd] | None:
        """The two ends, if each row does no more than join two nodes."""
        named = end_columns(table)
        is_edge_file = bool(named) and table.is_file and kinds_of_ends(*named) is None
        if len(keys) < 2 and table.is_file:
            keys = self._with_unlisted_kinds(table, keys)
        if len(keys) != 2 or not (is_edge_file or _only_joins(table, keys)):
            return None
        if [key.columns for key in keys] == [[name] for name in reversed(named)]:
            keys = keys[::-1]
        ends = list(map(self._end, keys))
        for end in (
            ends if is_edge_file or table.holds_edges else ()
        ):  # as a single edge file is read
            self.schema.kinds.setdefault(end.kind, Kind()).add_missing = end.kind in self.tables
        return ends

    def _with_unlisted_kinds(self, table: SourceTable, keys: list[ForeignKey]) -> list[ForeignKey]:
        """An edge file's ends need no table: userId beside movieId names users."""
        free = [name for name in table.names if [name] != table.key]
        columns = end_columns(table) or list(filter(naming.is_named_as_id, free))
        if table.holds_edges and not table.key:
            columns = columns if len(columns) == 2 else free[:2]
        known = {key.columns[0]: key for key in keys}
        if len(columns) != 2 or not set(known) <= set(columns):
            return keys
        if table.key and not naming.sounds_like_relation(table.name, []) and not table.holds_edges:
            return keys
        kinds = [re.sub(r"\d+$|_[a-z]$", "", naming.kind_name(stem(name))) for name in columns]
        is_general = columns == end_columns(table) and not may_be_two_kinds(*columns)
        is_one_kind = is_general and not kinds_of_ends(*columns)
        if is_one_kind:
            shared = kinds[0] if kinds[0] in ("user", "person") else _ANY_KIND
            kinds = [keys[0].table if keys else shared] * 2
        return [known.get(n) or ForeignKey([n], k, []) for n, k in zip(columns, kinds, strict=True)]


def _only_joins(table: SourceTable, keys: list[ForeignKey]) -> bool:
    """A table with an id of its own is a kind of node, unless it has nothing else to say."""
    joining = {table.place(name) for key in keys for name in key.columns}
    own = set(map(table.place, table.key))
    if not own or own & joining or table.holds_edges:
        return True
    rest = [place for place in range(len(table.names)) if place not in joining | own]
    if rest and not naming.sounds_like_relation(table.name, [key.table for key in keys]):
        return False
    relation = usual_relation(table.names)
    if not all(_is_quantity(table, place) or table.names[place] == relation for place in rest):
        return False
    cells = (f"coalesce({table.id_text(key.columns)} IN {EMPTY_WORDS}, true)" for key in keys)
    return not table.value(f"SELECT count(*) FROM {table.view} WHERE {' OR '.join(cells)}")


def _is_quantity(table: SourceTable, place: int) -> bool:
    if table.types[place] != "VARCHAR":
        return _QUANTITY_TYPE.fullmatch(table.types[place]) is not None
    return are_numbers(table.first_texts(place), table.names[place], table.spelling)


def _is_label(table: SourceTable, name: str) -> bool:
    """A column named label whose values nearly all differ holds names."""
    if plain(name) not in LABEL_NAMES or name in table.key:
        return False
    distinct = table.value(f"SELECT count(DISTINCT c{table.place(name)}) FROM {table.view}")
    return plain(name) != "label" or distinct <= max(0.8 * table.row_count, 4)


def _junction(table: SourceTable, source: LinkEnd, target: LinkEnd) -> Link:
    taken = set(
        map(
            table.place,
            [
                *source.columns,
                *target.columns,
            ],
        )
    )
    taken |= {table.place(table.key[0])} if len(table.key) == 1 else set()
    rest = [name for place, name in enumerate(table.names) if place not in taken]
    link = Link(table.name, source, target, (table.relation_name or "").lower())
    link.weight = next((name for name in rest if plain(name) in ("weight", "weights")), "")
    if (column := usual_relation(rest)) is not None and table.relation_name is None:
        count = table.value(f"SELECT count(DISTINCT c{table.place(column)}) FROM {table.view}")
        link.relation_column = column if names_relations(column, count, table.row_count) else ""
    numbers = (n for n in rest if may_be_quantity(n) and _is_quantity(table, table.place(n)))
    return replace(link, summarise=list(numbers)[:MOST_SUMMARISED])
