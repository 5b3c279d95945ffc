"""What every embedding method has in common: fitting, its fitted graph, links and saving."""

import os
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator

from nodebits.codes.embedding import MAX_DIMENSIONS, Embedding
from nodebits.codes.hits import Hits
from nodebits.errors import InputError, check_integer
from nodebits.graph.core import Graph
from nodebits.graph.table import Table, is_number, is_text
from nodebits.io.archive import Archive, write_archive
from nodebits.runtime.threads import single_threaded_blas
from nodebits.search.recommend import recommend_links
from nodebits.search.selection import matching_nodes

_MOST_FILTER_COLUMNS = 64


def as_graph(graph: Any) -> Graph:
    """A Graph as it is, or one read from a NetworkX graph or PyTorch Geometric data."""
    if isinstance(graph, Graph):
        return graph
    if hasattr(graph, "edge_index") or hasattr(graph, "is_multigraph"):
        from nodebits.io.reading import read_graph

        return read_graph(graph)
    raise InputError(
        f"Expected a Graph, not {type(graph).__name__}. "
        "Make one with nodebits.Graph(adjacency, features) or nodebits.read_graph(edges, nodes)."
    )


def outline(graph: Graph, columns: list[str]) -> Graph:
    """What a model keeps of a graph: edges, labels, names, and the used columns to filter by."""
    kept = {}
    if isinstance(graph.features, Table) and len(columns) <= _MOST_FILTER_COLUMNS:
        kept = {name: graph.features[name] for name in columns}
        kept = {name: c for name, c in kept.items() if is_number(c) or is_text(c)}
    return graph.replace(features=Table(kept) if kept else None, edge_times=None, notes=[])


class Estimator(BaseEstimator):
    """What every fitted model offers: its codes, its graph, links and saving."""

    state_classes: ClassVar[tuple[type, ...]] = ()
    """The dataclasses that a saved model of this kind may hold."""
    saved_attributes: ClassVar[tuple[str, ...]] = ()

    random_state: int | None
    embedding_: Embedding
    _reading: dict[str, Any]
    summary_: list[str]
    """What the method made of the features, and what it chose."""

    def _generator(self) -> np.random.Generator:
        if self.random_state is not None:
            check_integer("random_state", self.random_state, 0)
        return np.random.default_rng(self.random_state)

    def _check_fitted(self) -> None:
        if not hasattr(self, "summary_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted. Call fit first.")

    @property
    def graph_(self) -> Graph:
        """The fitted nodes' edges, labels and names."""
        self._check_fitted()
        if (graph := self._kept_graph()) is None:
            raise InputError("This model was saved with codes only, so it has no edges or labels.")
        return graph

    def _kept_graph(self) -> Graph | None:
        return getattr(self, "_graph", None)

    def where(self, *rules: str, kind: str | None = None) -> np.ndarray:
        """A mask for ``allowed``: the nodes that pass rules such as "country=US", of a kind."""
        return matching_nodes(self.graph_, rules, kind)

    def links(self, ids: Any = None, k: int = 10, *, allowed: Any = None) -> Hits:
        """The k nearest nodes that one id, several or every node is not yet linked to."""
        return recommend_links(self.graph_, self.embedding_, ids, k, allowed)

    def save(self, path: str | os.PathLike[str], codes_only: bool = False) -> None:
        """Write one file, atomically. ``codes_only`` keeps just the encoder and the codes."""
        self._check_fitted()
        about = {"method": type(self).__name__, "parameters": self.get_params()}
        about |= {"summary": self.summary_, "reading": self._reading}
        parts = {
            "about": about,
            "embedding": self.embedding_,
            "fitted": {name: getattr(self, name) for name in self.saved_attributes},
        }
        if not codes_only and (graph := self._kept_graph()) is not None:
            about["edges"] = graph.edge_count
            fields = dict(vars(graph))
            parts |= {"names": fields["names"], "graph": fields | {"ids": None, "names": None}}
            parts |= self._node_state()
        write_archive(path, parts)

    def _node_state(self) -> dict[str, Any]:
        """Further parts with a row for each node."""
        return {}

    def restore(self, archive: Archive, embedding: Embedding, graph: Graph | None) -> None:
        for name, value in archive.read("fitted", self.state_classes).items():
            setattr(self, name, value)
        about = archive.read("about")
        self.summary_, self._reading = about["summary"], about["reading"]
        self.embedding_, self._graph = embedding, graph


class Model(Estimator):
    """A method that learns codes without labels. Subclasses supply ``_fit`` and ``transform``."""

    dimensions: int

    def fit(self, graph: Any, y: Any = None) -> Self:
        """Learn the encoder, and keep the graph's codes as ``embedding_``."""
        graph = as_graph(graph)
        check_integer("dimensions", self.dimensions, 1, MAX_DIMENSIONS)
        with single_threaded_blas():
            self._fit(graph, y, self._generator())
        self._reading = graph.reading
        return self

    def fit_transform(self, graph: Any, y: Any = None) -> Embedding:
        return self.fit(graph, y).embedding_

    def transform(self, graph: Any) -> Embedding:
        """Codes for every node of a graph, in the space of the fitted ones."""
        raise NotImplementedError

    def _fit(self, graph: Graph, y: Any, rng: np.random.Generator) -> None:
        raise NotImplementedError
