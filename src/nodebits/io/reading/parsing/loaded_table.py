"""Takes columns out of a table. A table that fits in memory is the one chunk of itself."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.ids import as_ids, is_integer_sql, join_ids, sorted_ids
from nodebits.graph.table import Column, Table, Tokens, is_text
from nodebits.io.reading.parsing import cells
from nodebits.io.reading.parsing.chunks import Chunks, OneChunk, in_chunks
from nodebits.io.reading.parsing.raw_table import RawTable
from nodebits.io.reading.parsing.values import type_values
from nodebits.runtime.runner import Runner
from nodebits.runtime.shards import gather_shards, map_shards

_INTEGER_TYPE = re.compile(r"U?(TINY|SMALL)INT|U?INTEGER|BIGINT")
# Ways to write a whole number: 2, 2.0, R's 1e+05 and NumPy's 2.000000000000000000e+00.
_IS_WHOLE = r"""CASE WHEN regexp_full_match(trim({0}::VARCHAR), '-?\d(\.\d+)?e\+\d\d')
    THEN {0}::VARCHAR::DOUBLE % 1 = 0 AND abs({0}::VARCHAR::DOUBLE) < 2 ** 53
    ELSE regexp_full_match(trim({0}::VARCHAR), '(0|-?[1-9]\d{{0,17}})(\.0+)?') END"""
_AS_WHOLE = """(CASE WHEN contains({0}::VARCHAR, 'e') THEN {0}::VARCHAR::DOUBLE::BIGINT
    ELSE split_part({0}::VARCHAR, '.', 1)::BIGINT END)"""
_IS_NO_DECIMAL = r"NOT regexp_full_match(trim({0}::VARCHAR), '-?\d+\.0+')"


def load_table(
    table: RawTable, wanted: list[int], texts: list[int], runner: Runner | None, row_bytes: int = 0
) -> "LoadedTable":
    """The table, ready to give the ``wanted`` columns. Those in ``texts`` are never retyped.

    With a runner the columns are sharded, for rows that take ``row_bytes`` or more later on.
    """
    if runner is None:
        table.load(wanted, texts)
        return LoadedTable(table, OneChunk(table))
    return LoadedTable(table, in_chunks(table, wanted, texts, runner, row_bytes))


@dataclass
class LoadedTable:
    raw: RawTable
    chunks: Chunks

    def columns(self, places: list[int]) -> list[Column]:
        """Typed columns. Every chunk gives a column the type that all its rows call for."""
        if not places:
            return []
        unsure = [
            p for p in places if self.chunks.is_split and cells.is_typed_by_values(self.raw, p)
        ]
        deciding: dict[int, list[object]] = {place: [] for place in unsure}
        for found in (
            self.chunks.gather(partial(cells.deciding_values, places=unsure)) if unsure else ()
        ):
            for place, values in zip(unsure, found, strict=True):
                deciding[place] += values
        typed = self.chunks.select(_typed, places, deciding).columns.values()
        for place, values in deciding.items():  # the chunks' own findings stay where they ran
            type_values(values, self.raw.names[place], self.raw.spelling)
        return [
            self._unified(column, place) if place in deciding else column
            for place, column in zip(places, typed, strict=True)
        ]

    def _unified(self, column: Column, place: int) -> Column:
        """Check that the chunks agree on a column's type, and give tokens one vocabulary."""
        empties = gather_shards(lambda shard: shard[:0], column)
        if all(isinstance(empty, Tokens) for empty in empties):
            vocabulary = sorted_ids(join_ids([empty.vocabulary for empty in empties]))
            return map_shards(partial(Tokens.in_vocabulary, vocabulary=vocabulary), column)
        if len({(type(empty), is_text(empty), empty.shape[1:]) for empty in empties}) > 1:
            raise InputError(
                f"{self.raw.where}: column {self.raw.names[place]!r} holds values of one type in "
                "some rows and of another in others. Give it one type, or leave it out with "
                "--exclude."
            )
        return column

    def id_expressions(self, places: list[int], trimmed: bool = True) -> list[str]:
        """SQL for columns of ids: integers if all are written as such, else text, NULL if blank.

        In a column of whole numbers 2.0 is 2, as pandas writes it once the column has had a gap.
        """
        unsure = [place for place in places if not _INTEGER_TYPE.fullmatch(self.raw.types[place])]
        if not unsure or all(self.chunks.survey(partial(_holds_only_integers, unsure))):
            return [f"c{place}::BIGINT" for place in places]
        whole = [] if self.raw.exact_ids else [p for p in unsure if self._all(p, _IS_WHOLE)]
        if whole == unsure:
            return [_AS_WHOLE.format(f"c{p}") if p in whole else f"c{p}::BIGINT" for p in places]
        # The 2.0 of one end stays as it is if the other end has such ids among its texts.
        if whole and not all(self._all(p, _IS_NO_DECIMAL) for p in unsure if p not in whole):
            whole = []
        return [
            f"{_AS_WHOLE.format(f'c{p}')}::VARCHAR"
            if p in whole
            else self._text_expression(p, trimmed)
            for p in places
        ]

    def _all(self, place: int, test: str) -> bool:
        return all(self.chunks.survey(partial(_all_pass, test.format(f"c{place}"))))

    def _text_expression(self, place: int, trimmed: bool = True) -> str:
        text = f"c{place}::VARCHAR"
        if self.raw.types[place] in ("DOUBLE", "FLOAT"):
            return f"nullif(regexp_replace({text}, '\\.0$', ''), 'nan')"
        return f"nullif(trim({text}), '')" if trimmed else text

    def as_written(self, place: int) -> np.ndarray:
        """A whole column: integers if every cell is one, else text, with None where it is blank."""
        arrays = self.raw.database.arrays
        (expression,) = self.id_expressions([place])
        (values,) = arrays(f"SELECT {expression} FROM data")
        if np.ma.is_masked(values) and values.dtype != object:
            (values,) = arrays(f"SELECT {expression}::VARCHAR FROM data")
        return cells.unmasked(values)

    def ids(self, place: int) -> np.ndarray:
        ids = self.as_written(place)
        if ids.dtype == object and len(blank := np.flatnonzero(ids == np.array(None))):
            raise InputError(
                f"{self.raw.where}: row {blank[0] + 1:,} has no id in column "
                f"{self.raw.names[place]!r}."
            )
        return as_ids(ids)


def _typed(table: RawTable, places: list[int], deciding: Mapping[int, Sequence[object]]) -> Table:
    columns = cells.typed_columns(table, places, deciding)
    return Table(dict(zip(map(str, places), columns, strict=True)))


def _holds_only_integers(places: list[int], table: RawTable) -> bool:
    if any(table.types[place] != "VARCHAR" for place in places):
        return False
    return _all_pass(" AND ".join(is_integer_sql(f"c{place}") for place in places), table)


def _all_pass(test: str, table: RawTable) -> bool:
    return not table.database.run(f"SELECT 1 FROM data WHERE NOT ({test}) LIMIT 1").fetchall()
