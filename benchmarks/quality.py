"""The default Embedder's accuracy, by the protocols in docs/evaluation.md."""

import functools
from pathlib import Path

import numpy as np
import reference
from common import EIGHT, header, load, micro_f1, row, run
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

import nodebits as nb
from nodebits.evaluation import evaluate, retrieval


def precision(codes, labels, repeats=3):
    return 100 * retrieval(codes, labels, repeats=repeats).mean("precision@10")


def with_mean(names, measure):
    rows = []
    for name in names:
        rows.append(measure(load(name)))
        row(name, *rows[-1])
    row("mean", *(f"{mean:.2f}" for mean in np.mean(rows, axis=0)))


def similarity():
    def measure(graph):
        both = [model.fit_transform(graph) for model in (nb.Embedder(), nb.BANE(128))]
        return [score(codes, graph.labels) for codes in both for score in (micro_f1, precision)]

    header("Graph", "Micro-F1", "Precision@10", "BANE micro-F1", "BANE precision@10")
    with_mean(EIGHT, measure)


def distinctness():
    def measure(graph):
        model = nb.Embedder().fit(graph)
        codes, ids = model.embedding_, graph.ids[:: max(graph.node_count // 2000, 1)]
        truth = model.vectors().neighbors(ids).rows
        found = codes.neighbors(ids), model.rerank(codes.neighbors(ids, 100))
        recalls = [(hits.rows[:, :, None] == truth[:, None]).any(axis=2).mean() for hits in found]
        return 100 * np.array(
            [np.mean(1 / codes.sharing()), np.mean(codes.sharing() > 10), *recalls]
        )

    header("Graph", "Distinct codes, %", "Shared with 10 or more, %", "Recall@10", "Reranking 100")
    with_mean([*EIGHT, "air_routes"], measure)


def links():
    def measure(graph):
        results = evaluate(
            {"links": nb.Embedder(task="links"), "similarity": nb.Embedder()}, graph, "links"
        )
        auc = {result.method: 100 * result.mean("auc") for result in results}
        return auc["links"], auc["similarity"], auc["Adamic-Adar"]

    header("Graph", 'AUC, task="links"', 'task="similarity"', "Adamic-Adar")
    with_mean(EIGHT, measure)


def only_new(graph, new):
    """The new nodes, their edges, and those edges' other ends."""
    edges, is_new = graph.adjacency.tocoo(), np.isin(np.arange(graph.node_count), new)
    edges.data = edges.data * (is_new[edges.row] | is_new[edges.col])
    part = graph.replace(adjacency=nb.Graph(edges).adjacency)
    return part.subgraph(graph.ids[is_new | (np.diff(part.adjacency.indptr) > 0)])


def new_nodes():
    def scores(graph, seed):
        order = np.random.default_rng(seed).permutation(graph.node_count)
        new, old = np.split(order, [graph.node_count // 5])
        model = nb.Embedder().fit(graph.subgraph(graph.ids[old]))
        before, refit = model.embedding_, nb.Embedder().fit_transform(graph)
        pairs = [
            (refit.take(old), refit),
            (before, model.transform(graph)),
            (before, model.extend(only_new(graph, new))),
        ]
        for training, codes in pairs:
            svm = LinearSVC(C=5 / graph.node_count).fit(np.asarray(training), graph.labels[old])
            yield 100 * svm.score(np.asarray(codes.select(graph.ids[new])), graph.labels[new])

    header("Graph", "Micro-F1 on the new 20%, refit", "transform", "extend")
    with_mean(
        EIGHT, lambda graph: np.mean([list(scores(graph, seed)) for seed in range(5)], axis=0)
    )


def lengths():
    """Also draws the README's plot."""
    from matplotlib.figure import Figure

    lines = {}

    @functools.cache
    def mean_scores(line, dimensions):
        scores = []
        for graph in map(load, EIGHT):
            model = (
                nb.BANE(dimensions)
                if line == "BANE"
                else nb.Embedder(dimensions, binary=line == "bits")
            )
            codes = model.fit_transform(graph)
            scores.append(
                [micro_f1(codes, graph.labels, repeats=2), precision(codes, graph.labels, 1)]
            )
        means = np.mean(scores, axis=0)
        lines.setdefault(line, {})[codes.bytes_per_node] = means[0]
        return "{:.1f} / {:.1f}".format(*means)

    header("Bits", "Bytes", "Binary", "Floats, same bytes", "Floats, same dimension", "BANE")
    for bits in (32, 64, 128, 256, 512):
        asked = [("bits", bits), ("floats", bits // 32), ("floats", bits), ("BANE", bits)]
        row(bits, bits // 8, *(mean_scores(*pair) for pair in asked))
    figure = Figure((6, 3.4), layout="constrained")
    axes = figure.subplots()
    for line, points in lines.items():
        title = "BANE, hops 4, gamma 0.7" if line == "BANE" else f"Embedder, {line}"
        axes.plot(*zip(*sorted(points.items()), strict=True), marker="o", label=title)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlabel="bytes per node", ylabel="mean micro-F1 on eight graphs, %")
    axes.legend()
    figure.savefig(Path(__file__).parents[1] / "docs" / "accuracy-per-byte.png", dpi=110)


def held_out():
    """Graphs that played no part in setting the Embedder's constants."""
    header("Graph", "Embedder", "BANE", "Peer")
    graph = load("dblp")
    linked = np.flatnonzero(np.diff(graph.adjacency.indptr))
    words = TfidfVectorizer().fit_transform(graph.features["text"])
    codes = [model.fit_transform(graph).take(linked) for model in (nb.Embedder(), nb.BANE(128))]
    row(
        "dblp, linked nodes; peer TF-IDF",
        *(micro_f1(c, graph.labels[linked]) for c in (*codes, words[linked])),
    )
    graph = load("ppi")
    sketch = nb.Embedding.from_packed(
        reference.sketch_bane(graph.adjacency, graph.features.toarray())
    )
    codes = [model.fit_transform(graph) for model in (nb.Embedder(), nb.BANE(128))]
    row("ppi; peer SketchBANE", *(micro_f1(c, graph.labels, repeats=1) for c in (*codes, sketch)))


if __name__ == "__main__":
    run(similarity, distinctness, links, new_nodes, lengths, held_out)
