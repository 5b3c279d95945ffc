"""What a graph's node tables said about each node, which an update of a model needs to know."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Coverage:
    """The masks have a row for each node of the graph."""

    tables: list[tuple[list[str], np.ndarray]]
    """Each table's columns and the nodes that it lists. Its label and name go by those words."""
    unjudged: np.ndarray
    """The nodes that no row put to the node filter. Only a later part of a graph has any."""
    filtered_out: np.ndarray
    """The ids that the node filter dropped."""

    def listed(self, column: str | None = None) -> np.ndarray:
        """The nodes with a row in any table, or in one that has this column."""
        found = np.zeros(len(self.unjudged), bool)
        for columns, nodes in self.tables:
            if column is None or column in columns:
                found |= nodes
        return found

    def __getitem__(self, rows: np.ndarray) -> "Coverage":
        tables = [(columns, nodes[rows]) for columns, nodes in self.tables]
        return Coverage(tables, self.unjudged[rows], self.filtered_out)
