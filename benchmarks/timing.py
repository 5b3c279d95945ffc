"""Every feature, through the library and the command line, beside the fastest peer.

A case is a function of a number of nodes. It returns the library's call, the command's arguments
(or None), and the peers' calls by name. It runs at that size and at a twentieth of it.
"""

import os
import re
import shutil
import sys
from functools import partial
from pathlib import Path

import awkward
import numpy as np
import peers
import reference
from awkward import graph, graph_file, model, path
from common import NODEBITS, header, measured, row, run, timed
from sklearn.svm import LinearSVC

import nodebits as nb

OUT = ("-o", path("out.nb"))


def memory_in_use(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3


def best(action):
    """The shortest of up to five runs, in about a second."""
    first = timed(action, 1)[0]
    return first if first > 4 else min(first, timed(action, int(1 / (first + 0.25)) + 1)[0])


def table(title, cases):
    titles = ("Nodes", "Library, s", "MB", "Command, s", "MB", "Peer", "Ratio", "At 1/20", "Growth")
    header(title, *titles)
    for name, nodes, case in cases:
        if not re.search(os.environ.get("ONLY", ""), name):
            continue
        seconds, ratios = [], []
        for size in (nodes // 20, nodes):
            action, arguments, others = case(size)
            Path("/proc/self/clear_refs").write_text("5")  # resets the peak
            before = memory_in_use("VmRSS")
            seconds.append(best(action))
            peak = memory_in_use("VmHWM") - before
            fastest = min(((best(call), peer) for peer, call in others.items()), default=None)
            ratios.append(f"{fastest[0] / seconds[-1]:.2g}x" if fastest else "")
        whole, held = measured([*NODEBITS, *arguments]) if arguments else (None, None)
        command = (f"{whole:.2f}", round(held)) if arguments else ("", "")
        ours, peer = (f"{seconds[1]:.3g}", round(peak)), fastest[1] if fastest else ""
        row(
            name, f"{nodes:,}", *ours, *command, peer, *ratios[::-1], round(seconds[1] / seconds[0])
        )


def reading():
    def edges(name, nodes):
        file = awkward.edge_file(name, nodes)
        return partial(nb.read_graph, file), ("embed", file, *OUT), dict([peers.read_edges(file)])

    def nodes_of(name, nodes):
        files = awkward.node_file(name, nodes)
        arguments = ("embed", files[0], "--nodes", files[1], *OUT)
        return (
            partial(nb.read_graph, *files),
            arguments,
            {"pandas": partial(peers.read_nodes, *files)},
        )

    def frame(nodes):
        given = awkward.edge_frame(nodes).to_pandas()
        return partial(nb.read_graph, given), None, {"pandas": partial(peers.adjacency_of, given)}

    sizes = dict.fromkeys(("csv", "csv.gz", "txt", "parquet", "npz", "mtx", "mat"), 400_000)
    sizes |= {"adjlist": 40_000, "graphml": 10_000, "gml": 4000, "gexf": 10_000}
    files = {f"edges.{ending}": nodes for ending, nodes in sizes.items()}
    files |= {"weighted.csv": 400_000, "long-ids.csv": 200_000}
    tables = {"numbers.csv": 400_000, "numbers.parquet": 400_000, "wide.csv": 2000}
    tables |= dict.fromkeys(("mixed.csv", "vectors.parquet", "long.csv", "lists.json"), 200_000)
    table(
        "Reading",
        [(name, nodes, partial(edges, name)) for name, nodes in files.items()]
        + [("a pandas frame", 400_000, frame)]
        + [(name, nodes, partial(nodes_of, name)) for name, nodes in tables.items()],
    )


def fitting():
    def fit(method, shape, features, peer, nodes, task=None):
        source, settings = graph(shape, nodes, features), {"task": task} if task else {}
        estimator = nb.loading.method_class(method)(**settings)
        flags = ("--method", method, *(("--task", task) if task else ()), *OUT)
        others = {"SciPy": partial(peer, source.adjacency, source.features)} if peer else {}
        if features is None and method == "embedder":
            others = {"pycleora": peers.cleora(source.adjacency)}
        elif method == "deepwalk":
            from fitting import node2vec

            others = {"fastnode2vec": partial(node2vec, source.adjacency, None)}
        return (
            partial(estimator.fit, source),
            ("embed", graph_file(shape, nodes, features), *flags),
            others,
        )

    def train(nodes):
        source, file = graph("skewed", nodes), graph_file("skewed", nodes)
        ours, peer = nb.HierarchicalClassifier(epochs=3), nb.baselines.GraphSAGE(epochs=3)
        arguments = ("train", file, "--set", "epochs=3", *OUT)
        return partial(ours.fit, source), arguments, {"PyG GraphSAGE": partial(peer.fit, source)}

    def transform(nodes):
        (fitted, file), source = model(nodes), graph("skewed", nodes)
        arguments = ("encode", file, graph_file("skewed", nodes), "-o", path("out.npy"))
        peer = partial(reference.sketch_bane, source.adjacency, source.features)
        return partial(fitted.transform, source), arguments, {"SciPy": peer}

    def extend(nodes):
        (_, file), part = model(nodes), graph("star", 100)
        grown, firsts = nb.load(file), iter(range(nodes, 2 * nodes, 99))

        def add():
            grown.extend(part.replace(ids=np.r_[0, np.arange(99) + next(firsts)]))

        return add, ("update", file, graph_file("star", 100), *OUT), {}

    import nodebits.api  # noqa: F401

    sketch, bane = reference.sketch_bane, partial(reference.bane, reduce_first=True)
    shapes = ("skewed", "star", "path")
    cases = [(f"Embedder, {s}", 400_000, ("embedder", s, "dense", sketch)) for s in shapes]
    cases += [
        ("Embedder, 4,096 dense features", 20_000, ("embedder", "skewed", "wide", sketch)),
        ("Embedder, 1M sparse features", 200_000, ("embedder", "skewed", "sparse", sketch)),
        ("Embedder, no features", 400_000, ("embedder", "skewed", None, None)),
        ("BANE", 40_000, ("bane", "skewed", "dense", bane)),
        ("LQANR", 100_000, ("lqanr", "skewed", "dense", reference.lqanr)),
        ("SketchBANE", 400_000, ("sketchbane", "skewed", "dense", sketch)),
        ("DeepWalk", 2000, ("deepwalk", "skewed", None, None)),
    ]
    cases += [(m, 40_000, (m.lower(), "skewed", "dense", None)) for m in ("TADW", "HSCA", "LANE")]
    cases += [("VGAE", 4000, ("vgae", "skewed", "dense", None))]
    links = partial(fit, "embedder", "skewed", "dense", None, task="links")
    table(
        "Fitting",
        [(name, nodes, partial(fit, *settings)) for name, nodes, settings in cases]
        + [("Embedder, links", 400_000, links), ("Hierarchical, 3 epochs", 20_000, train)]
        + [("transform", 400_000, transform), ("extend by 99 nodes", 400_000, extend)],
    )


def searching():
    def in_turn(call):
        return lambda: [call() for _ in range(20)]

    def nearest(queries, k, nodes, *method, **settings):
        fitted, file = model(nodes, *method, **settings)
        codes, count = fitted.embedding_, queries or nodes
        flags = {1: (0,), None: ("--all", "-o", path("out.csv"))}.get(queries)
        arguments = flags and ("neighbors", file, *flags, "-k", k)
        search, others = (
            partial(codes.neighbors, codes.ids[:count], k),
            peers.nearest(codes, count, k + 1),
        )
        if queries == 1:
            search, others = in_turn(search), {name: in_turn(call) for name, call in others.items()}
        return search, arguments, others

    def duplicates(nodes):
        codes = model(nodes)[0].embedding_
        codes = nb.Embedding.from_packed(codes.packed[np.arange(nodes) % 50])
        return partial(codes.neighbors, codes.ids[:1000]), None, peers.nearest(codes, 1000, 11)

    def allowed(nodes):
        fitted, file = model(nodes)
        codes, mask = fitted.embedding_, fitted.where("label=3")
        search = partial(codes.neighbors, codes.ids[:1000], allowed=mask)
        arguments = ("neighbors", file, 0, "--where", "label=3")
        return search, arguments, peers.nearest_allowed(codes, 1000, 11, mask)

    def radius(nodes):
        fitted, file = model(nodes)
        index, rows = peers.flat_index(codes := fitted.embedding_)
        peer = {"faiss": partial(index.range_search, rows[:1000], 37)}
        return partial(codes.within, rows[:1000], 36), ("neighbors", file, 0, "--radius", 36), peer

    def rerank(nodes):
        fitted, file = model(nodes)
        codes, arguments = fitted.embedding_, ("neighbors", file, 0, "--rerank", 100)
        return lambda: fitted.rerank(codes.neighbors(codes.ids[:1000], 100)), arguments, {}

    def links(nodes):
        fitted, file = model(nodes)
        others = peers.nearest(fitted.embedding_, 1000, 11)
        return partial(fitted.links, np.arange(1000)), ("links", file, 0), others

    def approximate(nodes):
        fitted = nb.Embedder().fit(nb.datasets.planted(nodes, features=48))
        fitted.save(file := path("planted.nb"))
        index = nb.ApproximateIndex(codes := fitted.embedding_)
        arguments = ("neighbors", file, "--all", "--approximate", "-o", path("out.parquet"))
        others = peers.inverted_file(codes, 10, index.probes_ / index.lists_)
        return lambda: nb.ApproximateIndex(codes).neighbors(), arguments, others

    table(
        "Searching",
        [
            ("one node 20 times", 10**6, partial(nearest, 1, 10)),
            ("1,000 nodes", 10**6, partial(nearest, 1000, 10)),
            ("one node 20 times, k = 10,000", 10**6, partial(nearest, 1, 10_000)),
            ("100 nodes, k = 10,000", 10**6, partial(nearest, 100, 10_000)),
            ("1,000 nodes, 50 distinct codes", 10**6, duplicates),
            ("1,000 nodes, a tenth allowed", 10**6, allowed),
            ("1,000 nodes, by radius", 10**6, radius),
            ("1,000 nodes, reranked", 10**6, rerank),
            ("1,000 nodes' links", 10**6, links),
            ("every node", 100_000, partial(nearest, None, 10)),
            ("every node, approximate", 400_000, approximate),
            ("1,000 nodes, ternary", 400_000, lambda n: nearest(1000, 10, n, nb.LQANR)),
            (
                "1,000 nodes, 15 levels",
                400_000,
                lambda n: nearest(1000, 10, n, nb.LQANR, levels=15),
            ),
            ("1,000 nodes, float", 400_000, partial(nearest, 1000, 10, binary=False)),
            ("one node 20 times, float", 400_000, partial(nearest, 1, 10, binary=False)),
        ],
    )


def writing():
    def export(name, nodes, **settings):
        (fitted, file), target = model(nodes, **settings), path(name)
        codes, others = fitted.embedding_, {}
        if target.suffix in (".csv", ".parquet"):
            others["Polars"] = partial(peers.write_frame, codes.columns, target)
        elif target.suffix == ".npy":
            others["NumPy"] = partial(peers.durably, lambda p: np.save(p, codes), target)
        return partial(nb.export, codes, target), ("export", file, "-o", target), others

    def results(name, nodes):
        from nodebits.io.table_writer import write_table

        rows = np.random.default_rng(0).integers(nodes, size=(nodes, 10))
        hits = nb.Hits(rows, (rows % 60).astype(np.int32), rows, np.arange(nodes))
        peer = {"Polars": partial(peers.write_frame, hits.columns, path(name))}
        return lambda: write_table(path(name), [hits.columns()]), None, peer

    def saving(nodes):
        return partial(model(nodes)[0].save, path("out.nb")), None, {}

    def loading(nodes):
        file = shutil.copy(model(nodes)[1], path("copy.nb"))
        return partial(nb.load, file), ("info", file), {}

    endings = ("csv", "parquet", "npy", "vec", "faiss", "copy")
    table(
        "Writing",
        [(f"codes.{e}", 400_000, partial(export, f"codes.{e}")) for e in endings]
        + [(f"floats.{e}", 100_000, partial(export, f"f.{e}", binary=False)) for e in endings[:2]]
        + [(f"neighbours.{e}", 400_000, partial(results, f"n.{e}")) for e in endings[:2]]
        + [("save", 400_000, saving), ("load, info", 400_000, loading)],
    )


def scoring():
    def evaluate(task, nodes):
        arguments = ("evaluate", graph_file("skewed", nodes), "--on", task)
        return (
            partial(nb.evaluation.evaluate, nb.Embedder(), graph("skewed", nodes), task),
            arguments,
            {},
        )

    def svm(nodes):
        codes, labels = model(nodes)[0].embedding_, np.nan_to_num(graph("skewed", nodes).labels)

        def peer():
            values = np.asarray(codes) / np.sqrt(nodes)
            for train in np.split(np.random.default_rng(0).permutation(nodes), 10)[:4]:
                LinearSVC(C=5).fit(values[train], labels[train]).score(values, labels)

        return (
            partial(nb.evaluation.classification, codes, labels, repeats=4),
            None,
            {"scikit-learn": peer},
        )

    def split(nodes):
        import torch
        from torch_geometric.data import Data
        from torch_geometric.transforms import RandomLinkSplit

        source = graph("skewed", nodes)
        ends = torch.tensor(np.array(source.adjacency.tocoo().coords, np.int64))
        peer = RandomLinkSplit(0, 0.1, is_undirected=True, add_negative_train_samples=False)
        others = {"PyG": lambda: peer(Data(edge_index=ends, num_nodes=nodes))}
        return partial(nb.evaluation.split_edges, source), None, others

    def classify(nodes):
        _, file = model(nodes)
        arguments = ("classify", file, "-o", path("out.csv"))
        return partial(nb.Predictor().fit, graph("skewed", nodes)), arguments, {}

    def report(nodes):
        from nodebits.report import write_report

        (fitted, file), page = model(nodes), path("out.html")
        return (
            partial(write_report, fitted, page),
            ("report", file, "-o", page),
            {},
        )

    table(
        "Scoring",
        [(f"evaluate {task}", 200_000, partial(evaluate, task)) for task in nb.evaluation.TASKS]
        + [("classification", 100_000, svm), ("split_edges", 200_000, split)]
        + [("classify", 200_000, classify), ("report", 200_000, report)],
    )


def starting():
    def seconds(*command):
        measured(command)
        return min(measured(command)[0] for _ in range(7))

    base = seconds(sys.executable, "-c", "import numpy, scipy.sparse")
    header("Start-up", "Seconds", f"Against importing NumPy and SciPy, {base:.2f} s")
    commands = {"--help": ["--help"], "embed on Cora": ["embed", nb.datasets.fetch("cora"), *OUT]}
    for name, arguments in (commands | {"neighbors": ["neighbors", OUT[1], 0]}).items():
        row(name, f"{(taken := seconds(*NODEBITS, *arguments)):.2f}", f"{taken / base:.1f}x")


if __name__ == "__main__":
    from limits import limits

    run(reading, fitting, searching, writing, scoring, starting, limits)
