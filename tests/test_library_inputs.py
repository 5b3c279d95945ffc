"""Frames, Parquet, Neo4j's files and PyTorch Geometric, as those libraries define them."""

import json
from datetime import timedelta
from decimal import Decimal

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse as sp
from test_text_files import edges_of

import nodebits as nb
from nodebits.graph.labels import labels_by_id

EDGES = pd.DataFrame({"source": [1, 2, 1], "target": [2, 3, 2], "weight": [0.5, 2, 1]})
SUMMED = {(1, 2): 1.5, (2, 3): 2}


def both_forms(frame, path):
    frame.to_parquet(path)
    return frame, path


@pytest.mark.parametrize("columns", [["movieId", "title", "year"], ["title", "year", "movieId"]])
@pytest.mark.parametrize("ends", [("userId", "movieId"), ("source", "target")])
def test_a_sorted_frame_is_joined_by_its_ids_and_not_its_index(tmp_path, columns, ends):
    ratings = pd.DataFrame([(1, 1), (1, 2), (2, 3)], columns=ends)
    movies = pd.DataFrame({"movieId": [1, 2, 3], "title": list("cab"), "year": [1.5, 2.5, 3.5]})
    for table in both_forms(movies[columns].sort_values("title"), tmp_path / "m.parquet"):
        graph = nb.read_graph(ratings, target_nodes=table)
        named = {node[-1]: name for node, name in zip(graph.ids, graph.names, strict=True) if name}
        assert named == {"1": "c", "2": "a", "3": "b"}
        assert len(graph.features.columns) == 2


@pytest.mark.parametrize("ids", [[1, 2, 3], [3, 1, 2]])
@pytest.mark.parametrize("name", ["id", "paper", None])
def test_an_index_holds_the_ids(tmp_path, ids, name):
    index = pd.RangeIndex(1, 4) if ids == [1, 2, 3] else pd.Index(ids)
    nodes = pd.DataFrame({"age": [10 * i for i in ids]}, index.rename(name))
    for table in both_forms(nodes, tmp_path / "n.parquet"):
        graph = nb.read_graph(EDGES, table)
        assert {n: c.tolist() for n, c in graph.features.columns.items()} == {"age": [10, 20, 30]}


def test_edges_from_groupby_and_other_indexes(tmp_path):
    grouped = EDGES.groupby(["source", "target"])
    for frame in (grouped.sum(), EDGES.set_index("source"), EDGES.iloc[[2, 0, 1]]):
        for source in both_forms(frame, tmp_path / "e.parquet"):
            assert edges_of(nb.read_graph(source)) == SUMMED
    assert edges_of(nb.read_graph(grouped["weight"].sum())) == SUMMED
    assert edges_of(nb.read_graph(grouped.agg(["sum", "max"]), weight="weight_sum")) == SUMMED
    nodes = pd.DataFrame({"team": list("aab"), "id": [3, 2, 1], "x": [3.0, 2, 1]})
    graph = nb.read_graph(EDGES, nodes.set_index(["team", "id"]))
    assert (graph.features["x"].tolist(), graph.features["team"].tolist()) == (
        [1, 2, 3],
        list("baa"),
    )


def test_a_parquet_folder_is_one_data_set(tmp_path):
    def save(name, **columns):
        (path := tmp_path / "day=0" / "e" / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), path)

    save("kind=road/a.parquet", source=[1], target=[2], weight=[1])
    save("kind=sea%2Fair/x.parquet/b.parquet", weight=[0.5, 2.0], target=[2, 3], source=[1, 2])
    save("_temporary/0/a.parquet", source=[1], target=[9], weight=[1])
    folder = tmp_path / "day=0" / "e"
    (folder / "._a.parquet").write_text("junk")
    (folder / "_SUCCESS").touch()
    assert edges_of(nb.read_graph(folder)) == SUMMED
    assert edges_of(nb.read_graph(folder, edge_filter="kind=sea/air")) == {(1, 2): 0.5, (2, 3): 2}

    EDGES.to_parquet(tmp_path / "by_source", partition_cols=["source"])
    assert edges_of(nb.read_graph(tmp_path / "by_source")) == SUMMED


