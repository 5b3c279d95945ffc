"""Time to fit, beside plain NumPy and SciPy, fastnode2vec and pycleora."""

import tracemalloc
from functools import partial

import numpy as np
import reference
import scipy.sparse as sp
from common import header, load, micro_f1, row, run, timed, versus

import nodebits as nb

TITLES = ("nodebits", "Peer", "Ratio", "Micro-F1", "Peer's")


def matrix_graph(name):
    graph = nb.datasets.planted(100_000) if name == "planted 100k" else load(name)
    return (
        graph.replace(features=graph.features["features"].counts) if name == "facebook" else graph
    )


def compare(title, graph, model, peer, peer_repeats=2, splits=2):
    ours, codes = timed(partial(model.fit_transform, graph), 5)
    theirs, values = timed(partial(peer, graph.adjacency, graph.features), peer_repeats)
    values = nb.Embedding.from_packed(values) if values.dtype == np.uint8 else values
    row(
        title,
        *versus(ours, theirs),
        *(micro_f1(c, graph.labels, repeats=splits) for c in (codes, values)),
    )
    return ours


def bane():
    header("BANE", *TITLES)
    compare(
        "planted 100k",
        matrix_graph("planted 100k"),
        nb.BANE(),
        partial(reference.bane, reduce_first=True),
        1,
    )
    for name in ("blogcatalog", "facebook"):
        for first, title in ((False, "as published"), (True, "reducing first")):
            compare(
                f"{name}, peer {title}",
                matrix_graph(name),
                nb.BANE(),
                partial(reference.bane, reduce_first=first),
            )


def lqanr():
    header("LQANR", *TITLES)
    for name in ("pubmed", "planted 100k"):
        compare(name, matrix_graph(name), nb.LQANR(), reference.lqanr)


def million():
    graph, model = nb.datasets.planted(1_000_000), nb.Embedder()
    header("Embedder", *TITLES)
    refit = compare("planted 1M, peer SketchBANE", graph, model, reference.sketch_bane)
    size = graph.features.nbytes + sum(
        getattr(graph.adjacency, p).nbytes for p in ("data", "indices", "indptr")
    )
    tracemalloc.start()
    nb.Embedder().fit(graph)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"\nInput {size / 1e6:.0f} MB; peak on top of it {peak / 1e6:.0f} MB ({peak / size:.2f}x)."
    )

    rng, times = np.random.default_rng(0), []
    for batch in range(1, 6):
        ids = np.concatenate(
            [batch * 10**6 + np.arange(100), rng.choice(10**6, 2000, replace=False)]
        )
        edges = sp.coo_array(
            (np.ones(2000), (np.arange(2000) % 100, 100 + np.arange(2000))), (2100, 2100)
        )
        part = nb.Graph(edges, rng.standard_normal((2100, 128)), ids)
        times.append(timed(partial(model.extend, part), 1)[0])
    median = np.median(times)
    print(f"Adding 100 nodes: median {1e3 * median:.1f} ms, {median / refit:.2%} of a fit.")


def node2vec(adjacency, features):
    import fastnode2vec

    edges = list(zip(*(map(str, end) for end in sp.triu(adjacency).coords), strict=True))
    walks = fastnode2vec.Graph(edges, directed=False, weighted=False, verbose=False)
    model = fastnode2vec.Node2Vec(walks, dim=128, walk_length=80, window=10, workers=2)
    model.train(epochs=10, verbose=False)
    vectors = np.zeros((adjacency.shape[0], 128), np.float32)  # it knows no node without an edge
    vectors[list(map(int, model.wv.index_to_key))] = model.wv.vectors
    return vectors


def featureless():
    node2vec(sp.eye_array(9, k=1), None)  # compiles the peer's kernels
    header("No features, peer fastnode2vec", *TITLES)
    for name in ("cora", "facebook"):
        compare(name, load(name).replace(features=None), nb.Embedder(), node2vec, 1, 10)


def cleora():
    """The peer's time leaves out building its graph. Its vectors are 128 floats."""
    import peers

    header("No features, peer pycleora", *TITLES, "Precision@10", "Peer's")
    graphs = {f"planted {n:,}": nb.datasets.planted(n, 8 * n, 0) for n in (20_000, 400_000)}
    for name, graph in (graphs | {"facebook": load("facebook").replace(features=None)}).items():
        embed = peers.cleora(graph.adjacency)
        ours, codes = timed(partial(nb.Embedder().fit_transform, graph), 5)
        theirs, values = timed(embed, 3)
        vectors = np.zeros((graph.node_count, 128), np.float32)
        vectors[list(map(int, embed.args[0].entity_ids))] = values
        both, some = (codes, nb.Embedding(vectors)), slice(25_000)
        f1s = (micro_f1(c.take(some), graph.labels[some], repeats=1) for c in both)
        found = (nb.evaluation.retrieval(c, graph.labels, 10, 1, queries=1000) for c in both)
        row(name, *versus(ours, theirs), *f1s, *(100 * r.mean("precision@10") for r in found))


if __name__ == "__main__":
    run(bane, lqanr, million, featureless, cleora)
