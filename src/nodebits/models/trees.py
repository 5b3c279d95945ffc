"""Boosted trees as plain arrays: scikit-learn fits them, and they are saved and run without it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from nodebits.errors import InputError
from nodebits.kernels.forest import add_leaves
from nodebits.runtime.blocks import map_rows
from nodebits.runtime.saved_forms import saved_as

if TYPE_CHECKING:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

Booster: TypeAlias = "HistGradientBoostingClassifier | HistGradientBoostingRegressor"


@saved_as("trees", "width baseline roots depths columns thresholds missing_right children values")
@dataclass(frozen=True)
class Trees:
    """A sum of trees. The last five arrays have an entry for each node of each tree.

    A row goes from a node to ``children[node]``, or to the node after that one if its value in
    ``columns[node]`` is above ``thresholds[node]``. A leaf is its own child.

    Examples
    --------
    >>> from sklearn.ensemble import HistGradientBoostingClassifier
    >>> inputs = np.arange(100.0)[:, None]
    >>> trees = Trees.fit(HistGradientBoostingClassifier(), inputs, inputs[:, 0] >= 50)
    >>> trees.probabilities([[3], [97]]).round(2).tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """

    width: int
    """The number of input columns."""
    baseline: np.ndarray
    """Where each output starts. Tree t adds to output ``t % len(baseline)``."""
    roots: np.ndarray
    depths: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    missing_right: np.ndarray
    """Whether NaN counts as above the threshold."""
    children: np.ndarray
    values: np.ndarray

    def __post_init__(self) -> None:
        # The kernel trusts these arrays, and they may come from a file.
        per_node = (self.columns, self.thresholds, self.missing_right, self.children)
        is_split = self.children != np.arange(len(self.children))
        stays = (self.thresholds == np.inf) & ~self.missing_right
        if (
            any(array.shape != self.values.shape for array in per_node)
            or self.roots.shape != self.depths.shape
            or any(array.dtype != np.uint32 for array in (self.roots, self.columns, self.children))
            or np.any(self.roots >= len(self.values))
            or np.any(self.children[is_split] >= len(self.values) - 1)
            or np.any(self.columns >= self.width)
            or not np.all(is_split | stays)
        ):
            raise ValueError("the trees' arrays do not fit together")

    @classmethod
    def fit(
        cls, booster: Booster, inputs: np.ndarray, targets: np.ndarray, **options: np.ndarray
    ) -> "Trees":
        """Fit ``booster`` to numeric columns, with ``options`` such as ``sample_weight``.

        It runs on one thread, since its sums of gradients depend on the number of threads.
        """
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1, user_api="openmp"):
            booster.fit(np.asarray(inputs, np.float32), targets, **options)
        return cls.of(booster)

    @classmethod
    def of(cls, booster: Booster) -> "Trees":
        """The trees of a fitted booster. scikit-learn has no public view of them."""
        tables = [tree.nodes for outputs in booster._predictors for tree in outputs]
        roots = np.cumsum([0, *map(len, tables[:-1])])
        nodes = np.concatenate(list(map(_siblings_adjacent, tables, roots)))
        if nodes["is_categorical"].any():
            raise InputError("Trees take numeric columns only, and no categorical_features.")
        is_leaf = nodes["is_leaf"].astype(bool)
        return cls(
            width=int(booster.n_features_in_),
            baseline=np.ravel(booster._baseline_prediction).astype(np.float64),
            roots=roots.astype(np.uint32),
            depths=np.array([table["depth"].max() for table in tables], np.int32),
            columns=np.where(is_leaf, 0, nodes["feature_idx"]).astype(np.uint32),
            thresholds=_rounded_down(np.where(is_leaf, np.inf, nodes["num_threshold"])),
            missing_right=~is_leaf & (nodes["missing_go_to_left"] == 0),
            children=np.ascontiguousarray(nodes["left"], np.uint32),
            values=np.ascontiguousarray(nodes["value"], np.float64),
        )

    def scores(self, inputs: np.ndarray) -> np.ndarray:
        """(rows, outputs): a regression's number, two classes' log-odds, or each class's logit."""
        inputs = np.ascontiguousarray(inputs, np.float32)
        if inputs.shape[1:] != (self.width,):
            raise InputError(f"The trees take {self.width} columns, not shape {inputs.shape}.")
        return map_rows(self._block_scores, inputs)

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        """(rows, classes), in the order of the booster's ``classes_``."""
        logits = self.scores(inputs)
        if logits.shape[1] == 1:
            logits = np.hstack([np.zeros_like(logits), logits])
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def _block_scores(self, block: np.ndarray) -> np.ndarray:
        totals = np.tile(self.baseline, (len(block), 1))
        splits = (self.columns, self.thresholds, self.missing_right, self.children)
        add_leaves(block, self.roots, self.depths, *splits, self.values, totals)
        return totals


def _siblings_adjacent(nodes: np.ndarray, root: int) -> np.ndarray:
    """One tree's nodes with each right child after its left one, numbered from ``root``."""
    splits = nodes[nodes["is_leaf"] == 0]
    order = np.concatenate([[0], np.column_stack([splits["left"], splits["right"]]).ravel()])
    places = np.argsort(order)
    moved = nodes[order]
    moved["left"] = root + np.where(moved["is_leaf"], np.arange(len(moved)), places[moved["left"]])
    return moved


def _rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """As float32, such that every float32 value stays on the same side."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
