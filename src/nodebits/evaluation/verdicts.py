"""One plain sentence on whether the codes beat what could be had for nothing."""

from collections.abc import Sequence

from nodebits.evaluation.results import Result

_LEVEL = 0.005  # scores closer than this are called level
_NOTHING_LEARNED = (
    " No label has been learned from them: always guessing the usual one does as well, within luck."
)
# What each task is called, and the starts of the names of its telling scores, best first.
_TASKS = {
    "classification": ("predicting labels", ("r_squared", "roc_auc", "micro_f1")),
    "retrieval": ("finding nodes of the same label", ("precision@",)),
    "links": ("finding hidden neighbours", ("recall@", "auc")),
}


def verdict(results: Sequence[Result]) -> str:
    """Compares, on each task, the best result that is not ``free`` with the best that is."""
    outcomes: dict[str, list[str]] = {"beat": [], "are level with": [], "lose to": []}
    several = len({result.method.partition(",")[0] for result in results if not result.free}) > 1
    for task, (title, starts) in _TASKS.items():
        if (best := _best_two([r for r in results if r.task == task], starts)) is None:
            continue
        (ours, method), (free, baseline) = best
        outcome = "beat" if ours > free else "lose to"
        outcome = "are level with" if abs(ours - free) < _LEVEL else outcome
        whose = f" for {method}" if several else ""
        outcomes[outcome].append(
            f"{title} ({100 * ours:.1f}{whose} against {100 * free:.1f} for {baseline})"
        )
    clauses: list[str] = []
    for outcome, tasks in outcomes.items():
        if tasks:
            baseline = "it" if clauses else "the best free baseline"
            clauses.append(f"{outcome} {baseline} at {' and at '.join(tasks)}")
    if not clauses:
        return "No task compared the codes with a free baseline."
    first, *others = clauses
    joint = ", but " if outcomes["beat"] else ", and "
    learned = [result.has_learned for result in results if not result.free]
    nothing = _NOTHING_LEARNED if False in learned and True not in learned else ""
    return f"The codes {first}{joint + ', and '.join(others) if others else ''}.{nothing}"


def _best_two(results: list[Result], starts: tuple[str, ...]) -> list[tuple[float, str]] | None:
    """The score and name of the best codes and of the best baseline, by one metric."""
    names = [name for result in results if not result.free for name in result.scores]
    metric = next((name for start in starts for name in names if name.startswith(start)), "")
    scored = [result for result in results if metric in result.scores]
    sides = [[(r.mean(metric), r.method) for r in scored if r.free == f] for f in (False, True)]
    return [max(side) for side in sides] if all(sides) else None
