"""How the settings follow from measurements. benchmarks/similarity_search.py sets the constants."""

from dataclasses import dataclass, replace

import numpy as np

from nodebits.features.diffusion import Diffusion
from nodebits.features.evidence import Evidence
from nodebits.features.propagation import HopMix

_USUAL_NODES = 10_000
_USUAL_MEASURE = 0.3  # of richness and of coherence
_LEAST_RICHNESS = 0.01  # keeps the ratios finite for attributes that are all noise
_MOST_SMOOTHING = 0.97
_LEAST_SHARE = 0.02  # neither links nor attributes are ever left out
_LEAST_SHARE_OF_KEYS = 0.7  # a database of several tables says most through its keys
_CONFLICT_ODDS, _CLEAR_COHERENCE, _SOME_AGREEMENT = 5, 0.21, 0.35
_FEW_NODES = 2000
_ISOLATED_LOOP = 1e-6  # only a node without edges notices it, and keeps its own attributes
_FEWEST_HOPS, _MOST_HOPS = 4, 10
_FEWEST_COARSE_HOPS, _MOST_COARSE_HOPS = 2, 32


@dataclass(frozen=True)
class Measurements:
    evidence: Evidence
    """About the attributes."""
    coherence: float
    """How well the other edges predict a hidden one: 0 in a random graph, 0.5 in clear groups."""
    persistence: float
    """How slowly walks spread: 0.7 where a few hops reach everywhere, near 1 in a grid."""
    nodes: int
    degree: float
    kinds: int


