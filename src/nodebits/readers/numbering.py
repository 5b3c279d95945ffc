"""Replaces the ids at the ends of edges by their places in the sorted list of all ids."""

import itertools
from functools import partial

import numpy as np

from nodebits.errors import InputError
from nodebits.ids import as_ids
from nodebits.kernels.blocks import map_rows
from nodebits.kernels.lookup import build_table, look_up
from nodebits.readers.parts import EdgeList
from nodebits.readers.tables import Database


def number_ends(database: Database, where: str, more_ids: str = "") -> EdgeList:
    """Number the view ``ends(a, b)`` in the order of its rows.

    Looking up each end's hash is several times quicker than a join, which also loses the order.
    It is exact, because the distinct ids' hashes are checked to be distinct.
    """
    is_text = database.run("DESCRIBE ends").fetchall()[0][1] == "VARCHAR"
    tidy = "nullif(trim({}), '')" if is_text else "{}"
    every_id = f"SELECT a AS id FROM ends UNION ALL SELECT b FROM ends {more_ids}"
    database.run(f"CREATE TABLE ids AS SELECT DISTINCT id FROM ({every_id})")
    for salt in itertools.count():
        hashed = f"hash({{}} || '{salt}')" if salt else "hash({})"
        ids, hashes = database.arrays(
            f"SELECT {tidy.format('id')}, {hashed.format('id')} FROM ids ORDER BY 1"
        )
        if np.ma.is_masked(ids):
            raise _missing_end(database, where, tidy)
        first = np.concatenate([[True], ids[1:] != ids[:-1]])[: len(ids)]  # trimming can join ids
        table = np.full((2 << len(ids).bit_length(), 2), -1)
        if build_table(hashes.view(np.int64), np.cumsum(first) - 1, table):
            break
    database.run("DROP TABLE ids")
    ends = []
    for end in "ab":
        (hashes,) = database.arrays(f"SELECT {hashed.format(end)} FROM ends")
        ends.append(map_rows(partial(look_up, table), hashes.view(np.int64), size=2**16))
    return EdgeList(where, as_ids(ids[first]), ends[0], ends[1])


def _missing_end(database: Database, where: str, tidy: str) -> InputError:
    numbered = (
        f"SELECT row_number() OVER (), {tidy.format('a')} AS a, {tidy.format('b')} AS b FROM ends"
    )
    row, *ends = database.run(
        f"FROM ({numbered}) WHERE a IS NULL OR b IS NULL LIMIT 1"
    ).fetchone() or (0,)
    found = next((f" beside {end!r}" for end in ends if end is not None), "")
    return InputError(f"{where}: row {row:,} lacks an end{found}. Complete or remove the row.")
