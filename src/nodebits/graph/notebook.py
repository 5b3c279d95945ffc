"""Small HTML tables, which is how a notebook shows graphs, codes and results."""

import html
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from nodebits.graph.directory import Directory
from nodebits.graph.ids import as_text, is_blank

if TYPE_CHECKING:
    from nodebits.graph.core import Graph

SHOWN_NODES, SHOWN_RESULTS = 5, 20
_SHOWN_FEATURES, _LONGEST_CELL = 8, 120


def html_table(caption: str, columns: Mapping[str, np.ndarray], total: int) -> str:
    """``columns`` hold the first of ``total`` rows."""
    rows = [_row("td", cells) for cells in zip(*columns.values(), strict=True)]
    rest = f"<p>and {total - len(rows):,} more rows</p>" if total > len(rows) else ""
    # The classes keep Jupyter from reading dollar signs in users' text as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{html.escape(caption)}</p>'
        f"<table><thead>{_row('th', columns)}</thead><tbody>{''.join(rows)}</tbody></table>"
        f"{rest}</div>"
    )


def graph_table(graph: "Graph") -> str:
    """The first nodes, with their numbers of edges and their first single columns."""
    from nodebits.graph.table import Table, is_number, is_text

    first = np.arange(min(SHOWN_NODES, graph.node_count))
    columns = {"id": graph.ids[first], **Directory.of(graph).take(first).columns()}
    columns["edges out" if graph.directed else "edges"] = np.diff(graph.adjacency[first].indptr)
    if isinstance(graph.features, Table):
        given = graph.features.columns
        single = [n for n, c in given.items() if n not in columns and (is_number(c) or is_text(c))]
        columns |= {name: given[name][first] for name in single[:_SHOWN_FEATURES]}
    return html_table(repr(graph), columns, graph.node_count)


def _row(tag: str, cells: Iterable[object]) -> str:
    texts = (html.escape(_cell_text(cell)) for cell in cells)
    return "<tr>" + "".join(f'<{tag} dir="auto">{text}</{tag}>' for text in texts) + "</tr>"


def _cell_text(value: object) -> str:
    if is_blank(value):
        return ""
    is_fraction = isinstance(value, float | np.floating) and not float(value).is_integer()
    text = f"{value:.6g}" if is_fraction else as_text(value)
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 1] + "…"
