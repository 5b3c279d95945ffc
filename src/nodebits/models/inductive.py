"""Models whose encoder also serves other graphs, and nodes that arrive after fitting."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from nodebits.codes.embedding import Embedding
from nodebits.collection import edits, removal
from nodebits.collection.encoding import Encoded, Encoder
from nodebits.collection.nodes import Collection
from nodebits.errors import InputError
from nodebits.graph.core import Graph
from nodebits.graph.directory import Directory
from nodebits.graph.ids import IdIndex
from nodebits.models.base import EDITING, Model, as_graph
from nodebits.runtime import progress
from nodebits.runtime.aliases import Ids
from nodebits.runtime.node_bytes import FeatureWidth, NodeBytes
from nodebits.runtime.threads import single_threaded_blas

if TYPE_CHECKING:
    from nodebits.search.ranker import Ranker

Settings = dict[str, float]


@dataclass(frozen=True)
class Fitted:
    encoder: Encoder
    encoded: Encoded
    """The encoder's own output for the fitted graph, as ``transform`` would give it."""
    summary: list[str]
    choices: dict[str, object] = field(default_factory=dict)
    """What was measured and chosen."""
    ranker: "Ranker | None" = None


class Recipe(Protocol):
    """One way of fitting an encoder, with its settings."""

    def fit(self, graph: Graph, rng: np.random.Generator) -> Fitted: ...

    def candidates(self) -> list[Settings]:
        """The settings that labels may choose among."""

    def node_bytes(self, features: FeatureWidth) -> NodeBytes: ...


class InductiveModel(Model):
    """Subclasses supply ``_learn`` and ``node_bytes``."""

    saved_fields: ClassVar[dict[str, str]] = {"encoder": "encoder_"}
    encoder_: Encoder
    """None in a serving file."""

    def _learn(self, graph: Graph, y: ArrayLike | None, rng: np.random.Generator) -> Fitted:
        raise NotImplementedError

    def node_bytes(self, features: FeatureWidth) -> NodeBytes:
        """What a run needs for each node, from which ``embed`` plans its memory and disk."""
        raise NotImplementedError

    def _fit(
        self, graph: Graph, y: ArrayLike | None, rng: np.random.Generator
    ) -> tuple[Collection, list[str]]:
        fitted = self._learn(graph, y, rng)
        encoder = self.encoder_ = fitted.encoder
        self.ranker_ = fitted.ranker
        nodes = Collection.of_graph(graph, encoder.codec, fitted.encoded, encoder.single_names)
        return nodes, fitted.summary

    def _encoder(self) -> Encoder:
        return self.encoder_

    def _check_can_encode(self) -> None:
        self._check_fitted()
        if self.encoder_ is None:
            raise InputError(
                "This is a serving file, which only answers neighbors and links. "
                "Use the whole model, and export from it again."
            )

    def _accept(self, graph: object) -> Graph:
        self._check_can_encode()
        graph = as_graph(graph)
        if graph.directed != self.encoder_.directed:
            fitted = "a directed" if self.encoder_.directed else "an undirected"
            raise InputError(f"The model was fitted on {fitted} graph, and this one is not.")
        return graph

    def transform(self, graph: object) -> Embedding:
        """Codes for every node of a graph, in the space of the fitted ones."""
        graph = self._accept(graph)
        encoder, find = self.encoder_, self.collection_.find
        is_related = np.any(find(graph.ids[:8]) >= 0) or np.any(find(graph.ids) >= 0)
        with single_threaded_blas():
            encoded = encoder.encode(graph) if is_related else encoder.encode_unrelated(graph)
        return encoded.embedding(encoder.codec, graph.ids, Directory.of(graph))

    def extend(self, new_part: object) -> Embedding:
        """Add nodes and edges to the model, and return the new nodes' codes.

        ``new_part`` holds the new nodes, their edges, and the old nodes at those edges' other
        ends, whose features are ignored. No old code changes. The cost follows the size of
        ``new_part``, because each old node answers with what is stored for it.
        """
        return self._update(new_part, edit_rows=False, freeze=True)

    def update(self, part: object, *, freeze: bool = False) -> Embedding:
        """Add and edit nodes and edges, encode the nodes that this touches, and return their codes.

        ``part`` is a graph of what is new or has changed, such as ``read`` gives. A known node
        needs no row in it. An edge that is sent again replaces its weight, unless repeats are
        counted. With ``freeze``, all is stored, but only new nodes are encoded.
        """
        return self._update(part, edit_rows=True, freeze=freeze)

    def _update(self, part: object, edit_rows: bool, freeze: bool) -> Embedding:
        graph = self._accept(part)
        with EDITING, single_threaded_blas():
            nodes, encoder = self.collection_, self.encoder_
            edit = edits.updated(nodes, encoder, graph, edit_rows=edit_rows, freeze=freeze)
            if edit_rows and graph.coverage is not None:
                edit = removal.with_keys_replaced(edit, None if freeze else encoder, graph)
                failing = graph.coverage.filtered_out
                if len(failing) and len(failing := failing[nodes.find(failing) >= 0]):
                    progress.tell(f"The new rows of {len(failing):,} nodes fail the node filter.")
                    edit = removal.after_update(edit, None if freeze else encoder, failing)
                    self.encoder_ = encoder.without(failing)
            self.collection_ = edit.nodes
        return edit.codes

    def remove(self, ids: Ids | None = None, *, edges: object = None) -> Embedding:
        """Erase nodes or edges, and return the new codes of the nodes that lose an edge.

        ``edges`` are pairs of ids, a graph, or a file or frame that ``read`` takes.
        """
        self._check_fitted()
        pairs = np.empty((0, 2), np.int64) if edges is None else self._id_pairs(edges)
        with EDITING, single_threaded_blas():
            nodes, encoder = self.collection_, self.encoder_
            index = IdIndex(nodes.ids)
            rows = index.rows([] if ids is None else ids)
            edit = removal.without(nodes, encoder, rows, index.rows(pairs.ravel()).reshape(-1, 2))
            if encoder is not None:
                self.encoder_ = encoder.without(nodes.ids[rows])
            self.collection_ = edit.nodes
        return edit.codes

    def _id_pairs(self, edges: object) -> np.ndarray:
        if isinstance(edges, list | tuple | set | np.ndarray):
            pairs = np.array(list(edges) or np.empty((0, 2)), object)
            if pairs.shape[1:] != (2,):
                raise InputError('edges must be pairs of ids, such as [("ada", "bo")].')
            return pairs
        if not isinstance(edges, Graph):  # a list of edges to remove needs no further columns
            plain = {"weight": "none", "time": None, "edge_filter": (), "node_filter": ()}
            edges = self.read(edges, **plain)
        return edges.ids[np.column_stack(edges.adjacency.nonzero())]

    def refresh(self) -> Self:
        """Recompute every code from the stored features and all edges, with the same encoder."""
        self._check_can_encode()
        with EDITING, single_threaded_blas():
            self.collection_ = edits.refreshed(self.collection_, self.encoder_)
        return self
