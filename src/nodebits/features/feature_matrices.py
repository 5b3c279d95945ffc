"""Checks on features that come as a matrix, and a narrow one's form as a table."""

from operator import itemgetter

import numpy as np
import scipy.sparse as sp

from nodebits.errors import InputError
from nodebits.features.projection import (
    FEWEST_FOR_A_MEAN,
    FEWEST_HOLDERS,
    is_filled,
    is_mostly_zero,
)
from nodebits.graph.adjacency import as_dense
from nodebits.graph.core import Features, Graph
from nodebits.graph.table import Table
from nodebits.runtime.aliases import Matrix
from nodebits.runtime.shards import map_lazily


def checked_matrix(graph: Graph, width: int, entire: bool) -> Matrix:
    features = graph.features
    if features is None and not entire:
        return sp.csr_array((graph.node_count, width), dtype=np.float32)
    if features is None or isinstance(features, Table) or features.shape[1] != width:
        got = (
            "none" if features is None else f"a {type(features).__name__} of shape {features.shape}"
        )
        raise InputError(
            f"The model was fitted on a feature matrix of {width:,} columns, "
            f"but this graph has {got}."
        )
    return features


def as_table(features: Features) -> Table:
    if features is None or isinstance(features, Table):
        return features or Table({})
    matrix = map_lazily(as_dense, features)
    places = range(features.shape[1])
    return Table({f"column {p}": map_lazily(itemgetter((slice(None), p)), matrix) for p in places})


def rows_differ(sample: Matrix) -> bool:
    """Whether the rows differ, in more than columns that one node has to itself."""
    if is_mostly_zero(sample):
        columns = sample.nonzero()[1]
        if np.unique(columns, return_counts=True)[1].max(initial=0) < FEWEST_HOLDERS:
            return False
    elif np.count_nonzero(is_filled(sample)) < FEWEST_FOR_A_MEAN:
        return False
    if isinstance(sample, np.ndarray):
        return bool(np.any(np.fmax.reduce(sample) > np.fmin.reduce(sample)))
    lengths = np.diff(sample.indptr)
    if lengths.min() < lengths.max():
        return True
    rows = (part.reshape(len(lengths), lengths[0]) for part in (sample.indices, sample.data))
    return any(np.any(part != part[0]) for part in rows)
