"""Recommendation and link prediction, by models that are refitted without the hidden edges."""

import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from nodebits.codes.embedding import Embedding
from nodebits.errors import InputError, check_integer
from nodebits.evaluation import metrics
from nodebits.evaluation.recommendation import RankingTest
from nodebits.evaluation.results import RAW, Result, bytes_per_node, raw_features
from nodebits.graph.core import Graph
from nodebits.graph.csr import rows_of_entries
from nodebits.graph.ids import IdIndex
from nodebits.graph.splits import EdgeSplit, edge_pairs, sample_non_edges, split_edges
from nodebits.kernels.edges import has_edges
from nodebits.runtime import progress
from nodebits.runtime.aliases import Matrix
from nodebits.runtime.blocks import map_rows

if TYPE_CHECKING:
    from nodebits.models.base import Model

Scores = dict[str, float]


def link_prediction(
    model: "Model",
    graph: Graph,
    split: str = "random",
    test_share: float = 0.1,
    repeats: int = 3,
    random_state: int = 0,
    validation_share: float = 0.0,
) -> Result:
    """AUC, average precision, Hits@k and MRR of a clone of ``model``, refitted on each split."""
    result = Result("links", _protocol(split, test_share), "codes", None)
    for hidden in _splits(graph, split, test_share, validation_share, repeats, random_state):
        _, codes, result.fit_seconds = _fitted(model, hidden.train)
        result.bytes_per_node = codes.bytes_per_node
        result.add([_pair_scores(_code_scores(codes, _tested_pairs(hidden)))])
    return result


def link_results(
    models: Mapping[str, "Model"],
    graph: Graph,
    test: Graph | None,
    split: str,
    test_share: float,
    k: int,
    repeats: int,
    seed: int,
    relation: str | None = None,
) -> list[Result]:
    """The scores of each model's real ``links``, and of the pairs' order, beside the baselines."""
    trials: Iterable[tuple[EdgeSplit, RankingTest]]
    if test is not None and relation is not None:
        raise InputError("--relation chooses the edges to hide, and with --test none is hidden.")
    if test is not None:
        protocol, trials = "the given test edges", [_given_split(graph, test, k, seed)]
    else:
        repeats = 1 if split == "time" else repeats  # there is only one such split
        splits = _splits(graph, split, test_share, 0, repeats, seed, relation)
        protocol = _protocol(split, test_share) + f", relation {relation}" * bool(relation)
        trials = ((s, RankingTest.of(s.train, s.test_edges, [], k, seed, relation)) for s in splits)
    results: dict[str, Result] = {}
    for hidden, ranking in trials:
        trial = _Trial(hidden, ranking, new_apart=test is not None or split == "time")
        for name, size, seconds, scores in trial.rows(models):
            results.setdefault(name, Result("links", protocol, name, size, seconds)).add([scores])
    return list(results.values())


@dataclass(frozen=True)
class _Trial:
    hidden: EdgeSplit
    ranking: RankingTest
    new_apart: bool

    def rows(
        self, models: Mapping[str, "Model"]
    ) -> Iterator[tuple[str, float | None, float | None, Scores]]:
        """Each method's name, bytes for a node, seconds to fit, and scores."""
        train, pairs = self.hidden.train, _tested_pairs(self.hidden)
        for name, model in models.items():
            fitted, codes, seconds = _fitted(model, train)
            scores = self._list_scores(fitted) | _pair_scores(_code_scores(codes, pairs))
            yield name, codes.bytes_per_node, seconds, scores
            if getattr(fitted, "ranker_", None) is not None:
                scores = self._list_scores(fitted, rerank=False)
                yield f"{name}, codes alone", codes.bytes_per_node, seconds, scores
        if len(self.ranking.queries):
            with progress.stage("Ranking by the free baselines"):
                for name, lists in self.ranking.baselines().items():
                    yield name, None, None, self.ranking.scores(lists, self.new_apart)
        if (raw := raw_features(train)) is not None:
            yield RAW, bytes_per_node(raw), None, _pair_scores(_cosines(raw, pairs))
        edges = train.undirected()
        if train.kinds is None:
            yield "Adamic-Adar", None, None, _pair_scores(metrics.adamic_adar(edges, pairs))
        products = np.diff(edges.indptr).astype(np.float64)[pairs].prod(axis=1)
        yield "degree product", 4, None, _pair_scores(products)

    def _list_scores(self, model: "Model", rerank: bool = True) -> Scores:
        ranking = self.ranking
        if not hasattr(model, "collection_") or not len(ranking.queries):
            return {}
        with progress.stage("Recommending"):
            ids = ranking.train.ids[ranking.seen]
            hits = model.links(ids, ranking.k, rerank=rerank, relation=ranking.relation)
        return ranking.scores(hits.rows, self.new_apart)


