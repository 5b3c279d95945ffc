import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import nodebits as nb

EDGES, NODES = (Path(__file__).parent / "fixtures" / name for name in ("edges.csv", "nodes.csv"))
GRAPH = (EDGES, "--nodes", NODES, "--label", "topic")
NEW_NODE = "id,words,year,shelf\nnew,river atlas unheard,2010,Z\n"


@pytest.fixture
def model(cli, tmp_path):
    summary = cli("embed", *GRAPH, "-o", tmp_path / "m.nb")
    assert summary.out == ""
    assert "Read 45 nodes" in summary.err
    return tmp_path / "m.nb"


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_command_line_and_the_library_agree(cli, model):
    expected = nb.Embedder().fit_transform(nb.read_graph(EDGES, NODES, label="topic"))
    assert np.array_equal(nb.load(model).embedding_, expected)
    hits = expected.neighbors("p04", 3)
    for node in ("p04", "paper 4"):
        lines = [
            line.split() for line in cli("neighbors", model, node, "-k", 3).out.splitlines()[1:]
        ]
        assert [(line[1], int(line[2])) for line in lines] == list(
            zip(hits.ids, hits.distances, strict=True)
        )
    everything = rows(cli("neighbors", model, "--all", "-k", 3).out)
    assert [row["neighbor"] for row in everything] == expected.neighbors(k=3).ids.ravel().tolist()
    within = cli("neighbors", model, "p04", "--radius", hits.distances[1]).out.splitlines()[1:]
    assert len(within) == len(expected.within(expected.select("p04"), hits.distances[1])[0]) - 1


def test_filters_reranking_and_links(cli, model, tmp_path):
    cli(
        "neighbors",
        model,
        "p00",
        "--where",
        "topic=maps",
        "--where",
        "year>=2000",
        "--rerank",
        20,
        "-o",
        tmp_path / "n.csv",
    )
    assert {int(row["neighbor"][1:]) % 3 for row in rows((tmp_path / "n.csv").read_text())} == {1}
    linked = {frozenset((row["source"], row["target"])) for row in rows(EDGES.read_text())}
    recommended = rows(cli("links", model, "--all", "-k", 2).out)
    assert len(recommended) == 90
    assert not linked & {frozenset((row["id"], row["neighbor"])) for row in recommended}


def test_classify_labels_the_rest(cli, model):
    result = cli("classify", model)
    assert "Always guessing the commonest class" in result.err
    predicted = rows(result.out)
    assert list(predicted[0])[:4] == ["id", "label", "confidence", "probability_code"]
    assert [row["label"] for row in predicted] == ["tea", "maps", "code"] * 3


def test_encode_and_update(cli, model, write, tmp_path):
    before = nb.load(model).embedding_
    cli("encode", model, EDGES, "--nodes", NODES, "-o", tmp_path / "again.npy")
    assert np.array_equal(np.load(tmp_path / "again.npy"), before)
    part = (
        write("e.csv", "source,target\nnew,p01\nnew,p04\n"),
        "--nodes",
        write("n.csv", NEW_NODE),
    )
    assert "Nodes: 1 added" in cli("update", model, *part, "--freeze").err
    after = nb.load(model)
    assert np.array_equal(after.embedding_.select(before.ids), before)
    assert set(after.graph_.labels[after.embedding_.neighbors("new", 3).rows]) <= {"maps", None}
    assert "p01" not in after.links("new", 99).ids
    assert "Nodes: 0 added" in cli("update", model, *part, "--refresh").err
    assert not np.array_equal(nb.load(model).embedding_.select(before.ids), before)


def test_info_export_and_settings(cli, tmp_path):
    cli(
        "embed",
        *GRAPH,
        "--method",
        "lqanr",
        "--dimensions",
        16,
        "--levels",
        5,
        "--set",
        "r=2",
        "--seed",
        3,
        "-o",
        tmp_path / "m.nb",
    )
    facts = json.loads(cli("info", tmp_path / "m.nb", "--json").out)
    assert (facts["codes"], facts["bytes_per_node"], facts["parameters"]["r"]) == ("5-level", 6, 2)
    assert "Hop weights" in cli("info", tmp_path / "m.nb").out
    cli("export", tmp_path / "m.nb", "-o", tmp_path / "c.csv")
    assert len(rows((tmp_path / "c.csv").read_text())) == 45
    assert "Tuned on 36 labels" in cli("embed", *GRAPH, "--tune", "-o", tmp_path / "m.nb").err


