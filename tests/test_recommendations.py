"""task="links": its kernels against NumPy, and the answers that users get."""

import csv
import gzip
import io
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import nodebits as nb
from nodebits.evaluation.recommendation import RankingTest
from nodebits.graph.filters import Condition
from nodebits.kernels import link_descent, paths
from nodebits.models.links.ranker_training import softmax_gradients
from nodebits.search.link_index import Edges, LinkIndex
from nodebits.search.ranker import SHORTLIST, SIGNALS, Candidates, Network, gather_candidates

ROOT = Path(__file__).parents[1]
USERS, ITEMS, TASTES, COLD = 300, 400, 4, 20
KINDS = np.array(["user"] * USERS + ["item"] * ITEMS)
TASTE = np.arange(USERS + ITEMS) % TASTES
NEW_USERS, NEW_ITEMS = np.arange(USERS - COLD, USERS), np.arange(ITEMS - COLD, ITEMS) + USERS
WARM_USERS = np.arange(USERS - COLD)


@pytest.fixture(scope="module")
def shop():
    """Users buy within their taste, and early items more. The last nodes have only attributes."""
    rng = np.random.default_rng(0)
    users = WARM_USERS.repeat(14)
    places = ((ITEMS - COLD) // TASTES * rng.random(len(users)) ** 2).astype(int)
    ends = (users, USERS + places * TASTES + TASTE[users])
    edges = sp.coo_array((np.ones(len(users)), ends), (len(KINDS),) * 2).tocsr().sign()
    features = rng.standard_normal((len(KINDS), 12))
    features[np.arange(len(KINDS)), TASTE + TASTES * (KINDS == "item")] += 5
    ids = [f"{kind}:{row}" for row, kind in enumerate(KINDS)]
    return nb.Graph(edges, features, ids, kinds=KINDS)


@pytest.fixture(scope="module")
def model(shop):
    return nb.Embedder(task="links").fit(shop)


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    path, fixtures = tmp_path_factory.mktemp("films") / "films.nb", ROOT / "tests" / "fixtures"
    graph = nb.read_graph(fixtures / "ratings.csv", fixtures / "movies.csv")
    nb.Embedder(task="links").fit(graph).save(path)
    return path


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def index_of(adjacency, seed=0):
    signs = np.random.default_rng(seed).choice([-1, 1], (adjacency.shape[0], 70))
    edges = Edges(adjacency.indptr, adjacency.indices, adjacency.data)
    return LinkIndex(nb.Embedding(signs, levels=2), edges, edges, [""], np.zeros(len(signs), int))


def test_the_mean_gradient_is_that_of_the_softmax():
    rng, count, width, rate = np.random.default_rng(0), 8, 70, 0.2
    vectors = rng.standard_normal((count, width), np.float32)
    vectors /= np.sqrt(np.square(vectors).mean(axis=1, keepdims=True))
    edges = nb.Graph(rng.random((count, count)) * (rng.random((count, count)) < 0.3)).adjacency
    nodes, bits = np.arange(count), (vectors > 0) * 1.0
    words = link_descent.noisy_signs(vectors, nodes, np.zeros((1, width), np.float32), 0)
    total, out = np.zeros_like(vectors), np.empty_like(vectors)
    for seed in range(300):
        pool = rng.permutation(np.resize(nodes, 1024)).astype(np.int32)[None]
        pool_words = np.ascontiguousarray(words[pool].transpose(0, 2, 1))
        own = (vectors, nodes, np.zeros(count, np.int32), words, pool, pool_words)
        link_descent.softmax_gradient(
            edges.indptr, edges.indices, edges.data, *own, rate, seed, out
        )
        total += out
    shares = np.exp(-rate * np.abs(bits[:, None] - bits).sum(axis=2)) * (1 - np.eye(count))
    shares *= (edges.sum(axis=1) / shares.sum(axis=1))[:, None]
    expected = (shares - edges) @ bits / (1 + 1.5 * vectors**2) ** 2
    expected -= vectors * (expected * vectors).mean(axis=1, keepdims=True)
    assert np.linalg.norm(total / 300 - expected) < 0.06 * np.linalg.norm(expected)


def test_the_rankers_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    weights = [rng.standard_normal(shape) / 4 for shape in [(SIGNALS, 3), (3,), (3,)]]
    inputs, is_listed = rng.standard_normal((4, SIGNALS, 6)), np.tile(np.arange(6) < 5, (4, 1))
    wanted = rng.random((4, 6)) * is_listed

    def scores(hidden, offsets, output):
        return (np.maximum(inputs.transpose(0, 2, 1) @ hidden + offsets, 0) @ output)[:, :5]

    def loss(step):
        found = scores(*(w + step * d for w, d in zip(weights, directions, strict=True)))
        return -np.sum(wanted[:, :5] * (found - np.log(np.exp(found).sum(axis=1, keepdims=True))))

    directions = [rng.standard_normal(part.shape) for part in weights]
    gradients = softmax_gradients(weights, inputs, is_listed, wanted)
    slope = sum(np.sum(g * d) for g, d in zip(gradients, directions, strict=True))
    assert slope == pytest.approx((loss(1e-6) - loss(-1e-6)) / 2e-6, rel=1e-5)
    network = Network(*(part.astype(np.float32) for part in weights))
    candidates = Candidates(np.where(is_listed, 1, -1), inputs.astype(np.float32))
    np.testing.assert_allclose(network.scores(candidates)[:, :5], scores(*weights), atol=1e-5)


@settings(max_examples=15)
@given(st.integers(0, 99), st.integers(3, 260), st.floats(0.005, 0.1))
def test_candidates_are_distinct_allowed_and_measured_exactly(seed, count, density):
    rng = np.random.default_rng(seed)
    linked = (rng.random((count, count)) < density) | np.eye(count, k=count - 1, dtype=bool)
    adjacency, allowed = nb.Graph(linked).adjacency, rng.random(count) < 0.9
    index, dense, allowed[1] = index_of(adjacency, seed), adjacency.toarray(), True
    queries = index.nodes_as_queries(np.arange(count))
    found = gather_candidates(index, queries, index.targets([""], allowed), 1.0)
    allocation = dense / dense.sum(axis=1).clip(1) @ dense
    for query, (rows, signals) in enumerate(zip(found.rows, found.signals, strict=True)):
        is_open = allowed & (dense[query] == 0) & (np.arange(count) != query)
        listed, signals = rows[rows >= 0], signals[:, rows >= 0]
        assert len(set(listed)) == len(listed) >= min(is_open.sum(), SHORTLIST)
        assert is_open[listed].all()
        np.testing.assert_allclose(
            np.exp(signals[2]) - 0.5, (dense @ dense[query])[listed], 0, 1e-3
        )
        np.testing.assert_allclose(np.exp(signals[3]) - 0.01, allocation[query, listed], 0, 1e-3)
        left_out = np.delete(allocation[query] * is_open, listed)
        assert np.sum(allocation[query, listed] >= left_out.max(initial=0) - 1e-5) >= min(
            paths.BY_TWO_STEPS, len(listed)
        )


def test_paths_through_a_hub_are_sampled_and_weighed_up():
    leaves = np.arange(1, 50_000)
    star = sp.coo_array((np.ones(len(leaves)), (0 * leaves, leaves)), (50_000, 50_000))
    index = index_of(nb.Graph(star).adjacency)
    found = gather_candidates(
        index, index.nodes_as_queries(np.array([1, 0])), index.targets([""]), 1.0
    )
    assert np.exp(found.signals[0, 2].max()) - 0.5 == pytest.approx(4)  # every fourth edge
    assert np.all(found.rows[1] == -1)


def test_the_codes_alone_rank_by_hamming_distance_plus_the_penalty(model, shop):
    codes = model.embedding_
    signs = np.asarray(codes).astype(int)
    hamming = (128 - signs[:USERS] @ signs.T) // 2
    distances = (
        hamming + codes.penalties + 999 * (shop.adjacency[:USERS].toarray() + (KINDS == "user"))
    )
    hits = model.links(shop.ids[:USERS], 30, rerank=False)
    assert np.array_equal(hits.rows, np.argsort(distances, axis=1, kind="stable")[:, :30])
    assert np.array_equal(hits.distances, np.sort(distances, axis=1)[:, :30])
    assert np.array_equal(codes.search(codes.packed[:USERS], 5).distances, np.sort(hamming)[:, :5])
    assert codes.bytes_per_node == 17
    assert np.all(np.diff(codes.penalties[np.argsort(shop.adjacency.sum(axis=1))].astype(int)) <= 0)


def test_an_answer_depends_on_neither_its_batch_nor_the_file(model, shop, tmp_path):
    assert "user" in model.ranker_.networks
    model.save(tmp_path / "serving.nb", serving=True)
    together, serving = model.links(shop.ids[:USERS], 20), nb.load(tmp_path / "serving.nb")
    assert not shop.adjacency[np.arange(USERS).repeat(20), together.rows.ravel()].any()
    for user in (0, 129, USERS - 1):
        alone = serving.links(shop.ids[user], 7)
        assert np.array_equal(alone.rows, together.rows[user, :7])
        assert np.array_equal(alone.distances, together.distances[user, :7])
    assert len(model.links("user:0", 10**6).ids) == ITEMS - shop.adjacency[[0]].nnz


@pytest.mark.parametrize("rerank", [True, False])
def test_cold_starts_and_baskets_find_the_right_taste(model, shop, rerank):
    degrees, before = shop.adjacency.sum(axis=1), model.embedding_.data.copy()
    for_new = model.links(shop.ids[NEW_USERS], 10, rerank=rerank).rows
    assert np.mean(TASTE[for_new] == TASTE[NEW_USERS, None]) > 0.9
    assert np.median(degrees[for_new]) > 1.5 * np.median(degrees[USERS:])
    of_new = model.links(shop.ids[WARM_USERS], 3, allowed=shop.ids[NEW_ITEMS], rerank=rerank).rows
    assert np.mean(TASTE[of_new] == TASTE[WARM_USERS, None]) > 0.9
    basket = USERS + np.array([1, 21, 41])
    found = model.basket(shop.ids[basket], 10, rerank=rerank).rows
    assert set(TASTE[found]) == {1}
    assert set(KINDS[found]) == {"item"}
    assert not set(found) & set(basket)
    assert degrees[model.basket([], 5).rows].tolist() == sorted(degrees[USERS:])[:-6:-1]
    assert np.array_equal(model.embedding_.data, before)


def test_heavy_edges_count_for_more(shop):
    """Each user also has as many light edges in the next taste."""
    edges = sp.triu(shop.adjacency).tocoo()
    light = sp.coo_array((edges.data, (edges.row, edges.col ^ 1)), edges.shape)
    weighted = nb.Graph(100 * edges + light, kinds=KINDS)
    found = nb.Embedder(64, task="links").fit(weighted).links(WARM_USERS, 5, rerank=False).rows
    assert np.mean(TASTE[found] == TASTE[WARM_USERS, None]) > 0.75


def test_kinds_that_meet_only_through_another_are_served():
    orders = np.arange(30, 90)
    ends = (np.tile(orders, 2), np.concatenate([orders % 30, 90 + orders % 3]))
    kinds = np.repeat(["customer", "order", "product"], [30, 60, 3])
    graph = nb.Graph(sp.coo_array((np.ones(120), ends), (93, 93)), kinds=kinds)
    model = nb.Embedder(task="links").fit(graph)
    assert set(kinds[model.links(0, 99).rows]) == {"order"}
    found = model.links(range(30), 1, allowed=model.where(kind="product")).rows
    assert found[:, 0].tolist() == (90 + np.arange(30) % 3).tolist()


def test_exports_rank_as_the_codes_do(model, shop, tmp_path):
    import faiss

    users, items = model.embedding_.take(NEW_USERS), model.embedding_.take(KINDS == "item")
    for name in ("items.faiss", "items.copy"):
        nb.export(items, tmp_path / name, links="results")
    nb.export(users, tmp_path / "users.npy", packed=True, links="queries")
    nb.export(users, tmp_path / "users.copy", links="queries")
    hits = model.links(users.ids, ITEMS, rerank=False)
    index = faiss.read_index_binary(str(tmp_path / "items.faiss"))
    distances, rows = index.search(np.load(tmp_path / "users.npy"), ITEMS)
    assert np.array_equal(distances, hits.distances)
    asked, held = (
        np.array([list(line.split()[1]) for line in (tmp_path / name).read_text().splitlines()])
        for name in ("users.copy", "items.copy")
    )
    differing = (asked[:, None] != held).sum(axis=2)
    assert np.array_equal(np.take_along_axis(differing, rows, axis=1), distances)
    assert np.array_equal(np.argsort(differing, axis=1, kind="stable") + USERS, hits.rows)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("g=comedy", [1, 1, 0, 0]), ("g!=Comedy", [0, 0, 1, 1]), ("g=Drama | Comedy", [0, 1, 0, 0])],
)
def test_a_filter_matches_any_item_of_a_list(rule, expected):
    cells = np.array(["Comedy", "Drama | Comedy", "Dark Comedy", None], object)
    assert Condition.parse(rule).holds(cells).tolist() == expected


