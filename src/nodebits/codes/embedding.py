"""One code for each node, and exact search over the codes."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from nodebits.codes import packing
from nodebits.codes.hits import Hits, Tabular
from nodebits.errors import InputError, check_choice, check_integer, check_number
from nodebits.graph.ids import IdIndex, as_ids, node_ids
from nodebits.runtime.rows import row_blocks
from nodebits.runtime.threads import run_tasks

if TYPE_CHECKING:
    from nodebits.codes.exact import Scan

MAX_DIMENSIONS = 4096
LEVELS = (2, *range(3, packing.MAX_LEVELS + 1, 2))


@dataclass(init=False, repr=False, eq=False)
class Embedding(Tabular):
    """A code for each node: binary, low-bit or float.

    Distance is the Hamming count for binary codes, minus the integer inner product for low-bit
    codes, and 1 - cosine for floats. Searches are exact, and ties go to the earlier row.

    Parameters
    ----------
    values : (n, dimensions) array
    ids : n distinct ids, by default 0 to n - 1
    levels : 2 for values of +-1, 3 for {0, +-1}, 5 for {0, +-1, +-2}, and so on; None for floats

    Examples
    --------
    >>> codes = Embedding([[1, 1, 1], [1, 1, -1], [-1, -1, -1]], ["a", "b", "c"], levels=2)
    >>> hits = codes.neighbors("a", k=2)
    >>> hits.ids.tolist(), hits.distances.tolist()
    (['b', 'c'], [1, 3])
    """

    data: np.ndarray
    """The codes as they are stored: packed bit planes, or float32."""
    dimensions: int
    levels: int | None
    ids: np.ndarray

    def __init__(self, values: Any, ids: Any = None, levels: int | None = None) -> None:
        values = np.asarray(values)
        if values.ndim != 2 or values.dtype.kind not in "iuf":
            raise InputError(
                f"Codes must be a matrix of numbers, not {values.dtype} {values.shape}."
            )
        self.dimensions = check_integer("dimensions", values.shape[1], 1, MAX_DIMENSIONS)
        self.levels = levels
        self.ids = node_ids(ids, len(values))
        if levels is None:
            self.data = np.ascontiguousarray(values, np.float32)
            if not np.isfinite(self.data).all():
                raise InputError("Float codes must be finite.")
            return
        check_choice("levels", levels, LEVELS)
        allowed = packing.level_values(levels)
        if not sum(np.count_nonzero(values == level) for level in allowed) == values.size:
            raise InputError(f"Codes with {levels} levels hold only {allowed.tolist()}.")
        self.data = packing.pack(values.astype(np.int8, copy=False), levels)

    @classmethod
    def unchecked(
        cls, data: np.ndarray, dimensions: int, levels: int | None, ids: np.ndarray
    ) -> "Embedding":
        """An embedding from fields that are already in their final form."""
        codes = object.__new__(cls)
        codes.data, codes.dimensions, codes.levels, codes.ids = data, dimensions, levels, ids
        return codes

    @classmethod
    def from_packed(cls, array: Any, dimensions: int | None = None, ids: Any = None) -> "Embedding":
        """Binary codes from ``np.packbits(B > 0, axis=1)``. Padding bits are ignored."""
        array = np.ascontiguousarray(array)
        if array.ndim != 2 or array.dtype != np.uint8:
            raise InputError(f"Packed codes are a uint8 matrix, not {array.dtype} {array.shape}.")
        dimensions = 8 * array.shape[1] if dimensions is None else dimensions
        dimensions = check_integer("dimensions", dimensions, 1, MAX_DIMENSIONS)
        used = np.packbits(np.ones(dimensions, bool))
        if array.shape[1] != len(used):
            raise InputError(f"{dimensions} bits pack to {len(used)} bytes, not {array.shape[1]}.")
        data = array & used if dimensions % 8 else array
        return cls.unchecked(data, dimensions, 2, node_ids(ids, len(array)))

    def __len__(self) -> int:
        return len(self.data)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.dimensions

    @property
    def bytes_per_node(self) -> int:
        return self.data.shape[1] * self.data.itemsize

    @property
    def packed(self) -> np.ndarray:
        """``np.packbits(B > 0, axis=1)`` for binary codes, and bit planes for low-bit ones."""
        if self.levels is None:
            raise InputError("Float codes have no packed form. Use np.asarray(codes).")
        return self.data

    @property
    def kind(self) -> str:
        return {None: "float", 2: "binary"}.get(self.levels, f"{self.levels}-level")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if self.levels is None:
            return np.array(self.data, dtype, copy=copy)
        return np.asarray(packing.unpack(self.data, self.dimensions, self.levels), dtype)

    def __repr__(self) -> str:
        return f"Embedding({len(self):,} nodes, {self.dimensions} {self.kind} dimensions)"

    @cached_property
    def index(self) -> IdIndex:
        return IdIndex(self.ids)

    def sharing(self) -> np.ndarray:
        """For each node, how many nodes have exactly its code, itself included."""
        rows = np.ascontiguousarray(self.data).view(f"V{self.bytes_per_node}")[:, 0]
        _, groups, counts = np.unique(rows, return_inverse=True, return_counts=True)
        return counts[groups]

    def take(self, rows: Any) -> "Embedding":
        """The codes in these rows."""
        return self.unchecked(self.data[rows], self.dimensions, self.levels, self.ids[rows])

    def select(self, ids: Any) -> "Embedding":
        """The codes of these ids."""
        return self.take(self.index.rows(ids))

    def neighbors(self, ids: Any = None, k: int = 10, *, allowed: Any = None) -> Hits:
        """The k nearest other nodes of one id, of several, or by default of every node.

        ``allowed`` limits the results to some ids, or to where a boolean mask is true.
        """
        rows = np.arange(len(self)) if ids is None else self.index.rows(ids)
        hits = self.nearest(self.take(rows), k, allowed, (np.arange(len(rows) + 1), rows))
        return hits[0] if np.isscalar(ids) else hits

    def search(self, queries: Any, k: int = 10, *, allowed: Any = None) -> Hits:
        """The k nearest nodes to each query: an Embedding, or an array of codes."""
        return self.nearest(self._as_queries(queries), k, allowed, None)

    def within(self, queries: Any, radius: float, *, allowed: Any = None) -> list[Hits]:
        """For each query, every node at a distance of at most ``radius``."""
        queries = self._as_queries(queries)
        radius = check_number("radius", radius, -np.inf, np.inf)
        starts, rows, distances = self._scan(queries, allowed, None).within(radius)
        spans = map(slice, starts[:-1], starts[1:])
        return [
            Hits(self.ids[rows[span]], distances[span], rows[span], queries.ids[[query]])
            for query, span in enumerate(spans)
        ]

    def nearest(
        self, queries: "Embedding", k: int, allowed: Any, skip: tuple[np.ndarray, np.ndarray] | None
    ) -> Hits:
        """Top-k search that leaves out, for each query, the rows in CSR ``(indptr, indices)``."""
        scan = self._scan(queries, allowed, skip)
        rows, distances = scan.nearest(min(check_integer("k", k, 1), len(scan.codes)))
        if skip is not None:
            longest = np.count_nonzero((rows >= 0).any(axis=0))
            rows, distances = rows[:, :longest], distances[:, :longest]
        return Hits(self.ids[rows], distances, rows, queries.ids)

    def _scan(self, queries: "Embedding", allowed: Any, skip: Any) -> "Scan":
        from nodebits.codes.exact import Scan

        rows = None if allowed is None else self.allowed_rows(allowed)
        codes = self.data if rows is None else self.data[rows]
        codes, wanted = np.ascontiguousarray(codes), np.ascontiguousarray(queries.data)
        return Scan(codes, wanted, self.levels, rows, skip)

    def allowed_rows(self, allowed: Any) -> np.ndarray:
        """The ascending rows that a boolean mask or a collection of ids picks."""
        if isinstance(allowed, list) or hasattr(allowed, "__array__"):
            mask = np.asarray(allowed)
            if mask.dtype == bool:
                if mask.shape != (len(self),):
                    raise InputError(f"A mask of shape {mask.shape} does not fit {self!r}.")
                return np.flatnonzero(mask)
        return np.unique(self.index.rows(as_ids(allowed)))

    def _as_queries(self, queries: Any) -> "Embedding":
        if not isinstance(queries, Embedding):
            values = np.atleast_2d(queries)
            if (
                self.levels == 2
                and values.dtype == np.uint8
                and values.shape[1] == self.bytes_per_node
            ):
                return self.from_packed(values, self.dimensions)
            queries = Embedding(values, levels=self.levels)
        if (queries.dimensions, queries.levels) != (self.dimensions, self.levels):
            raise InputError(
                f"The queries are {queries!r}, which cannot be compared with {self!r}."
            )
        return queries

    def columns(self) -> dict[str, np.ndarray]:
        """The columns ``id``, ``x_0``, ``x_1`` and so on."""
        values = np.empty(self.shape[::-1], np.float32 if self.levels is None else np.int8)

        def turn(rows: slice) -> None:  # a block at a time, so that it stays in cache
            values[:, rows] = np.asarray(self.take(rows)).T

        run_tasks(turn, row_blocks(len(self)))
        return {"id": self.ids} | {f"x_{place}": column for place, column in enumerate(values)}