def test_evaluate_compares_methods_with_free_baselines(cli):
    arguments = (
        "evaluate",
        *GRAPH,
        "--method",
        "embedder,bane",
        "--train-share",
        0.5,
        "--repeats",
        2,
    )
    results = json.loads(cli(*arguments, "--json").out)
    assert {r["method"] for r in results} >= {
        "embedder",
        "bane",
        "raw features",
        "majority class",
        "Adamic-Adar",
    }
    assert {r["task"] for r in results} == {"classification", "retrieval", "links"}
    assert f"{100 * results[0]['scores']['micro_f1']['mean']:.1f} ±" in cli(*arguments).out


def test_demo(cli):
    gzip_line = next(line for line in cli("demo").out.splitlines() if line.startswith("gzip"))
    assert "bz2" in gzip_line or "lzma" in gzip_line


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("embed absent.csv -o MODEL", "no file absent.csv"),
        ("embed EDGES --dimensions 0 -o MODEL", "dimensions must be"),
        ("embed EDGES --method magic -o MODEL", "Choose from"),
        ("embed EDGES --gamma 0.5 -o MODEL", "no setting 'gamma'"),
        ("embed EDGES --tune -o MODEL", "--label"),
        ("embed EDGES --label topic -o MODEL", "--nodes"),
        ("embed EDGES -o EDGES", "also an input"),
        ("embed EDGES -o absent/m.nb", "does not exist"),
        ("export MODEL -o MODEL --format csv", "also an input"),
        ("export MODEL -o codes.docx", "--format"),
        ("neighbors MODEL nobody", "No node has the id or name 'nobody'"),
        ("neighbors MODEL", "--all"),
        ("neighbors MODEL p01 --where colour=red", "no column named 'colour'"),
        ("neighbors EDGES 1", "not a nodebits model"),
        ("update MODEL EDGES --directed", "undirected"),
        ("evaluate EDGES --on retrieval", "needs labels"),
    ],
)
def test_bad_input_is_one_message_and_damages_nothing(cli, model, write, arguments, message):
    files = {"MODEL": model, "EDGES": write("edges.csv", EDGES.read_bytes())}
    before = [path.read_bytes() for path in files.values()]
    result = cli(*(files.get(word, word) for word in arguments.split()), status=2)
    assert result.err.count("Error: ") == 1
    assert message in result.err.splitlines()[-1]
    assert [path.read_bytes() for path in files.values()] == before


def test_users_text_stays_text(cli, write, tmp_path):
    cli(
        "embed",
        write("e.csv", "from,to\n=1+1,[bold]x\n[bold]x,\x1b[2Jy\n"),
        "-o",
        tmp_path / "m.nb",
    )
    shown = cli("neighbors", tmp_path / "m.nb", "=1+1").out
    assert "[bold]x" in shown
    assert "\x1b" not in shown
    assert "'=1+1" in {row["id"] for row in rows(cli("neighbors", tmp_path / "m.nb", "--all").out)}


def test_two_processes_write_the_same_file(tmp_path):
    for threads in "12":
        command = [sys.executable, "-m", "nodebits", "embed", *GRAPH, "-o", tmp_path / threads]
        subprocess.run(command, env=os.environ | {"NODEBITS_THREADS": threads}, check=True)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


def test_an_unknown_id_brings_up_those_that_contain_it(cli, write, tmp_path):
    cli("embed", write("e.csv", "from,to\nvim,neovim\nvim,nano\n"), "-o", tmp_path / "m.nb")
    assert (
        "contain it: 'vim', 'neovim'." in cli("neighbors", tmp_path / "m.nb", "VIM", status=2).err
    )
