"""Row-wise steps on dense blocks, and the fixed-point form that hop matrices are held in."""

import numpy as np

from nodebits.kernels.compiler import float_kernel

FIXED_ONE = 32767
"""Hop matrices hold values in [-1, 1] as int16 multiples of 1 / FIXED_ONE.

Propagation waits on memory, so half the bytes is about twice the speed. Averaging never
leaves the range, and the rounding error is 1.5e-5 a value.
"""


@float_kernel
def _scale_rows(block: np.ndarray, centre: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(block)):
        squares, occupied = 0.0, False
        for column in range(block.shape[1]):
            occupied |= block[row, column] != 0
            squares += np.float64(np.float32(block[row, column]) - centre[column]) ** 2
        scale = 1 / np.sqrt(squares) if occupied and squares > 0 else 0.0
        for column in range(block.shape[1]):
            out[row, column] = (np.float32(block[row, column]) - centre[column]) * scale


def unit_rows(block: np.ndarray, centre: np.ndarray | None = None) -> np.ndarray:
    """``block - centre`` with rows of length 1, in float32. A row of zeros stays zero."""
    out = np.empty(block.shape, np.float32)
    _scale_rows(block, np.zeros(block.shape[1], np.float32) if centre is None else centre, out)
    return out


@float_kernel
def inverse_lengths(block: np.ndarray) -> np.ndarray:
    """One over each row's length, or 0 for a row of zeros."""
    scales = np.empty(len(block), np.float32)
    for row in range(len(block)):
        squares = 0.0
        for column in range(block.shape[1]):
            squares += np.float64(block[row, column]) ** 2
        scales[row] = 1 / np.sqrt(squares) if squares > 1e-76 else 0
    return scales


@float_kernel
def _round_to_fixed(block: np.ndarray, out: np.ndarray) -> None:
    one = np.float32(FIXED_ONE)
    for row in range(len(block)):
        for column in range(block.shape[1]):
            out[row, column] = np.int32(np.rint(min(max(block[row, column] * one, -one), one)))


def to_fixed(block: np.ndarray) -> np.ndarray:
    out = np.empty(block.shape, np.int16)
    _round_to_fixed(np.ascontiguousarray(block, np.float32), out)
    return out


@float_kernel
def _scale_to_float(values: np.ndarray, out: np.ndarray) -> None:
    for place in range(len(values)):
        out[place] = np.float32(values[place]) * np.float32(1 / FIXED_ONE)


def to_float(block: np.ndarray) -> np.ndarray:
    out = np.empty(block.shape, np.float32)
    _scale_to_float(block.ravel(), out.ravel())
    return out
