"""Search results, and their form as a table."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from nodebits.errors import import_extra
from nodebits.graph.directory import NO_DIRECTORY, Directory
from nodebits.graph.ids import as_ids, distinct_values
from nodebits.graph.notebook import SHOWN_RESULTS, html_table


class Tabular:
    """Data frames from a subclass's ``columns``."""

    def columns(self) -> dict[str, np.ndarray]:
        raise NotImplementedError

    def to_pandas(self) -> Any:
        return import_extra("pandas", "frames").DataFrame(self.columns())

    def to_polars(self) -> Any:
        plain = {name: c.tolist() if c.dtype == object else c for name, c in self.columns().items()}
        return import_extra("polars", "frames").DataFrame(plain)


@dataclass(frozen=True, eq=False)
class Hits(Tabular):
    """Search results, best first: of shape (k,) for one node, and (queries, k) for several.

    ``rows`` are places in the searched embedding. Where one query has fewer results than the
    others, its ``rows`` end in -1, its ``ids`` in None, and its ``distances`` in the largest
    value of their type.
    """

    ids: np.ndarray
    distances: np.ndarray
    rows: np.ndarray
    queries: np.ndarray
    """The id of each query, or its number if it was given as an array."""
    why: np.ndarray | None = field(default=None, repr=False)
    """What each result shares with its query, in words, if that was asked for."""
    directory: Directory = field(default=NO_DIRECTORY, repr=False)
    """The names, kinds and labels of the searched nodes."""
    query_directory: Directory = field(default=NO_DIRECTORY, repr=False)

    @classmethod
    def of_rows(
        cls, ids: np.ndarray, rows: np.ndarray, distances: np.ndarray, queries: np.ndarray
    ) -> "Hits":
        """Results from (queries, k) ``rows`` of ``ids``, in which -1 pads."""
        found = ids[rows]
        if (padding := rows < 0).any():
            farthest = np.inf if distances.dtype.kind == "f" else np.iinfo(distances.dtype).max
            found = np.where(padding, np.array(None), found)
            distances = np.where(padding, distances.dtype.type(farthest), distances)
        return cls(found, distances, rows, queries)

    def described(self, searched: Directory, queries: Directory) -> "Hits":
        """The same results, whose tables carry names, kinds and labels."""
        return replace(self, directory=searched, query_directory=queries)

    def __getitem__(self, query: int) -> "Hits":
        found = self.rows[query] >= 0
        parts = (self.ids, self.distances, self.rows)
        ids, distances, rows = (part[query][found] for part in parts)
        why = None if self.why is None else self.why[query][found]
        hits = Hits(_without_room_for_none(ids), distances, rows, self.queries[[query]], why)
        return hits.described(self.directory, self.query_directory.take(np.array([query])))

    def __len__(self) -> int:
        return len(self.rows)

    def columns(self, labels: bool = True, most: int | None = None) -> dict[str, np.ndarray]:
        """One row for each result, or for the first ``most``.

        The columns are ``id``, ``rank``, ``neighbor`` and ``distance``. Where there are any,
        ``name``, ``kind`` and ``label`` follow, each beside the neighbour's. With kinds,
        ``plain_id`` is the id without its "kind:", as the user's tables have it. Last is ``why``.
        """
        found = tuple(places[:most] for places in np.nonzero(np.atleast_2d(self.rows >= 0)))
        query, rank = found
        table = {
            "id": self.queries[query],
            "rank": rank + 1,
            "neighbor": _without_room_for_none(np.atleast_2d(self.ids)[found]),
            "distance": np.atleast_2d(self.distances)[found],
        }
        own = self.query_directory.take(query).columns(labels)
        theirs = self.directory.take(np.atleast_2d(self.rows)[found]).columns(labels)
        for title, values in theirs.items():
            table |= {title: own[title]} if title in own else {}
            table[f"neighbor_{title}"] = values
        for node, prefix in (("id", ""), ("neighbor", "neighbor_")):
            if f"{prefix}kind" in table:
                table[f"{prefix}plain_id"] = _plain_ids(table[node], table[f"{prefix}kind"])
        return table if self.why is None else table | {"why": np.atleast_2d(self.why)[found]}

    def _repr_html_(self) -> str:
        count, table = int(np.count_nonzero(self.rows >= 0)), self.columns(most=SHOWN_RESULTS)
        if len(self.queries) != 1 or not count:
            return html_table(f"Results for {len(self.queries):,} nodes", table, count)
        own = ("id", "name", "kind", "label", "plain_id")
        title = (table["name"][0] if "name" in table else None) or self.queries[0]
        others = {name: values for name, values in table.items() if name not in own}
        return html_table(f"Results for {title}", others, count)


def _plain_ids(ids: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Integers if all are, so that they join to a column of integers."""
    if ids.dtype != object or not len(ids):
        return ids
    kind_of = dict(zip(ids.tolist(), kinds.tolist(), strict=True))
    distinct, places = distinct_values(ids)
    plain = [node.removeprefix(f"{kind_of[node]}:") or node for node in distinct]
    return as_ids(plain)[places]


def _without_room_for_none(ids: np.ndarray) -> np.ndarray:
    """Integer ids, which are objects beside padding, as int64 again."""
    return ids.astype(np.int64) if len(ids) and isinstance(ids[0], int) else ids
