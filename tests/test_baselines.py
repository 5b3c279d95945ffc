"""The baselines against their equations. test_contract.py covers their common behaviour."""

import json

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.stats import chisquare

import nodebits as nb
from nodebits.baselines.lane import Similarity, leading_eigenvectors
from nodebits.baselines.tadw import normalised_laplacian
from nodebits.baselines.walks import Walker


@pytest.mark.parametrize(
    ("p", "q", "weighted"), [(1, 1, False), (1, 1, True), (0.25, 4, False), (2, 0.5, True)]
)
def test_walks_follow_node2vecs_transition_probabilities(p, q, weighted):
    rng = np.random.default_rng(0)
    graph = nb.Graph((rng.random((8, 8)) < 0.4) * (rng.integers(1, 5, (8, 8)) if weighted else 1))
    dense, walker = graph.adjacency.toarray().astype(float), Walker(graph.adjacency, 400, p, q)
    walks = np.vstack([walker.walks(np.arange(8), seed) for seed in range(60)])
    counts = np.zeros((8, 8, 8))
    np.add.at(counts, (walks[:, :-2], walks[:, 1:-1], walks[:, 2:]), 1)
    bias = np.where(np.eye(8, dtype=bool), 1 / p, np.where(dense > 0, 1, 1 / q))
    expected = bias[:, None, :] * dense[None]
    expected *= counts.sum(axis=2, keepdims=True) / expected.sum(axis=2, keepdims=True)
    assert not counts[expected == 0].any()
    constraints = np.count_nonzero(dense) - 1  # one total for each edge that a walk arrives by
    assert chisquare(counts[expected > 0], expected[expected > 0], constraints).pvalue > 0.001


def test_walks_stop_at_a_sink_and_a_lone_node():
    graph = nb.Graph(sp.coo_array(([1, 1], ([0, 1], [1, 2])), (4, 4)), directed=True)
    walks = Walker(graph.adjacency, 4, 0.5, 2).walks(np.arange(4), 0)
    assert walks.tolist() == [[0, 1, 2, -1], [1, 2, -1, -1], [2, -1, -1, -1], [3, -1, -1, -1]]


@pytest.mark.parametrize("model", [nb.baselines.TADW(8, 0.05), nb.baselines.HSCA(8, 0.05, mu=0.1)])
def test_tadw_and_hsca_end_where_the_objectives_gradient_vanishes(model):
    graph = nb.datasets.planted(80, 400, features=10, groups=4, signal=1)
    text = np.linalg.qr(graph.features)[0]
    W, H, ridge = model.factorise(graph.adjacency, text)
    S = graph.adjacency.toarray() / graph.adjacency.sum(axis=1)[:, None]
    L = model.mu * normalised_laplacian(graph.adjacency).toarray()
    residual = W @ (text @ H).T - (S + S @ S) / 2
    for gradient, at in (
        (residual @ text @ H + L @ W, W),
        (text.T @ (residual.T @ W + L @ text @ H), H),
    ):
        assert np.linalg.norm(gradient + ridge * at) < 0.02 * np.linalg.norm(at)
    assert np.linalg.matrix_rank(W, tol=0.01) == 4


def test_tadw_with_64_dimensions_has_no_collapsed_column(word_graph):
    values = np.asarray(nb.baselines.TADW(64).fit_transform(word_graph))
    assert np.linalg.matrix_rank(values, tol=0.01) == 64


@pytest.mark.parametrize("signed", [False, True])
def test_lanes_operators_match_dense_matrices(signed):
    rng = np.random.default_rng(0)
    rows = (rng.random((50, 6)) - 0.5 * signed).astype(np.float32)
    rows[0] = 0
    units = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
    cosines = (1 + units @ units.T) / 2 if signed else units @ units.T
    np.fill_diagonal(cosines, 1)
    dense = cosines / np.sqrt(np.outer(cosines.sum(axis=1), cosines.sum(axis=1)))
    np.testing.assert_allclose(Similarity(rows) @ np.eye(50, dtype=np.float32), dense, atol=1e-5)
    other = np.linalg.qr(rng.standard_normal((50, 2)))[0].astype(np.float32)
    found = leading_eigenvectors(
        Similarity(rows), 3, [(2, other)], rng.standard_normal((50, 9), np.float32), 12
    )[:, :3]
    expected = np.linalg.eigh(3 * dense + 2 * other @ other.T)[1][:, -3:]
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-3)


def test_lane_draws_together_the_nodes_that_it_is_given_labels_for():
    graph = nb.datasets.planted(400, features=20, groups=4, inside=0, signal=0)
    y = np.where(np.arange(400) < 200, graph.labels, -1)
    codes = nb.baselines.LANE(4).fit_transform(graph, y)
    scores = [
        nb.evaluation.retrieval(codes.take(rows), graph.labels[rows]).mean("precision@10")
        for rows in (slice(200), slice(200, 400))
    ]
    assert scores[0] > 0.6 > 0.35 > scores[1]


def test_sketch_bane_is_its_recipe(dense_graph):
    model = nb.baselines.SketchBANE(64).fit(dense_graph)
    loops = dense_graph.adjacency + sp.eye_array(1300)
    features = dense_graph.features / np.linalg.norm(dense_graph.features, axis=1, keepdims=True)
    sums = loops @ loops @ features @ model.source_.projection.components
    assert np.mean((np.asarray(model.embedding_) > 0) == (sums > 0)) > 0.9999


def test_a_method_without_an_encoder_says_so(dense_graph):
    model = nb.baselines.TADW(8).fit(dense_graph.subgraph(range(100)))
    assert np.array_equal(
        model.transform(dense_graph.subgraph([7, 3])), np.asarray(model.embedding_)[[7, 3]]
    )
    with pytest.raises(nb.InputError, match="TADW cannot embed new nodes, such as 100"):
        model.transform(dense_graph)


def test_reproduce_writes_published_figures_beside_ours_and_resumes(data, cli, tmp_path):
    arguments = ("reproduce", "table7", "figure6", "--graph", "citeseer", "--quick", "-o", tmp_path)
    cli(*arguments)
    runs = json.loads((tmp_path / "runs-quick.json").read_text())
    assert (
        f"{runs['classify citeseer lqanr'][0]:.1f}** (70.4)"
        in (tmp_path / "reproduction.md").read_text()
    )
    assert (tmp_path / "figure-6.png").read_bytes().startswith(b"\x89PNG")
    removed, value = runs.popitem()
    runs["classify citeseer lqanr"][0] = 12.3
    (tmp_path / "runs-quick.json").write_text(json.dumps(runs))
    cli(*arguments)
    assert "*12.3* (70.4)" in (tmp_path / "reproduction.md").read_text()
    assert json.loads((tmp_path / "runs-quick.json").read_text())[removed] == value
    assert "table2" in cli("reproduce", "table9", "-o", tmp_path, status=2).err
