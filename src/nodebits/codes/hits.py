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
    others, its ``rows`` end in -1, and the ids and distances there mean nothing.
    """

    ids: np.ndarray
    distances: np.ndarray
    rows: np.ndarray
    queries: np.ndarray
    """The id of each query, or its number if it was given as an array."""

    def __getitem__(self, query: int) -> "Hits":
        found = self.rows[query] >= 0
        parts = (self.ids, self.distances, self.rows)
        ids, distances, rows = (part[query][found] for part in parts)
        return Hits(ids, distances, rows, self.queries[[query]])

    def __len__(self) -> int:
        return len(self.rows)

    def columns(self) -> dict[str, np.ndarray]:
        """One row for each result: ``id``, ``rank``, ``neighbor`` and ``distance``."""
        found = np.atleast_2d(self.rows >= 0)
        query, rank = np.nonzero(found)
        return {
            "id": self.queries[query],
            "rank": rank + 1,
            "neighbor": np.atleast_2d(self.ids)[found],
            "distance": np.atleast_2d(self.distances)[found],
        }
