"""What every method has in common. An estimator holds settings, and hands its other jobs on.

Its nodes are a ``Collection``, a ``Searcher`` answers questions, and ``saving`` saves it.
"""

import threading
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from nodebits.codes.codecs import MAX_DIMENSIONS
from nodebits.codes.embedding import Embedding
from nodebits.codes.hits import Hits
from nodebits.collection.encoding import Encoder
from nodebits.collection.nodes import Collection
from nodebits.errors import InputError, check_integer
from nodebits.graph.core import Graph
from nodebits.graph.labels import labels_by_id
from nodebits.models.saved_model import Origin
from nodebits.models.saving import Contents, save_model
from nodebits.runtime.aliases import FilePath, Ids, NodeId
from nodebits.runtime.threads import single_threaded_blas
from nodebits.search.searcher import Searcher

if TYPE_CHECKING:
    from nodebits.search.ranker import Ranker
    from nodebits.search.reasons import Reasons

EDITING = threading.RLock()
"""Held while a model is edited or saved. Searches never wait for it."""


def as_graph(graph: object) -> Graph:
    """A Graph as it is, or one read from a NetworkX graph or PyTorch Geometric data."""
    if isinstance(graph, Graph):
        return graph
    if (
        hasattr(graph, "edge_index")
        or hasattr(type(graph), "edge_types")
        or hasattr(graph, "is_multigraph")
    ):
        from nodebits.io.reading import read_graph

        return read_graph(graph)
    raise InputError(
        f"Expected a Graph, not {type(graph).__name__}. "
        "Make one with nodebits.Graph(adjacency, features) or nodebits.read_graph(edges, nodes)."
    )


class Estimator(BaseEstimator):
    """What every fitted model offers: its codes, its graph, searches and saving."""

    saved_fields: ClassVar[dict[str, str]] = {}
    """What fitting learns: for each key of the saved file, the attribute that holds it."""

    random_state: int | None
    collection_: Collection
    summary_: list[str]
    """What the method made of the features, and what it chose."""
    ranker_: "Ranker | None" = None
    """The second stage of ``links``, in a model that was fitted for them."""
    origin_: Origin | None = None
    """The file that a loaded model's arrays are in."""

    def _generator(self) -> np.random.Generator:
        if self.random_state is not None:
            check_integer("random_state", self.random_state, 0)
        return np.random.default_rng(self.random_state)

    def _check_fitted(self) -> None:
        if not hasattr(self, "summary_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted. Call fit first.")

    def _encoder(self) -> Encoder | None:
        return None

    @property
    def embedding_(self) -> Embedding:
        """The codes of the model's nodes."""
        self._check_fitted()
        return self.collection_.embedding

    @property
    def graph_(self) -> Graph:
        """The edges, labels and names of the model's nodes."""
        self._check_fitted()
        return self.collection_.graph

    def searcher(self) -> Searcher:
        """Answers from the model as it is now, whatever is edited later."""
        self._check_fitted()
        return Searcher(self.collection_, self._encoder, lambda: self.ranker_)

    def where(self, *rules: str, kind: str | None = None) -> np.ndarray:
        """A mask for ``allowed``: the nodes that pass rules such as "country=US", of a kind."""
        return self.searcher().where(rules, kind)

    def neighbors(
        self,
        ids: Ids | None = None,
        k: int = 10,
        *,
        allowed: Ids | None = None,
        rerank: int | None = None,
        radius: float | None = None,
        recall: float | None = None,
        why: bool = False,
    ) -> Hits:
        """The k nodes most like one node, several or every node, by id or by name.

        Parameters
        ----------
        allowed : some ids, or a mask such as ``where`` gives, that limits the results. Without
            it, results are of the node's own kind
        rerank : order this many of the nearest codes by their float vectors
        radius : for one node, give every node within this distance in place of k
        recall : search an approximate index that finds about this share of the nearest
        why : say in ``hits.why`` which links, words and values each result shares with its query
        """
        searcher = self.searcher()
        finder = searcher.neighbor_finder(k, allowed, rerank, radius, recall)
        return searcher.answer(finder, ids, why)

    def links(
        self,
        ids: Ids | None = None,
        k: int = 10,
        allowed: Ids | None = None,
        rerank: bool = True,
        *,
        why: bool = False,
        relation: str | None = None,
    ) -> Hits:
        """The k likeliest new links of one node, several or every node.

        With ``rerank=False``, a model for links ranks by its codes alone, as other models do.
        With a ``relation``, the links are of that one, and a pair in another may be among them.
        """
        searcher = self.searcher()
        return searcher.answer(searcher.link_finder(k, allowed, rerank, relation), ids, why)

    def basket(
        self, ids: Ids, k: int = 10, allowed: Ids | None = None, rerank: bool = True
    ) -> Hits:
        """The links of a visitor who is linked to these nodes. With none, the most popular."""
        return self.searcher().basket(ids, k, allowed, rerank)

    def like(self, ids: Ids, k: int = 100, allowed: Ids | None = None) -> Hits:
        """The k nodes most like some examples, by what sets those apart from random nodes."""
        from nodebits.models.predictor.like import like

        return like(self.searcher(), ids, k, allowed)

    def why(self, first: NodeId, second: NodeId) -> "Reasons":
        """The links, words and values that two nodes share, of those that the codes used."""
        from nodebits.search.reasons import Explainer

        pair = self.searcher().rows([first, second])
        return Explainer(self.collection_, self._encoder()).reasons(pair[None])[0]

    def read(self, edges: object, nodes: object = None, **options: Any) -> Graph:
        """As ``read_graph``, with the options and filters that read the model's own graph."""
        from nodebits.io.reading import read_graph

        self._check_fitted()
        return read_graph(edges, nodes, **self.collection_.reading | {"later": True} | options)

    def save(self, path: FilePath, codes_only: bool = False, *, serving: bool = False) -> None:
        """Write one file, atomically. A loaded model appends its updates to its own file.

        ``codes_only`` keeps just the encoder and the codes. ``serving`` keeps just what
        ``neighbors`` and ``links`` need.
        """
        self._check_fitted()
        if codes_only and serving:
            raise InputError("Choose codes_only, which keeps the encoder, or serving, not both.")
        contents: Contents = "serving" if serving else "codes only" if codes_only else "everything"
        with EDITING:
            save_model(self, path, contents)


class Model(Estimator):
    """A method that learns codes without labels. Subclasses supply ``_fit`` and ``transform``."""

    dimensions: int

    def fit(self, graph: object, y: ArrayLike | None = None) -> Self:
        """Learn the encoder, and keep the graph's codes as ``embedding_``."""
        graph = as_graph(graph)
        check_integer("dimensions", self.dimensions, 1, MAX_DIMENSIONS)
        y = labels_by_id(y, graph.ids)
        with single_threaded_blas():
            self.collection_, self.summary_ = self._fit(graph, y, self._generator())
        return self

    def fit_transform(self, graph: object, y: ArrayLike | None = None) -> Embedding:
        return self.fit(graph, y).embedding_

    def transform(self, graph: object) -> Embedding:
        """Codes for every node of a graph, in the space of the fitted ones."""
        raise NotImplementedError

    def _fit(
        self, graph: Graph, y: ArrayLike | None, rng: np.random.Generator
    ) -> tuple[Collection, list[str]]:
        """The graph's nodes with their codes, and the summary."""
        raise NotImplementedError
