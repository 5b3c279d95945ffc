"""Lays out a sample of the nodes. The page places each of the others beside its nearest."""

import numpy as np

from nodebits.codes.embedding import Embedding
from nodebits.graph.ids import distinct_values
from nodebits.kernels.dense import unit_rows
from nodebits.runtime import progress

MAP_NODES = 3000
_FEWEST_OF_A_GROUP = 15


def map_rows_of(codes: Embedding, rng: np.random.Generator) -> np.ndarray:
    """Random rows, among which a small kind or a rare label still has a few."""
    rows = rng.permutation(len(codes))
    is_needed = np.zeros(len(rows), bool)
    for role in ("kinds", "labels"):
        column = codes.directory.column(role)
        if column is not None and column.ndim == 1:
            groups = distinct_values(column)[1] if column.dtype == object else column
            groups = np.unique(groups, return_inverse=True)[1][rows]
            if (groups.max() + 1) * _FEWEST_OF_A_GROUP <= MAP_NODES // 2:
                for group in range(groups.max() + 1):
                    is_needed[np.flatnonzero(groups == group)[:_FEWEST_OF_A_GROUP]] = True
    return np.sort(rows[np.argsort(~is_needed, kind="stable")[:MAP_NODES]])


def map_points(codes: Embedding, seed: int) -> np.ndarray:
    """t-SNE of the distinct codes, so that equal codes share a point, scaled to run from 0 to 1."""
    from sklearn.manifold import TSNE

    vectors = unit_rows(np.asarray(codes, np.float32))
    distinct, places = np.unique(vectors, axis=0, return_inverse=True)
    if len(distinct) < 4:
        return np.array([[0.5, 0.7], [0.3, 0.3], [0.7, 0.3]], np.float32)[places.ravel()]
    layout = TSNE(
        perplexity=min(15, (len(distinct) - 1) / 3),
        init="pca" if distinct.shape[1] > 1 else "random",
        max_iter=400,
        angle=0.9,
        random_state=seed,
    )
    with progress.stage("Drawing the map"):
        points = layout.fit_transform(distinct)
    points = (points - points.min(axis=0)) / np.ptp(points, axis=0).clip(1e-12)
    return points.astype(np.float32)[places.ravel()]
