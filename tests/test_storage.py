import json
import re
import resource
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import nodebits as nb
from nodebits.io.archive import FORMAT_VERSION

FIXTURES = Path(__file__).parent / "fixtures"
FILES = (FIXTURES / "edges.csv", FIXTURES / "nodes.csv")


@pytest.fixture
def saved(dense_graph, tmp_path):
    nb.BANE(32).fit(dense_graph).save(tmp_path / "model.nb")
    return tmp_path / "model.nb"


def test_a_model_is_plain_arrays_and_json_and_is_memory_mapped(saved):
    with np.load(saved, allow_pickle=False) as members:
        assert json.loads(members["model.json"])["version"] == FORMAT_VERSION
        arrays = set(members) - {"model.json", "length"}
        assert all(members[name].dtype != object for name in arrays)
    packed = nb.load(saved).embedding_.packed
    assert not packed.flags.writeable
    assert packed.ctypes.data % 64 == 0


@pytest.mark.parametrize(
    "path",
    sorted(set(FIXTURES.glob("format-*.nb")) - set(FIXTURES.glob("*-codes-only.nb"))),
    ids=lambda path: path.name,
)
def test_every_released_format_opens_whole(path, tmp_path):
    graph = nb.read_graph(*FILES, label="topic", name="name", directed="directed" in path.name)
    nb.load(path).save(tmp_path / "again.nb")
    for model in (nb.load(path), nb.load(tmp_path / "again.nb")):
        assert np.array_equal(model.graph_.labels, graph.labels)
        assert np.array_equal(model.graph_.names, graph.names)
        assert (model.graph_.adjacency != graph.adjacency).nnz == 0
        assert (model.graph_.reading.get("rules") == 1) == path.name.startswith("format-1")
        saved, computed = model.embedding_, [model.transform(graph)]
        if hasattr(model, "refresh"):
            computed.append(model.refresh().embedding_)
        for codes in computed:  # another CPU may round a value on a boundary the other way
            assert np.mean(np.isclose(codes, saved, atol=1e-2)) > 0.98


def test_a_model_opens_in_a_process_that_has_used_no_other():
    """A class's tag is known only once its module is imported."""
    program = """
import os, sys, nodebits as nb, sklearn.base, numba
for path in sys.argv[1:]:
    if not os.fork():
        nb.load(path)
        os._exit(0)
    assert os.wait()[1] == 0, path
"""
    subprocess.run([sys.executable, "-c", program, *FIXTURES.glob("*.nb")], check=True)


def test_a_released_file_with_an_appended_change_opens_whole():
    model = nb.load(FIXTURES / "appended-2.nb")
    assert len(model.collection_.changes) == 1
    assert model.graph_.subgraph(["p45", "p01"]).adjacency[0, 1] == 2
    assert model.embedding_.ids[-1] == "p45"


def test_a_released_predictor_opens_whole():
    predicted = nb.load(FIXTURES / "predictor-2.nb").predict(nb.read_graph(*FILES, label="topic"))
    assert predicted[-9:].tolist() == ["tea", "maps", "code"] * 3


def test_a_released_model_of_codes_only_keeps_its_encoder():
    model = nb.load(FIXTURES / "format-1-codes-only.nb")
    codes = model.transform(nb.read_graph(*FILES, label="topic"))
    assert np.mean(np.asarray(codes) == np.asarray(model.embedding_)) > 0.98


def test_a_file_holds_no_name_of_a_class_or_an_attribute(saved):
    with np.load(saved) as members:
        manifest = members["model.json"].decode()
        assert members["nodes/columns/codes"].shape == (1300, 4)
    assert not re.search(r'"[A-Z]\w+"|\w_"', manifest)


@pytest.mark.parametrize("name", ["classifier-1.nb", "graphsage-1.nb"])
def test_a_released_classifier_opens_whole(name):
    model = nb.load(FIXTURES / name)
    graph = nb.read_graph(FIXTURES / "edges.csv", FIXTURES / "nodes.csv", label="topic")
    np.testing.assert_allclose(model.transform(graph), model.embedding_, atol=0.02)
    assert model.predict(graph)[-9:-3].tolist() == ["tea", "maps", "code"] * 2


def test_there_is_a_fixture_of_the_present_format():
    assert list(FIXTURES.glob(f"format-{FORMAT_VERSION}-*.nb"))


def test_damaged_and_foreign_files_are_named(saved, write):
    content = saved.read_bytes()
    flipped = content[:400] + bytes([content[400] ^ 1]) + content[401:]
    np.savez(saved.with_name("other.npz"), a=np.ones(3))
    for damaged in (
        content[:-100],
        flipped,
        b"",
        b"id,x\n",
        saved.with_name("other.npz").read_bytes(),
    ):
        with pytest.raises(nb.InputError, match=r"bad\.nb is not a nodebits model, or is cut off"):
            nb.load(write("bad.nb", damaged))
    with pytest.raises(nb.InputError, match="no model file"):
        nb.load(saved.with_name("absent.nb"))


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    with zipfile.ZipFile(tmp_path / "later.nb", "w") as archive:
        archive.writestr(
            "model.json", json.dumps({"format": "nodebits", "version": 99, "parts": {}})
        )
    with pytest.raises(nb.InputError, match=r"format 99.*Upgrade"):
        nb.load(tmp_path / "later.nb")


def test_a_full_disk_leaves_the_earlier_model_and_no_draft(saved, dense_graph):
    before, model = saved.read_bytes(), nb.BANE(64).fit(dense_graph)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(nb.InputError, match=r"Cannot write .*model\.nb"):
            model.save(saved)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_a_kill_leaves_the_earlier_model_and_a_draft_that_the_next_save_clears(saved):
    before = saved.read_bytes()
    program = """
import os, sys, zipfile, nodebits as nb
model = nb.load(sys.argv[1])
zipfile.ZipFile.writestr = lambda *_: os.kill(os.getpid(), 9)
model.save(sys.argv[1])
"""
    assert subprocess.run([sys.executable, "-c", program, saved]).returncode == -signal.SIGKILL
    assert saved.read_bytes() == before
    assert len(list(saved.parent.iterdir())) == 2
    nb.load(saved).save(saved)
    assert list(saved.parent.iterdir()) == [saved]


def test_saving_over_the_loaded_file_keeps_its_permissions(saved):
    saved.chmod(0o600)
    model = nb.load(saved)
    model.save(saved)
    assert saved.stat().st_mode & 0o777 == 0o600
    assert np.array_equal(nb.load(saved).embedding_, model.embedding_)


def test_codes_only_keeps_the_encoder(saved, dense_graph):
    small = saved.with_name("small.nb")
    nb.load(saved).save(small, codes_only=True)
    model = nb.load(small)
    assert small.stat().st_size < saved.stat().st_size / 4
    assert np.array_equal(model.transform(dense_graph), model.embedding_)
    for action in (model.links, lambda: model.extend(dense_graph)):
        with pytest.raises(nb.InputError, match="codes only"):
            action()
