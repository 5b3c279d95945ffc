"""Writes named columns as CSV, TSV or Parquet, through DuckDB."""

import glob
import gzip
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from nodebits.errors import InputError
from nodebits.io.atomic import replacing
from nodebits.runtime.threads import thread_count

Columns = dict[str, np.ndarray]
# An apostrophe goes before text that a spreadsheet would run as a formula, and not before numbers.
_SPREADSHEET_SAFE = r"""CASE WHEN ascii({0}) IN (9, 13, 43, 45, 61, 64)
    AND NOT regexp_full_match({0}, '[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?')
    THEN chr(39) || {0} ELSE nullif({0}, '') END AS {0}"""


def _copy(query: str, path: Path, options: str, chunk: Columns | None = None, **given: Any) -> None:
    import duckdb

    settings: dict[str, Any] = {"autoinstall_known_extensions": False, "threads": thread_count()}
    with duckdb.connect(config=settings | {"temp_directory": ""}) as connection:
        connection.execute("SET enable_progress_bar = false")
        if chunk is not None:
            connection.register("chunk", {name: _for_duckdb(c) for name, c in chunk.items()})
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


def delimited(chunks: Iterable[Columns], separator: str = ",") -> Iterator[str]:
    """Each chunk as text, the first with a header. The column names are the package's own."""
    with tempfile.TemporaryDirectory(prefix="nodebits-") as folder:
        path = Path(folder) / "chunk.csv"
        for number, chunk in enumerate(chunks):
            cells = (
                _SPREADSHEET_SAFE.format(f'"{name}"')
                if c.dtype == object and len(c)
                else f'"{name}"'
                for name, c in chunk.items()
            )
            options = f"FORMAT csv, HEADER {not number}, DELIMITER '{separator}'"
            _copy(f"SELECT {', '.join(cells)} FROM chunk", path, options, chunk)
            yield path.read_bytes().decode()


def open_output(draft: Path, name: str) -> IO[bytes]:
    """The draft of the file ``name``, compressed if that ends in .gz."""
    if name.lower().endswith(".gz"):
        return gzip.GzipFile(draft, "wb", compresslevel=3)  # type: ignore[return-value]
    return draft.open("wb")


def write_parquet(path: Path, chunks: Iterable[Columns], selection: str = "*") -> None:
    """Parquet cannot be appended to, so several chunks are written apart and then joined."""
    with tempfile.TemporaryDirectory(prefix="nodebits-") as folder:
        parts = []
        for number, chunk in enumerate(chunks):
            parts.append(Path(folder) / f"{number}.parquet")
            _copy(f"SELECT {selection} FROM chunk", parts[-1], "FORMAT parquet", chunk)
        if len(parts) > 1:
            query = "FROM read_parquet($parts, hive_partitioning = false)"
            _copy(query, path, "FORMAT parquet", parts=[glob.escape(str(p)) for p in parts])
        else:
            with parts[0].open("rb") as part, path.open("wb") as target:
                shutil.copyfileobj(part, target)


def write_table(path: str | os.PathLike[str], chunks: Iterable[Columns]) -> None:
    """The format follows the file's name: .parquet, .tsv, or else CSV."""
    name = Path(path).name.lower()
    if name.endswith((".nb", ".npy", ".xlsx", ".json")):
        raise InputError(f"This result is a table. Give {path} the ending .csv, .tsv or .parquet.")
    with replacing(path) as draft:
        if name.endswith(".parquet"):
            write_parquet(draft, chunks)
            return
        with open_output(draft, name) as stream:
            stream.writelines(map(str.encode, delimited(chunks, "\t" if ".tsv" in name else ",")))
