"""Joins a node's smoothed attributes, its place in the graph and its size as a hub in one row."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nodebits.features.diffusion import COARSE_WIDTH, FINE_WIDTH
from nodebits.features.propagation import neighbour_counts
from nodebits.graph.core import Graph
from nodebits.kernels.byte_rows import place_at_lengths
from nodebits.kernels.dense import unit_rows
from nodebits.runtime.saved_forms import saved_as

LINK_COLUMNS = FINE_WIDTH + COARSE_WIDTH + 2
_DIRECTION_LENGTH = 0.7  # between a node that only sends and one that only receives
_HUB_FROM, _HUB_SPAN = 3, 4  # a hub starts at 3 times the usual degree, and is whole at 12 times


class Channels(NamedTuple):
    """What a code is made from, with a row for each node. Diffusion gives the fine and coarse."""

    smoothed: np.ndarray
    """Attributes. The last column for each direction of the edges is 127 times their coverage."""
    fine: np.ndarray
    coarse: np.ndarray
    degrees: np.ndarray
    outgoing: np.ndarray
    """The share of a node's edges that leave it: a half, unless they are directed."""
    kinds: np.ndarray

    @classmethod
    def of(
        cls,
        graph: Graph,
        kinds: np.ndarray,
        smoothed: np.ndarray,
        fine: np.ndarray,
        coarse: np.ndarray,
    ) -> "Channels":
        degrees = neighbour_counts(graph)
        outgoing = np.full(len(degrees), 0.5, np.float32)
        if graph.directed:
            np.divide(np.diff(graph.adjacency.indptr), degrees, outgoing, where=degrees > 0)
        return cls(smoothed, fine, coarse, degrees, outgoing, kinds)

    def at(self, rows: np.ndarray) -> "Channels":
        return Channels(*(values[rows] for values in self))


@saved_as("blend", "link_share coarse_part hub_length hub_likeness usual_degrees centre directions")
@dataclass(frozen=True)
class Blend:
    link_share: float
    """Of a row's squared length, where attributes are known throughout the neighbourhood."""
    coarse_part: float
    hub_length: float
    hub_likeness: float
    """The part of that squared length which all hubs share. The rest is their region."""
    usual_degrees: np.ndarray
    """For each kind."""
    centre: np.ndarray
    """Of the smoothed attributes, at full coverage."""
    directions: int
    """2 if incoming and outgoing edges each have their own smoothed attributes."""

    def coverage(self, smoothed: np.ndarray) -> np.ndarray:
        """How much of each row came from nodes whose attributes are known, from 0 to 1."""
        if not (width := smoothed.shape[1] // self.directions):
            return np.zeros(len(smoothed), np.float32)
        return smoothed[:, width - 1 :: width].mean(axis=1, dtype=np.float32) / 127

    def attribute_shares(self, smoothed: np.ndarray, degrees: np.ndarray) -> np.ndarray:
        """A few known attributes cannot tell the many nodes around them apart, so count less."""
        attributes = np.float32(1 - self.link_share) * self.coverage(smoothed) ** 2
        links = np.float32(self.link_share) * (degrees > 0)
        return attributes / np.maximum(attributes + links, np.float32(1e-30))

    def rows(
        self,
        smoothed: np.ndarray,
        fine: np.ndarray,
        coarse: np.ndarray,
        degrees: np.ndarray,
        outgoing: np.ndarray,
        kinds: np.ndarray,
    ) -> np.ndarray:
        """Each channel at the root of its share, side by side, and two columns for a node's role.

        A hub's channels equal those of the many small nodes that hang on it. So it gets a further
        vector, which sets it apart from them and brings it near the other hubs of its region: the
        last column, and a copy of its coarse channel laid over unrelated fine columns.
        """
        width, shares = smoothed.shape[1], self.attribute_shares(smoothed, degrees)
        out = np.empty((len(fine), width + LINK_COLUMNS), np.float32)
        coverage, no_centre = self.coverage(smoothed), np.zeros(FINE_WIDTH, np.float32)
        channels = (
            (smoothed, self.centre, shares, 0),
            (fine, no_centre, (1 - shares) * np.float32(1 - self.coarse_part), width),
            (coarse, no_centre, (1 - shares) * np.float32(self.coarse_part), width + FINE_WIDTH),
        )
        for values, centre, share, first in channels:
            place_at_lengths(values, centre, coverage, np.sqrt(share), out, first)
        out[:, -2] = _DIRECTION_LENGTH * (outgoing - 0.5)
        excess = np.maximum(degrees / (_HUB_FROM * self.usual_degrees[kinds]), 1)
        hubness = self.hub_length * np.minimum(np.log(excess) / np.log(_HUB_SPAN), 1)
        out[:, -1] = hubness * self.hub_likeness**0.5
        hubs, end = np.flatnonzero(hubness), width + FINE_WIDTH
        lengths = hubness[hubs, None] * (1 - self.hub_likeness) ** 0.5
        out[hubs, end - COARSE_WIDTH : end] += lengths * unit_rows(coarse[hubs])
        return out
