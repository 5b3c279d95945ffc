import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path
from sklearn.base import clone

import nodebits as nb
from nodebits.features.rings import BOUNDED_RING_EDGES, EXACT_RING_EDGES, RingSampler

MODELS = {
    "default": nb.HierarchicalClassifier(hidden=32, epochs=6),
    "gcn": nb.HierarchicalClassifier(2, "gcn", hidden=32, epochs=6),
    "paper-mean": nb.HierarchicalClassifier.from_paper("mean", hidden=32, epochs=4),
    "paper-gcn": nb.HierarchicalClassifier.from_paper("gcn", hidden=32, epochs=4),
    "sage-mean": nb.baselines.GraphSAGE(hidden=32, epochs=30),
    "sage-gcn": nb.baselines.GraphSAGE(aggregator="gcn", hidden=32, epochs=30),
}


@pytest.fixture(params=MODELS)
def model(request):
    return clone(MODELS[request.param])


def rings(graph, depth, samples=10**4, limit=EXACT_RING_EDGES, by_walk=False, seed=0):
    matrix, sizes = RingSampler(depth, samples, limit, by_walk, seed).rings(
        graph.adjacency, np.arange(graph.node_count)
    )
    return matrix.toarray().reshape(graph.node_count, depth, -1), sizes


@given(
    st.integers(0, 999), st.integers(2, 50), st.integers(1, 6), st.integers(1, 60), st.booleans()
)
def test_rings_are_at_exact_shortest_path_distance(seed, nodes, depth, samples, by_walk):
    graph = nb.datasets.planted(nodes, 1 + seed % 90, features=0, groups=1, random_state=seed)
    exact = (
        shortest_path(graph.adjacency, unweighted=True)[:, None, :]
        == np.arange(1, depth + 1)[:, None]
    )
    weights, sizes = rings(graph, depth, samples, by_walk=by_walk)
    assert np.array_equal(sizes, exact.sum(axis=2))
    assert not weights[~exact].any()
    assert np.array_equal((weights > 0)[sizes <= samples], exact[sizes <= samples])
    assert (weights > 0).sum(axis=2).max() <= samples
    np.testing.assert_allclose(weights.sum(axis=2), sizes > 0, atol=1e-5)


def test_sampled_rings_are_unbiased_estimates_of_the_walks_chances():
    graph = nb.datasets.planted(40, 120, features=0, groups=1)
    step = graph.adjacency.toarray() / np.maximum(graph.adjacency.sum(axis=1), 1)[:, None]
    second = step @ step * (shortest_path(graph.adjacency) == 2)
    second /= np.maximum(second.sum(axis=1, keepdims=True), 1e-9)
    np.testing.assert_allclose(rings(graph, 2, by_walk=True)[0][:, 1], second, atol=1e-6)
    sampled = np.mean(
        [rings(graph, 2, 3, by_walk=True, seed=seed)[0][:, 1] for seed in range(500)], axis=0
    )
    np.testing.assert_allclose(sampled, second, atol=0.04)


def test_a_hub_cannot_make_the_work_quadratic():
    leaves = np.arange(1, 50_001)
    star = nb.Graph(sp.coo_array((np.ones(50_000), (0 * leaves, leaves)), (50_001, 50_001)))
    for limit, most in ((BOUNDED_RING_EDGES, 4 * BOUNDED_RING_EDGES), (EXACT_RING_EDGES, 3 * 4096)):
        *_, read = RingSampler(4, 32, limit, True, 0)._search(star.adjacency, np.arange(100))
        assert read <= 100 * most


