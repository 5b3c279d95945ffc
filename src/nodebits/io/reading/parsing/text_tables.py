"""The cells of a text table. DuckDB parses those that the first rows show to be numbers."""

import itertools
import re
from collections.abc import Callable

import duckdb

from nodebits.errors import InputError
from nodebits.graph.ids import as_integer, is_integer_sql
from nodebits.io.reading.column_names import is_own_header
from nodebits.io.reading.files import File
from nodebits.io.reading.parsing.layout import (
    Layout,
    is_comment,
)
from nodebits.io.reading.parsing.neo4j_headers import apply_declared_types
from nodebits.io.reading.parsing.raw_table import RawTable
from nodebits.io.reading.parsing.spelling import Spelling, decimal_mark
from nodebits.io.reading.parsing.text_copy import READ_CSV, TextCopy
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.reading.remembered import TableMemory
from nodebits.io.spreadsheet import unescape_cell
from nodebits.io.sql import Database

_WIDE = 100  # columns; a table this wide was written by a program
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?|")
_MOST_ID_COLUMNS = 3


def _exact_integer(place: int) -> str:
    """A cell that is not written as an integer is made to fail its cast."""
    return f"if({is_integer_sql(f'c{place}')}, c{place}, 'x')::BIGINT AS c{place}"


