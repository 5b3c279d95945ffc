"""LLVM operations that Numba does not expose: wide integer vectors, popcount and prefetch.

They are written in portable LLVM IR, which becomes AVX-512, AVX2, NEON or scalar code to suit
the CPU. After an edit here, delete ``__pycache__``: Numba's cache does not watch this file.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # its stubs count the typing context as an argument

Values = Sequence[ir.Value]
Lowering = tuple[Signature, Callable[..., ir.Value | None]]
"""What an intrinsic gives Numba: its type, and the function that writes its IR."""

LANES = 64
"""Codes compared at once. A comparison's outcome is one bit each of an int64."""

_STREAM_AHEAD = 1024  # words
_ROWS_AHEAD = 64  # entries
_I32, _I64 = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_I64, LANES)


class _LanesType(types.Type):
    """A vector of LANES int64 values, held in registers."""


_lanes = _LanesType("nodebits.lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _prefetch(builder: ir.IRBuilder, place: ir.Value) -> None:
    place = builder.bitcast(place, ir.IntType(8).as_pointer())
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), place, _I32(0), _I32(2), _I32(1))


def _splat(builder: ir.IRBuilder, value: ir.Value, lanes: int) -> ir.Value:
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, lanes)(None))


def _address(
    context: BaseContext,
    builder: ir.IRBuilder,
    signature: Signature,
    arguments: Values,
    kind: ir.Type,
) -> ir.Value:
    """The place of element ``arguments[1]`` of the contiguous array ``arguments[0]``."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), kind.as_pointer())


def _elementwise(operation: str) -> Callable[..., Any]:
    def typed(typing: TypingContext, left: types.Type, right: types.Type) -> Lowering:
        return _lanes(_lanes, _lanes), lambda c, builder, s, a: getattr(builder, operation)(*a)

    return intrinsic(typed)


lanes_add = _elementwise("add")
lanes_subtract = _elementwise("sub")
lanes_and = _elementwise("and_")
lanes_xor = _elementwise("xor")
lanes_shift_left = _elementwise("shl")


@intrinsic
def lanes_of(typing: TypingContext, value: types.Type) -> Lowering:
    return _lanes(types.int64), lambda c, builder, s, a: _splat(builder, a[0], LANES)


@intrinsic
def lanes_load(typing: TypingContext, array: types.Array, index: types.Type) -> Lowering:
    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> ir.Value:
        return builder.load(_address(context, builder, signature, arguments, _VECTOR), align=8)

    return _lanes(array, types.int64), generate


@intrinsic
def lanes_store(
    typing: TypingContext, array: types.Array, index: types.Type, values: types.Type
) -> Lowering:
    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> None:
        place = _address(context, builder, signature, arguments, _VECTOR)
        builder.store(arguments[2], place, align=8)

    return types.void(array, types.int64, _lanes), generate


@intrinsic
def lanes_popcount(typing: TypingContext, values: types.Type) -> Lowering:
    name = f"llvm.ctpop.v{LANES}i64"
    return _lanes(_lanes), lambda c, builder, s, a: _call(builder, name, _VECTOR, a[0])


@intrinsic
def lanes_below(typing: TypingContext, values: types.Type, bounds: types.Type) -> Lowering:
    """Bit i is set where ``values[i] < bounds[i]``."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> ir.Value:
        return builder.bitcast(builder.icmp_signed("<", *arguments), _I64)

    return types.int64(_lanes, _lanes), generate


@intrinsic
def lanes_any_negative(typing: TypingContext, values: types.Type) -> Lowering:
    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> ir.Value:
        # Fold to one register by OR, which keeps sign bits, and compare only that.
        folded, width = arguments[0], LANES
        while width > 8:
            width //= 2
            halves = (list(range(start, start + width)) for start in (0, width))
            picks = [ir.VectorType(_I32, width)(half) for half in halves]
            folded = builder.or_(*(builder.shuffle_vector(folded, folded, p) for p in picks))
        signs = builder.bitcast(builder.icmp_signed("<", folded, folded.type(None)), ir.IntType(8))
        return builder.icmp_unsigned("!=", signs, signs.type(0))

    return types.boolean(_lanes), generate


@intrinsic
def trailing_zeros(typing: TypingContext, value: types.Type) -> Lowering:
    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> ir.Value:
        return _call(builder, "llvm.cttz.i64", _I64, arguments[0], cgutils.false_bit)

    return types.int64(types.int64), generate


