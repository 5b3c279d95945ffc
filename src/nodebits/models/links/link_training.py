"""Trains the linear map whose signs predict missing edges.

An edge that features were propagated over is easy to recognise and teaches nothing about
missing ones. So the map is trained on views of the graph, and only on the edges each view hides.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

from nodebits.features.algebra import eigen, gram, random_frame
from nodebits.features.propagation import HopMix, neighbour_counts
from nodebits.features.source import Source
from nodebits.graph.core import Graph
from nodebits.graph.splits import edge_pairs, kind_numbers, random_pairs, without_pairs
from nodebits.models.pipeline import reproject
from nodebits.models.quantisers import DEGREE_COLUMNS, LinkQuantiser, link_inputs
from nodebits.runtime import progress
from nodebits.runtime.blocks import map_rows, sample_rows, sum_rows

SHARPNESS = 2
_VIEWS, _HIDDEN_SHARE = 4, 0.25
_STEPS, _BATCH = 100, 2048
_GAIN_RATE, _ENTRY_RATE, _LINK_RATE = 0.05, 0.02, 0.1
_STRUCTURE_GAIN, _DEGREE_GAIN = 0.7, 0.1  # at the start, beside 1 for features
_MOST_EDGES = 2**16
_MOST_RANDOM_PAIRS = 2**15


@dataclass(frozen=True)
class _Examples:
    inputs: np.ndarray
    linked: np.ndarray
    """Pairs of rows of ``inputs``."""
    random: np.ndarray


def _examples(
    graph: Graph,
    sources: list[Source],
    projected: np.ndarray,
    mix: HopMix,
    widths: list[int],
    rng: np.random.Generator,
) -> _Examples:
    pairs = edge_pairs(graph.undirected())
    size = min(max(int(_HIDDEN_SHARE * len(pairs)), 1), _MOST_EDGES)
    views = min(_VIEWS, _MOST_EDGES // size, len(pairs))
    hidden = pairs[rng.choice(len(pairs), views * size, replace=False)]
    kinds, linked, random = kind_numbers(graph.kinds), [], []
    inputs: list[np.ndarray] = []
    for edges in np.split(hidden, views):
        view = without_pairs(graph, edges)
        mixed, _ = mix.apply(view, reproject(sources, view, projected))
        others = random_pairs(graph.node_count, _MOST_RANDOM_PAIRS // views, kinds, rng)
        rows, places = np.unique(np.concatenate([edges, others]), return_inverse=True)
        places = places.reshape(-1, 2) + sum(map(len, inputs))
        inputs.append(
            map_rows(partial(link_inputs, widths=widths), mixed[rows], neighbour_counts(view)[rows])
        )
        linked.append(places[: len(edges)])
        random.append(places[len(edges) :])
    return _Examples(*map(np.concatenate, (inputs, linked, random)))


def _starting_map(
    inputs: np.ndarray,
    widths: list[int],
    structural: list[bool],
    dimensions: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Random hyperplanes that favour strong features, and one direction for degree."""
    parts = []
    for group, is_structure in zip(np.hsplit(inputs, np.cumsum(widths)), structural, strict=False):
        variances, directions = eigen(gram(np.ascontiguousarray(group)))
        variances = np.maximum(variances, 1e-12) / len(group)
        scales = np.ones_like(variances) if is_structure else np.sqrt(variances)
        scales /= np.sqrt(scales**2 @ variances)
        size = max(len(scales), dimensions)
        parts.append(
            directions * scales @ random_frame(size, dimensions, rng)[: len(scales)] * np.sqrt(size)
        )
    popular = np.tile(rng.choice([-1, 1], dimensions), (DEGREE_COLUMNS, 1))
    return np.vstack([*parts, popular, np.zeros(dimensions)]).astype(np.float32)


