"""The default method, which chooses its own settings from the graph."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from nodebits.codes.embedding import Embedding
from nodebits.codes.hits import Hits
from nodebits.errors import check_choice, check_integer, check_number
from nodebits.graph.core import Graph
from nodebits.models import (
    pipeline,  # noqa: F401 (its classes are the encoder of an Embedder in format 1)
    tuning,
)
from nodebits.models.inductive import Fitted, InductiveModel, Recipe, Settings
from nodebits.models.links.link_recipe import LinkRecipe
from nodebits.models.similarity.similarity_recipe import SimilarityRecipe
from nodebits.runtime.aliases import Ids
from nodebits.runtime.node_bytes import FeatureWidth, NodeBytes

TASKS = ("similarity", "links")


class Embedder(InductiveModel):
    """Binary codes with no tuning. docs/methods.md describes the method.

    ``fit(graph, y)`` also uses the labels in ``y`` to choose ``smoothing`` and ``rank``, by
    cross-validation. None, NaN, a blank or -1 marks an unlabelled node there.

    Parameters
    ----------
    dimensions : bits in a code, from 1 to 4096
    task : "similarity" for neighbours and classes, or "links" to predict missing edges
    smoothing : the share of a node's vector that comes from other nodes; chosen if None
    rank : how many directions similarity codes describe; chosen if None
    binary : False gives floats in place of bits
    random_state : the seed

    Attributes
    ----------
    embedding_ : the fitted graph's codes
    choices_ : what was measured and chosen

    Examples
    --------
    >>> from nodebits.datasets import planted
    >>> Embedder(dimensions=64).fit_transform(planted(500, groups=5))
    Embedding(500 nodes, 64 binary dimensions)
    """

    saved_fields: ClassVar[dict[str, str]] = {"encoder": "encoder_", "choices": "choices_"}

    def __init__(
        self,
        dimensions: int = 128,
        task: str = "similarity",
        smoothing: float | None = None,
        rank: int | None = None,
        binary: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.dimensions = dimensions
        self.task = task
        self.smoothing = smoothing
        self.rank = rank
        self.binary = binary
        self.random_state = random_state

    def _recipe(self, **tuned: Any) -> Recipe:
        check_choice("task", self.task, TASKS)
        check_choice("binary", self.binary, (True, False))
        smoothing, rank = tuned.get("smoothing", self.smoothing), tuned.get("rank", self.rank)
        if smoothing is not None:
            check_number("smoothing", smoothing, 0, 1)
        if rank is not None:
            check_integer("rank", rank, 1)
        if self.task == "links":
            return LinkRecipe(self.dimensions, self.binary, smoothing)
        return SimilarityRecipe(self.dimensions, self.binary, smoothing, rank)

    def candidates(self) -> list[Settings]:
        """The settings that labels choose among. One that the user has set stays."""
        return self._recipe().candidates()

    def node_bytes(self, features: FeatureWidth) -> NodeBytes:
        return self._recipe().node_bytes(features)

    def _learn(self, graph: Graph, y: ArrayLike | None, rng: np.random.Generator) -> Fitted:
        if y is None:
            fitted = self._recipe().fit(graph, rng)
        else:
            tuned, note = tuning.best_settings(self, graph, y)
            fitted = self._recipe(**tuned).fit(graph, rng)
            fitted = replace(fitted, summary=[*fitted.summary, note])
        self.choices_ = fitted.choices
        return fitted

    def vectors(self, ids: Ids | None = None) -> Embedding:
        """The float vectors that the codes quantise, for some ids or for every node."""
        searcher = self.searcher()
        return searcher.vectors(searcher.rows(ids))

    def rerank(self, shortlist: Hits, k: int = 10) -> Hits:
        """The best k of ``embedding_.neighbors(ids, k=many)``, by the vectors' cosine distance."""
        return self.searcher().rerank(shortlist, k)
