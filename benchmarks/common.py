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

import nodebits as nb

NODEBITS = [Path(sys.executable).with_name("nodebits")]
EIGHT = ["cora", "citeseer", "wiki", "blogcatalog", "pubmed", "amazon_photo", "facebook", "actor"]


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
    return nb.datasets.load(name)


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


def micro_f1(codes, labels, share=0.1, repeats=10):
    return 100 * nb.evaluation.classification(codes, labels, share, repeats).mean("micro_f1")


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
