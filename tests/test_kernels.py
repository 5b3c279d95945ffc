import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info

from nodebits.features.algebra import leading_subspace, multiply
from nodebits.features.projection import Weighting
from nodebits.features.propagation import HopMix, Walk
from nodebits.graph.adjacency import as_csr, edges_to_adjacency
from nodebits.graph.core import Graph
from nodebits.kernels.dense import to_fixed, to_float, unit_rows
from nodebits.kernels.edges import is_symmetric
from nodebits.runtime import blocks

seeds = st.integers(0, 2**32 - 1)


def random_csr(rng, rows, columns, density=0.2):
    return as_csr(rng.random((rows, columns)) * (rng.random((rows, columns)) < density), "test")


@given(seeds, st.integers(1, 40), st.integers(1, 70))
def test_sparse_product_matches_scipy(seed, rows, width):
    rng = np.random.default_rng(seed)
    matrix, dense = random_csr(rng, rows, 30), rng.standard_normal((30, width), np.float32)
    np.testing.assert_allclose(multiply(matrix, dense), matrix @ dense, atol=1e-5)


@given(seeds, st.integers(1, 40), st.floats(0, 1), st.booleans())
def test_hop_matches_the_equation(seed, nodes, share, fixed):
    rng = np.random.default_rng(seed)
    adjacency = random_csr(rng, nodes, nodes)
    source, added = rng.uniform(-1, 1, (2, nodes, 9)).astype(np.float32)
    loops = adjacency.toarray() + np.eye(nodes)
    expected = (1 - share) * loops / loops.sum(axis=1, keepdims=True) @ source + share * added
    if fixed:
        actual = to_float(Walk(adjacency).hop(to_fixed(source), to_fixed(added), share))
    else:
        actual = Walk(adjacency).hop(source, added, share)
    np.testing.assert_allclose(actual, expected, atol=5e-5)


@given(seeds, st.booleans())
def test_hop_mix_is_the_polynomial_in_each_direction(seed, directed):
    rng = np.random.default_rng(seed)
    graph = Graph(random_csr(rng, 25, 25), directed=directed)
    features = unit_rows(rng.standard_normal((25, 6), np.float32))
    maps = rng.standard_normal((1 + directed, 4, 6, 5))
    mix, scale = HopMix.from_maps(maps)
    mixed, _ = mix.apply(graph, to_fixed(features))
    for direction, actual in enumerate(np.hsplit(to_float(mixed), len(maps))):
        loops = (graph.adjacency.T if direction else graph.adjacency).toarray() + np.eye(25)
        walk = loops / loops.sum(axis=1, keepdims=True)
        powers = (np.linalg.matrix_power(walk, k) for k in range(4))
        expected = sum(p @ features @ m for p, m in zip(powers, maps[direction], strict=True))
        np.testing.assert_allclose(actual, expected / scale, atol=1e-4)


def test_damping_matches_the_equation_and_ignores_the_unit_of_weights():
    rng = np.random.default_rng(0)
    adjacency = Graph(random_csr(rng, 30, 30, 0.3)).adjacency
    source, dense = rng.standard_normal((30, 4), np.float32), adjacency.toarray()
    counts = (dense > 0).sum(axis=1).astype(np.float32)
    weights = (dense / (dense.sum(axis=1) / counts)[:, None] + np.eye(30)) / np.sqrt(counts + 1)
    expected = weights / weights.sum(axis=1, keepdims=True) @ source
    for unit in (1, 1e-6):
        walk = Walk(adjacency * np.float32(unit)).damped(counts, 0.5)
        np.testing.assert_allclose(walk.hop(source), expected, atol=1e-5)


@given(seeds)
def test_tf_idf_matches_the_equation(seed):
    counts = random_csr(np.random.default_rng(seed), 30, 40)
    dense = counts.toarray()
    used = (dense > 0).sum(axis=0) >= 2  # what one node alone has is no feature
    dense *= used
    weighted = np.sqrt(dense) * (np.log(31 / (1 + (dense > 0).sum(axis=0))) + 1) ** 1.3
    weighted /= np.maximum(np.linalg.norm(weighted, axis=1, keepdims=True), 1e-30)
    actual = Weighting.fit(counts, reweigh=True).apply(counts).toarray()
    np.testing.assert_allclose(actual, weighted[:, used], atol=1e-5)


def test_leading_subspace_keeps_nearly_all_that_the_svd_keeps(word_graph):
    words = word_graph.features
    basis = leading_subspace(words, 40, 3, np.random.default_rng(0))
    np.testing.assert_allclose(basis.T @ basis, np.eye(40), atol=1e-4)
    best = np.square(np.linalg.svd(words.toarray(), compute_uv=False)[:40]).sum()
    assert np.square(words @ basis).sum() > 0.9 * best


@given(seeds, st.integers(1, 8), st.booleans())
def test_symmetry_check(seed, nodes, mirrored):
    matrix = random_csr(np.random.default_rng(seed), nodes, nodes)
    matrix.data[:] = 1
    matrix = matrix.maximum(matrix.T) if mirrored else matrix
    assert is_symmetric(matrix.indptr, matrix.indices, matrix.data) == (
        (matrix != matrix.T).nnz == 0
    )


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), max_size=30), st.booleans())
def test_edge_lists_match_a_dense_build(pairs, directed):
    sources, targets = np.array(pairs, np.int32).reshape(-1, 2).T
    expected = np.zeros((7, 7))
    expected[sources, targets] = 1
    np.fill_diagonal(expected, 0)
    actual = edges_to_adjacency(sources, targets, None, 7, directed)
    assert sp.csr_array(actual, copy=True).has_canonical_format
    assert np.array_equal(
        actual.toarray(), expected if directed else np.maximum(expected, expected.T)
    )


def test_a_failing_task_reaches_the_caller_and_blas_threads_are_restored():
    before = [library["num_threads"] for library in threadpool_info()]
    with pytest.raises(ZeroDivisionError):
        blocks.map_rows(lambda block: 1 / 0, np.zeros((5000, 1)))
    with ThreadPoolExecutor(4) as pool:
        sums = list(pool.map(lambda _: blocks.sum_rows(np.sum, np.ones(9000)), range(16)))
    assert sums == [9000] * 16
    assert [library["num_threads"] for library in threadpool_info()] == before


def test_kernels_run_on_a_cpu_without_vector_extensions(tmp_path):
    program = """
import numpy as np, nodebits as nb
codes = nb.BANE(128).fit_transform(nb.datasets.planted(300, features=16))
bits = np.asarray(codes).astype(int)
assert (codes.search(codes, 5).distances == np.sort((128 - bits @ bits.T) // 2)[:, :5]).all()
"""
    generic = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    subprocess.run([sys.executable, "-c", program], env=os.environ | generic, check=True)


@given(st.integers(1, 210), st.integers(0, 100))
def test_sparse_products_of_any_width_match_scipy(width, seed):
    from nodebits.features.algebra import multiply

    rng = np.random.default_rng(seed)
    matrix = sp.random_array((40, 90), density=0.1, format="csr", dtype=np.float32, rng=rng)
    dense = rng.random((90, width), np.float32)
    assert np.allclose(multiply(matrix, dense), matrix @ dense, atol=1e-5)
