"""One offline HTML page that shows any node of a model, its results and why they match."""

import html

import numpy as np

from nodebits.codes.embedding import Embedding
from nodebits.errors import check_integer
from nodebits.io.atomic import replacing
from nodebits.models.base import Estimator
from nodebits.report.judging import judge
from nodebits.report.measures import charts
from nodebits.report.node_map import map_points, map_rows_of
from nodebits.report.page_contents import Contents
from nodebits.report.page_file import paragraphs, plotting_library, write_page
from nodebits.runtime.aliases import FilePath


def write_report(
    model: Estimator,
    path: FilePath,
    *,
    title: str = "nodebits report",
    why: bool = True,
    random_state: int = 0,
) -> list[str]:
    """Write the page, and return a few lines that say which of the model's data it carries.

    With ``why=False`` it carries no edges, words or values, and so shows no links or reasons.
    """
    plotly, searcher = plotting_library(), model.searcher()
    rng = np.random.default_rng(check_integer("The seed", random_state, 0))
    nodes, is_for_links = searcher.nodes, model.get_params().get("task") == "links"
    graph = None if nodes.kept_edges is None else nodes.graph
    contents, judgement = Contents.of(searcher, is_for_links, why, rng), judge(model, random_state)
    mapped = map_rows_of(contents.codes, rng)
    parts = contents.parts | {
        "mapRows": mapped.astype(np.int32),
        "mapPoints": map_points(contents.codes.take(mapped), random_state),
        "charts": charts(nodes.embedding, graph, rng),
    }
    markup = {
        "title": html.escape(title),
        "verdict": html.escape(judgement.sentence),
        "scores": "".join(comparison.table() for comparison in judgement.comparisons),
        "size": _size(nodes.embedding, len(contents.rows)),
        "task": "links" if is_for_links else "similarity",
        "map_advice": _map_advice(len(mapped), len(contents.rows), nodes.embedding),
        "about": paragraphs([*contents.describe(), *(c.method for c in judgement.comparisons)]),
        "summary": paragraphs(model.summary_),
        "plotly": plotly,
    }
    with replacing(path) as draft:
        write_page(draft, markup, parts)
    return contents.describe()


def _size(codes: Embedding, held: int) -> str:
    holds = "all of them" if held == len(codes) else f"only {held:,} of them"
    return (
        f"Each of the {len(codes):,} nodes has a code of {codes.bytes_per_node:,} bytes. "
        f"This page holds {holds}."
    )


def _map_advice(mapped: int, held: int, codes: Embedding) -> str:
    groups = "patches of one colour" if "labels" in codes.directory.stored else "separate clusters"
    advice = f"Close codes lie together, so look for {groups}. The gaps between them mean little."
    if mapped == held:
        return advice
    return f"{advice} The dots are a sample of {mapped:,}; any other node appears when chosen."
