import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from sklearn.base import BaseEstimator
from sklearn.metrics import roc_auc_score

import nodebits as nb
from nodebits.evaluation import classification, evaluate, metrics, retrieval, split_edges
from nodebits.evaluation.hidden_neighbours import hidden_neighbours
from nodebits.evaluation.label_propagation import propagate_labels


def as_set(pairs):
    return {frozenset(pair) for pair in np.asarray(pairs).tolist()}


def edge_set(graph):
    return as_set(np.argwhere(graph.adjacency.toarray()))


@given(
    st.integers(0, 999),
    st.integers(8, 60),
    st.sampled_from(["random", "connected"]),
    st.booleans(),
    st.booleans(),
)
def test_edge_splits_cannot_leak(seed, nodes, split, directed, two_kinds):
    rng = np.random.default_rng(seed)
    kinds = np.array(["user", "item"])[np.arange(nodes) % 2] if two_kinds else None
    dense = (rng.random((nodes, nodes)) < 0.15) & (
        True if kinds is None else kinds != kinds[:, None]
    )
    graph = nb.Graph(dense, kinds=kinds, directed=directed)
    assume(len(edge_set(graph)) > 1.6 * nodes)
    parts = split_edges(graph, 0.2, 0.1, split, seed)
    sets = [edge_set(parts.train), *map(as_set, (parts.test_edges, parts.validation_edges))]
    assert set.union(*sets) == edge_set(graph)
    assert sum(map(len, sets)) == len(edge_set(graph))
    assert len(parts.test_edges) == len(parts.test_non_edges) == round(0.2 * len(edge_set(graph)))
    absent = np.concatenate([parts.test_non_edges, parts.validation_non_edges])
    assert len(as_set(absent)) == len(absent)
    assert not as_set(absent) & edge_set(graph)
    assert np.all(absent[:, 0] != absent[:, 1])
    if two_kinds:
        assert np.all(kinds[absent[:, 0]] != kinds[absent[:, 1]])
    if split == "connected":
        assert (
            connected_components(parts.train.adjacency, False)[0]
            == connected_components(graph.adjacency, False)[0]
        )


def test_a_six_node_path():
    path = nb.Graph(sp.eye_array(6, k=1))
    for seed in range(20):
        parts = split_edges(path, 0.2, 0.2, random_state=seed)
        assert len(edge_set(parts.train)) == 3
        assert not as_set(parts.test_edges) & edge_set(parts.train)
        assert not as_set(parts.test_non_edges) & as_set(parts.validation_non_edges)
    with pytest.raises(nb.InputError, match="stay connected"):
        split_edges(path, split="connected")


def test_a_complete_graph_has_no_negative_pairs():
    with pytest.raises(nb.InputError, match="only 0 unlinked pairs"):
        split_edges(nb.Graph(np.ones((8, 8))))


def test_a_split_by_time_hides_the_latest_first_meetings(write):
    rows = [f"{i},{i + 1},2024-01-{i + 1:02}" for i in range(20)] + ["1,0,2024-02-01"]
    graph = nb.read_graph(write("e.csv", "\n".join(["from,to,when", *rows])), time="when")
    assert as_set(split_edges(graph, split="time").test_edges) == as_set([[18, 19], [19, 20]])
    with pytest.raises(nb.InputError, match="--time"):
        split_edges(graph.replace(edge_times=None), split="time")


@given(st.integers(0, 999))
def test_ranking_scores_match_their_definitions(seed):
    rng = np.random.default_rng(seed)
    positive, negative = rng.integers(3, 12, 30), rng.integers(10, size=200)
    scores = metrics.ranking_scores(positive, negative)
    assert scores["auc"] == pytest.approx(
        roc_auc_score([1] * 30 + [0] * 200, [*positive, *negative])
    )
    ranks = [np.arange(np.sum(negative > p), np.sum(negative >= p) + 1) + 1 for p in positive]
    assert scores["mrr"] == pytest.approx(np.mean([np.mean(1 / rank) for rank in ranks]))
    assert scores["hits@10"] == pytest.approx(np.mean([np.mean(rank <= 10) for rank in ranks]))


def test_adamic_adar_matches_networkx():
    network = nx.karate_club_graph()
    pairs = np.array(list(nx.non_edges(network)), np.int32)
    expected = [score for *_, score in nx.adamic_adar_index(network, pairs.tolist())]
    np.testing.assert_allclose(
        metrics.adamic_adar(nb.read_graph(network).adjacency, pairs), expected
    )


