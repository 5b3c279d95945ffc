"""The settings of codes for links, and their choice by how well hidden edges are ranked."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nodebits.codes.embedding import Embedding
from nodebits.collection.encoding import State
from nodebits.graph.core import Graph
from nodebits.models.links.link_encoder import LinkEncoder, Popularity
from nodebits.models.links.link_setup import Setup
from nodebits.models.links.ranker_training import TOP
from nodebits.models.links.validation import HiddenEdges, ranking_gains
from nodebits.runtime import progress
from nodebits.runtime.shards import gather_rows
from nodebits.search.link_index import SKETCH, Edges, LinkIndex

_SLOPES = (4.5, 0, 1.5, 3, 6, 8, 10, 13)  # the first of each list is the usual one
_PRIOR_EDGES = (1, 0.01, 3, 8)


class Schedule(NamedTuple):
    steps: int
    rate: float


@dataclass(frozen=True)
class Setting:
    schedule: Schedule
    slope: float = _SLOPES[0]
    """That of the penalty, for 128 bits."""
    prior_edges: float = _PRIOR_EDGES[0]

    def applied(self, encoder: LinkEncoder) -> LinkEncoder:
        most_edges = encoder.popularity.most_edges
        slope = min(self.slope * encoder.dimensions / 128, 255 / np.log1p(most_edges))
        popularity = Popularity(float(slope), most_edges)
        return replace(encoder, popularity=popularity, prior_edges=self.prior_edges)


@dataclass(frozen=True)
class Judge:
    """Tries settings on an encoder that was trained on ``view``, which lacks the hidden edges."""

    setup: Setup
    view: Graph
    edges: Edges
    hidden: HiddenEdges
    encoder: LinkEncoder
    degrees: np.ndarray
    _codes_by_prior: dict[float, np.ndarray] = field(default_factory=dict)

    def best_slope(self, setting: Setting) -> tuple[Setting, float]:
        """Also returns its mean NDCG."""
        slopes = _SLOPES if self.encoder.binary else _SLOPES[:1]
        return self._best([replace(setting, slope=slope) for slope in slopes])

    def best_prior(self, setting: Setting) -> Setting:
        if self.encoder.attributes is None or self.encoder.smoothing is not None:
            return setting
        return self._best([replace(setting, prior_edges=count) for count in _PRIOR_EDGES])[0]

    def index(self, setting: Setting) -> LinkIndex:
        encoder = setting.applied(self.encoder)
        if setting.prior_edges not in self._codes_by_prior:
            encoded = encoder.refresh(self.view, self._state)
            self._codes_by_prior[setting.prior_edges] = gather_rows(encoded.codes)
        data = self._codes_by_prior[setting.prior_edges].copy()
        if encoder.binary:
            data[:, -1] = encoder.popularity.penalties(self.degrees)
        codes = Embedding.unchecked(data, encoder.codec, self.view.ids)
        kinds = (self.setup.kinds, self.setup.sides.numbers)
        return LinkIndex(codes, self.edges, self.edges, *kinds, self._state.get(SKETCH))

    @cached_property
    def _state(self) -> State:
        return self.setup.describe(self.view, self.encoder)

    def _best(self, settings: list[Setting]) -> tuple[Setting, float]:
        """Another setting must beat the first by half a standard error."""
        with progress.stage("Choosing settings on hidden edges"):
            gains = np.array(list(map(self._gains, settings)))
        extra = gains - gains[0]
        best = np.argmax(extra.mean(axis=1) - extra.std(axis=1) / np.sqrt(4 * extra.shape[1]))
        return settings[best], float(gains[best].mean())

    def _gains(self, setting: Setting) -> np.ndarray:
        index, main = self.index(setting), self.setup.main_kind
        rows = self.hidden.queries[main]
        targets = index.targets(self.setup.partners(self.setup.kinds[main]))
        best, _ = index.nearest(index.nodes_as_queries(rows), targets, TOP)
        return ranking_gains(self.hidden.contains(rows, best), self.hidden.counts(rows))
