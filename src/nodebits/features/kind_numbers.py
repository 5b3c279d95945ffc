"""Numbers the kinds of node that an encoder treats separately."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nodebits.graph.core import Graph
from nodebits.graph.ids import distinct_values
from nodebits.runtime.saved_forms import saved_as

_FEWEST_NODES = 8  # the centre of fewer would say too much about each of them


@saved_as("kind_numbers", "names")
@dataclass(frozen=True)
class KindNumbers:
    """Kind ``names[i]`` is number i + 1. Number 0 is any other node, judged among all nodes."""

    names: list[str]

    @classmethod
    def fit(cls, graph: Graph) -> Self:
        if graph.kinds is None:
            return cls([])
        names, places = distinct_values(graph.kinds)
        common = names[np.bincount(places) >= _FEWEST_NODES]
        return cls(sorted(name for name in common if name is not None))

    def of(self, graph: Graph, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        if graph.kinds is None or not self.names:
            return np.zeros(len(graph.ids[rows]), np.int16)
        numbers = {name: number for number, name in enumerate(self.names, 1)}
        names, places = distinct_values(graph.kinds[rows])
        return np.array([numbers.get(name, 0) for name in names], np.int16)[places]

    def groups(self, values: np.ndarray, kinds: np.ndarray) -> list[np.ndarray]:
        """For each number, the rows of ``values`` to judge it by: its own, if there are enough."""
        own = (values[kinds == number] for number in range(1, len(self.names) + 1))
        return [values, *(rows if len(rows) >= _FEWEST_NODES else values for rows in own)]

    def means(self, values: np.ndarray, kinds: np.ndarray) -> np.ndarray:
        groups = self.groups(values, kinds)
        means = [rows.sum(axis=0, dtype=np.float64) / max(len(rows), 1) for rows in groups]
        return np.array(means, np.float32)
