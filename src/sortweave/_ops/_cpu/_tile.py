"""The innermost loop of a matrix product, written as LLVM vector code.

LLVM does not keep a tile of sums in registers when it vectorises plain loops. Its generic vectors
are portable: a panel is two registers under AVX2, one under AVX-512 and four under NEON.
"""

import itertools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# Six rows of one cache line each fill twelve of AVX2's sixteen registers.
TILE_ROWS = 6
PANEL_BYTES = 64

_I32, _I64 = ir.IntType(32), ir.IntType(64)


class _Panels:
    """Operations on one panel, or on its first `width` values."""

    def __init__(self, builder: Any, scalar: Any, bits: int, width: Any | None) -> None:
        self.builder, self.lanes = builder, 8 * PANEL_BYTES // bits
        self.type = ir.VectorType(scalar, self.lanes)
        self.zero = ir.Constant(self.type, None)
        self._suffix, self._alignment = f"v{self.lanes}f{bits}", bits // 8
        self._mask = None
        if width is not None:
            lanes = ir.Constant(ir.VectorType(_I32, self.lanes), list(range(self.lanes)))
            self._mask = builder.icmp_signed("<", lanes, self.splat(builder.trunc(width, _I32)))

    def _call(self, name: str, result: Any, *arguments: Any) -> Any:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, arguments)

    def splat(self, value: Any) -> Any:
        empty = ir.Constant(ir.VectorType(value.type, self.lanes), None)
        first = self.builder.insert_element(empty, value, _I32(0))
        zeros = ir.Constant(ir.VectorType(_I32, self.lanes), None)
        return self.builder.shuffle_vector(first, empty, zeros)

    def load(self, pointer: Any) -> Any:
        pointer = self.builder.bitcast(pointer, self.type.as_pointer())
        if self._mask is None:
            return self.builder.load(pointer, align=self._alignment)
        name = f"llvm.masked.load.{self._suffix}.p0"
        return self._call(name, self.type, pointer, _I32(self._alignment), self._mask, self.zero)

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        return self._call(f"llvm.fmuladd.{self._suffix}", self.type, a, b, c)


def _read(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.load(builder.gep(pointer, [index]))


def _emit_sums(
    panels: _Panels, starts: list[Any], a_columns: Any, b: Any, b_rows: Any, depth: Any
) -> list[Any]:
    builder, rows = panels.builder, len(starts)
    sums = [cgutils.alloca_once_value(builder, panels.zero) for _ in range(rows)]
    with cgutils.for_range(builder, depth) as loop:
        panel = panels.load(builder.gep(b, [_read(builder, b_rows, loop.index)]))
        column = _read(builder, a_columns, loop.index)
        for start, total in zip(starts, sums, strict=True):
            factor = panels.splat(_read(builder, start, column))
            builder.store(panels.multiply_add(factor, panel, builder.load(total)), total)
    return [builder.load(total) for total in sums]


def _emit_store(builder: Any, values: Any, place: Any, add: Any) -> None:
    place = builder.bitcast(place, values.type.as_pointer())
    with builder.if_else(add) as (adding, setting):
        with adding:
            builder.store(builder.fadd(values, builder.load(place, align=1)), place, align=1)
        with setting:
            builder.store(values, place, align=1)


def _emit_partial_store(panels: _Panels, source: Any, place: Any, width: Any, add: Any) -> None:
    """Store in pieces of 8, 4, 2 and 1, because a masked store is slow on AMD's processors."""
    builder, scalar = panels.builder, panels.type.element
    source = builder.bitcast(source, scalar.as_pointer())
    piece = panels.lanes
    while piece := piece // 2:
        with builder.if_then(builder.icmp_signed("!=", builder.and_(width, _I64(piece)), _I64(0))):
            done = builder.and_(width, _I64(-2 * piece))
            kind = ir.VectorType(scalar, piece).as_pointer()
            values = builder.load(builder.bitcast(builder.gep(source, [done]), kind), align=1)
            _emit_store(builder, values, builder.gep(place, [done]), add)


def _tile_function(module: Any, kinds: list[Any], bits: int, rows: int, partial: bool) -> Any:
    """Each shape of tile is a function of its own, so that its loop has all the registers."""
    name = f"sortweave_tile_f{bits}_{rows}_{'partial' if partial else 'whole'}"
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), kinds), name)
    function.linkage = "internal"
    function.attributes.add("noinline")
    builder = ir.IRBuilder(function.append_basic_block())
    c, c_rows, a, a_rows, a_columns, b, b_rows, depth, first, end, add = function.args
    scalar = ir.FloatType() if bits == 32 else ir.DoubleType()
    width = builder.sub(end, first)
    panels = _Panels(builder, scalar, bits, width if partial else None)
    starts = [builder.gep(a, [_read(builder, a_rows, _I64(row))]) for row in range(rows)]
    with cgutils.for_range_slice(builder, first, end, _I64(panels.lanes)) as (column, _):
        sums = _emit_sums(panels, starts, a_columns, builder.gep(b, [column]), b_rows, depth)
        corner = builder.gep(c, [column])
        if partial:
            held = cgutils.alloca_once(builder, panels.type, rows)
            for row, total in enumerate(sums):
                builder.store(total, builder.gep(held, [_I64(row)]))
            with cgutils.for_range(builder, _I64(rows)) as loop:
                place = builder.gep(corner, [_read(builder, c_rows, loop.index)])
                _emit_partial_store(panels, builder.gep(held, [loop.index]), place, width, add)
        else:
            places = [builder.gep(corner, [_read(builder, c_rows, _I64(i))]) for i in range(rows)]
            for total, place in zip(sums, places, strict=True):
                _emit_store(builder, total, place, add)
    builder.ret_void()
    return function


@intrinsic
def multiply_tile(
    typing: Any, arrays: Any, row: Any, rows: Any, step: Any, depth: Any, width: Any, add: Any
) -> Any:
    """At most TILE_ROWS rows of `product`, summed over `depth` steps."""
    bits = arrays[0].dtype.bitwidth

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        packed, row, rows, step, depth, width, add = values
        zero = _I64(0)
        starts = (zero, row, zero, row, step, zero, step)
        pointers = [
            builder.gep(context.make_array(kind)(context, builder, array).data, [start])
            for kind, array, start in zip(
                arrays, cgutils.unpack_tuple(builder, packed), starts, strict=True
            )
        ]
        whole = builder.and_(width, _I64(-8 * PANEL_BYTES // bits))
        for count, partial in itertools.product(range(1, TILE_ROWS + 1), (False, True)):
            columns = (whole, width) if partial else (zero, whole)
            wanted = builder.icmp_signed("==", rows, _I64(count))
            with builder.if_then(builder.and_(wanted, builder.icmp_signed("<", *columns))):
                arguments = [*pointers, depth, *columns, add]
                kinds = [argument.type for argument in arguments]
                builder.call(_tile_function(builder.module, kinds, bits, count, partial), arguments)

    return types.void(arrays, *[types.int64] * 5, types.boolean), emit


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring a cache line in, without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        place = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [place.type, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, second_level, as_data = _I32(0), _I32(2), _I32(1)
        builder.call(function, [place, for_reading, second_level, as_data])

    return types.void(array, types.int64), emit
