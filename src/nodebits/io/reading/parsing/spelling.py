"""Numbers in either decimal convention and dates in either order, and which a file uses."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import TypeVar

from nodebits.errors import InputError
from nodebits.graph.filters import seconds
from nodebits.io.reading.remembered import Form

Parsed = TypeVar("Parsed")
_DECORATION = re.compile("[$€£¥%'\u2019]|(?<=\\d) (?=\\d{3}\\b)")
DECIMAL_MARKS: dict[Form, re.Pattern[str]] = {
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
_DATE_START = re.compile(r"(\d{1,4}[-/.\s]+\w{1,9}|[^\W\d]{3,9}\s+\d\d?)[-/.,\s]+\d")
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]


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
            fitting = [mark for mark, form in DECIMAL_MARKS.items() if form.fullmatch(cell)]
            marks.update(fitting if len(fitting) == 1 else ())
    return marks.pop() if len(marks) == 1 else None


def parse_number(mark: Form, text: str) -> float:
    text = _DECORATION.sub("", unicodedata.normalize("NFKC", text))
    text = text.strip().replace("\u2212", "-").lower()
    if text[:1] + text[-1:] == "()" or text.endswith("-"):  # as accounts write negatives
        text = f"-{text.strip('()-')}"
    if not DECIMAL_MARKS[mark].fullmatch(text):
        raise ValueError(text)
    return float(text.replace(",", "") if mark == "." else text.replace(".", "").replace(",", "."))


def parse_date(formats: list[str], text: str) -> float:
    for place, form in enumerate(formats):
        try:
            moment = datetime.strptime(text, form)
        except ValueError:
            continue
        formats.insert(0, formats.pop(place))  # the next value is probably spelled alike
        return seconds(moment)
    if len(text) < 10 or text[4] != "-":
        raise ValueError(text)
    return parse_iso_date(text)


def parse_iso_date(text: str) -> float:
    if text[4:5] != "-":
        raise ValueError(text)
    return seconds(datetime.fromisoformat(text.removesuffix(" UTC")))


def parse_all(parse: Callable[[str], Parsed], texts: list[str]) -> list[Parsed] | None:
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


def read_numbers(texts: list[str], name: str, spelling: Spelling) -> list[float] | None:
    readings = {mark: parse_all(partial(parse_number, mark), texts) for mark in DECIMAL_MARKS}
    remedy = "Give --decimal . or --decimal , to say which is the decimal mark."
    return _one_reading(readings, texts, name, spelling, remedy)


def day_orders() -> list[Callable[[str], float]]:
    """Parsers of dates with the day first, and with the month first."""
    return [
        partial(parse_date, [day + clock for clock in _CLOCKS for day in days + _PLAIN_DATES])
        for days in (_DAY_FIRST, _MONTH_FIRST)
    ]


def read_dates(texts: list[str], name: str, spelling: Spelling) -> list[float] | None:
    if not all(6 <= len(text) <= 40 and re.search(r"\d", text) for text in texts[:20]):
        return None
    given = spelling.date_format and parse_all(partial(parse_date, [spelling.date_format]), texts)
    if parsed := given or parse_all(parse_iso_date, texts):
        return parsed
    if not all(map(_DATE_START.match, texts[:20])):  # each format tried costs a compiled pattern
        return None
    day_first, month_first = (parse_all(parse, texts) for parse in day_orders())
    readings: dict[Form, list[float] | None] = {"day first": day_first, "month first": month_first}
    remedy = "Give its order, such as --date-format %d/%m/%Y or --date-format %m/%d/%Y."
    return _one_reading(readings, texts, name, spelling, remedy)
