"""Types a column of text: numbers in either decimal convention, booleans, dates or vectors."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import partial
from numbers import Real
from typing import TypeVar

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.filters import BOOLEANS, seconds
from nodebits.graph.ids import as_integer, as_text, is_blank, object_array
from nodebits.graph.table import Column, Tokens
from nodebits.io.reading.parsing.lists import deciding_lists, type_lists
from nodebits.io.reading.remembered import Form

Parsed = TypeVar("Parsed")
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "nil", "-", "--", "?", "\\n", "#div/0!"}
_DECORATION = re.compile("[$€£¥%'\u2019]|(?<=\\d) (?=\\d{3}\\b)")
_NUMBERS: dict[Form, re.Pattern[str]] = {
    ".": re.compile(
        r"[-+]?(([1-9]\d{0,2}(,\d{3})+|0|[1-9]\d*)(\.\d*)?|\.\d+)(e[-+]?\d+)?|[-+]?inf(inity)?"
    ),
    ",": re.compile(
        r"[-+]?(([1-9]\d{0,2}(\.\d{3})+|0|[1-9]\d*)(,\d*)?|,\d+)(e[-+]?\d+)?|[-+]?inf(inity)?"
    ),
}
_DAY_FIRST = [f"%d{mark}%m{mark}{year}" for mark in "/.-" for year in ("%Y", "%y")]
_MONTH_FIRST = [f"%m{mark}%d{mark}{year}" for mark in "/-" for year in ("%Y", "%y")]
_PLAIN_DATES = [
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y-%m-%d",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d, %Y",
    "%B %d, %Y",
]
_PLAIN_DATES += ["%b %d %Y", "%B %d %Y", "%d-%b-%Y", "%d-%b-%y"]
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]
_STRAY_SHARE = 0.05  # a column with no more words than this among its numbers has a typing error


@dataclass
class Spelling:
    """How a file writes numbers and dates, as far as that is known."""

    where: str
    decimal: str | None = None
    date_format: str | None = None
    first_row: int = 1
    """The number of the first row in hand, for messages."""
    forms: dict[str, Form] = field(default_factory=dict)
    """By column. It starts with what an earlier file showed, and typing adds to it."""

    def form(self, name: str) -> Form | None:
        return self.forms.get(name)

    def settle(self, name: str, form: Form) -> None:
        self.forms[name] = form


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that cells such as 1,5 or 0.25 prove, if they agree."""
    marks: set[str] = set()
    for cell in cells:
        if "," in cell or "." in cell:
            fitting = [mark for mark, form in _NUMBERS.items() if form.fullmatch(cell)]
            marks.update(fitting if len(fitting) == 1 else ())
    return marks.pop() if len(marks) == 1 else None


def _number(mark: Form, text: str) -> float:
    text = _DECORATION.sub("", unicodedata.normalize("NFKC", text))
    text = text.strip().replace("\u2212", "-").lower()
    if text[:1] + text[-1:] == "()" or text.endswith("-"):  # as accounts write negatives
        text = f"-{text.strip('()-')}"
    if not _NUMBERS[mark].fullmatch(text):
        raise ValueError(text)
    return float(text.replace(",", "") if mark == "." else text.replace(".", "").replace(",", "."))


def _date(formats: list[str], text: str) -> float:
    for place, form in enumerate(formats):
        try:
            moment = datetime.strptime(text, form)
        except ValueError:
            continue
        formats.insert(0, formats.pop(place))  # the next value is probably spelled alike
        return seconds(moment)
    if len(text) < 10 or text[4] != "-":
        raise ValueError(text)
    return _iso_date(text)


def _iso_date(text: str) -> float:
    if text[4:5] != "-":
        raise ValueError(text)
    return seconds(datetime.fromisoformat(text.removesuffix(" UTC")))


