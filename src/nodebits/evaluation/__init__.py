"""How good a method's codes are on a graph, beside what could be had for nothing.

docs/evaluation.md states the protocols. Scores are fractions from 0 to 1.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from nodebits.codes.embedding import Embedding
from nodebits.errors import InputError, check_choice, check_integer, check_number
from nodebits.evaluation.edges_alone import EDGES_ALONE, EdgesAlone
from nodebits.evaluation.label_tasks import classification as classification
from nodebits.evaluation.label_tasks import free_retrieval
from nodebits.evaluation.label_tasks import retrieval as retrieval
from nodebits.evaluation.label_trial import LabelTrial
from nodebits.evaluation.link_tasks import link_prediction as link_prediction
from nodebits.evaluation.link_tasks import link_results
from nodebits.evaluation.results import RAW, timed_fit
from nodebits.evaluation.results import Result as Result
from nodebits.evaluation.results import raw_features as raw_features
from nodebits.evaluation.verdicts import verdict as verdict
from nodebits.graph.core import Graph
from nodebits.graph.labels import known_classes
from nodebits.graph.splits import EDGE_SPLITS
from nodebits.graph.splits import EdgeSplit as EdgeSplit
from nodebits.graph.splits import split_edges as split_edges
from nodebits.models.label_split import TARGETS, Examples, UserSplit
from nodebits.runtime import progress
from nodebits.runtime.aliases import Matrix

if TYPE_CHECKING:
    from nodebits.models.base import Model

TASKS = ("classification", "retrieval", "links")


def evaluate(
    models: "Model | Mapping[str, Model]",
    graph: Graph,
    tasks: Sequence[str] | None = None,
    *,
    train_share: float = 0.1,
    k: int = 10,
    split: str = "random",
    test_share: float = 0.1,
    test: Graph | None = None,
    relation: str | None = None,
    repeats: int = 3,
    random_state: int = 0,
    target: str = "auto",
    split_column: str | None = None,
) -> list[Result]:
    """Score one unfitted model, or a dict of them by name, beside the free baselines.

    A task that cannot run is skipped with a note, unless none can. No model sees a label or a
    hidden edge. ``verdict`` sums the results up in a sentence.
    ``test`` is a graph of the edges to find, in place of some that are hidden from ``graph``.
    ``target`` is as for ``Predictor``. ``split_column`` says which nodes train and which test.
    With a ``relation``, only its edges are hidden and recommended.
    """
    named = dict(models) if isinstance(models, Mapping) else {type(models).__name__: models}
    usual = TASKS if test is None and relation is None else ["links"]
    tasks = [tasks] if isinstance(tasks, str) else tasks or usual
    for task in tasks:
        check_choice("A task", task, TASKS)
    check_choice("split", split, EDGE_SPLITS)
    check_number("train_share", train_share, 0.001, 0.999)
    check_number("The share of edges to hide", test_share, 1e-9, 0.99)
    check_integer("repeats", repeats, 1)
    check_integer("k", k, 1)
    check_choice("target", target, TARGETS)
    node_split, graph = UserSplit.take_from(graph, split_column)
    compared = dict(named)
    if graph.features is not None and graph.edge_count:
        compared[EDGES_ALONE] = EdgesAlone(getattr(next(iter(named.values())), "dimensions", 128))
    labelled = _LabelTasks(compared, graph, repeats, random_state, target, node_split)
    runs: dict[str, Callable[[], list[Result]]] = {
        "classification": lambda: labelled.classification(train_share),
        "retrieval": lambda: labelled.retrieval(k),
        "links": lambda: link_results(
            compared, graph, test, split, test_share, k, repeats, random_state, relation
        ),
    }
    results = _run_possible({task: run for task, run in runs.items() if task in tasks})
    for result in results:
        result.free = result.method.removesuffix(", codes alone") not in named
    return results


def _run_possible(runs: dict[str, Callable[[], list[Result]]]) -> list[Result]:
    results: list[Result] = []
    reasons: dict[str, list[str]] = {}
    for task, run in runs.items():
        try:
            results += run()
        except InputError as error:
            reasons.setdefault(str(error), []).append(task)
    if not results and len(reasons) == 1:
        raise InputError(next(iter(reasons)))
    notes = [f"Skipped {' and '.join(tasks)}: {reason}" for reason, tasks in reasons.items()]
    if not results:
        raise InputError(f"No task can run. {' '.join(notes)}")
    progress.tell(*notes)
    return results


@dataclass(frozen=True)
class _LabelTasks:
    """Both tasks use the same fits, which wait until a task is known to be possible."""

    models: dict[str, "Model"]
    graph: Graph
    repeats: int
    seed: int
    target: str
    split: UserSplit

    @cached_property
    def _fitted(self) -> dict[str, tuple[Embedding, float]]:
        return {name: timed_fit(model, self.graph) for name, model in self.models.items()}

    @cached_property
    def _raw(self) -> Matrix | None:
        return raw_features(self.graph)

    def classification(self, train_share: float) -> list[Result]:
        settings = (train_share, self.repeats, self.seed)
        trial = LabelTrial.of(self.graph, self.target, self.split, *settings)
        results = [
            replace(trial.of_codes(codes), method=name, fit_seconds=seconds)
            for name, (codes, seconds) in self._fitted.items()
        ]
        if self._raw is not None:
            results.append(replace(trial.of_codes(self._raw), method=RAW))
        return results + trial.free(self.graph)

    def retrieval(self, k: int) -> list[Result]:
        labels, settings = self.graph.labels, (k, self.repeats, self.seed)
        if Examples.of(self.graph, None, None, None, self.target).is_number:
            raise InputError(
                "The labels are taken as a number. If they are classes, use --target-type classes."
            )
        known_classes(labels, self.graph.node_count)
        results = [
            replace(retrieval(codes, labels, *settings), method=name, fit_seconds=seconds)
            for name, (codes, seconds) in self._fitted.items()
        ]
        return results + free_retrieval(self.graph, self._raw, results[0].protocol, k, self.seed)