@dataclass(frozen=True)
class Rules:
    """The constants that were searched for. Each is explained by the one method that uses it."""

    # Smoothing the attributes.
    least_smoothing_odds: float = 0.3
    smoothing_odds: float = 2.8
    smoothing_richness_power: float = 1.3
    hop_decay: float = 1.0
    smoothing_reach: float = 1.6
    loop: float = 1.0
    # Choosing their directions.
    rank_per_root_bit: float = 4.0
    rank_growth: float = 0.1
    noise_floor: float = 16.0
    least_floor: float = 0.4
    fading: float = 1.45
    # Structure.
    laziness: float = 0.25
    fine_hops: int = 6
    most_further_hops: int = 6
    reach: float = 0.21
    momentum: float = 0.38
    whitening: float = 0.18
    # Shares.
    link_odds: float = 0.03
    link_richness_power: float = 1.0
    link_coherence_power: float = 2.0
    link_growth: float = 0.8
    coarse_share: float = 0.8
    coarse_share_alone: float = 0.55
    hub_length: float = 1.2
    # Bits.
    most_settled: float = 0.8
    settled_nodes: float = 20_000.0

    def smoothing(self, found: Measurements) -> float:
        """The share of a node's attributes that comes from other nodes.

        As in a Wiener filter, its odds rise with how well other nodes predict the attributes, and
        fall with how much a node's own say. For pure noise, coherent links are trusted instead.
        """
        agreement = _neighbourhood_agreement(found)
        support = agreement / (1 + agreement) + _LEAST_RICHNESS * 5 * found.coherence**2
        richness = (found.evidence.richness + _LEAST_RICHNESS) / _USUAL_MEASURE
        odds = self.smoothing_odds * support / richness**self.smoothing_richness_power
        odds += self.least_smoothing_odds + _conflict(found)
        return min(odds / (1 + odds), _MOST_SMOOTHING)

    def mix(self, smoothing: float, found: Measurements, usual_weight: float) -> HopMix:
        """Where neighbours differ but theirs agree, odd hops would cancel a node's attributes."""
        odd = odd_hop_weight(found.evidence)
        count = round(self.smoothing_reach / max(1 - found.persistence, 1e-3) ** 0.6)
        hops = np.arange(1, np.clip(count, _FEWEST_HOPS, _MOST_HOPS) + 1)
        weights = (self.hop_decay * smoothing**0.5) ** hops * np.where(hops % 2, odd, 1)
        weights *= smoothing / max(weights.sum(), 1e-30)
        loop = usual_weight * max(self.loop * odd, _ISOLATED_LOOP)
        return HopMix(np.array([[1 - smoothing, *weights]]), loop=loop)

    def rank(self, dimensions: int, nodes: int) -> int:
        """More bits can resolve more directions, and more nodes need more."""
        growth = (nodes / _USUAL_NODES) ** self.rank_growth
        return max(round(self.rank_per_root_bit * dimensions**0.5 * growth), 1)

    def link_share(self, found: Measurements) -> float:
        """Links count more where they predict each other, and attributes where they are rich."""
        odds = self.link_odds * (found.nodes / _USUAL_NODES) ** self.link_growth
        odds *= (found.coherence / _USUAL_MEASURE) ** self.link_coherence_power
        odds /= (found.evidence.richness + _LEAST_RICHNESS) ** self.link_richness_power
        odds += _conflict(found)
        least = _LEAST_SHARE_OF_KEYS if found.kinds > 2 else _LEAST_SHARE
        return float(np.clip(odds / (1 + odds), least, 1 - _LEAST_SHARE))

    def hub_likeness(self, nodes: int) -> float:
        """A small graph's hubs are all alike. A large one has many that share nothing else."""
        return 0.5 * min(_FEW_NODES / nodes, 1) ** 0.5

    def further_hops(self, variety: float, nodes: int) -> int:
        """Among very many small groups, a node needs more hops to agree with its own."""
        largeness = np.clip(np.log10(nodes / (2 * _USUAL_NODES)), 0, 1)
        return round(self.most_further_hops * largeness * np.clip((variety - 0.6) / 0.25, 0, 1))

    def with_reach(self, diffusion: Diffusion, persistence: float) -> Diffusion:
        """Where walks spread fast, further hops would leave nothing to tell nodes apart by."""
        hops = self.reach / max(1 - persistence, 1e-3) ** 2
        return replace(
            diffusion,
            coarse_hops=int(np.clip(round(hops), _FEWEST_COARSE_HOPS, _MOST_COARSE_HOPS)),
            momentum=self.momentum * persistence,
            whitening=self.whitening,
        )

    def coarse_part(self, coarse_hops: int, link_share: float) -> float:
        """The coarse scale's part of the links' share. Attributes do the fine scale's job too."""
        most = self.coarse_share * (1 - link_share) + self.coarse_share_alone * link_share
        return min(most, 0.9) * (coarse_hops / _MOST_COARSE_HOPS) ** 0.5

    def settled_bits(self, dimensions: int, nodes: int, is_rich: bool) -> int:
        """Settled bits give a cluster one pattern. Too many would share it in a large graph,
        or without words or vectors to tell them apart.
        """
        smallness = np.clip(np.log(self.settled_nodes / nodes) / np.log(3), 0, 1)
        return int(dimensions * min(self.most_settled, 0.9) * smallness * (1 if is_rich else 0.4))


def _neighbourhood_agreement(found: Measurements) -> float:
    """A mean over many neighbours has less noise than one of them."""
    return max(found.evidence.agreement, found.evidence.second_agreement) * found.degree**0.5


def _conflict(found: Measurements) -> float:
    """Odds for links that clearly form groups which the attributes, however rich, know nothing of.

    They are near 0 if linked nodes agree at all, or if hidden edges are hard to predict.
    """
    clarity = 1 / (1 + (_CLEAR_COHERENCE / max(found.coherence, 0.01)) ** 8)
    unrelatedness = np.exp(-((_neighbourhood_agreement(found) / _SOME_AGREEMENT) ** 2))
    return float(_CONFLICT_ODDS * clarity * unrelatedness)


def odd_hop_weight(evidence: Evidence) -> float:
    """1, falling to 0 as neighbours agree less than half as well as nodes two steps apart."""
    return min((2 * evidence.agreement + 0.02) / (evidence.second_agreement + 1e-9), 1.0) ** 2