def test_learning_predicting_and_saving(model, word_graph, tmp_path):
    ids, state = word_graph.ids, torch.get_rng_state()
    model.fit(word_graph, train=ids[:700], validation=ids[700:900])
    assert torch.equal(torch.get_rng_state(), state)
    predicted = model.predict(word_graph)
    assert np.mean(predicted[900:] == word_graph.labels[900:]) > 0.8
    chances = model.predict_proba(word_graph)
    np.testing.assert_allclose(chances.sum(axis=1), 1, atol=1e-5)
    assert np.array_equal(model.classes_[chances.argmax(axis=1)], predicted)
    model.save(tmp_path / "m.nb")
    for copy in (nb.load(tmp_path / "m.nb"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.predict_proba(word_graph), chances)
        assert np.array_equal(copy.embedding_, model.transform(word_graph))
        assert set(copy.graph_.labels[900:]) == {None}
    bits = model.transform(word_graph, binary=True)
    assert bits.bytes_per_node == 4
    assert nb.evaluation.retrieval(bits, word_graph.labels).mean("precision@10") > 0.75


def test_test_labels_and_test_graphs_cannot_influence_fitting(model, dense_graph):
    def fitted(seed):
        other = nb.datasets.planted(300 + seed, features=24, groups=9, random_state=seed)
        labels = np.concatenate([dense_graph.labels, other.labels])
        labels[900:1300] = np.random.default_rng(seed).integers(50, size=400)
        adjacency = sp.block_diag([dense_graph.adjacency, other.adjacency])
        graph = nb.Graph(
            adjacency,
            np.vstack([dense_graph.features, seed * other.features + seed]),
            labels=labels,
        )
        return clone(model).set_params(epochs=2).fit(graph, None, range(700), range(700, 900))

    first, second = fitted(1), fitted(50)
    assert np.array_equal(first.predict_proba(dense_graph), second.predict_proba(dense_graph))


def test_many_labels_on_an_unseen_graph():
    def graph(seed):
        planted = nb.datasets.planted(1500, 3000, features=12, signal=0, random_state=seed)
        traits = np.hstack([planted.features, planted.adjacency @ planted.features])
        return planted.replace(
            labels=(traits @ np.random.default_rng(0).standard_normal((24, 40)) > 0).astype(np.int8)
        )

    model = nb.HierarchicalClassifier(depth=2, hidden=64, epochs=15).fit(graph(1))
    predicted = model.predict(graph(2))
    assert predicted.shape == (1500, 40)
    assert np.mean(predicted == graph(2).labels) > 0.85


def test_y_is_labels_and_a_rare_class_is_calibrated(dense_graph, monkeypatch):
    noise = np.random.default_rng(0).standard_normal(1300)
    is_rare = dense_graph.features[:, 0] + noise > 2.3
    results, threads = [], torch.get_num_threads()
    for count in "12":
        monkeypatch.setenv("NODEBITS_THREADS", count)
        model = nb.HierarchicalClassifier(2, hidden=32, epochs=2)
        results.append(model.fit(dense_graph, is_rare).predict_proba(dense_graph))
    assert model.classes_.tolist() == [False, True]
    assert results[0][:, 1].mean() == pytest.approx(is_rare.mean(), rel=0.2)
    assert np.array_equal(*results)
    assert torch.get_num_threads() == threads


def test_misuse_is_named(dense_graph):
    for settings, arguments, message in (
        ({}, (dense_graph.replace(labels=None),), "--label"),
        ({}, (dense_graph, None, [1, 2, 3], [3, 4]), "id 3 is in both"),
        ({}, (dense_graph, None, [10**6]), "No node has the id"),
        ({}, (dense_graph, [1, 2, 3], [4, 5]), "write train=ids"),
        ({"aggregator": "max"}, (dense_graph,), "one of mean, gcn"),
        ({"device": "nowhere"}, (dense_graph,), "cannot use the device"),
    ):
        with pytest.raises(nb.InputError, match=message):
            nb.HierarchicalClassifier(**settings).fit(*arguments)


def test_train_and_predict_commands_with_and_without_pytorch(cli, tmp_path):
    fixtures, saved = Path(__file__).parent / "fixtures", tmp_path / "m.nb"
    graph = [fixtures / "edges.csv", "--nodes", fixtures / "nodes.csv"]
    cli("train", *graph, "--label", "topic", "--binary", "--set", "patience=20", "-o", saved)
    lines = cli("predict", saved, *graph).out.splitlines()
    assert lines[0].startswith("id,label,confidence,probability_code,")
    assert [line.split(",")[1] for line in lines[-9:]] == ["tea", "maps", "code"] * 3

    def without_torch(*arguments):
        (tmp_path / "torch.py").write_text("raise ImportError")
        command = [sys.executable, "-m", "nodebits", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    for arguments in (["train", *graph, "-o", tmp_path / "n.nb"], ["predict", saved, *graph]):
        refused = without_torch(*arguments)
        assert refused.returncode == 2
        assert 'pip install ".[neural]"' in refused.stderr
    assert without_torch("neighbors", saved, "p01").returncode == 0
