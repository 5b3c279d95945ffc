"""One code for each node, and exact search over the codes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from nodebits.codes.codecs import BinaryCodec, Codec, codec_for
from nodebits.codes.exact import Scan
from nodebits.codes.hits import Hits, Tabular
from nodebits.errors import InputError, check_integer, check_number
from nodebits.graph.directory import NO_DIRECTORY, Directory
from nodebits.graph.ids import GivenIds, IdIndex, node_ids
from nodebits.graph.notebook import SHOWN_NODES, html_table
from nodebits.runtime.aliases import Ids
from nodebits.runtime.rows import row_blocks
from nodebits.runtime.threads import run_tasks

_SHOWN_COLUMNS = [f"x_{place}" for place in range(8)]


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
    codec: Codec
    ids: np.ndarray
    blank: np.ndarray | None = None
    """A mask of the nodes with neither edges nor attributes. No search finds or serves them."""
    directory: Directory = NO_DIRECTORY
    """The nodes' names, kinds and labels, if the codes were made from a graph that has any."""

    def __init__(self, values: ArrayLike, ids: Any = None, levels: int | None = None) -> None:
        values = np.asarray(values)
        if values.ndim != 2 or values.dtype.kind not in "iuf":
            raise InputError(
                f"Codes must be a matrix of numbers, not {values.dtype} {values.shape}."
            )
        self.codec, self.ids = codec_for(values.shape[1], levels), node_ids(ids, len(values))
        self.codec.check(values)
        self.data = self.codec.pack(values)

    @classmethod
    def unchecked(
        cls, data: np.ndarray, codec: Codec, ids: np.ndarray, directory: Directory = NO_DIRECTORY
    ) -> "Embedding":
        """An embedding from fields that are already in their final form."""
        codes = object.__new__(cls)
        codes.data, codes.codec, codes.ids, codes.directory = data, codec, ids, directory
        return codes

    @classmethod
    def from_packed(
        cls, array: ArrayLike, dimensions: int | None = None, ids: Any = None
    ) -> "Embedding":
        """Binary codes from ``np.packbits(B > 0, axis=1)``. Padding bits are ignored."""
        array = np.ascontiguousarray(array)
        if array.ndim != 2 or array.dtype != np.uint8:
            raise InputError(f"Packed codes are a uint8 matrix, not {array.dtype} {array.shape}.")
        dimensions = 8 * array.shape[1] if dimensions is None else dimensions
        codec = codec_for(dimensions, levels=2)
        used = np.packbits(np.ones(dimensions, bool))
        if array.shape[1] != len(used):
            raise InputError(f"{dimensions} bits pack to {len(used)} bytes, not {array.shape[1]}.")
        data = array & used if dimensions % 8 else array
        return cls.unchecked(data, codec, node_ids(ids, len(array)))

    def __len__(self) -> int:
        return len(self.data)

    @property
    def dimensions(self) -> int:
        return self.codec.dimensions

    @property
    def levels(self) -> int | None:
        return self.codec.levels

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.dimensions

    @property
    def bytes_per_node(self) -> int:
        return self.data.shape[1] * self.data.itemsize

    @property
    def packed(self) -> np.ndarray:
        """``np.packbits(B > 0, axis=1)`` for binary codes, and bit planes for low-bit ones."""
        return self.codec.bytes_of(self.data)

    @property
    def penalties(self) -> np.ndarray:
        """What ``links`` adds to each node's distance for having few edges. 0 in other codes."""
        return self.codec.penalties(self.data)

    @property
    def kind(self) -> str:
        return self.codec.kind

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        values = self.codec.unpack(self.data)
        return np.array(values, dtype, copy=copy if values is self.data else None)

    def __repr__(self) -> str:
        return f"Embedding({len(self):,} nodes, {self.dimensions} {self.kind} dimensions)"

    def _repr_html_(self) -> str:
        first = self.take(slice(SHOWN_NODES))
        values = {name: c for name, c in first.columns().items() if name in _SHOWN_COLUMNS}
        table = {"id": first.ids} | first.directory.columns() | values
        return html_table(repr(self), table, len(self))

    @cached_property
    def index(self) -> IdIndex:
        return IdIndex(self.ids)

    def rows(self, ids: GivenIds) -> np.ndarray:
        """The row of each node. A name serves as an id does, and an unknown node is an error."""
        return self.directory.rows(self.index, ids)

    def sharing(self) -> np.ndarray:
        """For each node, how many nodes have exactly its code, itself included."""
        rows = np.ascontiguousarray(self.data).view(f"V{self.bytes_per_node}")[:, 0]
        _, groups, counts = np.unique(rows, return_inverse=True, return_counts=True)
        return counts[groups]

    def take(self, rows: Any) -> "Embedding":
        """The codes in these rows."""
        codes = self.unchecked(
            self.data[rows], self.codec, self.ids[rows], self.directory.take(rows)
        )
        codes.blank = None if self.blank is None else self.blank[rows]
        return codes

    def select(self, ids: Any) -> "Embedding":
        """The codes of these ids."""
        return self.take(self.rows(ids))

    def query_rows(self, ids: Ids | None) -> np.ndarray:
        """The rows to search for: all for None. A single node must have a meaningful code."""
        rows = np.arange(len(self)) if ids is None else self.rows(ids)
        if np.isscalar(ids) and self.blank is not None and self.blank[rows[0]]:
            raise InputError(
                f"Nothing is known of {self.ids[rows].tolist()[0]!r}: "
                "it has neither edges nor features, so no node is like it."
            )
        return rows

    def neighbors(self, ids: Ids | None = None, k: int = 10, *, allowed: Ids | None = None) -> Hits:
        """The k nearest other nodes of one id, of several, or by default of every node.

        ``allowed`` limits the results to some ids, or to where a boolean mask is true.
        """
        rows = self.query_rows(ids)
        hits = self.nearest(self.take(rows), k, allowed, (np.arange(len(rows) + 1), rows))
        return hits[0] if np.isscalar(ids) else hits

    def search(self, queries: Any, k: int = 10, *, allowed: Ids | None = None) -> Hits:
        """The k nearest nodes to each query: an Embedding, or an array of codes."""
        return self.nearest(self._as_queries(queries), k, allowed, None)

    def within(self, queries: Any, radius: float, *, allowed: Ids | None = None) -> list[Hits]:
        """For each query, every node at a distance of at most ``radius``."""
        queries = self._as_queries(queries)
        radius = check_number("radius", radius, -np.inf, np.inf)
        starts, rows, distances = self._scan(queries, allowed, None).within(radius)
        spans = map(slice, starts[:-1], starts[1:])
        return [
            Hits(self.ids[rows[span]], distances[span], rows[span], queries.ids[[query]]).described(
                self.directory, queries.directory.take(slice(query, query + 1))
            )
            for query, span in enumerate(spans)
        ]

    def nearest(
        self, queries: "Embedding", k: int, allowed: Any, skip: tuple[np.ndarray, np.ndarray] | None
    ) -> Hits:
        """Top-k search that leaves out, for each query, the rows in CSR ``(indptr, indices)``."""
        scan = self._scan(queries, allowed, skip)
        rows, distances = scan.nearest(min(check_integer("k", k, 1), len(scan.codes)))
        if queries.blank is not None:
            rows[queries.blank] = -1
        if skip is not None:
            longest = np.count_nonzero((rows >= 0).any(axis=0))
            rows, distances = rows[:, :longest], distances[:, :longest]
        hits = Hits.of_rows(self.ids, rows, distances, queries.ids)
        return hits.described(self.directory, queries.directory)

    def _scan(self, queries: "Embedding", allowed: Any, skip: Any) -> Scan:
        rows = None if allowed is None and self.blank is None else self.allowed_rows(allowed)
        codes = self.data if rows is None else self.data[rows]
        codes, wanted = np.ascontiguousarray(codes), np.ascontiguousarray(queries.data)
        return Scan(codes, wanted, self.codec, rows, skip)

    def allowed_rows(self, allowed: Any) -> np.ndarray:
        """The ascending rows that a mask, some ids or None (all) picks, less any blank ones."""
        rows = np.arange(len(self)) if allowed is None else self._picked_rows(allowed)
        return rows if self.blank is None else rows[~self.blank[rows]]

    def _picked_rows(self, allowed: Any) -> np.ndarray:
        if isinstance(allowed, list) or hasattr(allowed, "__array__"):
            mask = np.asarray(allowed)
            if mask.dtype == bool:
                if mask.shape != (len(self),):
                    raise InputError(f"A mask of shape {mask.shape} does not fit {self!r}.")
                return np.flatnonzero(mask)
        return np.unique(self.rows(allowed))

    def _as_queries(self, queries: Any) -> "Embedding":
        if not isinstance(queries, Embedding):
            values = np.atleast_2d(queries)
            is_packed = values.dtype == np.uint8 and values.shape[1] == -(-self.dimensions // 8)
            if is_packed and isinstance(self.codec, BinaryCodec):
                queries = self.from_packed(values, self.dimensions)
            else:
                queries = Embedding(values, levels=self.levels)
        if (queries.dimensions, queries.levels) != (self.dimensions, self.levels):
            raise InputError(
                f"The queries are {queries!r}, which cannot be compared with {self!r}."
            )
        if queries.codec == self.codec:
            return queries
        return self.unchecked(self.codec.pack(np.asarray(queries)), self.codec, queries.ids)

    def columns(self) -> dict[str, np.ndarray]:
        """The columns ``id``, ``x_0``, ``x_1`` and so on."""
        values = np.empty(self.shape[::-1], self.codec.value_type)

        def turn(rows: slice) -> None:  # a block at a time, so that it stays in cache
            values[:, rows] = np.asarray(self.take(rows)).T

        run_tasks(turn, row_blocks(len(self)))
        return {"id": self.ids} | {f"x_{place}": column for place, column in enumerate(values)}
