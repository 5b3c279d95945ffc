"""Every store of many tables gives the graph that SQL says it holds."""

import csv
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from relational import KITCHEN, edges_by_relation, frames_of, sqlite_file

import nodebits as nb


def assert_same_graph(first, second):
    assert first.ids.tolist() == second.ids.tolist()
    assert first.names.tolist() == second.names.tolist()
    assert (first.adjacency != second.adjacency).nnz == 0
    assert list(first.features.columns) == list(second.features.columns)
    for name, column in first.features.columns.items():
        np.testing.assert_array_equal(column, second.features[name], name)


def write_csv_folder(database, folder, empty=""):
    folder.mkdir()
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as store:
        for (name,) in store.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
            rows = store.execute(f'SELECT * FROM "{name}"')
            with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
                cells = [[empty if cell is None else cell for cell in row] for row in rows]
                csv.writer(file).writerows([[c[0] for c in rows.description], *cells[::-1]])
    return folder


@pytest.fixture(scope="module")
def kitchen():
    return nb.read_graph(KITCHEN)


def test_the_kitchen_is_what_its_script_makes(tmp_path):
    fresh = frames_of(sqlite_file(tmp_path, KITCHEN.with_suffix(".sql").read_text("utf-8")))
    for name, frame in frames_of(KITCHEN).items():
        pd.testing.assert_frame_equal(frame, fresh[name])


def test_rows_are_nodes_and_keys_are_edges(kitchen):
    tables = frames_of(KITCHEN)
    names = {
        f"{kind}:{row.id}": row.name
        for kind in ("cuisine", "dish", "ingredient")
        for row in tables[kind].itertuples()
    }
    assert dict(zip(kitchen.ids, kitchen.names, strict=True)) == names
    assert kitchen.ids.tolist() == sorted(names)
    assert kitchen.kinds.tolist() == [node.partition(":")[0] for node in kitchen.ids]
    assert edges_by_relation(kitchen) == {
        "dish_cuisine": {
            (f"dish:{r.id}", f"cuisine:{r.cuisine_id}") for r in tables["dish"].itertuples()
        },
        "uses": {(f"dish:{a}", f"ingredient:{b}") for a, b, _ in tables["uses"].to_numpy()},
    }
    pizza, basil = (kitchen.names.tolist().index(name) for name in ("Pizza margherita", "basil"))
    assert kitchen.features["dish.minutes"][pizza] == 90
    assert np.isnan(kitchen.features["dish.minutes"][basil])
    assert kitchen.features["ingredient.uses_grams_max"][basil] == 50


@pytest.mark.parametrize(
    "store", ["csv", "zip", "list", "parts", "duckdb", "workbook", "frames", "url"]
)
def test_every_store_gives_the_same_graph(store, kitchen, tmp_path):
    frames, source = frames_of(KITCHEN), tmp_path / "tables"
    if store in ("csv", "zip", "list"):
        write_csv_folder(KITCHEN, source)
        source = {"csv": source, "list": sorted(source.iterdir())}.get(store, tmp_path / "t.zip")
        with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
            for path in (tmp_path / "tables").iterdir():
                archive.write(path, path.name)
    elif store == "parts":
        (source / "uses").mkdir(parents=True)
        for name in ("cuisine", "ingredient"):  # the same column names, and yet two tables
            frames[name].to_parquet(source / f"{name}.parquet")
        for part in (0, 1):
            frames["uses"][part::2].to_parquet(
                source / "uses" / f"part-{part}.parquet", index=False
            )
            frames["dish"][part::2].to_csv(source / f"dish_{part}.csv.gz", index=False)
    elif store == "duckdb":
        with duckdb.connect(source := tmp_path / "it's.db") as connection:
            for name, frame in frames.items():
                connection.from_df(frame).create(name)
    elif store == "workbook":
        with pd.ExcelWriter(source := tmp_path / "kitchen.xlsx") as workbook:
            for name, frame in frames.items():
                frame.to_excel(workbook, sheet_name=name, index=False)
    else:
        source = frames if store == "frames" else f"sqlite:///{KITCHEN}"
    assert_same_graph(nb.read_graph(source), kitchen)


def test_a_database_file_is_left_as_it_was(tmp_path):
    path = Path(shutil.copy(KITCHEN, tmp_path / "k.db"))
    nb.read_graph(path)
    with pytest.raises(nb.InputError, match="also an input"):
        nb.embed(path, output=path)
    with pytest.raises(nb.InputError, match="no file"):
        nb.read_graph(f"sqlite:///{tmp_path}/other.db")
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == KITCHEN.read_bytes()
    path.write_bytes(KITCHEN.read_bytes()[:3000])
    with pytest.raises(nb.InputError, match=r"Cannot read .*malformed"):
        nb.read_graph(path)


