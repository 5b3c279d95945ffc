"""A model takes daily changes: through the command line, in its file, and beside readers."""

import json
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import nodebits as nb

FIXTURES = Path(__file__).parent / "fixtures"
EDGES, NODES = FIXTURES / "edges.csv", FIXTURES / "nodes.csv"
HEADER = "id,name,topic,words,year,shelf\n"
NO_EDGES = "source,target\n"


@pytest.fixture
def embed(cli, tmp_path):
    def run(*arguments):
        cli("embed", *arguments, "-o", tmp_path / "m.nb")
        return tmp_path / "m.nb"

    return run


@pytest.fixture
def papers(embed):
    return embed(EDGES, "--nodes", NODES, "--label", "topic")


@pytest.fixture(scope="module")
def large_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "large.nb"
    nb.Embedder(32).fit(nb.datasets.planted(6000, 18_000, features=16, groups=6)).save(path)
    return path


@pytest.fixture
def large(large_model, tmp_path):
    return Path(shutil.copy(large_model, tmp_path))


def edge(source, target):
    return nb.Graph([[0, 1], [0, 0]], ids=[source, target])


def value(model, column, node):
    graph = nb.load(model).graph_
    values = getattr(graph, column, None)
    return (graph.features[column] if values is None else values)[graph.ids == node][0]


def weight(model, source, target):
    graph = nb.load(model).graph_
    return graph.subgraph([source, target]).adjacency[0, 1]


@pytest.mark.parametrize("flags", [[], ["--freeze"]])
def test_new_rows_for_known_nodes_are_stored_and_used(cli, papers, write, flags):
    before, row = nb.load(papers).embedding_, "p00,Atlas,maps,river road scale,2007,B\n"
    arguments = (write("e.csv", NO_EDGES), "--nodes", write("n.csv", HEADER + row), *flags)
    assert "Nodes: 0 added, 1 edited, 0 unchanged" in cli("update", papers, *arguments).err
    stored = [value(papers, column, "p00") for column in ("labels", "names", "shelf")]
    assert stored == ["maps", "Atlas", "B"]
    moved = (nb.load(papers).embedding_.packed != before.packed).any(axis=1)
    assert before.ids[moved].tolist() == ([] if flags else ["p00"])
    lines = NODES.read_text().splitlines(keepends=True)
    final = write("final.csv", "".join([lines[0], row, *lines[2:]]))
    model = nb.load(papers)
    assert np.array_equal(model.refresh().embedding_, model.transform(model.read(EDGES, final)))


def test_a_row_may_give_some_columns_only(cli, papers, write):
    table = write("n.csv", "id,year\np01,1999\n")
    cli("update", papers, write("e.csv", NO_EDGES), "--nodes", table)
    kept = [value(papers, column, "p01") for column in ("year", "words", "labels")]
    assert kept == [1999, "north river scale road", "maps"]


def test_the_row_of_a_node_first_seen_as_an_edge_end_is_taken(cli, papers, write):
    cli("update", papers, write("e.csv", "source,target\nlate,p01\n"))
    assert "Nearest to late:" in cli("neighbors", papers, "late").err
    table = write("n.csv", HEADER + "late,Late,tea,oolong cup,2008,A\n")
    cli("update", papers, write("e.csv", NO_EDGES), "--nodes", table)
    assert "Nearest to Late (id late):" in cli("neighbors", papers, "late").err


def test_sending_the_same_files_again_changes_nothing(cli, papers):
    before = papers.read_bytes()
    summary = cli("update", papers, EDGES, "--nodes", NODES).err
    assert "Nodes: 0 added, 0 edited, 45 unchanged" in summary
    assert "Edges: 0 added, 0 edited, 85 unchanged" in summary
    assert papers.read_bytes() == before