def test_chunks_of_a_parquet_folder_have_its_partitions_and_index(tmp_path):
    from nodebits.large.folder import work_folder
    from nodebits.runtime.shards import gather_rows

    for part in range(3):
        ids = pd.RangeIndex(2000 * part, 2000 * (part + 1), name="id")
        (folder := tmp_path / "n" / f"part={part}").mkdir(parents=True)
        pd.DataFrame({"x": ids / 2 if part else ids // 2}, ids).to_parquet(folder / "0.parquet")
    EDGES.to_parquet(tmp_path / "e.parquet")
    whole = nb.read_graph(tmp_path / "e.parquet", tmp_path / "n")
    with work_folder(tmp_path / "m.nb", None, "key", 10**6) as runner:
        runner.memory = 2**20
        chunked = nb.read_graph(tmp_path / "e.parquet", tmp_path / "n", runner=runner)
        for name in ("x", "part"):
            assert np.array_equal(gather_rows(chunked.features[name]), whole.features[name])
    assert (whole.features["x"][4001], whole.features["part"][4001]) == (2000.5, 2)


def test_a_delta_table_has_only_its_current_rows(tmp_path):
    deltalake = pytest.importorskip("deltalake")
    deltalake.write_deltalake(tmp_path, EDGES.assign(target=9), partition_by=["source"])
    deltalake.write_deltalake(tmp_path, EDGES, mode="overwrite")
    assert edges_of(nb.read_graph(tmp_path)) == SUMMED


def test_neo4j_marks_beat_properties(write):
    edges = write("r.csv", "from,to,:START_ID,:END_ID,note:IGNORE\nx,y,1,2,a\nx,z,2,3,b\n")
    nodes = write(
        "n.csv",
        "id,:ID{id-type:long},v:float[],tags:string[],zip:string,:IGNORE,:IGNORE\n"
        "3,1,0.5;1,a;b,10,p,q\n2,2,1;2,b,20,p,r\n1,3,3;4,,30,s,q\n",
    )
    graph = nb.read_graph(edges, nodes)
    assert set(edges_of(graph)) == {(1, 2), (2, 3)}
    columns = graph.features.columns
    assert list(columns) == ["id", "v:float[]", "tags:string[]", "zip:string"]
    assert columns["v:float[]"].tolist() == [[0.5, 1], [1, 2], [3, 4]]
    assert columns["tags:string[]"].vocabulary.tolist() == ["a", "b"]
    assert columns["zip:string"].tolist() == ["10", "20", "30"]


def test_pytorch_geometric_passes_the_same_checks():
    import torch
    from torch_geometric.data import Data

    ends, weights = torch.tensor([[0, 1], [1, 2]]), torch.tensor([0.5, 2])
    x, expected = torch.eye(3, dtype=torch.bfloat16), {(0, 1): 0.5, (1, 2): 2}
    transposed = torch.sparse_coo_tensor(ends.flip(0), weights, (3, 3), check_invariants=True)
    for data in (
        Data(x, ends, edge_weight=weights[:, None].bfloat16()),
        Data(x, ends, weight=weights),
        Data(x, adj_t=transposed),
    ):
        graph = nb.read_graph(data, directed=True)
        assert edges_of(graph) == expected
        assert np.array_equal(graph.features, np.eye(3))
    data = Data(x, ends, km=weights, age=torch.tensor([1, 5, 5]))
    assert edges_of(nb.read_graph(data, weight="km", edge_filter="km>1")) == {(1, 2): 2}
    graph = nb.read_graph(data, node_filter="age>2")
    assert (graph.ids.tolist(), graph.features.shape) == ([1, 2], (2, 3))
    for bad, message in ((-1, "the weight -1"), (np.nan, "no weight")):
        data = Data(x, ends, edge_weight=torch.tensor([1, bad]))
        with pytest.raises(nb.InputError, match=message):
            nb.read_graph(data)
        assert nb.read_graph(data, weight="none").edge_count == 2


def test_arrow_types(tmp_path):
    dense = {"type": 1, "size": None, "indices": None, "values": [1.0, 2, 3]}
    table = pa.table(
        {
            "id": pa.array(map(Decimal, "123"), pa.decimal128(10, 2)),
            "spark": [dense, {"type": 0, "size": 3, "indices": [2], "values": [7.0]}, dense],
            "home": [{"city": city, "floor": 1} for city in "aab"],
            "wait": [timedelta(seconds=s) for s in (1, 2, 90)],
            "counts": pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.int32(), 2)),
            "A": [1, 2, 3],
            "a": ["x", "y", "x"],
        }
    )
    pq.write_table(table, tmp_path / "n.parquet")
    for nodes in (table, pl.from_arrow(table), tmp_path / "n.parquet"):
        graph = nb.read_graph(EDGES, nodes, exclude="a")
        columns = graph.features.columns
        assert graph.ids.tolist() == columns["A"].tolist() == [1, 2, 3]
        assert list(columns) == ["spark", "home.city", "home.floor", "wait", "counts", "A"]
        assert columns["spark"].tolist() == [[1, 2, 3], [0, 0, 7], [1, 2, 3]]
        assert columns["wait"][2] == 90 * columns["wait"][0]
        assert columns["counts"].tolist() == [[1, 2], [3, 4], [5, 6]]


