"""The innermost loop of a matrix product, written as LLVM vector code.

LLVM does not keep a tile of sums in registers when it vectorises plain loops. Its generic vectors
are portable: a panel is two registers under AVX2, one under AVX-512 and four under NEON.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# Six rows of one cache line each fill twelve of AVX2's sixteen registers.
TILE_ROWS = 6
PANEL_BYTES = 64

_I1, _I32, _I64 = ir.IntType(1), ir.IntType(32), ir.IntType(64)


class _Panels:
    """Loads and stores of one panel, or of its first `width` values."""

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

    def store(self, value: Any, pointer: Any) -> None:
        pointer = self.builder.bitcast(pointer, self.type.as_pointer())
        if self._mask is None:
            self.builder.store(value, pointer, align=self._alignment)
        else:
            name = f"llvm.masked.store.{self._suffix}.p0"
            self._call(name, ir.VoidType(), value, pointer, _I32(self._alignment), self._mask)

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        return self._call(f"llvm.fmuladd.{self._suffix}", self.type, a, b, c)


def _emit_tile(panels: _Panels, rows: int, arrays: list[Any], depth: Any, add: Any) -> None:
    builder = panels.builder
    c, c_rows, a, a_rows, a_columns, b, b_rows = arrays

    def at(pointer: Any, offsets: Any, index: Any) -> Any:
        return builder.gep(pointer, [builder.load(builder.gep(offsets, [index]))])

    a_starts = [at(a, a_rows, _I64(row)) for row in range(rows)]
    sums = [cgutils.alloca_once_value(builder, panels.zero) for _ in range(rows)]
    with cgutils.for_range(builder, depth) as loop:
        panel = panels.load(at(b, b_rows, loop.index))
        for start, total in zip(a_starts, sums, strict=True):
            factor = panels.splat(builder.load(at(start, a_columns, loop.index)))
            builder.store(panels.multiply_add(factor, panel, builder.load(total)), total)
    places = [at(c, c_rows, _I64(row)) for row in range(rows)]
    with builder.if_then(add):
        for place, total in zip(places, sums, strict=True):
            builder.store(builder.fadd(builder.load(total), panels.load(place)), total)
    for place, total in zip(places, sums, strict=True):
        panels.store(builder.load(total), place)


@intrinsic
def multiply_tile(
    typing: Any,
    arrays: Any,
    row: Any,
    rows: Any,
    step: Any,
    depth: Any,
    column: Any,
    width: Any,
    add: Any,
) -> Any:
    """One tile of `product`: at most TILE_ROWS rows and one panel, summed over `depth` steps."""
    dtype = arrays[0].dtype

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        packed, row, rows, step, depth, column, width, add = values
        starts = (column, row, _I64(0), row, step, column, step)
        pointers = [
            builder.gep(context.make_array(kind)(context, builder, array).data, [start])
            for kind, array, start in zip(
                arrays, cgutils.unpack_tuple(builder, packed), starts, strict=True
            )
        ]
        partial = builder.icmp_signed("<", width, _I64(8 * PANEL_BYTES // dtype.bitwidth))
        with builder.if_else(partial) as branches:
            for branch, limit in zip(branches, (width, None), strict=True):
                with branch:
                    panels = _Panels(builder, context.get_value_type(dtype), dtype.bitwidth, limit)
                    for count in range(1, TILE_ROWS + 1):
                        with builder.if_then(builder.icmp_signed("==", rows, _I64(count))):
                            _emit_tile(panels, count, pointers, depth, add)

    return types.void(arrays, *[types.int64] * 6, types.boolean), emit
