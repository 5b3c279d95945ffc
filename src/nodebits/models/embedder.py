"""The default method, which chooses its own settings from the graph."""

from dataclasses import replace
from typing import Any

import numpy as np

from nodebits.codes.embedding import Embedding
from nodebits.codes.hits import Hits
from nodebits.errors import InputError, check_choice, check_integer, check_number
from nodebits.features.encoder import FeatureEncoder
from nodebits.features.projection import Projection
from nodebits.features.propagation import HopMix, side_by_side
from nodebits.graph.core import Graph
from nodebits.models import tuning
from nodebits.models.diagnosis import HOPS, Diagnosis
from nodebits.models.hyperplanes import default_rank, fit_hyperplanes
from nodebits.models.link_training import train_link_map
from nodebits.models.pipeline import TRAINING_ROWS, Pipeline, PipelineModel, Source
from nodebits.runtime import progress
from nodebits.runtime.blocks import map_rows, sample_rows
from nodebits.runtime.threads import single_threaded_blas

TASKS = ("similarity", "links")
_PROJECTED_RANK = 128
_LINK_SMOOTHING, _LINK_HOPS, _LINK_WINDOW = 0.95, 3, 4
_STRUCTURE_SMOOTHING = 0.1  # such features are smooth already, and this much places new nodes


