"""Tables inside DuckDB: the connection, typed columns out, and Parquet and data frames in."""

import glob
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from nodebits.errors import InputError
from nodebits.ids import as_ids
from nodebits.kernels.blocks import thread_count
from nodebits.readers.files import File
from nodebits.readers.layout import MAX_COLUMNS
from nodebits.readers.options import ReadOptions
from nodebits.readers.values import Spelling, type_texts, type_values
from nodebits.table import Column

_NUMERIC_TYPE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DOUBLE|BOOLEAN|DECIMAL\(.*\)")
_INTEGER_TYPE = re.compile(r"U?(TINY|SMALL)INT|U?INTEGER|BIGINT")


@dataclass
class Database:
    connection: duckdb.DuckDBPyConnection
    folder: Path

    def run(self, query: str, **parameters: Any) -> duckdb.DuckDBPyConnection:
        return self.connection.execute(query, parameters or None)

    def arrays(self, query: str) -> list[Any]:
        return list(self.connection.sql(query).fetchnumpy().values())


@contextmanager
def open_database(where: str) -> Iterator[Database]:
    settings: dict[str, Any] = {"autoinstall_known_extensions": False, "threads": thread_count()}
    settings |= {"python_enable_replacements": False, "pandas_analyze_sample": 100_000}
    with tempfile.TemporaryDirectory(prefix="nodebits-") as folder:
        connection = duckdb.connect(config=settings | {"temp_directory": folder})
        try:
            connection.execute("SET enable_progress_bar = false")
            yield Database(connection, Path(folder))
        except duckdb.Error as error:
            raise InputError(f"Cannot read {where}: {str(error).splitlines()[0]}") from error
        finally:
            connection.close()


class RawTable:
    """A table whose column i is ``c{i}`` in SQL, so that no user's text enters a query."""

    def __init__(self, database: Database, names: list[str], spelling: Spelling) -> None:
        self.database, self.names, self.spelling, self.where = (
            database,
            names,
            spelling,
            spelling.where,
        )
        self.types: list[str] = []
        self.notes: list[str] = []
        if len(names) > MAX_COLUMNS:
            raise InputError(
                f"{self.where} has {len(names):,} columns, and the limit is {MAX_COLUMNS:,}."
            )

    def load(self, wanted: list[int], texts: list[int]) -> None:
        """Put the ``wanted`` columns in ``data``. Those in ``texts`` are never retyped."""

    def id_expression(self, place: int, as_text: bool = False, trimmed: bool = True) -> str:
        """SQL for a column of ids: integers as they are, else trimmed text, and NULL if blank."""
        kind = self.types[place]
        if _INTEGER_TYPE.fullmatch(kind) and not as_text:
            return f"c{place}::BIGINT"
        text = f"c{place}::VARCHAR"
        if kind in ("DOUBLE", "FLOAT"):
            return f"nullif(regexp_replace({text}, '\\.0$', ''), 'nan')"
        return f"nullif(trim({text}), '')" if trimmed else text

    def has_integers(self, place: int) -> bool:
        return _INTEGER_TYPE.fullmatch(self.types[place]) is not None

    def texts(self, place: int) -> np.ndarray:
        return _filled(
            self.database.arrays(f"SELECT {self.id_expression(place, True)} FROM data")[0]
        )

    def ids(self, place: int) -> np.ndarray:
        (ids,) = self.database.arrays(f"SELECT {self.id_expression(place)} FROM data")
        if np.ma.is_masked(ids):
            row = np.flatnonzero(ids.mask)[0] + 1
            raise InputError(
                f"{self.where}: row {row:,} has no id in column {self.names[place]!r}."
            )
        return as_ids(np.ma.getdata(ids))

    def columns(self, places: list[int]) -> list[Column]:
        if not places:
            return []
        selected = ", ".join(f"{self._value_expression(place)} AS v{place}" for place in places)
        columns = []
        for place, values in zip(
            places, self.database.arrays(f"SELECT {selected} FROM data"), strict=True
        ):
            values, name = _filled(values), self.names[place]
            if self.types[place].endswith("]"):
                values = type_values(values.tolist(), name, self.spelling)
            elif values.dtype == object:
                values = type_texts(values, name, self.spelling)
            columns.append(values)
        return columns

    def _value_expression(self, place: int) -> str:
        kind = self.types[place]
        if kind == "FLOAT" or kind.endswith("]"):
            return f"c{place}"
        if kind.startswith(("DATE", "TIMESTAMP")):
            return f"epoch(c{place})::DOUBLE"
        return f"c{place}::DOUBLE" if _NUMERIC_TYPE.fullmatch(kind) else f"c{place}::VARCHAR"


def _filled(values: Any) -> Any:
    """DuckDB masks NULLs. They become None in text and NaN in numbers."""
    if not np.ma.isMaskedArray(values):
        return values
    data = values.data.copy()
    data[values.mask] = None if data.dtype == object else np.nan
    return data


def typed_table(
    database: Database, relation: duckdb.DuckDBPyRelation, spelling: Spelling
) -> RawTable:
    table = RawTable(database, list(relation.columns), spelling)
    table.types = list(map(str, relation.types))
    relation.project(", ".join(f"#{p + 1} AS c{p}" for p in range(len(table.names)))).create_view(
        "data"
    )
    return table


def parquet_table(database: Database, file: File, options: ReadOptions) -> RawTable:
    paths = sorted(file.path.rglob("*.parquet")) if file.path.is_dir() else [file.path]
    if not file.is_plain:
        paths = [database.folder / "unpacked.parquet"]
        with file.open() as packed, paths[0].open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
    patterns = [glob.escape(str(path.resolve())) for path in paths]
    relation = database.connection.read_parquet(patterns, hive_partitioning=False)
    return typed_table(
        database, relation, Spelling(str(file), options.decimal, options.date_format)
    )


def frame_table(database: Database, frame: Any, where: str, options: ReadOptions) -> RawTable:
    database.connection.register("frame", frame)
    spelling = Spelling(where, options.decimal or ".", options.date_format)
    return typed_table(database, database.connection.view("frame"), spelling)


def open_typed(database: Database, source: Any, where: str, options: ReadOptions) -> RawTable:
    if isinstance(source, File):
        return parquet_table(database, source, options)
    return frame_table(database, source, where, options)
