"""What each reader returns, before the parts are joined into a Graph."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import getitem
from typing import Any

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.adjacency import MAX_WEIGHT, invalid_weights
from nodebits.graph.filters import Condition
from nodebits.graph.table import Column, find_column, is_number
from nodebits.io.reading import names
from nodebits.io.reading.read_options import ReadOptions
from nodebits.runtime.shards import Broadcast, first_row, gather_shards, map_shards


@dataclass
class NodeTable:
    where: str
    ids: np.ndarray
    columns: dict[str, Any]
    id_name: str = "id"
    kind: str | None = None
    is_matrix: bool = False
    """Whether the column "features" is an unnamed matrix, which stays one if it is alone."""
    unsure: bool = False
    """Whether the first row, which was kept as data, could also be a header."""
    skipped: list[str] = field(default_factory=list)
    """The columns that the options left unread."""
    notes: list[str] = field(default_factory=list)


def ids_in_use(count: int, *ends: Any) -> np.ndarray:
    """A mask of the places that occur in these columns."""
    marks = gather_shards(partial(_marks, count), *ends)
    return np.unpackbits(reduce(np.bitwise_or, marks), count=count).view(bool)


def _marks(count: int, *ends: np.ndarray) -> np.ndarray:
    used = np.zeros(count, bool)
    for end in ends:
        used[end] = True
    return np.packbits(used)


def translated(places: np.ndarray, end: Any) -> Any:
    """``places[end]``."""
    return map_shards(getitem, Broadcast(places.astype(np.int32, copy=False)), end)


def renumbered(used: np.ndarray, end: Any) -> Any:
    """Places in a list, as places among its ``used`` items."""
    return end if used.all() else translated(np.cumsum(used, dtype=np.int32) - 1, end)


@dataclass
class EdgeList:
    """The columns with a row for each edge may be sharded."""

    where: str
    ids: np.ndarray
    sources: Any
    """Places in ``ids``."""
    targets: Any
    weights: Any = None
    times: Any = None
    end_names: tuple[str, str] | None = None
    symmetric: bool = False
    """Whether the file says that each edge runs both ways."""
    unsure: bool = False
    """Whether the first edge could also be a header."""
    notes: list[str] = field(default_factory=list)

    def rows(self, mask: Any) -> "EdgeList":
        columns = {name: getattr(self, name) for name in ("sources", "targets", "weights", "times")}
        kept = {n: map_shards(getitem, c, mask) for n, c in columns.items() if c is not None}
        return replace(self, **kept)

    def among(self, used: np.ndarray) -> "EdgeList":
        """The same edges, with only the ``used`` ids listed."""
        sources, targets = (renumbered(used, end) for end in (self.sources, self.targets))
        return replace(self, ids=self.ids[used], sources=sources, targets=targets)

    def keep(self, mask: Any) -> "EdgeList":
        """Some of the edges, without the ids that only the others used."""
        kept = self.rows(mask)
        before, after = (ids_in_use(len(self.ids), e.sources, e.targets) for e in (self, kept))
        return kept.among(after | ~before)

    def count(self, test: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> int:
        """How many edges pass ``test(sources, targets)``."""
        return sum(gather_shards(lambda *ends: int(test(*ends).sum()), self.sources, self.targets))

    def name_row(self, row: int) -> str:
        source, target = self.ids[[self.sources[row], self.targets[row]]].tolist()
        return f"{self.where}: row {row + 1:,} ({source!r} to {target!r})"


@dataclass
class EdgeColumns:
    """The names of the edge columns that the options call for, beside the two ends."""

    weight: str | None
    time: str | None
    filters: list[tuple[str, Condition]]

    @classmethod
    def choose(cls, available: list[str], options: ReadOptions, where: str) -> "EdgeColumns":
        weight = next(
            (name for name in available if names.plain(name) in ("weight", "weights")), None
        )
        if options.weight is not None:
            unwanted = options.weight.lower() == "none"
            weight = None if unwanted else find_column(options.weight, available, where)
        time = None if options.time is None else find_column(options.time, available, where)
        conditions = map(Condition.parse, options.edge_filter)
        return cls(weight, time, [(find_column(c.column, available, where), c) for c in conditions])

    @property
    def names(self) -> list[str]:
        wanted = [self.weight, self.time, *(name for name, _ in self.filters)]
        return [name for name in dict.fromkeys(wanted) if name is not None]

    def apply(self, edges: EdgeList, columns: dict[str, Column]) -> EdgeList:
        """Attach the weights and times, and filter. Only the rows that are kept must be valid."""
        kept = None
        for name, condition in self.filters:
            kept = map_shards(partial(_passing, condition.holds), columns[name], kept)
        if self.weight is not None:
            edges.weights = _numbers(edges, columns, self.weight, "--weight none to ignore them")
            check_weights(edges, kept)
            edges.notes.append(f"Weights: column {self.weight!r}.")
        if self.time is not None:
            edges.times = _numbers(edges, columns, self.time, "another column to --time")
            undated = first_row(partial(_passing, lambda t: ~np.isfinite(t)), edges.times, kept)
            if undated is not None:
                raise InputError(f"{edges.name_row(undated)} has no time in {self.time!r}.")
        if kept is None:
            return edges
        edges = edges.keep(kept)
        edges.notes.append(f"The edge filter kept {len(edges.sources):,} of {len(kept):,} rows.")
        return edges


def _passing(test: Callable[[Any], np.ndarray], column: Any, kept: Any) -> np.ndarray:
    return test(column) if kept is None else test(column) & kept


def _numbers(edges: EdgeList, columns: dict[str, Column], name: str, remedy: str) -> np.ndarray:
    column: Any = columns[name]
    if is_number(column):
        return column
    column = column[np.arange(min(column.shape[0], 100_000))]
    row = next((r for r, cell in enumerate(column) if not str(cell)[:1].isdecimal()), 0)
    raise InputError(
        f"{edges.name_row(row)} has {column[row]!r} in column {name!r}, which is not a number. "
        f"Correct it, or give {remedy}."
    )


def check_weights(edges: EdgeList, kept: Any = None) -> None:
    if edges.weights is None:
        return
    if (row := first_row(partial(_passing, invalid_weights), edges.weights, kept)) is not None:
        weight = edges.weights[row]
        found = "no weight" if np.isnan(weight) else f"the weight {weight:g}"
        raise InputError(
            f"{edges.name_row(row)} has {found}. A weight is a number from 0 to "
            f"{MAX_WEIGHT:g}. Correct it, or give --weight none."
        )