def pair_gradient(
    inputs: np.ndarray, matrix: np.ndarray, link: np.ndarray, pairs: np.ndarray, truth: np.ndarray
) -> np.ndarray:
    """The logistic loss's gradient for some pairs: the matrix's entries, then the two of ``link``.

    With h the mapped inputs at root-mean-square 1 and t = tanh(sharpness h) standing in for the
    bits, a pair's log-odds of being linked are ``link[0] * mean(t t') - link[1]``.
    """
    rows, sharpness = inputs[pairs.T.ravel()], np.float32(SHARPNESS)
    mapped = rows @ matrix
    inverse = (
        1
        / np.sqrt(np.einsum("ij,ij->i", mapped, mapped) / mapped.shape[1] + np.float32(1e-6))[
            :, None
        ]
    )
    mapped *= inverse
    soft = np.tanh(sharpness * mapped)
    first, second = np.split(soft, 2)
    agreement = np.einsum("ij,ij->i", first, second) / soft.shape[1]
    error = expit(link[0] * agreement - link[1]) - truth
    pull = (error * (link[0] * sharpness / soft.shape[1]))[:, None]
    back = np.concatenate([pull * second, pull * first]) * (1 - soft * soft)
    back -= mapped * (np.einsum("ij,ij->i", back, mapped) / soft.shape[1])[:, None]
    return np.concatenate(
        [(rows.T @ (back * inverse)).ravel(), [error @ agreement, -error.sum()]], dtype=np.float32
    )


class _Adam:
    """Adam, with a rate that falls to zero over the training."""

    def __init__(self, values: np.ndarray, rate: float) -> None:
        self.values, self.rate = values, rate
        self.mean, self.square, self.steps = np.zeros_like(values), np.zeros_like(values), 0

    def step(self, gradient: np.ndarray) -> None:
        self.steps += 1
        self.mean += 0.1 * (gradient - self.mean)
        self.square += 0.001 * (gradient**2 - self.square)
        size = np.sqrt(self.square / (1 - 0.999**self.steps)) + 1e-12
        self.values -= (
            self.rate * (1 - (self.steps - 1) / _STEPS) / (1 - 0.9**self.steps) * self.mean / size
        )


def train_link_map(
    graph: Graph,
    sources: list[Source],
    projected: np.ndarray,
    mix: HopMix,
    dimensions: int,
    binary: bool,
    rng: np.random.Generator,
) -> LinkQuantiser:
    repeats = 2 if graph.directed else 1
    widths = [source.projection.rank for source in sources] * repeats
    structural = [source.features.is_structure_only for source in sources] * repeats
    examples = _examples(graph, sources, projected, mix, widths, rng)
    some = examples.inputs[sample_rows(len(examples.inputs), 2**14, rng)]
    start = _starting_map(some, widths, structural, dimensions, rng)
    # A few gains, one for each group and degree ramp, learn fast; single entries learn slowly.
    groups = np.repeat(
        np.arange(len(widths) + DEGREE_COLUMNS + 1), widths + [1] * (DEGREE_COLUMNS + 1)
    )
    sizes = [_STRUCTURE_GAIN if is_structure else 1 for is_structure in structural]
    units = np.array(sizes + [_DEGREE_GAIN] * (DEGREE_COLUMNS + 1), np.float32)
    gains, offsets = _Adam(units, _GAIN_RATE), _Adam(np.zeros_like(start), _ENTRY_RATE)
    link = _Adam(np.array([10, 2], np.float32), _LINK_RATE)
    truth = np.repeat(np.array([1, 0], np.float32), _BATCH)
    for step in range(_STEPS):
        pairs = np.concatenate(
            [rng.choice(kind, _BATCH) for kind in (examples.linked, examples.random)]
        )
        matrix = start * gains.values[groups, None] + offsets.values
        with progress.stage(f"Training on hidden edges, step {step + 1} of {_STEPS}"):
            gradient = sum_rows(
                partial(pair_gradient, examples.inputs, matrix, link.values), pairs, truth
            )
        entries = gradient[:-2].reshape(start.shape).astype(np.float32)
        gains.step(np.bincount(groups, (entries * start).sum(axis=1)))
        offsets.step(entries)
        link.step(gradient[-2:])
    return LinkQuantiser(
        widths, start * gains.values[groups, None] + offsets.values, 2 if binary else None
    )
