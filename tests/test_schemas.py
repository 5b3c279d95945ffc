"""Finding keys, asking in doubt, the schema file, and the options on a source of many tables."""

import tomllib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from relational import KITCHEN, edges_by_relation, sqlite_file

import nodebits as nb
from nodebits.graph.splits import split_edges


def read(options=None, **tables):
    return nb.read_graph({n: pd.DataFrame(c) for n, c in tables.items()}, **options or {})


def ends_of(graph):
    return {r.name: (r.source_kind, r.target_kind) for r in graph.relations}


@pytest.mark.parametrize(
    ("table", "key", "column"),
    [
        ("categories", "id", "category_id"),
        ("Category", "CategoryId", "CategoryId"),
        ("movies", "id", "movieId"),
        ("mediatype", "mediatypeid", "mediatypeid"),
        ("tbl_people", "id", "ID_PERSON"),
        ("addresses", "id", "billing_address_id"),
        ("shop_stock_dataset", "sku", "sku"),
        ("customers", "id", "cust_id"),
        ("shippers", "shipperID", "shipVia"),
        ("employees", "id", "SupportRepId"),
        ("users", "id", "created_by"),
        ("colours", "id", "colour"),
    ],
)
def test_a_foreign_key_is_found_by_its_name(table, key, column):
    graph = read(
        **{table: {key: [1, 2, 3], "size": [5, 5, 6]}},
        decoys={"id": [1, 2, 3, 4]},
        facts={"id": [7, 8], column: [1, 3], "quantity": [1, 2], "store_id": [1, 2]},
    )
    assert list(ends_of(graph).values()) == [("facts", table.lower())]


def test_a_foreign_key_is_found_by_its_text():
    graph = read(
        airports={"code": ["OSL", "NA", "007", "LIM"]},
        planes={"id": [1, 2, 3, 4], "base": ["OSL", "NA", "007", "LIM"], "maker": list("abca")},
    )
    assert edges_by_relation(graph)["planes_base"] >= {
        ("planes:2", "airports:NA"),
        ("planes:3", "airports:007"),
    }


def test_a_copy_of_the_key_is_no_foreign_key():
    nodes = {"id": list("abc"), "label": list("abc")}
    graph = read(nodes=nodes, edges={"in": ["a", "b"], "out": ["b", "z"]})
    assert edges_by_relation(graph) == {"edges": {("a", "b"), ("b", "z")}}


def test_empty_keys_give_no_edge_and_dangling_ones_are_counted(write, tmp_path):
    write("t/teams.csv", "team_id;name\n1;Reds\n2;Blues\n1;Reds\n")
    write("t/kits.csv", "id,team_id\n1,1.0\n2,\n3,NULL\n4,9.0\n5,2.0\nTotal,12\n")
    graph = nb.read_graph(tmp_path / "t")
    assert edges_by_relation(graph) == {"kits_team": {("kits:1", "teams:1"), ("kits:5", "teams:2")}}
    assert graph.notes[:2] == ["Kinds: kits 5, teams 2.", "Relations: kits_team (kits to teams) 2."]
    assert any(note.startswith("Dangling") and "1 in kits_team" in note for note in graph.notes)
    write("t/teams.csv", "team_id,name\n1,Reds\n2,Blues\n1,Greens\n")
    with pytest.raises(nb.InputError, match="the id '1' has more than one row"):
        nb.read_graph(tmp_path / "t")


@pytest.mark.parametrize(
    ("name", "more", "is_relation"),
    [
        ("sales", {}, True),
        ("sales", {"id": [1, 2]}, True),
        ("sales", {"id": [1, 2], "total": [3.5, 4]}, False),
        ("shop_items", {"id": [1, 2], "total": [3.5, 4]}, True),
        ("shop_items", {"id": [1, 2], "remark": ["late", "broken"]}, False),
        ("sales", {"day_id": [1, 1]}, False),
    ],
)
def test_a_junction_table_is_a_relation(name, more, is_relation):
    graph = read(
        shops={"id": [1, 2]},
        items={"id": [1, 2]},
        days={"id": [1]},
        **{name: more | {"shop_id": [1, 2], "item_id": [2, 2]}},
    )
    assert (name in ends_of(graph), name in graph.kinds) == (is_relation, not is_relation)


def test_rows_without_a_key_get_ids_that_do_not_depend_on_their_order():
    notes = pd.DataFrame({"shop_id": [1, 1, 2], "text": ["open", "open", "shut"]})
    graphs = [
        read(shops={"id": [1, 2]}, notes=rows)
        for rows in (notes, notes[::-1].reset_index(drop=True))
    ]
    assert graphs[0].node_count == 5 and edges_by_relation(graphs[0]) == edges_by_relation(
        graphs[1]
    )


def test_a_key_may_point_to_a_column_that_is_not_the_primary_key(tmp_path):
    script = """CREATE TABLE a (id INTEGER PRIMARY KEY, code INTEGER UNIQUE);
        CREATE TABLE b (id INTEGER PRIMARY KEY, x REFERENCES A (CODE), y REFERENCES gone);
        INSERT INTO a VALUES (1, 2), (2, 1); INSERT INTO b VALUES (1, 2, 3);"""
    assert edges_by_relation(nb.read_graph(sqlite_file(tmp_path, script))) == {
        "b_x": {("b:1", "a:1")}
    }


