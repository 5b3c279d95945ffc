"""The numbers on a graph's edges, such as amounts and times, and each node's summary of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import getitem

import numpy as np

from nodebits.graph.pairs import is_among, pair_keys
from nodebits.graph.table import Table
from nodebits.runtime.aliases import Array
from nodebits.runtime.row_stores import Broadcast, Sharded
from nodebits.runtime.rows import join_rows, spans
from nodebits.runtime.runner import Call
from nodebits.runtime.shards import even_bounds, map_shards

STATISTICS = ("mean", "min", "max")
_LEVELS = 2**22  # times 2^31 edges, a sum of levels is still exact in float64
_LARGEST = 1e30
_NODE, _COUNT = "node", "count"
_VALUE_BYTES = 32  # while a value is grouped and summed


@dataclass(frozen=True)
class End:
    """One end of some edges: the kind of node there, and how its summaries are named."""

    kind: str | None
    prefix: str
    suffix: str

    def name(self, statistic: str, column: str | None = None) -> str:
        """Such as rating_mean_in. Without a column, the name of the number of edges."""
        middle = "edges" if column is None else f"{column}_{statistic}"
        return f"{self.kind + '.' if self.kind else ''}{self.prefix}{middle}{self.suffix}"


@dataclass(frozen=True)
class EdgeValues:
    """The rows of one edge table, kept so that hidden edges can be taken out of the summaries."""

    sources: Array
    targets: Array
    columns: dict[str, Array]
    ends: tuple[End, End | None]
    """Without a second, every row is there in both directions."""
    times: Array | None = None

    @property
    def summary_names(self) -> list[str]:
        return [name for end in self.ends if end for name in self.names_at(end)]

    def names_at(self, end: End) -> list[str]:
        """The count, then each column's ``STATISTICS``."""
        statistics = (end.name(s, column) for column in self.columns for s in STATISTICS)
        return [end.name(_COUNT), *statistics]

    def rows(self, mask: Array) -> "EdgeValues":
        def kept(column: Array) -> Array:
            return map_shards(getitem, column, mask)

        return EdgeValues(
            kept(self.sources),
            kept(self.targets),
            {name: kept(column) for name, column in self.columns.items()},
            self.ends,
            None if self.times is None else kept(self.times),
        )

    def without(self, pairs: np.ndarray, since: float | None = None) -> "EdgeValues":
        """Without these pairs in either direction, and any row from the time ``since`` on."""
        hidden = np.sort(pair_keys(pairs.min(axis=1), pairs.max(axis=1)))
        inputs = (self.sources, self.targets, self.times)
        return self.rows(map_shards(partial(_is_shown, since), Broadcast(hidden), *inputs))

    def renumbered(self, places: np.ndarray) -> "EdgeValues":
        """With node i in row ``places[i]``, and without the edges of those at -1."""
        sources, targets = (
            map_shards(getitem, Broadcast(places), end) for end in (self.sources, self.targets)
        )
        inside = map_shards(_are_placed, sources, targets)
        return replace(self, sources=sources, targets=targets).rows(inside)

    def summaries(self, count: int, kinds: np.ndarray | None) -> dict[str, Array]:
        """Columns with a row for each of ``count`` nodes, blank for nodes of another kind."""
        found: dict[str, Array] = {}
        for end, nodes, others in (
            (self.ends[0], self.sources, self.targets),
            (self.ends[1], self.targets, self.sources),
        ):
            if end is not None:
                applies = np.ones(count, bool) if kinds is None else kinds == end.kind
                table = _summarise_end(nodes, others, list(self.columns.values()), applies)
                found |= dict(zip(self.names_at(end), table.columns.values(), strict=True))
        return found


def _are_placed(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return (sources >= 0) & (targets >= 0)


def _is_shown(
    since: float | None,
    hidden: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    times: np.ndarray | None,
) -> np.ndarray:
    shown = ~is_among(pair_keys(np.minimum(sources, targets), np.maximum(sources, targets)), hidden)
    return shown if times is None or since is None else shown & (times < since)


def _summarise_end(nodes: Array, others: Array, columns: list[Array], applies: np.ndarray) -> Table:
    """Sharded rows are first sent to the shard of their node."""
    if not isinstance(nodes, Sharded):
        return _summarise([map_shards(_without_loops, nodes, others, *columns)], 0, applies)
    runner, rows_each = nodes.runner, 1 + len(nodes) / max(int(applies.sum()), 1)
    node_bytes = _VALUE_BYTES * (1 + len(columns)) * rows_each
    bounds = even_bounds(runner, len(applies), node_bytes, runner.memory)
    ordered = map_shards(_by_node, nodes, others, *columns)
    jobs = [
        Call(_summarise, [Call(_within, i, span) for i in ordered.items], span.start, applies[span])
        for span in spans(bounds)
    ]
    return Table.of_shards(Sharded.run(runner, jobs))


def _without_loops(nodes: np.ndarray, others: np.ndarray, *columns: np.ndarray) -> Table:
    table = Table({_NODE: nodes} | {str(place): column for place, column in enumerate(columns)})
    return table[nodes != others] if np.any(nodes == others) else table


def _by_node(nodes: np.ndarray, others: np.ndarray, *columns: np.ndarray) -> Table:
    table = _without_loops(nodes, others, *columns)
    return table[np.argsort(table[_NODE])]


def _within(ordered: Table, span: slice) -> Table:
    return ordered[slice(*np.searchsorted(ordered[_NODE], [span.start, span.stop]))]


def _summarise(pieces: Sequence[Table], first: int, applies: np.ndarray) -> Table:
    """For the nodes from ``first`` on, of which those that ``applies`` marks have a count."""
    nodes, *columns = join_rows(pieces).columns.values()
    nodes, size = nodes.astype(np.intp) - first, len(applies)
    counts = np.where(applies, np.bincount(nodes, minlength=size), np.nan).astype(np.float32)
    found = [counts, *(part for column in columns for part in _statistics(nodes, column, size))]
    return Table({str(place): column for place, column in enumerate(found)})


def _statistics(nodes: np.ndarray, values: np.ndarray, size: int) -> list[np.ndarray]:
    """The mean, the least and the greatest of each node's values. Blanks are passed over."""
    values = values.astype(np.float64, copy=False)
    if not (filled := np.abs(values) <= _LARGEST).all():
        nodes, values = nodes[filled], values[filled]
    low, high = np.full(size, np.inf), np.full(size, -np.inf)
    np.minimum.at(low, nodes, values)
    np.maximum.at(high, nodes, values)
    counts = np.bincount(nodes, minlength=size)
    low[counts == 0] = high[counts == 0] = np.nan
    # Whole multiples of a power of two add exactly, so the rows' order cannot change a mean.
    step = np.ldexp(1 / _LEVELS, np.frexp(np.nan_to_num(high - low))[1].clip(-900))
    levels = values - low[nodes]
    levels /= step[nodes]
    means = low + step * np.bincount(nodes, np.rint(levels), size) / np.maximum(counts, 1)
    return [part.astype(np.float32) for part in (means, low, high)]