class TextTable(RawTable):
    """A delimited file, or a sheet of a workbook."""

    layout: Layout

    def __init__(
        self,
        database: Database,
        file: File,
        options: ReadOptions,
        is_header: Callable[[list[str]], bool],
        header: bool | None,
        is_sheet: bool = False,
    ) -> None:
        self.copy = TextCopy(database, file, options.encoding, is_header, header, is_sheet)
        self.layout = layout = self.copy.layout
        cells = itertools.chain.from_iterable(row[:50] for row in layout.rows)
        self._stated_decimal = "." if is_sheet else options.decimal
        decimal = (
            self._stated_decimal
            or decimal_mark(cells)
            or ("." if layout.separator == "," else None)
        )
        self._is_own = is_own_header(layout.names or [])
        self.exact_ids = self._is_own or layout.names == ["id"]
        self.has_header = layout.names is not None
        super().__init__(database, [], Spelling(str(file), decimal, options.date_format))
        self.number_columns()
        self._arrays = {} if options.old_rules else apply_declared_types(self)
        above = self.copy.first_lines[: layout.skipped_lines - bool(layout.names)]
        if title := [
            line.strip() for line in above if re.search(r"\w", line) and not is_comment(line)
        ]:
            self.notes.append(
                f"Skipped {len(title)} title lines of {file}, from {title[0][:40]!r}."
            )

    def number_columns(self) -> None:
        """Take the header's names, or else number as many columns as most rows have."""
        layout, widths = self.layout, list(map(len, self.layout.rows))
        width = len(layout.names) if layout.names else max(set(widths), key=widths.count)
        self.is_ragged = layout.separator is None and any(w != width for w in widths)
        self.names = list(layout.names or (f"column_{place + 1}" for place in range(width)))
        if layout.names and widths and set(widths) == {width + 1} and layout.separator != ",":
            self.names.insert(0, "")  # R leaves the row names' column without a name
            self.is_ragged = False

    def recall(self, memory: TableMemory) -> None:
        super().recall(memory)
        is_number = [self.spelling.form(name) != "text" for name in self.names[:50]]
        cells = (cell for row in self.layout.rows for cell in itertools.compress(row, is_number))
        earlier = memory.decimal if memory.separator == self.layout.separator else None
        by_separator = "." if self.layout.separator == "," else None
        self.spelling.decimal = (
            self._stated_decimal or decimal_mark(cells) or earlier or by_separator
        )

    def load(self, wanted: list[int], texts: list[int]) -> None:
        self.types = ["VARCHAR"] * len(self.names)
        if self.layout.separator is None:
            self._load_words(wanted)
            return
        # Where the decimal mark is unknown, a later 1.234 is ambiguous and must reach our check.
        if self.spelling.decimal == "." or (
            self.spelling.decimal is None and len(self.names) > _WIDE
        ):
            for place in set(wanted) - set(texts):
                cells = {row[place] for row in self.layout.rows if place < len(row)}
                is_text = self.spelling.form(self.names[place]) == "text" or place in self._arrays
                if not is_text and all(map(_PLAIN_NUMBER.fullmatch, cells)):
                    self.types[place] = "DOUBLE"
        for place in texts[:_MOST_ID_COLUMNS]:
            cells = {row[place] for row in self.layout.rows if place < len(row)} - {""}
            if all(as_integer(cell) is not None for cell in cells):
                self.types[place] = "BIGINT"
        # DuckDB's own number parsing is only a short cut: a column that it fails on is ours, and
        # after a few failures they all are.
        for attempt in itertools.count():
            try:
                return self._load_cells(wanted)
            except duckdb.ConversionException as error:
                if set(self.types) == {"VARCHAR"}:
                    raise
                failed = re.findall(r'converting column "c(\d+)"', str(error))[-1:]
                failed = failed or [p for p in wanted if self.types[p] == "BIGINT"]
                for place in map(int, failed) if failed and attempt < 3 else wanted:
                    self.types[place] = "VARCHAR"

    def _load_cells(self, wanted: list[int]) -> None:
        cells = ", ".join(f"c{place}" for place in wanted)
        columns = {f"c{p}": kind.replace("BIGINT", "VARCHAR") for p, kind in enumerate(self.types)}
        read = (_exact_integer(p) if self.types[p] == "BIGINT" else f"c{p}" for p in wanted)
        self.copy.read(
            f"CREATE OR REPLACE TABLE data AS SELECT {', '.join(read)} FROM {READ_CSV}",
            columns,
            self.layout.separator or "",
            "" if self.layout.separator == "::" else '"',
        )
        # Rows of bare separators, and the header again where files were joined end to end.
        first = next((place for place in wanted if self.types[place] == "VARCHAR"), wanted[0])
        filled = f"c{first} >= '!'" if self.types[first] == "VARCHAR" else f"c{first} IS NOT NULL"
        empty = f"CASE WHEN {filled} THEN false ELSE trim(concat({cells})) = '' END"
        repeated = "false"
        names: dict[str, str] = {}
        if self.layout.names and len(wanted) > 1 and self.types[first] == "VARCHAR":
            names = {f"n{place}": self.names[place] for place in wanted[:3]}
            repeated = " AND ".join(f"c{key[1:]}::VARCHAR = ${key}" for key in names)
        self.database.run(f"DELETE FROM data WHERE ({empty}) OR ({repeated})", **names)
        for place in set(wanted) & set(self._arrays):
            self.database.run(f"UPDATE data SET c{place} = {self._arrays[place]}")
        if self._is_own:
            for place in wanted:
                self._unescape(place)

    def _unescape(self, place: int) -> None:
        """Take off the apostrophes that kept a spreadsheet from running cells as formulas."""
        if self.types[place] == "VARCHAR":
            cell = f"c{place}"
            query = f"SELECT DISTINCT {cell} FROM data WHERE starts_with({cell}, chr(39))"
            (quoted,) = self.database.arrays(query)
            if escaped := [text for text in quoted if unescape_cell(text) != text]:
                query = f"UPDATE data SET {cell} = {cell}[2:] WHERE {cell} IN (FROM unnest($cells))"
                self.database.run(query, cells=escaped)

    def _load_words(self, wanted: list[int]) -> None:
        self.copy.load_lines(self.rest_of_line)
        width = len(self.names)
        cells = {place: f"words[{place + 1}]" for place in wanted}
        if self.rest_of_line:
            cells[width - 1] = f"array_to_string(words[{width}:], ' ')"
        elif odd := self.database.run(
            f"SELECT words FROM lines WHERE len(words) != {width}"
        ).fetchone():
            raise InputError(
                f"{self.where}: line {self.copy.line_number(odd[0]):,}, "
                f"{' '.join(odd[0])[:80]!r}, has {len(odd[0])} values, where {width} were "
                "expected. For an adjacency list, give --format adjlist."
            )
        selected = ", ".join(f"{cell} AS c{place}" for place, cell in cells.items())
        self.database.run(f"CREATE TABLE data AS SELECT {selected} FROM lines")
        self.database.run("DROP TABLE lines")
