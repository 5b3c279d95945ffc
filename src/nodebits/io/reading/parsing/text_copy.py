"""A text file as DuckDB can parse it with its sniffer off, which can lose rows silently."""

import glob
import re
import shutil
from collections.abc import Callable
from typing import IO

import duckdb

from nodebits.errors import InputError
from nodebits.io.reading.files import File
from nodebits.io.reading.parsing.layout import (
    MAX_LINE_LENGTH,
    find_layout,
    is_comment,
    without_remark,
)
from nodebits.io.reading.parsing.sheets import open_sheet
from nodebits.io.sql import Database

_HEAD_LINES, _HEAD_CHARACTERS = 500, 300_000
_IS_NO_COMMENT = r"""CASE WHEN ascii(line) > 37 THEN true
    ELSE NOT regexp_matches(line, '^\s*[#%]([\s#%=-]|$)') END"""
_WITHOUT_REMARK = r"if(contains(line, '#'), regexp_replace(line, '\s#(\s.*)?$', ''), line)"
_FAULT = re.compile(r"Error on Line: (\d+)\n(?:Original Line:\s*(.*))?")
READ_CSV = """read_csv($path, auto_detect = false, header = false, columns = $columns,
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


class TextCopy:
    """A copy in UTF-8, with plain line ends, and with the title and the header blanked."""

    def __init__(
        self,
        database: Database,
        file: File,
        encoding: str,
        is_header: Callable[[list[str]], bool],
        header: bool | None,
        is_sheet: bool,
    ) -> None:
        self.database, self.where, self.path = database, str(file), database.folder / "table.txt"
        with open_sheet(file) if is_sheet else file.open_text(encoding) as text:
            self.first_lines = head = _read_head(text, file, encoding)
            self.layout = find_layout(
                head, is_header, header, self.where, "," if is_sheet else None
            )
            skipped = self.layout.skipped_lines
            with self.path.open("w", encoding="utf-8", newline="") as copy:
                copy.writelines(["\n"] * skipped + head[skipped:])
                shutil.copyfileobj(text, copy, 2**20)

    def read(self, query: str, columns: dict[str, str], separator: str, quote: str) -> None:
        """Stops at the first bad line. Storing rejected lines takes minutes if there are many."""
        settings = {"path": glob.escape(str(self.path)), "longest": MAX_LINE_LENGTH}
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
                    raise self._bad_line(int(fault[1]), line, str(error), len(columns)) from error
                self._blank_filler()

    def _is_filler(self, line: str) -> bool:
        separator = self.layout.separator or " "
        unsplit_comment = line.startswith(("#", "%")) and separator not in line
        return unsplit_comment or is_comment(line) or not line.replace(separator, "").strip()

    def _blank_filler(self) -> None:
        """Empty the comments and the lines of spaces, except inside a quoted cell."""
        cleaned, quoted = self.path.with_name("cleaned.txt"), False
        with (
            self.path.open(encoding="utf-8") as old,
            cleaned.open("w", encoding="utf-8", newline="") as new,
        ):
            for line in old:
                line = line if quoted or not self._is_filler(line) else "\n"
                quoted ^= line.count('"') % 2 == 1
                new.write(line)
        cleaned.replace(self.path)

    def _bad_line(self, number: int, line: str, message: str, width: int) -> InputError:
        cause = "cannot be read"
        if found := re.search(r"Expected Number of Columns: \d+ Found: (\d+)", message):
            more = int(found[1]) > width
            cause = f"has {'more' if more else 'fewer'} than the table's {width} columns"
        elif "unterminated quote" in message:
            cause = "has a quote that is not closed, or text after one"
        elif "Maximum line size" in message:
            cause = f"is over the limit of {MAX_LINE_LENGTH:,} characters"
        return InputError(
            f"{self.where}: line {number:,} {cause}: {line[:80]!r}. Correct or remove it."
        )

    def load_raw_lines(self) -> None:
        """``raw(line)``: each line that is no comment."""
        query = f"CREATE TABLE raw AS SELECT line FROM {READ_CSV} WHERE {_IS_NO_COMMENT}"
        self.read(query, {"line": "VARCHAR"}, "\x1f", "")

    def line_number(self, words: list[str]) -> int:
        """That of the first line with these words, for a message."""
        with self.path.open(encoding="utf-8") as lines:
            found = (n for n, line in enumerate(lines, 1) if without_remark(line.split()) == words)
            return next(found, 0)

    def load_lines(self, keeps_remarks: bool = False) -> None:
        """``lines(words)``: each line, split at white space or the separator, less any remark."""
        self.load_raw_lines()
        line = "line" if keeps_remarks else _WITHOUT_REMARK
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
