"""Names in place of ids, what result tables carry, and the reasons for a match."""

import copy
import csv
import io
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import nodebits as nb
from nodebits.kernels.shared_links import meeting_points, telling_links
from nodebits.search.reasons import Explainer

COUNT = 240


@pytest.fixture(scope="module")
def people():
    """Twelve towns. ``secret`` and ``team`` follow the town too, but are not features."""
    rng, town = np.random.default_rng(0), np.arange(COUNT) % 12
    words = [" ".join(f"w{w}" for w in rng.integers(0, 300, 5)) for _ in town]
    return pd.DataFrame(
        {
            "id": [f"p{row}" for row in range(COUNT)],
            "name": [f"Person <{row}>" for row in range(COUNT)],
            "team": [f"team{t % 3}" for t in town],
            "secret": [f"hidden{t}" for t in town],
            "town": [f"Town{t}" for t in town],
            "age": 20 + 5 * town + rng.integers(0, 3, COUNT),
            "bio": [f"the {own} club{row % 60} only{row}" for row, own in enumerate(words)],
        }
    )


@pytest.fixture(scope="module")
def graph(people):
    rng = np.random.default_rng(1)
    sources = rng.integers(0, COUNT, 700)
    targets = (sources + 12 * rng.integers(1, 20, 700)) % COUNT
    edges = pd.DataFrame({"source": people.id[sources].values, "target": people.id[targets].values})
    return nb.read_graph(edges, people, label="team", name="name", exclude=["secret"])


@pytest.fixture(scope="module")
def model(graph):
    return nb.Embedder().fit(graph)


def test_a_name_works_wherever_an_id_does(model, graph):
    names, ids = ["Person <7>", "person <30>"], ["p7", "p30"]
    for codes in (model.embedding_, model.transform(graph), copy.deepcopy(model.embedding_)):
        assert codes.select(names).ids.tolist() == ids
        assert codes.select(ids).select(names[1]).ids.tolist() == ["p30"]
        assert codes.neighbors(names).ids.tolist() == codes.neighbors(ids).ids.tolist()
    assert sorted(model.neighbors("p0", allowed=names).ids) == sorted(ids)
    assert model.links(names[0]).ids.tolist() == model.links("p7").ids.tolist()
    assert model.vectors(names).ids.tolist() == graph.subgraph(names).ids.tolist() == ids
    assert model.why(*names) == model.why(*ids)
    with pytest.raises(nb.InputError, match="These contain it: 'Person <23>'"):
        model.embedding_.neighbors("<23")
    with pytest.raises(nb.InputError, match="more than one node"):
        graph.subgraph(["p7", "Person <7>"])


def test_an_id_comes_before_a_name_and_a_shared_name_is_refused():
    graph = nb.Graph(np.ones((3, 3)), ids=["a", "b", "c"], names=["b", "Twin", "twin"])
    assert graph.subgraph(["b", "twin"]).ids.tolist() == ["b", "c"]
    with pytest.raises(nb.InputError, match="'TWIN' fits 2 nodes"):
        graph.subgraph(["TWIN"])


def test_frames_carry_names_and_labels(model, people, tmp_path):
    model.save(tmp_path / "m.nb")
    codes, known = nb.load(tmp_path / "m.nb").embedding_, people.set_index("id")
    for hits in (
        model.neighbors(["p3", "p9"]),
        model.neighbors(k=3, rerank=8)[17],
        model.links("p3"),
        codes.neighbors("p3"),
        codes.select(known.index[::-2]).search(codes.select(["p1", "p2"])),
        codes.within(codes.select(["p1", "p2"]), 60)[1],
    ):
        frame = hits.to_pandas()
        assert len(frame) and hits.to_polars().columns == frame.columns.tolist()
        for ids, prefix in ((frame.id, ""), (frame.neighbor, "neighbor_")):
            assert frame[prefix + "name"].tolist() == known.name[ids].tolist()
            assert frame[prefix + "label"].tolist() == known.team[ids].tolist()


def test_frames_carry_kinds_and_several_labels():
    planted = nb.datasets.planted(40, features=20)
    labels = np.arange(40)[:, None] % np.array([2, 3, 5]) == 0
    graph = nb.Graph(planted.adjacency, planted.features, labels=labels, kinds=["a", "b"] * 20)
    frame = nb.BANE(8).fit(graph).embedding_.neighbors([6, 1], k=1).to_pandas()
    assert frame.kind.tolist() == ["a", "b"]
    assert frame.neighbor_kind.tolist() == graph.kinds[frame.neighbor].tolist()
    assert frame.label.fillna("none").tolist() == ["0|1", "none"]


def test_notebooks_show_small_tables_in_which_text_stays_text(model, graph):
    for shown, rows in ((graph, 5), (model.embedding_, 5), (model.neighbors(), 20)):
        page = shown._repr_html_()
        assert page.count("<tr>") == rows + 1
        assert "Person &lt;0&gt;" in page and "<0>" not in page
    assert "and 2,380 more rows" in page
    assert "Results for Person &lt;4&gt;" in model.neighbors("p4", why=True)._repr_html_()


