"""Replaces the ids at the ends of edges by their places in the sorted list of all ids."""

import itertools
from functools import partial

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.ids import as_ids, sorted_ids
from nodebits.graph.table import Table
from nodebits.io.reading.inference.parts import EdgeList, ids_in_use, renumbered
from nodebits.io.reading.parsing.loaded_table import LoadedTable
from nodebits.io.reading.parsing.raw_table import RawTable
from nodebits.kernels.lookup import build_table, look_up
from nodebits.runtime.blocks import map_rows

_IDS_PER_EDGE = 2  # integer ids in a range this short are their own places


def number_ends(table: LoadedTable, ends: str) -> EdgeList:
    """Number the columns a and b of the query ``ends``, in the order of its rows."""
    is_text = table.raw.database.run(f"DESCRIBE {ends}").fetchall()[0][1] == "VARCHAR"
    if not is_text and (edges := _number_range(table, ends)) is not None:
        return edges
    # Looking up each end's hash is several times quicker than a join, which also loses the order.
    # It is exact, because different ids' hashes are checked to differ.
    tidy = "nullif(trim({}), '')" if is_text else "{}"
    for salt in itertools.count():
        hashed = f"hash({{}} || '{salt}')" if salt else "hash({})"
        found = table.chunks.survey(partial(_distinct_ids, ends, tidy, hashed))
        ids, hashes = (np.concatenate(parts) for parts in zip(*found, strict=True))
        del found
        order = np.argsort(ids, kind="stable")
        ids = ids[order]
        first = np.concatenate([[True], ids[1:] != ids[:-1]])[: len(ids)]
        hashes, distinct = hashes[order].view(np.int64), np.cumsum(first) - 1
        entries = len(sorted_ids(hashes))
        places = np.full((1 << (entries * 3 // 2).bit_length(), 2), -1)
        if build_table(hashes, distinct, places):
            break
    numbered = table.chunks.select(partial(_look_up_ends, ends, hashed), places)
    return EdgeList(table.raw.where, as_ids(ids[first]), numbered["a"], numbered["b"])


def _number_range(table: LoadedTable, ends: str) -> EdgeList | None:
    counts, gaps, lows, highs = zip(*table.chunks.survey(partial(_extremes, ends)), strict=True)
    if not all(counts) or any(gaps):
        return None
    low, size = min(lows), max(highs) - min(lows) + 1
    if size > min(_IDS_PER_EDGE * sum(counts), 2**31 - 1):
        return None
    offsets = list(table.chunks.select(partial(_offsets, ends, low)).columns.values())
    used = ids_in_use(size, *offsets)
    sources, targets = (renumbered(used, end) for end in offsets)
    return EdgeList(table.raw.where, np.flatnonzero(used) + low, sources, targets)


def _extremes(ends: str, table: RawTable) -> tuple[int, ...]:
    """The number of rows, of missing ends, and the lowest and the highest id."""
    extremes = "least(min(a), min(b)), greatest(max(a), max(b))"
    query = f"SELECT count(*), 2 * count(*) - count(a) - count(b), {extremes} FROM ({ends})"
    return table.database.run(query).fetchall()[0]


def _offsets(ends: str, low: int, table: RawTable) -> Table:
    query = f"SELECT (a - ({low}))::INTEGER, (b - ({low}))::INTEGER FROM ({ends})"
    return Table(dict(zip("ab", table.database.arrays(query), strict=True)))


def _distinct_ids(ends: str, tidy: str, hashed: str, table: RawTable) -> list[np.ndarray]:
    """The ids, ascending, and their hashes. An id occurs once for each way that it is padded."""
    every_id = f"SELECT a AS id FROM ({ends}) UNION ALL SELECT b FROM ({ends})"
    ids, hashes = table.database.arrays(
        f"SELECT {tidy.format('id')}, {hashed.format('id')} "
        f"FROM (SELECT DISTINCT id FROM ({every_id})) ORDER BY 1"
    )
    if np.ma.is_masked(ids):
        raise _missing_end(table, ends, tidy)
    return [np.ma.getdata(ids), hashes]


def _look_up_ends(ends: str, hashed: str, table: RawTable, places: np.ndarray) -> Table:
    columns = {}
    for end in "ab":
        (hashes,) = table.database.arrays(f"SELECT {hashed.format(end)} FROM ({ends})")
        columns[end] = map_rows(partial(look_up, places), hashes.view(np.int64), size=2**16)
    return Table(columns)


def _missing_end(table: RawTable, ends: str, tidy: str) -> InputError:
    numbered = f"SELECT row_number() OVER (), {tidy.format('a')} AS a, {tidy.format('b')} AS b"
    query = f"FROM ({numbered} FROM ({ends})) WHERE a IS NULL OR b IS NULL LIMIT 1"
    row, *given = table.database.run(query).fetchall()[0]
    found = next((f" beside {end!r:.80}" for end in given if end is not None), "")
    return InputError(
        f"{table.where}: row {row + table.spelling.first_row - 1:,} lacks an end{found}. "
        "Complete or remove the row."
    )
