"""The default Embedder's accuracy, by the protocols in docs/evaluation.md."""

import functools

import numpy as np
from common import EIGHT, TEN, header, load, micro_f1, row, run, small_groups, with_unrelated
from sklearn.svm import LinearSVC

import nodebits as nb
from nodebits.evaluation import evaluate, retrieval
from nodebits.graph.labels import labelled_rows


def precision(codes, labels, repeats=3):
    return 100 * retrieval(codes, labels, repeats=repeats).mean("precision@10")


def with_mean(names, measure):
    rows = []
    for name in names:
        rows.append(measure(load(name)))
        row(name, *rows[-1])
    row("mean", *(f"{mean:.2f}" for mean in np.mean(rows, axis=0)))


def both_scores(model, graph, rows=None, seed=0):
    """Micro-F1 is over five splits, or over two of at most 25,000 nodes in a large graph."""
    codes = model.fit_transform(graph)
    rows = labelled_rows(graph.labels) if rows is None else rows
    some = np.sort(np.random.default_rng(0).permutation(rows)[:25_000])
    f1 = micro_f1(
        codes.take(some), graph.labels[some], repeats=2 if len(some) > 10_000 else 5, seed=seed
    )
    return precision(codes.take(rows), graph.labels[rows], 1), f1


def beside_edges_alone(graph, rows=None, seed=0):
    graphs = graph, graph.replace(features=None)
    return [score for each in graphs for score in both_scores(nb.Embedder(), each, rows, seed)]


def similarity():
    header("Graph", "Precision@10", "Micro-F1", "Edges alone: precision@10", "Micro-F1")
    with_mean(TEN, beside_edges_alone)


def unrelated():
    """Precision@10 with random columns in place of the features, as a share of that with none."""
    counts = (1, 4, 16, 50)
    titles = [f"{count} {sort}" for sort in ("numbers", "categories") for count in counts]
    header("Graph", "Edges alone", *titles)
    for name in ("cora", "pubmed", "amazon_photo"):
        graph = load(name).replace(features=None)
        graphs = [with_unrelated(graph, n, sort) for sort in (False, True) for n in counts]
        alone, *others = (
            precision(nb.Embedder().fit_transform(each), graph.labels, 1)
            for each in (graph, *graphs)
        )
        row(name, alone, *(f"{score / alone:.0%}" for score in others))


def groups():
    header("1M nodes in 20,000 groups", "Precision@10 from edges", "With 16 weak features")
    for skewed in (False, True):
        graph = small_groups(1_000_000, skewed, features=16)
        both = (nb.Embedder().fit_transform(g) for g in (graph.replace(features=None), graph))
        scores = (retrieval(codes, graph.labels, repeats=1, queries=5000) for codes in both)
        row(
            "skewed degrees" if skewed else "even degrees",
            *(100 * s.mean("precision@10") for s in scores),
        )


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
            svm = LinearSVC(C=5 / graph.node_count)
            svm.fit(np.asarray(training)[:5000], graph.labels[old][:5000])
            yield 100 * svm.score(np.asarray(codes.select(graph.ids[new])), graph.labels[new])

    def measure(graph):
        seeds = range(2 if graph.node_count > 5000 else 8)
        graphs = graph, graph.replace(features=None)
        return np.hstack([np.mean([list(scores(g, s)) for s in seeds], axis=0) for g in graphs])

    header("Graph", "Refit", "transform", "extend", "Edges alone: refit", "transform", "extend")
    with_mean(EIGHT, measure)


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
    figure.savefig("accuracy-per-byte.png", dpi=110)


def held_out():
    """Graphs that played no part in the Embedder's design or constants."""
    header("Graph", "Precision@10", "Micro-F1", "Edges alone: precision@10", "Micro-F1")
    for name in ("dblp", "polblogs", "texas", "tolokers", "minesweeper"):
        graph = load(name)
        rows = labelled_rows(graph.labels)
        linked = rows[np.diff(graph.adjacency.indptr)[rows] > 0]
        # With seed 0, Minesweeper's first training set holds nothing but mines.
        row(name, *beside_edges_alone(graph, linked, seed=1))


if __name__ == "__main__":
    run(similarity, unrelated, groups, distinctness, links, new_nodes, lengths, held_out)
