"""The first paper's figures. It prints no numbers for them, so only ours are drawn."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from nodebits.errors import import_extra
from nodebits.io.atomic import replacing
from nodebits.reproduce.jobs import Jobs
from nodebits.reproduce.paper_tables import section
from nodebits.reproduce.published import FIRST_GRAPHS


@dataclass
class Panel:
    title: str
    x_name: str
    x: Sequence[Any]
    lines: Mapping[Any, Sequence[float]]


def _by_graph(
    jobs: Jobs, title: str, sizes: Sequence[int], score: Callable[[str, int], float]
) -> Panel:
    lines = {graph: [score(graph, size) for size in sizes] for graph in jobs.graphs(FIRST_GRAPHS)}
    return Panel(title, "dimensions", sizes, lines)


def _figure(jobs: Jobs, number: int, title: str, note: str, panels: list[Panel]) -> str:
    if not (panels := [panel for panel in panels if panel.lines]):
        return ""
    figure = import_extra("matplotlib.figure", "plot").Figure(
        (3.6 * len(panels) + 0.6, 3.2), layout="constrained"
    )
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        for name, values in panel.lines.items():
            axes.plot(panel.x, values, marker=".", label=name)
        axes.set(title=panel.title, xlabel=panel.x_name)
        axes.legend(fontsize="small")
    name = f"figure-{number}.png"
    with replacing(jobs.folder / name) as draft:
        figure.savefig(draft, format="png", dpi=90)
    return f"## Figure {number}: {title}\n\n{note}\n\n![{title}]({name})\n"


def figure_2(jobs: Jobs) -> str:
    gammas = [step / 10 for step in range(0, 11, 5 if jobs.quick else 1)]

    def line(graph: str, hops: int) -> list[float]:
        return [jobs.classify_once(graph, "bane", 0.9, hops=hops, gamma=gamma) for gamma in gammas]

    panels = [
        Panel(
            graph,
            "gamma",
            gammas,
            {f"{k} hops": line(graph, k) for k in range(1, 7, 3 if jobs.quick else 1)},
        )
        for graph in jobs.graphs(FIRST_GRAPHS)
    ]
    return _figure(
        jobs,
        2,
        "BANE's gamma and hops",
        "Micro-F1 with 90% of the labels, over at most 2 splits.",
        panels,
    )


def figure_3(jobs: Jobs) -> str:
    sizes = range(20, 301, 140 if jobs.quick else 20)
    panels = [
        _by_graph(
            jobs, "micro-F1", sizes, lambda g, d: jobs.classify_once(g, "bane", 0.5, dimensions=d)
        ),
        _by_graph(
            jobs, "AUC", sizes, lambda g, d: jobs.links(g, "bane", "connected", 1, dimensions=d)
        ),
    ]
    return _figure(
        jobs,
        3,
        "BANE's code length",
        "With half of the labels, and on one connected split.",
        panels,
    )


def figure_4(jobs: Jobs) -> str:
    def row(graph: str) -> list[str]:
        bane, vgae = (
            jobs.links(graph, "bane", "random", 1, 0.05),
            jobs.links(graph, "vgae", "random", 1, 0.05, dimensions=16),
        )
        return [graph, f"{bane:.1f}", f"{vgae:.1f}"]

    note = "AUC on one random 85/5/10 split. VGAE has its own paper's 16 dimensions."
    return section(
        "Figure 4: BANE against VGAE",
        note,
        ["Graph", "BANE", "VGAE"],
        map(row, jobs.graphs(FIRST_GRAPHS)),
    )


def figure_5(jobs: Jobs) -> str:
    sizes = [1000, 10_000, 100_000] + [1_000_000] * (not jobs.quick)
    lines = {
        f"{d} dimensions": [jobs.search_speedup(nodes, d) for nodes in sizes] for d in (100, 200)
    }
    panel = Panel("speed-up over floats", "nodes", [f"{size:,}" for size in sizes], lines)
    return _figure(
        jobs, 5, "ternary search", "Exact top-10 search for 256 queries, on random codes.", [panel]
    )


def figure_6(jobs: Jobs) -> str:
    sizes = range(20, 201, 90 if jobs.quick else 20)
    weights = {graph: jobs.hop_weights(graph, r=1.6) for graph in jobs.graphs(["citeseer"])}
    panels = [
        _by_graph(
            jobs, "AUC", sizes, lambda g, d: jobs.links(g, "lqanr", "connected", 1, dimensions=d)
        ),
        Panel("hop weights, r = 1.6", "hop", range(6), weights),
    ]
    return _figure(
        jobs, 6, "LQANR's length and hop weights", "AUC is on one connected split.", panels
    )