AWKWARD = """
CREATE TABLE "sh""elf; --" ("a'isle" TEXT, "no" INTEGER, "select" TEXT, photo BLOB,
    PRIMARY KEY ("a'isle", "no"));
CREATE TABLE "box" (id INTEGER PRIMARY KEY, x INTEGER, y TEXT,
    FOREIGN KEY (y, x) REFERENCES "sh""elf; --" ("a'isle", "no"));
INSERT INTO "sh""elf; --" VALUES ('a/1', 2, 'top', 'xyz'), ('a', 12, 'low', 'xyz');
INSERT INTO "box" VALUES (1, 2, 'a/1'), (2, 12, 'a'), (3, NULL, 'a');
"""


def check_awkward(graph):
    assert edges_by_relation(graph) == {
        'box_sh"elf;_': {("box:1", 'sh"elf;_:a%2F1/2'), ("box:2", 'sh"elf;_:a/12')}
    }
    assert list(graph.features.columns) == ['sh"elf;_.select']
    assert 'Not used as features (binary): sh"elf;_.photo.' in graph.notes


def test_composite_keys_odd_names_and_binary_columns(tmp_path):
    check_awkward(nb.read_graph(sqlite_file(tmp_path, AWKWARD.replace("'xyz'", "x'00ff'"))))
    with duckdb.connect(tmp_path / "a.duckdb") as connection:
        connection.execute(AWKWARD)
    check_awkward(nb.read_graph(tmp_path / "a.duckdb"))


def test_sqlite_columns_of_mixed_types_and_its_own_tables(tmp_path):
    path = sqlite_file(
        tmp_path,
        """CREATE TABLE part (id INTEGER PRIMARY KEY AUTOINCREMENT, size, code, parent_id);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1500)
        INSERT INTO part SELECT i, iif(i > 1200, i + 0.5, NULL), iif(i = 1400, 'x', i + 0.5),
            iif(i % 2, i - 1.0, CAST(i - 1 AS TEXT)) FROM n;
        CREATE VIEW large AS SELECT * FROM part; CREATE VIRTUAL TABLE search USING fts5(text);""",
    )
    graph = nb.read_graph(path)
    assert graph.ids.tolist() == list(range(1, 1501)) and graph.kinds is None
    assert graph.edge_count == 1499
    assert graph.features["size"][-1] == 1500.5 and graph.features["code"][1399] == "x"


def test_cells_with_unquoted_commas_are_mended_only_without_doubt(write, tmp_path):
    write("t/shops.csv", "id,address,town\n1,24, rue Royale,Lille\n2,5 High St,Bath\n")
    write("t/sales.csv", "id,shop_id\n1,1\n")
    assert nb.read_graph(tmp_path / "t").features["shops.address"][1] == "24, rue Royale"
    write("t/shops.csv", "id,address,town\n1,24, rue Royale, Lille\n2,5 High St,Bath\n")
    with pytest.raises(nb.InputError, match="line 2 has more than"):
        nb.read_graph(tmp_path / "t")


def test_several_edge_files_are_relations(write, cli, tmp_path):
    bought = write("bought.csv", "user,item\n1,1\n2,1\n")
    viewed = write("viewed.csv", "user,item\n1,1\n1,2\n2,3\n")
    friends = write("friends.csv", "user,friend\n1,2\n")
    graph = nb.read_graph([bought, viewed, friends], write("items.csv", "id,name\n1,pen\n2,ink\n"))
    assert edges_by_relation(graph) == {
        "bought": {("user:1", "items:1"), ("user:2", "items:1")},
        "friends": {("user:1", "user:2")},
        "viewed": {("user:1", "items:1"), ("user:1", "items:2"), ("user:2", "items:3")},
    }
    plain = nb.read_graph([write("a.txt", "x y\ny z\n"), write("b.txt", "x z\n")])
    assert plain.ids.tolist() == ["x", "y", "z"] and plain.edge_count == 3
    assert "Relations: bought" in cli("embed", bought, viewed, "-o", tmp_path / "m.nb").err