def test_the_command_serves_the_first_kind_and_blocks_nodes(cli, films, write):
    rows = table(cli("links", films, "--all", "-k", 2).out)
    assert {(row["kind"], row["neighbor_kind"]) for row in rows} == {("user", "movie")}
    assert all(row["neighbor"] == f"movie:{row['neighbor_plain_id']}" for row in rows)
    assert {row["plain_id"] for row in rows} == set(map(str, range(1, 17)))
    assert {row["kind"] for row in table(cli("links", films, "--all", "--kind", "user").out)} == {
        "movie"
    }
    blocked = write("sold-out.csv", "\ufeffmovieId;why\n7.0;gone\n\nmovie:8\nCasino (1995)\n77\n")
    result = cli("links", films, "--all", "-k", 99, "--exclude", blocked)
    assert {int(row["neighbor_plain_id"]) for row in table(result.out)} == set(range(1, 13)) - {
        7,
        8,
        9,
    }
    assert "1 lines of" in result.err
    wrong = write("wrong.csv", "a\nb\n")
    assert "No line of" in cli("links", films, "user:1", "--exclude", wrong, status=2).err
    assert "visitor" in cli("links", films, "user:1", "--basket", "movie:1", status=2).err


def test_scores_and_baselines_follow_their_definitions():
    edges = [(0, 3), (0, 4), (1, 3), (1, 5), (2, 3), (2, 4), (2, 6), (1, 4)]
    kinds = ["user"] * 3 + ["item"] * 4
    train = nb.Graph(sp.coo_array((np.ones(8), np.transpose(edges)), (7, 7)), kinds=kinds)
    test = RankingTest.of(train, np.array([[0, 6], [0, 7], [5, 2], [8, 3]]), ["item", "user"], 2, 0)
    scores = test.scores(np.array([[5, 6], [5, -1]]), new_apart=True)
    second = 1 / np.log2(3)
    expected = {"recall@2": 2.5 / 3, "ndcg@2": (second / (1 + second) + 2) / 3, "coverage": 1}
    assert scores == pytest.approx(expected | {"recall@2_known": 0.75, "recall@2_new": 1})
    assert test.baselines()["item-kNN"].tolist() == [[5, 6], [5, -1]]
    path = nb.Graph(np.eye(5, k=1) + np.eye(5, k=4))
    ring = RankingTest.of(path, np.array([[0, 3]]), [], 1, 0)
    assert ring.baselines()["resource allocation"].tolist() == [[2], [0]]


