"""Searches for each kind of node apart, and joins the results in the order of the queries."""

from collections.abc import Callable

import numpy as np

from nodebits.codes.hits import Hits


def hits_by_kind(
    ids: np.ndarray, kinds: np.ndarray, search: Callable[[str, np.ndarray], Hits], rows: np.ndarray
) -> Hits:
    """``search(kind, rows of that kind)`` for every kind among ``rows``."""
    asked = kinds[rows]
    groups = {kind: np.flatnonzero(asked == kind) for kind in dict.fromkeys(asked)}
    if len(groups) < 2:
        return search(next(iter(groups), kinds[0]), rows)
    results = [search(kind, rows[places]) for kind, places in groups.items()]
    shape = (len(rows), max(hits.rows.shape[1] for hits in results))
    found, distances = np.full(shape, -1), np.zeros(shape, results[0].distances.dtype)
    for places, hits in zip(groups.values(), results, strict=True):
        width = hits.rows.shape[1]
        found[places, :width], distances[places, :width] = hits.rows, hits.distances
    return Hits.of_rows(ids, found, distances, ids[rows])
