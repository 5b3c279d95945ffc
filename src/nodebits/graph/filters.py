"""Row filters, written as COLUMN=VALUE, or with !=, <, <=, > or >=."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.ids import as_text
from nodebits.graph.table import Column, Tokens

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
_FORM = re.compile(f"(.+?)({'|'.join(_COMPARISONS)})(.*)", re.DOTALL)
BOOLEANS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


def seconds(moment: datetime) -> float:
    """Dates are held as seconds since 1970, in UTC unless they name a zone."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


@dataclass(frozen=True)
class Condition:
    column: str
    sign: str
    value: str

    @classmethod
    def parse(cls, text: str) -> "Condition":
        if not (match := _FORM.fullmatch(text)):
            raise InputError(
                f"The filter {text!r} is not of the form COLUMN=VALUE (or !=, <, <=, >, >=)."
            )
        return cls(match[1].strip(), match[2], match[3].strip())

    def holds(self, column: Column) -> np.ndarray:
        """Text is compared without regard to case. An empty cell passes only ``!=``.

        A list, or a cell such as ``Comedy|Drama``, equals each of its items.
        """
        compare = _COMPARISONS[self.sign]
        ordered = self.sign[0] in "<>"
        if isinstance(column, Tokens) and not ordered:
            is_item = [self._is_in(as_text(token)) for token in column.vocabulary.tolist()]
            return compare(column.counts @ np.array(is_item, np.float32) > 0, True)
        if isinstance(column, Tokens) or column.ndim != 1:
            raise InputError(f"Column {self.column!r} holds lists, which {self.sign} cannot test.")
        if column.dtype != object:
            return compare(column, self._number())

        def passes(value: object) -> bool:
            if value is None:
                return self.sign == "!="
            if not ordered:
                return compare(self._is_in(as_text(value)), True)
            if isinstance(value, str):
                return compare(value.casefold(), self.value.casefold())
            return compare(value, self._number())

        verdicts = {value: passes(value) for value in set(column)}
        return np.fromiter(map(verdicts.__getitem__, column), bool, len(column))

    def _is_in(self, cell: str) -> bool:
        cell = cell.casefold()
        return self.value.casefold() in (cell, *map(str.strip, cell.split("|")))

    def _number(self) -> float:
        if self.value.casefold() in BOOLEANS:
            return BOOLEANS[self.value.casefold()]
        try:
            return float(self.value)
        except ValueError:
            try:
                return seconds(datetime.fromisoformat(self.value))
            except ValueError:
                raise InputError(
                    f"Column {self.column!r} holds numbers or dates, and {self.value!r} is neither "
                    "a number nor a date such as 2024-01-31."
                ) from None
