"""Weights, times and filters: the one route by which any source's edge columns are used."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.adjacency import MAX_WEIGHT, invalid_weights
from nodebits.graph.filters import Condition
from nodebits.graph.table import Column, Tokens, find_column, is_number
from nodebits.io.reading import column_names
from nodebits.io.reading.column_names import named_column
from nodebits.io.reading.inference.parts import EdgeList
from nodebits.io.reading.read_options import ReadOptions
from nodebits.runtime.aliases import Array
from nodebits.runtime.shards import first_row, map_shards

_NAMES_SHOWN = 12


@dataclass
class EdgeColumns:
    """The names of the edge columns that the options call for, beside the two ends."""

    weight: str | None
    time: str | None
    filters: list[tuple[str, Condition]]

    @classmethod
    def choose(cls, available: list[str], options: ReadOptions, where: str) -> "EdgeColumns":
        weight = next(
            (name for name in available if column_names.plain(name) in ("weight", "weights")), None
        )
        if options.weight is not None:
            unwanted = options.weight.lower() == "none"
            weight = None if unwanted else find_column(options.weight, available, where)
        time = named_column(options.time, available)
        if options.time is not None and not options.later:
            time = find_column(options.time, available, where)
        filters = []
        for rule in options.edge_filter:
            condition = Condition.parse(rule)
            if options.later and named_column(condition.column, available) is None:
                raise InputError(
                    f"{where} has no column for the edge filter {rule!r}. Add it, or give "
                    "--edge-filter none to take every edge."
                )
            filters.append((find_column(condition.column, available, where), condition))
        return cls(weight, time, filters)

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
            _check_weights(edges, kept)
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


def note_unused(edges: EdgeList, names: list[str], roles: EdgeColumns) -> None:
    if names:
        more = f", and {len(names) - _NAMES_SHOWN:,} more" * (len(names) > _NAMES_SHOWN)
        hint = "" if roles.weight else " For weights, give --weight COLUMN."
        edges.notes.append(f"Edge columns not used: {', '.join(names[:_NAMES_SHOWN])}{more}.{hint}")


def _passing(
    test: Callable[[np.ndarray], np.ndarray], column: np.ndarray, kept: np.ndarray | None
) -> np.ndarray:
    return test(column) if kept is None else test(column) & kept


def _numbers(edges: EdgeList, columns: dict[str, Column], name: str, remedy: str) -> np.ndarray:
    column = columns[name]
    if isinstance(column, Tokens) or column.ndim != 1:
        raise InputError(f"{edges.where}: column {name!r} holds lists. Give {remedy}.")
    if is_number(column):
        return column
    column = column[np.arange(min(column.shape[0], 100_000))]
    row = next((r for r, cell in enumerate(column) if not str(cell)[:1].isdecimal()), 0)
    raise InputError(
        f"{edges.name_row(row)} has {column[row]!r} in column {name!r}, which is not a number. "
        f"Correct it, or give {remedy}."
    )


def _check_weights(edges: EdgeList, kept: Array | None) -> None:
    if edges.weights is None:
        return
    if (row := first_row(partial(_passing, invalid_weights), edges.weights, kept)) is not None:
        weight = edges.weights[row]
        found = "no weight" if np.isnan(weight) else f"the weight {weight:g}"
        raise InputError(
            f"{edges.name_row(row)} has {found}. A weight is a number from 0 to "
            f"{MAX_WEIGHT:g}. Correct it, or give --weight none."
        )
