"""A work folder and a cluster give the model that a run in memory gives."""

import errno
import os
import signal
import subprocess
import sys
import time
import zipfile

import numpy as np
import pandas as pd
import psutil
import pytest
import scipy.sparse as sp
from distributed import Client, LocalCluster
from hypothesis import given
from hypothesis import strategies as st

import nodebits as nb
from nodebits.features.propagation import Walk
from nodebits.graph.adjacency import edges_to_adjacency
from nodebits.graph.sharded_adjacency import ShardedAdjacency
from nodebits.graph.table import place_rows
from nodebits.large import folder, machine, sizes
from nodebits.large.cluster import cluster_runner
from nodebits.runtime import progress
from nodebits.runtime.row_stores import Sharded, cut
from nodebits.runtime.runner import Call
from nodebits.runtime.shards import gather_rows, map_shards

NODES = 5000


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(folder, "_LEAST_JOB_BYTES", 600_000)


@pytest.fixture(scope="module")
def frames():
    graph = nb.datasets.planted(NODES, 25_000, features=32, groups=4, signal=0.5)
    rng, pairs = np.random.default_rng(0), sp.triu(graph.adjacency).tocoo()
    edges = pd.DataFrame({"source": pairs.row, "target": pairs.col})
    edges = pd.concat([edges, edges[:500], edges[:300].set_axis(["target", "source"], axis=1)])
    edges.iloc[7] = 3  # a self-loop
    edges = edges.assign(stars=rng.integers(1, 6, len(edges))).sample(frac=1, random_state=0)
    nodes = pd.DataFrame(graph.features).add_prefix("f").assign(id=graph.ids, label=graph.labels)
    return edges, nodes


