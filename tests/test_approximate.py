import csv

import numpy as np
import pytest

import nodebits as nb


@pytest.fixture(scope="module")
def graph():
    return nb.datasets.planted(8000, features=32, groups=12, signal=0.6)


@pytest.mark.parametrize(
    "model", [nb.Embedder(), nb.Embedder(32, binary=False), nb.LQANR(32), nb.LQANR(30, 15)], ids=str
)
def test_the_reported_recall_is_the_true_one(graph, model):
    codes = model.fit_transform(graph)
    index, exact = nb.ApproximateIndex(codes, recall=0.8), codes.neighbors()
    hits = index.neighbors()
    assert index.probes_ < index.lists_ / 2
    true_recall = np.mean(hits.distances <= exact.distances[:, -1:] + 1e-6)
    assert index.recall_ == pytest.approx(true_recall, abs=0.03)
    assert true_recall > 0.77
    assert np.all(np.diff(np.sort(np.c_[hits.rows, np.arange(8000)])) > 0)  # no repeat, nor itself
    for row in range(0, 8000, 500):
        again = codes.neighbors(row, allowed=hits.ids[row])
        assert np.allclose(hits.distances[row], again.distances, atol=1e-6)


def test_it_keeps_to_the_allowed_nodes(graph):
    codes, allowed = nb.Embedder().fit_transform(graph), graph.ids % 2 == 0
    assert allowed[nb.ApproximateIndex(codes, allowed=allowed).neighbors([1, 2, 3]).rows].all()


@pytest.mark.parametrize("count", [30, 5000])
def test_few_codes_or_codes_without_clusters_are_searched_exactly(count):
    packed = np.random.default_rng(0).integers(256, size=(count, 32), dtype=np.uint8)
    codes = nb.Embedding.from_packed(packed)
    index = nb.ApproximateIndex(codes)
    assert index.recall_ == 1
    assert np.array_equal(index.neighbors().rows, codes.neighbors().rows)


def test_the_command_reports_recall(cli, graph, tmp_path):
    nb.Embedder().fit(graph).save(tmp_path / "m.nb")
    result = cli("neighbors", tmp_path / "m.nb", "--all", "--approximate", "-k", 3)
    assert "Measured recall@3" in result.err
    assert len(list(csv.DictReader(result.out.splitlines()))) == 3 * 8000
    assert "--all" in cli("neighbors", tmp_path / "m.nb", 5, "--approximate", status=2).err
