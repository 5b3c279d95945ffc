"""What a column's first cells say about it."""

import re
from dataclasses import dataclass
from functools import cached_property

from nodebits.io.reading.parsing.layout import looks_numeric
from nodebits.io.reading.parsing.raw_table import RawTable

CLEAR_OVERLAP = 0.3
_DATE = re.compile(
    r"\d{4}[-/]\d\d?[-/]\d\d?([ T].*)?|\d\d?[-/.]\d\d?[-/.]\d{4}( .*)?|\d\d?:\d\d(:\d\d)?"
)
_WHOLE = re.compile(r"-?\d{1,30}(\.0+)?|\d\.\d+e\+\d\d")
_EPOCH = re.compile(r"([6-9]\d{8}|1\d{9})(\d{3})?(\.\d+)?")  # 1989 to 2033, in s or ms


@dataclass
class Sample:
    """A column's first cells."""

    place: int
    name: str
    cells: list[str]

    @cached_property
    def values(self) -> set[str]:
        return {cell.removesuffix(".0") for cell in self.cells} - {""}

    def all_match(self, pattern: re.Pattern[str]) -> bool:
        return bool(self.values) and all(map(pattern.fullmatch, self.values))

    @cached_property
    def is_integer(self) -> bool:
        return self.all_match(_WHOLE)

    @property
    def is_date(self) -> bool:
        return self.all_match(_DATE)

    @property
    def numbers(self) -> list[float]:
        """The cells of a column that ``is_integer``."""
        return [float(cell or 0) for cell in self.cells]

    @property
    def is_time(self) -> bool:
        return self.all_match(_EPOCH)

    @property
    def is_unique(self) -> bool:
        return len(self.values) == len(self.cells)

    @property
    def could_be_ids(self) -> bool:
        """Dates, fractions, truth values and lists are not."""
        if self.is_date or {value.lower() for value in self.values} <= {"true", "false"}:
            return False
        are_lists = all(value[0] in "[{" and value[-1] in "]}" for value in self.values)
        return self.is_integer or not (are_lists or all(map(looks_numeric, self.values)))

    def overlap(self, other: "Sample") -> float:
        """The share of values in common. A column that repeats the other is no second end."""
        if 2 * sum(a == b for a, b in zip(self.cells, other.cells, strict=True)) > len(self.cells):
            return 0
        return len(self.values & other.values) / max(len(self.values), len(other.values), 1)


def sample(table: RawTable, place: int) -> Sample:
    may_be_header = table.layout is not None and table.layout.unsure and len(table.head) > 5
    return Sample(place, table.names[place], [row[place] for row in table.head[may_be_header:]])
