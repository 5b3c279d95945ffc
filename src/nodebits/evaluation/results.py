"""One method's scores on one task, and its cost."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from nodebits.codes.embedding import Embedding
from nodebits.features.encoder import FeatureEncoder
from nodebits.features.projection import Weighting
from nodebits.graph.core import Graph
from nodebits.runtime.aliases import Matrix
from nodebits.runtime.threads import single_threaded_blas

if TYPE_CHECKING:
    from nodebits.models.base import Model

RAW = "raw features"


@dataclass
class Result:
    """One method on one task, with each metric's score in every repeat."""

    task: str
    protocol: str
    method: str
    bytes_per_node: float | None
    fit_seconds: float | None = None
    scores: dict[str, list[float]] = field(default_factory=dict)
    free: bool = False
    """Whether this is a baseline, which could be had without the method that is being judged."""
    has_learned: bool | None = None
    """Of predicted labels: whether they beat the majority or the mean by more than luck would."""

    def add(self, repeats: Iterable[Mapping[str, float]]) -> "Result":
        for scores in repeats:
            for metric, score in scores.items():
                self.scores.setdefault(metric, []).append(score)
        return self

    def mean(self, metric: str) -> float:
        return float(np.mean(self.scores[metric]))

    def spread(self, metric: str) -> float:
        """The standard deviation over the repeats."""
        return float(np.std(self.scores[metric]))

    def to_dict(self) -> dict[str, Any]:
        summary = {m: {"mean": self.mean(m), "std": self.spread(m)} for m in self.scores}
        return vars(self) | {"scores": summary, "repeats": len(next(iter(self.scores.values())))}


def timed_fit(model: "Model", graph: Graph) -> tuple[Embedding, float]:
    from sklearn.base import clone

    start = time.perf_counter()
    codes = clone(model).fit_transform(graph.replace(labels=None))
    return codes, time.perf_counter() - start


def bytes_per_node(codes: Embedding | Matrix) -> float:
    if isinstance(codes, Embedding):
        return codes.bytes_per_node
    return 4 * codes.shape[1] if isinstance(codes, np.ndarray) else 8 * codes.nnz / codes.shape[0]


def raw_features(graph: Graph) -> Matrix | None:
    """The encoded features as unit rows, with nothing from the edges."""
    if graph.features is None:
        return None
    with single_threaded_blas():
        encoder, inputs, sample = FeatureEncoder.fit(graph, np.random.default_rng(0), enough=0)
        return (
            None if sample is None else Weighting.fit(sample, False).apply(encoder.encode(inputs))
        )
