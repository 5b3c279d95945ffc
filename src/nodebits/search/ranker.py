"""The second stage: candidates from the codes and from short paths, ordered by a small network."""

from dataclasses import dataclass

import numpy as np

from nodebits.kernels import paths
from nodebits.runtime.saved_forms import saved_as
from nodebits.search.link_index import LinkIndex, Queries, Targets

SHORTLIST = 100
"""How many candidates the codes give, unless more results than that are wanted."""
QUERIES_AT_ONCE = 128
_MEASURES = 14
SIGNALS = 2 * _MEASURES + 1
ALLOCATION = 3
"""The signal that is the log of resource allocation."""
_FLOORS = np.array([0.5, 1e-2, 0.5, 1e-4, 1e-5], np.float32)  # added to path sums before the log


@dataclass(frozen=True)
class Candidates:
    rows: np.ndarray
    """(queries, candidates), padded with -1. The first columns are the codes' best, in order."""
    signals: np.ndarray
    """(queries, SIGNALS, candidates)."""


@saved_as("link_network", "hidden offsets output")
@dataclass(frozen=True)
class Network:
    """One layer of rectified units, from a candidate's signals to its score."""

    hidden: np.ndarray
    offsets: np.ndarray
    output: np.ndarray

    def __post_init__(self) -> None:
        units = len(self.output)
        if self.hidden.shape != (SIGNALS, units) or self.offsets.shape != (units,):
            raise ValueError("the ranker's arrays do not fit together")

    def scores(self, candidates: Candidates) -> np.ndarray:
        scores = paths.network_scores(candidates.signals, self.hidden, self.offsets, self.output)
        return np.where(candidates.rows >= 0, scores, np.float32(-1e30))

    def best(self, candidates: Candidates, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows, and as distances minus the log of each one's softmax share of the candidates."""
        scores = self.scores(candidates)
        gaps = scores.max(axis=1, keepdims=True) - scores
        distances = gaps + np.log(np.exp(-gaps).sum(axis=1, keepdims=True))
        # Positive floats sort as their bits do, so one sort settles ties by row.
        keys = distances.view(np.int32).astype(np.int64) << 32 | candidates.rows.view(np.uint32)
        keys = np.sort(keys, axis=1)[:, :k]
        return keys.astype(np.int32), (keys >> 32).astype(np.int32).view(np.float32)


@saved_as("link_ranker", "partners typical_weight networks basket_network")
@dataclass(frozen=True)
class Ranker:
    """What fitting learns for answering ``links``, beside the codes."""

    partners: dict[str, list[str]]
    """For each kind of node, the kinds that it is recommended."""
    typical_weight: float
    networks: dict[str, Network]
    """For the kinds whose hidden edges a network found more of than the codes did."""
    basket_network: Network | None


def gather_candidates(
    index: LinkIndex, queries: Queries, targets: Targets, typical_weight: float, k: int = 0
) -> Candidates:
    """Each query's candidates, with what the network is told of them."""
    shortlist, _ = index.nearest(queries, targets, max(k, SHORTLIST))
    count, width = len(shortlist), shortlist.shape[1] + paths.BY_TWO_STEPS + paths.BY_THREE_STEPS
    rows = np.full((count, width), -1, np.int32)
    rows[:, : shortlist.shape[1]] = shortlist
    typical = np.float32(typical_weight)
    seeds, seed_weights = _seeds(index, queries, typical)
    sums = np.zeros((count, width, paths.PATH_SUMS), np.float32)
    peers = np.full((count, paths.PEERS), -1, np.int32)
    peer_weights = np.zeros(peers.shape, np.float32)
    asked = (queries.rows, seeds, seed_weights, *queries.skip, targets.mask)
    paths.follow_paths(
        tuple(map(_frozen, index.edges)), typical, *asked, rows, sums, peers, peer_weights
    )

    signals = np.zeros((count, SIGNALS, width), np.float32)
    measures, listed, bits = signals[:, :_MEASURES], rows.clip(0), index.codes.dimensions
    measures[:, 0] = _differing(index.words_of(queries.codes), index.words[listed]) / bits
    measures[:, 1] = np.log1p(index.edges.degrees(listed), dtype=np.float32)
    measures[:, 2:7] = np.log(sums.transpose(0, 2, 1) + _FLOORS[:, None])
    _put(measures[:, 7:9], paths.nearness(index.words, bits, listed, seeds, seed_weights))
    _put(measures[:, 9:11], paths.nearness(index.words, bits, listed, peers, peer_weights))
    if index.sketches is not None:
        own = index.sketches[queries.rows] * (queries.baskets is None)
        _put_attributes(measures[:, 11:], index.sketches, own, listed, seeds, seed_weights)
    is_listed = (rows >= 0)[:, None]
    totals = measures.sum(axis=2, keepdims=True, where=is_listed)
    means = totals / is_listed.sum(axis=2, keepdims=True, dtype=np.float32).clip(1)
    np.subtract(measures, means, out=signals[:, _MEASURES:-1])
    signals[:, -1] = np.log1p(np.count_nonzero(seeds >= 0, axis=1))[:, None]
    return Candidates(rows, signals)


def _seeds(
    index: LinkIndex, queries: Queries, typical: np.float32
) -> tuple[np.ndarray, np.ndarray]:
    """An even sample of each query's neighbours, padded with -1, and their edges' weights.

    They go by rising degree, so that hubs get the work that the others leave over.
    """
    edges = index.edges
    if queries.baskets is not None:
        seeds = queries.baskets[:, :: -(-queries.baskets.shape[1] // paths.SEEDS)]
        weights = np.ones(seeds.shape, np.float32)
    else:
        degrees = edges.degrees(queries.rows)[:, None].astype(np.int64)
        turns = np.arange(min(degrees.max(), paths.SEEDS))
        offsets = np.maximum(turns, turns * degrees // paths.SEEDS)
        entries = np.where(turns < degrees, edges.indptr[queries.rows, None] + offsets, 0)
        seeds = np.where(turns < degrees, edges.indices[entries], -1)
        weights = paths.damped.py_func(edges.data[entries], typical)
    order = np.argsort(np.where(seeds >= 0, edges.degrees(seeds), 2**31 - 1), axis=1, kind="stable")
    seeds, weights = (np.take_along_axis(part, order, axis=1) for part in (seeds, weights))
    return seeds.astype(np.int32), weights * (seeds >= 0)


def _frozen(array: np.ndarray) -> np.ndarray:
    """A read-only view, so that fitted and opened models share one compiled kernel."""
    view = array.view()
    view.flags.writeable = False
    return view


def _differing(own: np.ndarray, listed: np.ndarray) -> np.ndarray:
    return np.bitwise_count(listed ^ own[:, None]) @ np.ones(own.shape[1], np.float32)


def _put(measures: np.ndarray, nearness: np.ndarray) -> None:
    measures[:, 0], measures[:, 1] = nearness[0], np.log(nearness[1] + np.float32(1e-7))


def _put_attributes(
    measures: np.ndarray,
    sketches: np.ndarray,
    own: np.ndarray,
    listed: np.ndarray,
    seeds: np.ndarray,
    seed_weights: np.ndarray,
) -> None:
    """How the candidates' attributes compare with the query's and its neighbours', if known."""
    theirs, bits = sketches[listed], 64 * sketches.shape[1]
    measures[:, 0] = (_differing(own, theirs) / bits - 0.5) * (own[:, :1] != 0)
    weights = seed_weights * (sketches[seeds, 0] != 0)
    _put(measures[:, 1:], paths.nearness(_frozen(sketches), bits, listed, seeds, weights))
    measures[:, 1:] -= np.array([[0.5], [-11]], np.float32)  # about their values by chance
    measures[:, 1:] *= weights.any(axis=1)[:, None, None]
    measures *= (theirs[..., 0] != 0)[:, None]