def test_pandas_types():
    nodes = pd.DataFrame(
        {
            "id": [1, 2, 3],
            "band": pd.cut([1, 5, 99], [0, 2, 9]),
            "month": pd.period_range("1970-01", periods=3, freq="M"),
            "rare": pd.arrays.SparseArray([0, 4.0, 0], fill_value=0),
        }
    )
    table = nb.read_graph(EDGES, nodes).features
    assert table["band"].tolist() == ["(0, 2]", "(2, 9]", None]
    assert table["month"].tolist() == [0, 31 * 86400, 59 * 86400]
    assert table["rare"].tolist() == [0, 4, 0]


def test_a_series_of_labels_is_aligned_by_its_index():
    ids = np.array([1, 2, 3])
    assert labels_by_id(pd.Series(list("cab"), [3, 1, 2]), ids).tolist() == list("abc")
    assert labels_by_id(pd.Series(list("abc")), ids).tolist() == list("abc")
    assert labels_by_id(pd.Series(["c"], [3]), ids).isna().tolist() == [True, True, False]
    with pytest.raises(nb.InputError, match="Index the labels by id"):
        labels_by_id(pd.Series(list("cab"), [2, 0, 1]), ids)


def writers(graph, is_numbered):
    """Each way to save a graph, by file name."""
    edges, order = nx.to_pandas_edgelist(graph), sorted(graph)
    table, matrix = pa.Table.from_pandas(edges), nx.to_pandas_adjacency(graph, order)
    found = {
        f"nx.{name}": lambda path, name=name: getattr(nx, f"write_{name}")(graph, path)
        for name in ("edgelist", "adjlist", "multiline_adjlist", "gml", "graphml", "gexf", "pajek")
    }
    found["weighted.txt"] = lambda path: nx.write_weighted_edgelist(graph, path)
    found["adjlist.txt"], found["multiline.txt"] = (
        found["nx.adjlist"],
        found["nx.multiline_adjlist"],
    )
    for form in (nx.adjacency_data, nx.cytoscape_data, nx.node_link_data):
        found[f"{form.__name__}.json"] = lambda path, f=form: path.write_text(json.dumps(f(graph)))
    for orient in ("columns", "records", "index", "split", "table"):
        found[f"{orient}.json"] = lambda path, orient=orient: edges.to_json(path, orient=orient)
    for name in ("csv", "parquet", "feather", "html", "pickle", "string"):
        found[f"pandas.{name}"] = getattr(edges, f"to_{name}")
    found["pandas.xlsx"] = edges.to_excel
    for name in ("csv", "parquet", "json", "ndjson", "ipc", "avro"):
        found[f"polars.{name}"] = getattr(pl.from_arrow(table), f"write_{name}")
    found["arrow.parquet"] = lambda path: pq.write_to_dataset(table, path, ["source"])
    found["matrix.csv"], found["matrix.parquet"] = (
        matrix.to_csv,
        matrix.rename(columns=str).to_parquet,
    )
    if is_numbered:
        sparse = nx.to_scipy_sparse_array(graph, order)
        found["scipy.npz"] = lambda path: sp.save_npz(path, sparse)
        found["scipy.mat"] = lambda path: scipy.io.savemat(path, {"A": sparse})
        found["scipy.hb"] = lambda path: scipy.io.hb_write(path, sparse.tocsc())
        found["numpy.txt"] = lambda path: np.savetxt(path, sparse.toarray())
        found["bare.csv"] = lambda path: matrix.to_csv(path, index=False)
        found["graph.g6"] = lambda path: nx.write_graph6(nx.Graph(graph), path)
    return found


MUST_BE_REFUSED = ("feather", "html", "pickle", "ipc", "avro", "hb", "g6")


def random_graph(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(5, 30))
    graph = nx.gnm_random_graph(count, int(rng.integers(count, 2 * count)), seed, bool(seed % 2))
    graph.add_edges_from((node, (node + 1) % count) for node in list(nx.isolates(graph)))
    for _, _, attributes in graph.edges(data=True):
        attributes["weight"] = int(rng.integers(1, 9)) / (1, 4)[seed % 5 % 2]
    spell = (int, "n{}".format, lambda n: 1000 - 7 * n, "é{:03}".format)[seed // 2 % 4]
    return nx.relabel_nodes(graph, spell), spell is int


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", [0, 3, 5])
def test_any_librarys_file_gives_the_same_graph_or_a_refusal(tmp_path, seed):
    graph, is_numbered = random_graph(seed)
    is_directed = graph.is_directed()
    for name, write in writers(graph, is_numbered).items():
        write(tmp_path / name)
        if name.endswith(MUST_BE_REFUSED):
            with pytest.raises(nb.InputError, match=r"pickle|does not read"):
                nb.read_graph(tmp_path / name)
            continue
        found = edges_of(nb.read_graph(tmp_path / name, directed=is_directed))
        has_weights = "adjlist" not in name or "multiline" in name
        assert found == {
            pair if is_directed else tuple(sorted(pair)): graph.edges[pair]["weight"]
            if has_weights
            else 1
            for pair in graph.edges
        }, name
