"""Measures a graph's attributes and links, and fits an encoder that weighs the two accordingly."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg import block_diag

from nodebits.codes.codecs import codec_for
from nodebits.features.algebra import gram
from nodebits.features.attributes import OWN_WIDTH, Attributes
from nodebits.features.diffusion import COARSE_WIDTH, FINE_WIDTH, Diffusion, Keyed
from nodebits.features.hop_correction import HopCorrection
from nodebits.features.kind_numbers import KindNumbers
from nodebits.features.neighbour_sample import NeighbourSample
from nodebits.graph.core import Graph
from nodebits.graph.table import Table
from nodebits.kernels.byte_hop import WIDTHS
from nodebits.models.inductive import Fitted, Settings
from nodebits.models.similarity.blend import LINK_COLUMNS, Blend, Channels
from nodebits.models.similarity.hyperplanes import Hyperplanes, predictive_directions
from nodebits.models.similarity.rules import Measurements, Rules, odd_hop_weight
from nodebits.models.similarity.similarity_encoder import COARSE, FINE, SimilarityEncoder, smooth
from nodebits.models.similarity.summary import summarise
from nodebits.runtime import progress
from nodebits.runtime.node_bytes import FeatureWidth, NodeBytes

_SMOOTHINGS = (0.0, 0.3, 0.55, 0.75, 0.9, 0.98)
_PLANE_ROWS = 2**13
_USUAL_WIDTH = 64  # one cache line


@dataclass(frozen=True)
class SimilarityRecipe:
    dimensions: int
    binary: bool
    smoothing: float | None
    rank: int | None
    rules: Rules = field(default_factory=Rules)

    def candidates(self) -> list[Settings]:
        usual = self.rules.rank(self.dimensions, 10_000)
        shares = _SMOOTHINGS if self.smoothing is None else ()
        ranks = (max(usual // 3, 1), 2 * usual) if self.rank is None else ()
        settings: list[Settings] = [{"smoothing": share} for share in shares]
        return settings + [{"rank": rank} for rank in ranks]

    def node_bytes(self, features: FeatureWidth) -> NodeBytes:
        smoothed = self._smoothed_width(OWN_WIDTH if features.numbers else 0)
        state = FINE_WIDTH + COARSE_WIDTH + (OWN_WIDTH + smoothed if smoothed else 0)
        codec = codec_for(self.dimensions, 2 if self.binary else None)
        return NodeBytes(max(smoothed, FINE_WIDTH), state, codec.row_bytes)

    def _smoothed_width(self, own_width: int) -> int:
        usual = _USUAL_WIDTH if self.dimensions <= 128 and self.binary else OWN_WIDTH
        wanted = min(max(usual, (self.rank or 0) + 1), own_width + 1, WIDTHS[-1])
        return min(width for width in WIDTHS if width >= wanted) if own_width else 0

    def fit(self, graph: Graph, rng: np.random.Generator) -> Fitted:
        rules, kinds, adjacency = self.rules, KindNumbers.fit(graph), graph.undirected()
        numbers = kinds.of(graph)
        sample = NeighbourSample.draw(adjacency, numbers, _walk_count(graph), rng)
        with progress.stage("Fitting features"):
            attributes, evidence = Attributes.fit(graph, kinds, sample, rng)
        own, width = attributes.of(graph, numbers), self._smoothed_width(attributes.width)

        keyed = Keyed.of(adjacency, graph.ids, seed := int(rng.integers(2**32)))
        diffusion, fine = self._fine_scale(keyed, seed)
        found = Measurements(
            evidence=evidence,
            coherence=diffusion.coherence(keyed, sample) if width else 0.0,
            persistence=diffusion.persistence(fine, sample),
            nodes=graph.node_count,
            degree=adjacency.nnz / graph.node_count,
            kinds=len(kinds.names),
        )
        diffusion = rules.with_reach(diffusion, found.persistence)
        coarse = diffusion.coarse(keyed, fine)
        diffusion = diffusion.with_bearings(keyed, coarse)

        smoothing = rules.smoothing(found) if self.smoothing is None else self.smoothing
        mix = rules.mix(smoothing, found, sample.usual_weight)
        smoothed, messages = smooth(mix, graph, own, width)
        channels = Channels.of(graph, numbers, smoothed, fine, coarse)

        with progress.stage("Placing hyperplanes"):
            link_share = rules.link_share(found) if width else 1.0
            blend = self._blend(graph, channels, kinds, link_share, diffusion.coarse_hops)
            rows, basis = sample.nodes, np.zeros((0, 0))
            some = channels.at(rows)
            if width:
                is_own_target = odd_hop_weight(evidence) < 0.5 or not smoothing
                nearby = some.smoothed if is_own_target else mix.hop_at(graph, rows, smoothed)
                blend, centred = _centred(blend, some.smoothed, nearby)
                rank = self._rank(found.nodes)
                basis = predictive_directions(*centred, _noise(own[rows]), rank, rules)
            is_rich = bool(width) and not attributes.features.has_single_columns
            settled = rules.settled_bits(self.dimensions, found.nodes, is_rich)
            planes = self._planes(blend, basis, some, kinds, settled, rng)
        corrections = {
            FINE: HopCorrection.fit(keyed, fine),
            COARSE: HopCorrection.fit(keyed, coarse),
        }
        encoder = SimilarityEncoder(
            kinds, attributes, width, mix, diffusion, blend, planes, graph.directed, corrections
        )
        encoded = encoder.encoded(channels, own, messages)
        choices = vars(evidence) | {
            "coherence": found.coherence,
            "persistence": found.persistence,
            "smoothing": smoothing,
            "hop_weights": mix.weights.tolist(),
            "rank": basis.shape[1],
            "link_share": link_share,
            "coarse_hops": diffusion.coarse_hops,
        }
        return Fitted(encoder, encoded, summarise(encoder, some, evidence, encoded.blank), choices)

    def _fine_scale(self, keyed: Keyed, seed: int) -> tuple[Diffusion, np.ndarray]:
        diffusion = Diffusion(seed, self.rules.laziness, self.rules.fine_hops)
        fine = diffusion.fine(keyed)
        hops = self.rules.further_hops(keyed.variety(fine), len(keyed.keys))
        return diffusion.further(keyed, fine, hops)

    def _blend(
        self,
        graph: Graph,
        channels: Channels,
        kinds: KindNumbers,
        link_share: float,
        coarse_hops: int,
    ) -> Blend:
        """With no centre for the attributes yet."""
        is_linked = channels.degrees > 0
        usual_degrees = kinds.means(channels.degrees[is_linked], channels.kinds[is_linked])
        return Blend(
            link_share=link_share,
            coarse_part=self.rules.coarse_part(coarse_hops, link_share),
            hub_length=self.rules.hub_length,
            hub_likeness=self.rules.hub_likeness(graph.node_count),
            usual_degrees=usual_degrees.clip(1),
            centre=np.zeros(0, np.float32),
            directions=1 + graph.directed,
        )

    def _planes(
        self,
        blend: Blend,
        basis: np.ndarray,
        some: Channels,
        kinds: KindNumbers,
        settled: int,
        rng: np.random.Generator,
    ) -> Hyperplanes:
        some = some.at(rng.permutation(len(some.kinds))[:_PLANE_ROWS])
        rows = blend.rows(*some)
        kept = rows.any(axis=1) | ~rows.any()
        weighting, bits = block_diag(basis, np.eye(LINK_COLUMNS)), settled if self.binary else None
        return Hyperplanes.fit(
            rows[kept], weighting, kinds, some.kinds[kept], self.dimensions, bits, rng
        )

    def _rank(self, nodes: int) -> int:
        usual = self.rules.rank(self.dimensions, nodes) if self.binary else self.dimensions
        return min(self.rank or usual, self.dimensions)


def _walk_count(graph: Graph) -> int:
    """Many columns, and tables, need the largest sample, since much in them is rare."""
    if graph.features is None:
        return 2**11
    is_narrow = not isinstance(graph.features, Table) and graph.features.shape[1] <= 2 * OWN_WIDTH
    return 2**13 if is_narrow else 2**14


def _centred(
    blend: Blend, smoothed: np.ndarray, nearby: np.ndarray
) -> tuple[Blend, tuple[np.ndarray, np.ndarray]]:
    """The blend with the attributes' centre, and both sets of rows less their share of it."""
    coverage = blend.coverage(smoothed)
    centre = (smoothed.sum(axis=0) / max(coverage.sum(), 1e-9)).astype(np.float32)
    kept = (coverage > 0) | ~coverage.any()
    smoothed, nearby = (
        rows - blend.coverage(rows)[:, None] * centre for rows in (smoothed[kept], nearby[kept])
    )
    return replace(blend, centre=centre), (smoothed, nearby)


def _noise(own: np.ndarray) -> float:
    """The attributes' median variance, over that of their strongest eighth of directions."""
    variances = np.linalg.eigvalsh(gram(own.astype(np.float32)))[::-1]
    variances = variances[variances > 1e-3 * variances[0]]
    if not len(variances):
        return 0.0
    return min(float(np.median(variances) / variances[: max(len(variances) // 8, 1)].mean()), 0.95)
