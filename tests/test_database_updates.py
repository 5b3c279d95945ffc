"""Updates from the sources that a model was made from, and links along one relation."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from relational import KITCHEN, edges_by_relation
from test_edge_columns import check_summaries, ratings

import nodebits as nb
from nodebits.evaluation import evaluate
from nodebits.graph.splits import split_edges


def frames(**tables):
    return {name: pd.DataFrame(columns) for name, columns in tables.items()}


def test_the_same_database_changes_nothing():
    model = nb.Embedder().fit(nb.read_graph(KITCHEN))
    before = model.collection_
    assert len(model.update(model.read(KITCHEN))) == len(model.update(nb.read_graph(KITCHEN))) == 0
    assert model.collection_ is before


def test_a_changed_database_gives_the_graph_that_it_now_holds(cli, tmp_path):
    path, model = shutil.copy(KITCHEN, tmp_path / "k.sqlite"), tmp_path / "m.nb"
    cli("embed", path, "-o", model)
    with closing(sqlite3.connect(path)) as store:
        store.executescript(
            """INSERT INTO dish VALUES (99, 'Flan', 'dessert', 70, 5);
            INSERT INTO uses SELECT 99, ingredient_id, 2 * grams FROM uses WHERE dish_id = 8;
            INSERT INTO uses VALUES (99, 999, 1);
            UPDATE dish SET cuisine_id = 1 WHERE id = 1;
            UPDATE dish SET cuisine_id = NULL WHERE id = 2"""
        )
    assert "point to no node and give no edge: 1." in cli("update", model, path).err
    held, fresh = nb.load(model), nb.read_graph(path)
    graph = held.graph_.subgraph(fresh.ids)
    assert len(held.embedding_) == fresh.node_count
    assert edges_by_relation(graph) == edges_by_relation(fresh)
    for name in fresh.summary_names:
        np.testing.assert_allclose(graph.features[name], fresh.features[name], rtol=1e-6)
    assert held.graph_.features["dish.course"][held.neighbors("Flan", 1).rows[0]] == "dessert"


def test_one_file_of_new_rows_is_known_by_its_columns(write):
    model = nb.Embedder().fit(nb.read_graph(KITCHEN))
    weights = {relation.name: relation.weight for relation in model.graph_.relations}
    changed = model.update(model.read(write("monday.csv", "dish_id,ingredient_id,grams\n1,1,40\n")))
    graph = model.graph_.subgraph(["dish:1", "ingredient:1"])
    assert changed.ids.tolist() == ["dish:1", "ingredient:1"]
    assert graph.adjacency[0, 1] == np.float32(weights["uses"])
    assert graph.features["dish.uses_grams_mean"][0] == pytest.approx(710 / 6)
    assert graph.features["dish.minutes"][0] == 90


def test_summaries_take_in_new_edges_and_pass_over_repeated_ones():
    frame = ratings().dropna().drop_duplicates(["source", "target"])
    model = nb.Embedder().fit(nb.read_graph(frame[:300], directed=True))
    for part in (frame[300:400], frame[350:]):
        model.update(model.read(part))
    check_summaries(model.graph_, frame, ["rating", "day"])


def test_a_node_keeps_its_vector_when_only_its_summaries_change():
    frame, vectors = ratings(), np.random.default_rng(0).normal(size=(60, 20))
    nodes = pd.DataFrame({"id": range(60), "vector": list(vectors)})
    model = nb.Embedder().fit(nb.read_graph(frame[:500], nodes))
    own = model.collection_.state["own"].copy()
    model.update(model.read(frame[500:]))
    np.testing.assert_array_equal(model.collection_.state["own"], own)


@settings(max_examples=6)
@given(st.integers(0, 99), st.booleans())
def test_relations_last_through_updates_saves_and_removals(tmp_path_factory, seed, directed):
    rng, path = np.random.default_rng(seed), tmp_path_factory.mktemp("model") / "m.nb"
    frame = pd.DataFrame(rng.integers(14, size=(150, 2)), columns=["source", "target"])
    frame["relation"] = [*rng.choice(["a", "a", "b"], 100), *rng.choice(["a", "b", "c"], 50)]
    nb.Embedder(dimensions=16).fit(nb.read_graph(frame[:60], directed=directed)).save(path)
    for part in (frame[60:110], frame[90:]):
        with nb.edit(path) as model:
            model.update(model.read(part))
    for lost in ([], [3]):
        model = nb.load(path)
        model.remove(lost)
        fresh = nb.read_graph(frame, directed=directed)
        ids = np.setdiff1d(fresh.ids, lost)
        assert edges_by_relation(model.graph_.subgraph(ids)) == edges_by_relation(
            fresh.subgraph(ids)
        )


def test_a_key_within_a_kind_is_replaced_for_its_own_row_only():
    parts = {"id": [1, 2, 3, 4], "parent_id": [None, 1, 2, 2]}
    model = nb.Embedder(dimensions=16).fit(nb.read_graph(frames(parts=parts)))
    model.update(model.read(frames(parts={"id": [2], "parent_id": [1]})))
    model.update(model.read(frames(parts={"id": [3], "parent_id": [4]})))
    assert edges_by_relation(model.graph_) == {"parts_parent": {(1, 2), (2, 4), (3, 4)}}


@pytest.fixture(scope="module")
def shop():
    rng = np.random.default_rng(0)
    users = rng.integers(60, size=700)
    rows = pd.DataFrame({"user_id": users, "item_id": users % 4 * 10 + rng.integers(10, size=700)})
    return nb.read_graph(
        frames(
            towns={"id": range(4)},
            users={"id": range(60), "town_id": np.arange(60) % 4},
            items={"id": range(40)},
            views=rows.assign(seconds=1),
            buys=rows[:150],
        )
    )


def test_links_along_one_relation(shop, cli, tmp_path):
    model, pairs = nb.Embedder().fit(shop), edges_by_relation(shop)
    found = set(model.links("users:0", 40, relation="BUYS").ids)
    bought = {item for user, item in pairs["buys"] if user == "users:0"}
    assert bought and found == set(shop.ids[shop.kinds == "items"]) - bought
    model.save(tmp_path / "m.nb", serving=True)
    lines = cli(
        "links", tmp_path / "m.nb", "--all", "--relation", "users_town", "-k", 1
    ).out.split()
    assert len(lines) == 61 and all(
        line.startswith("users:") and "towns:" in line for line in lines[1:]
    )
    with pytest.raises(nb.InputError, match="no end of the kind towns"):
        model.links("towns:0", relation="buys")
    with pytest.raises(nb.InputError, match="This graph has buys, users_town, views"):
        model.links("users:0", relation="likes")


def test_links_to_a_kind_beyond_another_are_new_ones():
    graph = nb.read_graph(KITCHEN)
    model, pairs = nb.Embedder().fit(graph), edges_by_relation(graph)
    dishes = {dish for dish, cuisine in pairs["dish_cuisine"] if cuisine == "cuisine:5"}
    used = {ingredient for dish, ingredient in pairs["uses"] if dish in dishes}
    found = model.links("Cuisine:mexican", 41, allowed=model.where(kind="ingredient")).ids
    assert used and set(found) == set(graph.ids[graph.kinds == "ingredient"]) - used


def test_evaluation_of_one_relation(shop):
    hidden = split_edges(shop, 0.2, relation="buys")
    pairs = {(user, item) for item, user in shop.ids[hidden.test_edges]}
    assert pairs < edges_by_relation(shop)["buys"]
    assert not pairs & edges_by_relation(hidden.train)["views"]
    assert {tuple(kinds) for kinds in shop.kinds[hidden.test_non_edges]} == {("items", "users")}
    results = evaluate(nb.Embedder(), shop, relation="buys", repeats=1)
    recalls = {result.method: result.scores.get("recall@10") for result in results}
    assert recalls["Embedder"][0] > 0.8 > recalls["most popular"][0]
