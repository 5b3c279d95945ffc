"""How near search and propagation come to loops that only count bits or only read memory."""

import numba
import numpy as np
from common import header, row, timed

import nodebits as nb
from nodebits.features.propagation import Walk
from nodebits.kernels import intrinsics as ops
from nodebits.runtime.rows import aligned_empty
from nodebits.runtime.threads import run_tasks, thread_count


@numba.njit(nogil=True)
def count_bits(words, repeats):
    total = ops.lanes_of(0)
    for query in range(repeats):
        for at in range(0, len(words), ops.LANES):
            differing = ops.lanes_xor(ops.lanes_load(words, at), ops.lanes_of(query))
            total = ops.lanes_add(total, ops.lanes_popcount(differing))
    return ops.lanes_below(total, ops.lanes_of(repeats))


@numba.njit(nogil=True)
def read_in_order(words):
    total = ops.lanes_of(0)
    for at in range(0, len(words) - ops.LANES, ops.LANES):
        for line in range(0, ops.LANES, 8):
            ops.prefetch(words, at + line + 1024)
        total = ops.lanes_add(total, ops.lanes_load(words, at))
    return ops.lanes_below(total, ops.lanes_of(1))


@numba.njit(nogil=True)
def fetch_rows(values, indices):
    total = 0
    for entry in range(len(indices) - 64):
        for line in range(4):
            ops.prefetch(values, np.int64(indices[entry + 64]) * 128 + 32 * line)
        total += values[np.uint64(indices[entry]), 0]
    return total


def limits():
    header("Job", "nodebits", "The bare loop", "Share")
    threads, rng = thread_count(), np.random.default_rng(0)

    def compare(title, unit, amount, ours, bare, parts):
        rates = [amount / timed(job, 7)[0] / 1e9 for job in (ours, lambda: run_tasks(bare, parts))]
        row(title, *(f"{rate:.1f} {unit}" for rate in rates), f"{rates[0] / rates[1]:.0%}")

    codes = nb.Embedding.from_packed(rng.integers(256, size=(2**24, 16), dtype=np.uint8))
    some, queries, cached = (
        codes.take(slice(2**20)),
        codes.take(slice(1024)),
        aligned_empty((2048,), np.int64),
    )
    compare(
        "1,024 searches of 1M codes: popcount",
        "G words/s",
        2**31,
        lambda: some.search(queries),
        lambda repeats: count_bits(cached, repeats),
        [2**20 // threads] * threads,
    )
    words = np.array_split(codes.packed.view(np.int64).ravel(), threads)
    title = "One search of 16M codes: reading in order"
    compare(title, "GB/s", 2**28, lambda: codes.search(codes.packed[0]), read_in_order, words)

    adjacency = nb.datasets.planted(10**6, features=0).adjacency
    values, out = (aligned_empty((10**6, 128), np.int16) for _ in range(2))
    values[:] = out[:] = 1
    compare(
        "A hop over 1M x 128: reading rows at random",
        "GB/s",
        256 * adjacency.nnz,
        lambda: Walk(adjacency).hop(values, out=out),
        lambda indices: fetch_rows(values, indices),
        np.array_split(adjacency.indices, threads),
    )
