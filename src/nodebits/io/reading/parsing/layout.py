"""Decides a text table's separator and header, once, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from nodebits.errors import InputError
from nodebits.io.reading.parsing.values import MISSING

MAX_COLUMNS = 20_000
MAX_LINE_LENGTH = 2_000_000
_SEPARATORS = ("\t", ";", "|", ",")  # on a tie, the one less likely to be inside a value wins
_MOST_TITLE_ROWS = 12
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")


@dataclass
class Layout:
    separator: str | None
    """None for runs of white space."""
    names: list[str] | None
    skipped_lines: int
    rows: list[list[str]]
    """The first rows of data."""
    unsure: bool = False
    """Whether the first row, which was kept as data, could also be a header."""


def is_comment(line: str) -> bool:
    """``# text`` or ``% text``, but not a row whose id is a hashtag."""
    return re.match(r"\s*[#%]([\s#%=-]|$)", line) is not None


def without_remark(words: list[str]) -> list[str]:
    """A line's words, up to a ``#`` that stands alone."""
    return words[: words.index("#")] if "#" in words else words


def looks_numeric(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _split(lines: list[str], separator: str | None) -> list[tuple[int, list[str]]]:
    """Each row's first line and its cells, without comments and empty rows."""
    rows, lines = [], ["\n" if is_comment(line) else line for line in lines]
    if separator is None:
        return [(number, line.split()) for number, line in enumerate(lines) if line.strip()]
    if separator == "::":
        split = ([cell.strip() for cell in line.split("::")] for line in lines)
        return [(number, cells) for number, cells in enumerate(split) if any(cells)]
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " "), 0
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                rows.append((start, [cell.strip() for cell in cells]))
            start = reader.line_num
    except csv.Error:  # an unclosed quote or a huge cell: the rows so far decide
        pass
    return rows


