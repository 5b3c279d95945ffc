"""No command loses an input, a model or another writer's work."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nodebits as nb
from nodebits.io.atomic import replacing

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(FIXTURES / "format-1-featureless.nb", "m.nb")
    shutil.copy(FIXTURES / "edges.csv", "edges.csv")
    shutil.copy(FIXTURES / "nodes.csv", "g.ids.csv")
    with zipfile.ZipFile("d.zip", "w") as archive:
        archive.write("edges.csv")
    Path("E").mkdir()
    pd.read_csv("edges.csv").to_parquet("E/part-0.parquet")
    return tmp_path


def test_updates_at_the_same_time_all_land(folder, write):
    command = [sys.executable, "-m", "nodebits", "update", "m.nb"]
    files = [write(f"{name}.csv", f"source,target\n{name},p01\n") for name in "abc"]
    assert [p.wait() for p in [subprocess.Popen([*command, file]) for file in files]] == [0] * 3
    assert set(nb.load("m.nb").embedding_.ids) >= set("abc")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("update m.nb d.zip/edges.csv -o d.zip", "also an input"),
        ("train d.zip/edges.csv --nodes g.ids.csv --label topic -o d.zip", "also an input"),
        ("encode m.nb E -o E/part-0.parquet", "also an input"),
        ("encode m.nb E -o E/part-1.parquet", "inside the input"),
        ("encode m.nb edges.csv --nodes g.ids.csv -o g.npy", "also an input"),
        ("update m.nb edges.csv -o codes.csv", "no name for a model"),
        ("train edges.csv --nodes g.ids.csv --label topic -o codes.csv", "no name for a model"),
        ("embed edges.csv -o codes.csv.gz", "no name for a model"),
        ("demo -o codes.npy", "no name for a model"),
    ],
)
def test_an_output_never_takes_the_place_of_an_input(cli, folder, command, message):
    def contents():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    before = contents()
    assert message in cli(*command.split(), status=2).err
    assert contents() == before


def test_a_model_may_be_saved_again_among_its_inputs(cli, folder):
    for _ in range(2):
        cli("embed", "E", "-o", "E/model.nb")
    with pytest.raises(nb.InputError, match="no name for a model"):
        nb.load("E/model.nb").save("codes.csv")


def test_a_living_writers_draft_is_left_alone(tmp_path):
    with replacing(tmp_path / "out") as slow:
        slow.write_text("slow")
        with replacing(tmp_path / "out") as quick:
            quick.write_text("quick")
    assert (tmp_path / "out").read_text() == "slow"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("way", ["library", "command"])
def test_a_model_is_unmapped_before_it_is_replaced(cli, folder, monkeypatch, way):
    was_mapped, replace = [], os.replace

    def watched(draft, target):
        if Path(target).name == "m.nb":
            was_mapped.append(str(target) in Path("/proc/self/maps").read_text())
        replace(draft, target)

    monkeypatch.setattr(os, "replace", watched)
    if way == "library":
        nb.load("m.nb").save("m.nb")
    else:
        cli("update", "m.nb", "edges.csv", "--refresh")
    assert was_mapped == [False]


@pytest.mark.parametrize("ids", [[10, 20, 30], ["a", "b", "c"]])
@pytest.mark.parametrize("levels", [2, None])
def test_padding_never_looks_like_a_result(ids, levels):
    codes = nb.Embedding([[1, 1], [1, -1], [-1, -1]], ids, levels)
    hits = codes.neighbors(k=2, allowed=ids[:2])
    assert hits.rows[0].tolist() == [1, -1]
    assert hits.ids[0].tolist() == [ids[1], None]
    assert hits.distances[0, 1] > 1e9
    assert hits[0].ids.dtype == hits.columns()["neighbor"].dtype == codes.ids.dtype


def test_short_lists_of_links_are_padded_with_nothing():
    star = np.zeros((4, 4))
    star[0, 1:3] = 1
    hits = nb.BANE(8).fit(nb.Graph(star, np.eye(4, 12), list("abcd"))).links()
    assert hits.ids[0].tolist() == ["d", None, None]
    assert hits.distances[0, 1:].min() > 1e9


@pytest.mark.parametrize("model", [nb.Embedder(), nb.Embedder(task="links"), nb.BANE()], ids=str)
def test_reading_or_saving_between_two_extensions_changes_no_code(model, word_graph, tmp_path):
    model.fit(word_graph.subgraph(word_graph.ids[:800])).save(tmp_path / "m.nb")
    results = []
    for between in ("nothing", "links", "saving"):
        model = nb.load(tmp_path / "m.nb")
        model.extend(word_graph.subgraph(word_graph.ids[:1050]))
        if between == "links":
            model.links()
        elif between == "saving":
            model.save(tmp_path / "later.nb")
            model = nb.load(tmp_path / "later.nb")
        results.append(model.extend(word_graph).packed)
    assert np.array_equal(results[0], results[1])
    assert np.array_equal(results[0], results[2])