@intrinsic
def load_word(typing: TypingContext, array: types.Array, index: types.Type) -> Lowering:
    """The eight bytes from ``array[index]`` on, at any alignment."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> ir.Value:
        return builder.load(_address(context, builder, signature, arguments, _I64), align=1)

    return types.int64(array, types.int64), generate


@intrinsic(prefer_literal=True)
def transpose_words(
    typing: TypingContext,
    data: types.Array,
    at: types.Type,
    words: types.IntegerLiteral,
    tile: types.Array,
    to: types.Type,
) -> Lowering:
    """Copy LANES rows of a constant number of words from ``data[at:]`` to ``tile[to:]``."""
    count = words.literal_value

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> None:
        eight_rows, eight_words = ir.VectorType(_I64, 8 * count), ir.VectorType(_I64, 8)
        source = _address(context, builder, signature, arguments, eight_rows)
        target = context.make_array(tile)(context, builder, arguments[3]).data
        source, target = (
            builder.bitcast(source, _I64.as_pointer()),
            builder.gep(target, arguments[4:]),
        )
        with cgutils.for_range(builder, _I64(LANES // 8)) as loop:
            first = builder.gep(source, [builder.mul(loop.index, _I64(8 * count))])
            rows = builder.load(builder.bitcast(first, eight_rows.as_pointer()), align=1)
            for word in range(count):
                _prefetch(builder, builder.gep(first, [_I64(_STREAM_AHEAD + 8 * word)]))
                pick = ir.VectorType(_I32, 8)(list(range(word, 8 * count, count)))
                lane = builder.add(builder.mul(loop.index, _I64(8)), _I64(word * LANES))
                place = builder.bitcast(builder.gep(target, [lane]), eight_words.as_pointer())
                builder.store(builder.shuffle_vector(rows, rows, pick), place, align=8)

    return types.void(data, types.int64, words, tile, types.int64), generate


@intrinsic
def prefetch(typing: TypingContext, array: types.Array, index: types.Type) -> Lowering:
    """Start loading the cache line of the array's flat element ``index``. It cannot fault."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> None:
        _prefetch(builder, _address(context, builder, signature, arguments, _I64))

    return types.void(array, types.int64), generate


@intrinsic(prefer_literal=True)
def add_rows(
    typing: TypingContext,
    lanes: types.IntegerLiteral,
    column: types.Type,
    indices: types.Array,
    weights: types.Array,
    start: types.Type,
    stop: types.Type,
    source: types.Array,
    total: types.Array,
) -> Lowering | None:
    """For a constant number of columns: ``total += weights[e] * source[indices[e]]``, in order.

    The sums stay in registers from entry ``start`` to ``stop``. Meanwhile the row of the entry
    that is ``_ROWS_AHEAD`` further on is prefetched.
    """
    count, floats = lanes.literal_value, ir.VectorType(ir.FloatType(), lanes.literal_value)

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> None:
        _, first, _, _, low, high, *_ = arguments
        rows, scales, matrix, sums = (
            context.make_array(signature.args[p])(context, builder, arguments[p])
            for p in (2, 3, 6, 7)
        )
        width, item = builder.extract_value(matrix.shape, 1), context.get_data_type(source.dtype)
        item_bytes, last = context.get_abi_sizeof(item), builder.sub(rows.nitems, _I64(1))

        def row_of(entry: ir.Value) -> ir.Value:
            row = builder.load(builder.gep(rows.data, [entry]))
            row = context.cast(builder, row, indices.dtype, types.int64)
            return builder.gep(matrix.data, [builder.add(builder.mul(row, width), first)])

        place = builder.bitcast(builder.gep(sums.data, [first]), floats.as_pointer())
        held = cgutils.alloca_once_value(builder, builder.load(place, align=4))
        with cgutils.for_range(builder, high, low) as loop:
            later = builder.add(loop.index, _I64(_ROWS_AHEAD))
            coming = row_of(builder.select(builder.icmp_signed("<", later, last), later, last))
            for offset in {*range(0, count, 64 // item_bytes), count - 1}:
                _prefetch(builder, builder.gep(coming, [_I64(offset)]))
            pointer = builder.bitcast(row_of(loop.index), ir.VectorType(item, count).as_pointer())
            values = builder.load(pointer, align=item_bytes)
            values = values if values.type == floats else builder.sitofp(values, floats)
            weight = _splat(builder, builder.load(builder.gep(scales.data, [loop.index])), count)
            parts = (weight, values, builder.load(held))
            builder.store(_call(builder, f"llvm.fmuladd.v{count}f32", floats, *parts), held)
        builder.store(builder.load(held), place, align=4)

    if weights.dtype != types.float32 or source.layout != "C":
        return None
    integer = types.int64
    arguments = (lanes, integer, indices, weights, integer, integer, source, total)
    return types.void(*arguments), generate
