"""BANE and LQANR against their equations, written out in NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import nodebits as nb
from nodebits.codes.packing import level_values
from nodebits.kernels.dense import to_fixed, to_float, unit_rows
from nodebits.models.papers.bane import weisfeiler_lehman_mix


@pytest.fixture(scope="module")
def small():
    graph = nb.datasets.planted(60, 150, features=12, groups=3)
    return graph, unit_rows(graph.features), graph.adjacency.toarray() + np.eye(60)


def proximity(graph, features, hops, gamma):
    return to_float(weisfeiler_lehman_mix(hops, gamma).apply(graph, to_fixed(features))[0])


@pytest.mark.parametrize(("hops", "gamma"), [(0, 0.5), (1, 0), (2, 0.4), (4, 0.7), (6, 1)])
def test_proximity_is_definition_1(small, hops, gamma):
    graph, features, loops = small
    degrees = np.diag(loops.sum(axis=1))
    step = np.eye(60) - gamma * np.linalg.inv(degrees) @ (degrees - loops)
    expected = np.linalg.matrix_power(step, hops) @ features
    np.testing.assert_allclose(proximity(graph, features, hops, gamma), expected, atol=1e-4)


def test_theorem_1_one_hop_is_a_weisfeiler_lehman_step(small):
    graph, features, loops = small
    expected = [features[np.flatnonzero(row)].mean(axis=0) for row in loops]
    np.testing.assert_allclose(proximity(graph, features, 1, 1), expected, atol=1e-4)


def test_theorem_2_proximity_is_repeated_laplacian_smoothing(small):
    graph, features, loops = small
    smoothed = features
    for _ in range(3):
        smoothed = np.array(
            [
                0.4 * own + 0.6 * row @ smoothed / row.sum()
                for own, row in zip(smoothed, loops, strict=True)
            ]
        )
    np.testing.assert_allclose(proximity(graph, features, 3, 0.6), smoothed, atol=1e-4)


def test_theorem_3_proximity_is_a_linear_graph_convolution(small):
    graph, hidden, loops = small
    layers = np.random.default_rng(0).standard_normal((3, 12, 12)) / 4
    expected = proximity(graph, hidden, 3, 1) @ np.linalg.multi_dot(layers)
    for weights in layers:
        hidden = loops / loops.sum(axis=1, keepdims=True) @ hidden @ weights
    np.testing.assert_allclose(hidden, expected, atol=3e-4)


def test_bane_is_algorithm_1():
    rng = np.random.default_rng(3)
    P, B = rng.standard_normal((200, 20)), rng.choice([-1.0, 1.0], (200, 12))
    model, codes = nb.BANE(12, rounds=3, alpha=0.5), B.astype(np.float32)
    model.factorise(P.astype(np.float32), codes)
    objectives = []
    for round_ in range(4):
        Z = np.linalg.solve(B.T @ B + 0.5 * np.eye(12), B.T @ P)
        objectives.append(np.square(P - B @ Z).sum() / 2 + 0.5 * np.square(Z).sum() / 2)
        for bit in list(range(12)) * (10 if round_ < 3 else 0):
            others = np.arange(12) != bit
            B[:, bit] = np.sign(P @ Z[bit] - B[:, others] @ Z[others] @ Z[bit])
    assert np.array_equal(codes, B)
    np.testing.assert_allclose(model.objective_history_, objectives, rtol=1e-5)


@given(st.integers(0, 999), st.integers(1, 70), st.booleans())
def test_banes_objective_never_rises(seed, dimensions, binary):
    graph = nb.datasets.planted(150, 400, features=20, groups=3, random_state=seed)
    history = nb.BANE(dimensions, binary=binary, random_state=seed).fit(graph).objective_history_
    assert len(history) == 6
    assert np.all(np.diff(history) <= 1e-5 * history[0])
    assert history[-1] < history[0]


def test_real_valued_bane_approaches_the_truncated_svd(dense_graph):
    model = nb.BANE(5, binary=False, rounds=40).fit(dense_graph)
    singular = np.linalg.svd(
        proximity(dense_graph, unit_rows(dense_graph.features), 4, 0.7), compute_uv=False
    )
    assert model.objective_history_[-1] == pytest.approx(
        np.square(singular[5:]).sum() / 2, rel=0.01
    )
    assert np.asarray(model.embedding_).dtype == np.float32


@pytest.mark.parametrize("levels", [2, 3, 7])
def test_lqanr_is_algorithm_2(levels):
    rng = np.random.default_rng(levels)
    P = rng.standard_normal((3, 150, 10)) * np.array([1, 0.9, 0.8])[:, None, None]
    values = level_values(levels)
    Q = rng.choice([-1.0, 1.0], (150, 6))
    model, codes = nb.LQANR(6, levels, hops=2, r=2, beta=0.1), Q.astype(np.float32)
    model.factorise(np.ascontiguousarray(P.swapaxes(0, 1), np.float32), codes)
    a, dual, eye = np.full(3, 1 / 3), np.zeros_like(Q), np.eye(6)
    for _ in range(2):
        Z = [np.linalg.solve(a[k] * Q.T @ Q + 0.1 * eye, a[k] * Q.T @ P[k]) for k in range(3)]
        curvature = sum(a[k] * Z[k] @ Z[k].T for k in range(3))
        target, rho = sum(a[k] * P[k] @ Z[k].T for k in range(3)), np.diag(curvature).mean() / 2
        for _ in range(10):
            B = (target + rho * (Q - dual)) @ np.linalg.inv(curvature + rho * eye)
            Q = values[np.abs((B + dual)[..., None] - values).argmin(axis=2)].astype(float)
            dual += B - Q
        a = np.array([1 / np.square(P[k] - Q @ Z[k]).sum() for k in range(3)])
        a /= a.sum()
    assert np.array_equal(codes, Q)
    np.testing.assert_allclose(model.hop_weights_, a, rtol=1e-4)


@pytest.mark.parametrize("levels", [2, 3, 5, 7])
def test_lqanr_uses_its_levels_at_any_feature_scale(dense_graph, levels):
    codes = np.asarray(nb.LQANR(32, levels).fit_transform(dense_graph))
    assert set(np.unique(codes)) <= set(level_values(levels))
    assert len(np.unique(codes)) >= min(levels, 5)
    scaled = nb.Graph(dense_graph.adjacency, dense_graph.features * 2.0**-30)
    assert np.array_equal(nb.LQANR(32, levels).fit_transform(scaled), codes)


def test_weights_count_in_a_star():
    features = np.vstack([np.zeros(12), np.eye(2, 12), np.eye(2, 12)])
    for weights, nearest in (([1, 100], 2), ([100, 1], 1)):
        star = nb.Graph(sp.coo_array((weights, ([0, 0], [1, 2])), (5, 5)), features)
        codes = nb.BANE(64, hops=1, gamma=0.3).fit_transform(star)
        assert codes.neighbors(0, 1, allowed=[1, 2]).ids == [nearest]


@pytest.mark.parametrize(("model", "published"), [(nb.BANE(), 81.88), (nb.LQANR(), 83.0)])
def test_cora_is_near_the_published_score(cora, model, published):
    result = nb.evaluation.classification(model.fit_transform(cora), cora.labels)
    assert 100 * result.mean("micro_f1") > published - 2.5
