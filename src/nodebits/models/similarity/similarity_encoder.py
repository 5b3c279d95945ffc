"""The fitted encoder for similar nodes: attributes and structure, blended and cut into bits."""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np

from nodebits.codes.codecs import Codec, codec_for
from nodebits.collection.encoding import Encoded, Encoder, Part, State
from nodebits.errors import InputError
from nodebits.features.attributes import Attributes
from nodebits.features.column_blocks import Block
from nodebits.features.diffusion import COARSE_WIDTH, FINE_WIDTH, Diffusion, Keyed
from nodebits.features.hop_correction import HopCorrection
from nodebits.features.kind_numbers import KindNumbers
from nodebits.features.propagation import Frozen, HopMix
from nodebits.graph.core import Graph
from nodebits.kernels.dense import unit_rows
from nodebits.models.similarity.blend import Blend, Channels
from nodebits.models.similarity.hyperplanes import Hyperplanes
from nodebits.runtime import progress
from nodebits.runtime.blocks import map_rows
from nodebits.runtime.saved_forms import saved_as
from nodebits.runtime.shards import cut_like

OWN, MESSAGES, FINE, COARSE = "own", "messages", "fine", "coarse"


@saved_as(
    "similarity", "kinds attributes smoothed_width mix diffusion blend planes directed corrections"
)
@dataclass(frozen=True)
class SimilarityEncoder(Encoder):
    """A node's state is four rows of signed bytes.

    ``own`` holds its reduced attributes, and ``messages`` what a neighbour needs to smooth its own.
    ``fine`` and ``coarse`` are its place in the graph. No id is kept.
    """

    kinds: KindNumbers
    attributes: Attributes
    smoothed_width: int
    """How many leading columns of ``own`` are smoothed, with one more for whether it is known."""
    mix: HopMix
    diffusion: Diffusion
    blend: Blend
    planes: Hyperplanes
    directed: bool
    corrections: dict[str, HopCorrection]
    """For the fine and the coarse vectors of a part."""
    own_state: ClassVar[tuple[str, ...]] = (OWN,)

    @property
    def codec(self) -> Codec:
        return codec_for(self.planes.planes.shape[1], 2 if self.planes.binary else None)

    @property
    def column_names(self) -> list[str]:
        return self.attributes.features.column_names

    @property
    def single_names(self) -> list[str]:
        return self.attributes.features.single_names

    @property
    def attribute_blocks(self) -> list[Block]:
        return self.attributes.features.blocks

    def encode(self, graph: Graph) -> Encoded:
        return self.refresh(graph, {OWN: self.attributes.of(graph, self.kinds.of(graph))})

    def encode_unrelated(self, graph: Graph) -> Encoded:
        """Places in two graphs with no common node cannot be compared, so they are left out."""
        if not self.smoothed_width or graph.features is None:
            raise InputError(
                "This graph shares too few nodes with the fitted one to be placed by its edges, "
                "and there are no attributes to place it by. Give the earlier edges too, "
                "or use extend (nodebits update)."
            )
        progress.tell(
            "This graph shares no id with the model, so its codes are from attributes alone."
        )
        kinds = self.kinds.of(graph)
        own = self.attributes.of(graph, kinds)
        smoothed, messages = smooth(self.mix, graph, own, self.smoothed_width)
        fine, coarse = (np.zeros((len(kinds), w), np.int8) for w in (FINE_WIDTH, COARSE_WIDTH))
        channels = Channels.of(graph, kinds, smoothed, fine, coarse)
        encoder = replace(self, blend=replace(self.blend, link_share=0.0))
        return encoder.encoded(channels, own, messages)

    def refresh(self, graph: Graph, state: State) -> Encoded:
        smoothed, messages = smooth(self.mix, graph, state[OWN], self.smoothed_width)
        keyed = Keyed.of(graph.undirected(), graph.ids, self.diffusion.seed)
        fine = self.diffusion.fine(keyed)
        coarse = self.diffusion.coarse(keyed, fine)
        channels = Channels.of(graph, self.kinds.of(graph), smoothed, fine, coarse)
        return self.encoded(channels, state[OWN], messages)

    def encode_part(self, part: Part) -> Encoded:
        graph, own, kinds = part.graph, part.state[OWN].copy(), self.kinds.of(part.graph)
        wanted, others = np.flatnonzero(part.wanted), np.flatnonzero(~part.wanted)
        if part.described.any():
            own[part.described] = self.attributes.of(graph, kinds, entire=False)[part.described]
        frozen = Frozen(others, part.state[MESSAGES][others], part.absent_edges[others])
        smoothed, messages = smooth(self.mix, graph, own, self.smoothed_width, frozen)
        keyed = Keyed.of(graph.undirected(), graph.ids, self.diffusion.seed)
        fine, coarse = (
            self.corrections[n](self.diffusion.of_part(keyed, part.state[n], part.absent_edges))
            for n in (FINE, COARSE)
        )
        channels = Channels.of(graph, kinds, smoothed, fine, coarse).at(wanted)
        return self.encoded(channels, own[wanted], messages[wanted])

    def encoded(self, channels: Channels, own: np.ndarray, messages: np.ndarray) -> Encoded:
        with progress.stage("Encoding"):
            codes = map_rows(partial(_codes, self.blend, self.planes), *channels)
        state = {OWN: own, MESSAGES: messages, FINE: channels.fine, COARSE: channels.coarse}
        blank = channels.degrees == 0
        if blank.any():
            blank[blank] = ~own[np.flatnonzero(blank)].any(axis=1)
        return Encoded(codes, state, blank)

    def channels_at(self, graph: Graph, state: State, rows: np.ndarray) -> Channels:
        """For some ascending rows, by one hop from the stored messages."""
        stored = (state[name] for name in (MESSAGES, FINE, COARSE))
        channels = Channels.of(graph, self.kinds.of(graph), *stored).at(rows)
        if not self.smoothed_width:
            return channels
        own = np.zeros((graph.node_count, self.smoothed_width), np.int8)  # mostly never touched
        own[rows] = _leading(self.smoothed_width, state[OWN][rows])
        return channels._replace(smoothed=self.mix.hop_at(graph, rows, state[MESSAGES], own))

    def vectors(self, graph: Graph, state: State, rows: np.ndarray) -> np.ndarray:
        return map_rows(self._vectors, *self.channels_at(graph, state, rows))

    def _vectors(self, *channels: np.ndarray) -> np.ndarray:
        return unit_rows(self.planes.sides(self.blend.rows(*channels), channels[-1]))

    def without(self, ids: np.ndarray) -> Self:
        return replace(self, diffusion=self.diffusion.without(ids))

    def own_attributes(self, state: State) -> np.ndarray | None:
        return state[OWN] / np.float32(self.attributes.length) if self.smoothed_width else None

    def attribute_shares(self, graph: Graph, state: State, rows: np.ndarray) -> np.ndarray:
        """How much of the codes in some ascending rows is attributes. The rest is links."""
        channels = self.channels_at(graph, state, rows)
        return self.blend.attribute_shares(channels.smoothed, channels.degrees)


def smooth(
    mix: HopMix, graph: Graph, own: np.ndarray, width: int, frozen: Frozen | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The smoothed attributes, and each node's message."""
    if not width:
        return own, own
    leading = map_rows(partial(_leading, width), cut_like(own, graph.adjacency), size=8192)
    return mix.apply(graph, leading, frozen)


def _leading(width: int, own: np.ndarray) -> np.ndarray:
    out = np.zeros((len(own), width), np.int8)
    out[:, : min(own.shape[1], width - 1)] = own[:, : width - 1]
    out[:, -1] = 127 * own.any(axis=1)
    return out


def _codes(blend: Blend, planes: Hyperplanes, *channels: np.ndarray) -> np.ndarray:
    return planes.codes(blend.rows(*channels), channels[-1])
