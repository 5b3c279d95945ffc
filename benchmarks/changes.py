"""What daily changes cost and lose, and how large a model is."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import NODEBITS, files, header, load, measured, micro_f1, row, run

import nodebits as nb

FOLDER = Path(os.environ.get("KEEP_MODELS_IN") or tempfile.mkdtemp())
"""Fitting 5M nodes takes longer than all else here, so the models can be kept between runs."""


def planted_model(nodes, text_ids):
    path = FOLDER / f"planted-{nodes}-{'text' if text_ids else 'numbers'}.nb"
    if not path.exists():
        graph = nb.datasets.planted(nodes, 5 * nodes, features=32)
        if text_ids:
            graph = graph.replace(ids=np.array([f"n{i}" for i in range(nodes)], object))
        nb.Embedder().fit(graph).save(path)
    return path


def cost():
    header("Ids", "Nodes", "Adding 1,000 edges, s", "Peak MB", "Written, % of the file")
    rng = np.random.default_rng()
    for text_ids in (False, True):
        for nodes in (50_000, 5_000_000):
            model, runs = planted_model(nodes, text_ids), []
            for _ in range(3):
                day = pd.DataFrame(
                    rng.integers(nodes, size=(1000, 2)), columns=["source", "target"]
                )
                ("n" + day.astype(str) if text_ids else day).to_csv(FOLDER / "day.csv", index=False)
                before = model.stat().st_size
                seconds, peak = measured([*NODEBITS, "update", model, FOLDER / "day.csv"])
                runs.append((seconds, peak, 100 * (model.stat().st_size / before - 1)))
            seconds, peak, share = min(runs)
            kind = "text" if text_ids else "numbers"
            row(kind, f"{nodes:,}", f"{seconds:.2f}", f"{peak:.0f}", f"{share:.2f}")


def size():
    graph = nb.datasets.planted(200_000, features=128)
    header("Task", "Model, bytes a node beside 8 an edge", "Serving file")
    for task in ("similarity", "links"):
        model, sizes = nb.Embedder(task=task).fit(graph), []
        for serving in (False, True):
            model.save(FOLDER / "size.nb", serving=serving)
            rest = (FOLDER / "size.nb").stat().st_size - 8 * graph.edge_count
            sizes.append(rest / graph.node_count)
        row(task, *sizes)


def recall_at_20(model, test):
    wanted = test.groupby("userId")["movieId"].apply(set)
    wanted = wanted[[f"user:{user}" in model.embedding_.ids for user in wanted.index]]
    found = model.links([f"user:{user}" for user in wanted.index], 20).ids
    pairs = zip(found, wanted, strict=True)
    return 100 * np.mean([len({f"movie:{m}" for m in w} & set(f)) / len(w) for f, w in pairs])


def movielens():
    """A random fifth of the ratings is the test. The latest tenth of the rest arrives by day."""
    ratings = pd.read_csv(next(files("movielens_small").glob("ratings*"))).sort_values("timestamp")
    is_test = np.random.default_rng(0).random(len(ratings)) < 0.2
    test, known = (ratings.loc[mask, ["userId", "movieId"]] for mask in (is_test, ~is_test))
    first = len(known) * 9 // 10
    model = nb.Embedder(task="links").fit(nb.read_graph(known[:first]))
    for day in np.array_split(np.arange(first, len(known)), 30):
        model.update(model.read(known.iloc[day]))
    refit = nb.Embedder(task="links").fit(nb.read_graph(known))
    active = test[test["userId"].isin(known["userId"][first:])]
    header("MovieLens, Recall@20", "After 30 updates", "A refit")
    for title, part in (("All users", test), ("Users in the updates", active)):
        row(title, recall_at_20(model, part), recall_at_20(refit, part))


def pubmed():
    """A random fifth of the nodes arrives in 30 updates, each with its edges to those before."""
    graph = load("pubmed")
    order = np.random.default_rng(0).permutation(graph.node_count)
    first = graph.node_count * 4 // 5
    model = nb.Embedder().fit(graph.subgraph(np.sort(order[:first])))
    for day in np.array_split(order[first:], 30):
        ends = np.intersect1d(graph.adjacency[day].indices, model.embedding_.ids)
        model.update(graph.subgraph(np.union1d(day, ends)))
    header("Pubmed, micro-F1", "After 30 updates", "After a refresh", "A refit")
    codes = [model.embedding_, model.refresh().embedding_, nb.Embedder().fit_transform(graph)]
    row("All nodes", *(micro_f1(c.select(graph.ids), graph.labels, repeats=3) for c in codes))


if __name__ == "__main__":
    run(cost, size, movielens, pubmed)
