"""Tables inside DuckDB: typed columns out, and Parquet and data frames in."""

import glob
import re
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from nodebits.errors import InputError
from nodebits.graph.ids import as_ids
from nodebits.graph.table import Column, Table
from nodebits.io.reading.database import Database
from nodebits.io.reading.files import File
from nodebits.io.reading.layout import MAX_COLUMNS
from nodebits.io.reading.lists import deciding_lists
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.reading.values import Spelling, deciding_texts, type_texts, type_values

_NUMERIC_TYPE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DOUBLE|BOOLEAN|DECIMAL\(.*\)")
_VECTOR_TYPE = re.compile(r"(FLOAT|DOUBLE)\[\d*\]")
_INTEGER_TYPE = re.compile(r"U?(TINY|SMALL)INT|U?INTEGER|BIGINT")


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
        self.files: list[Path] = []
        """The Parquet files that hold the table, if any do."""
        if len(names) > MAX_COLUMNS:
            raise InputError(
                f"{self.where} has {len(names):,} columns, and the limit is {MAX_COLUMNS:,}."
            )

    def load(self, wanted: list[int], texts: list[int]) -> None:
        """Put the ``wanted`` columns in ``data``. Those in ``texts`` are never retyped."""

    def select(self, function: Callable[..., Table], *arguments: Any) -> Table:
        """``function(table, *arguments)``, which makes columns from the rows of ``data``."""
        return function(self, *arguments)

    def survey(self, function: Callable[["RawTable"], Any]) -> list[Any]:
        """``function(part)`` for some parts that make up the table. It must work in DuckDB."""
        return [function(self)]

    def id_expressions(self, places: list[int], trimmed: bool = True) -> list[str]:
        """SQL for columns of ids: integers if all are written as such, else text, NULL if blank."""
        unsure = [place for place in places if not _INTEGER_TYPE.fullmatch(self.types[place])]
        if not unsure or not any(self.survey(partial(_holds_other_than_integers, unsure))):
            return [f"c{place}::BIGINT" for place in places]
        return [self._text_expression(place, trimmed) for place in places]

    def _text_expression(self, place: int, trimmed: bool = True) -> str:
        text = f"c{place}::VARCHAR"
        if self.types[place] in ("DOUBLE", "FLOAT"):
            return f"nullif(regexp_replace({text}, '\\.0$', ''), 'nan')"
        return f"nullif(trim({text}), '')" if trimmed else text

    def as_written(self, place: int) -> np.ndarray:
        """Integers if every cell is one, and else text, with None where it is blank."""
        (values,) = self.database.arrays(f"SELECT {self.id_expressions([place])[0]} FROM data")
        if np.ma.is_masked(values) and values.dtype != object:
            (values,) = self.database.arrays(f"SELECT {self._text_expression(place)} FROM data")
        return _filled(values) if np.ma.is_masked(values) else np.ma.getdata(values)

    def ids(self, place: int) -> np.ndarray:
        ids = self.as_written(place)
        if ids.dtype == object and len(blank := np.flatnonzero(ids == np.array(None))):
            raise InputError(
                f"{self.where}: row {blank[0] + 1:,} has no id in column {self.names[place]!r}."
            )
        return as_ids(ids)

    def columns(self, places: list[int], elsewhere: Any = None) -> list[Column]:
        """Typed columns. ``elsewhere`` has, by place, other chunks' ``deciding_values``."""
        columns: dict[int, Any] = {
            p: vectors for p in places if (vectors := self._vectors(p)) is not None
        }
        for place, values in self._values([p for p in places if p not in columns]).items():
            name, others = self.names[place], (elsewhere or {}).get(place, [])
            if self.types[place].endswith("]"):
                lists = [*values.tolist(), *others]
                values = type_values(lists, name, self.spelling)[: len(values)]
            elif values.dtype == object:
                values = type_texts(values, name, self.spelling, others)
            columns[place] = values
        return [columns[place] for place in places]

    def is_typed_by_values(self, place: int) -> bool:
        return self.types[place].endswith("]") or self._value_expression(place).endswith("VARCHAR")

    def deciding_values(self, places: list[int]) -> list[list[Any]]:
        """For each column, a few values that decide its type as all of these rows would."""
        found = {p: [v[0]] for p in places if (v := self._vectors(p)) is not None}
        for place, values in self._values([p for p in places if p not in found]).items():
            is_list = self.types[place].endswith("]")
            found[place] = (
                deciding_lists(values.tolist())
                if is_list
                else deciding_texts(values, self.spelling)
            )
        return [found[place] for place in places]

    def _values(self, places: list[int]) -> dict[int, Any]:
        selected = ", ".join(f"{self._value_expression(place)} AS v{place}" for place in places)
        arrays = self.database.arrays(f"SELECT {selected} FROM data") if places else []
        return dict(zip(places, map(_filled, arrays), strict=True))

    def _vectors(self, place: int) -> np.ndarray | None:
        """Lists of floats that all have one length, without a Python object for each."""
        if not _VECTOR_TYPE.fullmatch(self.types[place]):
            return None
        lengths = self.database.run(f"SELECT DISTINCT len(c{place}) FROM data LIMIT 2").fetchall()
        if len(lengths) != 1 or not lengths[0][0]:
            return None
        (values,) = self.database.arrays(f"SELECT unnest(c{place}) FROM data")
        with np.errstate(over="ignore"):
            return _filled(values).astype(np.float32, copy=False).reshape(-1, lengths[0][0])

    def _value_expression(self, place: int) -> str:
        kind = self.types[place]
        if kind == "FLOAT" or kind.endswith("]"):
            return f"c{place}"
        if kind.startswith(("DATE", "TIMESTAMP")):
            return f"epoch(c{place})::DOUBLE"
        return f"c{place}::DOUBLE" if _NUMERIC_TYPE.fullmatch(kind) else f"c{place}::VARCHAR"


def _holds_other_than_integers(places: list[int], table: RawTable) -> bool:
    if any(table.types[place] != "VARCHAR" for place in places):
        return True
    tests = (f"TRY_CAST(c{p} AS BIGINT)::VARCHAR IS DISTINCT FROM c{p}" for p in places)
    return bool(
        table.database.run(f"SELECT 1 FROM data WHERE {' OR '.join(tests)} LIMIT 1").fetchall()
    )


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


def parquet_patterns(paths: list[Path]) -> list[str]:
    return [glob.escape(str(path.resolve())) for path in paths]


def open_parquet(database: Database, paths: list[Path], spelling: Spelling) -> RawTable:
    relation = database.connection.read_parquet(parquet_patterns(paths), hive_partitioning=False)
    table = typed_table(database, relation, spelling)
    table.files = [path.resolve() for path in paths]
    return table


def parquet_table(database: Database, file: File, options: ReadOptions) -> RawTable:
    paths = file.paths
    if not file.is_plain:
        paths = [database.folder / "unpacked.parquet"]
        with file.open() as packed, paths[0].open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
    table = open_parquet(database, paths, Spelling(str(file), options.decimal, options.date_format))
    table.files = table.files if file.is_plain else []
    return table


def frame_table(database: Database, frame: Any, where: str, options: ReadOptions) -> RawTable:
    database.connection.register("frame", frame)
    spelling = Spelling(where, options.decimal or ".", options.date_format)
    return typed_table(database, database.connection.view("frame"), spelling)


def open_typed(database: Database, source: Any, where: str, options: ReadOptions) -> RawTable:
    if isinstance(source, File):
        return parquet_table(database, source, options)
    return frame_table(database, source, where, options)
