"""Which tables hold kinds of node, and which columns join them. It is saved as plain data."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, TypeVar

from nodebits.errors import InputError

Section = TypeVar("Section", "Kind", "Link", "LinkEnd")
_FORMS = {"list": "names in quotes", "str": "a name in quotes", "bool": "true or false"}


@dataclass
class Kind:
    table: str = ""
    """With none, the kind's nodes are the ids that relations name."""
    key: list[str] = field(default_factory=list)
    """With none, a row's id is a hash of its cells."""
    name: list[str] = field(default_factory=list)
    label: str = ""
    exclude: list[str] = field(default_factory=list)
    add_missing: bool = False
    """Whether an id that the table lacks becomes a node. Otherwise its edge is dropped."""


@dataclass
class LinkEnd:
    kind: str = ""
    columns: list[str] = field(default_factory=list)
    """With none, the end is the row itself."""
    references: list[str] = field(default_factory=list)
    """The columns of the kind's table that these match, if not its key."""


@dataclass
class Link:
    """A relation: each row of the table is an edge."""

    table: str = ""
    source: LinkEnd = field(default_factory=LinkEnd)
    target: LinkEnd = field(default_factory=LinkEnd)
    name: str = ""
    """The relation's name, if not the one that the link is listed under."""
    weight: str = ""
    relation_column: str = ""
    summarise: list[str] = field(default_factory=list)

    @property
    def ends(self) -> tuple[LinkEnd, LinkEnd]:
        return self.source, self.target

    @property
    def is_junction(self) -> bool:
        return bool(self.source.columns and self.target.columns)


@dataclass
class Doubt:
    """A column that may be a foreign key, with a relation for each way to read it."""

    question: str
    choices: dict[str, Link]


@dataclass
class Schema:
    kinds: dict[str, Kind]
    links: dict[str, Link]
    doubts: list[Doubt] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def as_data(self) -> dict[str, Any]:
        """As the TOML file has it, without what is at its default."""
        return {
            "kinds": {name: _filled(asdict(kind)) for name, kind in self.kinds.items()},
            "relations": {name: _filled(asdict(link)) for name, link in self.links.items()},
        }

    @classmethod
    def of_data(cls, data: Mapping[str, Any], where: str) -> "Schema":
        _check_settings(data, ["source", "kinds", "relations"], where)
        kinds, links = (
            _sections(data.get(name, {}), name, where) for name in ("kinds", "relations")
        )
        schema = cls(
            {name: _section(Kind, kind, f"{where}: kind {name!r}") for name, kind in kinds.items()},
            {n: _section(Link, link, f"{where}: relation {n!r}") for n, link in links.items()},
        )
        schema._check(where)
        return schema

    def _check(self, where: str) -> None:
        for name in self.kinds:
            if not name or set(name) & set(":."):
                raise InputError(
                    f"{where}: the name of the kind {name!r} must have no colon or dot."
                )
        if not self.links:
            raise InputError(f"{where} has no relations.")
        for name, link in self.links.items():
            for end in link.ends:
                if end.kind not in self.kinds:
                    raise InputError(
                        f"{where}: relation {name!r} joins the kind {end.kind!r}, and the kinds "
                        f"are {', '.join(self.kinds)}. Add the kind, or remove the relation."
                    )
                kind = self.kinds[end.kind]
                wanted = len(end.references or kind.key) if kind.table else len(end.columns)
                is_own_row = (
                    not end.columns and kind.table.casefold() == link.table.casefold() != ""
                )
                if not is_own_row and (len(end.columns) != wanted or not wanted):
                    raise InputError(
                        f"{where}: relation {name!r} needs a column of its table for each column "
                        f"in the key of {end.kind!r}, {end.references or kind.key}, and has "
                        f"{end.columns}."
                    )


def _filled(settings: dict[str, Any]) -> dict[str, Any]:
    return {n: _filled(v) if isinstance(v, dict) else v for n, v in settings.items() if v}


def _sections(given: object, name: str, where: str) -> Mapping[str, object]:
    if not isinstance(given, Mapping):
        raise InputError(f"{where}: {name} must be sections such as [{name}.example].")
    return given


def _check_settings(given: Mapping[str, object], known: list[str], where: str) -> None:
    if unknown := [name for name in given if name not in known]:
        raise InputError(
            f"{where} has the setting {unknown[0]!r}. It may have: {', '.join(known)}."
        )


def _section(form: type[Section], given: object, where: str) -> Section:
    """One column may be written without the brackets of a list."""
    section = form()
    if not isinstance(given, Mapping):
        raise InputError(f"{where} must be a table of settings, not {given!r}.")
    _check_settings(given, [setting.name for setting in fields(form)], where)
    for name, value in given.items():
        usual = getattr(section, name)
        if isinstance(usual, LinkEnd):
            value = _section(LinkEnd, value, f"{where}: {name}")
        elif isinstance(usual, list) and isinstance(value, str):
            value = [value]
        is_text = not isinstance(value, list) or all(isinstance(item, str) for item in value)
        if type(value) is not type(usual) or not is_text:
            expected = _FORMS[type(usual).__name__]
            raise InputError(f"{where}: {name} must be {expected}, not {value!r}.")
        setattr(section, name, value)
    return section
