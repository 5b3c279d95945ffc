"""Encoders for each type of column. Each keeps plain arrays, so that it saves without pickle."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import scipy.sparse as sp

from nodebits.errors import InputError
from nodebits.features.projection import FEWEST_HOLDERS, MAX_SPARSE_COLUMNS
from nodebits.features.words import category, words
from nodebits.graph.ids import object_array
from nodebits.graph.table import Column, Table, Tokens, is_number, is_text
from nodebits.runtime.aliases import Matrix
from nodebits.runtime.saved_forms import saved_as

_HARMONICS = np.arange(1, 5, dtype=np.float32)
_CLIP = 8  # standard deviations


class Block(ABC):
    """Encodes one or more of a table's columns."""

    names: list[str]
    role: ClassVar[str]

    @abstractmethod
    def encode(self, table: Table) -> Matrix: ...


def _numbers(table: Table, name: str) -> np.ndarray:
    column = table[name]
    if is_number(column):
        return column
    example = f", such as {next(filter(None, column), '')!r}" if is_text(column) else ""
    raise InputError(
        f"Column {name!r} held numbers when the model was fitted, not values{example}."
    )


def _scalars(table: Table, name: str) -> list[str | float | None]:
    column = table[name]
    if is_number(column) or is_text(column):
        return column.tolist()
    raise InputError(f"Column {name!r} held text when the model was fitted, not lists.")


def _is_empty(column: Column) -> bool:
    return isinstance(column, np.ndarray) and is_number(column) and bool(np.isnan(column).all())


def stack_numbers(table: Table, names: list[str], width: int) -> np.ndarray:
    """(rows, width), from as many number columns or from one column of vectors."""
    if len(names) > 1 or (width == 1 and is_number(table[names[0]])):
        return np.stack([_numbers(table, name) for name in names]).T
    column = table[names[0]]
    if _is_empty(column):
        return np.full((len(column), width), np.nan)
    if width == 1 and is_text(column):
        _numbers(table, names[0])
    if isinstance(column, Tokens) or column.shape[1:] != (width,):
        raise InputError(f"Column {names[0]!r} must hold vectors of {width} numbers.")
    return column


@saved_as("number_column", "names values ranks centre")
@dataclass(frozen=True)
class NumberBlock(Block):
    """One number as cosines of its rank, in models of format 1. RankBlock has taken its place."""

    names: list[str]
    values: np.ndarray
    ranks: np.ndarray
    centre: np.ndarray
    role = "number"

    def encode(self, table: Table) -> np.ndarray:
        ranks = np.interp(_numbers(table, self.names[0]), self.values, self.ranks).astype(
            np.float32
        )
        waves = np.cos(np.float32(np.pi) * ranks[:, None] * _HARMONICS) / _HARMONICS
        return np.nan_to_num(waves - self.centre)


@saved_as("vector_column", "names width means spreads")
@dataclass(frozen=True)
class VectorBlock(Block):
    """A column of vectors, or many columns of counts that act as one. Empty cells stay NaN."""

    names: list[str]
    width: int
    means: np.ndarray | None = None
    """With ``spreads``, set where a model of format 1 standardised number columns."""
    spreads: np.ndarray | None = None
    role = "vector"

    def encode(self, table: Table) -> np.ndarray:
        values = stack_numbers(table, self.names, self.width)
        if self.means is not None:
            values = ((values - self.means) / self.spreads).clip(-_CLIP, _CLIP)
        return np.ascontiguousarray(values, np.float32)


@saved_as("category_column", "names categories")
@dataclass(frozen=True)
class CategoryBlock(Block):
    """One-hot. An unseen category is all zeros, and so is an empty cell unless "" is listed."""

    names: list[str]
    categories: np.ndarray
    role = "category"

    @classmethod
    def fit(cls, sample: Table, name: str) -> Self:
        values, counts = np.unique(_categories(sample, name), return_counts=True)
        is_mark = len(values) == 2 and values[0] == ""  # beside a lone "yes", a blank means no
        return cls([name], values[((values != "") | is_mark) & (counts >= FEWEST_HOLDERS)])

    @property
    def width(self) -> int:
        return len(self.categories)

    def encode(self, table: Table) -> sp.csr_array:
        from sklearn.preprocessing import OneHotEncoder

        values = _categories(table, self.names[0])[:, None]
        encoder = OneHotEncoder(
            categories=[self.categories], handle_unknown="ignore", dtype=np.float32
        )
        return sp.csr_array(encoder.fit(values[:1]).transform(values))


def _categories(table: Table, name: str) -> np.ndarray:
    values = _scalars(table, name)
    spelling = {value: category(value) for value in set(values)}
    return object_array(map(spelling.__getitem__, values))


@saved_as("text_column", "names vocabulary")
@dataclass(frozen=True)
class TextBlock(Block):
    """Word counts. Unseen words are left out."""

    names: list[str]
    vocabulary: np.ndarray
    role = "text"

    @classmethod
    def fit(cls, sample: Table, name: str) -> Self:
        from sklearn.feature_extraction.text import CountVectorizer

        counter = CountVectorizer(
            analyzer=words, min_df=FEWEST_HOLDERS, max_features=MAX_SPARSE_COLUMNS
        )
        try:
            return cls([name], counter.fit(_scalars(sample, name)).get_feature_names_out())
        except ValueError:  # no word is common enough
            return cls([name], object_array([]))

    @property
    def width(self) -> int:
        return len(self.vocabulary)

    def encode(self, table: Table) -> sp.csr_array:
        from sklearn.feature_extraction.text import CountVectorizer

        counter = CountVectorizer(analyzer=words, vocabulary=self.vocabulary, dtype=np.float32)
        return sp.csr_array(counter.transform(_scalars(table, self.names[0])))


@saved_as("list_column", "names vocabulary")
@dataclass(frozen=True)
class TokenBlock(Block):
    """Feature lists, matched to the fitted vocabulary by id."""

    names: list[str]
    vocabulary: np.ndarray
    role = "feature list"

    @classmethod
    def fit(cls, sample: Table, name: str) -> Self:
        column = sample[name]
        tokens, holders = np.unique(column.counts.indices, return_counts=True)
        return cls([name], column.vocabulary[tokens[holders >= FEWEST_HOLDERS]])

    @property
    def width(self) -> int:
        return len(self.vocabulary)

    def encode(self, table: Table) -> sp.csr_array:
        column = table[self.names[0]]
        shape = (column.shape[0], len(self.vocabulary))
        if _is_empty(column):
            return sp.csr_array(shape, dtype=np.float32)
        if not isinstance(column, Tokens):
            raise InputError(
                f"Column {self.names[0]!r} held feature lists when the model was fitted."
            )
        return column.in_vocabulary(self.vocabulary).counts
