"""The verdict that opens the page: a fitted model's scores beside the free baselines."""

import html
from dataclasses import dataclass, field

from nodebits import evaluation
from nodebits.evaluation.label_tasks import free_retrieval
from nodebits.graph.labels import class_targets, labelled_rows
from nodebits.models.base import Estimator

_OURS = "these codes"
_LONGEST_BAR = 80  # percent of its cell, which leaves room for the number


@dataclass(frozen=True)
class Scores:
    question: str
    ours: dict[str, float]
    free: dict[str, float]

    def table(self) -> str:
        scores = self.ours | self.free
        scale = _LONGEST_BAR / max(*scores.values(), 1e-9)
        rows = (
            f'<tr class="{"ours" if name in self.ours else "free"}">'
            f'<th scope="row">{html.escape(name)}</th>'
            f'<td><span style="width: {scale * score:.1f}%"></span>{score:.1%}</td></tr>'
            for name, score in scores.items()
        )
        return f"<table><caption>{html.escape(self.question)}</caption>{''.join(rows)}</table>"


@dataclass(frozen=True)
class Judgement:
    sentence: str
    scores: list[Scores] = field(default_factory=list)
    method: list[str] = field(default_factory=list)

    def tables(self) -> str:
        return "".join(scores.table() for scores in self.scores)


def judge(model: Estimator, seed: int) -> Judgement:
    labels = model.collection_.column("labels")
    if labels is None or len(class_targets(labels[labelled_rows(labels)])[0]) < 2:
        return Judgement("Run nodebits evaluate to see whether these codes beat free baselines.")
    ours = evaluation.retrieval(model.embedding_, labels, 10, 1, seed).mean("precision@10")
    free = {
        r.method: r.mean("precision@10") for r in free_retrieval(model.graph_, None, "", 10, seed)
    }
    best = max(free, key=free.__getitem__)
    sentence = f"The codes {'beat' if ours > free[best] else 'do not beat'} {best}."
    return Judgement(sentence, [Scores("Neighbours with the same label", {_OURS: ours}, free)])
