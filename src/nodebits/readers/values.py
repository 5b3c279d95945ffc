"""Types a column of text: numbers in either decimal convention, booleans, dates or vectors."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodebits.conditions import BOOLEANS, seconds
from nodebits.errors import InputError
from nodebits.ids import IdIndex, as_ids, as_text, is_blank, object_array, sorted_ids
from nodebits.table import Column, Tokens

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "nil", "-", "--", "?", "\\n", "#div/0!"}
_DECORATION = re.compile("[$€£¥%'\u2019]|(?<=\\d) (?=\\d{3}\\b)")
_FORMS = {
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


@dataclass(frozen=True)
class Spelling:
    """How a file writes numbers and dates, as far as that is known."""

    where: str
    decimal: str | None = None
    date_format: str | None = None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that cells such as 1,5 or 0.25 prove, if they agree."""
    marks: set[str] = set()
    for cell in cells:
        if "," in cell or "." in cell:
            fitting = [mark for mark, form in _FORMS.items() if form.fullmatch(cell)]
            marks.update(fitting if len(fitting) == 1 else ())
    return marks.pop() if len(marks) == 1 else None


def _number(mark: str, text: str) -> float:
    text = _DECORATION.sub("", unicodedata.normalize("NFKC", text))
    text = text.strip().replace("\u2212", "-").lower()
    if text[:1] + text[-1:] == "()" or text.endswith("-"):  # as accounts write negatives
        text = f"-{text.strip('()-')}"
    if not _FORMS[mark].fullmatch(text):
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


def _parse_all(parse: Callable[[str], Any], texts: list[str]) -> list[Any] | None:
    try:
        return [parse(text) for text in texts]
    except (ValueError, KeyError, RecursionError, re.error):
        return None


def _one_reading(
    readings: list[Any], texts: list[str], name: str, spelling: Spelling, remedy: str
) -> Any:
    """The reading that the whole column allows. Two that differ are an error."""
    first, second = readings
    if first is not None and second is not None and first != second:
        text = next(text for text, a, b in zip(texts, first, second, strict=True) if a != b)
        raise InputError(
            f"{spelling.where}: {text!r} in column {name!r} can be read in two ways. {remedy}"
        )
    return first or second


def _numbers(texts: list[str], name: str, spelling: Spelling) -> list[float] | None:
    readings = {mark: _parse_all(partial(_number, mark), texts) for mark in _FORMS}
    if spelling.decimal is not None and readings[spelling.decimal] is not None:
        return readings[spelling.decimal]
    remedy = "Give --decimal . or --decimal , to say which is the decimal mark."
    return _one_reading(list(readings.values()), texts, name, spelling, remedy)


def _dates(texts: list[str], name: str, spelling: Spelling) -> list[float] | None:
    if not all(6 <= len(text) <= 40 and re.search(r"\d", text) for text in texts[:20]):
        return None
    given = spelling.date_format and _parse_all(partial(_date, [spelling.date_format]), texts)
    if parsed := given or _parse_all(_iso_date, texts):
        return parsed
    readings = [
        _parse_all(
            partial(_date, [day + clock for clock in _CLOCKS for day in days + _PLAIN_DATES]), texts
        )
        for days in (_DAY_FIRST, _MONTH_FIRST)
    ]
    remedy = "Give its order, such as --date-format %d/%m/%Y or --date-format %m/%d/%Y."
    return _one_reading(readings, texts, name, spelling, remedy)


def _list(text: str) -> list[Any]:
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
    parse, strays = partial(_number, spelling.decimal or "."), []
    for text in texts:
        if _parse_all(parse, [text]) is None:
            strays.append(text)
            if len(strays) > max(_STRAY_SHARE * len(texts), len(texts) > 2):
                return
    if strays and not all(text.isdecimal() or text in strays for text in texts[:1000]):
        row = next(row for row, cell in enumerate(cells) if cell and cell.strip() == strays[0])
        raise InputError(
            f"{spelling.where}: column {name!r} holds numbers, but row {row + 1:,} has "
            f"{strays[0]!r}. Correct or empty that cell."
        )


