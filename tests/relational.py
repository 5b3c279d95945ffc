"""What the tests of databases share."""

import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import pandas as pd

from nodebits.graph.relations import memberships

KITCHEN = Path(__file__).resolve().parent / "fixtures" / "kitchen.sqlite"


def sqlite_file(folder, script, name="test.sqlite"):
    with closing(sqlite3.connect(folder / name)) as store:
        store.executescript(script)
    return folder / name


def frames_of(path):
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as store:
        names = store.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {name: pd.read_sql(f'SELECT * FROM "{name}"', store) for (name,) in names}


def edges_by_relation(graph):
    """Pairs of ids, from the relation's first kind. Within a kind, an undirected pair ascends."""
    entries, found = graph.adjacency.tocoo(), defaultdict(set)
    ends = entries.row, entries.col
    masks = memberships(graph.relations, graph.relations, ends, graph.kinds, graph.directed)
    for relation, mask in zip(graph.relations, masks, strict=True):
        if relation.source_kind != relation.target_kind:
            mask = mask & (graph.kinds[entries.row] == relation.source_kind)
        elif not graph.directed:
            mask = mask & (entries.row < entries.col)
        found[relation.name] |= set(zip(*(graph.ids[e[mask]].tolist() for e in ends), strict=True))
    return dict(found)
