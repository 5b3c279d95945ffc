import csv
import io
import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.base import clone

import nodebits as nb
from nodebits.graph.table import Table
from nodebits.models import label_scores
from nodebits.models.predictor.ridge import word_weights

FIXTURES = Path(__file__).parent / "fixtures"


def rare_graph(seed, nodes=1500, rate=0.08):
    """A node is positive if its own first column and its neighbours' second are high."""
    graph = nb.datasets.planted(nodes, 3 * nodes, features=4, signal=0, random_state=seed)
    near = graph.adjacency @ graph.features[:, 1] / np.sqrt(graph.adjacency.sum(axis=1) + 1)
    risk = graph.features[:, 0] + near + np.random.default_rng(seed).normal(0, 0.5, nodes)
    return graph.replace(labels=(risk > np.quantile(risk, 1 - rate)).astype(int)), risk


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_a_rare_class_is_ranked_and_calibrated_here_and_on_another_graph(tmp_path):
    (graph, _), (other, _) = rare_graph(0), rare_graph(1)
    model = nb.Predictor().fit(graph, train=range(700), validation=range(700, 1000))
    for tested, part in ((graph, slice(1000, None)), (other, slice(None))):
        chances = model.predict_proba(tested)[part, 1]
        assert metrics.roc_auc_score(tested.labels[part], chances) > 0.92
        assert chances.mean() == pytest.approx(tested.labels[part].mean(), rel=0.25)
    assert list(model.scores_)[:2] == ["roc_auc", "average_precision"]
    assert "On 300 validation nodes" in "\n".join(model.summary_)
    model.save(tmp_path / "m.nb")
    for copy in (nb.load(tmp_path / "m.nb"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.predict_proba(graph), model.predict_proba(graph))


@pytest.mark.parametrize("kind", ["two classes", "classes", "number", "label sets"])
def test_changing_the_test_labels_changes_no_prediction(kind):
    graph, risk = rare_graph(0, 700)
    rng = np.random.default_rng(0)
    labels, others = {
        "two classes": (graph.labels, rng.random(700)),
        "classes": (np.digitize(risk, [-1, 1]), rng.integers(-1, 500, 700)),
        "number": (risk, np.full(700, np.nan)),
        "label sets": (risk[:, None] > [0, 1], rng.random((700, 2)) < 0.5),
    }[kind]
    changed = np.concatenate([labels[:600], others[600:]])

    def predictions(labels):
        own = graph.replace(labels=labels)
        model = nb.Predictor().fit(own, train=range(450), validation=range(450, 600))
        return model.predict(own) if kind == "number" else model.predict_proba(own)

    assert np.array_equal(predictions(labels), predictions(changed))


def test_a_test_graph_cannot_influence_fitting(word_graph):
    def fitted(seed):
        other = nb.datasets.planted(200 + seed, features=300, random_state=seed)
        both = nb.Graph(
            sp.block_diag([word_graph.adjacency, other.adjacency]),
            sp.vstack([word_graph.features, sp.csr_array(other.features > 1)]),
            labels=[*word_graph.labels, *other.labels],
        )
        return nb.Predictor().fit(both, train=range(130)), both

    (first, graph), (second, _) = fitted(1), fitted(2)
    assert np.array_equal(first.predict_proba(graph), second.predict_proba(graph))
    assert np.mean(first.predict(graph)[130:1300] == word_graph.labels[130:]) > 0.9


@pytest.mark.parametrize("seed", range(2))
def test_noise_is_called_noise_even_in_tight_communities(seed):
    """There a learner can find a hidden label by subtraction, unless the folds are nested."""
    graph = nb.datasets.planted(800, 6400, 6, groups=100, inside=0.97, signal=2, random_state=seed)
    model = nb.Predictor().fit(graph, np.random.default_rng(99).integers(2, size=800))
    assert "learned nothing" in model.summary_[-1]


def test_a_known_node_does_not_see_its_own_label():
    graph = nb.datasets.planted(600, features=0, groups=3)
    model = nb.Predictor().fit(graph)
    before, known = model.predict_proba(graph), model.known_
    known.values[0] = (known.values[0] + 1) % 3
    changed = np.any(model.predict_proba(graph) != before, axis=1)
    assert changed.any()
    assert not changed[known.ids[0]]


@pytest.mark.parametrize("features", [0, 3])
def test_known_labels_follow_the_ids_but_not_onto_another_graph(features):
    graph, other = (
        nb.datasets.planted(600, features=features, groups=3, signal=0, random_state=seed)
        for seed in (0, 1)
    )
    model = nb.Predictor().fit(graph, train=range(200))
    shuffled = graph.subgraph(np.random.default_rng(0).permutation(600)[:500])
    assert np.mean(model.predict(shuffled) == shuffled.labels) > 0.9
    renamed = other.replace(ids=other.ids + 600)
    assert np.array_equal(model.predict_proba(other), model.predict_proba(renamed))


def test_a_column_that_counts_labelled_neighbours_is_explained_away():
    graph = nb.datasets.planted(2000, 4000, features=0, groups=1)
    mines = (np.random.default_rng(0).random(2000) < 0.3).astype(int)
    graph = nb.Graph(graph.adjacency, graph.adjacency @ mines, labels=mines)
    chances = nb.Predictor().fit(graph, train=range(1600)).predict_proba(graph)[:, 1]
    assert metrics.roc_auc_score(mines[1600:], chances[1600:]) > 0.98
    assert metrics.roc_auc_score(mines[:1600], chances[:1600]) > 0.95


def test_numbers_and_how_the_target_is_chosen():
    graph, risk = rare_graph(0, 600)
    model = nb.Predictor().fit(graph, 1000 * risk + 5e4, train=range(400))
    assert model.classes_ is None
    assert metrics.r2_score(1000 * risk[400:] + 5e4, model.predict(graph)[400:]) > 0.8
    assert list(model.scores_) == ["r_squared", "mean_absolute_error"]
    with pytest.raises(nb.InputError, match="no probabilities"):
        model.predict_proba(graph)

    def chosen(labels, target="auto"):
        return nb.Predictor(target).fit(graph, labels, train=range(202)).classes_

    assert chosen(np.arange(600) % 100 * 1.0).tolist() == list(range(100))
    assert chosen(np.arange(600) % 101) is None
    assert len(chosen(np.arange(600) % 101, "classes")) == 101
    assert chosen(np.arange(600) % 3, "number") is None
    assert chosen(np.where(np.arange(600) % 2, "007", "7")).tolist() == ["007", "7"]


def test_hundreds_of_classes():
    graph = nb.datasets.planted(4000, features=16, groups=200)
    model = nb.Predictor("classes").fit(graph, train=range(2000))
    chances = model.predict_proba(graph)
    np.testing.assert_allclose(chances.sum(axis=1), 1, atol=1e-4)
    assert np.mean(model.classes_[chances.argmax(axis=1)][2000:] == graph.labels[2000:]) > 0.95


def test_directed_edges_tell_senders_from_receivers():
    rng = np.random.default_rng(0)
    ends = rng.integers(200, size=1500), rng.integers(200, 400, size=1500)
    graph = nb.Graph(sp.coo_array((np.ones(1500), ends), (400, 400)), directed=True)
    labels = np.arange(400) < 200
    model = nb.Predictor().fit(graph, labels, train=range(0, 400, 10))
    assert np.mean(model.predict(graph) == labels) > 0.98
    with pytest.raises(nb.InputError, match="directed"):
        model.predict(nb.Graph(graph.adjacency))


@settings(max_examples=10)
@given(st.integers(0, 999), st.integers(4, 70), st.integers(0, 3), st.integers(2, 5), st.booleans())
def test_any_small_graph_gets_probabilities(seed, nodes, width, classes, several):
    rng = np.random.default_rng(seed)
    graph = nb.datasets.planted(nodes, seed % 60, features=width, groups=1, random_state=seed)
    if width:
        graph.features[rng.random(graph.features.shape) < seed % 3 * 0.45] = np.nan
    labels = np.concatenate([[0, 1], rng.geometric(0.7, nodes - 2) % classes])
    labels = labels[:, None] == np.arange(classes + 1) if several else labels
    chances = nb.Predictor().fit(graph, labels).predict_proba(graph)
    assert np.all((chances >= 0) & (chances <= 1))
    assert several or np.allclose(chances.sum(axis=1), 1, atol=1e-5)


def test_results_do_not_depend_on_threads(monkeypatch, word_graph):
    results = []
    for threads in "13":
        monkeypatch.setenv("NODEBITS_THREADS", threads)
        model = clone(nb.Predictor()).fit(word_graph, train=word_graph.ids[:100])
        results.append(model.predict_proba(word_graph))
    assert np.array_equal(*results)


def test_misuse_is_named():
    graph, _ = rare_graph(0, 100)
    for target, arguments, message in (
        ("auto", (graph.replace(labels=None),), "--label"),
        ("auto", (graph, graph.ids[:50]), "write train=ids"),
        ("auto", (graph, graph.ids), "holds their ids"),
        ("auto", (graph, None, [1, 2, 3]), "at least 4"),
        ("auto", (graph, np.zeros(100)), "Two classes"),
        ("number", (graph, ["a", "3"] * 50), "include 'a'"),
        ("rank", (graph,), "one of auto, classes, number"),
    ):
        with pytest.raises(nb.InputError, match=message):
            nb.Predictor(target).fit(*arguments)


def test_word_weights_solve_the_ridge_equations():
    rng = np.random.default_rng(0)
    words = sp.random_array((60, 200), density=0.02, rng=rng, dtype=np.float32).tocsr()
    targets, dense = rng.standard_normal((60, 3), np.float32), words.toarray()
    exact = np.linalg.solve(dense.T @ dense + np.eye(200), dense.T @ (targets - targets.mean(0)))
    np.testing.assert_allclose(word_weights(words, targets), exact, atol=1e-3)


@given(st.integers(0, 999), st.integers(2, 5))
def test_scores_agree_with_scikit_learn(seed, classes):
    rng = np.random.default_rng(seed)
    truth, chances = rng.integers(classes, size=50), rng.dirichlet(np.ones(classes), 50)
    rates = np.full(classes, 1 / classes)
    scores = label_scores.score_classes(truth, chances, np.arange(classes), rates).scores
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(truth, chances.argmax(1)))
    macro = metrics.f1_score(truth, chances.argmax(1), average="macro")
    assert scores["macro_f1"] == pytest.approx(macro)
    scores = label_scores.score_numbers(*chances.T[:2], 0).scores
    assert scores["r_squared"] == pytest.approx(metrics.r2_score(*chances.T[:2]))
    sets = rng.random((50, classes)) < 0.4
    scores = label_scores.score_label_sets(sets, chances, rates).scores
    micro = metrics.f1_score(sets, chances > 0.5, average="micro")
    assert scores["micro_f1"] == pytest.approx(micro)


