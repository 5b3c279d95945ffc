"""How the settings follow from measurements. benchmarks/similarity_search.py sets the constants."""

from dataclasses import dataclass, replace

import numpy as np

from nodebits.features.diffusion import Diffusion
from nodebits.features.evidence import Evidence
from nodebits.features.propagation import HopMix

_USUAL_NODES = 10_000
_LEAST_RICHNESS = 0.01  # keeps the ratios finite for attributes that are all noise
_MOST_SMOOTHING = 0.97
_LEAST_SHARE = 0.02  # neither links nor attributes are ever left out
_ISOLATED_LOOP = 1e-6  # only a node without edges notices it, and keeps its own attributes
_FEWEST_COARSE_HOPS, _MOST_COARSE_HOPS = 2, 32


@dataclass(frozen=True)
class Rules:
    # Smoothing the attributes.
    least_smoothing_odds: float = 0.3
    smoothing_odds: float = 2.8
    smoothing_richness_power: float = 1.3
    hop_decay: float = 1.0
    hops: int = 6
    loop: float = 1.0
    # Choosing their directions.
    rank_per_root_bit: float = 4.0
    rank_growth: float = 0.1
    noise_floor: float = 16.0
    least_floor: float = 0.4
    fading: float = 1.45
    # Structure.
    laziness: float = 0.1
    fine_hops: int = 6
    reach: float = 0.15
    momentum: float = 0.38
    whitening: float = 0.25
    # Shares.
    link_odds: float = 0.04
    link_richness_power: float = 1.0
    link_coherence_power: float = 0.7
    link_growth: float = 0.5
    coarse_share: float = 0.8
    hub_length: float = 0.7
    # Bits.
    most_settled: float = 0.6
    settled_nodes: float = 2000.0

    def smoothing(self, evidence: Evidence, coherence: float, degree: float) -> float:
        """The share of a node's attributes that comes from other nodes.

        As in a Wiener filter, its odds rise with how well other nodes predict the attributes, and
        fall with how much a node's own say. For pure noise, coherent links are trusted instead.
        """
        agreement = max(evidence.agreement, evidence.second_agreement) * degree**0.5
        support = agreement / (1 + agreement) + _LEAST_RICHNESS * 5 * coherence**2
        richness = (evidence.richness + _LEAST_RICHNESS) / 0.3
        odds = self.smoothing_odds * support / richness**self.smoothing_richness_power
        odds += self.least_smoothing_odds
        return min(odds / (1 + odds), _MOST_SMOOTHING)

    def mix(self, smoothing: float, evidence: Evidence, usual_weight: float) -> HopMix:
        """Where neighbours differ but theirs agree, odd hops would cancel a node's attributes."""
        odd = odd_hop_weight(evidence)
        hops = np.arange(1, self.hops + 1)
        weights = (self.hop_decay * smoothing**0.5) ** hops * np.where(hops % 2, odd, 1)
        weights *= smoothing / max(weights.sum(), 1e-30)
        loop = usual_weight * max(self.loop * odd, _ISOLATED_LOOP)
        return HopMix(np.array([[1 - smoothing, *weights]]), loop=loop)

    def rank(self, dimensions: int, nodes: int) -> int:
        """More bits can resolve more directions, and more nodes need more."""
        growth = (nodes / _USUAL_NODES) ** self.rank_growth
        return max(round(self.rank_per_root_bit * dimensions**0.5 * growth), 1)

    def link_share(self, evidence: Evidence, coherence: float, nodes: int) -> float:
        """Links count more where they predict each other, and attributes where they are rich."""
        odds = self.link_odds * (nodes / _USUAL_NODES) ** self.link_growth
        odds *= (coherence / 0.3) ** self.link_coherence_power
        odds /= (evidence.richness + _LEAST_RICHNESS) ** self.link_richness_power
        return float(np.clip(odds / (1 + odds), _LEAST_SHARE, 1 - _LEAST_SHARE))

    def with_reach(self, diffusion: Diffusion, persistence: float) -> Diffusion:
        """Where walks spread fast, further hops would leave nothing to tell nodes apart by."""
        hops = self.reach / max(1 - persistence, 1e-3) ** 2
        return replace(
            diffusion,
            coarse_hops=int(np.clip(round(hops), _FEWEST_COARSE_HOPS, _MOST_COARSE_HOPS)),
            momentum=self.momentum * persistence,
            whitening=self.whitening,
        )

    def coarse_part(self, coarse_hops: int) -> float:
        """The coarse scale's part of the links' share."""
        return min(self.coarse_share, 0.85) * (coarse_hops / _MOST_COARSE_HOPS) ** 0.5

    def settled_bits(self, dimensions: int, nodes: int) -> int:
        """Settled bits give a cluster one pattern, which in a large graph too many would share."""
        return int(dimensions * min(self.most_settled, (self.settled_nodes / nodes) ** 0.7, 0.9))


def odd_hop_weight(evidence: Evidence) -> float:
    """1, falling to 0 as neighbours agree less than half as well as nodes two steps apart."""
    return min((2 * evidence.agreement + 0.02) / (evidence.second_agreement + 1e-9), 1.0) ** 2
