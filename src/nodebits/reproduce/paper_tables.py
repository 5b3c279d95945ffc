"""The papers' tables, in Markdown."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from nodebits import datasets
from nodebits.reproduce import published
from nodebits.reproduce.jobs import Jobs
from nodebits.reproduce.published import FIRST_GRAPHS, SECOND_GRAPHS, SHARES

_TOLERANCE = 2.5
_MICRO = [f"Micro {share:.0%}" for share in SHARES]
_BOTH = _MICRO + [f"Macro {share:.0%}" for share in SHARES]


def section(title: str, note: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    if not (rows := list(rows)):
        return ""
    lines = [
        "| " + " | ".join(map(str, row)) + " |" for row in (header, ["---"] * len(header), *rows)
    ]
    return "\n".join([f"## {title}", "", *([note, ""] if note else []), *lines, ""])


def beside(ours: float, printed: str) -> str:
    mark = "*" if ours < float(printed) - _TOLERANCE else "**"
    return f"{mark}{ours:.1f}{mark} ({float(printed):.1f})"


def cells(ours: Sequence[float], printed: str) -> list[str]:
    return [beside(*pair) for pair in zip(ours, printed.split(), strict=False)]


def table_2(jobs: Jobs) -> str:
    rows = (
        [graph, method, *cells(jobs.classify(graph, method), printed)]
        for (graph, method), printed in published.TABLE_2.items()
        if jobs.graphs([graph])
    )
    note = (
        "LANE runs without labels. The authors' files hold fewer Citeseer and Wiki nodes than "
        "their Table 1 says."
    )
    return section("Table 2: node classification", note, ["Graph", "Method", *_BOTH], rows)


def table_3(jobs: Jobs) -> str:
    graphs = jobs.graphs(FIRST_GRAPHS)

    def row(title: str, method: str, **settings: Any) -> list[str]:
        printed = dict(zip(FIRST_GRAPHS, published.TABLE_3[method].split(), strict=True))
        return [
            title,
            *(
                beside(jobs.links(g, method, "connected", 3, **settings), printed[g])
                for g in graphs
            ),
        ]

    rows = [
        *(row(method, method) for method in published.TABLE_3),
        row("bane (4, 0.7)", "bane", hops=4, gamma=0.7),
    ]
    note = (
        "AUC by inner product on the connected split, which the authors' code uses: the mean of 3 "
        "splits, or one for the walk methods. The row bane has Table 2's hops and gamma. The "
        "authors' link script uses 4 hops and gamma 0.7 on Wiki, where Table 2's 1 and 0.2 leave "
        "almost no trace of the edges in a code."
    )
    return section("Table 3: link prediction", note, ["Method", *graphs], rows if graphs else [])


def table_4(jobs: Jobs) -> str:
    rows = (
        [g, *cells(jobs.classify(g, "bane", binary=False), published.TABLE_4[g])]
        for g in jobs.graphs(FIRST_GRAPHS)
    )
    return section(
        "Table 4: real-valued BANE", "Table 2 has the binary rows.", ["Graph", *_BOTH], rows
    )


def _lqanr_on_cora(jobs: Jobs, title: str, setting: str, table: dict[int, str]) -> str:
    rows = (
        [value, *cells(jobs.classify(graph, "lqanr", **{setting: value}), printed)]
        for graph in jobs.graphs(["cora"])
        for value, printed in table.items()
    )
    return section(title, "", [setting.capitalize(), *_MICRO], rows)


def table_5(jobs: Jobs) -> str:
    return _lqanr_on_cora(jobs, "Table 5: LQANR's bit width on Cora", "levels", published.TABLE_5)


def table_6(jobs: Jobs) -> str:
    return _lqanr_on_cora(jobs, "Table 6: LQANR's hops on Cora", "hops", published.TABLE_6)


def table_7(jobs: Jobs) -> str:
    rows = (
        [g, *cells(jobs.classify(g, "lqanr"), published.TABLE_7[g])]
        for g in jobs.graphs(list(published.TABLE_7))
    )
    return section("Table 7: ternary LQANR", "Table 2 has BANE's rows.", ["Graph", *_BOTH], rows)


def hierarchical(jobs: Jobs) -> str:
    asked = jobs.graphs(SECOND_GRAPHS)
    graphs = [graph for graph in asked if graph in datasets.NAMES or datasets.find_local(graph)]

    def cell(model: tuple[str, str], graph: str) -> str:
        seeds = range(1 if jobs.quick or graph == "ppi" else 5)
        printed = published.HIERARCHICAL[model].split()[SECOND_GRAPHS.index(graph)]
        return beside(
            float(np.mean([jobs.supervised(graph, *model, seed) for seed in seeds])), printed
        )

    note = (
        "Micro-F1 of `GraphSAGE` and of `HierarchicalClassifier.from_paper`. The paper names no "
        "split for the citation graphs, so these are random 60/20/20 splits. PPI keeps its own "
        "split by graph, with one seed and at most 40 epochs. Pubmed here has word presence, where "
        "the original has TF-IDF. GraphSAGE uses whole neighbourhoods, where the paper's "
        "samples them."
    )
    if absent := [graph for graph in asked if graph not in graphs]:
        note += f" Left out, as NODEBITS_DATA has no .npz file of them: {', '.join(absent)}."
    rows = (
        [", ".join(model), *(cell(model, g) for g in graphs)]
        for model in published.HIERARCHICAL
        if asked
    )
    return section("The second paper's Table 2: supervised models", note, ["Model", *graphs], rows)
