"""The second level of the Predictor: a weighing of the signals, and boosted trees if they help."""

from dataclasses import dataclass

import numpy as np

from nodebits.models.predictor.boosting import Boosted
from nodebits.models.predictor.target import Target
from nodebits.models.predictor.weighing import Weighing
from nodebits.runtime import progress
from nodebits.runtime.saved_forms import saved_as

_WEIGHING_PENALTY = 10.0
_WEIGHING_CELLS, _FEWEST_WEIGHING_ROWS = 2**18, 512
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

    def is_reached(self, linear_signals: int) -> np.ndarray:
        """Whether any known label is near, by the first signal after the linear models'."""
        return self.signals[linear_signals].any(axis=1)

    def tree_inputs(self, weighed: np.ndarray) -> np.ndarray:
        singles = list(self.signals) if weighed.shape[1] == 1 else []
        return np.hstack([np.asarray(self.table), weighed, *singles])


@saved_as("learner", "weighings trees mix")
@dataclass(frozen=True)
class Learner:
    """A weighing of the signals, and perhaps trees, from each round. Their logits are averaged."""

    weighings: list[Weighing]
    trees: list[Boosted]
    mix: Weighing
    """Weighs and calibrates the logits of the other two."""

    @classmethod
    def fit(
        cls,
        target: Target,
        clues: list[Clues],
        values: np.ndarray,
        held: list[np.ndarray],
        seed: int,
        haste: float = 1,
    ) -> tuple["Learner", np.ndarray]:
        """From each round's clues and ``held`` nodes. Also returns those nodes' logits, in turn.

        With more ``haste``, fewer trees take longer steps.
        """
        weighings, trees, weighed, boosted = [], [], [], []
        grows = clues[0].table is not None
        for number, (own, rows) in enumerate(zip(clues, held, strict=True)):
            progress.report(number, len(held))
            weighings.append(fit_weighing(target, own.signals, values, rows))
            logits = weighings[-1].logits(own.signals if grows else own.signals[:, rows])
            weighed.append(logits[rows] if grows else logits)
            if grows:
                inputs = own.tree_inputs(logits)
                trees.append(_fit_trees(target, inputs, values, rows, seed + number, haste))
                boosted.append(trees[-1].logits(inputs[rows]))
                judged = values[np.concatenate(held[: number + 1])]
                if len(judged) >= _ENOUGH_TO_JUDGE or rows is held[-1]:
                    grows = _trees_help(target, _stacked(weighed, boosted), judged)
        opinions = _stacked(weighed, boosted) if grows else _stacked(weighed)
        mix = Weighing.calibrating(target, opinions, values[np.concatenate(held)])
        return cls(weighings, trees if grows else [], mix), mix.logits(opinions)

    def logits(self, clues: Clues) -> np.ndarray:
        weighed = [weighing.logits(clues.signals) for weighing in self.weighings]
        boosted = [
            trees.logits(clues.tree_inputs(logits))
            for trees, logits in zip(self.trees, weighed, strict=False)
        ]
        means = [sum(logits) / len(logits) for logits in (weighed, boosted) if logits]
        return self.mix.logits(np.stack(means))

    @property
    def tree_share(self) -> float:
        return float(self.mix.weights[1:].sum() / max(self.mix.weights.sum(), 1e-9))


def _stacked(*opinions: list[np.ndarray]) -> np.ndarray:
    return np.stack([np.concatenate(parts) for parts in opinions])


def fit_weighing(
    target: Target, signals: np.ndarray, values: np.ndarray, held: np.ndarray
) -> Weighing:
    most = max(_WEIGHING_CELLS // target.outputs, _FEWEST_WEIGHING_ROWS)
    rows = np.delete(np.arange(len(values)), held)[:most]
    return Weighing.fit(target, signals[:, rows], values[rows], _WEIGHING_PENALTY)


def _fit_trees(
    target: Target,
    inputs: np.ndarray,
    values: np.ndarray,
    held: np.ndarray,
    seed: int,
    haste: float,
) -> Boosted:
    most = max(_TREE_CELLS // inputs.shape[1] // target.outputs, _FEWEST_TREE_ROWS)
    rows, held = np.delete(np.arange(len(values)), held)[:most], held[:most]
    settings = _tree_settings(target, len(rows), seed, haste)
    return Boosted.fit(target, inputs[rows], values[rows], (inputs[held], values[held]), **settings)


def _trees_help(target: Target, opinions: np.ndarray, values: np.ndarray) -> bool:
    truth = target.truth(values)
    alone, together = (
        target.loss(Weighing.calibrating(target, some, values).logits(some), truth)[0]
        for some in (opinions[:1], opinions)
    )
    return together < (1 - _LEAST_GAIN) * alone


def _tree_settings(target: Target, rows: int, seed: int, haste: float) -> dict[str, float]:
    """Each round grows a tree for each output, so several outputs take fewer, longer steps."""
    is_single = target.outputs == 1
    return {
        "max_iter": 400 if is_single else 100,
        "learning_rate": 0.125 * haste if is_single else 0.25,
        "n_iter_no_change": round(8 / haste) if is_single else 4,
        "tol": 1e-4 if is_single else 1e-3,
        "max_leaf_nodes": 15,
        "min_samples_leaf": int(np.clip(rows // 20, 3, 20)),
        "max_features": 0.4,
        "random_state": seed,
    }
