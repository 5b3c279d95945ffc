"""The evaluate command."""

import itertools
from typing import Annotated, Any

from typer import Option

from nodebits.cli.graph_input import Input
from nodebits.cli.options import AsJson, Method, grouped
from nodebits.cli.output import print_table, working


@grouped
def evaluate(
    data: Input,
    choice: Method,
    tasks: Annotated[
        str | None,
        Option("--on", help="Some of classification,retrieval,links. Default: all possible."),
    ] = None,
    train_share: Annotated[float, Option(help="The share of the labels to train on.")] = 0.1,
    k: Annotated[int, Option("-k", help="The k of precision@k.")] = 10,
    split: Annotated[
        str | None, Option(help="Which edges to hide: random, connected or time.")
    ] = None,
    test_share: Annotated[float, Option(help="The share of the edges to hide.")] = 0.1,
    repeats: Annotated[int, Option(help="How many random splits to average over.")] = 3,
    as_json: AsJson = False,
) -> None:
    """Score a method, or several such as --method embedder,bane, beside free baselines."""
    import json

    from nodebits import evaluation

    models, graph = choice.build(), data.read()
    with working():
        results = evaluation.evaluate(
            models,
            graph,
            tasks.replace(" ", "").split(",") if tasks else None,
            train_share=train_share,
            k=k,
            split=split or ("time" if data.time else "random"),
            test_share=test_share,
            repeats=repeats,
            random_state=choice.seed,
        )
    if as_json:
        print(json.dumps([result.to_dict() for result in results], indent=2))
    else:
        print_results(results)


def print_results(results: list[Any]) -> None:
    for (task, protocol), group in itertools.groupby(results, lambda r: (r.task, r.protocol)):
        rows = list(group)
        print(f"{task.capitalize()}: {protocol} (percent, mean ± standard deviation)")
        print_table(
            ["method", "bytes/node", "fit seconds", *rows[0].scores], map(_cells, rows), [0]
        )
        print()


def _cells(result: Any) -> list[str]:
    size = "" if result.bytes_per_node is None else f"{result.bytes_per_node:,.0f}"
    seconds = "" if result.fit_seconds is None else f"{result.fit_seconds:.2f}"
    scores = (f"{100 * result.mean(m):.1f} ± {100 * result.spread(m):.1f}" for m in result.scores)
    return [result.method, size, seconds, *scores]
