"""Node labels: one class a node, or a 0/1 matrix. None, NaN or a blank means unlabelled."""

from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodebits.errors import InputError
from nodebits.graph.ids import IdIndex, as_ids, distinct_values, is_blank


def as_labels(labels: Any, count: int) -> np.ndarray:
    if sp.issparse(labels):
        labels = labels.toarray()
    array = np.asarray(labels) if hasattr(labels, "__array__") else np.array(labels, object)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim not in (1, 2) or len(array) != count:
        raise InputError(f"Labels of shape {array.shape} do not fit {count:,} nodes.")
    if array.ndim == 2:
        array = array.astype(np.float32) if array.dtype == object else array
        if not np.all((array == 0) | (array == 1) | (array != array)):
            raise InputError("A label matrix holds 0 and 1, with a row of NaN where unlabelled.")
    elif array.dtype.kind not in "biuf":
        distinct, places = distinct_values(array)
        known = ~np.fromiter(map(is_blank, distinct), bool, len(distinct))
        given = distinct[known]
        if all(isinstance(value, Real) for value in given) and any(value % 1 for value in given):
            return np.where(known, distinct, np.nan).astype(np.float64)[places]
        values = as_ids(given)
        if known.all():
            return values[places]
        distinct[known], distinct[~known] = values, None
        return distinct[places]
    return array


def labelled_rows(labels: np.ndarray) -> np.ndarray:
    if labels.dtype == object:
        return np.flatnonzero(labels != np.array(None))
    return np.flatnonzero((labels == labels).reshape(len(labels), -1).all(axis=1))


def class_targets(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes and each node's index in them. A label matrix is its own target."""
    if labels.ndim == 2:
        return np.arange(labels.shape[1]), labels.astype(np.int8)
    if labels.dtype != object:
        return np.unique(labels, return_inverse=True)
    distinct, places = distinct_values(labels)
    classes, order = np.unique(as_ids(distinct), return_inverse=True)
    return classes, order[places]


def known_classes(labels: Any, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The labelled rows, the classes, and those rows' targets. Two classes are required."""
    if labels is None:
        raise InputError(
            "This needs labels. Name their column with --label when reading the graph."
        )
    labels = as_labels(labels, count)
    rows = labelled_rows(labels)
    classes, targets = class_targets(labels[rows])
    if len(classes) < 2 or not len(rows):
        raise InputError(
            f"Two classes are needed, and the {len(rows):,} labelled nodes have fewer."
        )
    return rows, classes, targets


def mark_unlabelled(y: Any, count: int) -> np.ndarray | None:
    """Labels given as ``y``, where scikit-learn's -1 is unlabelled too, unless they are all +-1."""
    labels = None if y is None else as_labels(y, count)
    if (
        labels is None
        or labels.ndim == 2
        or labels.dtype.kind not in "if"
        or np.all(np.abs(labels) == 1)
    ):
        return labels
    return np.where(labels == -1, np.nan, labels)


def labels_by_id(y: Any, ids: np.ndarray) -> Any:
    """A pandas Series or frame in the order of ``ids``, by its index. Anything else as it is.

    A node that the index lacks is unlabelled. An index of mere row numbers gives positions,
    unless those numbers are the ids.
    """
    if not hasattr(y, "reset_index"):
        return y
    given = as_ids(y.index.to_flat_index())
    rows = IdIndex(given).find(ids)
    is_row_numbers = given.dtype != object and np.array_equal(given, np.arange(len(given)))
    if is_row_numbers and len(given) == len(ids) and rows.min() < 0:
        return y
    if not y.index.is_unique:
        raise InputError(
            f"The labels' index has the id {y.index[y.index.duplicated()][0]!r} twice."
        )
    strangers = given[IdIndex(ids).find(given) < 0]
    # Numbers that only partly match may be the shuffled numbers of rows.
    if len(strangers) and (rows.max() < 0 or (given.dtype != object and rows.min() < 0)):
        raise InputError(
            f"The labels' index has {strangers.tolist()[0]!r}, and the graph's ids look like "
            f"{ids[:1].tolist()[0]!r}. Index the labels by id, or give an array in the order of "
            "graph.ids."
        )
    return y.reset_index(drop=True).reindex(rows)
