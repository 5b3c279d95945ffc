"""Recommendation: the real ``links`` beside implicit's ALS and the free baselines.

Sections: accuracy, peers, one_kind, auc, baskets, cold, speed, scaling, latency.
"""

import functools
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from common import EIGHT, header, load, row, run, timed, versus
from threadpoolctl import threadpool_limits

import nodebits as nb
from nodebits.evaluation.recommendation import RankingTest
from nodebits.graph.splits import edge_pairs, without_pairs
from nodebits.runtime.threads import thread_count

SETS = os.environ.get("NODEBITS_SETS", "gowalla citeulike movielens_small").split()
FIVE = os.environ.get("NODEBITS_GRAPHS", "cora wiki blogcatalog amazon_photo facebook").split()
ALS_SETTINGS = [(20, 5), (20, 20), (1, 20)]  # regularisation and confidence; validation chooses


def folder(name):
    return Path(os.environ["NODEBITS_DATA"]) / "interactions" / name


@functools.cache
def given_split(name, tags=False):
    """The training graph, and the test's pairs of (user, item) rows. Unseen items come last."""
    items = folder(name) / "items.parquet" if tags else None
    graph = nb.read_graph(folder(name) / "train.parquet", items)
    test = pd.read_parquet(folder(name) / "test.parquet")
    ends = np.column_stack([f"{kind}:" + test[kind].astype(str) for kind in ("user", "item")])
    unseen = sorted(set(ends.ravel()) - set(graph.ids))
    rows = pd.Index([*graph.ids, *unseen]).get_indexer(ends.ravel()).reshape(-1, 2)
    kinds = [node.partition(":")[0] for node in unseen]
    return graph, RankingTest.of(graph, rows, kinds, 20, 0)


@functools.cache
def fitted(name, tags=False):
    return nb.Embedder(task="links").fit(given_split(name, tags)[0])


def recall(test, lists):
    return 100 * test.scores(lists, False)[f"recall@{test.k}"]


def recalls(model, test, **options):
    ids = test.train.ids[test.seen]
    return [recall(test, model.links(ids, test.k, rerank=r, **options).rows) for r in (True, False)]


class Als:
    """implicit's ALS with 64 factors and 15 rounds, with BLAS on one thread as it asks."""

    def __init__(self, graph, regularization=20, alpha=5):
        from implicit.cpu.als import AlternatingLeastSquares

        self.users, self.items = (np.flatnonzero(graph.kinds == k) for k in ("user", "item"))
        self.matrix = sp.csr_matrix(graph.adjacency[self.users][:, self.items])
        with threadpool_limits(1, "blas"):
            self.model = AlternatingLeastSquares(
                64, regularization, alpha, iterations=15, num_threads=thread_count(), random_state=0
            )
            self.model.fit(self.matrix, show_progress=False)

    def lists(self, rows):
        users = np.searchsorted(self.users, rows)
        return self.items[self.model.recommend(users, self.matrix[users], N=20)[0]]


def tuned_als(graph):
    split = nb.evaluation.split_edges(graph, 0.1)
    test = RankingTest.of(split.train, split.test_edges, [], 20, 0)
    scores = [recall(test, Als(split.train, *pair).lists(test.seen)) for pair in ALS_SETTINGS]
    return Als(graph, *ALS_SETTINGS[np.argmax(scores)])


def accuracy():
    header("Recall@20", "Default", "Codes alone")
    for name, tags in [(name, False) for name in SETS] + [("citeulike", True)] * (
        "citeulike" in SETS
    ):
        row(name + ", with tags" * tags, *recalls(fitted(name, tags), given_split(name, tags)[1]))


def peers():
    header("Recall@20", "ALS", "Most popular", "Item-kNN")
    for name in SETS:
        graph, test = given_split(name)
        lists = [tuned_als(graph).lists(test.seen), *test.baselines().values()]
        row(name, *(recall(test, found) for found in lists))


def one_kind():
    """A random tenth of the edges is hidden. The two small graphs get three splits."""
    header("Recall@10", "Default", "Codes alone", "Resource allocation")
    table = []
    for name in FIVE:
        graph, scores = load(name), []
        for seed in range(3 if graph.edge_count < 20_000 else 1):
            split = nb.evaluation.split_edges(graph, 0.1, random_state=seed)
            test = RankingTest.of(split.train, split.test_edges, [], 10, seed)
            free = recall(test, test.baselines()["resource allocation"])
            scores.append([*recalls(nb.Embedder(task="links").fit(split.train), test), free])
        table.append(np.mean(scores, axis=0))
        row(name, *table[-1])
    row("mean", *np.mean(table, axis=0))


def auc():
    model = nb.Embedder(task="links")
    results = [nb.evaluation.link_prediction(model, load(name), repeats=1) for name in EIGHT]
    scores = [100 * result.mean("auc") for result in results]
    header("AUC", *EIGHT, "mean")
    row("codes", *scores, np.mean(scores))


