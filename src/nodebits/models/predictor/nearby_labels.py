"""The labels that a model knows, and their rates around each node."""

from dataclasses import dataclass

import numpy as np

from nodebits.graph.ids import IdIndex
from nodebits.models.predictor.ridge import MOST_DENSE_ROWS, Ridge
from nodebits.models.predictor.surroundings import Surroundings, smoothed
from nodebits.models.predictor.target import NUMBER, Target
from nodebits.runtime.blocks import map_rows
from nodebits.runtime.saved_forms import saved_as

_FAR_SHARE, _FAR_HOPS = 0.9, 8
_PRIOR, _FAINT_PRIOR = 0.3, 0.01  # the weight of the usual rate, as a share of the usual mass
_LOG_FLOOR = 0.02
_PRINT_WIDTH, _WITNESSES = 4, 2048
_LEAST_AGREEMENT = 0.5


@dataclass(frozen=True)
class Known:
    """Labelled rows of one graph. A node's signals come from the other folds than its own."""

    rows: np.ndarray
    values: np.ndarray
    folds: np.ndarray

    def __getitem__(self, chosen: np.ndarray | slice) -> "Known":
        return Known(self.rows[chosen], self.values[chosen], self.folds[chosen])

    def without(self, *folds: int) -> "Known":
        return self[~np.isin(self.folds, folds)]


@saved_as("known_labels", "ids values folds prints partners")
@dataclass(frozen=True)
class KnownLabels:
    """By id. Two graphs may number their nodes alike, so each also has a mark of who it is."""

    ids: np.ndarray
    values: np.ndarray
    folds: np.ndarray
    prints: np.ndarray | None
    """A few sums of each node's attributes, if the graph has any."""
    partners: np.ndarray | None
    """Otherwise the id of one neighbour of each, or its own if it has none."""

    @classmethod
    def of(cls, known: Known, around: Surroundings) -> "KnownLabels":
        ids, prints, partners = around.graph.ids, _prints(around, known.rows), None
        if prints is None:
            edges = around.edges
            starts, stops = edges.indptr[known.rows], edges.indptr[known.rows + 1]
            middles = np.append(edges.indices, 0)[(starts + stops) // 2]
            partners = ids[np.where(stops > starts, middles, known.rows)]
        return cls(ids[known.rows], known.values, known.folds, prints, partners)

    def find_in(self, around: Surroundings) -> Known:
        """Those that a graph holds: none, if its ids stand for other nodes."""
        index = IdIndex(around.graph.ids)
        everyone = Known(index.find(self.ids), self.values, self.folds)
        witnesses = np.flatnonzero(everyone.rows >= 0)[:_WITNESSES]
        if not len(witnesses):
            return everyone[:0]
        rows = everyone.rows[witnesses]
        if self.prints is not None:
            agreement = _correlation(self.prints[witnesses], np.asarray(_prints(around, rows)))
        else:
            partners = index.find(np.asarray(self.partners)[witnesses])
            pairs = (partners >= 0) & (partners != rows)
            edges = around.edges
            agreement = np.mean(edges[rows[pairs], partners[pairs]] > 0) if pairs.any() else 0.0
        return everyone[everyone.rows >= 0] if agreement > _LEAST_AGREEMENT else everyone[:0]


def _prints(around: Surroundings, rows: np.ndarray) -> np.ndarray | None:
    width = around.attributes(rows[:0]).shape[1]
    if not width:
        return None
    waves = np.cos(np.outer(np.arange(1, width + 1) ** 2, np.arange(1, _PRINT_WIDTH + 1)))
    return map_rows(lambda some: around.attributes(some) @ waves.astype(np.float32), rows)


def _correlation(before: np.ndarray, now: np.ndarray) -> float:
    if np.allclose(before, now, atol=1e-4):
        return 1.0
    before, now = before - before.mean(axis=0), now - now.mean(axis=0)
    return float(np.sum(before * now) / (np.linalg.norm(before) * np.linalg.norm(now) + 1e-12))


@dataclass(frozen=True)
class NearbyLabels:
    """Means over walks of the known nodes' centred targets, with their *mass* as a last column."""

    target: Target
    density: float
    """The share of nodes that were known in fitting, which is the usual mass."""
    near: list[np.ndarray]
    second: np.ndarray
    far: np.ndarray

    @classmethod
    def spread(
        cls, around: Surroundings, known: Known, target: Target, density: float
    ) -> "NearbyLabels":
        centred = target.centred(known.values)
        start = np.zeros((around.graph.node_count, centred.shape[1] + 1), np.float32)
        start[known.rows, :-1], start[known.rows, -1] = centred, 1
        near = [walk.hop(start) for walk in around.walks]
        second = around.walks[0].hop(near[0])
        far = smoothed(around.walks[0], second, _FAR_SHARE, _FAR_HOPS)
        return cls(target, density, near, second, far)

    def _rates(self, sums: np.ndarray, prior: float = _PRIOR) -> np.ndarray:
        """The rates less the usual ones. Where little is known they are near 0."""
        return sums[:, :-1] / (sums[:, -1:] + np.float32(prior * self.density))

    def _neighbour_rates(self, rows: np.ndarray) -> list[np.ndarray]:
        return [self._rates(sums[rows]) for sums in self.near]

    def fit_affinity(self, known: Known, like: Ridge | None) -> Ridge:
        """Which classes link to which. One hop never returns to a node's own label."""
        some = known[:MOST_DENSE_ROWS]
        rates = np.hstack(self._neighbour_rates(some.rows))
        return Ridge.fit(rates, self.target.centred(some.values), like)

    def signals(self, rows: np.ndarray, affinity: Ridge) -> list[np.ndarray]:
        """The first is from the whole region, and is 0 exactly where no known label reaches."""
        near, far, target = self._neighbour_rates(rows), self.far[rows], self.target
        signals = [self._rates(far), self._rates(self.second[rows]), *near]
        if target.outputs > 1:
            signals.append(affinity(np.hstack(near)))
        faint = self._rates(far, _FAINT_PRIOR)
        if target.codes is None and target.kind != NUMBER:
            # As log odds, a class that is absent from a whole region is ruled out.
            odds = target.logits_of(faint + target.rates, _LOG_FLOOR)
            faint = odds - target.logits_of(target.rates, _LOG_FLOOR)
        return [*signals, faint]
