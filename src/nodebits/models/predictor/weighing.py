"""Turns a few uncalibrated signals for each class into calibrated logits."""

from dataclasses import dataclass

import numpy as np

from nodebits.models.predictor.target import CLASSES, Target
from nodebits.runtime.saved_forms import saved_as

_BIAS_PENALTY = 1.0
_SINGLE_BIAS_PENALTY = 0.05  # a stronger one would overstate a class with few examples
_CALIBRATION_PENALTY = 0.3
_MOST_STEPS = 40


@saved_as("weighing", "weights biases codes")
@dataclass(frozen=True)
class Weighing:
    """``logits = sum_k weights[k] signals[k] + biases``.

    All classes share the weights, so a few labels are enough and many classes cost little.
    """

    weights: np.ndarray
    biases: np.ndarray
    codes: np.ndarray | None = None
    """The classes' codes, where the signals are in their columns."""

    @classmethod
    def fit(
        cls,
        target: Target,
        signals: np.ndarray,
        values: np.ndarray,
        penalty: float,
        positive: bool = False,
    ) -> "Weighing":
        """Minimise the target's loss on (signals, nodes, columns) that never saw these values.

        ``penalty`` is a ridge on the standardised weights.
        """
        from scipy.optimize import minimize

        count, truth = len(signals), target.truth(values)
        codes = None if signals.shape[2] == target.outputs else target.codes
        centres = signals.mean(axis=1)
        flat = signals - centres[:, None]
        if target.kind == CLASSES and codes is None:
            flat -= flat.mean(axis=2, keepdims=True)  # a softmax ignores a row's mean
        flat = flat.reshape(count, -1)
        spreads = np.sqrt(np.einsum("ij,ij->i", flat, flat) / flat.shape[1]) + np.float32(1e-6)
        flat /= spreads[:, None]
        # The unknowns are scaled to a like curvature, which saves most of the solver's steps.
        rates = target.rates if target.classes is not None else np.full(1, 0.5)
        stiffness = _BIAS_PENALTY if target.outputs > 1 else _SINGLE_BIAS_PENALTY
        bias_step = (len(values) * rates * (1 - rates) + 2 * stiffness) ** -0.5
        weight_step = (len(values) / 4 + penalty) ** -0.5
        usual = target.usual_logits()

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            weights, biases = point[:count] * weight_step, point[count:] * bias_step
            summed = (weights.astype(np.float32) @ flat).reshape(len(values), -1)
            logits = _decoded(summed, codes) + (usual + biases).astype(np.float32)
            loss, slopes = target.loss(logits, truth)
            loss += penalty * (weights @ weights) / 2 + stiffness * (biases @ biases)
            by_weight = flat @ (slopes if codes is None else slopes @ codes).ravel()
            by_bias = slopes.sum(axis=0) + 2 * stiffness * biases
            gradient = [(by_weight + penalty * weights) * weight_step, by_bias * bias_step]
            return loss, np.concatenate(gradient)

        bounds = [(0 if positive else None, None)] * count + [(None, None)] * target.outputs
        options = {"maxiter": _MOST_STEPS, "ftol": 1e-4}
        start = np.zeros(len(bounds))
        point = minimize(objective, start, jac=True, bounds=bounds, options=options).x
        weights = (point[:count] * weight_step / spreads).astype(np.float32)
        biases = usual + point[count:] * bias_step - _decoded(weights @ centres, codes)
        return cls(weights, biases.astype(np.float32), codes)

    @classmethod
    def calibrating(cls, target: Target, logits: np.ndarray, values: np.ndarray) -> "Weighing":
        """For some models' logits of held-out nodes, as (models, nodes, outputs)."""
        # Held-out predictions of pure noise lean the wrong way, which must not pass for skill.
        return cls.fit(target, logits, values, _CALIBRATION_PENALTY, positive=True)

    def logits(self, signals: np.ndarray) -> np.ndarray:
        return _decoded(np.tensordot(self.weights, signals, 1), self.codes) + self.biases


def _decoded(columns: np.ndarray, codes: np.ndarray | None) -> np.ndarray:
    return columns if codes is None else columns @ codes.T