def test_evaluate_takes_a_users_own_split(cli, write):
    test = write("test.csv", "userId,movieId\n1,7\n1,8\n1,9\n1,10\n1,11\n1,12\n99,1\n")
    ratings = ROOT / "tests" / "fixtures" / "ratings.csv"
    result = cli("evaluate", ratings, "--test", test, "--task", "links", "-k", 3, "--json")
    scores = {row["method"]: row["scores"] for row in json.loads(result.out)}
    assert "Left out 3 test edges" in result.err
    assert next(iter(scores["embedder"])) == "recall@3"
    assert scores["embedder"]["recall@3_known"]["mean"] > 0.5
    assert {"embedder, codes alone", "most popular", "item-kNN"} <= set(scores)


def test_cora_beats_resource_allocation(cora):
    results = nb.evaluation.evaluate({"ours": nb.Embedder(task="links")}, cora, "links", repeats=1)
    ours, free = (r for r in results if r.method in ("ours", "resource allocation"))
    assert ours.mean("recall@10") > free.mean("recall@10") + 0.07
    assert ours.mean("auc") > 0.93


def test_the_guide_on_movielens(data, cli, tmp_path, monkeypatch):
    folder = data / "files" / "movielens_small"
    shutil.copy(folder / "movies.csv", tmp_path)
    (tmp_path / "ratings.csv").write_bytes(
        gzip.decompress((folder / "ratings.csv.gz").read_bytes())
    )
    monkeypatch.chdir(tmp_path)
    guide = (ROOT / "docs" / "recommendations.md").read_text("utf-8")
    lines = re.search(r"```sh\n(.*?)```", guide, re.DOTALL)[1].splitlines()
    _, _, _, similar, basket, _ = (cli(*shlex.split(line, comments=True)[1:]).out for line in lines)
    assert "Godfather" in similar
    assert "Lion King" in basket
    model = nb.load("films.nb")
    recalls = model.choices_["validation"]["recall"]
    assert recalls["default"] > recalls["codes alone"] > 1.6 * recalls["most popular"]
    with Path("movies.csv").open(encoding="utf-8") as file:
        comedies = sum("Comedy" in row["genres"] for row in csv.DictReader(file))
    assert model.where("genres=Comedy").sum() == comedies