def test_neo4j_import_files(write, tmp_path):
    write("n/things_header.csv", "id:ID,name,size:int,tags:string[],secret:IGNORE,:LABEL\n")
    write("n/things_1.csv", "a,Oak,20,x;y,s,Tree;Plant\nb,Ash,18,y,s,Tree\nc,Kew,,,s,Park\n")
    write("n/rivers.csv", ":ID(River),name\na,Thames\n")
    write(
        "n/in.csv", ":START_ID,:END_ID,:TYPE\na,c,GROWS_IN\nb,c,GROWS_IN\na,b,NEAR\nz,c,GROWS_IN\n"
    )
    write("n/by.csv", ":START_ID,:END_ID(River),:TYPE\nc,a,NEAR\n")
    graph = nb.read_graph(tmp_path / "n")
    assert dict(zip(graph.ids, graph.names, strict=True)) == {
        "park:c": "Kew",
        "river:a": "Thames",
        "tree:a": "Oak",
        "tree:b": "Ash",
    }
    assert edges_by_relation(graph) == {
        "grows_in": {("tree:a", "park:c"), ("tree:b", "park:c")},
        "near": {("tree:a", "tree:b"), ("park:c", "river:a")},
    }
    assert list(graph.features.columns) == ["tree.size", "tree.tags"]
    assert any("1 in grows_in" in note for note in graph.notes)
    later = nb.read_graph(
        write("new.csv", ":START_ID,:END_ID,:TYPE\nb,d,GROWS_IN\n"), later=True, **graph.reading
    )
    assert edges_by_relation(later) == {"grows_in": {("tree:b", "park:d")}}


def test_hetero_data():
    import torch
    from torch_geometric.data import HeteroData
    from torch_geometric.transforms import ToUndirected

    data = HeteroData()
    data["paper"].x, data["paper"].y = torch.arange(24.0).reshape(12, 2), torch.arange(12) % 2
    data["venue"].num_nodes = 2
    data["paper", "in", "venue"].edge_index = torch.tensor([[0, 11], [1, 0]])
    data["paper", "in", "venue"].edge_attr = torch.tensor([[3.0], [4.0]])
    graph = nb.read_graph(ToUndirected()(data))
    assert edges_by_relation(graph) == {"in": {("paper:0", "venue:1"), ("paper:11", "venue:0")}}
    row = graph.ids.tolist().index("paper:11")
    assert graph.features["paper.features"][row].tolist() == [22, 23]
    assert (graph.labels[row], graph.features["paper.attr_mean"][row]) == (1, 4)
    data["paper", "in", "venue"].edge_index = torch.tensor([[0, 11], [1, 2]])
    with pytest.raises(nb.InputError, match="names a venue"):
        nb.read_graph(data)


def test_chinook_northwind_and_dblp_have_the_counts_of_sql(data, tmp_path):
    for source, nodes, edges in (
        ("northwind", 8 + 91 + 9 + 830 + 77 + 29, 8 + 2155 + 2 * 830 + 2 * 77),
        ("dblp_areas", 4057 + 14328 + 20, 14328 + 19645),
    ):
        graph = nb.read_graph(data / "files" / source)
        assert (graph.node_count, graph.edge_count) == (nodes, edges)
    path = data.resolve() / "files/chinook/chinook.sqlite"
    graph, tables = nb.read_graph(path), frames_of(path)
    junctions = len(tables.pop("InvoiceLine")) + len(tables.pop("PlaylistTrack"))
    keys = [t[c] for t in tables.values() for c in t.columns[1:] if c.endswith(("Id", "ReportsTo"))]
    assert graph.node_count == sum(map(len, tables.values()))
    assert graph.edge_count == junctions + sum(key.count() for key in keys)
    assert_same_graph(nb.read_graph(write_csv_folder(path, tmp_path / "csv", "NULL")), graph)


def copy_to_server(path, url):
    """With the declared types and keys."""
    import sqlalchemy as sa

    source, target, tables = (
        sa.create_engine(f"sqlite:///file:{path}?mode=ro&uri=true"),
        sa.create_engine(url),
        sa.MetaData(),
    )
    tables.reflect(source)
    for column in (column for table in tables.tables.values() for column in table.columns):
        column.type = sa.Text() if isinstance(column.type, sa.String) else column.type.as_generic()
    tables.create_all(target)
    with source.connect() as old, target.begin() as new:
        for table in tables.sorted_tables:
            new.execute(table.insert(), old.execute(table.select()).mappings().all())
    source.dispose()
    target.dispose()