@pytest.fixture
def table_files(write):
    graph, risk = rare_graph(0, 900, 0.15)
    parts = np.resize(["Train", "train", "val", "test", "TEST", "train"], 900)
    edges = "".join(f"{i},{j}\n" for i, j in zip(*sp.triu(graph.adjacency).nonzero(), strict=True))
    nodes = "".join(
        f"{i},{a},{b},{['ok', 'fraud'][graph.labels[i]]},{risk[i]:.3f},{parts[i]}\n"
        for i, (a, b) in enumerate(graph.features[:, :2])
    )
    nodes = write("nodes.csv", "id,a,b,verdict,risk,part\n" + nodes)
    return [write("edges.csv", "source,target\n" + edges), "--nodes", nodes]


def test_classify_and_train_agree_on_the_users_split(cli, table_files, tmp_path):
    data, split = [*table_files, "--label", "verdict", "--exclude", "risk"], "--split-column=part"
    cli("embed", *data, "-o", tmp_path / "codes.nb")
    classified = cli("classify", tmp_path / "codes.nb", split)
    trained = cli("train", *data, split, "--method", "trees", "-o", tmp_path / "trees.nb")
    for said in (classified.err, trained.err):
        assert "On 300 test nodes: ROC-AUC 9" in said
        assert "Always guessing the commonest class, ok: ROC-AUC 50.0" in said
    assert "part" not in "\n".join(nb.load(tmp_path / "trees.nb").summary_)
    predicted = {
        row["id"]: row for row in rows(cli("predict", tmp_path / "trees.nb", *table_files).out)
    }
    assert list(predicted["0"]) == [
        "id",
        "label",
        "confidence",
        "probability_fraud",
        "probability_ok",
    ]
    assert rows(classified.out) == [row for i, row in predicted.items() if int(i) % 6 in (3, 4)]
    assert "holds no codes" in cli("neighbors", tmp_path / "trees.nb", 1, status=2).err
    assert (
        "must be train" in cli("classify", tmp_path / "codes.nb", "--split-column=a", status=2).err
    )


