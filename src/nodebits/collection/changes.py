"""One edit of a collection, as it is held and saved."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nodebits.collection.drift import Drift
from nodebits.collection.kept_edges import Entries
from nodebits.graph.relations import Relation
from nodebits.runtime.saved_forms import saved_as


@saved_as("patch", "column rows values")
@dataclass(frozen=True)
class Patch:
    column: str
    rows: np.ndarray
    values: np.ndarray


@saved_as("change", "ids patches entries drift filtered_out relations")
@dataclass(frozen=True, eq=False)
class Change:
    """One edit: nodes that follow the earlier ones, and values and edges for any rows."""

    ids: np.ndarray
    patches: list[Patch]
    entries: Entries
    drift: Drift
    """The collection's, after this change."""
    filtered_out: np.ndarray
    relations: Sequence[Relation] = ()
    """The pairs that relations gain."""

    @property
    def size(self) -> int:
        """About the bytes that it takes."""
        values = [array for patch in self.patches for array in (patch.rows, patch.values)]
        return sum(array.nbytes for array in (self.ids, *values, *vars(self.entries).values()))
