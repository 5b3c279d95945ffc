"""What a source holds when its format says what the nodes and edges are."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias, TypeVar

import numpy as np

from nodebits.graph.ids import node_ids, object_array
from nodebits.io.reading.read_options import ReadOptions
from nodebits.runtime.aliases import Matrix

Key = TypeVar("Key")
_DRAWING = {"viz", "graphics", "labelgraphics", "pos", "shape_type", "spells"}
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
    not_features: list[str] = field(default_factory=list)
    """Columns that were taken only for a filter or a role."""
    label_is_caption: bool = False
    """Whether the format's "label" is what a drawing shows, and so more likely a name."""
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
    kinds: tuple[str, str] | None = None
    """Those of the sources and of the targets, if their ids are separate."""
    usual_weight: str | None = None
    """The edge column that holds weights in this format, if none is named so."""
    notes: list[str] = field(default_factory=list)


def columns_of(records: Iterable[Mapping[Key, object]]) -> dict[str, Values]:
    """Columns from one dictionary of attributes for each row."""
    rows = list(records)
    keys = dict.fromkeys(key for record in rows for key in record)
    return {str(key): [record.get(key) for record in rows] for key in keys}


def network_of_records(
    where: str,
    nodes: Mapping[Hashable, Mapping[Key, object]],
    edges: Sequence[tuple[Hashable, Hashable, Mapping[Key, object]]],
    options: ReadOptions,
    is_file: bool = True,
) -> Network:
    """From each node's attributes by its id, and each edge's ends and attributes."""
    ids = node_ids(object_array(nodes), len(nodes))
    place = {node: row for row, node in enumerate(nodes)}
    sources = np.fromiter((place[source] for source, _, _ in edges), np.int32)
    targets = np.fromiter((place[target] for _, target, _ in edges), np.int32)
    columns = columns_of(nodes.values())
    drawn = _DRAWING | ({"x", "y", "z"} if is_file else set())  # in Python, often features
    drawing = {name for name in columns if name.lower() in drawn} - {
        *options.include,
        options.label,
    }
    values = NodeValues(where, ids, {n: c for n, c in columns.items() if n not in drawing})
    values.label_is_caption = is_file and not options.old_rules
    if drawing:
        values.notes.append(f"Not used as features (drawing): {', '.join(sorted(drawing))}.")
    return Network(where, ids, sources, targets, columns_of(edge[2] for edge in edges), values)
