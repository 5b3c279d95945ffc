"""What every source becomes, before the parts are joined into a Graph."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import getitem

import numpy as np

from nodebits.graph.ids import IdIndex
from nodebits.graph.table import Column
from nodebits.io.reading.remembered import TableMemory
from nodebits.runtime.aliases import Array, Matrix
from nodebits.runtime.shards import Broadcast, gather_shards, map_shards


@dataclass
class NodeTable:
    where: str
    ids: np.ndarray
    columns: dict[str, Column | Matrix]
    id_name: str = "id"
    kind: str | None = None
    is_matrix: bool = False
    """Whether the column "features" is an unnamed matrix, which stays one if it is alone."""
    unsure: bool = False
    """Whether the first row, which was kept as data, could also be a header."""
    skipped: list[str] = field(default_factory=list)
    """The columns that the options left unread."""
    label_is_caption: bool = False
    not_features: list[str] = field(default_factory=list)
    described: np.ndarray | None = None
    """The rows that hold any value, if the others stand for nodes that were only mentioned."""
    memory: TableMemory = field(default_factory=TableMemory)
    earlier: TableMemory | None = None
    """How the table that this one continues was read."""
    notes: list[str] = field(default_factory=list)


def ids_in_use(count: int, *ends: Array) -> np.ndarray:
    """A mask of the places that occur in these columns."""
    marks = gather_shards(partial(_marks, count), *ends)
    return np.unpackbits(reduce(np.bitwise_or, marks), count=count).view(bool)


def _marks(count: int, *ends: np.ndarray) -> np.ndarray:
    used = np.zeros(count, bool)
    for end in ends:
        used[end] = True
    return np.packbits(used)


def translated(places: np.ndarray, end: Array) -> Array:
    """``places[end]``."""
    return map_shards(getitem, Broadcast(places.astype(np.int32, copy=False)), end)


def renumbered(used: np.ndarray, end: Array) -> Array:
    """Places in a list, as places among its ``used`` items."""
    return end if used.all() else translated(np.cumsum(used, dtype=np.int32) - 1, end)


@dataclass
class EdgeList:
    """The columns with a row for each edge may be sharded."""

    where: str
    ids: np.ndarray
    sources: Array
    """Places in ``ids``."""
    targets: Array
    weights: Array | None = None
    times: Array | None = None
    end_names: tuple[str, str] | None = None
    kinds: tuple[str, str] | None = None
    """Those of the sources and of the targets, if the source shows that their ids are separate."""
    may_have_two_kinds: bool = False
    symmetric: bool = False
    """Whether the file says that each edge runs both ways."""
    unsure: bool = False
    """Whether the first edge could also be a header."""
    memory: TableMemory = field(default_factory=TableMemory)
    notes: list[str] = field(default_factory=list)
    values: dict[str, Array] = field(default_factory=dict)
    """The columns to summarise for each node."""
    chosen_columns: list[str] = field(default_factory=list)
    """Those of the edge columns that --include or --exclude name."""
    relations: Array | None = None
    """Places in ``relation_names``."""
    relation_names: list[str] = field(default_factory=list)
    relation_column: str | None = None

    @property
    def index(self) -> IdIndex:
        return IdIndex(self.ids)

    @property
    def has_decimal_ids(self) -> bool:
        """Whether some id is a text such as 2.0, which must then stay apart from 2."""
        return self.ids.dtype == object and ".0\n" in "\n".join([*self.ids.tolist(), ""])

    def rows(self, mask: Array) -> "EdgeList":
        per_edge = ("sources", "targets", "weights", "times", "relations")
        columns = {name: getattr(self, name) for name in per_edge}
        kept = {n: map_shards(getitem, c, mask) for n, c in columns.items() if c is not None}
        values = {name: map_shards(getitem, c, mask) for name, c in self.values.items()}
        return replace(self, **kept, values=values)

    def among(self, used: np.ndarray) -> "EdgeList":
        """The same edges, with only the ``used`` ids listed."""
        sources, targets = (renumbered(used, end) for end in (self.sources, self.targets))
        return replace(self, ids=self.ids[used], sources=sources, targets=targets)

    def keep(self, mask: Array) -> "EdgeList":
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