def baskets():
    """1,000 users leave the training graph. Each brings three items, and the rest are sought."""
    header("Recall@20, baskets of three", "Default", "Codes alone", "Most popular", "Item-kNN")
    for name in SETS:
        graph, rng = given_split(name)[0], np.random.default_rng(0)
        users = np.flatnonzero((graph.kinds == "user") & (np.diff(graph.adjacency.indptr) > 5))
        users = np.sort(rng.choice(users, min(1000, len(users) // 4), replace=False))
        owned = [rng.permutation(graph.adjacency[[user]].indices) for user in users]
        pairs, sought = (
            np.array([(u, i) for u, own in zip(users, owned, strict=True) for i in own[first:]])
            for first in (0, 3)
        )
        model = nb.Embedder(task="links").fit(without_pairs(graph, pairs))
        test = RankingTest.of(without_pairs(graph, sought), sought, [], 20, 0)
        lists = [
            np.array([model.basket(graph.ids[own[:3]], 20, rerank=r).rows for own in owned])
            for r in (True, False)
        ]
        row(name, *(recall(test, found) for found in [*lists, *test.baselines().values()]))


def cold():
    """A fifth of CiteULike's items lose all their edges, and only those items are ranked."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    graph = given_split("citeulike", tags=True)[0]
    is_cold = (graph.kinds == "item") & (np.random.default_rng(0).random(graph.node_count) < 0.2)
    pairs = edge_pairs(graph.adjacency)
    pairs = pairs[is_cold[pairs].any(axis=1)]
    train = without_pairs(graph, pairs)
    test = RankingTest.of(train, pairs, [], 20, 0)
    texts = [text or "" for text in graph.features["tags"]]
    words = TfidfVectorizer(token_pattern=r"\S+", min_df=2, dtype=np.float32).fit_transform(texts)
    profile = test.best(
        lambda rows: (train.adjacency[rows] @ words @ words.T).toarray() + is_cold * 1e3
    )
    header("Recall@20 among cold items", "Default", "Codes alone", "TF-IDF profile")
    model = nb.Embedder(task="links").fit(train)
    row("citeulike", *recalls(model, test, allowed=is_cold), recall(test, profile))


def speed():
    nb.Embedder(task="links").fit(planted(2000, 20_000)).links()  # compiles
    graph = given_split("gowalla", False)[0]
    fitted.cache_clear()
    users = np.flatnonzero(graph.kinds == "user")
    header("Gowalla", "nodebits", "implicit", "Speed-up")
    ours, model = timed(lambda: fitted("gowalla", False), 1)
    peer, als = timed(lambda: Als(graph), 1)
    row("Fit", *versus(ours, peer))
    peer = timed(lambda: als.lists(users), 2)[0]
    for title, rerank in (("codes alone", False), ("default", True)):
        ours = timed(functools.partial(model.links, graph.ids[users], 20, rerank=rerank), 2)[0]
        row(f"Every user's top 20, {title}", *versus(ours, peer))


def planted(items, edges, users=None):
    """Users who choose within groups of 500 items, some of which are far more popular."""
    rng, users = np.random.default_rng(0), users or items // 2
    sources = rng.integers(users, size=edges)
    targets = (sources * 500 + (500 * rng.random(edges) ** 2).astype(int)) % items
    matrix = sp.coo_array((np.ones(edges), (sources, users + targets)), (users + items,) * 2)
    return nb.Graph(matrix.tocsr().sign(), kinds=["user"] * users + ["item"] * items)


def scaling():
    nb.Embedder(task="links").fit(planted(2000, 20_000))
    header("Edges", "Seconds to fit")
    for edges in (150_000, 1_500_000):
        graph = planted(edges // 15, edges)
        row(f"{edges:,}", timed(functools.partial(nb.Embedder(task="links").fit, graph), 1)[0])


def latency():
    """A model of 10,000 items is given 990,000 more, which is quicker than a fit on all."""
    graph = planted(1_000_000, 3_000_000, users=100_000)
    model = nb.Embedder(task="links").fit(planted(10_000, 150_000, users=100_000))
    model.update(graph)
    header("One query among 1M items", "Median ms", "Slowest of 200")
    for title, rerank in (("Codes alone", False), ("Default", True)):
        model.links(0, 20, rerank=rerank)
        seconds = []
        for user in range(200):
            start = time.perf_counter()
            model.links(user, 20, rerank=rerank)
            seconds.append(time.perf_counter() - start)
        row(title, 1000 * np.median(seconds), 1000 * max(seconds))


if __name__ == "__main__":
    run(accuracy, peers, one_kind, auc, baskets, cold, speed, scaling, latency)
