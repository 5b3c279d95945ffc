"""Who the nodes are: their names, kinds and labels. It finds nodes by name, and describes them."""

import heapq
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.ids import GivenIds, IdIndex, as_ids, as_texts, object_array

_TITLES = {"names": "name", "kinds": "kind", "labels": "label"}
_EVERY_ROW = slice(None)


class Column(Protocol):
    """An array, which may still be in a file."""

    def __getitem__(self, rows: np.ndarray | slice, /) -> np.ndarray: ...


@dataclass(frozen=True, eq=False, repr=False)
class Directory:
    """No column is read until it is asked for, so codes and results carry one for free."""

    stored: Mapping[str, Column] = field(default_factory=dict)
    """Those of "names", "kinds" and "labels" that the nodes have."""
    picks: tuple[np.ndarray | slice, ...] = ()
    """The selections that lead, one after another, from the stored rows to these nodes."""

    @classmethod
    def of(cls, graph: object) -> "Directory":
        """That of a Graph."""
        return cls({role: c for role in _TITLES if (c := getattr(graph, role)) is not None})

    def take(self, rows: np.ndarray | slice) -> "Directory":
        if not self.stored:
            return self
        pick = rows if isinstance(rows, slice) else np.array(rows)  # the caller may change its own
        return Directory(self.stored, (*self.picks, pick))

    def column(self, role: str) -> np.ndarray | None:
        if role not in self.stored:
            return None
        first, *others = self.picks or (_EVERY_ROW,)
        values = self.stored[role][first]
        for pick in others:
            values = values[pick]
        return values

    def columns(self, labels: bool = True) -> dict[str, np.ndarray]:
        """``name``, ``kind`` and ``label`` for a table. Several labels of a node read as "0|3"."""
        roles = [role for role in _TITLES if labels or role != "labels"]
        table = {_TITLES[role]: c for role in roles if (c := self.column(role)) is not None}
        if "label" in table and table["label"].ndim == 2:
            classes = (np.flatnonzero(row == 1).tolist() for row in table["label"])
            table["label"] = object_array("|".join(map(str, own)) or None for own in classes)
        return table

    def rows(self, index: IdIndex, wanted: GivenIds) -> np.ndarray:
        """Each node's row, by its id, its name in any letter case, kind:wanted, or kind:name."""
        wanted = as_ids(wanted)
        rows = index.find(wanted)
        if (missing := np.flatnonzero(rows < 0)).size:
            texts = as_texts(wanted[missing]).tolist()
            matches = self._matches(index.ids, set(texts))
            rows[missing] = [self._only_row(index, text, matches.get(text, [])) for text in texts]
        return rows

    def _matches(self, ids: np.ndarray, texts: set[str]) -> dict[str, list[int]]:
        """Each way of matching takes one pass, however many texts there are."""
        matches: dict[str, list[int]] = {}
        if (names := self.column("names")) is not None:
            matches |= _rows_with(names.tolist(), texts)
            if left := texts - matches.keys():
                folded_names = (name and name.casefold() for name in names.tolist())
                found = _rows_with(folded_names, {text.casefold() for text in left})
                matches |= {text: found[key] for text in left if (key := text.casefold()) in found}
        if ids.dtype == object and (left := texts - matches.keys()):
            spellings = {_with_lower_kind(text): text for text in left}
            found = _rows_with(ids.tolist(), set(spellings))
            matches |= {spellings[node]: rows for node, rows in found.items()}
            matches |= _rows_with((node.partition(":")[2] or None for node in ids.tolist()), left)
        if names is not None and ids.dtype == object and (left := texts - matches.keys()):
            pairs = zip(ids.tolist(), names.tolist(), strict=True)
            full = (name and f"{node.partition(':')[0]}:{name}".casefold() for node, name in pairs)
            found = _rows_with(full, {text.casefold() for text in left})
            matches |= {text: found[key] for text in left if (key := text.casefold()) in found}
        return matches

    def _only_row(self, index: IdIndex, text: str, rows: list[int]) -> int:
        if len(rows) == 1:
            return rows[0]
        if rows:
            ids = ", ".join(map(repr, index.ids[rows[:10]].tolist()))
            raise InputError(f"{text!r} fits {len(rows):,} nodes. Give one of their ids: {ids}.")
        names = self.column("names")
        known = index.ids if names is None else names
        others = known.tolist() if known.dtype == object else []
        alike = (other for other in others if other and text.casefold() in other.casefold())
        if (similar := heapq.nsmallest(5, alike, key=len)) or names is not None:
            what = "id" if names is None else "id or name"
            hint = f" These contain it: {', '.join(map(repr, similar))}." if similar else ""
            raise InputError(f"No node has the {what} {text!r}.{hint}")
        return int(index.rows(text)[0])  # which refuses, and says what ids look like


NO_DIRECTORY = Directory()


def _with_lower_kind(node: str) -> str:
    kind, colon, plain = node.partition(":")
    return f"{kind.lower()}:{plain}" if colon else node


def _rows_with(keys: Iterable[str | None], wanted: set[str]) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, key in enumerate(keys):
        if key is not None and key in wanted:
            rows.setdefault(key, []).append(row)
    return rows