@pytest.fixture
def shop(embed, write):
    """Users 0 to 39 buy among items 0 to 79, and users 40 to 79 among items 80 to 159."""
    rng = np.random.default_rng(0)
    users = np.arange(80).repeat(12)
    ratings = pd.DataFrame({"user": users, "item": users // 40 * 80 + rng.integers(80, size=960)})
    ages = pd.DataFrame({"id": range(80), "age": rng.integers(20, 26, 80)})
    prices = pd.DataFrame({"id": range(160), "price": rng.integers(1, 6, 160)})
    tables = {"ratings": ratings, "users": ages, "items": prices}
    edges, users, items = (write(f"{n}.csv", t.to_csv(index=False)) for n, t in tables.items())
    return embed(edges, "--source-nodes", users, "--target-nodes", items, "--task", "links")


def test_a_known_users_new_ratings_move_the_recommendations(cli, shop, write, tmp_path):
    def share_in_second_half():
        items = [int(item.split(":")[1]) for item in nb.load(shop).links("user:0").ids]
        return np.mean(np.array(items) >= 80)

    before, held = share_in_second_half(), nb.load(shop).embedding_
    day = write("day.csv", "user,item\n" + "".join(f"0,{item}\n" for item in range(80, 140)))
    cli("update", shop, day, "--changed", tmp_path / "changed.parquet")
    assert before < 0.3 < 0.6 < share_in_second_half()
    written, now = pd.read_parquet(tmp_path / "changed.parquet"), nb.load(shop).embedding_
    assert set(written["id"]) == set(held.ids[(held.data != now.data).any(axis=1)])
    assert np.array_equal(written.iloc[:, 1:], now.select(written["id"]))


def test_a_new_user_needs_no_item_table(cli, shop, write, tmp_path):
    day, user = write("day.csv", "user,item\n900,3\n900,5\n"), write("u.csv", "id,age\n900,22\n")
    assert "Nodes: 1 added" in cli("update", shop, day, "--source-nodes", user).err
    assert all(node.startswith("user:") for node in nb.load(shop).neighbors("user:900").ids)
    cli("export", shop, "--kind", "user", "-o", tmp_path / "users.parquet")
    assert len(pd.read_parquet(tmp_path / "users.parquet")) == 81


def test_filters_are_remembered(cli, embed, write):
    model = embed(EDGES, "--nodes", NODES, "--node-filter", "shelf!=C", "--edge-filter", "weight>1")
    before = model.read_bytes()
    cli("update", model, EDGES, "--nodes", NODES)
    cli("update", model, write("e.csv", "source,target,weight\np00,p01,5\n"))  # p00 is on shelf C
    assert model.read_bytes() == before
    rows = HEADER + "p00,Paper 0,tea,cup,,A\np01,Paper 1,maps,road,2007,C\n"
    cli("update", model, write("e.csv", "source,target,weight\n"), "--nodes", write("n.csv", rows))
    assert {"p00", "p01"} & set(nb.load(model).embedding_.ids) == {"p00"}


@pytest.mark.parametrize(("flags", "expected"), [(["--count-repeats"], 5), ([], 1)])
def test_repeats_add_only_where_they_are_counted(cli, embed, write, flags, expected):
    model = embed(write("e.csv", "source,target\n" + "a,b\n" * 3 + "b,c\n"), *flags)
    cli("update", model, write("day.csv", "source,target\n" + "a,b\n" * 2))
    assert weight(model, "a", "b") == weight(model, "b", "a") == expected


def test_an_edge_that_is_sent_again_replaces_its_weight(cli, papers, write):
    summary = cli("update", papers, write("e.csv", "source,target,weight\np03,p00,0.5\n")).err
    assert "Edges: 0 added, 1 edited" in summary
    assert weight(papers, "p00", "p03") == 0.5


def test_a_category_keeps_its_spelling(cli, embed, write):
    sizes = "".join(f"p{n:02},{['1.50', 'large', 'small'][n % 3]}\n" for n in range(45))
    model = embed(EDGES, "--nodes", write("n.csv", "id,size\n" + sizes))
    new = write("new.csv", "id,size\nnew,1.50\n")
    cli("update", model, write("e.csv", "source,target\nnew,p01\n"), "--nodes", new)
    assert value(model, "size", "new") == "1.50"


@pytest.mark.parametrize("source", ["similarity", "links", "format-1-links.nb"])
def test_a_removed_node_leaves_no_trace(cli, embed, tmp_path, source):
    if source.endswith(".nb"):  # this one has every node as a landmark
        model = Path(shutil.copy(FIXTURES / source, tmp_path))
    else:
        model = embed(EDGES, "--nodes", NODES, "--label", "topic", "--task", source)
    traces = [b'"p13"', b"Paper 13", pd.read_csv(NODES)["words"][13].encode()]
    assert all(trace in model.read_bytes() for trace in traces)
    assert "Removed 1 node " in cli("remove", model, "p13").err
    assert not any(trace in model.read_bytes() for trace in traces)
    after = nb.load(model)
    assert len(after.refresh().embedding_) == len(after.links().rows) == 44


def test_edges_are_removed_by_a_file(cli, papers, write):
    before = papers.read_bytes()
    absent = write("absent.csv", "source,target\np00,p03\np00,p01\n")
    assert "no edge from 'p00' to 'p01'" in cli("remove", papers, "--edges", absent, status=2).err
    assert "No node has the id" in cli("remove", papers, "p00", "nobody", status=2).err
    assert papers.read_bytes() == before
    cli("remove", papers, "--edges", write("e.csv", "source,target\np03,p00\n"))
    assert weight(papers, "p00", "p03") == weight(papers, "p03", "p00") == 0


def test_a_small_change_is_appended_and_an_open_reader_keeps_its_view(large):
    before, reader = large.read_bytes(), nb.load(large)
    with nb.edit(large) as model:
        model.update(edge("new", 7))
    after = large.read_bytes()
    assert after[64 : len(before)] == before[64:]
    assert len(after) < 1.02 * len(before)
    assert (len(reader.embedding_), len(nb.load(large).embedding_)) == (6000, 6001)
    with np.load(large) as members:
        assert "change-1.json" in members
    with pytest.raises(nb.InputError, match="cut off"):
        large.with_name("cut.nb").write_bytes(after[:-10])
        nb.load(large.with_name("cut.nb"))


def test_encode_gives_the_same_codes_in_a_work_folder(cli, papers, tmp_path):
    arguments = ("encode", papers, EDGES, "--nodes", NODES, "--memory", "1GB")
    assert "Working in" in cli(*arguments, "-o", tmp_path / "codes.npy").err
    assert np.array_equal(np.load(tmp_path / "codes.npy"), nb.load(papers).embedding_)


def test_changes_are_taken_into_the_base_when_they_grow(large):
    model, sizes = nb.load(large), []
    for day in range(12):
        new = sp.coo_array((np.ones(200), (np.arange(200), np.arange(200) + 200 + day)), (500, 500))
        model.update(nb.Graph(new, ids=np.arange(500) * 11))
        model.save(large)
        sizes.append(large.stat().st_size)
    assert np.diff(sizes).min() < 0 < np.diff(sizes)[-3:].max()
    assert np.array_equal(nb.load(large).embedding_, model.embedding_)
    assert (nb.load(large).graph_.adjacency != model.graph_.adjacency).nnz == 0


@pytest.mark.parametrize("fsyncs", [0, 2, 3])
def test_a_kill_during_an_append_leaves_the_old_model_or_the_new(large, fsyncs):
    program = """
import itertools, os, sys, nodebits as nb
calls = itertools.count()
os.fsync = lambda _: next(calls) == int(sys.argv[2]) and os.kill(os.getpid(), 9)
with nb.edit(sys.argv[1]) as model:
    model.update(nb.Graph([[0, 1], [0, 0]], ids=[6000, 7]))
"""
    killed = subprocess.run([sys.executable, "-c", program, large, str(fsyncs)])
    assert killed.returncode == -signal.SIGKILL
    count = len(nb.load(large).embedding_)
    assert count == (6001 if fsyncs == 3 else 6000)
    with nb.edit(large) as model:
        model.update(edge(6001, 8))
    assert len(nb.load(large).embedding_) == count + 1


def test_text_ids_are_found_without_parsing_them_all(tmp_path, monkeypatch):
    monkeypatch.setattr("nodebits.io.archive.saved_arrays._QUICKLY_PARSED_BYTES", 0)
    ids = ['a"b', "line\nbreak", "Zoë", "7", "last,"]
    nb.BANE(8).fit(nb.Graph(np.ones((5, 5)), np.eye(5, 12), ids)).save(tmp_path / "m.nb")
    nodes = nb.load(tmp_path / "m.nb").collection_
    assert nodes.find(np.array([*ids[::-1], "a", ""], object)).tolist() == [4, 3, 2, 1, 0, -1, -1]
    assert nodes.ids_at(np.array([4, 1])).tolist() == ["last,", "line\nbreak"]
    assert "loaded" not in vars(nodes.base_ids)


def test_info_says_when_a_refresh_or_a_refit_is_due(cli, papers, write):
    def add(nodes, *flags):
        lines = "".join(f"new{number},p01\n" for number in range(nodes))
        cli("update", papers, write("e.csv", NO_EDGES + lines), *flags)
        return json.loads(cli("info", papers, "--json").out)["drift"]["due"]

    assert [add(2), add(6), add(6, "--refresh"), add(30)] == [None, "refresh", None, "refit"]
    assert "30 nodes and 30 edges have changed" in cli("info", papers).out


def test_a_serving_file_answers_as_the_model_does(cli, shop, tmp_path):
    serving = tmp_path / "serving.nb"
    cli("export", shop, "-o", serving)
    for query in (["links", "user:3", "--where", "price<4"], ["neighbors", "item:5"]):
        assert cli(query[0], serving, *query[1:]).out == cli(query[0], shop, *query[1:]).out
    assert serving.stat().st_size < shop.stat().st_size / 2
    with pytest.raises(nb.InputError, match="serving file"):
        nb.load(serving).update(edge("user:1", "item:1"))
    cli("remove", serving, "item:5")
    assert b'"item:5"' not in serving.read_bytes()


def test_searches_beside_updates_see_one_state_at_a_time():
    model = nb.Embedder(32).fit(nb.datasets.planted(300, features=16, groups=3))
    states, seen, done = {300: model.embedding_.data}, [], threading.Event()

    def search():
        while not done.wait(0.01):
            searcher = model.searcher()
            hits = searcher.link_finder(1000)(np.array([0]))
            seen.append((searcher.nodes.embedding.data, hits.rows.max(), model.neighbors(5).rows))

    readers = [threading.Thread(target=search) for _ in range(8)]
    for reader in readers:
        reader.start()
    for node in range(300, 400):
        model.update(edge(node, 0))
        states[node + 1] = model.embedding_.data
    assert all(reader.is_alive() for reader in readers)
    done.set()
    for reader in readers:
        reader.join()
    assert len({len(codes) for codes, _, _ in seen}) > 3
    for codes, last_recommended, nearest in seen:
        assert np.array_equal(codes, states[len(codes)])
        assert last_recommended < 300  # every new node came with its edge to node 0
        assert len(nearest) == 10
