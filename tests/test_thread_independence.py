"""The number of threads changes no bit, on inputs with enough row blocks to show it if it did.

A sum of two blocks is the same in either order, and codes hide small differences by rounding.
So the order is tested on dozens of blocks of floats, and a fit on every array that it saves.
"""

import threading
import zipfile

import numpy as np
import pytest

import nodebits as nb
from nodebits.runtime.blocks import map_rows, sum_rows
from nodebits.runtime.rows import BLOCK_ROWS

BLOCKS = 70  # sum_rows works through them in groups of 32


@pytest.fixture(scope="module")
def values():
    """Of such different sizes that nearly every order of adding them rounds differently."""
    rng, shape = np.random.default_rng(0), (BLOCKS * BLOCK_ROWS - 5, 16)
    return rng.standard_normal(shape) * 10.0 ** rng.integers(-6, 7, shape)


def column_sums(block):
    return block.sum(axis=0)


@pytest.mark.parametrize("threads", [1, 2, 3, 7])
def test_blocks_are_summed_in_order_even_if_the_first_finishes_late(threads, values, monkeypatch):
    monkeypatch.setenv("NODEBITS_THREADS", str(threads))
    parts = [column_sums(values[at : at + BLOCK_ROWS]) for at in range(0, len(values), BLOCK_ROWS)]
    assert not np.array_equal(sum(parts), sum(reversed(parts)))
    overtaken = threading.Event()

    def late_first_block(block, rows):
        if rows[0] == 0 and threads > 1:
            assert overtaken.wait(30)
        elif rows[0] >= 20 * BLOCK_ROWS:
            overtaken.set()
        return column_sums(block)

    assert np.array_equal(sum_rows(late_first_block, values, np.arange(len(values))), sum(parts))


@pytest.mark.parametrize("threads", [1, 3])
def test_blocks_do_not_move_with_the_threads(threads, monkeypatch):
    monkeypatch.setenv("NODEBITS_THREADS", str(threads))
    rows = np.arange(BLOCKS * BLOCK_ROWS - 5)
    assert np.array_equal(map_rows(lambda block: block - block[0], rows), rows % BLOCK_ROWS)


@pytest.mark.parametrize(
    "model",
    [nb.Embedder(32), nb.Embedder(32, binary=False), nb.BANE(32), nb.LQANR(32)],
    ids=repr,
)
def test_a_fit_is_the_same_on_any_number_of_threads(model, tmp_path, monkeypatch):
    graph = nb.datasets.planted(12 * BLOCK_ROWS + 7, 40_000, features=32, groups=4, signal=0.5)
    saved = []
    for threads in (1, 3):
        monkeypatch.setenv("NODEBITS_THREADS", str(threads))
        model.fit(graph).save(tmp_path / f"{threads}.nb")
        with zipfile.ZipFile(tmp_path / f"{threads}.nb") as archive:
            saved.append({name: archive.read(name) for name in archive.namelist()})
    assert [name for name, content in saved[0].items() if content != saved[1][name]] == []
