"""Decides which encoder each column of a node table gets, and which columns say nothing."""

import re

import numpy as np

from nodebits.features.column_blocks import (
    Block,
    CategoryBlock,
    NumberBlock,
    TextBlock,
    TokenBlock,
    VectorBlock,
)
from nodebits.features.words import is_phrase, words
from nodebits.graph.table import Table, Tokens, column_key, is_number
from nodebits.runtime.shards import gather_rows

MANY_NUMBERS = 24  # more number columns than this are taken as one vector
_SMALL_TABLE = 100  # below this many rows, a word or category seen once still counts
_SHORTEST_ROW_NUMBER = 8
_FEW_CATEGORIES = 20
_KEY_NAME = re.compile(r"(^|_)(id|uuid|guid|key|index|idx|row|rowid)(:\w+)?$|^unnamed|^#$")


def choose_blocks(table: Table, sample: Table) -> tuple[list[Block], dict[str, str]]:
    """The blocks fitted to ``sample``, and the reason for each column that is left out."""
    blocks: list[Block] = []
    numbers: list[str] = []
    unused: dict[str, str] = {}
    least = 1 if sample.shape[0] < _SMALL_TABLE else 2
    for name in sorted(sample.columns, key=column_key):
        column = sample.columns[name]
        if isinstance(column, Tokens):
            if column.counts.nnz:
                blocks.append(TokenBlock([name], column.vocabulary))
            continue
        if column.ndim == 2:
            if not np.isnan(column).all():
                blocks.append(VectorBlock.fit(sample, [name]))
            continue
        filled = column[column == column] if is_number(column) else column[column != np.array(None)]
        distinct = len(np.unique(filled)) if is_number(column) else len(set(filled))
        named_as_key = _KEY_NAME.search(column_key(re.sub("(?<=[a-z])(?=I[dD])", "_", name)))
        if distinct < 2:
            unused[name] = "empty or constant"
        elif named_as_key and distinct > 0.9 * len(filled) and _could_be_keys(filled):
            unused[name] = "unique key"
        elif is_number(column) and distinct == len(column) and _is_row_number(table[name], column):
            unused[name] = "row number"
        elif is_number(column) and not (
            name.lower().endswith("id") and named_as_key and _could_be_keys(filled)
        ):
            numbers.append(name)
        elif not is_number(column) and _is_free_text(filled, distinct):
            text = TextBlock.fit(sample, name, least)
            if len(text.vocabulary):
                blocks.append(text)
            else:
                unused[name] = "no repeated word"
        elif distinct > 0.95 * len(filled):
            unused[name] = "unique key"
        else:
            blocks.append(CategoryBlock.fit(sample, name, least))
    if len(numbers) > MANY_NUMBERS:
        return [*blocks, VectorBlock.fit(sample, numbers)], unused
    return blocks + [NumberBlock.fit(sample, name) for name in numbers], unused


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
