"""Exported codes give the same distances in the tools that they are meant for."""

import csv
import gzip
import sys
import tempfile

import faiss
import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from usearch.index import MetricKind
from usearch.index import search as usearch_search

import nodebits as nb
from nodebits.codes.packing import level_values
from nodebits.io.exports import export_paths
from nodebits.io.spreadsheet import unescape_cell
from nodebits.io.table_writer import write_table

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
    assert csv_ids(tmp_path / "c.ids.csv") == IDS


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
    assert csv_ids(tmp_path / "c.ids.csv") == IDS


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
def psql(postgres):
    if not postgres.query("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"):
        pytest.skip("This PostgreSQL has no pgvector")
    return postgres.query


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


@given(st.lists(st.text("'=@+-\t\r\n\",#5.e é\\", max_size=4), max_size=12, unique=True))
@example(["@ann", "'@ann", "''@ann", "'tis", "-5", "'-5", "-5\n", "", " ", "NULL"])
def test_ids_come_back_exactly_and_spreadsheets_run_none(tmp_path_factory, ids):
    ids, folder = ["a", *ids], tmp_path_factory.mktemp("ids")
    codes = nb.Embedding(np.ones((len(ids), 2)), ids, 2)
    for name in ("c.npy", "c.csv", "c.parquet"):
        nb.export(codes, folder / name)
    write_table(folder / "hits.csv", [{"id": codes.ids, "rank": np.arange(len(ids))}])
    assert csv_ids(folder / "c.ids.csv") == ids
    assert pd.read_parquet(folder / "c.parquet")["id"].tolist() == ids
    for name in ("c.csv", "hits.csv"):
        cells = csv_ids(folder / name)
        assert list(map(unescape_cell, cells)) == ids
        for cell in cells:
            if cell.startswith(tuple("=@+-\t\r")):
                assert np.isfinite(float(cell)) or "e" in cell
                assert cell == cell.strip()


@pytest.mark.parametrize("name", ["codes.csv", "codes.npy"])
def test_a_gzip_file_carries_its_own_name(tmp_path, name):
    nb.export(make(2), tmp_path / f"{name}.gz")
    nb.export(make(2), tmp_path / name)
    content = (tmp_path / f"{name}.gz").read_bytes()
    assert content[10:].partition(b"\0")[0] == name.encode()  # where RFC 1952 puts it
    assert gzip.decompress(content) == (tmp_path / name).read_bytes()


def test_gzipped_parquet_is_refused(tmp_path):
    with pytest.raises(nb.InputError, match=r"Leave out the \.gz"):
        nb.export(make(2), tmp_path / "c.parquet.gz")
    with pytest.raises(nb.InputError, match=r"Leave out the \.gz"):
        nb.export(make(2), tmp_path / "c.GZ", "parquet")
    with pytest.raises(nb.InputError, match=r"Leave out the \.gz"):
        write_table(tmp_path / "hits.parquet.gz", [{"id": np.arange(3)}])
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    "name", ["c.csv.gz", "c.parquet", "c.npy", "c.npy.gz", "c.faiss", "c.copy"]
)
def test_an_export_writes_the_listed_files_and_needs_no_temporary_folder(
    name, tmp_path, monkeypatch
):
    if name != "c.parquet":  # DuckDB makes an empty folder there
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    listed = export_paths(tmp_path / name)
    assert nb.export(make(2), tmp_path / name) == listed
    assert set(tmp_path.iterdir()) == set(listed)


@pytest.mark.skipif(sys.platform == "win32", reason="has no limit on a file's size")
@pytest.mark.parametrize("name", ["hits.csv", "hits.parquet"])
def test_a_full_temporary_folder_is_named(name, tmp_path, monkeypatch):
    import resource

    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    (tmp_path / name).write_text("earlier")
    chunks = [{"id": np.random.default_rng(0).integers(2**62, size=10**6)}] * 2
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4 * 10**6, limits[1]))
    try:
        with pytest.raises(nb.InputError, match="set TMPDIR") as caught:
            write_table(tmp_path / name, chunks)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert f"temporary folder {temporary}:" in str(caught.value)
    assert (tmp_path / name).read_text() == "earlier"
    assert not any(temporary.iterdir())
