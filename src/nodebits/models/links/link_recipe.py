"""Fits codes for ranking links, and the ranker that orders their shortlist.

Most of the training sees a graph with some edges hidden. Those choose the settings and teach the
ranker. The last steps then see every edge.
"""

from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np

from nodebits.codes.embedding import Embedding
from nodebits.collection.encoding import Encoded
from nodebits.errors import InputError
from nodebits.features.propagation import Walk
from nodebits.graph.core import Graph
from nodebits.graph.splits import without_pairs
from nodebits.models.inductive import Fitted, Settings
from nodebits.models.links.link_attributes import AttributeSample
from nodebits.models.links.link_encoder import LinkEncoder, Popularity, pack_messages, weighed
from nodebits.models.links.link_training import RATE, Sides, Trainer, unit_size
from nodebits.models.links.ranker_training import TOP, RankerTrainer, Trial
from nodebits.models.links.validation import HiddenEdges, ranking_gains, readable_edges
from nodebits.runtime import progress
from nodebits.runtime.aliases import Array
from nodebits.runtime.blocks import map_rows, sample_rows
from nodebits.runtime.node_bytes import FeatureWidth, NodeBytes
from nodebits.runtime.shards import gather_rows, map_lazily
from nodebits.search.link_index import SKETCH, Edges, LinkIndex, first_kind, numbered_kinds
from nodebits.search.ranker import Ranker

_SMOOTHINGS = (0.0, 0.3, 0.55, 0.75, 0.9, 0.98)
_SLOPES = (4.5, 0, 1.5, 3, 6, 8, 10, 13)  # for 128 bits. The first of these is the usual one.
_PRIOR_EDGES = (0.5, 0.01, 1.5, 4)
_FEWEST_STEPS, _MOST_STEPS, _EDGES_FOR_MOST = 8, 80, 80_000
_LAST_SHARE, _LAST_RATE = 0.4, 0.6
_FEWEST_HIDDEN, _SAMPLE = 30, 2**14