class Embedder(PipelineModel):
    """Binary codes with no tuning. docs/methods.md describes the method.

    ``fit(graph, y)`` also uses the labels in ``y`` to choose ``smoothing`` and ``rank``, by
    cross-validation. None, NaN, a blank or -1 marks an unlabelled node there.

    Parameters
    ----------
    dimensions : bits in a code, from 1 to 4096
    task : "similarity" for neighbours and classes, or "links" to predict missing edges
    smoothing : the share of a node's vector that comes from other nodes; chosen if None
    rank : how many directions similarity codes describe; chosen if None
    binary : False gives floats in place of bits
    random_state : the seed

    Attributes
    ----------
    embedding_ : the fitted graph's codes
    choices_ : what was measured and chosen

    Examples
    --------
    >>> from nodebits.datasets import planted
    >>> Embedder(dimensions=64).fit_transform(planted(500, groups=5))
    Embedding(500 nodes, 64 binary dimensions)
    """

    saved_attributes = ("pipeline_", "choices_")

    def __init__(
        self,
        dimensions: int = 128,
        task: str = "similarity",
        smoothing: float | None = None,
        rank: int | None = None,
        binary: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.dimensions = dimensions
        self.task = task
        self.smoothing = smoothing
        self.rank = rank
        self.binary = binary
        self.random_state = random_state

    def candidates(self) -> list[dict[str, Any]]:
        """The settings that labels choose among. One that the user has set stays."""
        shares = (0.0, 0.3, 0.55, 0.75, 0.9, 0.98) if self.smoothing is None else ()
        usual = default_rank(self.dimensions)
        ranks = (
            (max(usual // 3, 1), 2 * usual) if self.rank is None and self.task != "links" else ()
        )
        return [{"smoothing": share} for share in shares] + [{"rank": rank} for rank in ranks]

    def _fit(self, graph: Graph, y: Any, rng: np.random.Generator) -> None:
        check_choice("task", self.task, TASKS)
        check_choice("binary", self.binary, (True, False))
        settings, notes = {"smoothing": self.smoothing, "rank": self.rank}, []
        if self.smoothing is not None:
            check_number("smoothing", self.smoothing, 0, 1)
        if self.rank is not None:
            check_integer("rank", self.rank, 1)
        if y is not None:
            tuned, note = tuning.best_settings(self, graph, y)
            settings, notes = settings | tuned, [note]
        fit = self._fit_links if self.task == "links" else self._fit_similarity
        notes = fit(graph, rng, **settings) + notes
        self.summary_ += notes

    def _fit_similarity(
        self, graph: Graph, rng: np.random.Generator, smoothing: Any, rank: Any
    ) -> list[str]:
        source, projected = _fit_source(graph, rng, degree=True)
        rows = sample_rows(graph.node_count, TRAINING_ROWS, rng)
        found = Diagnosis.measure(graph, projected, rows, rng)
        structural = source.features.is_structure_only
        if smoothing is None:
            smoothing = _STRUCTURE_SMOOTHING if structural else found.smoothing
        mix = found.mix(smoothing)
        mixed, messages = mix.apply(graph, projected)
        with progress.stage("Placing hyperplanes"):
            nearby = (
                mixed[rows]
                if found.neighbours_differ or not smoothing
                else mix.hop_at(graph, rows, mixed)
            )
            # Structure has little noise, so more of its directions are worth their bits.
            usual = default_rank(self.dimensions * (5 if structural else 1))
            rank = min(rank or (usual if self.binary else self.dimensions), self.dimensions)
            # In a table, a weak direction is still a column that the user chose.
            least_floor = 0.1 if source.features.is_balanced else 0.4
            quantiser, settled = fit_hyperplanes(
                mixed[rows],
                nearby,
                found.noise,
                least_floor,
                projected.shape[1],
                self.dimensions,
                rank,
                self.binary,
                rng,
            )
        pipeline = Pipeline([source], mix, quantiser, self.dimensions, graph.directed)
        self._keep(pipeline, graph, projected, (mixed, messages))

        rank, weighting = quantiser.basis.shape[1], source.projection.weighting.describe()
        self.choices_ = vars(found) | {"weighting": weighting, "smoothing": smoothing}
        self.choices_ |= {
            "hop_weights": mix.weights.tolist(),
            "rank": rank,
            "settled_bits": settled,
        }
        hops = (
            "even hops, beside odd ones, as neighbours differ"
            if found.neighbours_differ
            else f"{HOPS} hops"
        )
        bits = (
            f"{settled} settled and {self.dimensions - settled} median bits"
            if self.binary
            else "floats"
        )
        return [
            f"Measured: feature noise {found.noise:.2f}, "
            f"neighbour agreement {found.agreement:.2f}.",
            f"Chose: weighting {weighting}; smoothing {smoothing:.2f} over {hops}; "
            f"rank {rank}; {bits}.",
        ]

    def _fit_links(
        self, graph: Graph, rng: np.random.Generator, smoothing: Any, rank: Any
    ) -> list[str]:
        if not graph.edge_count:
            raise InputError('task="links" learns from edges, and this graph has none.')
        fitted = [_fit_source(graph, rng, window=_LINK_WINDOW)]
        if fitted[0][0].features.landmarks is None:
            fitted.append(_fit_source(graph.replace(features=None), rng, window=_LINK_WINDOW))
            fitted[1][0].features.needs_landmarks = False
        sources, projected = (
            [source for source, _ in fitted],
            side_by_side([part for _, part in fitted]),
        )
        smoothing = _LINK_SMOOTHING if smoothing is None else smoothing
        mix = HopMix(
            np.array([[1 - smoothing, *[smoothing / _LINK_HOPS] * _LINK_HOPS]]), damping=0.4
        )
        quantiser = train_link_map(
            graph, sources, projected, mix, self.dimensions, self.binary, rng
        )
        self._keep(
            Pipeline(sources, mix, quantiser, self.dimensions, graph.directed), graph, projected
        )
        weighting = sources[0].projection.weighting.describe()
        self.choices_ = {
            "weighting": weighting,
            "smoothing": smoothing,
            "hop_weights": mix.weights.tolist(),
        }
        return [
            f"Chose: weighting {weighting}; bits trained on hidden edges, "
            "from features, structure and degree."
        ]

    def vectors(self, ids: Any = None) -> Embedding:
        """The float vectors that the codes quantise, for some ids or for every node."""
        self._check_fitted()
        rows = np.arange(len(self.embedding_)) if ids is None else self.embedding_.index.rows(ids)
        values = self._vectors_at(rows)
        return Embedding.unchecked(values, values.shape[1], None, self.embedding_.ids[rows])

    def _vectors_at(self, rows: np.ndarray) -> np.ndarray:
        """One hop from the stored messages, so that no float vector has to be kept."""
        nodes, pipeline = self._node_store().whole(), self.pipeline_
        quantiser: Any = pipeline.quantiser
        with single_threaded_blas():
            mixed = pipeline.mix.hop_at(nodes.graph, rows, nodes.messages, nodes.projected)
            return map_rows(quantiser.vectors, mixed, nodes.degrees[rows])

    def rerank(self, shortlist: Hits, k: int = 10) -> Hits:
        """The best k of ``embedding_.neighbors(ids, k=many)``, by the vectors' cosine distance."""
        self._check_fitted()
        rows = np.atleast_2d(shortlist.rows)
        both = np.column_stack([self.embedding_.index.rows(shortlist.queries), rows])
        needed, places = np.unique(both.clip(0), return_inverse=True)
        vectors = self._vectors_at(needed)
        distances = map_rows(
            lambda block: 1 - np.einsum("qd,qkd->qk", vectors[block[:, 0]], vectors[block[:, 1:]]),
            places.reshape(both.shape),
            size=max(2**15 // both.shape[1], 1),
        ).clip(0)
        distances[rows < 0] = np.inf
        order = np.argsort(distances, axis=1, kind="stable")[:, : check_integer("k", k, 1)]
        rows, distances = (np.take_along_axis(part, order, axis=1) for part in (rows, distances))
        hits = Hits(self.embedding_.ids[rows], distances, rows, shortlist.queries)
        return hits[0] if shortlist.rows.ndim == 1 else hits


def _fit_source(
    graph: Graph, rng: np.random.Generator, **structure: Any
) -> tuple[Source, np.ndarray]:
    """Weighted features, reduced and centred, as unit rows."""
    with progress.stage("Fitting features"):
        features, inputs, sample = FeatureEncoder.fit(graph, rng, **structure)
        projection = Projection.fit(sample, _PROJECTED_RANK, not features.is_balanced, rng)
        rows = projection.project(sample)
        centre = rows.sum(axis=0, dtype=np.float64) / max(np.count_nonzero(rows.any(axis=1)), 1)
        projection = replace(projection, centre=centre.astype(np.float32))
    return Source(features, projection), features.project(inputs, projection)
