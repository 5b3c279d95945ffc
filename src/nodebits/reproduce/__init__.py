"""Regenerates the two papers' tables and figures, with the published numbers beside ours."""

from collections.abc import Sequence
from pathlib import Path

from nodebits.errors import check_choice
from nodebits.reproduce import figures, tables
from nodebits.reproduce.jobs import Jobs
from nodebits.reproduce.published import FIRST_GRAPHS, SECOND_GRAPHS
from nodebits.storage.atomic import replacing

PARTS = {
    "table2": tables.table_2,
    "table3": tables.table_3,
    "table4": tables.table_4,
    "table5": tables.table_5,
    "table6": tables.table_6,
    "table7": tables.table_7,
    "figure2": figures.figure_2,
    "figure3": figures.figure_3,
    "figure4": figures.figure_4,
    "figure5": figures.figure_5,
    "figure6": figures.figure_6,
    "hierarchical": tables.hierarchical,
}
_INTRODUCTION = """# Reproducing the papers

`nodebits reproduce{flag}` wrote this page. It covers Tables 2 to 7 and Figures 2 to 6 of
"Discrete embedding for attributed graphs", and Table 2 of "Network embedding using hierarchical
feature aggregation". A cell reads **ours** (published), in percent. A cell in italics is more
than 2.5 points under the published figure. Classification is by a linear SVM over {splits}
random splits, and every embedding has 100 dimensions unless a figure varies that.
"""


def reproduce(
    folder: Path, parts: Sequence[str] = (), graphs: Sequence[str] = (), quick: bool = False
) -> Path:
    """Write ``reproduction.md`` and its figures. Finished runs in ``folder`` are not repeated."""
    for part in parts:
        check_choice("A part", part, tuple(PARTS))
    for graph in graphs:
        check_choice("A graph", graph, tuple(dict.fromkeys(FIRST_GRAPHS + SECOND_GRAPHS)))
    jobs = Jobs(folder, graphs, quick)
    sections = [_INTRODUCTION.format(flag=" --quick" * quick, splits=jobs.splits)]
    sections += [write(jobs) for name, write in PARTS.items() if name in parts or not parts]
    page = folder / "reproduction.md"
    with replacing(page) as draft:
        draft.write_text("\n".join(filter(None, sections)), "utf-8")
    return page
