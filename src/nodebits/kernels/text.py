"""Writes values as text, which is most of the time that a text export takes."""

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


@kernel
def format_floats(values: np.ndarray, separator: int) -> np.ndarray:
    """As ``format_rows``, for finite float32. Nine digits read back exactly."""
    text = np.empty(16 * values.size + len(values), np.uint8)
    powers = 10.0 ** np.arange(-46, 55)
    end = 0
    for row in range(len(values)):
        for value in values[row]:
            size = abs(np.float64(value))
            exponent = int(np.floor(np.log10(size))) if size else 0
            digits = np.uint64(size * powers[54 - exponent] + 0.5)
            if digits >= 10**9:
                digits, exponent = digits // np.uint64(10), exponent + 1
            text[end], text[end + 1] = separator, ord("-")
            end += 1 + (value < 0)
            for place in range(9, 1, -1):
                text[np.uint64(end + place)] = np.uint64(ord("0")) + digits % np.uint64(10)
                digits //= np.uint64(10)
            text[end], text[end + 1], text[end + 10] = ord("0") + digits, ord("."), ord("e")
            text[end + 11] = ord("-") if exponent < 0 else ord("+")
            text[end + 12], text[end + 13] = (
                ord("0") + abs(exponent) // 10,
                ord("0") + abs(exponent) % 10,
            )
            end += 14
        text[end] = ord("\n")
        end += 1
    return text[:end]
