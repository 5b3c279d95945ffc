"""Writes named columns as CSV, TSV or Parquet."""

import csv
import gzip
import io
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import numpy as np

from nodebits.errors import InputError
from nodebits.storage.atomic import replacing

Columns = dict[str, np.ndarray]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def spreadsheet_safe(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = (
        isinstance(value, str)
        and value.startswith(_FORMULA_STARTS)
        and not _NUMBER.fullmatch(value)
    )
    return f"'{value}" if risky else value


def cells(column: np.ndarray) -> list[Any]:
    if column.dtype == object:
        return list(map(spreadsheet_safe, column.tolist()))
    return column.astype(str).tolist() if column.dtype == np.float32 else column.tolist()


def write_delimited(stream: IO[str], chunks: Iterable[Columns], separator: str = ",") -> None:
    writer = csv.writer(stream, delimiter=separator, lineterminator="\n")
    for number, chunk in enumerate(chunks):
        if number == 0:
            writer.writerow(map(spreadsheet_safe, chunk))
        writer.writerows(zip(*map(cells, chunk.values()), strict=True))


def open_output(draft: Path, name: str) -> IO[bytes]:
    """The draft of the file ``name``, compressed if that ends in .gz."""
    if name.lower().endswith(".gz"):
        return gzip.GzipFile(draft, "wb", compresslevel=3)  # type: ignore[return-value]
    return draft.open("wb")


def write_parquet(path: Path, chunks: Iterable[Columns], selection: str = "*") -> None:
    import tempfile

    import duckdb

    with tempfile.TemporaryDirectory(prefix="nodebits-") as folder:
        settings: dict[str, Any] = {"autoinstall_known_extensions": False, "temp_directory": folder}
        with duckdb.connect(config=settings) as connection:
            try:
                connection.execute("SET enable_progress_bar = false")
                for number, chunk in enumerate(chunks):
                    connection.register(
                        "chunk", {name: _for_duckdb(c) for name, c in chunk.items()}
                    )
                    start = "INSERT INTO result" if number else "CREATE TABLE result AS"
                    connection.execute(f"{start} SELECT {selection} FROM chunk")
                connection.execute(
                    "COPY result TO $1 (FORMAT parquet, USE_TMP_FILE false)", [str(path.resolve())]
                )
            except duckdb.IOException as error:
                raise OSError(str(error)) from error


def _for_duckdb(column: np.ndarray) -> np.ndarray:
    if column.dtype != object:
        return np.ascontiguousarray(column)
    return np.array(["" if value is None else str(value) for value in column], object)


def write_table(path: str | os.PathLike[str], chunks: Iterable[Columns]) -> None:
    """The format follows the file's name: .parquet, .tsv, or else CSV."""
    name = Path(path).name.lower()
    if name.endswith((".nb", ".npy", ".xlsx", ".json")):
        raise InputError(f"This result is a table. Give {path} the ending .csv, .tsv or .parquet.")
    with replacing(path) as draft:
        if name.endswith(".parquet"):
            write_parquet(draft, chunks)
            return
        with io.TextIOWrapper(open_output(draft, name), "utf-8", newline="") as stream:
            write_delimited(stream, chunks, "\t" if ".tsv" in name else ",")
