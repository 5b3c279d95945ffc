"""Delimited text files, parsed by DuckDB with its sniffer off, which can lose rows silently."""

import glob
import itertools
import re
import shutil
from collections.abc import Callable
from typing import IO

import duckdb

from nodebits.errors import InputError
from nodebits.graph.ids import as_integer, is_integer_sql
from nodebits.io.reading.column_names import is_own_header
from nodebits.io.reading.files import File
from nodebits.io.reading.parsing.layout import (
    MAX_LINE_LENGTH,
    Layout,
    find_layout,
    is_comment,
    without_remark,
)
from nodebits.io.reading.parsing.neo4j_headers import apply_declared_types
from nodebits.io.reading.parsing.raw_table import RawTable
from nodebits.io.reading.parsing.sheets import open_sheet
from nodebits.io.reading.parsing.values import Spelling, decimal_mark
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.reading.remembered import TableMemory
from nodebits.io.spreadsheet import unescape_cell
from nodebits.io.sql import Database

_HEAD_LINES, _HEAD_CHARACTERS = 500, 300_000
_WIDE = 100  # columns; a table this wide was written by a program
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?|")
_MOST_ID_COLUMNS = 3
_IS_NO_COMMENT = r"""CASE WHEN ascii(line) > 37 THEN true
    ELSE NOT regexp_matches(line, '^\s*[#%]([\s#%=-]|$)') END"""
_WITHOUT_REMARK = r"if(contains(line, '#'), regexp_replace(line, '\s#(\s.*)?$', ''), line)"
_FAULT = re.compile(r"Error on Line: (\d+)\n(?:Original Line:\s*(.*))?")
_READ_CSV = """read_csv($path, auto_detect = false, header = false, columns = $columns,
    delim = $separator, quote = $quote, escape = $quote, comment = '', new_line = '\\n',
    hive_partitioning = false, compression = 'none',
    max_line_size = $longest, buffer_size = $buffer)"""


def _read_head(text: IO[str], file: File, encoding: str) -> list[str]:
    lines: list[str] = []
    size = 0
    while len(lines) < _HEAD_LINES and (size < _HEAD_CHARACTERS or len(lines) < 20):
        if not (line := text.readline(MAX_LINE_LENGTH + 1)):
            break
        if len(line) > MAX_LINE_LENGTH:
            raise InputError(
                f"{file}: line {len(lines) + 1} is over the limit of "
                f"{MAX_LINE_LENGTH:,} characters."
            )
        if "\0" in line:
            raise InputError(
                f"Line {len(lines) + 1} holds a NUL byte. {file.wrong_encoding(encoding)}"
            )
        lines.append(line)
        size += len(line)
    return lines


def _exact_integer(place: int) -> str:
    """A cell that is not written as an integer is made to fail its cast."""
    return f"if({is_integer_sql(f'c{place}')}, c{place}, 'x')::BIGINT AS c{place}"


