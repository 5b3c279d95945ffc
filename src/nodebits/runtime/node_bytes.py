"""How a model states its own sizes, from which a run plans its memory, shards and disk."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable


@dataclass(frozen=True)
class FeatureWidth:
    """What is known of the features before they are encoded."""

    numbers: int
    """The numbers that one node's features take to hold. 0 without features."""
    expands: bool = False
    """Whether text, tokens or a sparse matrix encode to more columns than that."""


@dataclass(frozen=True)
class NodeBytes:
    """The bytes that a model needs for each node. They are estimates, and change no result."""

    propagated: int
    """The widest row that passes through a hop."""
    state: int
    """What a saved model keeps beside the code, unless it is saved with codes only."""
    code: int


@runtime_checkable
class ShardableModel(Protocol):
    """A model that states its sizes, and so can be fitted in a work folder or on a cluster."""

    def node_bytes(self, features: FeatureWidth) -> NodeBytes:
        """Called before ``fit``, so it checks the settings that it uses."""
