import os
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import HealthCheck, settings
from postgres_server import postgres as postgres

import nodebits as nb
from nodebits.cli import main

settings.register_profile(
    "quick",
    max_examples=40,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("NODEBITS_DATA")
    if not folder or not (Path(folder) / "paper").is_dir():
        pytest.skip("NODEBITS_DATA does not point at the public graphs (see docs/development.md)")
    return Path(folder)


@pytest.fixture(scope="session")
def cora(data):
    return nb.datasets.load("cora")


@pytest.fixture(scope="session")
def dense_graph():
    return nb.datasets.planted(1300, 6000, features=24, groups=4, signal=0.5)


@pytest.fixture(scope="session")
def word_graph():
    graph = nb.datasets.planted(1300, 5000, features=300, groups=4, signal=0.5, random_state=1)
    words = sp.csr_array(graph.features > 2)
    ids = [f"n{i:04}" for i in range(1300)]
    return nb.Graph(graph.adjacency, words, ids, np.array(list("abcd"))[graph.labels])


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def cli(capsys):
    def run(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        captured = capsys.readouterr()
        assert stop.value.code == status, captured.err
        return captured

    return run
