"""LQANR, from Yang et al., "Discrete embedding for attributed graphs", section 4.2."""

from functools import partial
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from nodebits.codes.codecs import LEVELS, codec_for
from nodebits.errors import check_choice, check_integer, check_number
from nodebits.features.algebra import multiply, ridge_solve
from nodebits.features.propagation import MAX_HOPS, HopMix, Walk, directions, sample_hops
from nodebits.features.source import fit_published_source, source_bytes
from nodebits.graph.core import Graph
from nodebits.kernels.dense import unit_rows
from nodebits.models.inductive import Fitted, InductiveModel, Settings
from nodebits.models.pipeline import TRAINING_ROWS, Pipeline
from nodebits.models.quantisers import AdmmQuantiser, admm, code_moments
from nodebits.runtime import progress
from nodebits.runtime.blocks import sample_rows, sum_rows
from nodebits.runtime.node_bytes import FeatureWidth, NodeBytes

_LEAST_USE, _MOST_REVIVALS = 0.02, 4
_FEWEST_ROWS = 4096  # each training row holds every hop, so LQANR samples fewer than BANE


class LQANR(InductiveModel):
    """Low-bit quantisation for attributed network representation.

    Minimises ``sum_k a_k |P_k - B Z_k|^2 + beta sum_k |Z_k|^2``, where ``P_k = S^k X`` for
    k = 0 to ``hops``, over low-bit B, each hop's Z_k and the hop weights a.

    Parameters
    ----------
    dimensions : values in a code, from 1 to 4096
    levels : 2 for {+-1}, 3 for {0, +-1}, 5 for {0, +-1, +-2}, and so on up to 15
    hops : the paper's K
    r : above 1; the nearer to 1, the more the best-fitted hop outweighs the others
    beta : the ridge on each Z_k
    rho : ADMM's penalty. By default, half the mean diagonal of ``sum_k a_k Z_k Z_k'``
    rank : how many columns the features are reduced to
    rounds, steps : Algorithm 2's t1 and t2
    random_state : the seed

    Attributes
    ----------
    embedding_ : the fitted graph's codes
    hop_weights_ : the learned a_0 to a_K, which sum to 1
    objective_history_ : the objective on the training rows after each round; it may rise
    """

    saved_fields: ClassVar[dict[str, str]] = {
        "encoder": "encoder_",
        "hop_weights": "hop_weights_",
        "objective_history": "objective_history_",
    }

    def __init__(
        self,
        dimensions: int = 100,
        levels: int = 3,
        hops: int = 5,
        r: float = 1.4,
        beta: float = 1e-4,
        rho: float | None = None,
        rank: int = 200,
        rounds: int = 2,
        steps: int = 10,
        random_state: int | None = 0,
    ) -> None:
        self.dimensions = dimensions
        self.levels = levels
        self.hops = hops
        self.r = r
        self.beta = beta
        self.rho = rho
        self.rank = rank
        self.rounds = rounds
        self.steps = steps
        self.random_state = random_state

    def candidates(self) -> list[Settings]:
        """The settings that ``tune`` tries."""
        return [{"hops": hops, "r": r} for hops in (1, 2, 5) for r in (1.4, 5, 20)]

    def node_bytes(self, features: FeatureWidth) -> NodeBytes:
        projected, propagated = source_bytes(check_integer("rank", self.rank, 1), features)
        code = codec_for(self.dimensions, self.levels).row_bytes
        messages = 2 * self.dimensions
        return NodeBytes(max(propagated, messages), projected + messages, code)

    def _learn(self, graph: Graph, y: ArrayLike | None, rng: np.random.Generator) -> Fitted:
        check_choice("levels", self.levels, LEVELS)
        check_integer("hops", self.hops, 0, MAX_HOPS)
        check_number("r", self.r, 1.001, 1e6)
        check_number("beta", self.beta, 0, 1e12)
        if self.rho is not None:
            check_number("rho", self.rho, 1e-12, 1e12)
        for name in ("rank", "rounds", "steps"):
            check_integer(name, getattr(self, name), 1, 4096)

        source, projected = fit_published_source(graph, self.rank, rng)
        walks = [Walk(adjacency) for adjacency in directions(graph)]
        rows = sample_rows(
            graph.node_count, min(max(40 * self.dimensions, _FEWEST_ROWS), TRAINING_ROWS), rng
        )
        hops = sample_hops(walks, projected, self.hops, rows).reshape(len(rows), self.hops + 1, -1)
        start = rng.random((len(rows), self.dimensions), np.float32) * 2 - 1
        codes = np.copysign(np.float32(1), start) if self.levels == 2 else np.rint(start)
        maps, inverse, rho = self.factorise(hops, codes)

        by_direction = maps.reshape(self.hops + 1, len(walks), -1, self.dimensions).swapaxes(0, 1)
        mix, scale = HopMix.from_maps(by_direction)
        targets = multiply(hops.reshape(len(rows), -1), maps.reshape(-1, self.dimensions))
        solve, pull = self._with_every_column_used(targets, inverse, rho * inverse, rng)
        solve = np.vstack([solve * np.float32(scale)] * len(walks))
        quantiser = AdmmQuantiser(solve, pull, self.levels, self.steps)
        pipeline = Pipeline([source], mix, quantiser, self.dimensions, graph.directed)
        weights = ", ".join(f"{weight:.2f}" for weight in self.hop_weights_)
        summary = [*pipeline.describe(), f"Hop weights: {weights}."]
        return Fitted(pipeline, pipeline.encode_projected(graph, projected), summary)

    def _with_every_column_used(
        self, targets: np.ndarray, solve: np.ndarray, pull: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The B-step's matrices, given the training rows' ``sum a_k P_k Z_k'``.

        With few features, a few columns fit them and the rest round to 0 for nearly every node.
        Each of those is made to round a random mix of the targets, apart from the other columns.
        """
        solve, pull = solve.astype(np.float32), pull.astype(np.float32)
        mean = unit_rows(targets.mean(axis=0, keepdims=True))
        for _ in range(_MOST_REVIVALS):
            codes = np.zeros_like(targets)
            admm(targets @ solve, pull, self.levels, self.steps, codes, np.zeros_like(codes))
            if not len(idle := np.flatnonzero(np.mean(codes != 0, axis=0) < _LEAST_USE)):
                break
            mixes = rng.standard_normal((self.dimensions, len(idle)), np.float32)
            mixes -= mean.T @ (mean @ mixes)
            sizes = np.sqrt(np.square(targets @ mixes).mean(axis=0)) + np.float32(1e-30)
            # With a pull of a half on itself alone, a column settles at twice its offset, rounded.
            solve[:, idle], pull[idle], pull[:, idle] = mixes / (2 * sizes), 0, 0
            pull[idle, idle] = 0.5
        return solve, pull

    def factorise(
        self, hops: np.ndarray, codes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Algorithm 2 on ``hops[:, k] = P_k``, which improves ``codes`` in place.

        Returns the last B-step's ``a_k Z_k'``, ``(sum a_k Z_k Z_k' + rho I)^-1`` and rho.
        """
        count = hops.shape[1]
        joined, dual = hops.reshape(len(hops), -1), np.zeros_like(codes)
        energies = sum_rows(lambda block: np.einsum("nkr,nkr->k", block, block), hops)
        weights = np.full(count, 1 / count)
        codes_gram, crosses = self._split(sum_rows(code_moments, codes, joined), count)
        self.objective_history_: list[float] = []
        for number in range(self.rounds):
            pairs = zip(weights, crosses, strict=True)
            factors = np.stack(
                [ridge_solve(a * codes_gram, self.beta, a * c) for a, c in pairs]
            )  # Eq. 11
            maps = weights[:, None, None] * factors.swapaxes(1, 2)
            curvature = (factors @ maps).sum(axis=0)
            rho = max(curvature.diagonal().mean() / 2, 1e-20) if self.rho is None else self.rho
            inverse = ridge_solve(curvature, rho, np.eye(self.dimensions))
            solve, pull = np.vstack(maps) @ inverse, rho * inverse
            step = partial(self._code_step, solve.astype(np.float32), pull.astype(np.float32))
            with progress.stage(f"Training, round {number + 1} of {self.rounds}"):
                codes_gram, crosses = self._split(sum_rows(step, codes, dual, joined), count)
            errors = energies + np.sum(factors * (codes_gram @ factors - 2 * crosses), axis=(1, 2))
            # Eq. 25, relative to the least error so that a large power cannot overflow.
            errors = np.maximum(errors, 1e-6 * energies.max() + 1e-30)
            weights = (errors.min() / errors) ** (1 / (self.r - 1))
            weights /= weights.sum()
            self.objective_history_.append(float(weights @ errors + self.beta * np.sum(factors**2)))
        self.hop_weights_ = weights
        return maps, inverse, rho

    def _split(self, moments: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """B'B, and B'P_k for each hop."""
        codes_gram, crosses = np.hsplit(moments, [self.dimensions])
        return codes_gram, np.stack(np.hsplit(crosses, count))

    def _code_step(
        self,
        solve: np.ndarray,
        pull: np.ndarray,
        codes: np.ndarray,
        dual: np.ndarray,
        hops: np.ndarray,
    ) -> np.ndarray:
        admm(hops @ solve, pull, self.levels, self.steps, codes, dual)
        return code_moments(codes, hops)
