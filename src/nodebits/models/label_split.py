"""Which labels a supervised model may read, and whether they are classes or a number."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nodebits.errors import InputError, check_choice
from nodebits.graph.core import Graph
from nodebits.graph.ids import IdIndex, as_text, distinct_values, is_blank
from nodebits.graph.labels import as_labels, labelled_rows, labels_by_id, mark_unlabelled
from nodebits.graph.table import Table, find_column, is_number, is_text
from nodebits.runtime.aliases import Ids

TARGETS = ("auto", "classes", "number")
MOST_WHOLE_CLASSES = 100
"""Whole numbers with more values than this are taken as a quantity."""
_PARTS = ("train", "validation", "test")
_PART_OF_WORD = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


@dataclass(frozen=True)
class Examples:
    """The labelled nodes that fitting reads. No other label is looked at, even for its type."""

    rows: np.ndarray
    """In ascending order."""
    labels: np.ndarray
    is_validation: np.ndarray
    is_number: bool

    @classmethod
    def of(
        cls,
        graph: Graph,
        y: ArrayLike | None,
        train: Ids | None,
        validation: Ids | None,
        target: str,
    ) -> "Examples":
        check_choice("target", target, TARGETS)
        labels = _given_labels(graph, y)
        held = np.empty(0, np.int64) if validation is None else _rows_of(graph, validation)
        rows = np.arange(graph.node_count) if train is None else _rows_of(graph, train)
        if train is not None and len(shared := np.intersect1d(rows, held)):
            raise InputError(
                f"The id {graph.ids[shared].tolist()[0]!r} is in both train and validation."
            )
        rows = rows if train is None else np.sort(np.concatenate([rows, held]))
        rows = rows[labelled_rows(labels[rows])] if len(rows) else rows
        values = _plain_values(labels[rows])
        is_number = _is_quantity(values, target)
        if y is not None and not is_number and len(rows):
            kept = labelled_rows(np.asarray(mark_unlabelled(values, len(values))))
            rows, values = rows[kept], values[kept]
        is_validation = np.isin(rows, held)
        if is_validation.all():
            raise InputError("No node to train on has a label.")
        if validation is not None and not is_validation.any():
            raise InputError("No validation node has a label.")
        return cls(rows, values, is_validation, is_number)


def _given_labels(graph: Graph, y: ArrayLike | None) -> np.ndarray:
    if y is None:
        if graph.labels is None:
            raise InputError(
                "This needs labels. Name their column with --label when reading the graph."
            )
        return graph.labels
    y = labels_by_id(y, graph.ids)
    count = np.shape(y)[0] if np.ndim(y) else 0
    if count == graph.node_count:
        labels = as_labels(y, count)
        if labels.ndim == 2 or not _are_the_ids(labels, graph.ids):
            return labels
    raise InputError(
        f"y must be a label for each of the {graph.node_count:,} nodes, but it holds "
        f"{'their ids' if count == graph.node_count else f'{count:,} values'}. "
        "To give the ids of the nodes to train on, write train=ids and validation=ids."
    )


def _are_the_ids(values: np.ndarray, ids: np.ndarray) -> bool:
    return values.dtype == ids.dtype and np.array_equal(values, ids)


def _rows_of(graph: Graph, ids: Ids) -> np.ndarray:
    """The distinct rows of some ids, or of a mask."""
    given = np.asarray(ids) if hasattr(ids, "__array__") or isinstance(ids, list) else None
    if given is not None and given.dtype == bool and given.shape == (graph.node_count,):
        return np.flatnonzero(given)
    return np.unique(IdIndex(graph.ids).rows(ids))


def _plain_values(labels: np.ndarray) -> np.ndarray:
    """Filled labels in one type whatever held them: int64, float64, bool or text."""
    if labels.ndim == 2:
        return labels.astype(np.int8)
    if labels.dtype == object:
        distinct, places = distinct_values(labels)
        if not all(map(_spells_a_number, distinct)):
            return labels
        if all(isinstance(value, int) for value in distinct):
            return distinct.astype(np.int64)[places]
        if len(numbers := np.unique(distinct.astype(np.float64))) < len(distinct):
            return labels  # such as the versions 1.1 and 1.10
        labels = distinct.astype(numbers.dtype)[places]
    if labels.dtype.kind == "f":
        if np.isinf(labels).any():
            raise InputError("A label is infinite. Leave it empty, or give it a finite value.")
        is_whole = np.all((labels == np.rint(labels)) & (np.abs(labels) < 2**53))
        return labels.astype(np.int64 if is_whole else np.float64)
    return labels


def _spells_a_number(value: object) -> bool:
    """A code with leading zeros, such as 007, is not one."""
    digits = str(value).removeprefix("-")
    try:
        number = float(digits)
    except ValueError:
        return False
    has_leading_zero = digits[0] == "0" and digits[1:2].isdigit()
    return bool(np.isfinite(number)) and not has_leading_zero and "_" not in digits


def _is_quantity(labels: np.ndarray, target: str) -> bool:
    is_numeric = labels.ndim == 1 and labels.dtype != object
    if target == "number" and not is_numeric:
        texts = (label for label in labels.ravel().tolist() if not _spells_a_number(label))
        example = "a matrix" if labels.ndim == 2 else repr(next(texts, labels[0]))
        raise InputError(f"The target is a number, but the labels include {example}.")
    if target != "auto" or not is_numeric:
        return target == "number"
    return labels.dtype.kind == "f" or len(np.unique(labels)) > MOST_WHOLE_CLASSES


@dataclass(frozen=True)
class UserSplit:
    """Masks of the nodes, from a column that says train, validation or test."""

    train: np.ndarray | None
    validation: np.ndarray | None
    test: np.ndarray

    @classmethod
    def take_from(cls, graph: Graph, column: str | None) -> tuple["UserSplit", Graph]:
        """The split, and the graph without that column. A blank cell is in no part.

        With no column, every labelled node trains.
        """
        if column is None:
            return cls(None, None, np.zeros(graph.node_count, bool)), graph
        columns = dict(graph.features.columns) if isinstance(graph.features, Table) else {}
        name = find_column(column, list(columns), "The node table")
        cells = columns.pop(name)
        if not is_text(cells) and not is_number(cells):
            raise InputError(f"The split column {name!r} must say train, validation or test.")
        distinct, places = distinct_values(cells)
        parts = np.array([_part_named(cell, name) for cell in distinct])[places]
        train, validation, test = (parts == part for part in _PARTS)
        if not train.any():
            raise InputError(f"No node has 'train' in the split column {name!r}.")
        rest = graph.replace(features=Table(columns) if columns else None)
        return cls(train, validation if validation.any() else None, test), rest


def _part_named(cell: object, column: str) -> str:
    if is_blank(cell):
        return ""
    if (part := _PART_OF_WORD.get(as_text(cell).strip().casefold())) is None:
        raise InputError(
            f"The split column {column!r} holds {as_text(cell)!r}. "
            "Each cell must be train, validation, test or empty."
        )
    return part


def shuffled_by_label(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Places in random order within each label, so that every n-th is a stratified sample."""
    order = rng.permutation(len(labels))
    return order[np.argsort(labels[order], kind="stable")] if labels.ndim == 1 else order


def kinds_of(graph: Graph, rows: np.ndarray) -> list[str] | None:
    return None if graph.kinds is None else sorted(set(map(str, graph.kinds[rows])))


def rows_of_kinds(graph: Graph, kinds: list[str] | None) -> np.ndarray:
    """The nodes to predict for: where tracks have a genre, employees should not get one."""
    if graph.kinds is None or kinds is None:
        return np.arange(graph.node_count)
    names, places = distinct_values(graph.kinds)
    return np.flatnonzero(np.isin(names.astype(str), kinds)[places])


def reachable_rows(graph: Graph, rows: np.ndarray) -> np.ndarray:
    """Every node in a connected component with one of these rows."""
    from scipy.sparse.csgraph import connected_components

    if len(rows) == graph.node_count:
        return rows
    count, components = connected_components(graph.adjacency, directed=False)
    return np.flatnonzero(np.bincount(components[rows], minlength=count)[components])
