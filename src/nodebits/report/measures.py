"""The numbers behind the report."""

import numpy as np

from nodebits import evaluation
from nodebits.codes.embedding import Embedding
from nodebits.graph.core import Graph
from nodebits.graph.ids import as_text, object_array
from nodebits.graph.labels import class_targets, labelled_rows
from nodebits.graph.splits import kind_numbers, random_pairs
from nodebits.kernels.dense import unit_rows
from nodebits.runtime import progress
from nodebits.runtime.blocks import sample_rows

_PAIRS, _SCORED_NODES, _FEWEST_LABELS = 20_000, 50_000, 10


def label_texts(graph: Graph | None, count: int) -> np.ndarray:
    """Each node's label, or its first of several, or else its kind. None where there is none."""
    texts = np.full(count, None, object)
    if graph is not None and graph.labels is not None:
        rows = labelled_rows(graph.labels)
        labels = graph.labels[rows]
        texts[rows] = object_array(
            map(as_text, labels.argmax(axis=1) if labels.ndim == 2 else labels)
        )
    elif graph is not None and graph.kinds is not None:
        texts[:] = graph.kinds
    return texts


def map_points(codes: Embedding, seed: int) -> np.ndarray:
    """t-SNE of the distinct codes, so that equal codes share a point."""
    from sklearn.manifold import TSNE

    values, places = np.unique(
        unit_rows(np.asarray(codes, np.float32)), axis=0, return_inverse=True
    )
    if len(values) < 4:
        return np.eye(3, 2)[places.ravel()]
    with progress.stage("Drawing the map"):
        start = "pca" if values.shape[1] > 1 else "random"
        layout = TSNE(
            perplexity=min(30, (len(values) - 1) / 3),
            init=start,
            max_iter=500,
            angle=0.8,
            random_state=seed,
        )
        return layout.fit_transform(values).astype(np.float64)[places.ravel()]


def pair_distances(codes: Embedding, graph: Graph, rng: np.random.Generator) -> list[np.ndarray]:
    """The search distances of sampled edges, and of random pairs."""
    adjacency = graph.adjacency
    entries = sample_rows(adjacency.nnz, _PAIRS, rng)
    linked = np.column_stack(
        [np.searchsorted(adjacency.indptr, entries, "right") - 1, adjacency.indices[entries]]
    )
    anyone = random_pairs(len(codes), _PAIRS, kind_numbers(graph.kinds), rng)
    return [
        codes.codec.pair_distances(codes.data[pairs[:, 0]], codes.data[pairs[:, 1]])
        for pairs in (linked, anyone[anyone[:, 0] != anyone[:, 1]])
    ]


def scores(codes: Embedding, graph: Graph, seed: int) -> list[str]:
    if graph.labels is None:
        return []
    rows = labelled_rows(graph.labels)
    rows = rows[sample_rows(len(rows), _SCORED_NODES, np.random.default_rng(seed))]
    codes, labels = codes.take(rows), graph.labels[rows]
    if len(rows) < _FEWEST_LABELS or len(class_targets(labels)[0]) < 2:
        return []
    results = (
        evaluation.classification(codes, labels, 0.5, 3, seed),
        evaluation.retrieval(codes, labels, 10, 3, seed),
    )
    return [
        f"{metric.capitalize().replace('_f1', '-F1')}: {100 * result.mean(metric):.1f} ± "
        f"{100 * result.spread(metric):.1f} ({result.protocol}, {len(rows):,} nodes)"
        for result in results
        for metric in result.scores
    ]
