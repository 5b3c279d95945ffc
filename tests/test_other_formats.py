"""Matrix files, graph files, JSON, Parquet, Python objects and the public data."""

import functools
import http.server
import pickle
import subprocess
import sys
import threading

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
import scipy.sparse as sp

import nodebits as nb

ADJACENCY = sp.csr_array(np.array([[0, 2, 0], [2, 0, 1], [0, 1, 0]], np.float32))
FEATURES = np.array([[1, 0], [0, 2], [3, 4]], np.float32)


def test_mat_npz_npy_and_matrix_market(tmp_path):
    scipy.io.savemat(
        tmp_path / "g.mat",
        {"Network": ADJACENCY, "ATTRIBUTES": sp.csc_array(FEATURES), "Label": [[1], [2], [1]]},
    )
    parts = {
        f"{n}_{p}": getattr(m, p)
        for n, m in (("adj", ADJACENCY), ("attr", sp.csr_array(FEATURES)))
        for p in ("data", "indices", "indptr", "shape")
    }
    np.savez(tmp_path / "g.npz", **parts, labels=[1, 2, 1], idx_to_node=np.array({0: "pickled"}))
    for name in ("g.mat", "g.npz"):
        graph = nb.read_graph(tmp_path / name)
        assert (graph.adjacency != ADJACENCY).nnz == 0
        assert np.array_equal(graph.features.toarray(), FEATURES)
        assert graph.labels.tolist() == [1, 2, 1]
    scipy.io.mmwrite(tmp_path / "g.mtx", ADJACENCY)
    sp.save_npz(tmp_path / "a.npz", ADJACENCY)
    np.save(tmp_path / "pairs.npy", [[0, 1, 1], [1, 2, 0]])
    np.save(tmp_path / "x.npy", FEATURES)
    for name, first in (("g.mtx", 1), ("a.npz", 0), ("pairs.npy", 0)):
        graph = nb.read_graph(tmp_path / name, tmp_path / "x.npy")
        assert (graph.ids[0], graph.edge_count) == (first, 2)
        assert np.array_equal(graph.features, FEATURES)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.pkl", pickle.dumps([1]), "a pickle"),
        ("g.npy", pickle.dumps([1]), "not a readable .npy"),
        ("g.mat", b"junk" * 50, "not a readable .mat"),
        ("g.npz", b"PK\x03\x04junk", "not a readable .npz"),
        ("g.zip", b"junk", "Cannot read"),
        ("g.csv.gz", b"junk", "Cannot read"),
        ("g.parquet", b"junk", "Cannot read"),
        (
            "g.mtx",
            "%%MatrixMarket matrix coordinate pattern general\n2000000000 2000000000 1\n1 2\n",
            "declares",
        ),
        (
            "g.mtx",
            "%%MatrixMarket matrix coordinate pattern general\n9 9 999999999999\n1 2\n",
            "declares",
        ),
        ("g.graphml", "<graphml", "not a readable GRAPHML"),
        ("g.gml", "graph [ " + "a [ " * 5000, "nested too deeply"),
    ],
    ids=range(11),
)
def test_bad_files_are_refused(write, name, content, message):
    with pytest.raises(nb.InputError, match=message):
        nb.read_graph(write(name, content))


def test_json_lists_and_long_tables_agree(write):
    edges = write("e.csv", "0,1\n1,2\n")
    lists = nb.read_graph(edges, write("f.json", f'{{"2": [7], "0": [3, {10**12}], "1": []}}'))
    long = nb.read_graph(
        edges, write("f.csv", f"node_id,feature_id,value\n0,{10**12},1\n2,7,1\n0,3,1\n")
    )
    turned = nb.read_graph(
        edges, write("t.csv", f"value,note,node,feature\n1,a,0,{10**12}\n1,b,2,7\n1,c,0,3\n")
    )
    for graph in (lists, long, turned):
        assert graph.features["features"].vocabulary.tolist() == [3, 7, 10**12]
        assert np.array_equal(graph.features, [[1, 0, 1], [0, 0, 0], [0, 1, 0]])
    for content, message in (
        ("[1]", "must map each id"),
        ('{"0": [1', "not valid JSON"),
        ('{"0": [1], "0": [2]}', "twice"),
        ('{"0": [[1]]}', "nested"),
        ('{"0":' * 99_999, "too deeply"),
    ):
        with pytest.raises(nb.InputError, match=message):
            nb.read_graph(edges, write("f.json", content))


