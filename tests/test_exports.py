"""Exported codes give the same distances in the tools that they are meant for."""

import csv
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import faiss
import numpy as np
import pandas as pd
import pytest
from usearch.index import MetricKind
from usearch.index import search as usearch_search

import nodebits as nb
from nodebits.codes.packing import level_values

IDS = [
    "=1+1",
    "-5",
    "@x",
    'a,"b"',
    "tab\there",
    "back\\slash",
    "line\nbreak",
    "Zoë",
    *(f"n{i}" for i in range(32)),
]


def make(levels, ids=IDS):
    rng = np.random.default_rng(0)
    values = (
        rng.standard_normal((40, 100))
        if levels is None
        else rng.choice(level_values(levels), (40, 100))
    )
    return nb.Embedding(values, ids, levels)


def csv_ids(path):
    with path.open(newline="", encoding="utf-8") as file:
        return [row[0] for row in csv.reader(file)][1:]


@pytest.mark.parametrize("levels", [2, 15, None])
def test_csv_parquet_and_npy_round_trip(tmp_path, levels):
    codes, escaped = make(levels), ["'=1+1", "-5", "'@x", *IDS[3:]]
    for name in ("c.csv", "c.tsv.gz", "c.parquet", "c.npy"):
        nb.export(codes, tmp_path / name)
    frames = (
        pd.read_csv(tmp_path / "c.csv"),
        pd.read_csv(tmp_path / "c.tsv.gz", sep="\t"),
        pd.read_parquet(tmp_path / "c.parquet"),
    )
    for frame, ids in zip(frames, (escaped, escaped, IDS), strict=True):
        assert frame.columns.tolist() == ["id", *(f"x_{i}" for i in range(100))]
        assert frame["id"].tolist() == ids
        assert np.array_equal(frame.iloc[:, 1:].to_numpy(np.float32), codes)
    assert np.array_equal(np.load(tmp_path / "c.npy"), codes)
    assert csv_ids(tmp_path / "c.ids.csv") == escaped


def test_packed_forms_in_usearch_and_parquet(tmp_path):
    codes = make(2)
    nb.export(codes, tmp_path / "c.npy", packed=True)
    nb.export(codes, tmp_path / "c.parquet", packed=True)
    packed = np.load(tmp_path / "c.npy")
    assert pd.read_parquet(tmp_path / "c.parquet")["code"].tolist() == [
        row.tobytes() for row in packed
    ]
    found = usearch_search(packed, packed, 5, MetricKind.Hamming, exact=True)
    assert np.array_equal(found.distances, codes.search(codes, 5).distances)


@pytest.mark.parametrize("levels", [2, 3, None])
def test_faiss(tmp_path, levels):
    codes = make(levels)
    nb.export(codes, tmp_path / "c.faiss")
    if levels == 2:
        distances, _ = faiss.read_index_binary(str(tmp_path / "c.faiss")).search(codes.packed, 5)
    else:
        index = faiss.read_index(str(tmp_path / "c.faiss"))
        distances = (levels is None) - index.search(index.reconstruct_n(0, 40), 5)[0]
    np.testing.assert_allclose(distances, codes.search(codes, 5).distances, atol=1e-5)
    assert len(csv_ids(tmp_path / "c.ids.csv")) == 40


def test_word2vec_in_gensim(tmp_path):
    from gensim.models import KeyedVectors

    codes = make(2, range(100, 140))
    nb.export(codes, tmp_path / "c.vec")
    assert np.array_equal(
        KeyedVectors.load_word2vec_format(tmp_path / "c.vec")["107"], np.asarray(codes)[7]
    )
    before = (tmp_path / "c.vec").read_bytes()
    with pytest.raises(nb.InputError, match="id with a space"):
        nb.export(make(2), tmp_path / "c.vec")
    assert (tmp_path / "c.vec").read_bytes() == before


@pytest.fixture
def psql():
    initdb = shutil.which("initdb", path=os.environ.get("NODEBITS_POSTGRES_BIN"))
    programs = Path(initdb or "").resolve().parent
    if initdb is None or not any((programs.parent / "share").rglob("vector.control")):
        pytest.skip("PostgreSQL with pgvector is not on PATH or in NODEBITS_POSTGRES_BIN")
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
        probe.close()
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments, text=None):
            done = subprocess.run(
                [programs / program, *arguments],
                user=user,
                cwd=folder,
                input=text,
                capture_output=True,
                encoding="utf-8",
            )
            assert done.returncode == 0, done.stderr
            return done.stdout

        run("initdb", "-D", "db", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync")
        run(
            "pg_ctl",
            "-D",
            "db",
            "-l",
            "log",
            "-w",
            "-o",
            f"-h 127.0.0.1 -p {port} -k {folder}",
            "start",
        )
        try:
            yield lambda query, text=None: run(
                "psql",
                "-h",
                "127.0.0.1",
                "-p",
                port,
                "-U",
                "test",
                "-At0",
                "-c",
                query,
                "postgres",
                text=text,
            ).split("\0")[:-1]
        finally:
            run("pg_ctl", "-D", "db", "-m", "immediate", "stop")


def test_pgvector(tmp_path, psql):
    psql("CREATE EXTENSION vector")
    for levels, column, distance in (
        (2, "bit", "<~>"),
        (3, "vector", "<#>"),
        (None, "vector", "<=>"),
    ):
        codes = make(levels)
        nb.export(codes, tmp_path / "c.copy")
        psql(f"DROP TABLE IF EXISTS codes; CREATE TABLE codes (id text, code {column}(100))")
        psql("COPY codes FROM STDIN", (tmp_path / "c.copy").read_text("utf-8"))
        assert psql("SELECT id FROM codes") == IDS
        found = psql(
            f"SELECT code {distance} (SELECT code FROM codes WHERE id = 'n3') FROM codes ORDER BY 1"
        )
        np.testing.assert_allclose(
            np.array(found, float), codes.search(codes.select("n3"), 40).distances[0], atol=1e-5
        )


def test_every_float_reads_back_exactly(tmp_path):
    values = (
        np.random.default_rng(0).integers(2**32, size=(3000, 8), dtype=np.uint32).view(np.float32)
    )
    values[~np.isfinite(values)] = 0
    values[:10] = 10.0 ** np.arange(-45, 35).reshape(10, 8)
    nb.export(nb.Embedding(values), tmp_path / "codes.csv")
    read = np.loadtxt(tmp_path / "codes.csv", np.float32, delimiter=",", skiprows=1)
    assert np.array_equal(read[:, 1:], values)


def test_parquet_parts_are_joined_in_order(tmp_path, monkeypatch):
    import pandas as pd

    monkeypatch.setattr("nodebits.io.exports._VALUES_PER_PARQUET_PART", 64)
    codes = nb.Embedding(np.random.default_rng(0).random((200, 4)), [f"n{i}" for i in range(200)])
    nb.export(codes, tmp_path / "codes.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "codes.parquet"), codes.to_pandas())