def test_doubt_is_a_question_that_the_schema_file_settles(write, cli, tmp_path):
    write("t/teams.csv", "id,size\n1,5\n2,7\n")
    write("t/firms.csv", "id,town\n1,Bath\n2,Lille\n")
    write("t/vans.csv", "id,owner_id\n1,2\n")
    error = cli("embed", tmp_path / "t", "-o", tmp_path / "m.nb", status=2).err
    assert "Does column 'owner_id' of 'vans' point to 'firms' or 'teams'?" in error
    cli("schema", tmp_path / "t", "-o", path := tmp_path / "s.toml")
    assert "may hold your edits" in cli("schema", tmp_path / "t", "-o", path, status=2).err
    before, title, after = path.read_text().partition("# [relations.vans_owner_teams]")
    path.write_text(before + (title + after).replace("# ", ""))
    assert edges_by_relation(nb.read_graph(path)) == {"vans_owner_teams": {("vans:1", "teams:2")}}


names = st.text("ab'\"\\ #é\x7f\n=[.", min_size=1, max_size=5).map("t{}x".format)


@settings(max_examples=8)
@given(names, names)
def test_any_names_survive_the_schema_file(tmp_path_factory, table, column):
    from nodebits.io.reading.read_options import ReadOptions
    from nodebits.io.reading.relational.stores.source_tables import quoted
    from nodebits.io.reading.relational.table_graphs import describe_tables

    folder, parent, key = tmp_path_factory.mktemp("names"), quoted(table), quoted(column)
    script = f"""CREATE TABLE {parent} ({key} PRIMARY KEY); INSERT INTO {parent} VALUES (1);
        CREATE TABLE b (id PRIMARY KEY, {key} REFERENCES {parent}); INSERT INTO b VALUES (1, 1);"""
    path = sqlite_file(folder, script)
    (folder / "s.toml").write_text(describe_tables(path, ReadOptions(), folder), "utf-8")
    assert edges_by_relation(nb.read_graph(folder / "s.toml")) == edges_by_relation(
        nb.read_graph(path)
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('table = "uses"', 'table = "usage"', "no table 'usage'"),
        ('"ingredient_id"', '"item_id"', "no column named 'item_id'"),
        ("[kinds.cuisine]", "[kinds.style]", "joins the kind 'cuisine'"),
        ("summarise", "summary", "has the setting 'summary'"),
        ('name = "name"', "name = 3", "must be names in quotes"),
        ('"dish_id"', '["dish_id", "grams"]', "a column of its table for each column in the key"),
        ("[kinds.dish]", "[kinds.dish", "not valid TOML"),
    ],
)
def test_a_wrong_schema_is_refused_with_its_cause(old, new, message, cli, write):
    text = cli("schema", KITCHEN).out
    assert list(tomllib.loads(text)["kinds"]) == ["cuisine", "dish", "ingredient"]
    with pytest.raises(nb.InputError, match=message):
        nb.read_graph(KITCHEN, schema=write("s.toml", text.replace(old, new)))


def test_a_foreign_key_that_is_the_label_gives_no_edges():
    graph = nb.read_graph(KITCHEN, label="cuisine")
    assert list(ends_of(graph)) == ["uses"]
    assert graph.labels[graph.names == "Guacamole"].tolist() == ["Mexican"]
    assert "dish.cuisine_id" not in graph.features.columns


def test_options_choose_columns_kinds_and_rows():
    def columns(**options):
        graph = nb.read_graph(KITCHEN, **options)
        return [name for name in graph.features.columns if name not in graph.summary_names]

    assert columns(label="course") == columns(exclude="dish.course") == ["dish.minutes"]
    assert columns(include="course") == ["dish.course"]
    assert set(nb.read_graph(KITCHEN, exclude="cuisine").kinds) == {"dish", "ingredient"}
    assert not nb.read_graph(KITCHEN, weight="grams").summary_names
    graph = nb.read_graph(KITCHEN, node_filter="course=dessert", edge_filter="grams>=500")
    found = {
        tuple(graph.names[np.searchsorted(graph.ids, pair)])
        for pair in edges_by_relation(graph)["uses"]
    }
    assert found == {
        ("Panna cotta", "cream"),
        ("Crème brûlée", "cream"),
        ("Crêpes", "milk"),
        ("Clafoutis", "cherry"),
    }
    for option in ("label", "exclude", "weight", "time"):
        with pytest.raises(nb.InputError, match="No table has a column 'colour'"):
            nb.read_graph(KITCHEN, **{option: "colour"})


def test_the_time_of_a_split_is_no_feature_and_undated_edges_stay():
    graph = read(
        {"time": "day"},
        towns={"id": [1]},
        shops={"id": range(10), "town_id": 1},
        items={"id": range(10)},
        stock={"shop_id": range(10), "item_id": range(10), "day": range(10), "units": range(10)},
    )
    assert not any("day" in name for name in graph.features.columns)
    hidden = split_edges(graph, 0.1, split="time")
    assert sorted(graph.ids[hidden.test_edges.ravel()]) == [
        "items:8",
        "items:9",
        "shops:8",
        "shops:9",
    ]
    assert np.nanmax(hidden.train.features["items.stock_units_max"]) == 7
