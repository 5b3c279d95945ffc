"""The evaluate command."""

import itertools
from typing import TYPE_CHECKING, Annotated

from typer import Option

from nodebits.cli.classify import SplitColumn, TargetType
from nodebits.cli.graph_input import Input
from nodebits.cli.options import AsJson, Method, grouped
from nodebits.cli.output import note, print_table, working
from nodebits.cli.train import with_column

if TYPE_CHECKING:
    from nodebits.evaluation import Result
    from nodebits.graph.core import Graph

_LISTS_TITLE = "Recommendations, or hidden neighbours among the nearest nodes"
_OF_LISTS = ("recall@", "ndcg@", "coverage")


@grouped
def evaluate(
    data: Input,
    choice: Method,
    tasks: Annotated[
        str | None,
        Option("--on", help="Some of classification,retrieval,links. Default: all possible."),
    ] = None,
    train_share: Annotated[float, Option(help="The share of the labels to train on.")] = 0.1,
    k: Annotated[int, Option("-k", help="The k of precision@k and recall@k.")] = 10,
    split: Annotated[
        str | None, Option(help="Which edges to hide: random, connected or time.")
    ] = None,
    test_share: Annotated[float, Option(help="The share of the edges to hide.")] = 0.1,
    test: Annotated[
        str | None, Option(metavar="FILE", help="Your own test edges, so that none is hidden.")
    ] = None,
    relation: Annotated[
        str | None, Option(metavar="NAME", help="Hide and recommend this relation's edges only.")
    ] = None,
    repeats: Annotated[int, Option(help="How many random splits to average over.")] = 3,
    target_type: TargetType = "auto",
    split_column: SplitColumn = None,
    as_json: AsJson = False,
) -> None:
    """Score a method, or several such as --method embedder,bane, beside free baselines."""
    import json

    from nodebits import evaluation

    models, graph = choice.build(), with_column(data, split_column).read()
    with working():
        tested = None if test is None else _test_edges(test, graph)
        results = evaluation.evaluate(
            models,
            graph,
            tasks.replace(" ", "").split(",") if tasks else None,
            train_share=train_share,
            k=k,
            split=split or ("time" if data.time else "random"),
            test_share=test_share,
            test=tested,
            relation=relation,
            repeats=repeats,
            random_state=choice.seed,
            target=target_type,
            split_column=split_column,
        )
    if as_json:
        print(json.dumps([result.to_dict() for result in results], indent=2))
        note(evaluation.verdict(results))
    else:
        print_results(results)
        print(evaluation.verdict(results))


def _test_edges(path: str, train: "Graph") -> "Graph":
    from nodebits.io.reading import read_graph

    plain = {"later": True, "weight": "none", "time": None, "node_filter": ()}
    return read_graph(path, **train.reading | plain)


def print_results(results: list["Result"]) -> None:
    """A table for each task. The scores of ranked pairs get one of their own."""
    for (task, protocol), group in itertools.groupby(results, lambda r: (r.task, r.protocol)):
        rows = list(group)
        metrics = list(dict.fromkeys(metric for row in rows for metric in row.scores))
        of_lists = [metric for metric in metrics if metric.startswith(_OF_LISTS)]
        others = [metric for metric in metrics if metric not in of_lists]
        for title, shown in ((_LISTS_TITLE, of_lists), (task.capitalize(), others)):
            if shown:
                unit = "" if "r_squared" in shown else "percent, "
                print(f"{title}: {protocol} ({unit}mean ± standard deviation)")
                cells = (_cells(row, shown) for row in rows if shown[0] in row.scores)
                print_table(["method", "bytes/node", "fit seconds", *shown], cells, [0])
                print()


def _cells(result: "Result", metrics: list[str]) -> list[str]:
    from nodebits.models.label_scores import shown

    size = "" if result.bytes_per_node is None else f"{result.bytes_per_node:,.0f}"
    seconds = "" if result.fit_seconds is None else f"{result.fit_seconds:.2f}"
    scores = (f"{shown(m, result.mean(m))} ± {shown(m, result.spread(m))}" for m in metrics)
    return [result.method, size, seconds, *scores]
