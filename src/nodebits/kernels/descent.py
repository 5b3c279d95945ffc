"""The discrete steps of BANE and LQANR. Given the factors Z, rows are independent."""

import numpy as np

from nodebits.kernels.compiler import float_kernel


@float_kernel
def descend_bits(bits: np.ndarray, residual: np.ndarray, coupling: np.ndarray, sweeps: int) -> None:
    """Cyclic coordinate descent on +-1 ``bits``, in place (BANE, Eq. 8).

    ``coupling`` is ZZ' with a zero diagonal and ``residual`` is PZ' - B coupling, whose sign is
    each bit's best value. It is updated only when a bit flips. A tie keeps the bit.
    """
    dimensions = bits.shape[1]
    for row in range(len(bits)):
        for _ in range(sweeps):
            wrong = 0
            for bit in range(dimensions):
                wrong += residual[row, bit] * bits[row, bit] < 0
            if not wrong:
                break
            for bit in range(dimensions):
                if residual[row, bit] * bits[row, bit] < 0:
                    change = np.float32(2) * bits[row, bit]
                    bits[row, bit] = -bits[row, bit]
                    for other in range(dimensions):
                        residual[row, other] += change * coupling[bit, other]


@float_kernel
def round_and_update(
    relaxed: np.ndarray,
    offset: np.ndarray,
    levels: np.ndarray,
    codes: np.ndarray,
    dual: np.ndarray,
) -> None:
    """With B = relaxed + offset: Q = the level nearest B + lambda, and lambda += B - Q.

    LQANR's Eqs. 21 and 17, in place. ``relaxed`` is left holding Q - lambda for the next step.
    """
    for row in range(len(codes)):
        for column in range(codes.shape[1]):
            dual[row, column] += relaxed[row, column] + offset[row, column]
            codes[row, column] = levels[0]
        for level in range(1, len(levels)):
            value, boundary = levels[level], np.float32(0.5) * (levels[level - 1] + levels[level])
            for column in range(codes.shape[1]):
                codes[row, column] = value if dual[row, column] > boundary else codes[row, column]
        for column in range(codes.shape[1]):
            dual[row, column] -= codes[row, column]
            relaxed[row, column] = codes[row, column] - dual[row, column]