def test_a_numeric_label_on_the_command_line(cli, table_files, tmp_path):
    data = [*table_files, "--label", "risk", "--exclude", "verdict", "-o", tmp_path / "m.nb"]
    assert "--method trees" in cli("train", *data, status=2).err
    said = cli("train", *data, "--method", "trees").err
    assert "Predicting a number" in said
    assert "R² 0.8" in said
    assert list(rows(cli("predict", tmp_path / "m.nb", *table_files).out)[0]) == ["id", "label"]


@pytest.mark.parametrize("name", ["format-1-embedder", "format-1-tadw", "classifier-1"])
def test_classify_works_from_what_an_earlier_model_keeps(cli, name):
    predicted = rows(cli("classify", FIXTURES / f"{name}.nb").out)
    assert [row["label"] for row in predicted] == ["tea", "maps", "code"] * 3


def test_only_the_kinds_that_have_labels_get_one(cli, write, tmp_path):
    edges = write("e.csv", "user,item\n" + "".join(f"{i},{i % 4}\n" for i in range(12)))
    users = write("u.csv", "user,side\n" + "".join(f"{i},{'ab'[i % 2]}\n" for i in range(10)))
    data, model = [edges, "--source-nodes", users, "--label", "side"], tmp_path / "m.nb"
    cli("embed", *data, "-o", model)
    assert [row["id"] for row in rows(cli("classify", model).out)] == ["user:10", "user:11"]
    cli("train", *data, "--method", "trees", "-o", model)
    assert len(rows(cli("predict", model, *data).out)) == 12


