"""Applies the options of ``read_graph``, such as --label and --exclude, to a schema."""

from collections.abc import Mapping, Sequence
from copy import deepcopy

from nodebits.errors import InputError
from nodebits.graph.filters import Condition
from nodebits.graph.table import column_key
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.reading.relational.design import naming
from nodebits.io.reading.relational.design.schemas import Link, Schema
from nodebits.io.reading.relational.stores.source_tables import SourceTable


def column_named(wanted: str, owner: str, table: SourceTable) -> str | None:
    """The table's column that ``wanted`` names, alone or as in "track.Composer"."""
    prefixes = ("", f"{owner}.", f"{table.name}.")
    spellings = ((name, prefix + name) for name in table.names for prefix in prefixes)
    return next((name for name, full in spellings if column_key(full) == column_key(wanted)), None)


def with_options(given: Schema, tables: Mapping[str, SourceTable], options: ReadOptions) -> Schema:
    """``tables`` are by the names that the schema uses. A later part may lack some."""
    choices = _Choices(deepcopy(given), tables, options.later)
    if options.label is not None:
        choices.label(options.label)
    if options.name is not None:
        for kind, column in choices.node_columns(options.name, "--name").items():
            choices.schema.kinds[kind].name = [column]
    for name in options.exclude:
        choices.exclude(name)
    if options.include:
        choices.include(options.include)
    choices.edge_columns(options)
    return choices.schema


class _Choices:
    def __init__(self, schema: Schema, tables: Mapping[str, SourceTable], is_later: bool) -> None:
        self.schema, self.tables, self.is_later = schema, tables, is_later

    def _found(self, wanted: str, owners: Mapping[str, str]) -> dict[str, str]:
        """``owners`` gives the table of each kind or relation."""
        present = {owner: self.tables[t] for owner, t in owners.items() if t in self.tables}
        found = {owner: column_named(wanted, owner, table) for owner, table in present.items()}
        return {owner: column for owner, column in found.items() if column is not None}

    def node_columns(self, wanted: str, flag: str | None = None) -> dict[str, str]:
        """By kind. With a ``flag``, there must be one."""
        found = self._found(wanted, {name: kind.table for name, kind in self.schema.kinds.items()})
        if flag and not found:
            self._refuse(wanted, flag)
        return found

    def link_columns(self, wanted: str) -> dict[str, str]:
        return self._found(wanted, {name: link.table for name, link in self.schema.links.items()})

    def _refuse(self, wanted: str, flag: str) -> None:
        if not self.is_later:
            raise InputError(
                f"No table has a column {wanted!r} that {flag} can use. The tables are "
                f"{', '.join(self.tables)}. A column may be named as in table.column."
            )

    def label(self, wanted: str) -> None:
        """A foreign key may be the label, by its own name or that of the table it points to."""
        kinds = self.schema.kinds
        found = {k: c for k, c in self.node_columns(wanted).items() if [c] != kinds[k].key}
        for link in () if found else self.schema.links.values():
            names = {
                *naming.table_nouns(link.target.kind),
                *map(naming.subject, link.target.columns),
            }
            owner, _, name = wanted.rpartition(".")
            is_owner = naming.kind_name(owner or link.source.kind) == link.source.kind
            if (
                _is_foreign_key(link)
                and is_owner
                and naming.singulars(naming.compact(name)) & names
            ):
                found[link.source.kind] = link.target.columns[0]
        if not found:
            self._refuse(wanted, "--label")
        for name, kind in kinds.items():
            if name in found or not self.is_later:
                if kind.label and kind.label != found.get(name):
                    kind.exclude.append(kind.label)
                kind.label = found.get(name, "")

    def exclude(self, wanted: str) -> None:
        """A column, with any relation that it makes, or else a whole kind or relation."""
        schema, in_nodes, in_links = (
            self.schema,
            self.node_columns(wanted),
            self.link_columns(wanted),
        )
        for kind, column in in_nodes.items():
            if column not in schema.kinds[kind].exclude:
                schema.kinds[kind].exclude.append(column)
        for name, column in in_links.items():
            link = schema.links[name]
            link.summarise = [other for other in link.summarise if other != column]
            if column in (*link.source.columns, *link.target.columns):
                del schema.links[name]
        if in_nodes or in_links:
            return
        whole = naming.kind_name(wanted)
        links = schema.links.items()
        kept = {n: k for n, k in links if whole not in (n, k.name, k.source.kind, k.target.kind)}
        if schema.kinds.pop(whole, None) is None and len(kept) == len(links):
            self._refuse(wanted, "--exclude")
        schema.links = kept

    def include(self, wanted: Sequence[str]) -> None:
        in_nodes, in_links = (
            list(map(self.node_columns, wanted)),
            list(map(self.link_columns, wanted)),
        )
        for name, nodes, links in zip(wanted, in_nodes, in_links, strict=True):
            if not nodes and not links:
                self._refuse(name, "--include")
        for name, kind in self.schema.kinds.items():
            kept = {*kind.key, *(found.get(name) for found in in_nodes)}
            columns = self.tables[kind.table].names if kind.table in self.tables else []
            kind.exclude = sorted({*kind.exclude, *columns} - kept)
        for name, link in self.schema.links.items():
            if link.is_junction and link.table in self.tables:
                link.summarise = [found[name] for found in in_links if name in found]

    def edge_columns(self, options: ReadOptions) -> None:
        """The weights and the times of a split are never summarised or made features."""
        links = self.schema.links
        for setting in ("weight", "relation_column"):
            if (wanted := getattr(options, setting)) is not None:
                found = self._link_columns_or_none(wanted, "--" + setting.replace("_", "-"))
                for name, link in links.items():
                    if name in found or wanted.lower() == "none":
                        setattr(link, setting, found.get(name, ""))
        if options.summarise is not None:
            asked = [self._link_columns_or_none(name, "--summarise") for name in options.summarise]
            for name, link in links.items():
                link.summarise = [found[name] for found in asked if name in found]
        times = {} if options.time is None else self._link_columns_or_none(options.time, "--time")
        for name, link in links.items():
            link.summarise = [c for c in link.summarise if c not in (link.weight, times.get(name))]
        for kind, column in self.node_columns(options.time or "").items():
            if column not in self.schema.kinds[kind].exclude:
                self.schema.kinds[kind].exclude.append(column)
        for rule in options.edge_filter:
            self._link_columns_or_none(Condition.parse(rule).column, "--edge-filter")

    def _link_columns_or_none(self, wanted: str, flag: str) -> dict[str, str]:
        if wanted.lower() == "none":
            return {}
        if not (found := self.link_columns(wanted)):
            self._refuse(wanted, flag)
        return found


def _is_foreign_key(link: Link) -> bool:
    return not link.source.columns and len(link.target.columns) == 1
