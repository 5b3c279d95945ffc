"""LLVM operations on single 64-bit words of a code. Numba's cache does not watch this file."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from nodebits.kernels.compiler import inlined
from nodebits.kernels.intrinsics import _address, _splat, intrinsic

DRAWS = 16
_FLOATS = ir.VectorType(ir.FloatType(), 64)
_MANTISSA = 2**23


@intrinsic
def popcount(typing: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda c, builder, s, a: builder.ctpop(a[0])


@intrinsic
def float_of_bits(typing: Any, bits: Any) -> Any:
    return types.float32(types.int32), lambda c, builder, s, a: builder.bitcast(
        a[0], ir.FloatType()
    )


@intrinsic
def bits_of_float(typing: Any, value: Any) -> Any:
    return types.int32(types.float32), lambda c, builder, s, a: builder.bitcast(
        a[0], ir.IntType(32)
    )


@intrinsic
def add_where_set(typing: Any, totals: Any, first: Any, word: Any, amount: Any) -> Any:
    """``totals[first + i] += amount`` for each bit i that is set in the word."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = _address(context, builder, signature, arguments, _FLOATS)
        before = builder.load(place, align=4)
        is_set = builder.bitcast(arguments[2], ir.VectorType(ir.IntType(1), 64))
        after = builder.fadd(before, _splat(builder, arguments[3], 64))
        builder.store(builder.select(is_set, after, before), place, align=4)

    return types.void(totals, types.int64, types.int64, types.float32), generate


@intrinsic
def positive_bits(typing: Any, values: Any, first: Any) -> Any:
    """The word whose bit i is set where ``values[first + i] > 0``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floats = builder.load(_address(context, builder, signature, arguments, _FLOATS), align=4)
        return builder.bitcast(builder.fcmp_ordered(">", floats, _FLOATS(None)), ir.IntType(64))

    return types.int64(values, types.int64), generate


@intrinsic(prefer_literal=True)
def draw_from_lanes(
    typing: Any, shares: Any, count: Any, chance: Any, drawn: Any, totals: Any
) -> Any:
    """Deal a constant count of shares into DRAWS lanes, and draw one place from each by its share.

    ``chance`` is uniform in [0, 1). ``totals`` receives each lane's sum.
    """
    floats, places = ir.VectorType(ir.FloatType(), DRAWS), ir.VectorType(ir.IntType(32), DRAWS)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def start_of(argument: int, kind: Any) -> Any:
            array = context.make_array(signature.args[argument])
            data = array(context, builder, arguments[argument]).data
            return builder.bitcast(data, kind.as_pointer())

        sums = [floats(None)]
        for row in range(count.literal_value // DRAWS):
            place = builder.gep(start_of(0, floats), [ir.IntType(32)(row)])
            sums.append(builder.fadd(sums[-1], builder.load(place, align=4)))
        mark = builder.fmul(sums[-1], _splat(builder, arguments[2], DRAWS))
        chosen = places(list(range(DRAWS)))
        for running in sums[1:-1]:
            later = builder.add(chosen, places([DRAWS] * DRAWS))
            chosen = builder.select(builder.fcmp_ordered("<", running, mark), later, chosen)
        builder.store(chosen, start_of(3, places), align=4)
        builder.store(sums[-1], start_of(4, floats), align=4)

    return types.void(shares, count, types.float32, drawn, totals), generate


@inlined
def decay_step(rate: float) -> np.int32:
    """What ``decay`` takes to stand for ``exp(-rate * count)``."""
    return np.int32(rate / np.log(2) * _MANTISSA)


@inlined
def decay(count: np.int32, step: np.int32) -> np.float32:
    """An exponential within 6%, by counting down a float's bits. It must stay above 2^-126."""
    return float_of_bits(np.int32(127 * _MANTISSA - count * step))
