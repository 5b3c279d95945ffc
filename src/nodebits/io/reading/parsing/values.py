"""Types a column of text: numbers, booleans, dates, lists or text."""

import json
import re
from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from numbers import Real

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.filters import BOOLEANS
from nodebits.graph.ids import as_integer, as_text, is_blank, object_array
from nodebits.graph.table import Column, Tokens
from nodebits.io.reading.parsing.lists import deciding_lists, type_lists
from nodebits.io.reading.parsing.spelling import (
    DECIMAL_MARKS,
    Spelling,
    day_orders,
    parse_all,
    parse_date,
    parse_iso_date,
    parse_number,
    read_dates,
    read_numbers,
)

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "nil", "-", "--", "?", "\\n", "#div/0!"}
_STRAY_SHARE = 0.05  # a column with no more words than this among its numbers has a typing error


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
    parse, strays = partial(parse_number, "," if spelling.decimal == "," else "."), []
    for text in texts:
        if parse_all(parse, [text]) is None:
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
        parse_all(_boolean, texts)
        or read_numbers(texts, name, spelling)
        or read_dates(texts, name, spelling)
    )
    if values or not texts:
        number_of = dict(zip(texts, values or [], strict=True))
        numbers = (number_of.get(stripped[cell], np.nan) for cell in cells)
        return np.fromiter(numbers, np.float64, len(cells))
    if lists := parse_all(_list, texts):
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
        read_numbers(texts, name, spelling) if are_plain and spelling.form(name) != "text" else None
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
    given = [partial(parse_date, [spelling.date_format])] if spelling.date_format else []
    numbers = [partial(parse_number, mark) for mark in DECIMAL_MARKS]
    readings: list[Sequence[Callable[[str], object]]] = [
        [_boolean],
        numbers,
        given,
        [parse_iso_date],
        day_orders(),
        [_list],
    ]
    for parsers in readings:
        failing = [next((t for t in texts if not parse_all(p, [t])), None) for p in parsers]
        found += filter(None, failing)
        if None in failing:
            return found + list(map(json.dumps, deciding_lists(parse_all(_list, texts) or [])))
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
