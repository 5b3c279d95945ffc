"""Trains the second stage's networks to put hidden edges first among each query's candidates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nodebits.models.links.validation import HiddenEdges, ranking_gains
from nodebits.runtime import progress
from nodebits.runtime.rows import row_blocks
from nodebits.runtime.threads import run_tasks
from nodebits.search.link_index import LinkIndex, Queries, Targets
from nodebits.search.ranker import (
    ALLOCATION,
    QUERIES_AT_ONCE,
    SIGNALS,
    Candidates,
    Network,
    gather_candidates,
)

TOP = 20
_FEWEST_QUERIES = 50
_UNITS, _SMALLEST_BATCH, _EPOCHS, _MOST_STEPS, _RATE, _DECAY = 24, 24, 30, 700, 0.03, 0.01
_BASKET_SIZES, _MOST_BASKETS = (1, 2, 3, 3, 4, 6, 10), 3000


@dataclass(frozen=True)
class Trial:
    """A network, and how it did on queries that it had not learned from."""

    network: Network
    helps: bool
    """Whether its NDCG was above that of the codes alone."""
    recalls: dict[str, float]


@dataclass(frozen=True)
class RankerTrainer:
    index: LinkIndex
    """Of the graph without the hidden edges."""
    hidden: HiddenEdges
    typical_weight: float
    rng: np.random.Generator

    def for_nodes(self, rows: np.ndarray, targets: Targets) -> Trial | None:
        return self._trial(rows, lambda block: self.index.nodes_as_queries(rows[block]), targets)

    def for_baskets(self, rows: np.ndarray, targets: Targets) -> Trial | None:
        """Each visitor brings a few of a node's edges, and should be given its hidden ones."""
        edges, rng = self.index.edges, self.rng
        rows = rows[edges.degrees(rows) > 0]
        rows = np.resize(rows, min(4 * len(rows), _MOST_BASKETS))
        turns = rng.integers(edges.degrees(rows)[:, None], size=(len(rows), max(_BASKET_SIZES)))
        baskets = edges.indices[edges.indptr[rows, None] + turns]
        baskets[np.arange(baskets.shape[1]) >= rng.choice(_BASKET_SIZES, (len(rows), 1))] = -1
        baskets.sort(axis=1)
        baskets[:, 1:][baskets[:, 1:] == baskets[:, :-1]] = -1

        def visitors(block: slice) -> Queries:
            # The node's other edges were trained on, so they are neither asked for nor walked.
            node = self.index.nodes_as_queries(rows[block])
            codes = self.index.visitors_as_queries(baskets[block]).codes
            return Queries(node.rows, codes, node.skip, baskets[block])

        return self._trial(rows, visitors, targets)

    def _candidates(
        self, count: int, queries: Callable[[slice], Queries], targets: Targets
    ) -> Candidates:
        def gather(block: slice) -> Candidates:
            return gather_candidates(self.index, queries(block), targets, self.typical_weight)

        width = gather(slice(0, 1)).rows.shape[1]
        rows, signals = np.empty((count, width), np.int32), np.empty((count, SIGNALS, width), "f4")

        def fill(block: slice) -> None:
            found = gather(block)
            rows[block], signals[block] = found.rows, found.signals

        run_tasks(fill, row_blocks(count, QUERIES_AT_ONCE))
        return Candidates(rows, signals)

    def _trial(
        self, rows: np.ndarray, queries: Callable[[slice], Queries], targets: Targets
    ) -> Trial | None:
        """Two networks learn from half of the nodes each. Their mean is the result."""
        if len(rows) < _FEWEST_QUERIES:
            return None
        with progress.stage("Training the ranker"):
            candidates = self._candidates(len(rows), queries, targets)
            listed, signals = candidates.rows, candidates.signals
            is_hit, counts = self.hidden.contains(rows, listed), self.hidden.counts(rows)
            is_odd = np.unique(rows, return_inverse=True)[1] % 2 == 1
            halves = [np.flatnonzero(half & is_hit.any(axis=1)) for half in (is_odd, ~is_odd)]
            if 2 * min(map(len, halves)) < _FEWEST_QUERIES:
                return None
            wanted = (is_hit / np.sqrt(counts)[:, None]).astype(np.float32)
            networks = run_tasks(
                lambda task: _fit(candidates, wanted, *task),
                list(zip(halves, self.rng.spawn(2), strict=True)),
            )
        reranked = np.zeros((len(rows), TOP), bool)
        for network, unseen in zip(networks, halves[::-1], strict=True):
            best, _ = network.best(Candidates(listed[unseen], signals[unseen]), TOP)
            reranked[unseen] = self.hidden.contains(rows[unseen], best)
        mean = Network(
            np.hstack([network.hidden for network in networks]),
            np.hstack([network.offsets for network in networks]),
            np.hstack([network.output for network in networks]) / np.float32(2),
        )
        by_codes = is_hit[:, :TOP]
        helps = ranking_gains(reranked, counts).sum() > ranking_gains(by_codes, counts).sum()
        found = {"default": reranked if helps else by_codes, "codes alone": by_codes}
        found["most popular"] = self.hidden.contains(rows, self._most_popular(rows, targets))
        if targets.mask[rows].all():
            order = np.argsort(-signals[:, ALLOCATION], axis=1, kind="stable")[:, :TOP]
            found["resource allocation"] = np.take_along_axis(is_hit, order, axis=1)
        recalls = {name: float(np.mean(hits.sum(axis=1) / counts)) for name, hits in found.items()}
        return Trial(mean, bool(helps), recalls)

    def _most_popular(self, rows: np.ndarray, targets: Targets) -> np.ndarray:
        return self.index.most_linked(self.index.nodes_as_queries(rows), targets, TOP)[0]


