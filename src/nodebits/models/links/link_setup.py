"""What the steps of one fit share, and the encoder that some free vectors give."""

from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from nodebits.collection.encoding import State
from nodebits.features.propagation import Walk
from nodebits.graph.core import Graph
from nodebits.models.links.link_attributes import AttributeSample
from nodebits.models.links.link_encoder import LinkEncoder, Popularity, pack_messages, weighed
from nodebits.models.links.link_training import Sides, Trainer, unit_size
from nodebits.runtime.aliases import Array
from nodebits.runtime.blocks import map_rows, sample_rows
from nodebits.runtime.shards import map_lazily
from nodebits.search.link_index import Edges, first_kind, numbered_kinds

_SAMPLE = 2**14
_ENTRIES_AT_ONCE = 2**22


@dataclass(frozen=True)
class Setup:
    dimensions: int
    binary: bool
    smoothing: float | None
    ids: np.ndarray
    kinds: list[str]
    sides: Sides
    typical_weight: float
    attributes: AttributeSample | None
    rng: np.random.Generator

    @classmethod
    def of(
        cls,
        graph: Graph,
        edges: Edges,
        dimensions: int,
        binary: bool,
        smoothing: float | None,
        rng: np.random.Generator,
    ) -> "Setup":
        kinds, numbers = numbered_kinds(graph.kinds, graph.node_count)
        asks = np.array(kinds) == first_kind(kinds, graph.reading)
        sides = Sides(numbers, _linked_kinds(edges, numbers), asks)
        some_weights = edges.data[sample_rows(len(edges.data), _SAMPLE, rng)]
        typical = float(np.float32(np.exp(np.log(some_weights, dtype=np.float64).mean())))
        attributes = AttributeSample.fit(graph, dimensions, rng)
        return cls(dimensions, binary, smoothing, graph.ids, kinds, sides, typical, attributes, rng)

    @property
    def main_kind(self) -> int:
        return int(self.sides.asks.argmax())

    def partners(self, kind: str) -> list[str]:
        """The other kinds that a kind has edges to, or else itself."""
        is_linked = self.sides.is_rival[self.kinds.index(kind)]
        linked = [name for name, chosen in zip(self.kinds, is_linked, strict=True) if chosen]
        return [name for name in linked if name != kind] or [kind]

    def trainer(self, graph: Graph) -> Trainer:
        return Trainer(weighed(graph.adjacency, self.typical_weight), self.sides, self.rng)

    def start(self, trainer: Trainer) -> Array:
        if self.attributes is None:
            return trainer.start(self.dimensions, None)
        rotated = self.attributes.rotated.apply(self.attributes.inputs)
        leading = itemgetter((slice(None), slice(self.dimensions)))
        return trainer.start(self.dimensions, map_lazily(leading, rotated))

    def describe(self, graph: Graph, encoder: LinkEncoder) -> State:
        return encoder.describe(graph, self.attributes.inputs if self.attributes else None)

    def encoder(self, trainer: Trainer, free: Array) -> LinkEncoder:
        """With maps from kinds and attributes to these vectors. A ``Setting`` completes it."""
        messages, degrees, numbers = trainer.messages(free), trainer.degrees, self.sides.numbers
        vectors = map_rows(unit_size, Walk(trainer.adjacency).hop(messages))
        linked = np.flatnonzero(degrees)
        groups = [*(linked[numbers[linked] == kind] for kind in range(len(self.kinds))), linked]
        samples = [rows[sample_rows(len(rows), _SAMPLE, self.rng)] for rows in groups]
        means = np.array([vectors[rows if len(rows) else samples[-1]].mean(0) for rows in samples])
        sizes = np.square(messages[samples[-1]]).mean(axis=1) * (degrees[samples[-1]] + 1)
        regression = None
        if (sample := self.attributes) is not None:
            offsets = vectors[sample.rows] - means[numbers[sample.rows]]
            regression = sample.regression(offsets, degrees[sample.rows] > 0)
        return LinkEncoder(
            dimensions=self.dimensions,
            binary=self.binary,
            directed=False,
            typical_weight=self.typical_weight,
            ids=self.ids,
            messages=map_rows(pack_messages, messages),
            message_size=float(np.sqrt(np.median(sizes))),
            kinds=self.kinds,
            kind_means=means,
            attributes=regression,
            smoothing=self.smoothing,
            prior_edges=1,
            popularity=Popularity(0, 2 * float(degrees.max())),  # with room to grow
        )


def _linked_kinds(edges: Edges, numbers: np.ndarray) -> np.ndarray:
    """(kinds, kinds): which have edges to which. A kind that has none counts as linked to all."""
    count = numbers.max() + 1
    is_linked = np.zeros((count, count), bool)
    if count > 1:
        for rows in np.array_split(
            np.arange(len(numbers)), len(edges.data) // _ENTRIES_AT_ONCE + 1
        ):
            owners, entries = edges.entries(rows)
            is_linked[numbers[rows][owners], numbers[edges.indices[entries]]] = True
    return is_linked | ~is_linked.any(axis=1, keepdims=True)