def mixed(nodes):
    """Columns whose type no single chunk shows, in another order, with some nodes left out."""
    rows = np.arange(len(nodes))
    table = nodes[["id", "f0", "label"]].assign(
        code=np.where(rows == rows[-1], "x", np.where(rows < 4000, (rows % 7).astype(str), "y")),
        day=np.where(rows == 4900, "25/02/2020", [f"0{r % 9 + 1}/03/2020" for r in rows]),
        late=[None if r < 3000 else f"group {g} word{r % 30}" for r, g in enumerate(nodes.label)],
        tags=[[g, 10 + r // 900] if r < 4500 else [g] for r, g in enumerate(nodes.label)],
        vector=[None if r < 1500 else v for r, v in enumerate(nodes.iloc[:, 1:9].to_numpy())],
    )
    return pd.concat([table[2500:], table[50:2500], table[60:62]])


def named(frame, *columns):
    return frame.assign(**{name: "n" + frame[name].astype(str) for name in columns})


def spaced(frame, *columns):
    return frame.assign(**{name: frame[name].astype(np.int64) * 10**9 - 7 for name in columns})


def as_given(edges, nodes):
    return edges, nodes


CASES = {
    "default": (as_given, nb.Embedder(), {}),
    "bane": (as_given, nb.BANE(), {"weight": "stars"}),
    "lqanr": (as_given, nb.LQANR(levels=5), {"directed": True}),
    "floats": (as_given, nb.Embedder(binary=False), {"directed": True, "count_repeats": True}),
    "links": (as_given, nb.Embedder(32, task="links"), {}),
    "no features": (lambda e, n: (named(e, "source", "target"), None), nb.Embedder(), {}),
    "few features": (as_given, nb.Embedder(), {"include": ["f0", "f1"], "codes_only": True}),
    "mixed columns": (lambda e, n: (e, mixed(n)), nb.Embedder(), {}),
    "far ids": (lambda e, n: (spaced(e, "source", "target"), spaced(n, "id")), nb.BANE(), {}),
    "filters": (as_given, nb.Embedder(), {"edge_filter": "stars>1", "node_filter": "f3>-1"}),
    "two kinds": (
        lambda e, n: (e.rename(columns={"source": "user_id", "target": "item_id"}), None),
        nb.BANE(hops=2),
        {"time": "stars"},
    ),
    "tuned": (as_given, nb.Embedder(32, smoothing=0.5), {"tune": True}),
}


def save(frame, path, files=1):
    if frame is None:
        return None
    if path.suffix == ".csv":
        frame.to_csv(path, index=False)
    elif files == 1:
        frame.to_parquet(path, index=False, row_group_size=700)
    else:
        import pyarrow as pa
        import pyarrow.parquet as pq

        path.mkdir()
        table = pa.Table.from_pandas(frame, preserve_index=False)
        for number, rows in enumerate(np.array_split(np.arange(len(frame)), files)):
            pq.write_table(table.take(rows), path / f"{number:02}.parquet")
    return path


@pytest.fixture
def files(frames, tmp_path):
    return save(frames[0], tmp_path / "e.parquet"), save(frames[1], tmp_path / "n.parquet")


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def check_same_model(case, frames, tmp_path, ending, count, **how):
    change, model, options = CASES[case]
    edges, nodes = change(*frames)
    paths = save(edges, tmp_path / f"e{ending}", count), save(nodes, tmp_path / f"n{ending}", count)
    nb.embed(*paths, output=tmp_path / "memory.nb", model=model, **options)
    before = set(tmp_path.iterdir())
    codes = nb.embed(*paths, output=tmp_path / "large.nb", model=model, **options, **how)
    assert np.array_equal(codes.data, nb.load(tmp_path / "memory.nb").embedding_.data)
    assert contents(tmp_path / "large.nb") == contents(tmp_path / "memory.nb")
    assert set(tmp_path.iterdir()) - before == {tmp_path / "large.nb"}


@pytest.mark.parametrize("case", CASES)
def test_a_work_folder_gives_the_same_model(case, frames, tmp_path):
    check_same_model(case, frames, tmp_path, ".parquet", 1, memory="1MB")


@pytest.mark.parametrize("case", ["bane", "filters", "no features"])
def test_text_files_stream_too(case, frames, tmp_path):
    check_same_model(case, frames, tmp_path, ".csv", 1, memory="1MB")


def leave_free(monkeypatch, size):
    """As if other programs held the rest of the machine's memory."""
    memory = psutil.virtual_memory()._replace(available=size)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)


def test_a_graph_moves_to_disk_by_itself_if_it_would_not_fit(cli, files, tmp_path, monkeypatch):
    command = ["embed", files[0], "--nodes", files[1], "-o"]
    assert ".work" not in cli(*command, tmp_path / "a.nb").err
    leave_free(monkeypatch, 10**6)
    assert "b.nb.work" in cli(*command, tmp_path / "b.nb").err
    assert contents(tmp_path / "a.nb") == contents(tmp_path / "b.nb")


@pytest.mark.parametrize("width", [3, 300])
def test_other_formats_are_read_whole_and_then_sharded(width, word_graph, tmp_path):
    paths = tmp_path / "e.npz", tmp_path / "features.npz"
    sp.save_npz(paths[0], word_graph.adjacency)
    sp.save_npz(paths[1], word_graph.features[:, :width])
    codes = nb.embed(*paths, output=tmp_path / "m.nb", memory="1MB")
    assert np.array_equal(codes.packed, nb.Embedder().fit_transform(nb.read_graph(*paths)).packed)


@pytest.mark.parametrize(
    "column, value, message",
    [
        ("source", None, "row 20,001 lacks an end"),
        ("stars", -1, "row 20,001 .* has the weight -1"),
        ("f2", np.inf, "'f2' is infinite or above 1e30 for the id 4000"),
        ("f2", "oops", "row 4,001 has 'oops'"),
    ],
)
def test_a_fault_in_a_late_chunk_is_placed(column, value, message, frames, tmp_path):
    edges, nodes = (frame.reset_index(drop=True) for frame in frames)
    frame, row = (edges, 20_000) if column in edges else (nodes, 4000)
    frame[column] = frame[column].astype(object if isinstance(value, str) else float)
    frame.loc[row, column] = value
    paths = save(edges, tmp_path / "e.csv"), save(nodes, tmp_path / "n.csv")
    with pytest.raises(nb.InputError, match=message):
        nb.embed(*paths, output=tmp_path / "m.nb", memory="1MB", weight="stars")
    assert set(tmp_path.iterdir()) == set(paths)


class Writes:
    """Counts the work folder's files, and fails in place of the one numbered ``limit``."""

    def __init__(self, monkeypatch):
        self.count, self.limit, self.error, self.write = 0, None, None, folder.write_archive
        monkeypatch.setattr(folder, "write_archive", self)

    def __call__(self, *arguments, **options):
        if self.count == self.limit:
            self.limit = None
            raise self.error
        self.write(*arguments, **options)
        self.count += 1


@pytest.mark.parametrize("case", ["default", "lqanr", "mixed columns"])
def test_a_run_stopped_again_and_again_repeats_no_job(case, frames, tmp_path, monkeypatch):
    change, model, options = CASES[case]
    edges, nodes = change(*frames)
    paths = save(edges, tmp_path / "e.csv"), save(nodes, tmp_path / "n.parquet")
    writes, options = Writes(monkeypatch), options | {"model": model, "memory": "1MB"}
    nb.embed(*paths, output=tmp_path / "a.nb", **options)
    jobs, writes.count, writes.error = writes.count, 0, KeyboardInterrupt
    for writes.limit in [*range(0, jobs - 1, jobs // 12), jobs - 1]:
        with pytest.raises(KeyboardInterrupt):
            nb.embed(*paths, output=tmp_path / "b.nb", **options)
    nb.embed(*paths, output=tmp_path / "b.nb", **options)
    assert writes.count == jobs
    assert contents(tmp_path / "a.nb") == contents(tmp_path / "b.nb")


def stop_part_way(files, output, monkeypatch, error=KeyboardInterrupt, raises=KeyboardInterrupt):
    writes = Writes(monkeypatch)
    writes.limit, writes.error = 90, error
    with pytest.raises(raises) as caught:
        nb.embed(*files, output=output, memory="1MB")
    return caught


@pytest.mark.parametrize("free_later", [900_000, 10**10])
def test_a_run_resumes_though_the_free_memory_has_changed(free_later, files, tmp_path, monkeypatch):
    leave_free(monkeypatch, 10**6)
    writes = Writes(monkeypatch)
    nb.embed(*files, output=tmp_path / "a.nb")
    jobs, writes.count, writes.limit, writes.error = writes.count, 0, 90, KeyboardInterrupt
    with pytest.raises(KeyboardInterrupt):
        nb.embed(*files, output=tmp_path / "b.nb")
    leave_free(monkeypatch, free_later)
    nb.embed(*files, output=tmp_path / "b.nb")
    assert writes.count == jobs
    assert contents(tmp_path / "a.nb") == contents(tmp_path / "b.nb")


@pytest.mark.skipif(sys.platform != "linux", reason="control groups are Linux's")
def test_memory_that_is_in_use_in_a_container_is_not_free(tmp_path, monkeypatch):
    (tmp_path / "memory").mkdir()
    (tmp_path / "memory" / "memory.stat").write_text(f"cache 5\ntotal_rss {10**15}\n")
    (tmp_path / "memory.stat").write_text(f"anon {10**15}\nfile 5\n")
    assert machine.free_budget() > machine.PROGRAM_BYTES
    monkeypatch.setattr(machine, "_CONTROL_GROUPS", tmp_path)
    assert machine.free_budget() == machine.PROGRAM_BYTES


def test_a_killed_process_resumes(files, tmp_path):
    command = [sys.executable, "-m", "nodebits", "embed", files[0], "--nodes", files[1]]
    command += ["--memory", "1GB", "-o", tmp_path / "m.nb"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and len(list(tmp_path.glob("*/*/*.used"))) < 3:
            time.sleep(0.001)
        process.kill()
    assert not (tmp_path / "m.nb").exists()
    assert "Resuming" in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    expected = nb.Embedder().fit_transform(nb.read_graph(*files))
    assert np.array_equal(nb.load(tmp_path / "m.nb").embedding_.packed, expected.packed)
    assert len(list(tmp_path.iterdir())) == 3


def test_changed_input_or_settings_start_afresh(files, frames, tmp_path, monkeypatch):
    stop_part_way(files, tmp_path / "m.nb", monkeypatch)
    save(frames[0][:20_000], files[0])
    codes = nb.embed(*files, output=tmp_path / "m.nb", memory="1MB")
    assert np.array_equal(codes.packed, nb.Embedder().fit_transform(nb.read_graph(*files)).packed)
    stop_part_way(files, tmp_path / "m.nb", monkeypatch)
    codes = nb.embed(*files, output=tmp_path / "m.nb", memory="1MB", directed=True)
    expected = nb.Embedder().fit_transform(nb.read_graph(*files, directed=True))
    assert np.array_equal(codes.packed, expected.packed)


def test_a_damaged_work_folder_is_noticed(files, tmp_path, monkeypatch):
    stop_part_way(files, tmp_path / "m.nb", monkeypatch)
    path = max(tmp_path.glob("*/*/*.done"), key=lambda path: path.stat().st_size)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(nb.InputError, match="damaged"):
        nb.embed(*files, output=tmp_path / "m.nb", memory="1MB")
    assert len(nb.embed(*files, output=tmp_path / "m.nb", memory="1MB")) == NODES


def test_a_full_disk_loses_nothing(files, tmp_path, monkeypatch):
    output, full = tmp_path / "m.nb", OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    nb.embed(*files, output=output)
    earlier = contents(output)
    caught = stop_part_way(files, output, monkeypatch, full, nb.InputError)
    assert caught.match("No space left.*the same command resumes")
    assert contents(output) == earlier
    nb.embed(*files, output=output, memory="1MB")
    assert contents(output) == earlier


@pytest.fixture
def open_file_limit():
    """Sets how many files this process may have open."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    yield lambda limit: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limits[1]))
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_a_job_takes_from_more_shards_than_files_may_be_open(tmp_path, open_file_limit):
    rng, count = np.random.default_rng(0), 2048
    ends, values = rng.integers(count, size=(2, 9000), dtype=np.int32), rng.random((count, 3), "f")
    open_file_limit(256)
    runner = folder.DiskRunner(tmp_path, 10**8)
    sources, targets, rows = (
        map_shards(np.copy, cut(part, runner, np.linspace(0, len(part), 261).astype(int)))
        for part in (*ends, values)
    )
    hopped = Walk(edges_to_adjacency(sources, targets, None, count, False)).hop(rows)
    expected = Walk(edges_to_adjacency(*ends, None, count, False)).hop(values)
    assert np.array_equal(gather_rows(hopped), expected)


def test_running_out_of_files_loses_no_work(tmp_path, open_file_limit):
    with (
        pytest.raises(nb.InputError, match=r"ulimit -n.*resumes"),
        folder.work_folder(tmp_path / "m.nb", None, "key", 10**9) as runner,
    ):
        held = runner.run([Call(np.ones, 2)] * 130)
        open_file_limit(128)
        runner.run([Call(np.broadcast_arrays, *held)])
    assert len(list(tmp_path.glob("*/*/*.done"))) == 130


def test_refusals(cli, files, tmp_path, monkeypatch):
    command = ["embed", files[0], "--nodes", files[1], "-o", tmp_path / "m.nb", "--memory"]
    assert "such as 4GB" in cli(*command, "4", status=2).err
    assert "in memory only" in cli(*command, "4GB", "--method", "tadw", status=2).err
    with folder.work_folder(tmp_path / "m.nb", None, "another", 10**9):
        assert "Another run" in cli(*command, "4GB", status=2).err
    (tmp_path / "m.nb.work" / "mine").mkdir(parents=True)
    assert "not a work folder" in cli(*command, "4GB", status=2).err
    assert (tmp_path / "m.nb.work" / "mine").exists()
    usage = sizes.shutil.disk_usage(tmp_path)._replace(free=10**5)
    monkeypatch.setattr(sizes.shutil, "disk_usage", lambda _: usage)
    assert "MB of disk" in cli(*command, "4GB", "--work", tmp_path / "m.nb.work", status=2).err


def cuts(rng, rows):
    return np.unique([0, rows, *rng.integers(rows, size=3)])


@given(st.integers(0, 10**6), st.integers(1, 4000), st.booleans(), st.booleans())
def test_sharded_steps_match_scipy(tmp_path_factory, seed, count, directed, weighted):
    rng, runner = (
        np.random.default_rng(seed),
        folder.DiskRunner(tmp_path_factory.mktemp("w"), 10**5),
    )
    ends = (rng.random((2, 3000)) ** 3 * count).astype(np.int32)
    weights, bounds = rng.integers(4, size=3000) * 1.0 if weighted else None, cuts(rng, 3000)
    expected = sp.csr_array((np.ones(3000) if weights is None else weights, ends), (count, count))
    expected = expected if weighted else expected.sign()
    expected = expected - sp.diags_array(expected.diagonal())
    expected = expected if directed else expected.maximum(expected.T)
    sharded = [None if part is None else cut(part, runner, bounds) for part in (*ends, weights)]
    adjacency = edges_to_adjacency(*sharded, count, directed)
    assert (
        (gather_rows(adjacency) != expected).nnz
        == 0
        == (gather_rows(adjacency.T) != expected.T).nnz
    )

    values = rng.random((count, 5), np.float32)
    rows, loops = cut(values, runner, cuts(rng, count)), expected + sp.eye_array(count)
    mean = loops @ values / loops.sum(axis=1)[:, None]
    assert np.allclose(gather_rows(Walk(adjacency).hop(rows)), mean, atol=1e-5)
    picks = rng.integers(-1, count, 2500)
    assert np.array_equal(
        gather_rows(place_rows(rows, picks)), place_rows(values, picks), equal_nan=True
    )


def test_offsets_pass_2_to_the_31(tmp_path):
    """Three shards of 2^30 entries, which take no memory because they repeat one value."""

    def shard(value):
        matrix = sp.csr_array((1, 3), dtype=np.float32)
        matrix.indices, matrix.indptr = (
            np.broadcast_to(np.int32(value), 2**30),
            np.int32([0, 2**30]),
        )
        return matrix

    items, empty = [Call(shard, value) for value in range(3)], sp.csr_array((0, 3))
    shards = Sharded(folder.DiskRunner(tmp_path, 10**6), items, np.arange(4), empty)
    adjacency = ShardedAdjacency.of_shards(shards)
    assert adjacency.nnz == 3 * 2**30
    assert adjacency.indices[np.array([2**31 + 5, 0, 2**31 - 1])].tolist() == [2, 0, 1]


@pytest.fixture(scope="module")
def client():
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, scheduler_port=0, **settings) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.mark.parametrize("case", ["default", "bane", "lqanr", "mixed columns", "no features"])
def test_a_cluster_gives_the_same_model(case, client, frames, tmp_path):
    how = {"client": client, "memory": "12MB" if case == "no features" else "3MB"}
    check_same_model(case, frames, tmp_path, ".parquet", 7 if case != "bane" else 1, **how)


def test_the_command_line_reaches_a_scheduler(cli, client, files, frames, tmp_path):
    command = ["embed", "--nodes", files[1], "-o", tmp_path / "m.nb", "--scheduler"]
    assert "2 workers" in cli(*command, client.scheduler.address, files[0]).err
    model = nb.load(tmp_path / "m.nb")
    assert np.array_equal(model.transform(nb.read_graph(*files)).packed, model.embedding_.packed)
    text = save(frames[0], tmp_path / "e.csv")
    assert "Parquet" in cli(*command, client.scheduler.address, text, status=2).err


def test_only_needed_rows_move(client):
    """A path crosses between two workers once, so a hop moves two rows of its 5 MB."""
    count = 20_480
    path = sp.csr_array(sp.eye_array(count, k=1) + sp.eye_array(count, k=-1), dtype=np.float32)
    values = np.random.default_rng(0).random((count, 64), np.float32)

    def received():
        totals = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
        return sum(totals.values())

    with cluster_runner(client, None) as runner:
        bounds = np.linspace(0, count, 5).astype(int)
        matrix, rows = (
            Sharded.run(runner, [Call(lambda s: s, s) for s in cut(part, runner, bounds).items])
            for part in (path, values)
        )
        walk = Walk(ShardedAdjacency.of_shards(matrix))
        before, result, after = received(), walk.hop(rows), received()
        assert 512 <= after - before < 20_000
        assert np.array_equal(gather_rows(result), Walk(path).hop(values))


def test_a_killed_worker_changes_nothing(client, files, tmp_path):
    victims = [next(iter(client.run(os.getpid).values()))]

    def kill_once(stage, done, total):
        if "hop 3" in stage and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    token = progress.listener.set(kill_once)
    try:
        codes = nb.embed(*files, output=tmp_path / "m.nb", client=client)
    finally:
        progress.listener.reset(token)
    assert not victims
    assert np.array_equal(codes.packed, nb.Embedder().fit_transform(nb.read_graph(*files)).packed)


@pytest.mark.parametrize("flags", [[], ["--memory", "1GB"]])
def test_a_pipe_loses_no_row(flags, frames, tmp_path):
    command = [sys.executable, "-m", "nodebits", "embed", "/dev/stdin", "-o", tmp_path / "m.nb"]
    subprocess.run([*command, *flags], input=frames[0].to_csv(index=False), text=True, check=True)
    assert nb.load(tmp_path / "m.nb").graph_.edge_count == nb.read_graph(frames[0]).edge_count


def test_an_input_is_never_the_output_and_bad_settings_are_named(files, tmp_path):
    with pytest.raises(nb.InputError, match=r"also an input|no name for a model"):
        nb.embed(*files, output=files[1])
    with pytest.raises(nb.InputError, match="rank must be"):
        nb.embed(*files, output=tmp_path / "m.nb", model=nb.BANE(rank="many"))
