"""What is predicted, and its form as columns of numbers that linear models can learn."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from nodebits.errors import InputError
from nodebits.graph.labels import known_classes
from nodebits.kernels.dense import unit_rows
from nodebits.runtime.saved_forms import saved_as

CLASSES, TWO_CLASSES, LABEL_SETS, NUMBER = "classes", "two classes", "label sets", "number"
_CODE_WIDTH = 128  # more classes than this share that many columns


@saved_as("target", "kind classes usual spread codes")
@dataclass(frozen=True)
class Target:
    """A node's *value* is its class's place in ``classes``, its 0/1 row, or its number.

    A model's *logits* have one column for a number or two classes, and else one for each class.
    """

    kind: str
    classes: np.ndarray | None
    usual: np.ndarray
    """Each class's share of the training nodes, or their mean number."""
    spread: float = 1.0
    """The standard deviation of a number."""
    codes: np.ndarray | None = None
    """For very many classes, a random unit row for each, which stands in for its own column."""

    @classmethod
    def fit(
        cls, labels: np.ndarray, is_number: bool, rng: np.random.Generator
    ) -> tuple["Target", np.ndarray]:
        """The target, and the values of these labels."""
        if is_number:
            numbers = labels.astype(np.float64)
            if numbers.min() == numbers.max():
                raise InputError(f"Every label is {labels[0]}, so there is nothing to learn.")
            return cls(NUMBER, None, numbers.mean(keepdims=True), float(numbers.std())), numbers
        _, classes, values = known_classes(labels, len(labels))
        if values.ndim == 2:
            return cls(LABEL_SETS, classes, values.mean(axis=0)), values
        codes = None
        if len(classes) > _CODE_WIDTH:
            codes = unit_rows(rng.standard_normal((len(classes), _CODE_WIDTH), np.float32))
        kind = TWO_CLASSES if len(classes) == 2 else CLASSES
        return cls(kind, classes, np.bincount(values) / len(values), codes=codes), values

    @property
    def outputs(self) -> int:
        return 1 if self.kind == TWO_CLASSES else len(self.usual)

    @property
    def rates(self) -> np.ndarray:
        """The mean of ``truth`` over the training nodes."""
        rates = np.zeros(1) if self.kind == NUMBER else self.usual[-self.outputs :]
        return rates.astype(np.float32)

    def truth(self, values: np.ndarray) -> np.ndarray:
        """(nodes, outputs): 0 or 1 for each class, or the standardised number."""
        if self.kind == NUMBER:
            return ((values[:, None] - self.usual) / self.spread).astype(np.float32)
        if self.kind == CLASSES:
            return (values[:, None] == np.arange(self.outputs)).astype(np.float32)
        return values.reshape(len(values), self.outputs).astype(np.float32)

    def centred(self, values: np.ndarray) -> np.ndarray:
        """``truth`` less its mean, in the columns of the ``codes`` if there are any."""
        if self.codes is None:
            return self.truth(values) - self.rates
        return self.codes[values] - self.rates @ self.codes

    def usual_logits(self) -> np.ndarray:
        return self.logits_of(self.rates, 1e-5)

    def logits_of(self, rates: np.ndarray, floor: float) -> np.ndarray:
        if self.kind == NUMBER:
            return rates
        logs = np.log(rates.clip(0) + np.float32(floor))
        return logs if self.kind == CLASSES else logs - np.log((1 - rates).clip(0) + floor)

    def loss(self, logits: np.ndarray, truth: np.ndarray) -> tuple[float, np.ndarray]:
        """The summed log loss or half squared error, and its gradient by the logits."""
        if self.kind == NUMBER:
            return float(np.sum((logits - truth) ** 2, dtype=np.float64)) / 2, logits - truth
        if self.kind == CLASSES:
            logits = logits - logits.max(axis=1, keepdims=True)
            chances = np.exp(logits)
            totals = chances.sum(axis=1, keepdims=True)
            chances /= totals
            norms = np.log(totals)
        else:
            chances, norms = expit(logits), np.logaddexp(0, logits)
        loss = norms.sum(dtype=np.float64) - np.sum(logits * truth, dtype=np.float64)
        return float(loss), chances - truth

    def predictions(self, logits: np.ndarray) -> np.ndarray:
        """A probability for each of ``classes``, or a column of numbers."""
        if self.kind == NUMBER:
            return self.usual + self.spread * logits.astype(np.float64)
        if self.kind == TWO_CLASSES:
            return expit(np.hstack([-logits, logits]).astype(np.float64))
        return softmax(logits, axis=1) if self.kind == CLASSES else expit(logits)

    def describe(self) -> str:
        if self.kind == NUMBER:
            return "a number"
        count = len(self.usual)
        return (
            f"any of {count:,} labels" if self.kind == LABEL_SETS else f"one of {count:,} classes"
        )
