"""A node's own attributes, in the forms that trees and linear models each do best with."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from nodebits.features.encoder import SAMPLE_ROWS, FeatureEncoder
from nodebits.features.projection import Projection, Weighting, is_mostly_zero
from nodebits.graph.adjacency import as_dense
from nodebits.graph.core import Graph
from nodebits.graph.table import Table, is_number
from nodebits.runtime.aliases import Matrix
from nodebits.runtime.blocks import map_rows, sample_rows
from nodebits.runtime.saved_forms import saved_as

PLAIN, WORDS, VECTORS = "plain", "words", "vectors"
_RANK = 128
_MOST_PLAIN = {"category": 16, "text": 16}
_MOST_PLAIN_OTHERWISE, _MOST_PLAIN_NUMBERS = 64, 256


@dataclass(frozen=True)
class OwnValues:
    plain: np.ndarray
    """Numbers as they were given, with NaN where empty, and 0 or 1 for each of few categories."""
    words: sp.csr_array | None
    """Text, lists and many-valued categories, as TF-IDF rows of length 1."""
    reduced: np.ndarray
    """The leading directions of the words and of wide vectors, as centred rows of length 1."""


@saved_as("own_columns", "encoder forms weightings projections")
@dataclass(frozen=True)
class OwnColumns:
    encoder: FeatureEncoder
    forms: list[str]
    """For each of the encoder's blocks, or for its one matrix: PLAIN, WORDS or VECTORS."""
    weightings: list[Weighting | None]
    projections: dict[str, Projection]
    """By form."""

    @classmethod
    def fit(
        cls, graph: Graph, labelled: np.ndarray, seen: np.ndarray, rng: np.random.Generator
    ) -> "OwnColumns":
        """From a sample of the rows ``seen``. The labelled come first: their words matter most."""
        if graph.features is None:
            return cls(FeatureEncoder(None), [], [], {})
        rows = labelled[sample_rows(len(labelled), SAMPLE_ROWS, rng)]
        if len(rows) < SAMPLE_ROWS:
            others = np.setdiff1d(seen, rows, assume_unique=True)
            rows = np.union1d(rows, others[sample_rows(len(others), SAMPLE_ROWS - len(rows), rng)])
        encoder, inputs, sample = FeatureEncoder.fit(graph, rng, enough=0, rows=rows)
        if sample is None:
            return cls(encoder, [], [], {})
        parts = _parts(encoder, inputs[rows])
        roles = [block.role for block in encoder.blocks] or ["matrix"]
        are_numbers = [len(block.names) > 1 for block in encoder.blocks] or [True]
        forms = list(map(_form, parts, roles, are_numbers))
        weightings = [
            None if form == PLAIN else Weighting.fit(part, reweigh=True)
            for part, form in zip(parts, forms, strict=True)
        ]
        columns = cls(encoder, forms, weightings, {})
        wide = {form: columns._joined(parts, form) for form in (WORDS, VECTORS) if form in forms}
        return replace(columns, projections={f: _reduction(m, rng) for f, m in wide.items()})

    def _joined(self, parts: list[Matrix], form: str) -> Matrix:
        chosen = [
            part if weighting is None else weighting.apply(part)
            for part, weighting, own in zip(parts, self.weightings, self.forms, strict=True)
            if own == form
        ]
        if form != WORDS:
            return np.hstack([np.asarray(as_dense(part), np.float32) for part in chosen])
        joined = sp.hstack(chosen, format="csr") * np.float32(len(chosen) ** -0.5)
        joined.sum_duplicates()
        return joined

    def of(self, graph: Graph) -> OwnValues:
        nothing = np.empty((graph.node_count, 0), np.float32)
        parts = _parts(self.encoder, self.encoder.inputs(graph)) if self.forms else []
        joined = {form: self._joined(parts, form) for form in set(self.forms)}
        reduced = [map_rows(way.project, joined[form]) for form, way in self.projections.items()]
        return OwnValues(
            joined.get(PLAIN, nothing), joined.get(WORDS), np.hstack([nothing, *reduced])
        )

    def describe(self) -> list[str]:
        return self.encoder.describe() if self.forms else ["Features: none but the edges."]


def _parts(encoder: FeatureEncoder, inputs: Table | Matrix) -> list[Matrix]:
    if not isinstance(inputs, Table):
        return [inputs]
    parts = []
    for block in encoder.blocks:
        columns = [inputs[name] for name in block.names]
        # A block's own encoding names the cause if a column of numbers now holds text.
        is_raw = block.role == "number" and all(map(is_number, columns))
        parts.append(_as_floats(columns) if is_raw else block.encode(inputs))
    return parts


def _as_floats(columns: list[np.ndarray]) -> np.ndarray:
    largest = np.finfo(np.float32).max
    return np.stack([column.clip(-largest, largest) for column in columns], 1, dtype=np.float32)


def _form(sample: Matrix, role: str, are_numbers: bool) -> str:
    width = sample.shape[1]
    if role == "number" or width <= _MOST_PLAIN.get(role, _MOST_PLAIN_OTHERWISE):
        return PLAIN
    if is_mostly_zero(sample):
        return WORDS
    return PLAIN if are_numbers and width <= _MOST_PLAIN_NUMBERS else VECTORS


def _reduction(sample: Matrix, rng: np.random.Generator) -> Projection:
    projection = Projection.fit(sample, _RANK, False, rng)
    rows = projection.project(sample)
    centre = rows.sum(axis=0, dtype=np.float64) / max(np.count_nonzero(rows.any(axis=1)), 1)
    return replace(projection, centre=centre.astype(np.float32))
