"""Fits codes for ranking links, and the ranker that orders their shortlist.

Most of the training sees a graph with some edges hidden. Those choose the settings and teach the
ranker. The last steps then see every edge.
"""

from dataclasses import dataclass, replace

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.core import Graph
from nodebits.graph.splits import without_pairs
from nodebits.models.inductive import Fitted, Settings
from nodebits.models.links.link_settings import Judge, Schedule, Setting
from nodebits.models.links.link_setup import Setup
from nodebits.models.links.ranker_training import TOP, RankerTrainer, Trial
from nodebits.models.links.validation import HiddenEdges, readable_edges
from nodebits.runtime.aliases import Array
from nodebits.runtime.node_bytes import FeatureWidth, NodeBytes
from nodebits.search.link_index import LinkIndex
from nodebits.search.ranker import Ranker

_SMOOTHINGS = (0.0, 0.3, 0.55, 0.75, 0.9, 0.98)
_GENTLE = Schedule(steps=8, rate=0.12)
_RATE, _MOST_STEPS, _EDGES_FOR_MOST = 0.35, 72, 80_000
_LAST_STEPS, _LAST_RATE = 0.45, 0.6  # as shares of those before
_FEWEST_HIDDEN = 30


@dataclass(frozen=True)
class LinkRecipe:
    dimensions: int
    binary: bool
    smoothing: float | None

    def candidates(self) -> list[Settings]:
        return [{"smoothing": share} for share in _SMOOTHINGS if self.smoothing is None]

    def node_bytes(self, features: FeatureWidth) -> NodeBytes:
        code = -(-self.dimensions // 8) + 1 if self.binary else 4 * self.dimensions
        return NodeBytes(4 * self.dimensions + 256, 2 * self.dimensions + 64, code)

    def fit(self, graph: Graph, rng: np.random.Generator) -> Fitted:
        if not graph.edge_count:
            raise InputError('task="links" learns from edges, and this graph has none.')
        whole = Graph.unchecked(adjacency=graph.undirected(), ids=graph.ids, kinds=graph.kinds)
        edges = readable_edges(whole.adjacency)
        setup = Setup.of(graph, edges, self.dimensions, self.binary, self.smoothing, rng)
        hidden = HiddenEdges.draw(edges, setup.sides.numbers, setup.main_kind, rng)
        del edges

        trainer, setting = setup.trainer(whole), Setting(_GENTLE)
        trials: dict[str | None, Trial] = {}
        if len(hidden.queries[setup.main_kind]) < _FEWEST_HIDDEN:
            free = trainer.train(setup.start(trainer), *setting.schedule)
        else:
            view = without_pairs(whole, hidden.pairs)
            free, setting, index = _train_and_choose(setup, view, hidden)
            trials = _train_rankers(setup, index, hidden)
            del view, index
            steps, rate = setting.schedule
            free = trainer.train(free, round(_LAST_STEPS * steps), _LAST_RATE * rate)
        encoder = replace(setting.applied(setup.encoder(trainer, free)), directed=graph.directed)
        del free

        kept = {kind: trial.network for kind, trial in trials.items() if trial.helps}
        networks = {kind: kept[kind] for kind in setup.kinds if kind in kept}
        partners = {kind: setup.partners(kind) for kind in setup.kinds}
        ranker = Ranker(partners, setup.typical_weight, networks, kept.get(None))
        choices: dict[str, object] = {
            "steps": setting.schedule.steps,
            "popularity": encoder.popularity.slope,
            "attributes_as_edges": setting.prior_edges,
            "smoothing": self.smoothing,
        }
        if trial := trials.get(setup.kinds[setup.main_kind]):
            choices["validation"] = {"k": TOP, "recall": trial.recalls}
        summary = encoder.attributes.features.describe() if encoder.attributes else []
        summary.append(_verdict(trial, len(hidden.pairs)))
        encoded = encoder.refresh(whole, setup.describe(whole, encoder))
        return Fitted(encoder, encoded, summary, choices, ranker)


def _train_and_choose(
    setup: Setup, view: Graph, hidden: HiddenEdges
) -> tuple[Array, Setting, LinkIndex]:
    """The free vectors after a gentle start or after full training, whichever ranks better.

    A sparse graph has little to teach, and full training only learns its edges by heart.
    """
    size = min(view.edge_count / _EDGES_FOR_MOST, 1)
    full = Schedule(max(round(_MOST_STEPS * size**0.75), _GENTLE.steps), _RATE)
    trainer, edges = setup.trainer(view), readable_edges(view.adjacency)
    free, attempts = setup.start(trainer), []
    for schedule in (_GENTLE, full):
        free = trainer.train(free, *schedule)
        judge = Judge(setup, view, edges, hidden, setup.encoder(trainer, free), trainer.degrees)
        attempts.append((free, judge, *judge.best_slope(Setting(schedule))))
    free, judge, setting, _ = max(attempts, key=lambda attempt: attempt[-1])
    del attempts
    setting = judge.best_prior(setting)
    return free, setting, judge.index(setting)


def _train_rankers(setup: Setup, index: LinkIndex, hidden: HiddenEdges) -> dict[str | None, Trial]:
    """One for each kind that has enough edges, and under None one for baskets."""
    trainer = RankerTrainer(index, hidden, setup.typical_weight, setup.rng)
    targets = [index.targets(setup.partners(kind)) for kind in setup.kinds]
    trials: dict[str | None, Trial | None] = dict(
        zip(setup.kinds, map(trainer.for_nodes, hidden.queries, targets), strict=True)
    )
    trials[None] = trainer.for_baskets(hidden.queries[setup.main_kind], targets[setup.main_kind])
    return {kind: trial for kind, trial in trials.items() if trial}


def _verdict(trial: Trial | None, hidden_edges: int) -> str:
    if trial is None:
        return "Recommendations come from the codes alone: there are too few edges for a ranker."
    use = "" if trial.helps else " The ranker did not help, and is left out."
    recalls = ", ".join(f"{name} {100 * share:.1f}" for name, share in trial.recalls.items())
    return f"Recall@{TOP} on {hidden_edges:,} hidden edges: {recalls}.{use}"
