"""Chooses between the blend of signals and boosted trees, on nodes that neither was trained on."""

from dataclasses import dataclass

import numpy as np

from nodebits.models.predictor.boosting import Boosted
from nodebits.models.predictor.target import Target
from nodebits.models.predictor.weighing import Weighing
from nodebits.runtime import progress
from nodebits.runtime.saved_forms import saved_as

_BLEND_PENALTY = 10.0
_BLEND_CELLS, _FEWEST_BLEND_ROWS = 2**18, 512
_TREE_CELLS, _FEWEST_TREE_ROWS = 2**23, 2048
_LEAST_GAIN = 0.005  # the share of the loss that trees must save to be kept
_ENOUGH_TO_JUDGE = 1000


@dataclass(frozen=True)
class Clues:
    """What the last models read of some nodes."""

    signals: np.ndarray
    """(signals, nodes, columns). Each is one opinion on the node's centred target."""
    table: np.ndarray | None
    """The columns for trees, if any are grown."""

    def __getitem__(self, chosen: np.ndarray | slice) -> "Clues":
        return Clues(self.signals[:, chosen], None if self.table is None else self.table[chosen])

    def first_signals(self, count: int) -> "Clues":
        return Clues(self.signals[:count], self.table)

    def tree_inputs(self, blended: np.ndarray) -> np.ndarray:
        singles = list(self.signals) if blended.shape[1] == 1 else []
        return np.hstack([np.asarray(self.table), blended, *singles])


@saved_as("learner", "blend trees mix")
@dataclass(frozen=True)
class Learner:
    blend: Weighing
    trees: list[Boosted]
    """One for each part that was held out. Their logits are averaged."""
    mix: Weighing
    """Weighs and calibrates the logits of the other two."""

    @classmethod
    def fit(
        cls,
        target: Target,
        clues: Clues,
        values: np.ndarray,
        parts: list[np.ndarray],
        seed: int,
    ) -> tuple["Learner", np.ndarray]:
        """Hold out each of the ``parts`` in turn. Also returns their logits, one after another."""
        blended, boosted, trees = [], [], []
        grows = clues.table is not None
        for number, held in enumerate(parts):
            progress.report(number, len(parts))
            rest = np.setdiff1d(np.arange(len(values)), held, assume_unique=True)
            blend = _fit_blend(target, clues, values, rest)
            blended.append(blend.logits(clues.signals[:, held]))
            if grows:
                watched = clues[held].tree_inputs(blended[-1]), values[held]
                rest = rest[
                    : max(_TREE_CELLS // watched[0][0].size // target.outputs, _FEWEST_TREE_ROWS)
                ]
                inputs = clues[rest].tree_inputs(blend.logits(clues.signals[:, rest]))
                settings = _tree_settings(target, len(rest), seed + number)
                trees.append(Boosted.fit(target, inputs, values[rest], watched, **settings))
                boosted.append(trees[-1].logits(watched[0]))
                judged = values[np.concatenate(parts[: number + 1])]
                if len(judged) >= _ENOUGH_TO_JUDGE or held is parts[-1]:
                    grows = _trees_help(target, _stacked(blended, boosted), judged)
        opinions = _stacked(blended, boosted) if grows else _stacked(blended)
        mix = Weighing.calibrating(target, opinions, values[np.concatenate(parts)])
        if len(parts) > 1:
            blend = _fit_blend(target, clues, values, np.arange(len(values)))
        return cls(blend, trees if grows else [], mix), mix.logits(opinions)

    def logits(self, clues: Clues) -> np.ndarray:
        opinions = [self.blend.logits(clues.signals)]
        if self.trees:
            inputs = clues.tree_inputs(opinions[0])
            opinions.append(np.mean([trees.logits(inputs) for trees in self.trees], axis=0))
        return self.mix.logits(np.stack(opinions))

    @property
    def tree_share(self) -> float:
        return float(self.mix.weights[1:].sum() / max(self.mix.weights.sum(), 1e-9))


def _stacked(*opinions: list[np.ndarray]) -> np.ndarray:
    return np.stack([np.concatenate(parts) for parts in opinions])


def _fit_blend(target: Target, clues: Clues, values: np.ndarray, rows: np.ndarray) -> Weighing:
    rows = rows[: max(_BLEND_CELLS // target.outputs, _FEWEST_BLEND_ROWS)]
    return Weighing.fit(target, clues.signals[:, rows], values[rows], _BLEND_PENALTY)


def _trees_help(target: Target, opinions: np.ndarray, values: np.ndarray) -> bool:
    truth = target.truth(values)
    alone, together = (
        target.loss(Weighing.calibrating(target, some, values).logits(some), truth)[0]
        for some in (opinions[:1], opinions)
    )
    return together < (1 - _LEAST_GAIN) * alone


def _tree_settings(target: Target, rows: int, seed: int) -> dict[str, float]:
    """Each round grows a tree for each output, so several outputs take fewer, longer steps."""
    is_single = target.outputs == 1
    return {
        "max_iter": 400 if is_single else 100,
        "learning_rate": 0.1 if is_single else 0.25,
        "n_iter_no_change": 10 if is_single else 4,
        "tol": 1e-4 if is_single else 1e-3,
        "max_leaf_nodes": 15,
        "min_samples_leaf": int(np.clip(rows // 20, 3, 20)),
        "max_features": 0.4,
        "random_state": seed,
    }
