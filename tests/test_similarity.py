"""The default recipe: more data never makes the answers much worse."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import rankdata

import nodebits as nb
from nodebits.evaluation import retrieval
from nodebits.features.propagation import ByteHop
from nodebits.features.rank_block import RankBlock
from nodebits.graph.table import Table
from nodebits.kernels.byte_hop import WIDTHS


def precision(graph, codes=None):
    codes = nb.Embedder().fit_transform(graph) if codes is None else codes
    return retrieval(codes, graph.labels, repeats=1).mean("precision@10")


def table_of(matrix):
    return Table({f"c{place}": column for place, column in enumerate(matrix.T.astype(float))})


@pytest.fixture(scope="module")
def groups():
    return nb.datasets.planted(1500, 7500, features=0, groups=30, inside=0.8)


@given(st.integers(0, 999), st.sampled_from(WIDTHS), st.sampled_from([0, 300]))
@settings(max_examples=20)
def test_a_hop_over_bytes_matches_its_equation(seed, width, length):
    rng = np.random.default_rng(seed)
    weights = (rng.random((20, 30)) * (rng.random((20, 30)) < 0.1)).astype(np.float32)
    source = rng.integers(-127, 128, (30, width)).astype(np.int8)
    own, added = rng.integers(-127, 128, (2, 20, width)).astype(np.int8)
    centre, loop = rng.standard_normal(width, np.float32), seed % 2
    totals = weights.sum(axis=1, keepdims=True) + loop
    mean = (weights @ source + loop * own) / np.maximum(totals, 1e-9)
    expected = 0.7 * mean + 0.3 * own - 0.4 * added - centre
    if length:
        expected *= length / np.linalg.norm(expected, axis=1, keepdims=True)
    hop = ByteHop(loop, 0.7, 0.3, -0.4, length, centre)
    actual = hop(sp.csr_array(weights), source, own, added, None)
    np.testing.assert_allclose(actual, expected.clip(-127, 127) * (totals > 0), atol=0.51)


@given(st.integers(0, 999), st.sampled_from([1, 30, 70]))
@settings(max_examples=12)
def test_numbers_are_encoded_by_rank_whatever_their_skew(seed, columns):
    values = np.exp(2 * np.random.default_rng(seed).standard_normal((400, columns)))
    values[0] = 1e20
    table = table_of(values)
    first_wave = RankBlock.fit(table, list(table.columns)).encode(table)[:, 0]
    assert abs(np.corrcoef(first_wave, rankdata(values[:, 0]))[0, 1]) > 0.98


UNRELATED = {
    "one number": lambda rng, n: table_of(rng.random((n, 1))),
    "50 numbers": lambda rng, n: table_of(rng.random((n, 50))),
    "related numbers": lambda rng, n: table_of(rng.random((n, 3)) @ rng.random((3, 30))),
    "categories": lambda rng, n: Table(
        {c: rng.choice(list("abcde"), n).astype("O") for c in "wxyz"}
    ),
    "known for 1%": lambda rng, n: np.where(rng.random((n, 1)) < 0.01, rng.random((n, 20)), np.nan),
}


@pytest.mark.parametrize("make", UNRELATED.values(), ids=UNRELATED)
def test_unrelated_columns_do_not_hurt(groups, make):
    features = make(np.random.default_rng(0), groups.node_count)
    assert precision(groups.replace(features=features)) > 0.95 * precision(groups) > 0.9


def test_many_small_groups_are_told_apart_despite_weak_features():
    assert precision(nb.datasets.planted(10_000, 50_000, features=16, groups=200)) > 0.96


@pytest.mark.parametrize("container", [table_of, np.asarray])
def test_neither_an_outlier_nor_one_more_column_is_a_cliff(container):
    graph = nb.datasets.planted(1000, features=66, groups=4, inside=0, signal=0.6)
    for width in (8, 24, 64):
        fewer, more = (container(graph.features[:, :w]) for w in (width, width + 1))
        assert (
            precision(graph.replace(features=more))
            > precision(graph.replace(features=fewer)) - 0.04
        )
    values = graph.features[:, :30].copy()
    clean = precision(graph.replace(features=container(values)))
    values[7] = 1e20
    assert precision(graph.replace(features=container(values))) > clean - 0.02


def test_a_column_of_yes_and_blanks_is_a_feature():
    graph = nb.datasets.planted(400, features=0, groups=2, inside=0)
    marks = Table({"member": np.where(graph.labels == 1, "yes", None)})
    assert precision(graph.replace(features=marks)) > 0.98


@pytest.mark.parametrize("features", [False, True])
def test_hubs_resemble_the_hubs_of_their_region(features):
    # Each of 10 regions has 6 linked hubs, and each hub 40 leaves.
    rng, leaves = np.random.default_rng(0), np.arange(60, 2460)
    edges = sp.lil_array((2460, 2460))
    edges[leaves, leaves % 60] = 1
    edges[:60, :60] = np.kron(np.eye(10), np.ones((6, 6)))
    regions = np.arange(2460) % 60 // 6
    values = rng.standard_normal((2460, 20)) + rng.standard_normal((10, 20))[regions]
    codes = nb.Embedder().fit_transform(nb.Graph(edges, values if features else None))
    found = codes.neighbors(range(60), 5).rows
    assert np.mean(found < 60) > 0.5
    assert np.mean(regions[found] == regions[:60, None]) > 0.9


def test_new_groups_get_codes_of_their_own(groups):
    model = nb.Embedder().fit(groups)
    new = nb.datasets.planted(500, 3000, features=0, groups=10, inside=1)
    new = new.replace(ids=new.ids + 10**6)
    assert precision(new, model.extend(new)) > 0.95


def test_a_larger_graph_is_encoded_in_the_fitted_space():
    side = sp.eye_array(50, k=1)
    grid = nb.Graph(sp.kron(side, sp.eye_array(50)) + sp.kron(sp.eye_array(50), side))
    model = nb.Embedder().fit(grid.subgraph(range(2200)))
    later = np.asarray(model.transform(grid).take(slice(2200)))
    assert np.mean(later == np.asarray(model.embedding_)) > 0.85


def test_a_node_with_neither_edges_nor_features_is_counted_and_never_offered(tmp_path):
    graph = nb.Graph(sp.coo_array(([1, 1, 1], ([0, 1, 3], [1, 2, 4])), (8, 8)))
    model = nb.Embedder().fit(graph)
    assert "Nodes with neither edges nor features: 3." in model.summary_[-1]
    model.save(tmp_path / "m.nb", codes_only=True)
    for codes in (model.embedding_, nb.load(tmp_path / "m.nb").embedding_):
        assert sorted(codes.neighbors(0).ids) == [1, 2, 3, 4]
        with pytest.raises(nb.InputError, match="Nothing is known of 6"):
            codes.neighbors(6)


def test_every_kind_uses_every_bit(groups):
    kinds = np.array(["customer", "order", "product"])[np.arange(1500) % 30 // 14]
    rng = np.random.default_rng(0)
    columns = {kind: np.where(kinds == kind, rng.random(1500), np.nan) for kind in set(kinds)}
    graph = nb.Graph(groups.adjacency, Table(columns), kinds=kinds)
    bits = np.asarray(nb.Embedder().fit_transform(graph))
    for kind in set(kinds):
        assert np.abs(bits[kinds == kind].mean(axis=0)).max() < 0.9


def test_the_unit_of_the_weights_changes_nothing(dense_graph):
    heavy = dense_graph.replace(adjacency=dense_graph.adjacency * np.float32(2**20))
    assert np.array_equal(*(nb.Embedder().fit_transform(graph) for graph in (dense_graph, heavy)))


def test_the_state_is_small():
    state = nb.Embedder().fit(nb.datasets.planted(600)).collection_.state
    assert sum(rows[0].nbytes for rows in state.values()) == 320


@pytest.mark.parametrize("model", [nb.LQANR(64), nb.baselines.TADW(128), nb.baselines.HSCA(128)])
def test_few_features_leave_no_column_empty(model):
    graph = nb.datasets.planted(300, features=12, groups=4, signal=1)
    codes = model.fit_transform(graph)
    assert np.asarray(codes).any(axis=0).all()
    assert precision(graph, codes) > 0.95
