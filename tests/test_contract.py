"""What every embedding method must do."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import nodebits as nb

INDUCTIVE = {
    "embedder": nb.Embedder(64),
    "floats": nb.Embedder(16, binary=False),
    "links": nb.Embedder(64, task="links"),
    "bane": nb.BANE(64),
    "real-bane": nb.BANE(16, binary=False),
    "lqanr": nb.LQANR(64),
}
MODELS = INDUCTIVE | {
    "sketchbane": nb.baselines.SketchBANE(256),
    "deepwalk": nb.baselines.DeepWalk(16, walks=10, length=20, window=3),
    "node2vec": nb.baselines.Node2Vec(16, walks=10, length=20, window=3),
    "tadw": nb.baselines.TADW(16),
    "hsca": nb.baselines.HSCA(16),
    "lane": nb.baselines.LANE(16, rounds=2),
    "vgae": nb.baselines.VGAE(8, epochs=40),
}


@pytest.fixture(params=MODELS)
def model(request):
    return clone(MODELS[request.param])


@pytest.fixture(params=INDUCTIVE)
def inductive(request):
    return clone(INDUCTIVE[request.param])


def accuracy(codes, labels):
    return nb.evaluation.classification(codes, labels, 0.3, repeats=1).mean("micro_f1")


def test_codes_follow_the_ids_and_carry_the_groups(model, word_graph):
    codes = model.fit_transform(word_graph)
    assert codes is model.embedding_
    assert np.asarray(codes).shape == (1300, model.dimensions)
    assert np.array_equal(codes.ids, word_graph.ids)
    assert accuracy(codes, word_graph.labels) > 0.7


def test_the_same_seed_gives_the_same_bits_on_any_thread_count(model, word_graph, monkeypatch):
    results = []
    several = "1" if isinstance(model, nb.baselines.DeepWalk) else "3"  # gensim's threads race
    for threads, seed in (("1", 0), (several, 0), (several, 1)):
        monkeypatch.setenv("NODEBITS_THREADS", threads)
        results.append(np.asarray(model.set_params(random_state=seed).fit_transform(word_graph)))
    assert np.array_equal(results[0], results[1])
    assert not np.array_equal(results[0], results[2])


def test_a_model_survives_saving_and_pickling(model, word_graph, tmp_path):
    model.fit(word_graph).save(tmp_path / "model.nb")
    for copy in (nb.load(tmp_path / "model.nb"), pickle.loads(pickle.dumps(model))):
        assert copy.get_params() == model.get_params()
        assert np.array_equal(copy.embedding_, model.embedding_)
        assert np.array_equal(copy.graph_.labels, word_graph.labels)
        assert np.array_equal(copy.links("n0003").ids, model.links("n0003").ids)


@pytest.mark.parametrize("kind", ["dense", "words", "no features", "directed"])
def test_transform_repeats_the_fit_bit_for_bit(inductive, dense_graph, word_graph, kind, tmp_path):
    graph = {
        "dense": dense_graph,
        "words": word_graph,
        "no features": word_graph.subgraph(word_graph.ids[:400]).replace(features=None),
        "directed": nb.Graph(sp.triu(dense_graph.adjacency), dense_graph.features, directed=True),
    }[kind]
    codes = inductive.fit_transform(graph)
    inductive.save(tmp_path / "model.nb")
    assert np.array_equal(nb.load(tmp_path / "model.nb").transform(graph), codes)
    assert np.array_equal(inductive.refresh().embedding_, codes)


@pytest.mark.parametrize(
    "features", [None, np.zeros((6, 30)), np.ones((6, 30)), np.arange(6.0), np.eye(6, 2)]
)
def test_tiny_disconnected_graphs_with_poor_features_get_useful_codes(model, features):
    pairs = sp.coo_array(([1, 1, 1], ([0, 2, 3], [1, 3, 4])), (6, 6))
    codes = model.fit_transform(nb.Graph(pairs, features))
    assert np.asarray(codes).shape == (6, model.dimensions)
    assert np.isfinite(codes).all()
    assert len(np.unique(codes, axis=0)) >= 3


def test_fitting_leaves_the_input_unchanged(model, dense_graph):
    graph = dense_graph.subgraph(range(200))
    before = pickle.dumps((graph.adjacency.data, graph.adjacency.indices, graph.features))
    model.fit(graph)
    assert pickle.dumps((graph.adjacency.data, graph.adjacency.indices, graph.features)) == before


def test_misuse_is_named(model, dense_graph):
    with pytest.raises(NotFittedError):
        model.save("never-written.nb")
    with pytest.raises(nb.InputError, match="Expected a Graph"):
        model.fit(dense_graph.adjacency)
    with pytest.raises(nb.InputError, match=r"dimensions must be .* to 4096"):
        model.set_params(dimensions=10**9).fit(dense_graph)


def test_transform_refuses_other_features(inductive, dense_graph, word_graph):
    with pytest.raises(nb.InputError, match="24 columns"):
        inductive.fit(dense_graph.subgraph(range(200))).transform(word_graph)


def test_new_nodes_land_in_the_old_space(inductive, word_graph, tmp_path):
    from sklearn.svm import LinearSVC

    old, new = word_graph.ids[:1000], word_graph.ids[1000:]
    before = np.asarray(inductive.fit_transform(word_graph.subgraph(old)))
    classifier = LinearSVC(C=0.1).fit(before, word_graph.labels[:1000])
    transformed = inductive.transform(word_graph)
    first = inductive.extend(word_graph.subgraph(word_graph.ids[:1150]))
    inductive.save(tmp_path / "model.nb")
    inductive = nb.load(tmp_path / "model.nb")
    second = inductive.extend(word_graph)
    assert [*first.ids, *second.ids] == list(new)
    assert np.array_equal(inductive.embedding_.select(old), before)
    scores = [
        classifier.score(np.asarray(c.select(new)), word_graph.labels[1000:])
        for c in (transformed, inductive.embedding_)
    ]
    assert scores[1] > scores[0] - 0.04 > 0.7
    assert (inductive.graph_.adjacency != word_graph.adjacency).nnz == 0
    assert np.array_equal(inductive.graph_.labels, word_graph.labels)
    assert np.mean(np.isclose(inductive.refresh().embedding_, transformed, atol=0.01)) > 0.99


@pytest.mark.parametrize("shape", ["star", "path"])
def test_memory_is_linear_on_a_star_and_a_path(model, shape):
    import tracemalloc

    count = 20_000  # an n x n float32 matrix would take 1.6 GB
    leaves = np.arange(1, count)
    others = np.zeros_like(leaves) if shape == "star" else leaves - 1
    features = np.random.default_rng(0).standard_normal((count, 16))
    graph = nb.Graph(sp.coo_array((np.ones(count - 1), (others, leaves)), (count, count)), features)
    model.set_params(**{name: 1 for name in ("walks", "epochs") if name in model.get_params()})
    tracemalloc.start()
    codes = model.fit_transform(graph)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(codes) == count
    assert peak < 800e6
