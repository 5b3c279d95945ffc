import numpy as np
import pytest
import scipy.sparse as sp

import nodebits as nb
from nodebits.evaluation import classification, retrieval


def score(codes, labels):
    return classification(codes, labels, repeats=2).mean("micro_f1")


def test_weak_features_are_smoothed_and_useless_edges_are_not():
    weak = nb.datasets.planted(4000, features=64, groups=10, signal=0.15)
    unrelated = nb.datasets.planted(4000, features=64, groups=10, inside=0, signal=0.8)
    smoothed, kept = nb.Embedder().fit(weak), nb.Embedder().fit(unrelated)
    assert smoothed.choices_["smoothing"] > 0.9 > 0.5 > kept.choices_["smoothing"]
    assert score(smoothed.embedding_, weak.labels) > 0.97
    assert score(kept.embedding_, unrelated.labels) > 0.97


def test_graphs_whose_neighbours_differ():
    rng = np.random.default_rng(0)
    labels = np.arange(3000) % 4
    sources = rng.integers(3000, size=15_000)
    targets = rng.integers(750, size=15_000) * 4 + (labels[sources] ^ 1)
    features = rng.standard_normal((3000, 32)) + 0.2 * rng.standard_normal((4, 32))[labels]
    model = nb.Embedder().fit(
        nb.Graph(sp.coo_array((np.ones(15_000), (sources, targets)), (3000, 3000)), features)
    )
    assert "Linked nodes differ" in model.summary_[-1]
    assert score(model.embedding_, labels) > 0.95 > 0.7 > score(features, labels)


def test_a_graph_without_features_is_embedded_and_extended_by_its_edges():
    graph = nb.datasets.planted(1500, features=0, groups=5)
    model = nb.Embedder().fit(graph.subgraph(range(1400)))
    old = model.embedding_
    assert score(old, graph.labels[:1400]) > 0.95
    for new in (model.transform(graph).select(range(1400, 1500)), model.extend(graph)):
        assert np.mean(graph.labels[old.search(new, 5).rows] == graph.labels[1400:, None]) > 0.9
    with pytest.raises(nb.InputError, match="shares too few nodes"):
        model.transform(nb.Graph(np.ones((2, 2)), ids=["x", "y"]))


def test_the_container_of_the_features_changes_nothing(word_graph, dense_graph):
    for graph, convert in ((word_graph, sp.csr_array.toarray), (dense_graph, sp.csr_array)):
        other = nb.Graph(graph.adjacency, convert(graph.features), graph.ids)
        assert np.array_equal(
            nb.Embedder().fit_transform(other), nb.Embedder().fit_transform(graph)
        )


def test_no_column_drowns_the_rest_and_gaps_are_imputed(dense_graph):
    features = dense_graph.features.copy()
    features[:, 0] = 1e6 * np.random.default_rng(0).standard_normal(1300)
    features[::3, 1] = features[5] = np.nan
    codes = nb.Embedder(smoothing=0).fit_transform(nb.Graph(dense_graph.adjacency, features))
    assert (
        score(codes, dense_graph.labels)
        > score(nb.Embedder(smoothing=0).fit_transform(dense_graph), dense_graph.labels) - 0.05
    )


def test_a_lone_node_is_placed_by_its_features(dense_graph):
    adjacency = sp.block_diag([dense_graph.adjacency, sp.csr_array((1, 1))])
    typical = dense_graph.features[dense_graph.labels == 2].mean(axis=0)
    codes = nb.Embedder().fit_transform(
        nb.Graph(adjacency, np.vstack([dense_graph.features, typical]))
    )
    assert set(dense_graph.labels[codes.neighbors(1300).ids]) == {2}


def test_a_huge_sparse_index_needs_no_huge_allocation():
    columns = np.array([5, 10**12, 5, 10**12])
    features = sp.csr_array((np.ones(4), columns, np.arange(5)), (4, 10**12 + 1))
    codes = nb.Embedder().fit_transform(nb.Graph(sp.csr_array((4, 4)), features))
    assert codes.neighbors(0, 1).ids == [2]