def test_linqs_pairs(write):
    graph = nb.read_graph(
        write("t.cites", "http://a http://b\n"),
        write("t.content", "http://b\t0\t1\tcourse\nhttp://a\t1\t0\tstaff\n"),
    )
    assert graph.labels.tolist() == ["staff", "course"]
    assert np.array_equal(graph.features, np.eye(2))


@pytest.mark.parametrize("kind", ["graphml", "gexf", "gexf 1.3", "gml", "object"])
def test_graph_files_and_networkx(tmp_path, kind):
    network = nx.karate_club_graph()
    path = tmp_path / f"g.{kind.split()[0]}"
    if kind != "object":
        nx.set_node_attributes(network, {node: node / 2 for node in network}, "x")
        getattr(nx, f"write_{kind.split()[0]}")(network, path)
    if kind == "gexf 1.3":
        path.write_text(
            path.read_text()
            .replace("www.gexf.net/1.2draft", "gexf.net/1.3")
            .replace('"1.2"', '"1.3"')
        )
    graph = nb.read_graph(network if kind == "object" else path, label="club")
    assert (graph.adjacency != nx.to_scipy_sparse_array(network)).nnz == 0
    assert graph.labels[0] == "Mr. Hi"
    assert graph.features is None


def test_gml_with_a_repeated_edge(write):
    edge = "edge [ source 1 target 2 ]"
    assert (
        nb.read_graph(
            write("g.gml", f"graph [ node [ id 1 ] node [ id 2 ] {edge} {edge} ]")
        ).edge_count
        == 1
    )


def test_frames_and_parquet_agree_with_csv(tmp_path):
    edges = pd.DataFrame({"src": ["a", "b", "c"], "dst": ["b", "c", "d"], "weight": [1.0, 2, 3]})
    nodes = pd.DataFrame(
        {
            "id": list("dcba"),
            "x": [1, None, 3, 5],
            "team": ["u", "v", "u", "v"],
            "day": pd.date_range("2024-01-01", periods=4),
        }
    )
    for name, frame in (("e", edges), ("n", nodes)):
        frame.to_csv(tmp_path / f"{name}.csv")
        frame.to_parquet(tmp_path / f"{name}[1].parquet")
    expected = nb.Embedder(32).fit_transform(nb.read_graph(tmp_path / "e.csv", tmp_path / "n.csv"))
    for pair in (
        (edges, nodes),
        (edges, nodes.set_index("id")),
        (pl.from_pandas(edges), pl.from_pandas(nodes)),
        (tmp_path / "e[1].parquet", tmp_path / "n[1].parquet"),
    ):
        assert np.array_equal(nb.Embedder(32).fit_transform(nb.read_graph(*pair)), expected)
    assert expected.to_pandas().columns[:2].tolist() == ["id", "x_0"]
    assert expected.to_polars()["id"].to_list() == list("abcd")
    assert (
        expected.neighbors(k=2).to_pandas().shape
        == expected.neighbors(k=2).to_polars().shape
        == (8, 4)
    )


def test_pytorch_geometric_data():
    import torch
    from torch_geometric.data import Data

    data = Data(torch.tensor(FEATURES), torch.tensor([[0, 1], [1, 2]]), y=torch.tensor([4, 5, 4]))
    graph = nb.read_graph(data)
    assert np.array_equal(graph.adjacency.toarray(), ADJACENCY.toarray() > 0)
    assert graph.labels.tolist() == [4, 5, 4]
    assert np.array_equal(nb.BANE(16).fit_transform(data), nb.BANE(16).fit_transform(graph))


