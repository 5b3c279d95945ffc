"""The report's Plotly figures. Plotly renders some HTML, so users' text is escaped first."""

import html
from collections import Counter
from typing import Any

import numpy as np

from nodebits.codes.embedding import Embedding
from nodebits.runtime.blocks import sample_rows

_MOST_COLOURS = 20
_GREY = "#b8bcc2"


def _figure(traces: list[dict[str, Any]], title: str, x: str, y: str, **layout: Any) -> Any:
    from plotly import graph_objects

    usual = {
        "template": "simple_white",
        "height": 300,
        "margin": {"l": 55, "r": 10, "t": 40, "b": 45},
    }
    titles = {"title": {"text": title, "font": {"size": 15}}, "xaxis_title": x, "yaxis_title": y}
    return graph_objects.Figure(traces).update_layout(**usual | titles | layout)


def node_map(points: np.ndarray, labels: np.ndarray, titles: list[str]) -> Any:
    from plotly.colors import qualitative

    common = [label for label, _ in Counter(labels).most_common() if label is not None]
    coloured = sorted(common[:_MOST_COLOURS])
    palette = qualitative.D3 if len(coloured) <= 7 else qualitative.Dark24
    groups = [
        (name, labels == name, colour) for name, colour in zip(coloured, palette, strict=False)
    ]
    rest = np.array([label not in coloured for label in labels])
    groups.insert(0, ("other or none", rest, _GREY if coloured else palette[0]))
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": html.escape(name, quote=False),
            "x": points[mask, 0].round(2).tolist(),
            "y": points[mask, 1].round(2).tolist(),
            "customdata": np.flatnonzero(mask).tolist(),
            "text": [html.escape(titles[row], quote=False) for row in np.flatnonzero(mask)],
            "hoverinfo": "text",
            "marker": {"size": 5 if len(points) > 500 else 9, "color": colour, "opacity": 0.8},
        }
        for name, mask, colour in groups
        if mask.any()
    ]
    hidden = {"xaxis_visible": False, "yaxis_visible": False, "showlegend": bool(coloured)}
    return _figure(
        traces, "Map of the codes (t-SNE)", "", "", height=560, hovermode="closest", **hidden
    )


def balance(codes: Embedding, rng: np.random.Generator) -> Any:
    shares = (np.asarray(codes.take(sample_rows(len(codes), 50_000, rng))) > 0).mean(axis=0)
    bars = {"type": "bar", "y": shares.round(3).tolist()}
    return _figure(
        [bars], "Bit balance", "dimension", "share of positive values", yaxis_range=[0, 1]
    )


def duplicates(sharing: np.ndarray) -> Any:
    counts, _ = np.histogram(sharing, [1, 2, 3, 6, 11, 101, np.inf])
    bars = {"type": "bar", "x": ["1", "2", "3-5", "6-10", "11-100", "more"], "y": counts.tolist()}
    return _figure(
        [bars], "Duplicate codes", "nodes with the same code", "nodes", xaxis_type="category"
    )


def distances(linked: np.ndarray, random: np.ndarray) -> Any:
    both = np.concatenate([linked, random])
    whole = np.all(both == np.rint(both))
    width = max(np.ceil(np.ptp(both) / 40), 1) if whole else max(np.ptp(both) / 40, 1e-3)
    edges = both.min() - whole / 2 + width * np.arange(np.ptp(both) // width + 2)
    traces = [
        {
            "type": "bar",
            "name": name,
            "x": (edges[:-1] + width / 2).tolist(),
            "y": (np.histogram(values, edges)[0] / len(values)).tolist(),
            "opacity": 0.7,
        }
        for name, values in (("linked", linked), ("random", random))
    ]
    return _figure(
        traces, "Linked against random pairs", "distance", "share of pairs", barmode="overlay"
    )
