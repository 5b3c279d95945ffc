"""Joining tables, column roles and encoders, two kinds of node, and filters."""

import re

import numpy as np
import pandas as pd
import pytest

import nodebits as nb
from nodebits.features.words import words

RING = pd.DataFrame({"source": range(60), "target": [*range(1, 60), 0]})


def test_tables_join_by_id(write):
    graph = nb.read_graph(
        write("e.csv", "0,1\n2,3\n3,9\n"),
        [
            write("n.csv", "id,x\n3,30\n0,0.5\n7,70\n1,10\n2,20\n1,10\n"),
            write("l.csv", "node,topic,title\n2,b,Two\n0,a,Zero\n1, ,One\n"),
        ],
        label="Topic",
        name="title",
    )
    assert graph.ids.tolist() == [0, 1, 2, 3, 7, 9]
    np.testing.assert_array_equal(graph.features, [[0.5], [10], [20], [30], [70], [np.nan]])
    assert graph.labels.tolist() == ["a", None, "b", None, None, None]
    assert graph.names.tolist()[:3] == ["Zero", "One", "Two"]
    assert any(note.startswith("1 nodes are in no node table") for note in graph.notes)
    assert set(nb.Embedder().fit_transform(graph).neighbors(9, 2).ids) == {2, 3}


def test_columns_that_must_not_be_features():
    rng = np.random.default_rng(0)
    nodes = pd.DataFrame(
        {
            "id": range(60),
            "label": ["a", "b"] * 30,
            "full_name": [f"Name {i} Smith" for i in range(60)],
            "line": range(1, 61),
            "crmId": rng.permutation(60) * 977,
            "email": [f"user{i}@example.org" for i in range(60)],
            **{axis: rng.random(60) for axis in ("x", "y", "r", "g", "b", "size")},
            "salary": rng.permutation(60) * 977,
            "team": list("pqr") * 20,
            "about": [f"likes {w} a lot {i}" for i, w in enumerate(["tea", "maps"] * 30)],
        }
    )
    graph = nb.read_graph(RING, nodes)
    model = nb.Embedder().fit(graph)
    used = next(line for line in model.summary_ if line.startswith("Features:"))
    assert {name for name in nodes if re.search(rf"\b{name}\b", used)} == {
        "salary",
        "team",
        "about",
    }
    summary = " ".join(graph.notes + model.summary_)
    assert all(name in summary for name in nodes.columns[1:])
    assert graph.labels[:2].tolist() == ["a", "b"]
    assert set(nb.read_graph(RING, nodes, include=["x", "TEAM"]).features.columns) == {"x", "team"}
    assert "salary" not in nb.read_graph(RING, nodes, exclude="salary").features.columns
    with pytest.raises(nb.InputError, match="no column named 'tpoic'"):
        nb.read_graph(RING, nodes, label="tpoic")


@pytest.mark.parametrize(
    "kind", ["number", "category", "boolean", "date", "text", "chinese", "hindi", "vector", "tags"]
)
def test_each_type_of_column_carries_its_signal_beside_noise(kind):
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=300)
    phrases = {
        "text": (["graph", "node", "edge"], ["tea", "cake", "milk"], " "),
        "chinese": (["图论", "节点", "网络"], ["绿茶", "蛋糕", "牛奶"], ""),
        "hindi": (["किताब", "विद्या", "लेखक"], ["पानी", "खाना", "दूध"], " "),
    }.get(kind)
    column = {
        "number": lambda: 1e-6 * (group + 0.1 * rng.standard_normal(300)),
        "category": lambda: np.array(["North", "south"])[group],
        "boolean": lambda: group > 0,
        "date": lambda: (
            pd.Timestamp("2020-01-01")
            + pd.to_timedelta(900 * group + rng.integers(99, size=300), "D")
        ),
        "vector": lambda: list(rng.standard_normal((300, 12)) + 2 * group[:, None]),
        "tags": lambda: [
            [f"t{g}{t}" for t in rng.integers(4, size=rng.integers(1, 4))] for g in group
        ],
    }.get(kind, lambda: [phrases[2].join(rng.choice(phrases[g], 4)) for g in group])()
    nodes = pd.DataFrame(
        {
            "id": range(300),
            "signal": column,
            "huge": 1e9 * rng.random(300),
            "shade": rng.choice(list("abcdefghijklmnop"), 300),
        }
    )
    codes = nb.Embedder(smoothing=0).fit_transform(nb.read_graph(RING, nodes))
    assert nb.evaluation.retrieval(codes, group).mean("precision@10") > 0.85


def test_words_in_any_script():
    assert words("Ｃafé, CAFÉ! किताब 图论网") == ["café", "café", "किताब", "图论", "论网"]  # noqa: RUF001


