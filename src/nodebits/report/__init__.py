"""One self-contained HTML page about a model's codes."""

import html
import json
import os
from importlib import resources
from string import Template
from typing import Any

import numpy as np

from nodebits.codes.embedding import Embedding
from nodebits.errors import import_extra
from nodebits.graph.core import Graph
from nodebits.io.atomic import replacing
from nodebits.report import charts, measures
from nodebits.runtime.blocks import sample_rows

MAP_NODES = 3000


def write_report(
    path: str | os.PathLike[str],
    codes: Embedding,
    graph: Graph | None = None,
    title: str = "nodebits report",
    notes: list[str] | None = None,
    random_state: int = 0,
) -> None:
    """A map, the codes' balance and duplicates and, given the graph, link distances and scores."""
    plotly = import_extra("plotly.offline", "plot")
    rng = np.random.default_rng(random_state)
    rows = sample_rows(len(codes), MAP_NODES, rng)
    labels = measures.label_texts(graph, len(codes))
    hits = codes.neighbors(codes.ids[rows], 10)
    shown = np.concatenate([rows, np.setdiff1d(hits.rows, rows)])
    place = dict(zip(shown.tolist(), range(len(shown)), strict=True))
    names = (
        [None] * len(shown) if graph is None or graph.names is None else graph.names[shown].tolist()
    )
    ids, points = (
        list(map(str, codes.ids[shown].tolist())),
        measures.map_points(codes.take(rows), random_state),
    )
    sharing = codes.sharing()
    figures = {
        "map": charts.node_map(
            points, labels[rows], [name or node for name, node in zip(names, ids, strict=True)]
        ),
        "balance": charts.balance(codes, rng),
        "duplicates": charts.duplicates(sharing),
    }
    if graph is not None and graph.edge_count:
        figures["distances"] = charts.distances(*measures.pair_distances(codes, graph, rng))
    data = {
        "figures": {name: json.loads(figure.to_json()) for name, figure in figures.items()},
        "ids": ids,
        "names": names,
        "labels": labels[shown].tolist(),
        "points": points.round(2).tolist(),
        "neighbours": [[place[row] for row in found] for found in hits.rows.tolist()],
        "distances": np.round(hits.distances.astype(float), 4).tolist(),
    }
    facts = [
        f"{len(codes):,} nodes, as {codes.kind} codes of {codes.dimensions} dimensions "
        f"({codes.bytes_per_node} bytes). {round((1 / sharing).sum()):,} codes are distinct.",
        *(notes or []),
    ]
    if len(rows) < len(codes):
        facts.append(
            f"The map and the search box cover a random sample of {len(rows):,} nodes. "
            "Their neighbours come from the whole graph."
        )
    scores = [] if graph is None else measures.scores(codes, graph, random_state)
    page = Template(resources.files(__name__).joinpath("page.html").read_text("utf-8")).substitute(
        title=html.escape(title),
        facts=_items(facts),
        scores=f"<h2>Scores</h2><ul>{_items(scores)}</ul>" if scores else "",
        data=_script_safe(data),
        plotly=plotly.get_plotlyjs(),
        script=resources.files(__name__).joinpath("page.js").read_text("utf-8"),
    )
    with replacing(path) as draft:
        draft.write_text(page, "utf-8")


def _items(lines: list[str]) -> str:
    return "".join(f"<li>{html.escape(line)}</li>" for line in lines)


def _script_safe(data: Any) -> str:
    """JSON that cannot end the script element around it."""
    return json.dumps(data).replace("<", "\\u003c")
