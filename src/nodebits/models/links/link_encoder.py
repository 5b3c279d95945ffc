"""Gives a node the signs of its neighbours' mean message, leaning on its attributes if it has few.

A fitted node's message was learned, and is kept by its id. A later node's follows from its edges.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, Self

import numpy as np

from nodebits.codes.codecs import Codec, FloatCodec, LinkCodec
from nodebits.collection.encoding import Encoded, Encoder, Part, State
from nodebits.collection.nodes import Stored
from nodebits.errors import InputError
from nodebits.features.column_blocks import Block
from nodebits.features.propagation import Walk
from nodebits.graph.adjacency import Adjacency, edge_store
from nodebits.graph.core import Graph
from nodebits.graph.ids import IdIndex
from nodebits.io.archive.saved_arrays import loaded
from nodebits.kernels.dense import unit_rows
from nodebits.kernels.paths import damped
from nodebits.models.links.link_attributes import AttributeMap
from nodebits.models.links.link_training import strengths, unit_size
from nodebits.runtime import progress
from nodebits.runtime.blocks import map_rows
from nodebits.runtime.rows import Rows
from nodebits.runtime.saved_forms import saved_as
from nodebits.runtime.shards import cut_like, gather_rows, map_shards
from nodebits.search.link_index import SKETCH, numbered_kinds

PRIOR, MESSAGES, LEARNED = "prior", "link_messages", "learned"
_LATER_ROUNDS = 3
_FIRST_GUESS = np.float32(0.3)  # a later node's attributes count this much until its edges speak


@saved_as("popularity", "slope most_edges")
@dataclass(frozen=True)
class Popularity:
    """A node's penalty is ``slope * log((most_edges + 1) / (edges + 1))``, rounded to a byte."""

    slope: float
    most_edges: float

    def penalties(self, degrees: np.ndarray) -> np.ndarray:
        logs = np.log(self.most_edges + 1) - np.log1p(degrees, dtype=np.float64)
        return np.rint(self.slope * logs).clip(0, 255).astype(np.uint8)