def type_texts(cells: np.ndarray, name: str, spelling: Spelling) -> Column:
    """Numbers if every filled cell is a number, a boolean or a date; else lists; else text."""
    stripped = {cell: (cell or "").strip() for cell in dict.fromkeys(cells)}
    texts = [text for text in dict.fromkeys(stripped.values()) if text.casefold() not in MISSING]
    values = (
        _parse_all(lambda text: BOOLEANS[text.casefold()], texts)
        or _numbers(texts, name, spelling)
        or _dates(texts, name, spelling)
    )
    if values or not texts:
        number_of = dict(zip(texts, values or [], strict=True))
        numbers = (number_of.get(stripped[cell], np.nan) for cell in cells)
        return np.fromiter(numbers, np.float64, len(cells))
    if lists := _parse_all(_list, texts):
        list_of = dict(zip(texts, lists, strict=True))
        return type_lists([list_of.get(stripped[cell]) for cell in cells], name, spelling)
    _refuse_strays(cells, texts, name, spelling)
    return object_array(stripped[cell] or None for cell in cells)


def type_values(values: list[Any], name: str, spelling: Spelling) -> Column:
    """Type a column of Python values, as graph files and objects hold them."""
    kinds = set(map(type, values)) - {type(None)}
    if any(issubclass(kind, list | tuple | set | dict | np.ndarray) for kind in kinds):
        return type_lists(values, name, spelling)
    if all(issubclass(kind, Real | np.bool_) for kind in kinds):
        return np.array(values, np.float64)
    texts = (
        None if is_blank(v) else v.isoformat() if isinstance(v, date) else as_text(v)
        for v in values
    )
    return type_texts(object_array(texts), name, spelling)


def type_lists(lists: list[Any], name: str, spelling: Spelling) -> Column:
    """Vectors if the lists are numbers of one length, and else each row's tokens."""
    try:
        filled = [row for row, items in enumerate(lists) if items is not None and len(items)]
        lengths = np.array([len(lists[row]) for row in filled], np.int64)
        if (
            filled
            and lengths.min() == lengths.max()
            and not isinstance(lists[filled[0]], dict | set | str)
        ):
            matrix = np.array([lists[row] for row in filled])
            if matrix.ndim == 2 and matrix.dtype.kind in "biuf" and _are_vectors(matrix):
                vectors = np.full((len(lists), matrix.shape[1]), np.nan, np.float32)
                vectors[filled] = matrix
                return vectors
        rows = [[lists[row]] if isinstance(lists[row], str) else lists[row] for row in filled]
        tokens = [token for items in rows for token in items]
        kinds = set(map(type, tokens))
        if any(issubclass(kind, list | dict | np.ndarray) for kind in kinds):
            raise ValueError("its lists are nested")
        if any(map(is_blank, tokens if kinds - {int} else ())):
            raise ValueError("a list holds an empty value")
        if any(issubclass(kind, float | np.floating) for kind in kinds) and np.any(
            np.mod(tokens, 1)
        ):
            raise ValueError(f"its vectors have from {lengths.min()} to {lengths.max()} numbers")
        values = [
            v
            for items in rows
            for v in (items.values() if isinstance(items, dict) else [1] * len(items))
        ]
        ids = as_ids(
            np.array(tokens) if kinds == {int} and max(map(abs, tokens)) < 2**63 else tokens
        )
        owners = np.repeat(np.array(filled, np.int64), list(map(len, rows)))
        return count_tokens(owners, ids, np.array(values, np.float32), len(lists))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{spelling.where}: cannot use the lists in {name!r}: {str(error).rstrip('.')}."
        ) from error


def _are_vectors(matrix: np.ndarray) -> bool:
    """Whole numbers that are distinct in every row are more likely lists of feature ids."""
    ordered = np.sort(matrix, axis=1)
    repeats = np.mean((ordered[:, 1:] == ordered[:, :-1]).any(axis=1)) > 0.9
    return bool(matrix.dtype.kind in "bf" or matrix.min() < 0 or repeats)


def count_tokens(rows: np.ndarray, tokens: np.ndarray, values: np.ndarray, count: int) -> Tokens:
    if not np.isfinite(values).all():
        raise InputError(
            f"The value of feature {tokens[~np.isfinite(values)][0]} is not a finite number"
        )
    vocabulary = sorted_ids(tokens)
    places = (rows.astype(np.int32), IdIndex(vocabulary).find(tokens).astype(np.int32))
    counts = sp.csr_array((values.astype(np.float32), places), (count, len(vocabulary)))
    counts.eliminate_zeros()
    return Tokens(counts, vocabulary)
