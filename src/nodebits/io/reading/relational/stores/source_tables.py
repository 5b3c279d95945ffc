"""A table of any store, as a view in DuckDB whose column i is ``c{i}``.

No name of the user's enters a query on it. Its rows are fetched when they are first needed.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import duckdb

from nodebits.graph.table import find_column
from nodebits.io.reading.column_names import named_column
from nodebits.io.reading.inference.further_columns import ISO_TIME
from nodebits.io.reading.parsing.values import Spelling
from nodebits.io.sql import Database

EMPTY_WORDS = "('NULL', '\\N')"
"""How databases write an empty cell into a text file."""
_HEAD_ROWS, _HEAD_LETTERS = 200, 200
_NUMBER = r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?"
_WHOLE_NUMBER = r"-?(0|[1-9]\d*)"
_HEXADECIMAL = r"(0x|\\x)[0-9a-fA-F]{80}[0-9a-fA-F]*"
_FRACTIONAL_TYPE = re.compile(r"FLOAT|DOUBLE|DECIMAL\(.*\)")


@dataclass(frozen=True)
class ForeignKey:
    columns: list[str]
    table: str
    references: list[str]
    """The other table's columns. With none, its key."""


@dataclass(eq=False)
class SourceTable:
    name: str
    names: list[str]
    fetch: Callable[[], duckdb.DuckDBPyRelation]
    """Gives the rows, with a column for each of ``names``."""
    database: Database
    spelling: Spelling
    key: list[str] = field(default_factory=list)
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    is_view: bool = False
    """A view is read only if a schema names it."""
    is_file: bool = False
    has_header: bool = True
    holds_edges: bool = False
    """Whether the user gave it as an edge file."""
    relation_name: str | None = None
    """The name of the relation that the store says it is."""
    notes: list[str] = field(default_factory=list)
    _checked: dict[tuple[int, str], bool] = field(default_factory=dict, init=False)

    @property
    def where(self) -> str:
        return self.spelling.where

    @cached_property
    def _rows(self) -> duckdb.DuckDBPyRelation:
        return self.fetch().project(", ".join(f"#{p + 1} AS c{p}" for p in range(len(self.names))))

    @cached_property
    def view(self) -> str:
        name = f"table_{id(self)}"
        self._rows.create_view(name)
        return name

    @cached_property
    def types(self) -> list[str]:
        return list(map(str, self._rows.types))

    @cached_property
    def row_count(self) -> int:
        return self.value(f"SELECT count(*) FROM {self.view}")

    @cached_property
    def key_values(self) -> set[str]:
        """Ask once the key is known, and only of a small table."""
        query = f"SELECT {self.id_text(self.key)} FROM {self.view}"
        return {key for (key,) in self.database.run(query).fetchall()}

    def value(self, query: str) -> int:
        return self.database.run(query).fetchall()[0][0]

    def place(self, name: str) -> int:
        return self.names.index(find_column(name, self.names, self.where))

    def has(self, name: str) -> bool:
        return named_column(name, self.names) is not None

    def is_binary(self, place: int) -> bool:
        return self.types[place] in ("BLOB", "GEOMETRY") or self._all_match(place, _HEXADECIMAL)

    def key_text(self, name: str) -> str:
        """SQL for a key's cell as text, which is the same in every store, or NULL if empty."""
        place = self.place(name)
        kind, text = self.types[place], f"c{place}::VARCHAR"
        if kind == "BLOB":
            return f"lower(hex(c{place}))"
        is_plain = self._all_match(place, _WHOLE_NUMBER)
        has_zeros = not is_plain and self._all_match(place, _WHOLE_NUMBER + r"(\.0+)?")
        if has_zeros or _FRACTIONAL_TYPE.fullmatch(kind):  # 2.0, as pandas writes 2 beside a gap
            return f"nullif(regexp_replace({text}, '\\.0+$', ''), 'nan')"
        return f"nullif(trim({text}), '')" if kind == "VARCHAR" else text

    def id_text(self, names: list[str]) -> str:
        """As ``key_text``, for any number of columns: their cells joined by slashes."""
        cells = list(map(self.key_text, names))
        if len(cells) > 1:
            cells = [f"replace(replace({cell}, '%', '%25'), '/', '%2F')" for cell in cells]
        return "({})".format(" || '/' || ".join(cells))

    def as_written(self, place: int) -> str:
        if self.types[place] != "VARCHAR":
            return f"c{place}"
        return f"CASE WHEN c{place} != '' AND c{place} NOT IN {EMPTY_WORDS} THEN c{place} END"

    def typed_cell(self, place: int) -> str:
        """DuckDB reads plain numbers and ISO times, far more quickly than the general rules."""
        text = self.as_written(place)
        if self.spelling.form(self.names[place]) == "text":
            return text
        if self._all_match(place, _NUMBER if self.spelling.decimal == "." else _WHOLE_NUMBER):
            return f"({text})::DOUBLE"
        if self._all_match(place, ISO_TIME, f"TRY_CAST(c{place} AS TIMESTAMP) IS NOT NULL"):
            return f"({text})::TIMESTAMP"
        return text

    @cached_property
    def _head(self) -> list[tuple[str | None, ...]]:
        cells = (
            f"left({self.as_written(place)}, {_HEAD_LETTERS})" if kind == "VARCHAR" else "NULL"
            for place, kind in enumerate(self.types)
        )
        query = f"SELECT {', '.join(cells)} FROM {self.view} LIMIT {_HEAD_ROWS}"
        return self.database.run(query).fetchall()

    def first_texts(self, place: int) -> list[str]:
        """The filled cells among the first rows of a column of text."""
        return [cell for row in self._head if (cell := row[place]) is not None]

    def _all_match(self, place: int, pattern: str, also: str = "true") -> bool:
        """Whether a column of text has a filled cell, and all of those fit."""
        if self.types[place] == "VARCHAR" and (place, pattern) not in self._checked:
            query = f"""SELECT bool_and(regexp_full_match(c{place}, '{pattern}') AND {also})
                FROM {self.view} WHERE {self.as_written(place)} IS NOT NULL"""
            may_fit = all(re.fullmatch(pattern, cell) for cell in self.first_texts(place))
            self._checked[place, pattern] = may_fit and bool(self.value(query))
        return self._checked.get((place, pattern), False)


def quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))