@pytest.mark.parametrize("blank", [None, -1, np.nan])
def test_labels_correct_a_poor_choice_using_only_the_given_ones(blank):
    # Neighbours share a strong trait, but the label is a node's own, which smoothing erases.
    graph = nb.datasets.planted(2000, features=32, groups=8, signal=0.4)
    labels = np.random.default_rng(0).integers(2, size=2000)
    graph = graph.replace(
        features=graph.features + np.float32(0.3) * (2 * labels[:, None] - 1).astype(np.float32)
    )
    y = np.array([label if row < 400 else blank for row, label in enumerate(labels)])
    tuned = nb.Embedder(smoothing=None).fit(graph, y)
    assert tuned.smoothing is None
    assert "Tuned on 400 labels" in tuned.summary_[-1]
    assert tuned.choices_["smoothing"] < nb.Embedder().fit(graph).choices_["smoothing"]
    assert score(tuned.embedding_, labels) > 0.9


@pytest.mark.parametrize("model", [nb.BANE(32), nb.LQANR(32)])
def test_tuning_the_papers_methods_on_useless_edges(model):
    graph = nb.datasets.planted(1500, features=32, groups=4, inside=0, signal=0.5)
    tuned = nb.tune(model, graph)
    assert tuned.hops < model.hops
    assert (
        score(tuned.embedding_, graph.labels)
        > score(model.fit_transform(graph), graph.labels) + 0.05
    )


def test_reranking_recovers_the_float_neighbours(word_graph):
    model = nb.Embedder(32).fit(word_graph)
    truth = model.vectors().neighbors(k=10).rows
    codes = model.embedding_

    def recall(hits):
        return np.mean([len(set(a) & set(b)) for a, b in zip(hits.rows, truth, strict=True)]) / 10

    assert recall(model.rerank(codes.neighbors(k=200))) > recall(codes.neighbors(k=10)) + 0.2
    assert recall(model.rerank(codes.neighbors(k=1299))) > 0.999
    assert np.mean((np.asarray(model.vectors()) > 0) == (np.asarray(codes) > 0)) > 0.999


def test_recommendations_leave_out_the_node_and_its_edges(word_graph):
    model = nb.Embedder(32).fit(word_graph)
    bits = np.asarray(model.embedding_).astype(int)
    distances = (32 - bits @ bits.T) // 2 + 99 * (word_graph.adjacency.toarray() + np.eye(1300))
    assert np.array_equal(
        model.links(k=5).rows, np.argsort(distances, axis=1, kind="stable")[:, :5]
    )


def test_cora(cora):
    codes = nb.Embedder().fit_transform(cora)
    assert classification(codes, cora.labels).mean("micro_f1") > 0.833
    assert retrieval(codes, cora.labels).mean("precision@10") > 0.81
    assert np.mean(codes.sharing() > 10) < 0.05


@pytest.mark.parametrize(("task", "width", "least"), [("links", 24, 0.8), ("similarity", 2, 0.5)])
def test_an_unrelated_graph_is_placed_by_its_features(dense_graph, task, width, least):
    graph = dense_graph.replace(
        features=dense_graph.features[:, :width]
        + np.float32(2) * dense_graph.labels[:, None].astype(np.float32)
    )
    model = nb.Embedder(task=task).fit(graph)
    codes = model.transform(nb.Graph(graph.adjacency, graph.features, graph.ids + 10**6))
    assert (
        np.mean(graph.labels[model.embedding_.search(codes, 3).rows] == graph.labels[:, None])
        > least
    )


def test_airports_resemble_comparable_airports(data):
    files = (
        data / "files" / "air_routes" / f"air-routes-latest-{part}.csv"
        for part in ("edges", "nodes")
    )
    graph = nb.read_graph(*files, name="code")
    codes, degrees = nb.Embedder().fit_transform(graph), np.diff(graph.adjacency.indptr)
    london, austin = (codes.neighbors(graph.ids[graph.names == name][0]) for name in ("LHR", "AUS"))
    assert degrees[london.rows].min() > 80
    assert set(graph.features["country"][austin.rows]) == {"US"}
    assert len(set(austin.distances)) > 3
