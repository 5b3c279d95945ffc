"""Writes named columns as CSV, TSV or Parquet, through DuckDB."""

import glob
import gzip
import itertools
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

import numpy as np

from nodebits.errors import InputError, WriteError
from nodebits.io.atomic import replacing
from nodebits.io.spreadsheet import escape_cells
from nodebits.runtime.aliases import FilePath

if TYPE_CHECKING:
    from nodebits.io.sql import Database

Columns = dict[str, np.ndarray]


def _copy(database: "Database", query: str, path: Path, options: str, **given: object) -> None:
    import duckdb

    try:
        statement = f"COPY ({query}) TO $path ({options}, USE_TMP_FILE false)"
        database.run(statement, path=str(path.resolve()), **given)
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


@contextmanager
def _database() -> Iterator["Database"]:
    """DuckDB writes only whole files, so chunks pass through its temporary folder."""
    from nodebits.io.sql import connect

    with ExitStack() as stack:
        with _temporary_folder_failures():
            database = stack.enter_context(connect())
        yield database


def delimited(chunks: Iterable[Columns], separator: str = ",") -> Iterator[str]:
    """Each chunk as text, the first with a header. The column names are the package's own."""
    with _database() as database:
        path = database.folder / "chunk.csv"
        for number, chunk in enumerate(chunks):
            cells = (
                f'''nullif("{name}", '') AS "{name}"'''
                if column.dtype == object and len(column)
                else f'"{name}"'
                for name, column in chunk.items()
            )
            options = f"FORMAT csv, HEADER {not number}, DELIMITER '{separator}'"
            database.connection.register("chunk", {name: _escaped(c) for name, c in chunk.items()})
            with _temporary_folder_failures():
                _copy(database, f"SELECT {', '.join(cells)} FROM chunk", path, options)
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
    query, options = f"SELECT {selection} FROM chunk", "FORMAT parquet"
    with replacing(path) as draft, _database() as database:
        # DuckDB deletes a file that it fails to finish, so it is never given a device or a pipe.
        target = draft if draft.is_file() else database.folder / "joined.parquet"
        parts: list[str] = []
        for chunk, following in itertools.pairwise(itertools.chain(chunks, [None])):
            columns = {name: _for_duckdb(column) for name, column in (chunk or {}).items()}
            database.connection.register("chunk", columns)
            if following is None and not parts:
                _copy(database, query, target, options)
                break
            part = database.folder / f"{len(parts)}.parquet"
            with _temporary_folder_failures():
                _copy(database, query, part, options)
            parts.append(glob.escape(str(part)))
        else:
            joining = "FROM read_parquet($parts, hive_partitioning = false)"
            _copy(database, joining, target, options, parts=parts)
        if target != draft:
            with target.open("rb") as source, draft.open("wb") as device:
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
