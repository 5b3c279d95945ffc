"""The import files of Neo4j, and those of Neptune, as a table for each label and each type."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import duckdb

from nodebits.errors import InputError
from nodebits.io.reading.relational.stores.source_tables import ForeignKey, SourceTable
from nodebits.io.reading.relational.stores.table_files import united

EndKinds = Mapping[str, list[tuple[str, str]]]
"""For each relation that a model knows, by its name in lower case, the tables that it joins."""

_FIELD = re.compile(r"(?P<name>[^:]*)(:(?P<mark>\w+)(\((?P<space>.*?)\))?)?.*")
_NEPTUNE = {"~id": ":ID", "~from": ":START_ID", "~to": ":END_ID", "~label": ":LABEL"}
_MARKS = ("ID", "START_ID", "END_ID", "LABEL", "TYPE")
_ID, _START, _END = ":ID", ":START_ID", ":END_ID"


class _Header:
    """What a file's column names say."""

    def __init__(self, table: SourceTable) -> None:
        self.table = table
        fields = [_FIELD.fullmatch(_NEPTUNE.get(name.lower(), name)) for name in table.names]
        self.fields = [field for field in fields if field is not None]
        self.marks = [(field["mark"] or "").upper() for field in self.fields]

    def ids(self, mark: str) -> str:
        """SQL for a column of ids. Several columns with the mark make one id."""
        names = [n for n, own in zip(self.table.names, self.marks, strict=True) if own == mark]
        return self.table.id_text(names)

    def space(self, mark: str) -> str:
        return self.fields[self.marks.index(mark)]["space"] or ""

    def first_label(self) -> str:
        """SQL. Neptune's files give an edge's type as its label."""
        places = [place for place, mark in enumerate(self.marks) if mark in ("LABEL", "TYPE")]
        return f"nullif(trim(split_part(c{places[0]}::VARCHAR, ';', 1)), '')" if places else "NULL"

    def properties(self) -> dict[str, int]:
        """Each property's place, by its name without the declared type."""
        fields = enumerate(zip(self.fields, self.marks, strict=True))
        return {
            field["name"].strip(): place for place, (field, mark) in fields if mark not in _MARKS
        }


def is_graph_export(tables: list[SourceTable]) -> bool:
    return bool(tables) and all({"ID", "START_ID"} & set(_Header(t).marks) for t in tables)


def labelled_tables(files: list[SourceTable], known: EndKinds) -> list[SourceTable]:
    """A node's kind is its first label, or else its id space or its file's name."""
    headers = list(map(_Header, files))
    database, parts = files[0].database, defaultdict(list)
    database.run("CREATE TABLE labels (space VARCHAR, id VARCHAR, label VARCHAR)")
    for header in (header for header in headers if "START_ID" not in header.marks):
        table, space = header.table, header.space("ID")
        rows = _kept(
            header,
            f"SELECT {header.ids('ID')} AS id, coalesce({header.first_label()}, $usual) AS label, *"
            f" FROM {table.view}",
            usual=space or table.name,
        )
        database.run(
            f"INSERT INTO labels SELECT DISTINCT $space, id, label FROM {rows}", space=space
        )
        for (label,), part in _split(header, rows, ["label"], {_ID: "id"}).items():
            parts[label].append(replace(part, name=label, key=[_ID]))
    edge_parts = defaultdict(list)
    for header in (header for header in headers if "START_ID" in header.marks):
        for (name, *ends), part in _edge_parts(header, known).items():
            keys = [
                ForeignKey([column], end, [])
                for column, end in zip((_START, _END), ends, strict=True)
            ]
            title = f"{ends[0]} {name} {ends[1]}"
            edge_parts[title].append(replace(part, foreign_keys=keys, relation_name=name))
    tables = [replace(united(same), name=name) for name, same in (parts | edge_parts).items()]
    tables[0].notes = [note for file in files for note in file.notes]
    return tables


def _edge_parts(header: _Header, known: EndKinds) -> dict[tuple[str, ...], SourceTable]:
    """By type and the labels of the two ends. An end with no row is taken to be of the usual."""
    table = header.table
    if "END_ID" not in header.marks:
        raise InputError(f"{table.where} has a column :START_ID and none :END_ID.")
    rows = _kept(
        header,
        f"""SELECT edges.*, a.label AS start_label, b.label AS end_label FROM (
            SELECT {header.ids("START_ID")} AS a, {header.ids("END_ID")} AS b,
                coalesce({header.first_label()}, $usual) AS type, * FROM {table.view}) AS edges
        LEFT JOIN labels AS a ON a.space = $start AND a.id = edges.a
        LEFT JOIN labels AS b ON b.space = $end AND b.id = edges.b""",
        usual=table.name,
        start=header.space("START_ID"),
        end=header.space("END_ID"),
    )
    for side, (column, mark) in enumerate((("start_label", "START_ID"), ("end_label", "END_ID"))):
        query = f"""SELECT type, list({column} ORDER BY size DESC, {column}) FROM (
            SELECT type, {column}, count(*) AS size FROM {rows} GROUP BY ALL) GROUP BY type"""
        for name, labels in table.database.run(query).fetchall():
            if None in labels:
                earlier = {ends[side] for ends in known.get(name.lower(), ())}
                if len(earlier) > 1:
                    raise InputError(
                        f"{table.where}: an end of {name!r} could be any of "
                        f"{', '.join(sorted(earlier))}. Give the rows of the edges' ends too."
                    )
                usual = [*earlier, *filter(None, labels), header.space(mark) or "node"][0]
                filling = (
                    f"UPDATE {rows} SET {column} = $usual WHERE {column} IS NULL AND type = $name"
                )
                table.database.run(filling, usual=usual, name=name)
    return _split(header, rows, ["type", "start_label", "end_label"], {_START: "a", _END: "b"})


def _kept(header: _Header, query: str, **parameters: str) -> str:
    name = f"marked_{id(header.table)}"
    header.table.database.run(f"CREATE TABLE {name} AS {query}", **parameters)
    return name


def _split(
    header: _Header, rows: str, by: list[str], keys: dict[str, str]
) -> dict[tuple[str, ...], SourceTable]:
    """A table for each value of the columns ``by``, without the properties that it never has."""
    table, properties = header.table, header.properties()
    forms = {name: table.spelling.form(table.names[place]) for name, place in properties.items()}
    filled = [f"count(c{place}) > 0" for place in properties.values()]
    query = f"SELECT {', '.join([*by, *filled])} FROM {rows} GROUP BY ALL ORDER BY ALL"
    parts = {}
    for found in table.database.run(query).fetchall():
        values, has = found[: len(by)], found[len(by) :]
        cells = keys | {
            n: f"c{p}" for (n, p), used in zip(properties.items(), has, strict=True) if used
        }
        chosen = table.database.connection.table(rows)
        for column, value in zip(by, values, strict=True):
            chosen = chosen.filter(
                duckdb.ColumnExpression(column) == duckdb.ConstantExpression(value)
            )
        fetch = partial(chosen.project, ", ".join(cells.values()))
        spelling = replace(table.spelling, forms={n: form for n, form in forms.items() if form})
        parts[values] = SourceTable(table.name, list(cells), fetch, table.database, spelling)
    return parts