def softmax_gradients(
    weights: list[np.ndarray], inputs: np.ndarray, is_listed: np.ndarray, wanted: np.ndarray
) -> list[np.ndarray]:
    """The gradients of ``-sum(wanted * log softmax(scores))`` over each query's candidates."""
    hidden, offsets, output = weights
    units = hidden.T @ inputs
    units += offsets[:, None]
    np.maximum(units, 0, out=units)
    scores = np.where(is_listed, output @ units, -np.inf)
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    errors = shares * (wanted.sum(axis=1) / shares.sum(axis=1))[:, None] - wanted
    back = (units > 0) * errors[:, None]
    return [
        (inputs @ back.transpose(0, 2, 1)).sum(axis=0) * output,
        back.sum(axis=(0, 2)) * output,
        (units @ errors[..., None]).sum(axis=(0, 2)),
    ]


def _fit(
    candidates: Candidates, wanted: np.ndarray, queries: np.ndarray, rng: np.random.Generator
) -> Network:
    """Adam with weight decay, on standardised signals."""
    signals, is_listed = candidates.signals, candidates.rows >= 0
    some = signals[queries[:256]].transpose(0, 2, 1)[is_listed[queries[:256]]]
    centre, spread = some.mean(axis=0), some.std(axis=0)
    scale = np.where(spread > 1e-3, 1 / spread.clip(1e-3), 0).astype(np.float32)
    shapes = [(SIGNALS, _UNITS), (_UNITS,), (_UNITS,)]
    weights = [np.float32(0.1) * rng.standard_normal(shape, np.float32) for shape in shapes]
    means, squares = ([np.zeros_like(part) for part in weights] for _ in range(2))
    batch_size = max(_EPOCHS * len(queries) // _MOST_STEPS // 2, _SMALLEST_BATCH)
    steps = min(_EPOCHS * len(queries) // batch_size, _MOST_STEPS)
    for step in range(1, steps + 1):
        batch, rate = rng.choice(queries, batch_size), _RATE * (1 - (step - 1) / steps)
        inputs = signals[batch]
        inputs -= centre[:, None]
        inputs *= scale[:, None]
        found = softmax_gradients(weights, inputs, is_listed[batch], wanted[batch])
        for weight, mean, square, gradient in zip(weights, means, squares, found, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            size = np.sqrt(square / (1 - 0.99**step)) + 1e-8
            weight -= rate * (mean / (1 - 0.9**step) / size + _DECAY * weight)
    hidden = weights[0] * scale[:, None]
    return Network(hidden, weights[1] - centre @ hidden, weights[2])
