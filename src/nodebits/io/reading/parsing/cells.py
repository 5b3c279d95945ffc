"""Turns the cells of a table, or of one chunk of it, into typed columns."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from nodebits.graph.table import Column
from nodebits.io.reading.parsing.lists import deciding_lists
from nodebits.io.reading.parsing.raw_table import RawTable
from nodebits.io.reading.parsing.values import deciding_texts, type_texts, type_values

_NUMERIC_TYPE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DOUBLE|BOOLEAN|DECIMAL\(.*\)")
_VECTOR_TYPE = re.compile(r"(FLOAT|DOUBLE)\[\d*\]")


def typed_columns(
    table: RawTable, places: list[int], elsewhere: Mapping[int, Sequence[object]]
) -> list[Column]:
    """``elsewhere`` has, by place, the other chunks' ``deciding_values``."""
    columns: dict[int, Column] = {
        place: vectors for place in places if (vectors := _vectors(table, place)) is not None
    }
    for place, values in _values(table, [p for p in places if p not in columns]).items():
        name, others = table.names[place], elsewhere.get(place, [])
        if _holds_lists(table, place):
            lists = type_values([*values.tolist(), *others], name, table.spelling)
            columns[place] = lists[: len(values)]
        elif values.dtype == object:
            columns[place] = type_texts(values, name, table.spelling, list(map(str, others)))
        elif table.spelling.form(name) == "text":
            columns[place] = type_values(values.tolist(), name, table.spelling)
        else:
            columns[place] = values
    return [columns[place] for place in places]


def is_typed_by_values(table: RawTable, place: int) -> bool:
    return _holds_lists(table, place) or _value_expression(table, place).endswith("VARCHAR")


def deciding_values(table: RawTable, places: list[int]) -> list[Sequence[object]]:
    """For each column, a few values that decide its type as all of these rows would."""
    found: dict[int, Sequence[object]] = {
        place: [vectors[0]] for place in places if (vectors := _vectors(table, place)) is not None
    }
    for place, values in _values(table, [p for p in places if p not in found]).items():
        found[place] = (
            deciding_lists(values.tolist())
            if _holds_lists(table, place)
            else deciding_texts(values, table.spelling)
        )
    return [found[place] for place in places]


def unmasked(values: np.ndarray) -> np.ndarray:
    """DuckDB masks NULLs. They become None in text and NaN in numbers."""
    if not np.ma.is_masked(values):
        return np.ma.getdata(values)
    data = np.ma.getdata(values).copy()
    data[np.ma.getmask(values)] = None if data.dtype == object else np.nan
    return data


def _holds_lists(table: RawTable, place: int) -> bool:
    return table.types[place].endswith("]") or table.types[place].startswith("MAP(")


def _values(table: RawTable, places: list[int]) -> dict[int, np.ndarray]:
    selected = ", ".join(f"{_value_expression(table, place)} AS v{place}" for place in places)
    arrays = table.database.arrays(f"SELECT {selected} FROM data") if places else []
    return dict(zip(places, map(unmasked, arrays), strict=True))


def _vectors(table: RawTable, place: int) -> np.ndarray | None:
    """Lists of floats that all have one length, without a Python object for each."""
    form = table.spelling.form(table.names[place])
    if not _VECTOR_TYPE.fullmatch(table.types[place]) or form == "tokens":
        return None
    lengths = table.database.run(f"SELECT DISTINCT len(c{place}) FROM data LIMIT 2").fetchall()
    if len(lengths) != 1 or not lengths[0][0]:
        return None
    (values,) = table.database.arrays(f"SELECT unnest(c{place}) FROM data")
    with np.errstate(over="ignore"):
        return unmasked(values).astype(np.float32, copy=False).reshape(-1, lengths[0][0])


def _value_expression(table: RawTable, place: int) -> str:
    sql_type = table.types[place]
    if sql_type == "FLOAT" or _holds_lists(table, place):
        return f"c{place}"
    if sql_type.startswith(("DATE", "TIMESTAMP")):
        return f"epoch(c{place})::DOUBLE"
    return f"c{place}::DOUBLE" if _NUMERIC_TYPE.fullmatch(sql_type) else f"c{place}::VARCHAR"
