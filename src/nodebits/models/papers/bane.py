"""BANE, from Yang et al., "Discrete embedding for attributed graphs", section 4.1."""

from collections.abc import Callable
from functools import partial
from math import comb
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from nodebits.codes.codecs import codec_for
from nodebits.errors import check_choice, check_integer, check_number
from nodebits.features.algebra import gram, ridge_solve
from nodebits.features.propagation import MAX_HOPS, HopMix
from nodebits.features.source import fit_published_source, source_bytes
from nodebits.graph.core import Graph
from nodebits.kernels.dense import to_float
from nodebits.models.inductive import Fitted, InductiveModel, Settings
from nodebits.models.pipeline import TRAINING_ROWS, Pipeline
from nodebits.models.quantisers import (
    DescentQuantiser,
    LinearQuantiser,
    bit_coupling,
    code_moments,
    descend,
)
from nodebits.runtime import progress
from nodebits.runtime.blocks import sample_rows, sum_rows
from nodebits.runtime.node_bytes import FeatureWidth, NodeBytes

_START_RIDGE = 1e-6  # relative to the mean of P'P's diagonal


def weisfeiler_lehman_mix(hops: int, gamma: float) -> HopMix:
    """``(I - gamma D^-1 L)^k = ((1 - gamma) I + gamma S)^k``, by the binomial theorem."""
    weights = [comb(hops, j) * gamma**j * (1 - gamma) ** (hops - j) for j in range(hops + 1)]
    return HopMix(np.array([weights]))


class BANE(InductiveModel):
    """Binarized attributed network embedding.

    Minimises ``|P - BZ|^2 / 2 + alpha |Z|^2 / 2`` over B in {-1, +1}^(n x d), where
    ``P = (I - gamma D^-1 L)^hops X`` is the Weisfeiler-Lehman proximity.

    Parameters
    ----------
    dimensions : bits in a code, from 1 to 4096
    hops, gamma : how far and how strongly features are smoothed
    alpha : the ridge on Z
    binary : False leaves B real-valued (section 6.5)
    rank : how many columns the features are reduced to
    rounds, sweeps : Algorithm 1's t1 and t2
    random_state : the seed

    Attributes
    ----------
    embedding_ : the fitted graph's codes
    objective_history_ : the objective on the training rows, at the start and after each round
    """

    saved_fields: ClassVar[dict[str, str]] = {
        "encoder": "encoder_",
        "objective_history": "objective_history_",
    }

    def __init__(
        self,
        dimensions: int = 100,
        hops: int = 4,
        gamma: float = 0.7,
        alpha: float = 1e-3,
        binary: bool = True,
        rank: int = 200,
        rounds: int = 5,
        sweeps: int = 10,
        random_state: int | None = 0,
    ) -> None:
        self.dimensions = dimensions
        self.hops = hops
        self.gamma = gamma
        self.alpha = alpha
        self.binary = binary
        self.rank = rank
        self.rounds = rounds
        self.sweeps = sweeps
        self.random_state = random_state

    def candidates(self) -> list[Settings]:
        """The settings that ``tune`` tries."""
        pairs = [(1, 0.2), (1, 0.5), (2, 0.4), (2, 0.7), (4, 0.5), (4, 0.7), (4, 0.9), (8, 0.9)]
        return [{"hops": hops, "gamma": gamma} for hops, gamma in pairs]

    def node_bytes(self, features: FeatureWidth) -> NodeBytes:
        projected, propagated = source_bytes(check_integer("rank", self.rank, 1), features)
        codec = codec_for(self.dimensions, 2 if self.binary else None)
        return NodeBytes(propagated, 2 * projected, codec.row_bytes)

    def _learn(self, graph: Graph, y: ArrayLike | None, rng: np.random.Generator) -> Fitted:
        hops = check_integer("hops", self.hops, 0, MAX_HOPS)
        mix = weisfeiler_lehman_mix(hops, check_number("gamma", self.gamma, 0, 1))
        check_number("alpha", self.alpha, 0, 1e12)
        check_choice("binary", self.binary, (True, False))
        for name in ("rank", "rounds", "sweeps"):
            check_integer(name, getattr(self, name), 1, 4096)

        source, projected = fit_published_source(graph, self.rank, rng)
        mixed, messages = mix.apply(graph, projected)
        proximity = to_float(mixed[sample_rows(graph.node_count, TRAINING_ROWS, rng)])
        codes = rng.integers(2, size=(len(proximity), self.dimensions), dtype=np.int8) * 2 - 1
        quantiser = self.factorise(proximity, codes.astype(np.float32))
        pipeline = Pipeline([source], mix, quantiser, self.dimensions, graph.directed)
        encoded = pipeline.encode_projected(graph, projected, (mixed, messages))
        return Fitted(pipeline, encoded, pipeline.describe())

    def factorise(
        self, proximity: np.ndarray, codes: np.ndarray
    ) -> LinearQuantiser | DescentQuantiser:
        """Algorithm 1, which improves ``codes`` in place. Returns the encoder with Z frozen."""
        covariance = gram(proximity)
        moments = sum_rows(code_moments, codes, proximity)
        self.objective_history_: list[float] = []
        for number in range(self.rounds + 1):
            codes_gram, cross = np.hsplit(moments, [self.dimensions])
            factors = ridge_solve(codes_gram, self.alpha, cross)  # Eq. 3
            # At Eq. 3's optimum, Eq. 1 equals (|P|^2 - tr(Z'B'P)) / 2.
            self.objective_history_.append(
                float(np.trace(covariance) - np.sum(factors * cross)) / 2
            )
            if number < self.rounds:
                with progress.stage(f"Training, round {number + 1} of {self.rounds}"):
                    moments = sum_rows(self._code_step(factors), codes, proximity)
        if not self.binary:
            # Real-valued B is fixed only up to a change of basis. With orthonormal rows in Z it
            # keeps P's geometry, where the alternating steps leave it nearly whitened.
            left, _, right = np.linalg.svd(factors, full_matrices=False)
            return LinearQuantiser((left @ right).T.astype(np.float32))
        start = ridge_solve(covariance, _START_RIDGE * covariance.diagonal().mean(), cross.T)
        start, factors = start.astype(np.float32), factors.astype(np.float32)
        return DescentQuantiser(start, factors, bit_coupling(factors), self.sweeps)

    def _code_step(self, factors: np.ndarray) -> Callable[..., np.ndarray]:
        if not self.binary:
            return partial(_real_step, _least_squares(factors))
        return partial(_binary_step, factors.astype(np.float32), bit_coupling(factors), self.sweeps)


def _least_squares(factors: np.ndarray) -> np.ndarray:
    """The map from P to the real-valued B that minimises ``|P - BZ|``."""
    return np.linalg.pinv(factors, rcond=1e-5).astype(np.float32)


def _binary_step(
    factors: np.ndarray, coupling: np.ndarray, sweeps: int, codes: np.ndarray, proximity: np.ndarray
) -> np.ndarray:
    descend(codes, proximity @ factors.T, coupling, sweeps)
    return code_moments(codes, proximity)


def _real_step(inverse: np.ndarray, codes: np.ndarray, proximity: np.ndarray) -> np.ndarray:
    codes[:] = proximity @ inverse
    return code_moments(codes.astype(np.float64), proximity.astype(np.float64))
