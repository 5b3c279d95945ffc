"""Piecewise-linear functions of many columns at once."""

import numpy as np

from nodebits.kernels.compiler import float_kernel


@float_kernel
def sum_ramps(
    values: np.ndarray, starts: np.ndarray, slopes: np.ndarray, rises: np.ndarray, base: np.ndarray
) -> np.ndarray:
    """``base + sum_k clip((value - starts[k]) slopes[k], 0, rises[k])`` by column; 0 for NaN."""
    out = np.empty(values.shape, np.float32)
    for row in range(len(values)):
        given, total = values[row], out[row]
        for column in range(len(base)):
            total[column] = base[column]
        for ramp in range(len(starts)):
            for column in range(len(base)):
                risen = np.float32((given[column] - starts[ramp, column]) * slopes[ramp, column])
                risen = risen if risen > 0 else np.float32(0)
                total[column] += risen if risen < rises[ramp, column] else rises[ramp, column]
        for column in range(len(base)):
            total[column] = total[column] if given[column] == given[column] else np.float32(0)
    return out