class TextTable(RawTable):
    """A delimited file. It is first copied as UTF-8 with plain line ends and a blanked title."""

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
        self.copy = database.folder / "table.txt"
        with open_sheet(file) if is_sheet else file.open_text(options.encoding) as text:
            head = _read_head(text, file, options.encoding)
            self.layout = layout = find_layout(
                head, is_header, header, str(file), "," if is_sheet else None
            )
            with self.copy.open("w", encoding="utf-8", newline="") as copy:
                copy.writelines(["\n"] * layout.skipped_lines + head[layout.skipped_lines :])
                shutil.copyfileobj(text, copy, 2**20)
        self.first_lines = head
        cells = itertools.chain.from_iterable(row[:50] for row in layout.rows)
        self._stated_decimal = "." if is_sheet else options.decimal
        decimal = (
            options.decimal or decimal_mark(cells) or ("." if layout.separator == "," else None)
        )
        self._is_own = is_own_header(layout.names or [])
        self.exact_ids = self._is_own or layout.names == ["id"]
        self.has_header = layout.names is not None
        super().__init__(database, [], Spelling(str(file), decimal, options.date_format))
        self.number_columns()
        self._arrays = {} if options.old_rules else apply_declared_types(self)
        above = head[: layout.skipped_lines - bool(layout.names)]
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

    def _read(self, query: str, columns: dict[str, str], separator: str, quote: str) -> None:
        """Stops at the first bad line. Storing rejected lines takes minutes if there are many."""
        settings = {"path": glob.escape(str(self.copy)), "longest": MAX_LINE_LENGTH}
        # DuckDB sets up every column again for each buffer, so a wide table needs large ones.
        settings["buffer"] = min(max(2**14 * len(columns), 2**23), 2**27)
        for is_retry in (False, True):
            try:
                self.database.run(
                    query, columns=columns, separator=separator, quote=quote, **settings
                )
                return
            except duckdb.InvalidInputException as error:
                if not (fault := _FAULT.search(str(error))):
                    raise
                line = fault[2] or ""
                # A line of spaces leaves nothing to quote, and the message runs on.
                if is_retry or not (self._is_filler(line) or line.startswith("Expected Number")):
                    raise self._bad_line(int(fault[1]), line, str(error)) from error
                self._blank_filler()

    def _is_filler(self, line: str) -> bool:
        separator = self.layout.separator or " "
        unsplit_comment = line.startswith(("#", "%")) and separator not in line
        return unsplit_comment or is_comment(line) or not line.replace(separator, "").strip()

    def _blank_filler(self) -> None:
        """Empty the comments and the lines of spaces, except inside a quoted cell."""
        cleaned, quoted = self.copy.with_name("cleaned.txt"), False
        with (
            self.copy.open(encoding="utf-8") as old,
            cleaned.open("w", encoding="utf-8", newline="") as new,
        ):
            for line in old:
                line = line if quoted or not self._is_filler(line) else "\n"
                quoted ^= line.count('"') % 2 == 1
                new.write(line)
        cleaned.replace(self.copy)

    def _bad_line(self, number: int, line: str, message: str) -> InputError:
        cause = "cannot be read"
        if found := re.search(r"Expected Number of Columns: \d+ Found: (\d+)", message):
            more = int(found[1]) > len(self.names)
            cause = f"has {'more' if more else 'fewer'} than the table's {len(self.names)} columns"
        elif "unterminated quote" in message:
            cause = "has a quote that is not closed, or text after one"
        elif "Maximum line size" in message:
            cause = f"is over the limit of {MAX_LINE_LENGTH:,} characters"
        return InputError(
            f"{self.where}: line {number:,} {cause}: {line[:80]!r}. Correct or remove it."
        )

    def _load_cells(self, wanted: list[int]) -> None:
        cells = ", ".join(f"c{place}" for place in wanted)
        columns = {f"c{p}": kind.replace("BIGINT", "VARCHAR") for p, kind in enumerate(self.types)}
        read = (_exact_integer(p) if self.types[p] == "BIGINT" else f"c{p}" for p in wanted)
        self._read(
            f"CREATE OR REPLACE TABLE data AS SELECT {', '.join(read)} FROM {_READ_CSV}",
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

    def load_raw_lines(self) -> None:
        """``raw(line)``: each line that is no comment."""
        query = f"CREATE TABLE raw AS SELECT line FROM {_READ_CSV} WHERE {_IS_NO_COMMENT}"
        self._read(query, {"line": "VARCHAR"}, "\x1f", "")

    def line_number(self, words: list[str]) -> int:
        """That of the first line with these words, for a message."""
        with self.copy.open(encoding="utf-8") as lines:
            found = (n for n, line in enumerate(lines, 1) if without_remark(line.split()) == words)
            return next(found, 0)

    def load_lines(self) -> None:
        """``lines(words)``: each line, split at white space or the separator, less any remark."""
        self.load_raw_lines()
        line = "line" if self.rest_of_line else _WITHOUT_REMARK
        self.database.run(
            f"""CREATE TABLE lines AS SELECT words FROM (
                SELECT list_filter(
                    string_split(replace(replace({line}, chr(9), ' '), $also, ' '), ' '),
                    lambda word: word != '') AS words
                FROM raw
            ) WHERE len(words) > 0""",
            also=self.layout.separator or " ",
        )
        self.database.run("DROP TABLE raw")

    def _load_words(self, wanted: list[int]) -> None:
        self.load_lines()
        width = len(self.names)
        cells = {place: f"words[{place + 1}]" for place in wanted}
        if self.rest_of_line:
            cells[width - 1] = f"array_to_string(words[{width}:], ' ')"
        elif odd := self.database.run(
            f"SELECT words FROM lines WHERE len(words) != {width}"
        ).fetchone():
            raise InputError(
                f"{self.where}: line {self.line_number(odd[0]):,}, {' '.join(odd[0])[:80]!r}, has "
                f"{len(odd[0])} values, where {width} were expected. "
                "For an adjacency list, give --format adjlist."
            )
        selected = ", ".join(f"{cell} AS c{place}" for place, cell in cells.items())
        self.database.run(f"CREATE TABLE data AS SELECT {selected} FROM lines")
        self.database.run("DROP TABLE lines")
