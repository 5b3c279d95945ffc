"""Decides which encoder each column of a node table gets, and which columns say nothing."""

import re

import numpy as np

from nodebits.features.column_blocks import (
    Block,
    CategoryBlock,
    TextBlock,
    TokenBlock,
    VectorBlock,
)
from nodebits.features.projection import FEWEST_FOR_A_MEAN, FEWEST_HOLDERS, is_mostly_zero
from nodebits.features.rank_block import RankBlock, rank_knots
from nodebits.features.words import is_phrase, words
from nodebits.graph.table import Table, Tokens, column_key, is_number
from nodebits.runtime.shards import gather_rows

_MANY_COUNTS = 64  # more columns of counts than this are a bag of words
_TOO_RARE = "no value that several nodes share"
_SHORTEST_ROW_NUMBER = 8
_FEW_CATEGORIES = 20
_KEY_NAME = re.compile(r"(^|_)(id|uuid|guid|key|index|idx|row|rowid)(:\w+)?$|^unnamed|^#$")


def choose_blocks(table: Table, sample: Table, ranked: bool) -> tuple[list[Block], dict[str, str]]:
    """The blocks fitted to ``sample``, and the reason for each column that is left out.

    With ``ranked``, the entries of dense vectors become ranks, as number columns always do.
    """
    blocks: list[Block] = []
    numbers: list[str] = []
    unused: dict[str, str] = {}
    for name in sorted(sample.columns, key=column_key):
        column = sample.columns[name]
        if isinstance(column, Tokens):
            tokens = TokenBlock.fit(sample, name)
            choice: Block | str | None = tokens if tokens.width else _TOO_RARE
        elif column.ndim == 2:
            choice = _choose_for_vectors(sample, name, ranked)
        else:
            choice = _choose_for_values(table, sample, name)
        if choice is None:
            numbers.append(name)
        elif isinstance(choice, str):
            unused[name] = choice
        else:
            blocks.append(choice)
    counts = [name for name in numbers if _are_counts(sample[name])]
    if len(counts) > _MANY_COUNTS:
        blocks.append(VectorBlock(counts, len(counts)))
        numbers = sorted(set(numbers) - set(counts), key=column_key)
    if numbers:
        blocks.append(RankBlock.fit(sample, numbers))
    return blocks, unused


def _choose_for_vectors(sample: Table, name: str, ranked: bool) -> Block | str:
    filled = sample[name][np.nan_to_num(sample[name]).any(axis=1)]
    if len(filled) < FEWEST_FOR_A_MEAN:
        return _TOO_RARE
    if ranked and not is_mostly_zero(filled):
        return RankBlock.fit(sample, [name])
    return VectorBlock([name], filled.shape[1])


def _choose_for_values(table: Table, sample: Table, name: str) -> Block | str | None:
    """A block, the reason for having none, or None for a number."""
    column = sample[name]
    filled = column[column == column] if is_number(column) else column[column != np.array(None)]
    distinct = len(np.unique(filled)) if is_number(column) else len(set(filled))
    named_as_key = _KEY_NAME.search(column_key(re.sub("(?<=[a-z])(?=I[dD])", "_", name)))
    if distinct == 1 and len(filled) >= FEWEST_HOLDERS and len(filled) < len(column):
        return CategoryBlock.fit(sample, name)
    if distinct < 2:
        return "empty or constant"
    if named_as_key and distinct > 0.9 * len(filled) and _could_be_keys(filled):
        return "unique key"
    if is_number(column):
        if distinct == len(column) and _is_row_number(table[name], column):
            return "row number"
        if not (name.lower().endswith("id") and named_as_key and _could_be_keys(filled)):
            varies = distinct >= 8 or len(rank_knots(np.sort(filled))[0]) > 1
            return None if varies else "too few values"
    elif _is_free_text(filled, distinct):
        text = TextBlock.fit(sample, name)
        return text if text.width else "no repeated word"
    if distinct > 0.95 * len(filled):
        return "unique key"
    categories = CategoryBlock.fit(sample, name)
    return categories if categories.width else _TOO_RARE


def _are_counts(column: np.ndarray) -> bool:
    """Whether a column is mostly zeros, or nothing but zeros and ones."""
    filled = column[(column != 0) & (column == column)]
    return bool(np.all(filled > 0) and (2 * len(filled) < len(column) or np.all(filled == 1)))


def _could_be_keys(values: np.ndarray) -> bool:
    return values.dtype == object or bool(np.all(values == np.rint(values)))


def _is_row_number(column: np.ndarray, sample: np.ndarray) -> bool:
    if len(column) < _SHORTEST_ROW_NUMBER or not _could_be_keys(sample):
        return False
    column = gather_rows(column)
    low, high = np.nanmin(column), np.nanmax(column)
    return low in (0, 1) and high - low == len(column) - 1 and _could_be_keys(column)


def _is_free_text(values: np.ndarray, distinct: int) -> bool:
    if distinct <= _FEW_CATEGORIES and 2 * distinct <= len(values):
        return False
    head = values[:: max(len(values) // 1000, 1)]
    return bool(np.mean([len(words(text)) if is_phrase(text) else 1 for text in head]) >= 1.5)
