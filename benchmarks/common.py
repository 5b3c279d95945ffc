"""Graphs, timing and tables for the benchmarks. docs/figures.md holds their results."""

import argparse
import functools
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

import nodebits as nb
from nodebits.graph.table import Table

NODEBITS = [Path(sys.executable).with_name("nodebits")]
EIGHT = ["cora", "citeseer", "wiki", "blogcatalog", "pubmed", "amazon_photo", "facebook", "actor"]
TEN = [*EIGHT, "wordnet", "dblp_areas"]


def files(name):
    return Path(os.environ["NODEBITS_DATA"]) / "files" / name


@functools.cache
def load(name):
    if name == "facebook":
        tables = [files("facebook/facebook.json"), files("facebook/facebook_target.csv")]
        return nb.read_graph(files("facebook/facebook_edges.csv"), tables, label="page_type")
    if name == "air_routes":
        edges, nodes = (
            files(f"air_routes/air-routes-latest-{part}.csv") for part in ("edges", "nodes")
        )
        return nb.read_graph(
            edges, nodes, name="code", edge_filter="label=route", node_filter="type=airport"
        )
    if name == "dblp":
        return nb.read_graph(files("dblp_titles/dblp.zip"))
    if name == "wordnet":
        tables = files("wordnet/relations.csv.gz"), files("wordnet/synsets.csv.gz")
        return nb.read_graph(*tables, label="topic", name="name")
    if name == "dblp_areas":
        return dblp_areas()
    if name == "polblogs":
        return nb.read_graph(files("graph_files/polblogs.gml"), label="value")
    if name == "texas":
        return nb.read_graph(files("linqs/texas.cites"), files("linqs/texas.content"))
    if name in ("tolokers", "minesweeper"):
        folder = Path(os.environ["NODEBITS_DATA"]) / "labelled" / name
        return nb.read_graph(folder / "edges.parquet", folder / "nodes.parquet", label="label")
    if name == "asoiaf":
        return nb.read_graph(
            *(files(f"gephi/asoiaf-all-{part}.csv") for part in ("edges", "nodes"))
        )
    return nb.datasets.load(name)


def dblp_areas():
    """Authors, papers and venues as nodes of one kind. Papers have titles, and authors labels."""
    wrote, papers, authors = (
        pd.read_csv(files(f"dblp_areas/{name}.csv"), dtype=str)
        for name in ("wrote", "papers", "authors")
    )
    edges = {
        "source": "p" + pd.concat([wrote.paper_id, papers.paper_id]),
        "target": pd.concat(["a" + wrote.author_id, "v" + papers.venue_id]),
    }
    nodes = [
        pd.DataFrame({"id": "p" + papers.paper_id, "title": papers.title}),
        pd.DataFrame({"id": "a" + authors.author_id, "area": authors.area}),
    ]
    edges = pd.DataFrame({end: ids.to_numpy() for end, ids in edges.items()})
    return nb.read_graph(edges, pd.concat(nodes, ignore_index=True), label="area")


def with_unrelated(graph, count, categories=False, seed=0):
    """A graph's edges, with random number or category columns in place of its features."""
    rng, nodes, columns = np.random.default_rng(seed), graph.node_count, {}
    for place in range(count):
        values = rng.standard_normal(nodes)
        if categories:
            values = rng.choice(list("abcdefghijkl"[: rng.integers(2, 13)]), nodes).astype(object)
        columns[f"c{place}"] = values
    return graph.replace(features=Table(columns))


def small_groups(nodes, skewed=False, features=0):
    """Groups of 50, and five edges a node of which 70% stay in a group.

    With ``skewed``, a node's chance of being an edge's end follows a Pareto law of index 2.
    """
    graph = nb.datasets.planted(nodes, 5 * nodes, features, nodes // 50)
    if not skewed:
        return graph
    rng, members = np.random.default_rng(0), np.argsort(graph.labels, kind="stable")
    totals = np.cumsum([0, *(1 + rng.pareto(2, nodes))])
    sources = np.searchsorted(totals, np.sort(rng.random(5 * nodes)) * totals[-1]) - 1
    inside, first = rng.random(len(sources)) < 0.7, sources // 50 * 50
    low, high = totals[np.where(inside, first, 0)], totals[np.where(inside, first + 50, nodes)]
    targets = np.searchsorted(totals, rng.uniform(low, high)) - 1
    edges = sp.coo_array(
        (np.ones(len(sources)), (members[sources], members[targets])), (nodes,) * 2
    )
    return graph.replace(adjacency=nb.Graph(edges.tocsr().sign()).adjacency)


def timed(action, repeats=3):
    """The shortest time, and the last result."""
    best = float("inf")
    for _ in range(repeats):
        time.sleep(0.2)  # lets a peer's spinning threads go to sleep
        start = time.perf_counter()
        result = action()
        best = min(best, time.perf_counter() - start)
    return best, result


def measured(command):
    """A process's seconds, and its peak MB of resident memory that cannot be paged out."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"RssAnon:\s+(\d+)", status))])
            time.sleep(min((time.perf_counter() - start) / 100, 0.05))  # looking takes CPU too
        log.seek(0)
        assert process.returncode == 0, log.read()
    return time.perf_counter() - start, peak * 1024 / 1e6


def micro_f1(codes, labels, share=0.1, repeats=10, seed=0):
    return 100 * nb.evaluation.classification(codes, labels, share, repeats, seed).mean("micro_f1")


def header(*titles):
    print()
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells):
    shown = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(shown)} |", flush=True)


def versus(ours, peer, unit="s"):
    return f"{ours:.3g} {unit}", f"{peer:.3g} {unit}", f"{peer / ours:.1f}x"


def run(*sections):
    """Run the sections named on the command line, or all."""
    by_name = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser()
    parser.add_argument("sections", nargs="*", help=", ".join(by_name))
    for name in parser.parse_args().sections or by_name:
        by_name[name]()
