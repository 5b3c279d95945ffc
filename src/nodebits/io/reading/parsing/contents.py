"""What a source holds when its format says what the nodes and edges are."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from nodebits.runtime.aliases import Matrix

Values: TypeAlias = list[object] | Matrix
"""A column. A list holds Python values that have yet to be typed, with None where it is empty."""


@dataclass
class NodeValues:
    where: str
    ids: np.ndarray | None
    """None if the source has no ids, and row i belongs to node i."""
    columns: dict[str, Values]
    is_matrix: bool = False
    """Whether the column "features" is an unnamed matrix, which stays one if it is alone."""
    notes: list[str] = field(default_factory=list)

    @property
    def row_count(self) -> int:
        column = next(iter(self.columns.values()), [])
        return len(column) if isinstance(column, list) else column.shape[0]


@dataclass
class Network:
    """A whole graph."""

    where: str
    ids: np.ndarray
    sources: np.ndarray
    """Places in ``ids``."""
    targets: np.ndarray
    edge_columns: dict[str, Values]
    nodes: NodeValues
    symmetric: bool = False
    """Whether the source says that each edge runs both ways."""


def columns_of(records: Iterable[Mapping[object, object]]) -> dict[str, Values]:
    """Columns from one dictionary of attributes for each row."""
    rows = list(records)
    keys = dict.fromkeys(key for record in rows for key in record)
    return {str(key): [record.get(key) for record in rows] for key in keys}