@saved_as(
    "link_encoder",
    "dimensions binary directed typical_weight ids messages message_size kinds kind_means "
    "attributes smoothing prior_edges popularity",
    lazy="ids messages",
)
@dataclass(frozen=True, eq=False)
class LinkEncoder(Encoder):
    dimensions: int
    binary: bool
    directed: bool
    typical_weight: float
    ids: Stored
    messages: Stored
    """For each of ``ids``, as ``pack_messages`` gives them."""
    message_size: float
    """The usual root mean square of a message, times the root of its node's degree."""
    kinds: list[str]
    kind_means: np.ndarray
    """The mean vector of each kind, and last that of all nodes."""
    attributes: AttributeMap | None
    """To what a node's vector differs by from its kind's mean, and to its sketch."""
    smoothing: float | None
    """The share of a vector that comes from edges, if it is not to follow their number."""
    prior_edges: float
    """How many edges a node's attributes count as."""
    popularity: Popularity

    own_state: ClassVar[tuple[str, ...]] = (PRIOR, SKETCH)

    @property
    def codec(self) -> Codec:
        if not self.binary:
            return FloatCodec(self.dimensions)
        return LinkCodec(self.dimensions, int(self.popularity.penalties(np.zeros(1))[0]))

    @property
    def column_names(self) -> list[str]:
        return self.attributes.features.column_names if self.attributes else []

    @property
    def single_names(self) -> list[str]:
        return self.attributes.features.single_names if self.attributes else []

    @property
    def attribute_blocks(self) -> list[Block]:
        return self.attributes.features.blocks if self.attributes else []

    @cached_property
    def _index(self) -> IdIndex:
        return IdIndex(loaded(self.ids))

    def without(self, ids: np.ndarray) -> Self:
        rows = self._index.find(ids)
        kept = np.delete(np.arange(len(self.ids)), rows[rows >= 0])
        return replace(self, ids=loaded(self.ids)[kept], messages=loaded(self.messages)[kept])

    def encode(self, graph: Graph) -> Encoded:
        inputs = self.attributes.features.inputs(graph) if self.attributes else None
        return self.refresh(graph, self.describe(graph, inputs))

    def refresh(self, graph: Graph, state: State) -> Encoded:
        if np.array_equal(graph.ids, loaded(self.ids)):
            messages, is_learned = loaded(self.messages), np.ones(graph.node_count, bool)
        else:
            rows = self._index.find(graph.ids)
            is_learned = rows >= 0
            if self.attributes is None and not is_learned.any():
                raise InputError(
                    "This model places nodes by their edges to the fitted graph, and this graph "
                    "shares no node with it. Give the earlier edges too, or use nodebits update."
                )
            messages = np.zeros((graph.node_count, self.dimensions + 1), np.int8)
            messages[is_learned] = loaded(self.messages)[rows[is_learned]]
        return self._encode(graph, state | {MESSAGES: messages, LEARNED: is_learned}, is_learned)

    def encode_part(self, part: Part) -> Encoded:
        graph, state = part.graph, dict(part.state)
        fresh = self.describe(graph, None)
        if self.attributes is not None and part.described.any():
            described = self.describe(graph, self.attributes.features.inputs(graph, entire=False))
            fresh = {n: np.where(part.described[:, None], described[n], fresh[n]) for n in fresh}
        is_kept = (part.held & ~part.described)[:, None]
        state |= {name: np.where(is_kept, state[name], rows) for name, rows in fresh.items()}
        encoded = self._encode(graph, state, state[LEARNED] | ~part.wanted)
        wanted = {name: rows[part.wanted] for name, rows in encoded.state.items()}
        return Encoded(encoded.codes[part.wanted], wanted)

    def vectors(self, graph: Graph, state: State, rows: np.ndarray) -> np.ndarray:
        walk = Walk(weighed(graph.undirected()[rows], self.typical_weight), rows=rows)
        means = walk.hop(map_rows(unpack_messages, state[MESSAGES]))
        sketched = [state[SKETCH][rows]] if self.attributes else []
        blocks = (means, state[PRIOR][rows], strengths(walk.adjacency), *sketched)
        return map_rows(self._without_table()._vectors, *blocks)

    def describe(self, graph: Graph, inputs: Rows | None) -> State:
        """What follows from each node's kind and attributes: a guess at its bits, and a sketch."""
        names, numbers = numbered_kinds(graph.kinds, graph.node_count)
        places = np.array([[*self.kinds, name].index(name) for name in names])[numbers]
        prior = np.packbits(self.kind_means > 0, axis=1)[places]
        if self.attributes is None:
            return {PRIOR: prior}
        if inputs is None:
            words = (len(self.attributes.centre) - self.dimensions) // 64
            return {PRIOR: prior, SKETCH: np.zeros((len(places), words), np.int64)}
        signs = partial(_attribute_bits, self.kind_means)
        bits = gather_rows(map_rows(signs, self.attributes.apply(inputs), places))
        prior, sketches = map(np.ascontiguousarray, np.hsplit(bits, [prior.shape[1]]))
        return {PRIOR: prior, SKETCH: sketches.view(np.int64)}

    def _encode(self, graph: Graph, state: State, has_message: np.ndarray) -> Encoded:
        """Nodes without a message take theirs from their own vector, in a few rounds."""
        walk = Walk(weighed(graph.undirected(), self.typical_weight))
        degrees, rules = strengths(walk.adjacency), self._without_table()
        own = [state[PRIOR], degrees, *([state[SKETCH]] if self.attributes else [])]
        messages = cut_like(state[MESSAGES], walk.adjacency)
        with progress.stage("Encoding"):
            if not has_message.all():
                messages = map_rows(rules._guessed_messages, messages, has_message, *own)
                for _ in range(_LATER_ROUNDS):
                    means = walk.hop(map_rows(unpack_messages, messages))
                    messages = map_rows(rules._later_messages, messages, has_message, means, *own)
            codes = map_rows(rules._codes, walk.hop(map_rows(unpack_messages, messages)), *own)
        return Encoded(codes, state | {MESSAGES: messages})

    def _without_table(self) -> Self:
        """Small enough to send with each shard's job."""
        return replace(self, ids=np.empty(0), messages=np.empty(0), attributes=None)

    def _prior(self, bits: np.ndarray) -> np.ndarray:
        signs = np.unpackbits(bits, axis=1, count=self.dimensions)
        return np.where(signs, np.float32(1), np.float32(-1))

    def _vectors(
        self,
        means: np.ndarray,
        prior: np.ndarray,
        degrees: np.ndarray,
        sketches: np.ndarray | None = None,
    ) -> np.ndarray:
        counted = 1e-3 if sketches is None else np.where(sketches[:, 0], self.prior_edges, 1e-3)
        share = degrees / (degrees + counted)
        if self.smoothing is not None and sketches is not None:
            share = np.where((sketches[:, 0] != 0) & (degrees > 0), self.smoothing, share)
        share = share.astype(np.float32)[:, None]
        return unit_rows(share * unit_size(means) + (1 - share) * self._prior(prior))

    def _codes(self, means: np.ndarray, *own: np.ndarray) -> np.ndarray:
        vectors = self._vectors(means, *own)
        if not self.binary:
            return vectors
        codes = self.codec.pack(vectors)
        codes[:, -1] = self.popularity.penalties(own[1])
        return codes

    def _as_messages(self, vectors: np.ndarray, degrees: np.ndarray) -> np.ndarray:
        sizes = (self.message_size / np.sqrt(degrees + 1)).astype(np.float32)
        return pack_messages(vectors * sizes[:, None])

    def _guessed_messages(
        self, messages: np.ndarray, has_message: np.ndarray, *own: np.ndarray
    ) -> np.ndarray:
        guess = self._as_messages(_FIRST_GUESS * self._prior(own[0]), own[1])
        return np.where(has_message[:, None], messages, guess)

    def _later_messages(
        self, messages: np.ndarray, has_message: np.ndarray, means: np.ndarray, *own: np.ndarray
    ) -> np.ndarray:
        later = self._as_messages(unit_size(self._vectors(means, *own)), own[1])
        return np.where(has_message[:, None], messages, later)


def weighed(adjacency: Adjacency, typical_weight: float) -> Adjacency:
    """With weights between 0 and 2, of which the typical one is 1."""
    data = map_shards(lambda rows: damped.py_func(rows.data, np.float32(typical_weight)), adjacency)
    return edge_store(adjacency).reweighted(data)


def pack_messages(block: np.ndarray) -> np.ndarray:
    """Rows of int8, each followed by the power of two that it is to be multiplied by."""
    powers = np.frexp(np.abs(block).max(axis=1, keepdims=True))[1].clip(-100, 100) - 7
    values = np.rint(np.ldexp(block, -powers)).clip(-127, 127)
    return np.hstack([values.astype(np.int8), powers.astype(np.int8)])


def unpack_messages(block: np.ndarray) -> np.ndarray:
    return block[:, :-1] * np.ldexp(np.float32(1), block[:, -1:])


def _attribute_bits(kind_means: np.ndarray, mapped: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    offsets, sketches = np.hsplit(mapped, [kind_means.shape[1]])
    signs = (offsets + kind_means[kinds] > 0, sketches > 0)
    return np.hstack([np.packbits(part, axis=1) for part in signs])
