"""The contract between a collection of nodes and the encoder that gives them their codes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self, TypeAlias

import numpy as np

from nodebits.codes.codecs import Codec
from nodebits.codes.embedding import Embedding
from nodebits.errors import InputError
from nodebits.graph.directory import Directory

if TYPE_CHECKING:
    from nodebits.features.roles import Block
    from nodebits.graph.core import Graph

State: TypeAlias = dict[str, np.ndarray]
"""What an encoder needs of each node later on: arrays with a row for each, by saved name."""


@dataclass(frozen=True)
class Encoded:
    codes: np.ndarray
    """In the form that the encoder's codec stores."""
    state: State
    blank: np.ndarray | None = None
    """A mask of the nodes with neither edges nor attributes, whose codes mean nothing."""

    def embedding(self, codec: Codec, ids: np.ndarray, directory: Directory) -> Embedding:
        codes = Embedding.unchecked(self.codes, codec, ids, directory)
        if self.blank is not None and self.blank.any():
            codes.blank = self.blank
        return codes


@dataclass(frozen=True)
class Part:
    """Some nodes to encode, with all their edges and the nodes at the other ends of those.

    Every field but ``graph`` and ``state`` has an entry for each of the graph's rows.
    """

    graph: "Graph"
    wanted: np.ndarray
    """A mask of the nodes to encode. The model holds all the others."""
    described: np.ndarray
    """A mask of the wanted nodes whose attributes are to be taken from ``graph.features``.

    The other held nodes keep theirs, and the other new nodes have none.
    """
    held: np.ndarray
    """A mask of the nodes that the model holds already."""
    state: State
    """What is stored for each row, with zeros for new nodes."""
    absent_edges: np.ndarray
    """How many of a node's neighbours the graph leaves out: 0 for a wanted node."""


class Encoder(ABC):
    """What fitting learns. It never changes, so that codes made at any time can be compared."""

    directed: bool
    own_state: ClassVar[tuple[str, ...]] = ("projected",)
    """The arrays of the state that follow from a node's own attributes, and not from its edges."""

    @property
    @abstractmethod
    def codec(self) -> Codec: ...

    @property
    @abstractmethod
    def column_names(self) -> list[str]:
        """The columns of a node table that the codes depend on."""

    @property
    @abstractmethod
    def single_names(self) -> list[str]:
        """Those of them that mean something alone, which a model keeps to filter by."""

    @property
    def attribute_blocks(self) -> "list[Block]":
        """How each column that the codes depend on is read. A match's reasons come from these."""
        return []

    @property
    def reach(self) -> float:
        """How many steps from a node the edges shape its code."""
        return np.inf

    @abstractmethod
    def encode(self, graph: "Graph") -> Encoded:
        """Every node of a graph."""

    def encode_unrelated(self, graph: "Graph") -> Encoded:
        """Every node of a graph that has none of the model's ids."""
        return self.encode(graph)

    @abstractmethod
    def encode_part(self, part: Part) -> Encoded:
        """The wanted nodes of a part, at a cost that follows its size."""

    @abstractmethod
    def refresh(self, graph: "Graph", state: State) -> Encoded:
        """As ``encode``, with the nodes' attributes taken from their stored state."""

    def vectors(self, graph: "Graph", state: State, rows: np.ndarray) -> np.ndarray:
        """The unit float vectors that the codes in some ascending rows were cut from."""
        raise InputError("Reranking by float vectors needs a model of the default method.")

    def own_attributes(self, state: State) -> np.ndarray | None:
        """Each node's own reduced attributes, as floats, or None if the state holds none."""
        return None

    def without(self, ids: np.ndarray) -> Self:
        """An encoder that holds nothing of these nodes."""
        return self
