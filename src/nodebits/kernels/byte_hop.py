"""One hop over rows of signed bytes. A whole row stays in registers from its sum to its store."""

import functools
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from nodebits.kernels.compiler import kernel
from nodebits.kernels.intrinsics import _call, _prefetch, _splat, intrinsic

WIDTHS = (16, 32, 64, 96, 128)
"""The row lengths that ``hop_bytes`` takes."""
_ENTRIES_AHEAD = 48
_LANES = 16  # a row is handled in pieces, as LLVM makes slow code of a vector of 96
_F32, _I32, _I64 = ir.FloatType(), ir.IntType(32), ir.IntType(64)
_FLOATS, _BYTES = ir.VectorType(_F32, _LANES), ir.VectorType(ir.IntType(8), _LANES)


class _RowWriter:
    """Writes the LLVM code for rows of one width, each held as a list of vectors."""

    def __init__(self, builder: ir.IRBuilder, width: int) -> None:
        self.builder, self.width = builder, width

    def start_of(self, matrix: Any, row: ir.Value) -> ir.Value:
        return self.builder.gep(matrix.data, [self.builder.mul(row, _I64(self.width))])

    def _places(self, start: ir.Value, kind: ir.Type) -> list[ir.Value]:
        places = (self.builder.gep(start, [_I64(at)]) for at in range(0, self.width, _LANES))
        return [self.builder.bitcast(place, kind.as_pointer()) for place in places]

    def load_floats(self, array: Any) -> list[ir.Value]:
        return [self.builder.load(place, align=4) for place in self._places(array.data, _FLOATS)]

    def load(self, matrix: Any, row: ir.Value) -> list[ir.Value]:
        places = self._places(self.start_of(matrix, row), _BYTES)
        return [self.builder.sitofp(self.builder.load(p, align=1), _FLOATS) for p in places]

    def store(self, pieces: list[ir.Value], matrix: Any, row: ir.Value) -> None:
        """Clipped to +-127, and rounded."""
        builder, places = self.builder, self._places(self.start_of(matrix, row), _BYTES)
        for piece, place in zip(pieces, places, strict=True):
            for comparison, bound in (("<", 127), (">", -127)):
                bounds = _splat(builder, _F32(bound), _LANES)
                piece = builder.select(
                    builder.fcmp_ordered(comparison, piece, bounds), piece, bounds
                )
            piece = _call(builder, f"llvm.rint.v{_LANES}f32", _FLOATS, piece)
            integers = builder.fptosi(piece, ir.VectorType(_I32, _LANES))
            builder.store(builder.trunc(integers, _BYTES), place, align=1)

    def scaled(self, factor: ir.Value, pieces: list[ir.Value]) -> list[ir.Value]:
        factors = _splat(self.builder, factor, _LANES)
        return [self.builder.fmul(factors, piece) for piece in pieces]

    def plus(
        self, totals: list[ir.Value], factor: ir.Value, pieces: list[ir.Value]
    ) -> list[ir.Value]:
        """``totals + factor pieces``."""
        factors, name = _splat(self.builder, factor, _LANES), f"llvm.fmuladd.v{_LANES}f32"
        pairs = zip(pieces, totals, strict=True)
        return [_call(self.builder, name, _FLOATS, factors, piece, total) for piece, total in pairs]

    def squared_length(self, pieces: list[ir.Value]) -> ir.Value:
        builder = self.builder
        total = functools.reduce(builder.fadd, (builder.fmul(piece, piece) for piece in pieces))
        for half in (8, 4, 2, 1):
            picks = (ir.VectorType(_I32, half)(list(range(at, at + half))) for at in (0, half))
            total = builder.fadd(*(builder.shuffle_vector(total, total, pick) for pick in picks))
        return builder.extract_element(total, _I32(0))


@intrinsic(prefer_literal=True)
def _hop_row(typing: Any, width: Any, row: Any, arrays: Any, settings: Any) -> Any:
    """``hop_bytes`` for one row of a constant width."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        rows, here = _RowWriter(builder, width.literal_value), arguments[1]
        indptr, indices, weights, source, itself, added, centre, out = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(arrays, cgutils.unpack_tuple(builder, arguments[2]), strict=True)
        )
        loop, hop_share, own_share, added_share, length = cgutils.unpack_tuple(
            builder, arguments[3]
        )

        def integer_at(array: Any, place: ir.Value) -> ir.Value:
            return builder.sext(builder.load(builder.gep(array.data, [place])), _I64)

        own = rows.load(itself, here)
        totals = [cgutils.alloca_once_value(builder, piece) for piece in rows.scaled(loop, own)]
        degree = cgutils.alloca_once_value(builder, loop)
        start, stop = integer_at(indptr, here), integer_at(indptr, builder.add(here, _I64(1)))
        last = builder.sub(indices.nitems, _I64(1))
        with cgutils.for_range(builder, stop, start) as entries:
            later = builder.add(entries.index, _I64(_ENTRIES_AHEAD))
            later = builder.select(builder.icmp_signed("<", later, last), later, last)
            coming = rows.start_of(source, integer_at(indices, later))
            for offset in range(0, rows.width, 64):
                _prefetch(builder, builder.gep(coming, [_I64(offset)]))
            weight = builder.load(builder.gep(weights.data, [entries.index]))
            neighbour = rows.load(source, integer_at(indices, entries.index))
            sums = rows.plus(list(map(builder.load, totals)), weight, neighbour)
            for piece, total in zip(sums, totals, strict=True):
                builder.store(piece, total)
            builder.store(builder.fadd(builder.load(degree), weight), degree)

        to_mean = builder.fdiv(hop_share, builder.load(degree))
        result = rows.plus(rows.scaled(to_mean, list(map(builder.load, totals))), own_share, own)
        result = rows.plus(result, added_share, rows.load(added, here))
        result = rows.plus(result, _F32(-1), rows.load_floats(centre))
        squares = rows.squared_length(result)
        to_length = builder.fdiv(length, _call(builder, "llvm.sqrt.f32", _F32, squares))
        factor = builder.select(builder.fcmp_ordered(">", length, _F32(0)), to_length, _F32(1))
        is_defined = builder.fcmp_ordered(">", squares, _F32(1e-8))  # false for the NaN of 0 / 0
        result = [builder.select(is_defined, p, _FLOATS(None)) for p in rows.scaled(factor, result)]
        rows.store(result, out, here)

    if any(array.layout != "C" for array in arrays) or arrays[2].dtype != types.float32:
        return None
    return types.void(width, types.int64, arrays, settings), generate


@kernel
def hop_bytes(arrays: tuple[np.ndarray, ...], settings: tuple[np.float32, ...]) -> None:
    """``out = hop_share S source + own_share itself + added_share added - centre`` for a block.

    ``arrays`` are indptr, indices, weights, source, itself, added, centre and out. ``settings`` are
    loop, hop_share, own_share, added_share and length. S is the adjacency plus ``loop`` times the
    identity, scaled to rows that sum to 1, and an empty row of it gives zeros. A length above 0
    scales each row of the result to that length.
    """
    rows, width = arrays[7].shape
    for row in range(rows):  # each width must be a literal
        if width == 96:
            _hop_row(96, row, arrays, settings)
        elif width == 64:
            _hop_row(64, row, arrays, settings)
        elif width == 32:
            _hop_row(32, row, arrays, settings)
        elif width == 16:
            _hop_row(16, row, arrays, settings)
        elif width == 128:
            _hop_row(128, row, arrays, settings)