def test_retrieval_does_not_reward_ties_in_sorted_rows():
    labels = np.repeat([0, 1], [10, 990])[::-1]
    tied = nb.Embedding(np.ones((1000, 8)), levels=2)
    assert 0.4 < retrieval(tied, np.repeat([0, 1], 500), repeats=5).mean("precision@10") < 0.6
    perfect = nb.Embedding(2 * labels[:, None] - 1, levels=2)
    assert retrieval(perfect, labels, k=9).mean("precision@9") == 1


def test_multi_label_and_unlabelled_nodes():
    rng = np.random.default_rng(0)
    bits = rng.choice([-1, 1], (400, 8))
    codes, several = nb.Embedding(bits, levels=2), (bits[:, :3] > 0).astype(float)
    several[::4] = np.nan
    assert classification(codes, several, 0.5).mean("micro_f1") == 1
    partly = [None if row % 3 else "yes" if bit > 0 else "no" for row, bit in enumerate(bits[:, 0])]
    assert classification(codes, partly, 0.5).mean("macro_f1") == 1


class Memoriser(BaseEstimator):
    """Scores 1 for a pair only if the graph that it is given links them."""

    def fit_transform(self, graph):
        assert graph.labels is None
        incidence = nx.incidence_matrix(nx.from_scipy_sparse_array(graph.adjacency))
        return nb.Embedding(incidence.toarray())


def test_evaluation_shows_a_model_neither_labels_nor_hidden_edges():
    graph = nb.datasets.planted(200, 800, features=16, groups=2, signal=1)
    results = {(r.task, r.method): r for r in evaluate(Memoriser(), graph)}
    assert results["links", "Memoriser"].mean("auc") == 0.5
    assert results["classification", "raw features"].mean("micro_f1") > 0.9
    assert results["classification", "raw features"].bytes_per_node == 64
    assert results["classification", "majority class"].mean("micro_f1") < 0.55
    assert results["retrieval", "raw features"].mean("precision@10") > 0.9
    assert ("links", "Adamic-Adar") in results


def test_label_propagation_matches_its_equation():
    graph = nb.datasets.planted(150, 500, features=0, groups=70, inside=0.9)
    train, test = np.arange(100), np.arange(100, 150)
    dense = graph.adjacency.toarray()
    walk, start = dense / dense.sum(axis=1, keepdims=True).clip(1), np.zeros((150, 70))
    start[train, graph.labels[train]] = 1
    scores = start
    for _ in range(20):
        scores = 0.9 * walk @ scores + 0.1 * start
    predicted = propagate_labels(graph, train, graph.labels[train], test)
    np.testing.assert_allclose(scores[test, predicted], scores[test].max(axis=1), rtol=1e-4)


def test_the_verdict_says_when_features_hurt():
    graph = nb.datasets.planted(600, features=32, groups=6, signal=0)
    results = evaluate(nb.BANE(32, hops=0), graph, ["classification", "retrieval"], repeats=1)
    free = {result.method: result.mean("micro_f1") for result in results[:5] if result.free}
    assert min(free["edges alone"], free["label propagation"]) > 0.8
    sentence = nb.evaluation.verdict(results)
    assert sentence.startswith("The codes lose to the best free baseline at predicting labels (")
    assert "for edges alone). No label has been learned" in sentence


def test_a_task_that_cannot_run_is_skipped_with_its_reason(cli, write):
    pairs = [f"{a},{b}" for a in range(20) for b in range(a)]
    edges = write("e.csv", "\n".join(["source,target", *pairs]))
    nodes = write("n.csv", "\n".join(["id,label", *(f"{n},{'ab'[n % 2]}" for n in range(20))]))
    shown = cli("evaluate", edges, "--nodes", nodes, "--label", "label", "--train-share", 0.5)
    assert "Skipped links: The graph has only 0 unlinked pairs" in shown.err
    assert "Retrieval" in shown.out
    assert shown.out.splitlines()[-1].startswith("The codes ")
    assert "No task can run" in cli("evaluate", edges, status=2).err


def test_hidden_neighbours_are_found_among_the_nearest():
    graph = nb.datasets.planted(600, 2400, features=0, groups=60, inside=1)
    codes, popular, _ = hidden_neighbours(nb.Embedder().fit_transform, graph, 10, 100, 0)
    assert codes.mean("recall@10") > 0.95 > 0.1 > popular.mean("recall@10")
