"""Large planted graphs from Parquet, through the command line: in memory, on disk and on Dask."""

import functools
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from common import NODEBITS, header, measured, row, run
from distributed import Client, LocalCluster

import nodebits as nb
from nodebits.graph.splits import edge_pairs
from nodebits.runtime import progress

FOLDER = tempfile.TemporaryDirectory()
MODEL = Path(FOLDER.name) / "model.nb"


@functools.cache
def files(nodes):
    """10 edges a node in random order, and 64 float32 columns."""
    graph = nb.datasets.planted(nodes, features=64)
    paths = [Path(FOLDER.name) / f"{name}-{nodes}.parquet" for name in ("edges", "nodes")]
    pairs = edge_pairs(graph.adjacency)
    pairs = pairs[np.random.default_rng(0).permutation(len(pairs))].astype(np.int64)
    pq.write_table(pa.table({"source": pairs[:, 0], "target": pairs[:, 1]}), paths[0])
    columns = {f"f{place}": column for place, column in enumerate(graph.features.T)}
    table = pa.table({"id": graph.ids, "label": graph.labels} | columns)
    pq.write_table(table, paths[1], row_group_size=2**18, use_dictionary=False)
    os.sync()
    return paths


def command(nodes, *flags):
    edges, table = files(nodes)
    return [*NODEBITS, "embed", edges, "--nodes", table, "-o", MODEL, *flags]


def embed(nodes, *flags, repeats=3):
    """The shortest time, its peak of memory that cannot be paged out, and the codes."""
    seconds, peak = min(measured(command(nodes, *flags)) for _ in range(repeats))
    return seconds, peak, np.array(nb.load(MODEL).embedding_.packed)


@contextmanager
def cluster(workers):
    """Single-threaded workers that have loaded their libraries and kernels."""
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    with (
        LocalCluster(
            n_workers=workers, threads_per_worker=1, memory_limit="10GB", **local
        ) as started,
        Client(started) as client,
    ):
        embed(300_000, "--scheduler", started.scheduler_address, repeats=1)
        yield client


def ten_million():
    header("10M nodes, 100M edges", "Seconds", "Peak GB", "Same codes")
    results = {"in memory": embed(10**7, repeats=1)}
    results["--memory 4GB"] = embed(10**7, "--memory", "4GB", repeats=1)
    results["--memory 2GB"] = embed(10**7, "--memory", "2GB", repeats=1)
    for title, (seconds, peak, codes) in results.items():
        row(title, seconds, peak / 1e3, np.array_equal(codes, results["in memory"][2]))


def scaling():
    header("Way", "300k nodes, s", "3M nodes, s", "Ratio", "Peak GB at 3M", "Same codes")
    expected = embed(3_000_000, repeats=1)[2]

    def measure(title, *flags):
        small, (large, peak, codes) = embed(300_000, *flags)[0], embed(3_000_000, *flags)
        row(title, small, large, large / small, peak / 1e3, np.array_equal(codes, expected))

    measure("in memory")
    measure("--memory 4GB", "--memory", "4GB")
    with cluster(2) as client:
        measure("--scheduler, 2 workers", "--scheduler", client.scheduler.address)


def workers():
    header("3M nodes", "1 worker, s", "2 workers, s", "Ratio")
    times = {method: [] for method in ("embedder", "bane", "lqanr")}
    for count in (1, 2):
        with cluster(count) as client:
            for method, found in times.items():
                flags = ("--scheduler", client.scheduler.address, "--method", method)
                found.append(embed(3_000_000, *flags, repeats=2)[0])
    for method, (one, two) in times.items():
        row(method, one, two, f"{one / two:.2f}")


def traffic():
    header("3M nodes, 30M edges", "Bytes sent in a hop", "For each node", "For each edge")
    for count, memory in ((2, "10GB"), (4, "10GB"), (4, "1GB")):
        with cluster(count) as client:
            sent = {}

            def record(stage, done, total, client=client, sent=sent):
                if stage not in sent:
                    each = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
                    sent[stage] = sum(each.values())

            progress.listener.set(record)
            nb.embed(*files(3_000_000), output=MODEL, client=client, memory=memory)
            progress.listener.set(None)
        size = sent["Propagating, hop 4 of 6"] - sent["Propagating, hop 3 of 6"]
        row(f"{count} workers of {memory}", f"{size / 1e6:,.0f} MB", size / 3e6, size / 3e7)


def kills():
    """Kill the process at each tenth of a run, and resume."""
    flags = ("--memory", "1GB")
    seconds, _, expected = embed(10**6, *flags, repeats=1)
    header(f"Killed after, of {seconds:.1f} s", "Seconds to resume", "Same codes", "Files left")
    for delay in np.linspace(0.1, 0.9, 9) * seconds:
        MODEL.unlink()
        with subprocess.Popen(command(10**6, *flags), stderr=subprocess.DEVNULL) as process:
            time.sleep(delay)
            process.kill()
        rest, _, codes = embed(10**6, *flags, repeats=1)
        left = len(list(MODEL.parent.glob("*model.nb.*")))
        row(delay, rest, np.array_equal(codes, expected), left)


if __name__ == "__main__":
    run(ten_million, scaling, workers, traffic, kills)