@dataclass(frozen=True)
class LinkRecipe:
    dimensions: int
    binary: bool
    smoothing: float | None

    def candidates(self) -> list[Settings]:
        return [{"smoothing": share} for share in _SMOOTHINGS if self.smoothing is None]

    def node_bytes(self, features: FeatureWidth) -> NodeBytes:
        code = -(-self.dimensions // 8) + 1 if self.binary else 4 * self.dimensions
        return NodeBytes(4 * self.dimensions + 256, 2 * self.dimensions + 48, code)

    def fit(self, graph: Graph, rng: np.random.Generator) -> Fitted:
        if not graph.edge_count:
            raise InputError('task="links" learns from edges, and this graph has none.')
        both_ways = Graph.unchecked(adjacency=graph.undirected(), ids=graph.ids, kinds=graph.kinds)
        edges = readable_edges(both_ways.adjacency)
        names, numbers = numbered_kinds(graph.kinds, graph.node_count)
        main = names.index(first_kind(names, graph.reading))
        sides = Sides(numbers, _linked_kinds(edges, numbers), np.arange(len(names)) == main)
        some_weights = edges.data[sample_rows(len(edges.data), _SAMPLE, rng)]
        typical = float(np.float32(np.exp(np.log(some_weights, dtype=np.float64).mean())))
        attributes = AttributeSample.fit(graph, self.dimensions, rng)
        fit = _Fit(self, names, sides, typical, attributes, rng)

        hidden = HiddenEdges.draw(edges, numbers, main, rng)
        del edges
        is_validated = len(hidden.queries[main]) >= _FEWEST_HIDDEN
        view = without_pairs(both_ways, hidden.pairs) if is_validated else both_ways
        # A small graph has little to teach, and more steps would only learn its edges by heart.
        steps = round(_MOST_STEPS * min(graph.edge_count / _EDGES_FOR_MOST, 1) ** 0.75)
        steps = max(steps, _FEWEST_STEPS)
        trainer = fit.trainer(view)
        free = trainer.train(trainer.start(self.dimensions, fit.starting_rows()), steps, RATE)
        slope, prior_edges = _SLOPES[0], _PRIOR_EDGES[0]
        trials: dict[str | None, Trial] = {}
        if is_validated:
            slope, prior_edges, trials = fit.validate(
                view, fit.encoder(view, trainer, free), hidden
            )
            trainer = fit.trainer(both_ways)
            free = trainer.train(free, round(_LAST_SHARE * steps), _LAST_RATE * RATE)
        encoder = _with_settings(fit.encoder(graph, trainer, free), slope, prior_edges)
        del free

        kept = {name: t.network for name, t in trials.items() if t.helps}
        networks = {name: kept[name] for name in names if name in kept}
        partners = {name: fit.partners(name) for name in names}
        ranker = Ranker(partners, typical, networks, kept.get(None))
        choices: dict[str, object] = {"popularity": encoder.popularity.slope, "steps": steps}
        choices |= {"smoothing": self.smoothing, "attributes_as_edges": prior_edges}
        if trial := trials.get(names[main]):
            choices["validation"] = {"k": TOP, "recall": trial.recalls}
        summary = attributes.rotated.features.describe() if attributes else ["Features: none."]
        summary.append(_verdict(trial, len(hidden.pairs)))
        return Fitted(encoder, fit.encoded(both_ways, encoder), summary, choices, ranker)


@dataclass(frozen=True)
class _Fit:
    """What the steps of one fit share."""

    recipe: LinkRecipe
    kinds: list[str]
    sides: Sides
    typical_weight: float
    attributes: AttributeSample | None
    rng: np.random.Generator

    def partners(self, kind: str) -> list[str]:
        """The other kinds that a kind has edges to, or else itself."""
        is_linked = self.sides.is_rival[self.kinds.index(kind)]
        linked = [name for name, chosen in zip(self.kinds, is_linked, strict=True) if chosen]
        return [name for name in linked if name != kind] or [kind]

    def trainer(self, graph: Graph) -> Trainer:
        return Trainer(weighed(graph.adjacency, self.typical_weight), self.sides, self.rng)

    def starting_rows(self) -> Array | None:
        if self.attributes is None:
            return None
        rotated = self.attributes.rotated.apply(self.attributes.inputs)
        return map_lazily(itemgetter((slice(None), slice(self.recipe.dimensions))), rotated)

    def encoder(self, graph: Graph, trainer: Trainer, free: Array) -> LinkEncoder:
        """With the usual settings, and the maps from kinds and attributes to these vectors."""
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
            dimensions=self.recipe.dimensions,
            binary=self.recipe.binary,
            directed=graph.directed,
            typical_weight=self.typical_weight,
            ids=graph.ids,
            messages=map_rows(pack_messages, messages),
            message_size=float(np.sqrt(np.median(sizes))),
            kinds=self.kinds,
            kind_means=means,
            attributes=regression,
            smoothing=self.recipe.smoothing,
            prior_edges=_PRIOR_EDGES[0],
            popularity=Popularity(0, 2 * float(degrees.max())),  # with room to grow
        )

    def encoded(self, graph: Graph, encoder: LinkEncoder) -> Encoded:
        inputs = self.attributes.inputs if self.attributes else None
        return encoder.refresh(graph, encoder.describe(graph, inputs))

    def validate(
        self, view: Graph, encoder: LinkEncoder, hidden: HiddenEdges
    ) -> tuple[float, float, dict[str | None, Trial]]:
        """The best slope and weight of attributes, and each kind's ranker. None is for baskets."""
        edges, main = readable_edges(view.adjacency), int(self.sides.asks.argmax())
        queries, partners = hidden.queries[main], self.partners(self.kinds[main])
        state = self.encoded(view, encoder).state

        def index_for(slope: float, prior_edges: float) -> LinkIndex:
            chosen = _with_settings(encoder, slope, prior_edges)
            data = gather_rows(chosen.refresh(view, state).codes)
            codes = Embedding.unchecked(data, chosen.codec, view.ids)
            return LinkIndex(codes, edges, edges, view.kinds, state.get(SKETCH))

        def gains(slope: float, prior_edges: float) -> np.ndarray:
            index = index_for(slope, prior_edges)
            best, _ = index.nearest(index.nodes_as_queries(queries), index.targets(partners), TOP)
            return ranking_gains(hidden.contains(queries, best), hidden.counts(queries))

        slope, prior_edges = _SLOPES[0], _PRIOR_EDGES[0]
        with progress.stage("Choosing settings on hidden edges"):
            if encoder.binary:
                slope = _SLOPES[_best([gains(other, prior_edges) for other in _SLOPES])]
            if self.attributes is not None and encoder.smoothing is None:
                prior_edges = _PRIOR_EDGES[_best([gains(slope, other) for other in _PRIOR_EDGES])]
        index = index_for(slope, prior_edges)
        trainer = RankerTrainer(index, hidden, self.typical_weight, self.rng)
        trials: dict[str | None, Trial | None] = {
            kind: trainer.for_nodes(rows, index.targets(self.partners(kind)))
            for kind, rows in zip(self.kinds, hidden.queries, strict=True)
        }
        trials[None] = trainer.for_baskets(queries, index.targets(partners))
        return slope, prior_edges, {kind: trial for kind, trial in trials.items() if trial}


def _with_settings(encoder: LinkEncoder, slope: float, prior_edges: float) -> LinkEncoder:
    most_edges = encoder.popularity.most_edges
    scaled = min(slope * encoder.dimensions / 128, 255 / np.log1p(most_edges))
    return replace(
        encoder, popularity=Popularity(float(scaled), most_edges), prior_edges=prior_edges
    )


def _best(gains: list[np.ndarray]) -> int:
    """The setting with the best mean, less the standard error of its gain over the first."""
    extra = np.array(gains) - gains[0]
    return int(np.argmax(extra.mean(axis=1) - 0.5 * extra.std(axis=1) / np.sqrt(extra.shape[1])))


def _linked_kinds(edges: Edges, numbers: np.ndarray) -> np.ndarray:
    """(kinds, kinds): which have edges to which. A kind that has none counts as linked to all."""
    count = numbers.max() + 1
    is_linked = np.zeros((count, count), bool)
    for rows in np.array_split(np.arange(len(numbers)), len(edges.data) // 2**22 + 1):
        if count > 1:
            owners, entries = edges.entries(rows)
            is_linked[numbers[rows][owners], numbers[edges.indices[entries]]] = True
    return is_linked | ~is_linked.any(axis=1, keepdims=True)


def _verdict(trial: Trial | None, hidden_edges: int) -> str:
    if trial is None:
        return "Recommendations come from the codes alone: there are too few edges for a ranker."
    use = "" if trial.helps else " The ranker did not help, and is left out."
    recalls = ", ".join(f"{name} {100 * share:.1f}" for name, share in trial.recalls.items())
    return f"Recall@{TOP} on {hidden_edges:,} hidden edges: {recalls}.{use}"
