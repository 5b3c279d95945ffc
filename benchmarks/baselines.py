"""Walk generation beside fastnode2vec, the factorising baselines' memory, and VGAE's AUC."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.sparse as sp
from common import header, load, micro_f1, row, run, timed, versus
from fitting import node2vec

import nodebits as nb
from nodebits.baselines.walks import Walker

MEMORY = """
import sys, time, nodebits as nb
graph = nb.datasets.planted(100_000)
start = time.perf_counter()
getattr(nb.baselines, sys.argv[1])().fit(graph)
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.perf_counter() - start, int(peak.split()[1]) / 1e6)
"""


def compare_walks(name, adjacency, p, q):
    import fastnode2vec
    from fastnode2vec.graph import _random_walk

    edges = list(zip(*(end.tolist() for end in sp.triu(adjacency).coords), strict=True))
    peer = fastnode2vec.Graph(edges, directed=False, weighted=False, verbose=False)
    starts, walker = np.arange(len(peer.node_names)), Walker(adjacency, 80, p, q)

    def peer_walks(part):  # its kernel alone, which frees the GIL, without the names that it adds
        return [
            _random_walk(peer.indptr, peer.indices, 80, float(p), float(q), start) for start in part
        ]

    with ThreadPoolExecutor(2) as pool:
        ways = (
            lambda: peer_walks(starts),
            lambda: list(pool.map(peer_walks, np.array_split(starts, 2))),
        )
        theirs = min(timed(way, 2)[0] for way in ways)
    row(name, f"{p}, {q}", *versus(timed(lambda: walker.walks(starts, 0))[0], theirs))


def walks():
    header("One walk of 80 steps a node", "p, q", "nodebits", "fastnode2vec", "Ratio")
    for name, graph in (
        ("facebook", load("facebook")),
        ("planted 100k", nb.datasets.planted(100_000, features=0)),
    ):
        for p, q in ((1, 1), (1, 0.5), (0.5, 2)):
            compare_walks(name, graph.adjacency, p, q)


def independent():
    """Where our node2vec is under the paper's, does another implementation do better?"""
    header(
        "Micro-F1 at 50%, 128 dimensions",
        "Our DeepWalk",
        "fastnode2vec",
        "Embedder without features",
    )
    for name in ("citeseer", "blogcatalog"):
        graph = load(name).replace(features=None)
        codes = (
            nb.baselines.DeepWalk().fit_transform(graph),
            node2vec(graph.adjacency, None),
            nb.Embedder().fit_transform(graph),
        )
        row(name, *(micro_f1(values, graph.labels, 0.5) for values in codes))


def memory():
    header("Planted 100k", "Seconds", "Peak GB of the process")
    for name in ("TADW", "HSCA", "LANE"):
        row(
            name, *map(float, subprocess.check_output([sys.executable, "-c", MEMORY, name]).split())
        )


def vgae():
    result = nb.evaluation.link_prediction(
        nb.baselines.VGAE(), load("cora"), repeats=5, validation_share=0.05
    )
    header("Cora, 85/5/10, 5 splits", "AUC", "Spread")
    row("VGAE", 100 * result.mean("auc"), 100 * result.spread("auc"))


if __name__ == "__main__":
    run(walks, independent, memory, vgae)