def _usual_width(rows: list[tuple[int, list[str]]]) -> tuple[int, int]:
    """The commonest width above 1 (on a tie, the later), and how many rows have it."""
    widths = Counter(len(cells) for _, cells in reversed(rows) if len(cells) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


def _are_numbers(rows: list[tuple[int, list[str]]]) -> bool:
    """Whether the rows are equally long, and hold only numbers."""
    are_even = len({len(cells) for _, cells in rows}) == 1
    return are_even and all(looks_numeric(cell) for _, cells in rows for cell in cells[:4])


def _choose_separator(lines: list[str]) -> str | None:
    best, best_count = None, 0
    for separator in _SEPARATORS:
        if not any(separator in line for line in lines):
            continue
        rows = _split(lines, separator)
        width, count = _usual_width(rows)
        first = next((place for place, row in enumerate(rows) if len(row[1]) == width), 0)
        split = sum(len(cells) > 1 for _, cells in rows[first:])
        if count > best_count and first <= _MOST_TITLE_ROWS and split > 0.6 * (len(rows) - first):
            best, best_count = separator, count
    # Names such as std::map hold the pair too, but then something else parts the columns.
    if "::" in "".join(lines[:20]) and (count := _usual_width(_split(lines, "::"))[1]) > best_count:
        words = _split(lines, None)
        is_words = _usual_width(words)[1] >= count and all("::" in row[-1] for _, row in words)
        if count > 0.9 * len(words) and not (is_words and all("::" in row[0] for _, row in words)):
            return "::"
    if (
        best == "\t"
        and _are_numbers(_split(lines, None))
        and any(" " in cell for _, row in _split(lines, best) for cell in row[:2])
    ):
        return None  # a tab between the ends, and spaces after them
    if best == "\t" and len(rows := _split(lines, None)) > best_count:
        width = _usual_width(_split(lines, best))[0]
        return (
            None if all(len(cells) == width for _, cells in rows) else best
        )  # tabs and spaces mixed
    if best is None and any(re.match(r'"[^"]*" \S|\S+ "[^"]*"( \S+)?$', line) for line in lines):
        rows = _split(lines, " ")
        return " " if _usual_width(rows)[1] >= len(rows) - 1 else None
    return best


def find_layout(
    lines: list[str],
    is_header: Callable[[list[str]], bool],
    header: bool | None,
    where: str,
    separator: str | None = None,
) -> Layout:
    """``is_header`` recognises a row of usual column names. ``header`` overrides the guess."""
    hint = re.fullmatch(r"sep=(.)\n", lines[0]) if lines else None  # Excel's own first line
    lines = ["\n", *lines[1:]] if hint else lines
    if lines[:1] == ["id\n"]:  # one column, whatever its ids hold
        separator = ","
    separator = hint[1] if hint else separator or _choose_separator(lines)
    rows = _split(lines, separator)
    if not rows:
        raise InputError(f"{where} is empty.")
    width = _usual_width(rows)[0]
    if width > MAX_COLUMNS:
        raise InputError(
            f"{where} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Give wide features as a node,feature,value table, JSON lists or .npz."
        )
    if header is not False:
        for place, (number, cells) in enumerate(rows[:_MOST_TITLE_ROWS]):
            recurs = any(
                set(cells[:2]) & set(row[:2]) - {""} and row != cells
                for _, row in rows[place + 1 :]
            )
            if is_header(cells) and not recurs and (len(cells) > 1 or width == 1):
                return _headed(separator, cells, number, rows[place + 1 :])
            if looks_numeric(cells[0]) and len(cells) == width:
                break
    rows = rows[_title_rows(rows, lines, width, separator) :]
    first_line, first = rows[0]
    comment = lines[first_line - 1].lstrip("#% ") if first_line else ""
    if header is None and first_line and is_comment(lines[first_line - 1]):
        names = next((cells for _, cells in _split([comment], separator)), [])
        if len(names) == width and is_header(names):
            return Layout(separator, names, first_line, [cells for _, cells in rows])
    body = [cells for _, cells in rows[1:]]
    if header or (header is None and _stands_out(first, body)):
        return _headed(separator, first, first_line, rows[1:])
    unsure = header is None and not looks_numeric(first[0])
    return Layout(separator, None, first_line, [first, *body], unsure)


def _headed(
    separator: str | None, names: list[str], line: int, rows: list[tuple[int, list[str]]]
) -> Layout:
    skipped = line + 1 + sum(name.count("\n") for name in names)
    return Layout(
        separator, [" ".join(name.split()) for name in names], skipped, [c for _, c in rows]
    )


def _title_rows(
    rows: list[tuple[int, list[str]]], lines: list[str], width: int, separator: str | None
) -> int:
    """How many rows above the table are a title. A row that could be data is never one."""
    cells = [row for _, row in rows]
    if separator is None:
        # In a ragged file only words above numbers, or anything above a comment, are a title.
        ragged = _usual_width(rows)[1] < 0.9 * (len(rows) - _MOST_TITLE_ROWS)
        numeric = all(looks_numeric(row[0]) for row in cells[_MOST_TITLE_ROWS:] or cells[-1:])
        for place, (line, row) in enumerate(rows[:_MOST_TITLE_ROWS]):
            above_comment = any(map(is_comment, lines[line + 1 : line + 2]))
            fits = len(row) == width and not ragged
            if looks_numeric(row[0]) or fits or not (numeric or above_comment):
                return place
        return 0
    for place, row in enumerate(cells[:_MOST_TITLE_ROWS]):
        full = len(row) == width and (sum(map(bool, row)) > 1 or width == 1)
        above_header = place + 2 < len(cells) and _stands_out(cells[place + 1], cells[place + 2 :])
        above_header = above_header and not any(map(looks_numeric, cells[place + 1]))
        if looks_numeric(row[0]) or (full and not above_header):
            return place
        in_body = any(row[0] in other[:2] for other in cells[place + 1 :])
        if len(row) == width and in_body:
            return place
    return 0


def _stands_out(first: list[str], body: list[list[str]]) -> bool:
    """Whether a row has a word above numbers or dates, as only a header does."""
    if not body or looks_numeric(first[0]):
        return False
    if not first[0] and all(first[1:]):  # an index column, as pandas and R write it
        return True
    for place, cell in enumerate(first[:50]):
        column = [row[place] for row in body if place < len(row) and row[place]]
        is_word = cell and not looks_numeric(cell) and (place < 2 or cell.lower() not in MISSING)
        if column and all(map(_ISO_DATE.match, column)) and re.fullmatch(r"\D+", cell) and is_word:
            return True
        if is_word and column and all(map(looks_numeric, column)):
            # Two id columns of which one holds a number are an edge, not names.
            return not (len(first) == 2 and looks_numeric(first[1]))
    return False
