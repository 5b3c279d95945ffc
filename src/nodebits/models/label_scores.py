"""Scores of predicted labels, each beside that of a guess which needs no model."""

from dataclasses import dataclass

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.ids import as_text

DOMINANT_SHARE = 0.7
"""Where one class has this share, accuracy mostly measures that class, and ranking leads."""
TITLES = {
    "roc_auc": "ROC-AUC",
    "average_precision": "average precision",
    "accuracy": "accuracy",
    "micro_f1": "micro-F1",
    "macro_f1": "macro-F1",
    "r_squared": "R²",
    "mean_absolute_error": "mean absolute error",
}
_CONVINCING = 3.25  # standard errors: more than usual, as models are chosen on the scored nodes


@dataclass(frozen=True)
class LabelScore:
    """Fractions from 0 to 1, except an error. The most telling comes first."""

    scores: dict[str, float]
    free_scores: dict[str, float]
    free_guess: str
    count: int
    has_learned: bool
    """Whether the model beats the free guess by more than luck would explain."""
    remarks: tuple[str, ...] = ()

    def lines(self, nodes: str) -> list[str]:
        """``nodes`` says which were scored, such as "test nodes"."""
        lines = [
            f"On {self.count:,} {nodes}: {_listed(self.scores)}.",
            f"Always guessing {self.free_guess}: {_listed(self.free_scores)}.",
            *self.remarks,
        ]
        if not self.has_learned:
            lines.append(
                "The model has learned nothing that these nodes can show: it does not beat that "
                "guess by more than luck would. Do not act on its predictions."
            )
        return lines


def _listed(scores: dict[str, float]) -> str:
    return ", ".join(f"{TITLES[name]} {shown(name, score)}" for name, score in scores.items())


def shown(name: str, score: float) -> str:
    if name == "mean_absolute_error":
        return _quantity(score)
    return f"{round(score, 3) + 0:.3f}" if name == "r_squared" else f"{100 * score:.1f}"


def _quantity(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.4g}"


def is_convincing(gains: np.ndarray) -> bool:
    """Whether the mean of each node's gain over the free guess is clearly above 0."""
    error = gains.std() / np.sqrt(max(len(gains) - 1, 1))
    return len(gains) > 2 and bool(gains.mean() > _CONVINCING * error)


def score_numbers(truth: np.ndarray, predicted: np.ndarray, usual: float) -> LabelScore:
    """``usual`` is the mean of the training labels."""
    errors, free_errors = np.abs(truth - predicted), np.abs(truth - usual)
    variance = float(np.var(truth, dtype=np.float64))

    def scores(misses: np.ndarray) -> dict[str, float]:
        r_squared = 1 - float(np.mean(misses**2)) / variance if variance else 0.0
        return {"r_squared": r_squared, "mean_absolute_error": float(misses.mean())}

    has_learned = is_convincing(free_errors**2 - errors**2) or is_convincing(free_errors - errors)
    guess = f"the mean, {_quantity(usual)}"
    return LabelScore(scores(errors), scores(free_errors), guess, len(truth), has_learned)


def score_label_sets(truth: np.ndarray, chances: np.ndarray, rates: np.ndarray) -> LabelScore:
    """For a 0/1 matrix. ``rates`` are the training nodes' shares of each label."""
    predicted, usual = chances > 0.5, np.broadcast_to(rates > 0.5, truth.shape)
    gains = ((truth - rates) ** 2 - (truth - chances) ** 2).sum(axis=1)

    def scores(guess: np.ndarray) -> dict[str, float]:
        return _f1(np.sum(guess & (truth > 0), axis=0), guess.sum(axis=0) + truth.sum(axis=0))

    guess = "the labels that most nodes have"
    return LabelScore(scores(predicted), scores(usual), guess, len(truth), is_convincing(gains))


def _f1(hits: np.ndarray, totals: np.ndarray) -> dict[str, float]:
    """From each class's hits, and its true and predicted members together."""
    seen = totals > 0
    each = 2 * hits[seen] / totals[seen] if seen.any() else np.zeros(1)
    return {
        "micro_f1": float(2 * hits.sum() / max(totals.sum(), 1)),
        "macro_f1": float(each.mean()),
    }