def _protocol(split: str, share: float) -> str:
    return f"{100 * share:g}% of the edges hidden, {split} split"


def _splits(
    graph: Graph,
    split: str,
    test: float,
    validation: float,
    repeats: int,
    seed: int,
    relation: str | None = None,
) -> Iterator[EdgeSplit]:
    rng = np.random.default_rng(seed)
    for _ in range(check_integer("repeats", repeats, 1)):
        yield split_edges(graph, test, validation, split, rng, relation)


def _given_split(train: Graph, test: Graph, k: int, seed: int) -> tuple[EdgeSplit, RankingTest]:
    """The test graph's edges, less those that the training graph shows."""
    count, edges = train.node_count, train.undirected()
    rows = IdIndex(train.ids).find(test.ids)
    unseen = np.flatnonzero(rows < 0)
    rows[unseen] = count + np.arange(len(unseen))
    pairs = rows[edge_pairs(test.undirected())].astype(np.int32)
    is_seen = np.all(pairs < count, axis=1)
    is_shown = is_seen.copy()
    is_shown[is_seen] = has_edges(edges.indptr, edges.indices, pairs[is_seen])
    if is_shown.any():
        progress.tell(f"Left out {is_shown.sum():,} test edges that are training edges too.")
    if not len(tested := pairs[is_seen & ~is_shown]):
        raise InputError(
            "No test edge is a new one between two nodes of the training graph. Its ids look like "
            f"{test.ids[:1].tolist()[0]!r}, and those in training {train.ids[:1].tolist()[0]!r}."
        )
    ends = [(tested[:, 0], tested[:, 1]), (tested[:, 1], tested[:, 0])]
    everything = edges + rows_of_entries(ends, None, slice(0, count), count)
    absent = sample_non_edges(everything, len(tested), train.kinds, np.random.default_rng(seed))
    kinds = [""] * len(unseen) if test.kinds is None else test.kinds[unseen].tolist()
    ranking = RankingTest.of(train, pairs[~is_shown], kinds, k, seed)
    return EdgeSplit(train, tested, absent, tested[:0], absent[:0]), ranking


def _fitted(model: "Model", graph: Graph) -> tuple["Model", Embedding, float]:
    from sklearn.base import clone

    start, model = time.perf_counter(), clone(model)
    codes = model.fit_transform(graph.replace(labels=None))
    return model, codes, time.perf_counter() - start


def _tested_pairs(hidden: EdgeSplit) -> np.ndarray:
    return np.concatenate([hidden.test_edges, hidden.test_non_edges])


def _code_scores(codes: Embedding, pairs: np.ndarray) -> np.ndarray:
    """Inner products. One unit of a penalty counts as one differing bit does."""
    return metrics.inner_products(codes, pairs) - 2.0 * codes.penalties[pairs].sum(axis=1)


def _pair_scores(scores: np.ndarray) -> Scores:
    return metrics.ranking_scores(*np.split(scores, 2))


def _cosines(raw: Matrix, pairs: np.ndarray) -> np.ndarray:
    return map_rows(lambda ends: (raw[ends[:, 0]] * raw[ends[:, 1]]).sum(axis=1), pairs, size=8192)