def test_like_finds_what_the_examples_share():
    graph, _ = rare_graph(0)
    graph = graph.replace(features=Table(dict(zip("abcd", graph.features.T.copy(), strict=True))))
    model, examples = nb.Embedder().fit(graph), np.flatnonzero(graph.labels)[:20]
    hits = model.like(examples, 50)
    assert graph.labels[hits.rows].mean() > 0.45
    assert np.array_equal(model.embedding_.ids[hits.rows], hits.ids)
    assert np.all(np.diff(hits.distances) >= 0)
    assert not np.isin(hits.ids, examples).any()
    assert sorted(model.like(examples, allowed=[examples[0], 1400, 1401]).ids) == [1400, 1401]
    assert len(model.like(7, 5)) == 5
    with pytest.raises(nb.InputError, match="at least one"):
        model.like([])


def test_neighbors_takes_several_examples_or_a_file_of_them(cli, write, tmp_path):
    model = tmp_path / "m.nb"
    cli("embed", FIXTURES / "edges.csv", "--nodes", FIXTURES / "nodes.csv", "-o", model)
    listed = cli("neighbors", model, "p01", "p04", "p07", "-k", 5).out
    assert {int(line.split()[1][1:]) % 3 for line in listed.splitlines()[1:]} == {1}
    for text in (
        "p01\np04\np07",
        '\ufeffNode\r\n"p01"\r\n\r\n p04\r\np07',
        ";ID\n0;p01\n1;p04\n2;p07",
    ):
        assert cli("neighbors", model, "--ids", write("ids.csv", text), "-k", 5).out == listed
    for text, message in (
        ("a,b\np01,p04", "none is named id"),
        ("p01\np99", "'p99'"),
        ("", "no ids"),
    ):
        assert message in cli("neighbors", model, "--ids", write("ids.csv", text), status=2).err
