"""What each neighbour says of a node, from its own columns and the other labels around it.

Means cannot express this. If an account's column counts its bad partners, and they are all known
already, then its other partners are good.
"""

from dataclasses import dataclass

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
_SETTINGS = {"max_iter": 30, "learning_rate": 0.3, "max_leaf_nodes": 31, "min_samples_leaf": 50}


@saved_as("testimony", "models")
@dataclass(frozen=True)
class Testimony:
    models: list[Boosted]
    """One for the nodes of even folds and one for the odd, each trained on the other's labels."""

    @classmethod
    def fit(
        cls,
        around: Surroundings,
        known: Known,
        folds: list[int],
        target: Target,
        rng: np.random.Generator,
    ) -> "Testimony | None":
        """None where it cannot help. It learns from the nodes of some ``folds``, of both sorts."""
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
        halves: list[list[tuple[np.ndarray, np.ndarray]]] = [[], []]
        for fold in folds:
            hidden = known[known.folds == fold]
            pairs = edges[hidden.rows].tocoo()
            kept = sample_rows(pairs.nnz, _MOST_PAIRS // len(folds), rng)
            counts = _counts(around, known.without(fold), target)
            inputs = _inputs(around, counts, pairs.col[kept])
            halves[1 - fold % 2].append((inputs, hidden.values[pairs.row[kept]]))
        if any(sum(len(values) for _, values in half) < _FEWEST_NODES // 4 for half in halves):
            return None
        samples = (map(np.concatenate, zip(*half, strict=True)) for half in halves)
        return cls([Boosted.fit(target, x, y, None, **_SETTINGS) for x, y in samples])

    def signals(
        self, around: Surroundings, known: Known, target: Target, rows: np.ndarray, fold: int
    ) -> np.ndarray:
        """(rows, 3): the neighbours' summed, lowest and highest logits. ``fold`` is -1 for none."""
        edges, counts = around.edges[rows], _counts(around, known, target)
        models = self.models if fold < 0 else [self.models[fold % 2]]

        def statements(witnesses: np.ndarray) -> np.ndarray:
            inputs = _inputs(around, counts, witnesses)
            logits = np.mean([model.logits(inputs) for model in models], axis=0)
            return (logits - target.usual_logits())[:, 0]

        said = np.zeros(edges.shape[1], np.float32)
        asked = np.flatnonzero(np.bincount(edges.indices, minlength=len(said)))
        said[asked] = map_rows(statements, asked)
        degrees = np.diff(edges.indptr)
        heard, starts = said[edges.indices], edges.indptr[:-1][degrees > 0]
        signals = np.zeros((len(rows), 3), np.float32)
        for column, reduction in enumerate((np.add, np.minimum, np.maximum)):
            signals[degrees > 0, column] = reduction.reduceat(heard, starts)
        signals[:, 0] /= np.sqrt(degrees.clip(1))  # a hub's neighbours repeat each other
        return signals


def _counts(around: Surroundings, known: Known, target: Target) -> np.ndarray:
    """For each node, its known neighbours' summed y and 1 - y, and how many are unknown."""
    edges = around.edges
    truth = target.truth(known.values)[:, 0]
    own = np.tile(np.array([0, 0, 1], np.float32), (edges.shape[0], 1))
    own[known.rows] = np.column_stack([truth, 1 - truth, 0 * truth])
    return multiply(csr_with_data(edges, np.ones(edges.nnz, np.float32)), own)


def _inputs(around: Surroundings, counts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.hstack([around.plain[rows], counts[rows]])