def test_a_new_file_is_encoded_with_the_fitted_vocabulary(write, tmp_path):
    rows = [
        f"{i},{['7', 'A1'][i % 2]},{['green tea time', 'old city maps'][i % 2]} {i},{i * i}"
        for i in range(60)
    ]
    model = nb.Embedder().fit(
        nb.read_graph(RING, write("n.csv", "\n".join(["id,plan,about,age", *rows])))
    )
    model.save(tmp_path / "m.nb")
    model = nb.load(tmp_path / "m.nb")

    def code(header, row):
        graph = nb.read_graph(
            write("e.csv", "from,to\n99,99\n"), write("new.csv", f"{header}\n{row}\n")
        )
        return np.asarray(model.transform(graph))

    plain = code("id,plan,about,age", "99,7,green tea,4")
    assert np.array_equal(code("AGE,About,id,extra,plan", "4,Green unheard TEA,99,1,7.0"), plain)
    assert np.array_equal(
        code("id,plan,about,age", "99,new,green tea,4"),
        code("id,plan,about,age", "99,,green tea,4"),
    )
    assert np.all(model.embedding_.search(plain, 5).ids % 2 == 0)
    with pytest.raises(nb.InputError, match="no column named 'age'"):
        code("id,plan,about", "99,7,tea")
    with pytest.raises(nb.InputError, match=r"'age' held numbers.*'old'"):
        code("id,plan,about,age", "99,7,tea,old")


def test_users_and_items_stay_apart(write):
    edges = write("e.csv", "userId,itemId,stars\n1,1,5\n1,2,1\n2,1,4\n17,17,5\n")
    users, items = (
        write("users.csv", "id,age\n1,30\n2,40\n17,50\n"),
        write("items.csv", "id,price\n1,9\n2,8\n17,7\n3,1\n"),
    )
    graph = nb.read_graph(edges, [users, items])
    assert graph.ids.tolist() == [
        "item:1",
        "item:17",
        "item:2",
        "item:3",
        "user:1",
        "user:17",
        "user:2",
    ]
    assert graph.edge_count == nb.read_graph(edges).edge_count == 4
    assert nb.read_graph(edges, two_kinds=False).node_count == 3
    model = nb.Embedder().fit(graph)
    assert set(model.links("user:1", 9).ids) == {"item:17", "item:3"}
    assert set(model.links(k=9)[0].ids) == {"user:17"}
    assert set(
        model.embedding_.neighbors("user:1", allowed=model.where("price<8", kind="item")).ids
    ) == {"item:17", "item:3"}
    assert nb.read_graph(edges, [users, items], node_filter="price>=8").node_count == 5

    plain = write("p.csv", "source,target\n1,1\n1,2\n")
    assert nb.read_graph(plain, source_nodes=users, target_nodes=items).node_count == 7
    for unclear in ((plain, [users, items]), (write("q.csv", "doctor_id,clinic_id\n1,1\n1,2\n"),)):
        with pytest.raises(nb.InputError, match="--two-kinds"):
            nb.read_graph(*unclear)


def test_filters(write):
    edges = write(
        "e.csv", "from,to,type,day\na,b,Road,2024-01-01\nb,c,road,2024-03-01\nc,d,rail,2024-03-01\n"
    )
    nodes = write("n.csv", "id,size\na,1\nb,2\nc,3\nd,\n")
    assert nb.read_graph(edges, edge_filter="type=ROAD").ids.tolist() == ["a", "b", "c"]
    assert nb.read_graph(edges, edge_filter=["type!=rail", "day>2024-02-01"]).ids.tolist() == [
        "b",
        "c",
    ]
    graph = nb.read_graph(edges, nodes, node_filter="size>=2", exclude="size", time="day")
    assert (graph.ids.tolist(), graph.edge_count, graph.features) == (["b", "c"], 1, None)
    assert graph.edge_times.tolist() == [1709251200] * 2
    for rule, message in (
        ("size", "COLUMN=VALUE"),
        ("size>9", "No node passes"),
        ("size=big", "neither a number"),
    ):
        with pytest.raises(nb.InputError, match=message):
            nb.read_graph(edges, nodes, node_filter=rule)


def test_direction_tells_senders_from_receivers():
    rng = np.random.default_rng(0)
    role = np.arange(400) % 2
    others, hubs = rng.integers(400, size=3000), rng.integers(400, 420, size=3000)
    edges = pd.DataFrame(
        {"from": np.where(role[others], others, hubs), "to": np.where(role[others], hubs, others)}
    )
    nodes = pd.DataFrame(
        {
            "id": range(420),
            "v": list(rng.standard_normal((420, 20)) + 3 * (np.arange(420) >= 400)[:, None]),
        }
    )
    scores = [
        nb.evaluation.classification(
            nb.Embedder()
            .fit_transform(nb.read_graph(edges, nodes, directed=directed))
            .take(slice(400)),
            role,
            0.5,
        ).mean("micro_f1")
        for directed in (False, True)
    ]
    assert scores[0] < 0.6 < 0.95 < scores[1]


def test_a_frames_row_numbers_are_ids_only_if_no_column_is():
    edges = pd.DataFrame({"source": [1, 2], "target": [2, 3]})
    graph = nb.read_graph(edges, pd.DataFrame({"paper": [3, 1, 2], "x": [30.0, 10, 20]}))
    assert (graph.ids.tolist(), graph.features["x"].tolist()) == ([1, 2, 3], [10, 20, 30])
    graph = nb.read_graph(edges, pd.DataFrame({"age": [40, 41, 42, 43]}))
    assert (graph.ids.tolist(), graph.features["age"].tolist()) == ([0, 1, 2, 3], [40, 41, 42, 43])
    ratings = pd.DataFrame({"user": [1, 2], "item": [1, 1]})
    graph = nb.read_graph(ratings, pd.DataFrame({"age": [40.0, 30], "user": [2, 1]}))
    assert graph.subgraph(["user:1", "user:2"]).features["age"].tolist() == [30, 40]
