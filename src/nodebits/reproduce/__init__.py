"""Regenerates the two papers' tables and figures, with the published numbers beside ours."""

from collections.abc import Sequence
from pathlib import Path

from nodebits.errors import check_choice
from nodebits.io.atomic import replacing
from nodebits.reproduce import figures
from nodebits.reproduce import paper_tables as tables
from nodebits.reproduce.jobs import Jobs
from nodebits.reproduce.published import FIRST_GRAPHS, SECOND_GRAPHS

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
_DIFFERENCES = """## Where we differ

- **Walk methods.** DeepWalk and node2vec are far under the published BlogCatalog scores, and
  node2vec is under its Citeseer score from 50% of the labels on. An independent implementation
  (fastnode2vec) scores as ours does on these files, so the gap is not in the walks. The paper
  gives no p and q. Their macro-F1 on Wiki, which has very small classes, is lower too.
- **BANE's AUC on Wiki** is under the published figure with Table 2's settings, and above it with
  those of the authors' link script.
- **TADW, HSCA and LANE** are often well above their published scores. TADW and HSCA here use
  TF-IDF, an exact optimum and a capped ridge.
- **The second paper's model does not beat GraphSAGE** on Cora or Citeseer, because GraphSAGE here
  is stronger than in that paper. The default `HierarchicalClassifier` closes that gap.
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
    sections += [] if parts or graphs or quick else [_DIFFERENCES]
    sections += [write(jobs) for name, write in PARTS.items() if name in parts or not parts]
    page = folder / "reproduction.md"
    with replacing(page) as draft:
        draft.write_text("\n".join(filter(None, sections)), "utf-8")
    return page
