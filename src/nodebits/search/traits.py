"""The words and values that an encoder took from the nodes' columns, from rarest to commonest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from nodebits.collection.kept_columns import ATTRIBUTE
from nodebits.collection.nodes import Collection
from nodebits.features.column_blocks import Block, CategoryBlock, TextBlock
from nodebits.features.words import category
from nodebits.graph.ids import as_text, distinct_values, object_array
from nodebits.graph.table import Table, is_number

_SAMPLE_ROWS = 2**14  # rarity is judged on so many evenly spaced nodes
_RANGES = 20  # two numbers count as shared if they lie in the same twentieth of their column
_COMMONEST_VALUE = 0.5
_COMMONEST_WORD = 0.03  # which leaves out "the" and "with", in any language
_MOST_TAGS = 200  # a column with so few words is a list of tags, and they count as values do


@dataclass(frozen=True)
class Reading:
    """How one column becomes traits."""

    name: str
    texts: Sequence[str]
    encode: Callable[[np.ndarray], sp.csr_array]
    """From the column's values to a matrix with a column for each of the texts."""
    commonest: float
    """A trait of a larger share of the nodes tells nothing."""


@dataclass(frozen=True)
class Traits:
    """Numbered from the rarest, so that the first that two nodes share are the most telling."""

    nodes: Collection
    readings: list[Reading]
    texts: np.ndarray
    numbering: sp.csr_array
    """From the readings' columns, side by side, to the traits that are kept."""

    @classmethod
    def words(cls, nodes: Collection, blocks: Sequence[Block]) -> "Traits":
        kept = nodes.names_after(ATTRIBUTE)
        texts = [b for b in blocks if isinstance(b, TextBlock) and b.names[0] in kept]
        return cls._of(nodes, [_word_reading(block) for block in texts])

    @classmethod
    def values(cls, nodes: Collection, blocks: Sequence[Block]) -> "Traits":
        kept, rows = nodes.names_after(ATTRIBUTE), _sample(nodes)
        readings = []
        for block in blocks:
            for name in (name for name in block.names if name in kept):
                values = nodes.values(ATTRIBUTE + name)[rows]
                if isinstance(block, CategoryBlock):
                    readings.append(_category_reading(block, values))
                elif is_number(values) and not isinstance(block, TextBlock):
                    readings.append(number_reading(name, values))
        return cls._of(nodes, readings)

    @classmethod
    def _of(cls, nodes: Collection, readings: list[Reading]) -> "Traits":
        rows = _sample(nodes)
        counts: list[np.ndarray] = [np.empty(0, int)]
        is_telling: list[np.ndarray] = [np.empty(0, bool)]
        for reading in readings:
            has = reading.encode(nodes.values(ATTRIBUTE + reading.name)[rows])
            counts.append(np.bincount(has.indices, minlength=has.shape[1]))
            filled = np.count_nonzero(np.diff(has.indptr))
            is_telling.append(counts[-1] <= max(reading.commonest * filled, 2))
        every_text = object_array(text for reading in readings for text in reading.texts)
        order = np.argsort(np.concatenate(counts), kind="stable")
        order = order[np.concatenate(is_telling)[order]]
        texts, numbers = distinct_values(every_text[order])  # two columns may have the same word
        entries = (np.ones(len(order), np.float32), (order, numbers))
        return cls(nodes, readings, texts, sp.csr_array(entries, (len(every_text), len(texts))))

    def of(self, rows: np.ndarray) -> sp.csr_array:
        """A matrix with an entry for each trait of these nodes."""
        if not self.readings:
            return sp.csr_array((len(rows), 0), dtype=np.float32)
        parts = [r.encode(self.nodes.values(ATTRIBUTE + r.name)[rows]) for r in self.readings]
        return (sp.hstack(parts, format="csr") @ self.numbering).sorted_indices()

    def shared(self, pairs: np.ndarray, most: int) -> list[list[str]]:
        """The rarest traits that both nodes of each pair have."""
        rows, places = np.unique(pairs, return_inverse=True)
        has, (first, second) = self.of(rows), places.reshape(pairs.shape).T
        both = has[first].multiply(has[second]).tocsr().sorted_indices()
        texts, starts = self.texts[both.indices].tolist(), both.indptr.tolist()
        return [texts[start : min(stop, start + most)] for start, stop in pairwise(starts)]


def _sample(nodes: Collection) -> slice:
    return slice(None, None, -(-len(nodes) // _SAMPLE_ROWS))


def _encode(block: TextBlock | CategoryBlock, values: np.ndarray) -> sp.csr_array:
    return block.encode(Table({block.names[0]: values}))


def _word_reading(block: TextBlock) -> Reading:
    commonest = _COMMONEST_VALUE if len(block.vocabulary) <= _MOST_TAGS else _COMMONEST_WORD
    return Reading(block.names[0], block.vocabulary.tolist(), partial(_encode, block), commonest)


def _category_reading(block: CategoryBlock, sample: np.ndarray) -> Reading:
    """The encoder folds letter case, so the user's own spelling is taken from the sample."""
    spellings = {category(value): value for value in dict.fromkeys(sample[::-1].tolist())}
    name = block.names[0]
    texts = [f"{name} = {as_text(spellings.get(known, known))}" for known in block.categories]
    return Reading(name, texts, partial(_encode, block), _COMMONEST_VALUE)


def number_reading(name: str, sample: np.ndarray, ranges: int = _RANGES) -> Reading:
    """Ranges that hold about equally many of the sample."""
    ordered = np.sort(sample[np.isfinite(sample)])
    starts = np.unique(ordered[len(ordered) * np.arange(ranges if len(ordered) else 0) // ranges])
    lasts = ordered[
        np.append(np.searchsorted(ordered, starts[1:]), len(ordered))[: len(starts)] - 1
    ]
    texts = [
        f"{name} = {_number(low)}" if low == high else f"{name} {_number(low)} to {_number(high)}"
        for low, high in zip(starts, lasts, strict=True)
    ]

    def encode(values: np.ndarray) -> sp.csr_array:
        places = np.searchsorted(starts, values, "right") - 1
        rows = np.flatnonzero(places >= 0) if len(starts) else np.empty(0, int)
        rows = rows[values[rows] <= lasts[places[rows]]]  # so that a range's text is always true
        entries = (np.ones(len(rows), np.float32), (rows, places[rows]))
        return sp.csr_array(entries, (len(values), len(starts)))

    return Reading(name, texts, encode, _COMMONEST_VALUE)


def _number(value: float) -> str:
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
