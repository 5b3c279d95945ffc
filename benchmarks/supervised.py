"""The hierarchical model beside GraphSAGE: accuracy, codes, time to train, and scale."""

import subprocess
import sys

import numpy as np
from common import header, load, row, run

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
        scores, usual = [], rings._EXACT_WORK
        for rings._EXACT_WORK in (usual, 0):
            scores.append(supervised_score(nb.HierarchicalClassifier(), name, 0))
        rings._EXACT_WORK = usual
        row(name, *(100 * right / whole).astype(float), *scores)


def scale():
    header("Planted nodes", "Seconds for rings and one epoch", "Peak GB", "Validation micro-F1")
    for nodes in (100_000, 300_000, 1_000_000):
        row(
            f"{nodes:,}",
            *map(float, subprocess.check_output([sys.executable, "-c", SCALE, str(nodes)]).split()),
        )


if __name__ == "__main__":
    run(accuracy, ppi, bound, scale)
