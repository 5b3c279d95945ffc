"""Writes small integers as text, which is most of the time that a text export takes."""

import numpy as np

from nodebits.kernels.compiler import kernel


@kernel
def format_rows(values: np.ndarray, separator: int) -> np.ndarray:
    """Each value, from -99 to 99, after a separator, and a line feed after each row."""
    text = np.empty(4 * values.size + len(values), np.uint8)
    end = np.uint64(0)
    one = np.uint64(1)
    for row in range(len(values)):
        for value in values[row]:
            # Every character is written, and the end moves past only those that belong.
            size = np.uint8(abs(value))
            text[end], text[end + one] = separator, ord("-")
            end += one + np.uint64(value < 0)
            if size > 9:
                text[end] = ord("0") + size // 10
                end += one
            text[end] = ord("0") + size % 10
            end += one
        text[end] = ord("\n")
        end += one
    return text[:end]
