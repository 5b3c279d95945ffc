"""Search results, and their form as a table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nodebits.errors import import_extra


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

    def __getitem__(self, query: int) -> "Hits":
        found = self.rows[query] >= 0
        parts = (self.ids, self.distances, self.rows)
        ids, distances, rows = (part[query][found] for part in parts)
        return Hits(_without_room_for_none(ids), distances, rows, self.queries[[query]])

    def __len__(self) -> int:
        return len(self.rows)

    def columns(self) -> dict[str, np.ndarray]:
        """One row for each result: ``id``, ``rank``, ``neighbor`` and ``distance``."""
        found = np.atleast_2d(self.rows >= 0)
        query, rank = np.nonzero(found)
        return {
            "id": self.queries[query],
            "rank": rank + 1,
            "neighbor": _without_room_for_none(np.atleast_2d(self.ids)[found]),
            "distance": np.atleast_2d(self.distances)[found],
        }


def _without_room_for_none(ids: np.ndarray) -> np.ndarray:
    """Integer ids, which are objects beside padding, as int64 again."""
    return ids.astype(np.int64) if len(ids) and isinstance(ids[0], int) else ids
