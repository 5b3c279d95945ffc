"""What each reader returns, before the parts are joined into a Graph."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from nodebits.adjacency import MAX_WEIGHT, invalid_weights
from nodebits.conditions import Condition
from nodebits.errors import InputError
from nodebits.readers import names
from nodebits.readers.options import ReadOptions
from nodebits.table import Column, find_column, is_number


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
    notes: list[str] = field(default_factory=list)


@dataclass
class EdgeList:
    where: str
    ids: np.ndarray
    sources: np.ndarray
    """Places in ``ids``."""
    targets: np.ndarray
    weights: np.ndarray | None = None
    times: np.ndarray | None = None
    end_names: tuple[str, str] | None = None
    symmetric: bool = False
    """Whether the file says that each edge runs both ways."""
    unsure: bool = False
    """Whether the first edge could also be a header."""
    notes: list[str] = field(default_factory=list)

    def keep(self, mask: np.ndarray) -> "EdgeList":
        """Some of the edges, without the ids that only the others used."""
        used = np.ones(len(self.ids), bool)
        used[self.sources[~mask]] = used[self.targets[~mask]] = False
        used[self.sources[mask]] = used[self.targets[mask]] = True
        place = (np.cumsum(used) - 1).astype(np.int32)
        ends = {name: place[getattr(self, name)[mask]] for name in ("sources", "targets")}
        extras = {name: getattr(self, name) for name in ("weights", "times")}
        extras = {name: values[mask] for name, values in extras.items() if values is not None}
        return replace(self, ids=self.ids[used], **ends, **extras)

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
        kept = np.ones(len(edges.sources), bool)
        for name, condition in self.filters:
            kept &= condition.holds(columns[name])
        if self.weight is not None:
            edges.weights = _numbers(edges, columns, self.weight, "--weight none to ignore them")
            check_weights(edges, kept)
            edges.notes.append(f"Weights: column {self.weight!r}.")
        if self.time is not None:
            edges.times = _numbers(edges, columns, self.time, "another column to --time")
            if len(undated := np.flatnonzero(kept & ~np.isfinite(edges.times))):
                raise InputError(f"{edges.name_row(undated[0])} has no time in {self.time!r}.")
        if not self.filters:
            return edges
        edges.notes.append(f"The edge filter kept {kept.sum():,} of {len(kept):,} rows.")
        return edges.keep(kept)


def _numbers(edges: EdgeList, columns: dict[str, Column], name: str, remedy: str) -> np.ndarray:
    column: Any = columns[name]
    if is_number(column):
        return column
    row = next((r for r, cell in enumerate(column[:100_000]) if not str(cell)[:1].isdecimal()), 0)
    raise InputError(
        f"{edges.name_row(row)} has {column[row]!r} in column {name!r}, which is not a number. "
        f"Correct it, or give {remedy}."
    )


def check_weights(edges: EdgeList, kept: np.ndarray | None = None) -> None:
    if edges.weights is None:
        return
    invalid = invalid_weights(edges.weights)
    if len(invalid := invalid if kept is None else invalid[kept[invalid]]):
        weight = edges.weights[invalid[0]]
        found = "no weight" if np.isnan(weight) else f"the weight {weight:g}"
        raise InputError(
            f"{edges.name_row(invalid[0])} has {found}. A weight is a number from 0 to "
            f"{MAX_WEIGHT:g}. Correct it, or give --weight none."
        )
