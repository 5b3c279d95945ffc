"""LANE (Huang, Li and Hu, WSDM 2017), with every similarity matrix kept as its factor."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from nodebits.baselines.transductive import Transductive
from nodebits.errors import check_integer, check_number
from nodebits.features.algebra import eigen, gram, multiply, orthonormal_columns
from nodebits.graph.core import Graph
from nodebits.graph.labels import known_classes, mark_unlabelled
from nodebits.runtime import progress

_FIRST_STEPS, _LATER_STEPS, _SPARE_COLUMNS = 12, 3, 20


class Similarity:
    """``D^-1/2 C D^-1/2`` for the cosine similarity C of some rows, as an operator.

    With ``full_diagonal``, an empty row's diagonal is 1 too. Signed rows use (1 + cosine) / 2.
    """

    def __init__(self, rows: Any, full_diagonal: bool = True) -> None:
        from sklearn.preprocessing import normalize

        rows = normalize(rows)
        if rows.min() < 0:
            ones = np.ones((rows.shape[0], 1), np.float32)
            rows = (
                sp.hstack([rows, ones], "csr") if sp.issparse(rows) else np.hstack([rows, ones])
            ) * 0.5**0.5
        rest = np.maximum(1 - (rows * rows).sum(axis=1), 0) * full_diagonal
        sums = np.maximum(rows @ rows.sum(axis=0) + rest, 1e-12)
        self.diagonal = (rest / sums).astype(np.float32)[:, None]
        self.factor = (sp.diags_array(sums**-0.5) @ rows).astype(np.float32)
        self.transposed = self.factor.T.tocsr() if sp.issparse(rows) else self.factor.T

    def __matmul__(self, block: np.ndarray) -> np.ndarray:
        return multiply(self.factor, multiply(self.transposed, block)) + self.diagonal * block


def leading_eigenvectors(
    similarity: Similarity | None,
    weight: float,
    terms: list[tuple[float, np.ndarray]],
    start: np.ndarray,
    steps: int,
) -> np.ndarray:
    """Of ``weight * similarity + sum w UU'``, strongest first, iterating from ``start``."""

    def apply(block: np.ndarray) -> np.ndarray:
        total = sum(multiply(basis, w * gram(basis, block)) for w, basis in terms)
        return (
            total + np.float32(weight) * (similarity @ block) if similarity else np.asarray(total)
        )

    for _ in range(steps):
        start = orthonormal_columns(apply(start))
    return multiply(start, eigen(gram(start, apply(start)))[1])


class LANE(Transductive):
    """A joint spectral embedding of the edges, the features and, if ``fit`` gets ``y``, labels.

    Pass only training labels as ``y``: they enter the codes. None, NaN or -1 is unlabelled.

    Parameters
    ----------
    dimensions : the length of a vector
    feature_weight, coupling : the paper's beta1 and beta2, without labels
    supervised_weight, label_weight : its alpha1 and alpha2, with labels
    rounds : how often each view is updated
    """

    def __init__(
        self,
        dimensions: int = 100,
        feature_weight: float = 8,
        coupling: float = 0.1,
        supervised_weight: float = 43,
        label_weight: float = 36,
        rounds: int = 5,
        random_state: int | None = 0,
    ) -> None:
        self.dimensions = dimensions
        self.feature_weight = feature_weight
        self.coupling = coupling
        self.supervised_weight = supervised_weight
        self.label_weight = label_weight
        self.rounds = rounds
        self.random_state = random_state

    def _vectors(self, graph: Graph, y: Any, rng: np.random.Generator) -> np.ndarray:
        for name in ("feature_weight", "coupling", "supervised_weight", "label_weight"):
            check_number(name, getattr(self, name), 1e-9, 1e6)
        count, size = graph.node_count, self.dimensions
        views = {
            "edges": (Similarity(graph.undirected() + sp.eye_array(count, dtype=np.float32)), 1.0),
            "features": (
                Similarity(self._unit_features(graph, rng)),
                self.feature_weight if y is None else self.supervised_weight,
            ),
        }
        coupling = self.coupling if y is None else self.supervised_weight
        pulls = {"edges": {"features": coupling}, "features": {"edges": coupling}}
        if y is not None:
            rows, classes, targets = known_classes(mark_unlabelled(y, count), count)
            members = np.zeros((count, len(classes)), np.float32)
            members[rows] = targets if targets.ndim == 2 else np.eye(len(classes))[targets]
            # A diagonal of 1 would make each unlabelled node a class of its own.
            alike = Similarity(members @ _root(members.T @ members), full_diagonal=False)
            views["labels"] = (alike, self.label_weight)
            pulls["edges"]["labels"], pulls["labels"] = (
                self.label_weight,
                {"edges": self.label_weight},
            )

        start = rng.standard_normal((count, min(size + _SPARE_COLUMNS, count)), np.float32)
        bases: dict[str, np.ndarray] = {}
        for number in range(check_integer("rounds", self.rounds, 1, 1000)):
            with progress.stage(f"Aligning views, round {number + 1} of {self.rounds}"):
                for name, view in views.items():
                    others = (pulls[name] | {"joint": 1.0}).items()
                    terms = [(w, bases[other][:, :size]) for other, w in others if other in bases]
                    steps = _LATER_STEPS if name in bases else _FIRST_STEPS
                    bases[name] = leading_eigenvectors(*view, terms, bases.get(name, start), steps)
                # The leading eigenvectors of a sum of UU' are those U's left singular vectors.
                bases["joint"] = orthonormal_columns(
                    np.hstack([bases[name][:, :size] for name in views])
                )[:, :size]
        return bases["joint"]


def _root(symmetric: np.ndarray) -> np.ndarray:
    """With R R' = Y'Y, the rows of YR have the same cosines as the rows of YY'."""
    values, vectors = eigen(symmetric)
    return (vectors * np.sqrt(values.clip(0)) @ vectors.T).astype(np.float32).clip(0)
