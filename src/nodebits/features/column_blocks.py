"""Encoders for each type of column. Each keeps plain arrays, so that it saves without pickle."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodebits.errors import InputError
from nodebits.features.projection import MAX_SPARSE_COLUMNS
from nodebits.features.words import category, words
from nodebits.graph.ids import object_array
from nodebits.graph.table import Column, Table, Tokens, is_number, is_text
from nodebits.runtime.saved_forms import saved_as

_QUANTILES = 256
_HARMONICS = np.arange(1, 5, dtype=np.float32)
_CLIP = 8  # standard deviations


def _numbers(table: Table, name: str) -> np.ndarray:
    column = table[name]
    if is_number(column):
        return column
    example = f", such as {next(filter(None, column), '')!r}" if is_text(column) else ""
    raise InputError(
        f"Column {name!r} held numbers when the model was fitted, not values{example}."
    )


def _scalars(table: Table, name: str) -> list[Any]:
    column = table[name]
    if is_number(column) or is_text(column):
        return column.tolist()
    raise InputError(f"Column {name!r} held text when the model was fitted, not lists.")


def _is_empty(column: Column) -> bool:
    return isinstance(column, np.ndarray) and is_number(column) and bool(np.isnan(column).all())


@saved_as("number_column", "names values ranks centre")
@dataclass
class NumberBlock:
    """One number, as cosines of its rank: near values get near vectors at any scale or skew."""

    names: list[str]
    values: np.ndarray
    ranks: np.ndarray
    centre: np.ndarray
    role = "number"

    @classmethod
    def fit(cls, sample: Table, name: str) -> "NumberBlock":
        from sklearn.preprocessing import QuantileTransformer

        column = sample[name][~np.isnan(sample[name]), None].astype(np.float64)
        fitted = QuantileTransformer(n_quantiles=min(_QUANTILES, len(column)), subsample=None)
        values = np.unique(fitted.fit(column).quantiles_)
        # Tied values share the middle of their ranks.
        ordered = np.sort(column[:, 0])
        ranks = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
        return cls._centred(name, values, ranks / (2 * len(ordered)), ordered)

    @classmethod
    def fit_linear(cls, sample: Table, name: str) -> "NumberBlock":
        """By place in the range and not by rank, which would lump a thin top together."""
        column = sample[name]
        return cls._centred(
            name, np.array([column.min(), column.max() + 1e-6]), np.array([0.0, 1.0]), column
        )

    @classmethod
    def _centred(
        cls, name: str, values: np.ndarray, ranks: np.ndarray, column: np.ndarray
    ) -> "NumberBlock":
        block = cls([name], values, ranks, np.zeros(len(_HARMONICS), np.float32))
        block.centre = block.encode(Table({name: column})).mean(axis=0)
        return block

    def encode(self, table: Table) -> np.ndarray:
        ranks = np.interp(_numbers(table, self.names[0]), self.values, self.ranks).astype(
            np.float32
        )
        waves = np.cos(np.float32(np.pi) * ranks[:, None] * _HARMONICS) / _HARMONICS
        return np.nan_to_num(waves - self.centre)


@saved_as("vector_column", "names width means spreads")
@dataclass
class VectorBlock:
    """A column of vectors, or many number columns that act as one. Empty cells stay NaN."""

    names: list[str]
    width: int
    means: np.ndarray | None = None
    """With ``spreads``, set where the columns have units of their own and are standardised."""
    spreads: np.ndarray | None = None
    role = "vector"

    @classmethod
    def fit(cls, sample: Table, names: list[str]) -> "VectorBlock":
        from sklearn.preprocessing import StandardScaler

        block = cls(names, Table({name: sample[name] for name in names}).shape[1])
        values = block._stack(sample)
        counts = np.nanmin(values) >= 0 and 2 * np.count_nonzero(values) < values.size
        if len(names) > 1 and not counts:
            scaler = StandardScaler().fit(values)
            block.means, block.spreads = scaler.mean_, scaler.scale_
        return block

    def _stack(self, table: Table) -> np.ndarray:
        if len(self.names) > 1:
            return np.stack([_numbers(table, name) for name in self.names]).T
        column = table[self.names[0]]
        if _is_empty(column):
            return np.full((len(column), self.width), np.nan)
        if isinstance(column, Tokens) or column.shape[1:] != (self.width,):
            raise InputError(f"Column {self.names[0]!r} must hold vectors of {self.width} numbers.")
        return column

    def encode(self, table: Table) -> np.ndarray:
        values = self._stack(table)
        if self.means is not None:
            values = ((values - self.means) / self.spreads).clip(-_CLIP, _CLIP)
        return np.ascontiguousarray(values, np.float32)


@saved_as("category_column", "names categories")
@dataclass
class CategoryBlock:
    """One-hot. An empty cell or an unseen category is all zeros."""

    names: list[str]
    categories: np.ndarray
    role = "category"

    @classmethod
    def fit(cls, sample: Table, name: str, least: int) -> "CategoryBlock":
        values, counts = np.unique(_categories(sample, name), return_counts=True)
        return cls([name], values[(values != "") & (counts >= least)])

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
@dataclass
class TextBlock:
    """Word counts. Unseen words are left out."""

    names: list[str]
    vocabulary: np.ndarray
    role = "text"

    @classmethod
    def fit(cls, sample: Table, name: str, least: int) -> "TextBlock":
        from sklearn.feature_extraction.text import CountVectorizer

        counter = CountVectorizer(analyzer=words, min_df=least, max_features=MAX_SPARSE_COLUMNS)
        try:
            return cls([name], counter.fit(_scalars(sample, name)).get_feature_names_out())
        except ValueError:  # no word is common enough
            return cls([name], object_array([]))

    def encode(self, table: Table) -> sp.csr_array:
        from sklearn.feature_extraction.text import CountVectorizer

        counter = CountVectorizer(analyzer=words, vocabulary=self.vocabulary, dtype=np.float32)
        return sp.csr_array(counter.transform(_scalars(table, self.names[0])))


@saved_as("list_column", "names vocabulary")
@dataclass
class TokenBlock:
    """Feature lists, matched to the fitted vocabulary by id."""

    names: list[str]
    vocabulary: np.ndarray
    role = "feature list"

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


Block = NumberBlock | VectorBlock | CategoryBlock | TextBlock | TokenBlock