def test_postgresql(postgres, kitchen, cli, tmp_path):
    postgres.query("CREATE DATABASE kitchen")
    copy_to_server(KITCHEN, postgres.url("kitchen"))
    postgres.query(
        "CREATE ROLE guest LOGIN PASSWORD 'hun@ter2'; GRANT SELECT ON ALL TABLES IN SCHEMA public "
        "TO guest",
        database="kitchen",
    )
    url = f"postgres://guest:hun%40ter2@127.0.0.1:{postgres.port}/kitchen"
    assert_same_graph(nb.read_graph(url), kitchen)
    said = [
        cli("embed", url, "-o", tmp_path / "m.nb"),
        cli("update", tmp_path / "m.nb", url),
        cli("schema", url),
        cli("embed", url + "2", "-o", tmp_path / "x.nb", status=2),
        cli("embed", url.replace("%40", "@"), "-o", tmp_path / "x.nb", status=2),
        cli(
            "embed",
            url.replace("postgres", "nosuch") + "?password=hunter2",
            "-o",
            tmp_path / "x.nb",
            status=2,
        ),
        cli("embed", url, "--label", "colour", "-o", tmp_path / "x.nb", status=2),
    ]
    assert f'source = "postgres://guest@127.0.0.1:{postgres.port}/kitchen"' in said[2].out
    assert "does not exist" in said[3].err
    assert not any("ter2" in text for output in said for text in output)
    assert b"ter2" not in (tmp_path / "m.nb").read_bytes()


def test_postgresql_types_names_and_partitions(postgres):
    postgres.query("CREATE DATABASE awkward")
    postgres.query(AWKWARD.replace("BLOB", "BYTEA"), database="awkward")
    check_awkward(nb.read_graph(postgres.url("awkward")))
    postgres.query("CREATE DATABASE typed")
    postgres.query(
        """CREATE TABLE hub (id uuid PRIMARY KEY, "50% :x" numeric, wait interval, tags text[],
            facts jsonb, seen timestamptz, open bool);
        CREATE TABLE trip (id numeric PRIMARY KEY, hub uuid REFERENCES hub) PARTITION BY HASH (id);
        CREATE TABLE trip_all PARTITION OF trip FOR VALUES WITH (MODULUS 1, REMAINDER 0);
        INSERT INTO hub VALUES (md5('')::uuid, 1.25, '1 hour', '{a,b}', '{"a": 1}',
            '1970-01-02 01:00+01', true);
        INSERT INTO trip VALUES (12345678901234567890123, md5('')::uuid)""",
        database="typed",
    )
    graph = nb.read_graph(postgres.url("typed"))
    hub = "hub:d41d8cd9-8f00-b204-e980-0998ecf8427e"
    assert edges_by_relation(graph) == {"trip_hub": {("trip:12345678901234567890123", hub)}}
    numbers = [graph.features[f"hub.{name}"][0] for name in ("50% :x", "wait", "seen", "open")]
    assert numbers == [1.25, 3600, 86400, 1]


def test_chinook_gives_the_same_codes_from_postgresql(postgres, data):
    path = data.resolve() / "files/chinook/chinook.sqlite"
    postgres.query("CREATE DATABASE chinook")
    copy_to_server(path, postgres.url("chinook"))
    graphs = nb.read_graph(path), nb.read_graph(postgres.url("chinook"))
    assert_same_graph(*graphs)
    np.testing.assert_array_equal(*(nb.Embedder().fit_transform(graph).data for graph in graphs))


def test_memory_a_work_folder_and_a_cluster_give_the_same_bits(tmp_path):
    from distributed import Client

    rng = np.random.default_rng(0)
    tables = {
        "shop": {"id": range(1500), "town": rng.choice(list("abcd"), 1500)},
        "sale": {"id": rng.permutation(4000), "shop_id": rng.integers(1600, size=4000)},
        "sale_items": {
            "sale_id": rng.integers(4000, size=9000),
            "item_id": rng.integers(300, size=9000),
            "type": rng.choice(["sold", "returned"], 9000),
            "price": rng.random(9000),
        },
        "item": {"id": range(300), "size": rng.random(300)},
    }
    with closing(sqlite3.connect(path := tmp_path / "s.sqlite")) as store:
        for name, columns in tables.items():
            pd.DataFrame(columns).to_sql(name, store, index=False)
    codes = nb.embed(path, output=tmp_path / "a.nb").data
    np.testing.assert_array_equal(
        nb.embed(path, output=tmp_path / "b.nb", memory="1MB").data, codes
    )
    with Client(processes=False, n_workers=2, dashboard_address=None) as client:
        np.testing.assert_array_equal(
            nb.embed(path, output=tmp_path / "c.nb", client=client).data, codes
        )