def score_classes(
    truth: np.ndarray, chances: np.ndarray, classes: np.ndarray, rates: np.ndarray
) -> LabelScore:
    """``truth`` holds columns of ``chances``, or -1 for a class that training never saw."""
    predicted, usual = chances.argmax(axis=1), int(rates.argmax())

    def counted(guess: np.ndarray) -> dict[str, float]:
        length = len(classes) + 1
        hits = np.bincount(guess[guess == truth] + 1, minlength=length)
        f1 = _f1(hits, np.bincount(np.concatenate([guess, truth]) + 1, minlength=length))
        return {"accuracy": f1["micro_f1"], "macro_f1": f1["macro_f1"]}

    scores, free = counted(predicted), counted(np.full(len(truth), usual))
    # Brier's score, sum_c (chance_c - truth_c)^2, shows gains too fine for hits and misses.
    of_truth = np.where(truth >= 0, chances[np.arange(len(truth)), truth] - rates[truth], 0)
    brier_gains = 2 * of_truth + rates @ rates - np.einsum("ij,ij->i", chances, chances)
    hit_gains = (predicted == truth).astype(int) - (truth == usual)
    has_learned = is_convincing(hit_gains) or is_convincing(brier_gains)
    remarks: tuple[str, ...] = ()
    if rates[usual] >= DOMINANT_SHARE or len(classes) == 2:
        ranking, free_ranking, ranks_well = ranking_scores(truth, chances, usual)
        has_learned = has_learned or ranks_well
        if rates[usual] >= DOMINANT_SHARE:
            scores, free = ranking | scores, free_ranking | free
            remarks = _rare_class_remark(truth, chances, classes, usual)
        else:
            scores, free = scores | ranking, free | free_ranking
    guess = f"the commonest class, {as_text(classes[usual])}"
    return LabelScore(scores, free, guess, len(truth), has_learned, remarks)


def ranking_scores(
    truth: np.ndarray, chances: np.ndarray, usual: int
) -> tuple[dict[str, float], dict[str, float], bool]:
    """How well each class but the ``usual`` one is ranked first, as means over those classes.

    Also returns the scores of a constant guess, and whether the ranking is clearly better.
    """
    from sklearn.metrics import average_precision_score, roc_auc_score

    areas, precisions, shares, variances = [], [], [], []
    for column in np.unique(truth[(truth >= 0) & (truth != usual)]):
        is_member = truth == column
        if not is_member.all():
            areas.append(roc_auc_score(is_member, chances[:, column]))
            precisions.append(average_precision_score(is_member, chances[:, column]))
            shares.append(is_member.mean())
            # That of a random ranking's area (Mann and Whitney).
            variances.append((len(truth) + 1) / (12 * is_member.sum() * np.sum(~is_member)))
    if not areas:
        return {}, {}, False
    scores = {"roc_auc": float(np.mean(areas)), "average_precision": float(np.mean(precisions))}
    free = {"roc_auc": 0.5, "average_precision": float(np.mean(shares))}
    return scores, free, bool(scores["roc_auc"] - 0.5 > _CONVINCING * np.sqrt(np.mean(variances)))


def _rare_class_remark(
    truth: np.ndarray, chances: np.ndarray, classes: np.ndarray, usual: int
) -> tuple[str, ...]:
    """What the label column finds of one rare class, and what sorting by probability finds."""
    is_rare = truth == 1 - usual
    if len(classes) != 2 or not (count := int(is_rare.sum())):
        return ()
    is_flagged = chances.argmax(axis=1) != usual
    likeliest = np.argsort(-chances[:, 1 - usual], kind="stable")[:count]
    return (
        f"{count:,} of them have the rare class, {as_text(classes[1 - usual])}. "
        f"The model gives {is_flagged.sum():,} that label, {is_rare[is_flagged].sum():,} rightly. "
        f"Its {count:,} likeliest include {is_rare[likeliest].sum():,}: "
        "sort by probability to find more.",
    )


def score_predictions(
    labels: np.ndarray, predicted: np.ndarray, classes: np.ndarray | None, usual: np.ndarray
) -> LabelScore:
    """Score (nodes, columns) chances, or a column of numbers where there are no ``classes``.

    ``usual`` is the mean of those columns' true values over the training nodes.
    """
    if classes is None:
        try:
            numbers = labels.astype(np.float64)
        except ValueError as error:
            raise InputError(f"A label to score is not a number ({error}).") from None
        return score_numbers(numbers, predicted[:, 0], float(usual[0]))
    if labels.ndim == 2:
        return score_label_sets(labels, predicted, usual)
    column_of = {as_text(name): column for column, name in enumerate(classes.tolist())}
    truth = np.array([column_of.get(as_text(label), -1) for label in labels.tolist()])
    return score_classes(truth, predicted, classes, usual)