def test_reading_files_imports_no_frame_or_graph_library(write):
    program = """
import sys, nodebits as nb
nb.read_graph(*sys.argv[1:])
print({"pandas", "polars", "networkx", "torch", "sklearn"} & set(sys.modules))
"""
    files = write("e.csv", "from,to\na,b\n"), write("n.csv", "id,x,t\na,1,u\nb,2,v\n")
    assert subprocess.check_output([sys.executable, "-c", program, *files], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("files", "nodes", "edges"),
    [
        (
            "air_routes/air-routes-latest-edges.csv air_routes/air-routes-latest-nodes.csv",
            3749,
            32496,
        ),
        ("air_routes/air-routes-small-latest.graphml", 47, 695),
        ("bane_tool/giraffe_edges.csv bane_tool/giraffe_features.csv", 1035, 14977),
        ("bane_tool/ptbr_edges.csv bane_tool/ptbr_features.json", 1978, 32242),
        ("dblp_titles/dblp.zip", 60744, 52867),
        (
            "facebook/facebook_edges.csv facebook/facebook.json facebook/facebook_target.csv",
            22470,
            170823,
        ),
        ("gephi/asoiaf-all-edges.csv gephi/asoiaf-all-nodes.csv", 796, 2823),
        ("gephi/quaker-edges.csv gephi/quaker-nodes.csv", 96, 162),
        ("gephi/quakers-network.graphml", 96, 162),
        ("graph_files/LesMiserables.gexf", 77, 254),
        ("graph_files/ca-GrQc.txt", 5242, 14484),
        ("graph_files/chesapeake.mtx", 39, 170),
        ("graph_files/polblogs.gml", 1490, 16715),
        ("graph_files/polbooks.gml", 105, 441),
        ("linqs/cora.zip", 2708, 5278),
        ("linqs/texas.cites linqs/texas.content", 187, 280),
    ],
)
def test_public_files_embed_from_the_command_line(data, cli, tmp_path, files, nodes, edges):
    first, *tables = (data / "files" / name for name in files.split())
    flags = [part for table in tables for part in ("--nodes", table)]
    assert (
        f"Read {nodes:,} nodes and {edges:,} edges."
        in cli("embed", first, *flags, "-o", tmp_path / "m.nb").err
    )
    assert len(nb.load(tmp_path / "m.nb").embedding_) == nodes


def test_downloads_are_checked_and_cached(data, tmp_path, monkeypatch):
    (served := tmp_path / "served").mkdir()
    for name in ("cora.mat", "wiki.mat"):
        (served / name).write_bytes((data / "paper" / "cora.mat").read_bytes())
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(nb.datasets, "_ADDRESS", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("NODEBITS_DATA")
        assert nb.datasets.load("cora").edge_count == 5278
        with pytest.raises(nb.InputError, match="Cannot download"):
            nb.datasets.load("wiki")
        server.shutdown()
    assert nb.datasets.load("Cora").node_count == 2708
    monkeypatch.setenv("NODEBITS_DATA", str(served))
    with pytest.raises(nb.InputError, match="checksum"):
        nb.datasets.load("wiki")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((2, 3)),), "must be square"),
        (([[0, -1], [0, 0]],), "holds -1.0 at row 0, column 1"),
        (([[0, np.nan], [0, 0]],), "holds nan"),
        ((np.eye(2), np.ones((3, 4))), "3 rows for 2 nodes"),
        ((np.eye(2), [[1], [np.inf]]), "row 1, column 0 is infinite"),
        ((np.eye(2), [["a"], ["b"]]), "not a matrix of numbers"),
        ((np.eye(2), None, [1, "1"]), "more than one node"),
        ((np.eye(2), None, None, [1]), "do not fit 2 nodes"),
        ((sp.csr_array(([1], [7], [0, 1, 1]), (2, 2)),), "not a matrix"),
    ],
    ids=range(9),
)
def test_bad_matrices_are_named(arguments, message):
    with pytest.raises(nb.InputError, match=message):
        nb.Graph(*arguments)
