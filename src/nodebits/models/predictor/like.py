"""More nodes like some examples: what sets those apart from random nodes, and who else has it."""

from itertools import zip_longest

import numpy as np

from nodebits.codes.embedding import Embedding
from nodebits.codes.hits import Hits
from nodebits.errors import InputError, check_integer
from nodebits.graph.directory import NO_DIRECTORY
from nodebits.models.predictor.kept_inputs import kept_graph
from nodebits.models.predictor.ridge import Ridge
from nodebits.models.predictor.surroundings import Surroundings, Survey
from nodebits.models.predictor.target import Target
from nodebits.models.predictor.weighing import Weighing
from nodebits.runtime.aliases import Ids
from nodebits.runtime.blocks import map_rows, sample_rows
from nodebits.runtime.threads import single_threaded_blas
from nodebits.search.searcher import Searcher

_RANDOM_NODES, _RANDOM_FOR_EACH, _MOST_EXAMPLES = 2000, 4, 4096
_FOLDS, _FEWEST_EXAMPLES, _FEWEST_RANDOM = 4, 2, 8
_PENALTY = 30.0
_CODE_WEIGHT = 0.05  # whatever validation says, so that a few examples lean on their codes


def like(searcher: Searcher, ids: Ids, k: int, allowed: Ids | None) -> Hits:
    """One query's results. Their distance is the gap to the best score, in standard deviations."""
    codes, k = searcher.nodes.embedding, check_integer("k", k, 1)
    examples = np.unique(codes.rows(ids))
    if not len(examples):
        raise InputError("Give at least one example.")
    kinds = searcher.nodes.column("kinds")
    same_kind = None if kinds is None else np.isin(kinds, list(set(kinds[examples])))
    peers = np.setdiff1d(codes.allowed_rows(same_kind), examples)
    candidates = peers if allowed is None else np.setdiff1d(codes.allowed_rows(allowed), examples)
    scores = np.empty(0, np.float32)
    if len(candidates):
        with single_threaded_blas():
            scores = _scores(searcher, examples, peers if len(peers) else candidates, candidates)
    best = np.argsort(-scores, kind="stable")[:k]
    distances = scores[best[:1]] - scores[best]
    hits = Hits.of_rows(codes.ids, candidates[best][None], distances[None], np.zeros(1, np.int64))
    return hits.described(codes.directory, NO_DIRECTORY)[0]


def _scores(
    searcher: Searcher, examples: np.ndarray, peers: np.ndarray, candidates: np.ndarray
) -> np.ndarray:
    nodes, rng = searcher.nodes, np.random.default_rng(0)
    examples = rng.permutation(examples)[:_MOST_EXAMPLES]
    count = max(_RANDOM_NODES, _RANDOM_FOR_EACH * len(examples))
    random = rng.permutation(peers[sample_rows(len(peers), count, rng)])
    rows = np.concatenate([examples, random])
    is_example = np.arange(len(rows)) < len(examples)
    around = None
    can_learn = len(examples) >= _FEWEST_EXAMPLES and len(random) >= _FEWEST_RANDOM
    if can_learn and nodes.kept_edges is not None:
        _, around = Survey.fit(kept_graph(nodes, searcher.get_encoder()), np.sort(rows), rng)

    contrast = _Contrast(nodes.embedding, around, rows, is_example)
    usual = contrast.signals(random)
    weights = np.zeros(len(usual))
    weights[0] = _CODE_WEIGHT / (usual[0].std() + 1e-9)
    if around is not None:
        weights += _validated_weights(contrast, rows, is_example, rng)
    weights /= (weights @ usual).std() or 1
    return map_rows(lambda some: weights @ contrast.signals(some), candidates).astype(np.float32)


class _Contrast:
    """Ways to tell the examples among some ``rows`` from the rest of them."""

    def __init__(
        self,
        codes: Embedding,
        around: Surroundings | None,
        rows: np.ndarray,
        is_example: np.ndarray,
        like: "_Contrast | None" = None,
    ) -> None:
        self.codes, self.around = codes, around
        values = np.asarray(codes.take(rows), np.float32)
        self.direction = values[is_example].mean(axis=0) - values[~is_example].mean(axis=0)
        targets = is_example[:, None].astype(np.float32)
        views = [] if around is None else around.linear_views(rows)
        pairs = zip_longest(views, like.ridges if like else ())
        self.ridges: list[Ridge] = [Ridge.fit(view, targets, other) for view, other in pairs]

    def signals(self, rows: np.ndarray) -> np.ndarray:
        """(signals, rows): nearness to the examples' codes, each linear model, and the degree."""
        signals = [np.asarray(self.codes.take(rows), np.float32) @ self.direction]
        if self.around is not None:
            views = zip(self.ridges, self.around.linear_views(rows), strict=True)
            signals += [ridge(view)[:, 0] for ridge, view in views]
            offsets = self.around.edges.indptr
            signals.append(np.log1p(offsets[rows + 1] - offsets[rows]))
        return np.stack(signals, dtype=np.float32)


def _validated_weights(
    final: _Contrast,
    rows: np.ndarray,
    is_example: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Each signal weighs by how well it finds the examples that it was not shown."""
    folds = np.arange(len(rows)) % _FOLDS
    signals = []
    for fold in range(_FOLDS):
        shown = folds != fold
        contrast = _Contrast(final.codes, final.around, rows[shown], is_example[shown], final)
        signals.append(contrast.signals(rows[~shown]))
    target, values = Target.fit(is_example[np.argsort(folds, kind="stable")], False, rng)
    held_out = np.hstack(signals)[..., None]
    return Weighing.fit(target, held_out, values, _PENALTY, positive=True).weights