def _parse_all(parse: Callable[[str], Parsed], texts: list[str]) -> list[Parsed] | None:
    try:
        return [parse(text) for text in texts]
    except (ValueError, KeyError, RecursionError, re.error):
        return None


def _one_reading(
    readings: dict[Form, list[float] | None],
    texts: list[str],
    name: str,
    spelling: Spelling,
    remedy: str,
) -> list[float] | None:
    """The reading that the whole column allows. Two that differ are an error, if nothing tells."""
    possible = {form: values for form, values in readings.items() if values is not None}
    if len(possible) == 1:
        spelling.settle(name, *possible)
    for form in (spelling.decimal, spelling.form(name)):
        if form in possible:
            return possible[form]
    first, second = readings.values()
    if first is not None and second is not None and first != second:
        text = next(text for text, a, b in zip(texts, first, second, strict=True) if a != b)
        raise InputError(
            f"{spelling.where}: {text!r} in column {name!r} can be read in two ways. {remedy}"
        )
    return first


def _numbers(texts: list[str], name: str, spelling: Spelling) -> list[float] | None:
    readings = {mark: _parse_all(partial(_number, mark), texts) for mark in _NUMBERS}
    remedy = "Give --decimal . or --decimal , to say which is the decimal mark."
    return _one_reading(readings, texts, name, spelling, remedy)


def _day_orders() -> list[Callable[[str], float]]:
    """Parsers of dates with the day first, and with the month first."""
    return [
        partial(_date, [day + clock for clock in _CLOCKS for day in days + _PLAIN_DATES])
        for days in (_DAY_FIRST, _MONTH_FIRST)
    ]


def _dates(texts: list[str], name: str, spelling: Spelling) -> list[float] | None:
    if not all(6 <= len(text) <= 40 and re.search(r"\d", text) for text in texts[:20]):
        return None
    given = spelling.date_format and _parse_all(partial(_date, [spelling.date_format]), texts)
    if parsed := given or _parse_all(_iso_date, texts):
        return parsed
    day_first, month_first = (_parse_all(parse, texts) for parse in _day_orders())
    readings: dict[Form, list[float] | None] = {"day first": day_first, "month first": month_first}
    remedy = "Give its order, such as --date-format %d/%m/%Y or --date-format %m/%d/%Y."
    return _one_reading(readings, texts, name, spelling, remedy)


def _list(text: str) -> list[object]:
    if text[0] != "[" or text[-1] != "]":
        raise ValueError(text)
    try:
        return [
            float(part) for part in text[1:-1].replace(",", " ").split()
        ]  # also as NumPy prints
    except ValueError:
        return json.loads(text)


def _refuse_strays(cells: np.ndarray, texts: list[str], name: str, spelling: Spelling) -> None:
    """A column of measurements with a stray word must not turn into categories unnoticed."""
    parse, strays = partial(_number, "," if spelling.decimal == "," else "."), []
    for text in texts:
        if _parse_all(parse, [text]) is None:
            strays.append(text)
            if len(strays) > max(_STRAY_SHARE * len(texts), len(texts) > 2):
                return
    if strays and not all(text.isdecimal() or text in strays for text in texts[:1000]):
        row = next(row for row, cell in enumerate(cells) if cell and cell.strip() == strays[0])
        raise InputError(
            f"{spelling.where}: column {name!r} holds numbers, but row "
            f"{row + spelling.first_row:,} has {strays[0]!r}. Correct or empty that cell."
        )


def _filled_texts(cells: np.ndarray) -> tuple[dict[str | None, str], list[str]]:
    """Each distinct cell without its padding, and the distinct texts that are not missing."""
    stripped = {cell: (cell or "").strip() for cell in dict.fromkeys(cells)}
    return stripped, [t for t in dict.fromkeys(stripped.values()) if t.casefold() not in MISSING]


def _boolean(text: str) -> float:
    return BOOLEANS[text.casefold()]


