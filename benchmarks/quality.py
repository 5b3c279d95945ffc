"""The default Embedder's accuracy, by the protocols in docs/evaluation.md."""

import numpy as np
import reference
from common import EIGHT, header, load, micro_f1, row, run
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

import nodebits as nb
from nodebits.evaluation import evaluate, retrieval


def precision(codes, labels):
    return 100 * retrieval(codes, labels).mean("precision@10")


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


def new_nodes():
    def scores(graph, seed):
        order = np.random.default_rng(seed).permutation(graph.node_count)
        new, old = np.split(order, [graph.node_count // 5])
        model = nb.Embedder().fit(graph.subgraph(graph.ids[old]))
        before, refit = model.embedding_, nb.Embedder().fit_transform(graph)
        pairs = [
            (refit.take(old), refit),
            (before, model.transform(graph)),
            (before, model.extend(graph)),
        ]
        for training, codes in pairs:
            svm = LinearSVC(C=5 / graph.node_count).fit(np.asarray(training), graph.labels[old])
            yield 100 * svm.score(np.asarray(codes.select(graph.ids[new])), graph.labels[new])

    header("Graph", "Micro-F1 on the new 20%, refit", "transform", "extend")
    with_mean(
        EIGHT, lambda graph: np.mean([list(scores(graph, seed)) for seed in range(5)], axis=0)
    )


def lengths():
    def mean_scores(**settings):
        scores = []
        for graph in map(load, EIGHT):
            codes = nb.Embedder(**settings).fit_transform(graph)
            scores.append(
                [micro_f1(codes, graph.labels, repeats=3), precision(codes, graph.labels)]
            )
        return "{:.1f} / {:.1f}".format(*np.mean(scores, axis=0))

    header("Bits", "Bytes", "Binary", "Floats of the same bytes", "Floats of the same dimension")
    for bits in (32, 64, 128, 256, 512):
        floats = (mean_scores(dimensions=size, binary=False) for size in (bits // 32, bits))
        row(bits, bits // 8, mean_scores(dimensions=bits), *floats)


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
