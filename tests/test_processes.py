"""The package works whatever else its process does, and compiles only what a command needs."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent / "fixtures"
JOB = """
import os, tempfile
import nodebits as nb

def job(_=None):
    nb.read_graph("edges.csv", "nodes.csv")
    codes = nb.Embedder().fit_transform(nb.datasets.planted(5000, features=32))
    with tempfile.TemporaryDirectory() as folder:
        nb.export(codes, folder + "/codes.parquet")
    return codes.neighbors().rows.tobytes()

def use_torch():
    import torch
    assert (torch.ones(600, 600) @ torch.ones(600, 600)).mean() == 600
"""
PROGRAMS = {
    "fork": """
import multiprocessing
first = job()
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(job, range(2)) == [first] * 2
""",
    "threads": """
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(4) as pool:
    assert list(pool.map(job, range(4))) == [job()] * 4
""",
    "torch before": "use_torch(); assert job() == job()",
    "torch after": "first = job(); use_torch(); assert job() == first",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_works_beside(name):
    subprocess.run(
        [sys.executable, "-c", JOB + PROGRAMS[name]], cwd=FIXTURES, check=True, timeout=200
    )


def test_the_first_search_says_that_it_compiles_and_compiles_only_the_scan(tmp_path):
    command = [sys.executable, "-m", "nodebits", "neighbors", FIXTURES / "format-1-bane.nb", "p04"]
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "text": True}
    first, second = (
        subprocess.run(command, capture_output=True, check=True, **options) for _ in "12"
    )
    assert "Compiling" in first.stderr
    assert "Compiling" not in second.stderr
    assert {path.name.partition(".")[0] for path in tmp_path.rglob("*.nbi")} == {"scan"}
