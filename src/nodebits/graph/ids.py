"""Node ids: int64 where every one round-trips exactly, else strings. 2 and "2" are one id."""

import itertools
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import TypeAlias

import numpy as np

from nodebits.errors import InputError

GivenIds: TypeAlias = Iterable[object] | int | float | np.generic
"""One id or several. Whatever is not an integer is an id by its text."""

_FEW = 8  # up to this many lookups, a scan is quicker than building an index


def as_integer(text: str) -> int | None:
    """The int64 that prints as exactly this text, if there is one."""
    if len(text) > 20 or not text.removeprefix("-").isdecimal():
        return None
    number = int(text)
    return number if str(number) == text and -(2**63) <= number < 2**63 else None


def is_integer_sql(text: str) -> str:
    """``as_integer``'s test, in SQL. A bare cast would also take 007 and 1.5."""
    return f"(TRY_CAST({text} AS BIGINT)::VARCHAR IS NOT DISTINCT FROM {text})"


def as_text(value: object) -> str:
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return value.decode() if isinstance(value, bytes) else str(value)


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    # NaN and NaT differ from themselves; pandas' NA answers a comparison with itself.
    return value is None or ((value == value) is not True and (value == value) is not np.True_)


def object_array(values: Iterable[object]) -> np.ndarray:
    return np.fromiter(values, dtype=object)


def distinct_values(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values in order of first appearance, and each one's place among them."""
    items = values.tolist()
    if not all(kind.__hash__ for kind in set(map(type, items))):
        items = [item if isinstance(item, Hashable) else str(item) for item in items]
    places = dict(zip(dict.fromkeys(items), itertools.count()))
    return object_array(places), np.fromiter(map(places.__getitem__, items), np.int32, len(items))


def as_ids(values: GivenIds) -> np.ndarray:
    """One id or a collection of them, as a one-dimensional int64 or string array."""
    if isinstance(values, str | bytes | int | float | np.generic):
        values = [values]
    array = np.asarray(values) if hasattr(values, "__array__") else object_array(values)
    if array.ndim != 1:
        raise InputError(f"Ids must be one-dimensional, not of shape {array.shape}.")
    if array.dtype.kind == "i" or (array.dtype.kind == "u" and array.max(initial=0) < 2**63):
        return array.astype(np.int64, copy=False)
    texts = array.tolist()
    if set(map(type, texts)) != {str}:
        if any(map(is_blank, texts)):
            raise InputError("An id is missing (None or NaN). Every node needs one.")
        texts = list(map(as_text, texts))
    if all(as_integer(text) is not None for text in texts):
        return np.fromiter(map(int, texts), np.int64, len(texts))
    return object_array(texts)


def as_texts(ids: np.ndarray) -> np.ndarray:
    return ids if ids.dtype == object else object_array(map(str, ids.tolist()))


def join_ids(parts: list[np.ndarray]) -> np.ndarray:
    if any(part.dtype == object for part in parts):
        parts = [as_texts(part) for part in parts]
    return np.concatenate(parts)


def sorted_ids(ids: np.ndarray) -> np.ndarray:
    """The distinct ids, ascending."""
    if ids.dtype == object:
        ascending = np.all(ids[1:] > ids[:-1])
        return ids if ascending else object_array(sorted(dict.fromkeys(ids.tolist())))
    ids = np.sort(ids)
    return ids[np.concatenate([[True], ids[1:] != ids[:-1]])[: len(ids)]]


def node_ids(values: GivenIds | None, count: int) -> np.ndarray:
    """The ids of ``count`` rows, checked to be distinct. None gives 0 to count - 1."""
    if values is None:
        return np.arange(count, dtype=np.int64)
    ids = as_ids(values)
    if len(ids) != count:
        raise InputError(f"There are {len(ids):,} ids for {count:,} nodes.")
    if (len(set(ids.tolist())) if ids.dtype == object else len(sorted_ids(ids))) < count:
        distinct, counts = np.unique(ids, return_counts=True)
        raise InputError(f"Id {distinct[counts > 1].tolist()[0]!r} is given to more than one node.")
    return ids


class IdIndex:
    """Finds the rows of ids."""

    def __init__(self, ids: np.ndarray) -> None:
        self.ids = ids

    @cached_property
    def _row_of_text(self) -> dict[str, int]:
        return dict(zip(self.ids.tolist(), range(len(self.ids)), strict=True))

    @cached_property
    def _order(self) -> np.ndarray | None:
        return None if np.all(self.ids[1:] > self.ids[:-1]) else np.argsort(self.ids)

    def find(self, wanted: GivenIds) -> np.ndarray:
        """The row of each id, or -1 where there is none."""
        wanted = as_ids(wanted)
        if not len(self.ids):
            return np.full(len(wanted), -1)
        if self.ids.dtype == object:
            texts = as_texts(wanted).tolist()
            if len(texts) <= _FEW and "_row_of_text" not in vars(self) and not self._scanned():
                matches = (np.flatnonzero(self.ids == np.array(t, object)) for t in texts)
                return np.array([rows[0] if len(rows) else -1 for rows in matches], np.int64)
            row_of = self._row_of_text.get
            return np.fromiter((row_of(text, -1) for text in texts), np.int64, len(texts))
        if wanted.dtype != object:
            return self._find_integers(wanted)
        rows = np.full(len(wanted), -1)
        possible = np.array([as_integer(text) is not None for text in wanted], bool)
        rows[possible] = self._find_integers(wanted[possible].astype(np.int64))
        return rows

    def _find_integers(self, wanted: np.ndarray) -> np.ndarray:
        first, last = self.ids[[0, -1]].tolist()
        if self._order is None and last - first == len(self.ids) - 1:
            return np.where((wanted >= first) & (wanted <= last), wanted - first, -1)
        # In ascending order, each search stays in the cache that the last one filled.
        turns = np.argsort(wanted)
        at = np.empty(len(wanted), np.int64)
        at[turns] = np.searchsorted(self.ids, wanted[turns], sorter=self._order)
        at = at.clip(max=len(self.ids) - 1)
        at = at if self._order is None else self._order[at]
        return np.where(self.ids[at] == wanted, at, -1)

    def _scanned(self) -> bool:
        """False on the first call only: a second lookup suggests that many will follow."""
        before = getattr(self, "_has_scanned", False)
        self._has_scanned = True
        return before

    def rows(self, wanted: GivenIds) -> np.ndarray:
        """The row of each id. An unknown id is an error."""
        wanted = as_ids(wanted)
        rows = self.find(wanted)
        if np.any(rows < 0):
            examples = ", ".join(map(repr, self.ids[:3].tolist()))
            missing = wanted[rows < 0].tolist()[0]
            raise InputError(f"No node has the id {missing!r}. Ids here look like {examples}.")
        return rows