def test_reasons_are_true_telling_and_only_what_the_codes_used(model, people, graph):
    known, seen = people.set_index("id"), Counter()
    linked = {
        node: set(graph.names[graph.adjacency[[r]].indices]) for r, node in enumerate(graph.ids)
    }
    for row in model.neighbors(graph.ids[:4], why=True).to_pandas().itertuples():
        first, second = known.loc[row.id], known.loc[row.neighbor]
        why = model.why(row.id, row.neighbor)
        assert str(why) == row.why
        assert why.linked == (second["name"] in linked[row.id])
        assert why.shared_count == len(linked[row.id] & linked[row.neighbor])
        assert set(why.shared) <= linked[row.id] & linked[row.neighbor]
        assert set(why.words) <= set(first.bio.split()) & set(second.bio.split()) - {"the"}
        assert (f"town = {first.town}" in why.values) == (first.town == second.town)
        for ages in (value.split() for value in why.values if value.startswith("age")):
            bounds = [int(word) for word in ages if word.isdigit()]
            assert (
                bounds[0] <= min(first.age, second.age) <= max(first.age, second.age) <= bounds[-1]
            )
            seen["ages"] += 1
        assert "hidden" not in row.why and "team" not in row.why
        seen.update(name for name, value in vars(why).items() if value)
    assert {"linked", "shared", "words", "values", "ages"} <= set(seen)
    assert "club5" in model.why("p5", "p65").words


def test_a_result_for_several_examples_is_explained_beside_the_nearest(model):
    examples, codes = ["Person <1>", "Person <2>", "Person <14>"], model.embedding_
    explainer = Explainer(model.collection_, model.encoder_)
    hits = explainer.explained_by_examples(model.basket(examples, k=6), examples)
    for node, why in zip(hits.ids, hits.why, strict=True):
        (nearest,) = codes.neighbors(node, k=1, allowed=examples).to_pandas().neighbor_name
        assert why == f"like '{nearest}': {model.why(nearest, node)}"


def test_codes_that_ignore_edges_show_none():
    planted = nb.datasets.planted(60, features=20)
    assert set(nb.BANE(8, hops=0).fit(planted).neighbors(0, why=True).why) == {
        "no single reason stands out"
    }


def test_codes_of_one_hop_show_no_longer_path():
    chain = nb.Graph(np.eye(30, k=1), np.random.default_rng(0).random((30, 20)))
    said = [str(nb.BANE(8, hops=hops).fit(chain).why(0, 3)) for hops in (1, 2)]
    assert said == ["no single reason stands out", "through '1'"]


@given(st.integers(0, 2**32 - 1), st.floats(0.03, 0.4))
def test_the_telling_links_follow_their_definition(seed, density):
    upper = np.triu(np.random.default_rng(seed).random((14, 14)) < density, 1)
    dense = (upper | upper.T).astype(int)
    matrix, degrees, pairs = sp.csr_array(dense), dense.sum(axis=1), np.argwhere(1 - np.eye(14))
    results = telling_links(matrix.indptr, matrix.indices, np.ascontiguousarray(pairs), 3)
    for (first, second), linked, count, nodes in zip(pairs, *results, strict=True):
        both = dense[first] * dense[second]
        scores = both / degrees.clip(1)
        if not both.any() and not dense[first, second]:
            scores = dense[first] * (dense @ dense[second]) / np.sqrt(degrees.clip(1))
        best = np.argsort(-scores, kind="stable")[:3]
        assert (linked, count) == (dense[first, second], both.sum())
        assert nodes[nodes >= 0].tolist() == best[scores[best] > 0].tolist()


@given(st.integers(0, 2**32 - 1), st.floats(0.03, 0.5))
def test_a_meeting_point_is_where_walks_meet_most(seed, density):
    upper = np.triu(np.random.default_rng(seed).random((14, 14)) < density, 1)
    dense = (upper | upper.T).astype(float)
    matrix, degrees, pairs = sp.csr_array(dense), dense.sum(axis=1), np.argwhere(1 - np.eye(14))
    step = dense / degrees.clip(1)[:, None]
    visits = step + step @ step + step @ step @ step
    points = meeting_points(matrix.indptr, matrix.indices, np.ascontiguousarray(pairs), 3)
    for pair, point in zip(pairs, points, strict=True):
        scores = visits[pair].prod(axis=0) / degrees.clip(1) * (degrees <= 7)
        scores[pair] = 0
        assert (scores[point] if point >= 0 else 0) == pytest.approx(scores.max())


@pytest.mark.parametrize("command", ["neighbors", "links"])
def test_the_command_says_what_python_does(cli, model, tmp_path, command):
    model.save(tmp_path / "m.nb")
    lines = cli(command, tmp_path / "m.nb", "Person <7>", "--why").out.splitlines()
    expected = getattr(model, command)("p7", why=True).why
    assert all(line.endswith(why) for line, why in zip(lines[1:], expected, strict=True))
    table = csv.DictReader(io.StringIO(cli(command, tmp_path / "m.nb", "--all", "--why").out))
    assert [row["why"] for row in table if row["id"] == "p7"] == expected.tolist()
    model.save(tmp_path / "m.nb", codes_only=True)
    assert "codes only" in cli(command, tmp_path / "m.nb", "p7", "--why", status=2).err
