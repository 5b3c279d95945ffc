"""What each neighbour says of a node, from its own columns and the other labels around it.

Means cannot express this. If an account's column counts its bad partners, and they are all known
already, then its other partners are good.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from nodebits.features.algebra import multiply
from nodebits.graph.csr import csr_with_data
from nodebits.models.predictor.boosting import Boosted
from nodebits.models.predictor.nearby_labels import Known
from nodebits.models.predictor.surroundings import Surroundings
from nodebits.models.predictor.target import Target
from nodebits.runtime.blocks import map_rows, sample_rows
from nodebits.runtime.saved_forms import saved_as

_MOST_DEGREE = 32  # one label is lost among many
_MOST_COLUMNS = 64
_FEWEST_NODES, _MOST_PAIRS = 500, 2**16
_UNKNOWN = np.array([0, 0, 1], np.float32)
_SETTINGS = {"max_iter": 30, "learning_rate": 0.3, "max_leaf_nodes": 31, "min_samples_leaf": 50}


@saved_as("testimony", "models")
@dataclass(frozen=True)
class Testimony:
    models: list[Boosted]
    """One for each half of the witnesses, trained on the other half.

    A model that had seen a witness could learn its total, and find a hidden label by subtraction.
    """

    @classmethod
    def fit(
        cls,
        around: Surroundings,
        known: Known,
        target: Target,
        rng: np.random.Generator,
    ) -> "Testimony | None":
        """None where it cannot help."""
        edges = around.edges
        degrees = np.diff(edges.indptr)
        witnesses = edges[known.rows[:1024]].indices
        if (
            target.outputs > 1
            or not 0 < around.attribute_count <= _MOST_COLUMNS
            or len(known.rows) < _FEWEST_NODES
            or len(witnesses) < _FEWEST_NODES
            or np.median(degrees[witnesses]) > _MOST_DEGREE
        ):
            return None
        pairs = edges[known.rows[:_MOST_PAIRS]].tocoo()
        kept = sample_rows(pairs.nnz, _MOST_PAIRS, rng)
        witnesses, labels = pairs.col[kept], known.values[pairs.row[kept]]
        # Each pair's own node is counted as unknown.
        counts = _counts(around, known, target)[witnesses] - _tallies(target, labels) + _UNKNOWN
        inputs, halves = np.hstack([around.plain[witnesses], counts]), _half(witnesses)
        if np.bincount(halves, minlength=2).min() < _FEWEST_NODES // 4:
            return None
        others = (halves != half for half in (0, 1))
        return cls([Boosted.fit(target, inputs[o], labels[o], None, **_SETTINGS) for o in others])

    def signals(
        self, around: Surroundings, target: Target, known: Known, rows: np.ndarray
    ) -> np.ndarray:
        """(3, rows, 1): the neighbours' summed, lowest and highest logits."""
        edges, counts = around.edges[rows], _counts(around, known, target)

        def statements(model: Boosted, witnesses: np.ndarray) -> np.ndarray:
            inputs = np.hstack([around.plain[witnesses], counts[witnesses]])
            return (model.logits(inputs) - target.usual_logits())[:, 0]

        said = np.zeros(edges.shape[1], np.float32)
        asked = np.flatnonzero(np.bincount(edges.indices, minlength=len(said)))
        for half, model in enumerate(self.models):
            witnesses = asked[_half(asked) == half]
            said[witnesses] = map_rows(partial(statements, model), witnesses)
        degrees = np.diff(edges.indptr)
        heard, starts = said[edges.indices], edges.indptr[:-1][degrees > 0]
        signals = np.zeros((len(rows), 3), np.float32)
        for column, reduction in enumerate((np.add, np.minimum, np.maximum)):
            signals[degrees > 0, column] = reduction.reduceat(heard, starts)
        signals[:, 0] /= np.sqrt(degrees.clip(1))  # a hub's neighbours repeat each other
        return signals.T[..., None]


def _half(rows: np.ndarray) -> np.ndarray:
    """0 or 1, by a multiplicative hash, since the order of the rows may mean something."""
    return (rows.astype(np.int64) * 2654435761 >> 31) & 1


def _tallies(target: Target, values: np.ndarray) -> np.ndarray:
    truth = target.truth(values)
    return np.hstack([truth, 1 - truth, 0 * truth])


def _counts(around: Surroundings, known: Known, target: Target) -> np.ndarray:
    """For each node, its known neighbours' summed y and 1 - y, and how many are unknown."""
    edges = around.edges
    own = np.tile(_UNKNOWN, (edges.shape[0], 1))
    own[known.rows] = _tallies(target, known.values)
    return multiply(csr_with_data(edges, np.ones(edges.nnz, np.float32)), own)
