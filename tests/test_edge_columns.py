"""Edge columns: each node's summaries of the numbers, and the edges' relations."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from relational import edges_by_relation

import nodebits as nb
from nodebits.graph.splits import split_edges
from nodebits.large.folder import DiskRunner
from nodebits.runtime.shards import gather_rows


def ratings(count=600, nodes=60, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.integers(nodes, size=(count, 2)), columns=["source", "target"])
    frame["rating"] = np.where(rng.random(count) < 0.1, np.nan, rng.normal(size=count) * 1e3)
    frame["day"] = rng.permutation(count)
    return frame


def check_summaries(graph, frame, columns):
    frame = frame[frame.source != frame.target]
    for end, direction in (("source", "out"), ("target", "in")):
        groups = frame.groupby(end)
        counts = groups.size().reindex(graph.ids, fill_value=0)
        assert graph.features[f"edges_{direction}"].tolist() == counts.tolist()
        for column in columns:
            expected = groups[column].agg(["mean", "min", "max"]).reindex(graph.ids)
            for statistic in expected:
                found = graph.features[f"{column}_{statistic}_{direction}"]
                np.testing.assert_allclose(found, expected[statistic], rtol=1e-6, atol=2e-3)


@settings(max_examples=8)
@given(st.integers(0, 99))
def test_summaries_equal_those_of_pandas_in_any_row_order(seed):
    frame = ratings(80, 20, seed)
    graph = nb.read_graph(frame)
    check_summaries(graph, frame, ["rating", "day"])
    np.testing.assert_array_equal(graph.features, nb.read_graph(frame[::-1]).features)


def test_only_quantities_are_summarised(write):
    path = write(
        "e.csv",
        "id,source,target,weight,when,amount,shopId,note,due\n"
        "1,a,b,2,2024-01-02 10:00,$5,7,late,01/02/2024\n2,a,c,3,2024-01-03,7.5,8,ok,03/04/2024\n",
    )
    graph = nb.read_graph(path)
    assert graph.reading["summarise"] == ["when", "amount"]
    assert graph.features["when_min_out"][0] == np.float32(1704189600)
    assert graph.features["amount_mean_out"][0] == 6.25
    assert any("'due'" in note and "--date-format" in note for note in graph.notes)
    assert nb.read_graph(path, exclude="when").reading["summarise"] == ["amount"]
    assert nb.read_graph(path, summarise="shopId").reading["summarise"] == ["shopId"]
    assert nb.read_graph(path, time="when").reading["summarise"] == ["amount"]
    assert nb.read_graph(path, summarise="none").features is None
    assert nb.read_graph(path, rules=1).features is None


def test_summaries_follow_filters_kinds_and_undirected_sources():
    frame = ratings()
    check_summaries(nb.read_graph(frame, edge_filter="day<300"), frame[frame.day < 300], ["day"])
    shop = nb.read_graph(pd.DataFrame({"user": [1, 1], "item": [1, 2], "stars": [2, 5]}))
    np.testing.assert_array_equal(shop.features["user.stars_mean"], [np.nan, np.nan, 3.5])
    np.testing.assert_array_equal(shop.features["item.edges"], [1, 1, np.nan])
    path = nb.read_graph(nx.Graph([(0, 1, {"km": 2}), (1, 2, {"km": 6})]))
    assert path.features["km_mean"].tolist() == [2, 4, 6]


def test_hidden_edges_leave_the_summaries():
    frame = ratings()
    hidden = split_edges(nb.read_graph(frame), 0.3)
    pairs = set(map(frozenset, hidden.test_edges.tolist()))
    shown = [frozenset(pair) not in pairs for pair in zip(frame.source, frame.target, strict=True)]
    check_summaries(hidden.train, frame[shown], ["rating", "day"])


def test_a_split_by_time_hides_later_rows_of_earlier_pairs():
    frame = ratings(nodes=40)
    hidden = split_edges(nb.read_graph(frame, time="day"), 0.3, split="time")
    ends = np.sort(frame[["source", "target"]])
    first_days = frame.groupby([ends[:, 0], ends[:, 1]]).day.min()
    cut = first_days[list(map(tuple, hidden.test_edges))].min()
    check_summaries(hidden.train, frame[frame.day < cut], ["rating"])
    assert not any(name.startswith("day") for name in hidden.train.features.columns)


def related(count=600, nodes=40, seed=0):
    frame = ratings(count, nodes, seed)
    names = np.random.default_rng(seed).choice(["saw", "bought", "sent"], count, p=[0.8, 0.1, 0.1])
    return frame.assign(relation=names)


@settings(max_examples=8)
@given(st.integers(0, 99), st.booleans())
def test_every_edge_keeps_all_its_relations(seed, directed):
    frame = related(150, 12, seed)
    graph = nb.read_graph(frame, directed=directed)
    for part in (graph, graph.subgraph(graph.ids[::2])):
        rows = frame[frame.source.isin(part.ids) & frame.target.isin(part.ids)]
        for name, found in edges_by_relation(part).items():
            own = rows[(rows.relation == name) & (rows.source != rows.target)]
            pairs = set(zip(own.source, own.target, strict=True))
            assert found == (pairs if directed else {tuple(sorted(pair)) for pair in pairs})


def test_a_huge_relation_does_not_drown_a_small_one():
    rows = [(a, b, "saw") for a in range(40) for b in range(a) if a - b > 1]
    rows += [(a, a + 1, "married") for a in range(0, 40, 2)]
    graph = nb.read_graph(pd.DataFrame(rows, columns=["source", "target", "type"]))
    assert graph.adjacency[10, 11] > 0.1 * graph.adjacency[[10]].sum()
    assert "Relations, from column 'type': saw 741, married 20." in graph.notes


def test_a_relation_that_joins_nearly_all_to_one_node_weighs_little():
    tables = {
        "songs": {
            "id": range(100),
            "seconds": 200,
            "album_id": np.arange(100) % 10,
            "format_id": [0] * 95 + [1] * 5,
        },
        "albums": {"id": range(10)},
        "formats": {"id": range(2)},
    }
    graph = nb.read_graph({name: pd.DataFrame(columns) for name, columns in tables.items()})
    weights = {relation.name: relation.weight for relation in graph.relations}
    assert weights["songs_format"] < 0.1 * weights["songs_album"]


def test_a_relation_column_that_is_asked_for_must_exist():
    with pytest.raises(nb.InputError, match="no column named 'verb'"):
        nb.read_graph(related(), relation_column="verb")


def test_shards_give_the_same_summaries_and_relations(tmp_path):
    related(30_000, 5000).to_parquet(tmp_path / "e.parquet")
    whole = nb.read_graph(tmp_path / "e.parquet")
    sharded = nb.read_graph(tmp_path / "e.parquet", runner=DiskRunner(tmp_path, 2**20))
    assert len(sharded.features["edges_in"].items) > 1
    np.testing.assert_array_equal(gather_rows(sharded.features), whole.features)
    assert (gather_rows(sharded.adjacency.shards) != whole.adjacency).nnz == 0
    for first, second in zip(whole.relations, sharded.relations, strict=True):
        assert first.pairs.tolist() == second.pairs.tolist()