def type_texts(
    cells: np.ndarray, name: str, spelling: Spelling, elsewhere: Sequence[str] = ()
) -> Column:
    """Numbers if every filled cell is a number, a boolean or a date; else lists; else text.

    If the cells are part of a column, ``elsewhere`` holds the other parts' ``deciding_texts``.
    """
    stripped, own = _filled_texts(cells)
    if spelling.form(name) == "text":
        return object_array(stripped[cell] or None for cell in cells)
    texts = [*own, *elsewhere]
    if not texts and spelling.form(name) == "tokens":
        return _typed_lists([None] * len(cells), name, spelling)
    values = (
        _parse_all(_boolean, texts)
        or _numbers(texts, name, spelling)
        or _dates(texts, name, spelling)
    )
    if values or not texts:
        number_of = dict(zip(texts, values or [], strict=True))
        numbers = (number_of.get(stripped[cell], np.nan) for cell in cells)
        return np.fromiter(numbers, np.float64, len(cells))
    if lists := _parse_all(_list, texts):
        list_of = dict(zip(texts, lists, strict=True))
        rows = [list_of.get(stripped[cell]) for cell in cells] + lists[len(own) :]
        return _typed_lists(rows, name, spelling)[: len(cells)]
    _refuse_strays(cells, own, name, spelling)
    spelling.settle(name, "text")
    return object_array(stripped[cell] or None for cell in cells)


def _typed_lists(lists: Sequence[object], name: str, spelling: Spelling) -> Column:
    column = type_lists(lists, name, spelling.where, spelling.form(name))
    spelling.settle(name, "tokens" if isinstance(column, Tokens) else "vectors")
    return column


def numbers_if_all(cells: np.ndarray, name: str, spelling: Spelling) -> np.ndarray:
    """Cells kept as written, as Python numbers if every filled one is a plain number."""
    texts = list(dict.fromkeys(str(cell) for cell in cells if cell is not None))
    are_plain = all(re.fullmatch(r"[-+\d.,eE]+", text) for text in texts)
    if are_plain and all(as_integer(text) is not None for text in texts):
        return cells
    numbers = (
        _numbers(texts, name, spelling) if are_plain and spelling.form(name) != "text" else None
    )
    if numbers is None:
        spelling.settle(name, "text")
        return cells
    number_of = dict(zip(texts, numbers, strict=True))
    return object_array(None if cell is None else number_of[str(cell)] for cell in cells)


def deciding_texts(cells: np.ndarray, spelling: Spelling) -> list[str]:
    """A few texts that rule out each reading that these cells rule out."""
    texts = _filled_texts(cells)[1]
    found = texts[:1]
    given = [partial(_date, [spelling.date_format])] if spelling.date_format else []
    numbers = [partial(_number, mark) for mark in _NUMBERS]
    readings: list[Sequence[Callable[[str], object]]] = [
        [_boolean],
        numbers,
        given,
        [_iso_date],
        _day_orders(),
        [_list],
    ]
    for parsers in readings:
        failing = [next((t for t in texts if not _parse_all(p, [t])), None) for p in parsers]
        found += filter(None, failing)
        if None in failing:
            return found + list(map(json.dumps, deciding_lists(_parse_all(_list, texts) or [])))
    return found


def type_values(values: Sequence[object], name: str, spelling: Spelling) -> Column:
    """Type a column of Python values, as graph files and objects hold them."""
    kinds = set(map(type, values)) - {type(None)}
    if any(issubclass(kind, list | tuple | set | dict | np.ndarray) for kind in kinds):
        return _typed_lists(values, name, spelling)
    are_numbers = all(issubclass(kind, Real | np.bool_) for kind in kinds)
    if are_numbers and spelling.form(name) not in ("text", "tokens"):
        return np.array(values, np.float64)
    texts = (
        None if is_blank(v) else v.isoformat() if isinstance(v, date) else as_text(v)
        for v in values
    )
    return type_texts(object_array(texts), name, spelling)
