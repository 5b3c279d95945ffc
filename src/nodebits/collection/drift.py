"""Counts how far a model's graph has moved from the one that it was fitted on."""

from dataclasses import dataclass, replace

from nodebits.runtime.progress import counted
from nodebits.runtime.saved_forms import saved_as

REFRESH_SHARE, REFIT_SHARE = 0.1, 0.5


@saved_as("drift", "fitted_nodes fitted_edges nodes edges refreshed_nodes refreshed_edges")
@dataclass(frozen=True)
class Drift:
    fitted_nodes: int
    fitted_edges: int
    nodes: int = 0
    """Nodes added, edited or removed since the fit. A node counts each time."""
    edges: int = 0
    refreshed_nodes: int = 0
    """How many of ``nodes`` the last refresh took in."""
    refreshed_edges: int = 0

    def plus(self, nodes: int, edges: int) -> "Drift":
        return replace(self, nodes=self.nodes + nodes, edges=self.edges + edges)

    def refreshed(self) -> "Drift":
        return replace(self, refreshed_nodes=self.nodes, refreshed_edges=self.edges)

    def _share(self, nodes: int, edges: int) -> float:
        return max(nodes / max(self.fitted_nodes, 1), edges / max(self.fitted_edges, 1))

    @property
    def since_fit(self) -> float:
        return self._share(self.nodes, self.edges)

    @property
    def since_refresh(self) -> float:
        return self._share(self.nodes - self.refreshed_nodes, self.edges - self.refreshed_edges)

    @property
    def due(self) -> str | None:
        if self.since_fit >= REFIT_SHARE:
            return "refit"
        return "refresh" if self.since_refresh >= REFRESH_SHARE else None

    def describe(self) -> str:
        if not self.nodes and not self.edges:
            return "Nothing has changed since the fit."
        advice = {
            "refit": "A refit is due: embed the graph again.",
            "refresh": "A refresh is due: run update with --refresh.",
            None: f"A refresh is due when {REFRESH_SHARE:.0%} has changed since the last one "
            f"(now {self.since_refresh:.1%}), and a refit at {REFIT_SHARE:.0%}.",
        }
        return (
            f"Since the fit, {counted(self.nodes, 'node')} and {counted(self.edges, 'edge')} have "
            f"changed: {self.since_fit:.1%} of the graph. {advice[self.due]}"
        )
