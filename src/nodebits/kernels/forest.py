"""Sums the leaves that rows reach in a list of decision trees."""

import numpy as np

from nodebits.kernels.compiler import kernel

_ROWS_IN_STEP = 64  # rows that descend together, so that none waits on its own last load


@kernel
def add_leaves(
    inputs: np.ndarray,
    roots: np.ndarray,
    depths: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    missing_right: np.ndarray,
    children: np.ndarray,
    values: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add tree t's leaf to column ``t % outputs`` of ``totals``. ``Trees`` describes the arrays."""
    places = np.empty(_ROWS_IN_STEP, np.uint32)
    for first in range(0, len(inputs), _ROWS_IN_STEP):
        rows = inputs[first : first + _ROWS_IN_STEP]
        sums = totals[first : first + _ROWS_IN_STEP]
        for tree in range(len(roots)):
            places[:] = roots[tree]
            for _ in range(depths[tree]):
                for row in range(len(rows)):
                    node = places[row]
                    value = rows[row, columns[node]]
                    right = (value > thresholds[node]) | (np.isnan(value) & missing_right[node])
                    places[row] = children[node] + np.uint32(right)
            output = tree % totals.shape[1]
            for row in range(len(rows)):
                sums[row, output] += values[places[row]]
