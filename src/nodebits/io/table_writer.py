"""Writes named columns as CSV, TSV or Parquet, through DuckDB."""

import glob
import gzip
import itertools
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from nodebits.errors import InputError, WriteError
from nodebits.io.atomic import replacing
from nodebits.io.spreadsheet import escape_cells
from nodebits.runtime.aliases import FilePath
from nodebits.runtime.threads import thread_count

Columns = dict[str, np.ndarray]


def _copy(query: str, path: Path, options: str, chunk: Columns | None = None, **given: Any) -> None:
    import duckdb

    settings: dict[str, Any] = {"autoinstall_known_extensions": False, "threads": thread_count()}
    with duckdb.connect(config=settings | {"temp_directory": ""}) as connection:
        connection.execute("SET enable_progress_bar = false")
        if chunk is not None:
            connection.register("chunk", chunk)
        try:
            statement = f"COPY ({query}) TO $path ({options}, USE_TMP_FILE false)"
            connection.execute(statement, given | {"path": str(path.resolve())})
        except duckdb.IOException as error:
            raise OSError(str(error)) from error


def _for_duckdb(column: np.ndarray) -> np.ndarray:
    if column.dtype != object:
        return np.ascontiguousarray(column)
    if set(map(type, values := column.tolist())) == {str}:
        return column
    return np.array(["" if value is None else str(value) for value in values], object)


def _escaped(column: np.ndarray) -> np.ndarray:
    """As ``_for_duckdb``, with no text that a spreadsheet would run."""
    if column.dtype != object:
        return _for_duckdb(column)
    texts = column.tolist()
    try:
        escaped = escape_cells(texts)
    except TypeError:  # some are None or numbers, which is too rare to look for first
        escaped = escape_cells(_for_duckdb(column).tolist())
    return column if escaped is texts else np.array(escaped, object)


@contextmanager
def _temporary_folder_failures() -> Iterator[None]:
    """So that the output's own disk is not blamed."""
    try:
        yield
    except OSError as error:
        raise WriteError(
            f"Cannot write in the temporary folder {tempfile.tempdir or ''}: "
            f"{error.strerror or error}. Make room there, or set TMPDIR to another folder."
        ) from error


def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    """For DuckDB, which writes only whole files."""
    with _temporary_folder_failures():
        return tempfile.TemporaryDirectory(prefix="nodebits-")


def delimited(chunks: Iterable[Columns], separator: str = ",") -> Iterator[str]:
    """Each chunk as text, the first with a header. The column names are the package's own."""
    with _temporary_folder() as folder:
        path = Path(folder) / "chunk.csv"
        for number, chunk in enumerate(chunks):
            cells = (
                f'''nullif("{name}", '') AS "{name}"'''
                if column.dtype == object and len(column)
                else f'"{name}"'
                for name, column in chunk.items()
            )
            options = f"FORMAT csv, HEADER {not number}, DELIMITER '{separator}'"
            safe = {name: _escaped(column) for name, column in chunk.items()}
            with _temporary_folder_failures():
                _copy(f"SELECT {', '.join(cells)} FROM chunk", path, options, safe)
            yield path.read_bytes().decode()


def _is_gzip(path: FilePath) -> bool:
    return Path(path).name.lower().endswith(".gz")


@contextmanager
def open_output(path: FilePath) -> Iterator[IO[bytes]]:
    """A stream that replaces ``path`` if all goes well, and is compressed if that ends in .gz."""
    with replacing(path) as draft, draft.open("wb") as file:
        if not _is_gzip(path):
            yield file
            return
        # The header holds the name that unpacking gives back, which must not be the draft's.
        with gzip.GzipFile(Path(path).name[:-3] + ".gz", "wb", 3, file) as compressed:
            yield cast(IO[bytes], compressed)


def check_parquet_name(path: FilePath) -> None:
    if _is_gzip(path):
        raise InputError(
            f"Parquet is compressed already, and no tool would open {path}. Leave out the .gz."
        )


def write_parquet(path: FilePath, chunks: Iterable[Columns], selection: str = "*") -> None:
    """Parquet cannot be appended to, so several chunks are written apart and then joined."""
    check_parquet_name(path)
    query = f"SELECT {selection} FROM chunk"
    with replacing(path) as draft:
        remaining = ({name: _for_duckdb(c) for name, c in chunk.items()} for chunk in chunks)
        first_two = list(itertools.islice(remaining, 2))
        # DuckDB deletes a file that it fails to finish, so it is never given a device or a pipe.
        if len(first_two) == 1 and draft.is_file():
            _copy(query, draft, "FORMAT parquet", first_two[0])
            return
        taken = (first_two.pop(0) for _ in range(len(first_two)))  # lets go of each in turn
        with _temporary_folder() as folder:
            parts = []
            for number, chunk in enumerate(itertools.chain(taken, remaining)):
                part = Path(folder) / f"{number}.parquet"
                with _temporary_folder_failures():
                    _copy(query, part, "FORMAT parquet", chunk)
                parts.append(glob.escape(str(part)))
            joined = draft if draft.is_file() else Path(folder) / "joined.parquet"
            joining = "FROM read_parquet($parts, hive_partitioning = false)"
            _copy(joining, joined, "FORMAT parquet", parts=parts)
            if joined != draft:
                with joined.open("rb") as source, draft.open("wb") as device:
                    shutil.copyfileobj(source, device)


def table_format(path: FilePath) -> str:
    """What a file's name asks for: parquet, tsv, or else csv. Other names are refused."""
    name = Path(path).name.lower().removesuffix(".gz")
    if name.endswith((".nb", ".npy", ".xlsx", ".json")):
        raise InputError(f"This result is a table. Give {path} the ending .csv, .tsv or .parquet.")
    if name.endswith(".parquet"):
        check_parquet_name(path)
        return "parquet"
    return "tsv" if ".tsv" in name else "csv"


def write_table(path: FilePath, chunks: Iterable[Columns]) -> None:
    """The format follows the file's name."""
    if (format := table_format(path)) == "parquet":
        write_parquet(path, chunks)
        return
    with open_output(path) as stream:
        stream.writelines(map(str.encode, delimited(chunks, "\t" if format == "tsv" else ",")))
