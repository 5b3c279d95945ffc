import faiss
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nodebits as nb
from nodebits.codes.packing import level_values

LEVELS = st.sampled_from([2, 3, 5, 7, 9, 15])
DIMENSIONS = st.sampled_from([1, 7, 8, 63, 64, 65, 100, 128, 192, 256, 384, 512, 1000, 1024])


def random_codes(seed, count, dimensions, levels):
    values = np.random.default_rng(seed).choice(level_values(levels), (count, dimensions))
    return values, nb.Embedding(values, levels=levels)


def brute_force(queries, values, levels):
    products = queries.astype(np.int64) @ values.astype(np.int64).T
    return (values.shape[1] - products) // 2 if levels == 2 else -products


@given(st.integers(0, 999), DIMENSIONS, LEVELS)
def test_packing_round_trips_at_the_stated_size(seed, dimensions, levels):
    values, codes = random_codes(seed, 9, dimensions, levels)
    assert np.asarray(codes).dtype == np.int8
    assert np.array_equal(codes, values)
    assert codes.bytes_per_node == -(-dimensions // 8) * {2: 1, 3: 2, 5: 3, 7: 3}.get(levels, 4)


def test_packed_layout_and_padding():
    assert nb.Embedding([[1, -1, -1, -1, -1, -1, 1, 1]], levels=2).packed.tolist() == [[0x83]]
    codes = nb.Embedding.from_packed(np.array([[0xFF], [0xE0]], np.uint8), dimensions=3)
    assert codes.packed.tolist() == [[0xE0], [0xE0]]
    assert codes.neighbors(0).distances.tolist() == [0]


@given(
    st.integers(0, 999), st.integers(1, 700), DIMENSIONS, LEVELS, st.integers(1, 80), st.booleans()
)
def test_search_matches_brute_force(seed, count, dimensions, levels, k, restricted):
    values, codes = random_codes(seed, count, dimensions, levels)
    queries, _ = random_codes(seed + 1, 1 + seed % 70, dimensions, levels)
    allowed = np.arange(count)[:: 3 if restricted else 1]
    distances = brute_force(queries, values[allowed], levels)
    order = np.argsort(distances, axis=1, kind="stable")[:, :k]
    hits = codes.search(queries, k, allowed=allowed if restricted else None)
    assert np.array_equal(hits.ids, allowed[order])
    assert np.array_equal(hits.distances, np.take_along_axis(distances, order, axis=1))


@given(st.integers(0, 999), st.integers(1, 300), DIMENSIONS, LEVELS, st.floats(0, 1))
def test_radius_search_matches_brute_force(seed, count, dimensions, levels, share):
    values, codes = random_codes(seed, count, dimensions, levels)
    distances = brute_force(values[:4], values, levels)
    radius = np.quantile(distances, share)
    for row, hits in zip(distances, codes.within(values[:4], radius), strict=True):
        order = np.argsort(row, kind="stable")
        assert hits.ids.tolist() == order[row[order] <= radius].tolist()


def test_float_search_is_by_cosine():
    values = np.random.default_rng(0).standard_normal((1500, 20)).astype(np.float32)
    units = values / np.linalg.norm(values, axis=1, keepdims=True)
    distances = 1 - units[:50] @ units.T
    codes = nb.Embedding(values)
    hits = codes.neighbors(range(50), 5)
    assert np.array_equal(hits.ids, np.argsort(distances, axis=1)[:, 1:6])
    np.testing.assert_allclose(hits.distances, np.sort(distances)[:, 1:6], atol=1e-5)
    assert set(codes.within(values[0], 0.5)[0].ids) == set(np.flatnonzero(distances[0] <= 0.5))


@pytest.mark.parametrize("queries", [1, 200])
def test_distances_match_faiss_when_the_work_is_divided(queries):
    packed = np.random.default_rng(0).integers(256, size=(300_001, 16), dtype=np.uint8)
    index = faiss.IndexBinaryFlat(128)
    index.add(packed)
    hits = nb.Embedding.from_packed(packed, 128).search(packed[-queries:], 10)
    assert np.array_equal(hits.distances, index.search(packed[-queries:], 10)[0])


def test_ties_go_in_row_order_and_a_node_is_never_its_own_neighbour():
    codes = nb.Embedding(np.ones((20, 8)), [f"n{i}" for i in range(20)], levels=2)
    assert codes.neighbors("n2", 5).ids.tolist() == ["n0", "n1", "n3", "n4", "n5"]
    assert codes.neighbors("n19", 3).ids.tolist() == ["n0", "n1", "n2"]
    assert codes.neighbors(k=10**9).ids.shape == (20, 19)
    assert codes.search(codes, 99).ids.shape == (20, 20)
    assert codes.neighbors("n0", allowed=["n0"]).ids.tolist() == []
    assert codes.neighbors(["n0", "n5"], allowed=["n0", "n1"]).columns()["neighbor"].tolist() == [
        "n1",
        "n0",
        "n1",
    ]


def test_integer_ids_are_found_by_number_or_text():
    codes = nb.Embedding(np.eye(3), ["5", "2", "9"])
    assert codes.ids.dtype == np.int64
    assert codes.neighbors(2).ids.tolist() == codes.neighbors("2").ids.tolist() == [5, 9]
    assert nb.Embedding(np.eye(3), ["2", "02", "x"]).neighbors(2).ids.tolist() == ["02", "x"]


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda codes: codes.neighbors("nobody"), "No node has the id 'nobody'"),
        (lambda codes: codes.neighbors(0, k=0), "k must be"),
        (lambda codes: codes.search(np.ones((1, 9))), "cannot be compared"),
        (lambda codes: codes.search(np.zeros((1, 8))), "hold only"),
        (lambda codes: codes.neighbors(0, allowed=np.ones(2, bool)), "does not fit"),
        (lambda codes: nb.Embedding(np.ones((1, 4097)), levels=2), "from 1 to 4096"),
        (lambda codes: nb.Embedding.from_packed(codes.packed, 128), "pack to 16 bytes"),
        (lambda codes: nb.Embedding(np.eye(2), ["a", "a"]), "more than one node"),
    ],
)
def test_bad_input_is_named(action, message):
    with pytest.raises(nb.InputError, match=message):
        action(nb.Embedding(np.ones((3, 8)), levels=2))


@pytest.mark.parametrize("levels", [9, 15])
def test_many_queries_with_many_levels_are_exact(levels):
    from nodebits.codes.packing import level_values

    values = np.random.default_rng(0).choice(level_values(levels), (1500, 37))
    hits = nb.Embedding(values, levels=levels).search(values[:100], 7)
    distances = -values[:100].astype(int) @ values.T
    assert np.array_equal(hits.rows, np.argsort(distances, kind="stable")[:, :7])
    assert np.array_equal(hits.distances, np.sort(distances)[:, :7])
