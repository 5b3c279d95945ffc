"""The hierarchical model beside GraphSAGE: accuracy, codes, time to train, and scale."""

import subprocess
import sys
from functools import partial
from unittest import mock

import numpy as np
from common import header, load, row, run, timed

import nodebits as nb
from nodebits.evaluation.metrics import f1_scores, svm_predictions, unit_columns
from nodebits.features import rings
from nodebits.reproduce.jobs import supervised_score, supervised_split

SCALE = """
import sys, time, nodebits as nb, torch
graph = nb.datasets.planted(int(sys.argv[1]))
start = time.perf_counter()
model = nb.HierarchicalClassifier(epochs=1).fit(graph)
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.perf_counter() - start, int(peak.split()[1]) / 1e6, 100 * model.history_[0]["micro_f1"])
"""


TOGETHER = """
import sys, time, nodebits as nb
graph = nb.datasets.planted(4000)
nb.HierarchicalClassifier(epochs=1).fit(nb.datasets.planted(200, groups=2))
print("ready", flush=True)
sys.stdin.readline()
start = time.perf_counter()
nb.HierarchicalClassifier(epochs=5).fit(graph)
print(time.perf_counter() - start)
"""


def code_scores(model, name, seed):
    """A linear SVM on the training nodes' floats and bits, scored on the test nodes."""
    graph, (train, _, test) = load(name), supervised_split(name, seed)
    for binary in (False, True):
        values = unit_columns(model.transform(graph, binary))
        predicted = svm_predictions(
            values[train[:10_000]], graph.labels[train[:10_000]], values[test]
        )
        yield 100 * f1_scores(graph.labels[test], predicted)["micro_f1"]


def accuracy(names=("cora", "citeseer", "pubmed", "amazon_photo")):
    header(
        "Graph",
        "Hierarchical",
        "GraphSAGE",
        "Its floats",
        "Its bits",
        "Seconds",
        "GraphSAGE's",
        "To its best",
    )
    for name in names:
        results = []
        for seed in range(5):
            ours, peer = (
                nb.HierarchicalClassifier(random_state=seed),
                nb.baselines.GraphSAGE(random_state=seed),
            )
            scores = [supervised_score(model, name, seed) for model in (ours, peer)]
            best = max(peer.history_, key=lambda epoch: epoch["micro_f1"])
            equal = next(
                (e["seconds"] for e in ours.history_ if e["micro_f1"] >= best["micro_f1"]), np.nan
            )
            seconds = [model.history_[-1]["seconds"] for model in (ours, peer)]
            results.append(
                [*scores, *code_scores(ours, name, seed), *seconds, equal, best["seconds"]]
            )
        *means, equal, best = np.mean(results, axis=0)
        row(
            name,
            *means,
            "not always reached" if np.isnan(equal) else f"{equal:.1f} s against {best:.1f} s",
        )


def ppi():
    header("PPI, unseen graphs", "Micro-F1", "Epochs", "Seconds", "Its floats", "Its bits")
    for hidden, epochs in ((128, 60), (512, 20)):
        model = nb.HierarchicalClassifier(hidden=hidden, epochs=epochs)
        score = supervised_score(model, "ppi", 0)
        codes = code_scores(model, "ppi", 0) if hidden == 128 else ("", "")
        row(f"width {hidden}", score, len(model.history_), model.history_[-1]["seconds"], *codes)


def bound():
    """What the bound on work changes, on graphs that are small enough to be exact."""
    header(
        "Graph",
        *(f"Ring {k} members at that distance, %" for k in range(1, 5)),
        "Micro-F1, exact",
        "Bounded",
    )
    for name in ("cora", "amazon_photo"):
        adjacency, centres = load(name).adjacency, np.arange(0, load(name).node_count, 20)
        exact = rings.RingSampler(4, 10**5, rings.EXACT_RING_EDGES, True, 0).rings(
            adjacency, centres
        )[0]
        bounded = rings.RingSampler(
            4, rings.BOUNDED_SAMPLES, rings.BOUNDED_RING_EDGES, True, 0
        ).rings(adjacency, centres)[0]
        right, whole = (
            m.sum(axis=1).reshape(-1, 4).sum(axis=0) for m in (bounded * (exact > 0), bounded)
        )
        scores = []
        for work in (2**40, 0):
            with mock.patch.multiple(rings, _EXACT_WORK=work, _EXACT_WORK_A_NODE=0):
                scores.append(supervised_score(nb.HierarchicalClassifier(), name, 0))
        row(name, *(100 * right / whole).astype(float), *scores)


def speed():
    header("20,000 planted nodes", "Seconds", "Micro-F1", "GraphSAGE's seconds", "Its micro-F1")
    graph, methods = (
        nb.datasets.planted(20_000),
        (nb.HierarchicalClassifier, nb.baselines.GraphSAGE),
    )
    for method in methods:
        method(epochs=1).fit(nb.datasets.planted(200, groups=2))
    for title, settings in (("Until they stop", {}), ("3 epochs", {"epochs": 3})):
        fits = [timed(partial(method(**settings).fit, graph), 1) for method in methods]
        row(title, *(x for seconds, m in fits for x in (seconds, 100 * m.scores_["accuracy"])))


def together():
    header("Runs at once", "Seconds for 5 epochs of 4,000 nodes")
    for count in (1, 2):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        runs = [subprocess.Popen([sys.executable, "-c", TOGETHER], **pipes) for _ in range(count)]
        for process in runs:
            process.stdout.readline()
        for process in runs:
            process.stdin.close()
        row(count, max(float(process.stdout.read()) for process in runs))


def scale():
    header("Planted nodes", "Seconds for rings and one epoch", "Peak GB", "Validation micro-F1")
    for nodes in (100_000, 300_000, 1_000_000):
        row(
            f"{nodes:,}",
            *map(float, subprocess.check_output([sys.executable, "-c", SCALE, str(nodes)]).split()),
        )


if __name__ == "__main__":
    run(accuracy, ppi, bound, speed, together, scale)
