"""Transposing a matrix in blocks of 8 x 8, by vector shuffles."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sortweave._ops._cpu._jit import Array, helper

_SIDE = 8
# Columns taken together: long enough to read whole cache lines, few enough to keep writing to.
_STRIP = 32


@intrinsic
def _transpose_block(
    typing: Any, to: Any, to_start: Any, to_stride: Any, source: Any, start: Any, stride: Any
) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = ir.VectorType(context.get_value_type(to.dtype), _SIDE)

        def row_pointers(kind: Any, array: Any, start: Any, stride: Any) -> list[Any]:
            data = context.make_array(kind)(context, builder, array).data
            places = [builder.add(start, builder.mul(stride, start.type(i))) for i in range(_SIDE)]
            return [builder.bitcast(builder.gep(data, [p]), vector.as_pointer()) for p in places]

        rows = [builder.load(row, align=1) for row in row_pointers(source, *values[3:])]
        # Swap the off-diagonal quarters of every square of side 2, then 4, then 8.
        for half in (1, 2, 4):
            upper = [_SIDE + j - half if j & half else j for j in range(_SIDE)]
            masks = [
                ir.Constant(ir.VectorType(ir.IntType(32), _SIDE), [j + shift for j in upper])
                for shift in (0, half)
            ]
            rows = [
                builder.shuffle_vector(rows[i & ~half], rows[i | half], masks[bool(i & half)])
                for i in range(_SIDE)
            ]
        for row, pointer in zip(rows, row_pointers(to, *values[:3]), strict=True):
            builder.store(row, pointer, align=1)

    return types.void(to, types.int64, types.int64, source, types.int64, types.int64), emit


@helper
def transpose(
    to: Array, to_stride: int, source: Array, stride: int, rows: int, columns: int
) -> None:
    """`to[j * to_stride + i] = source[i * stride + j]`, for each row i and column j."""
    block_rows, block_columns = rows - rows % _SIDE, columns - columns % _SIDE
    for strip in range(0, block_columns, _STRIP):
        for i in range(0, block_rows, _SIDE):
            for j in range(strip, min(strip + _STRIP, block_columns), _SIDE):
                _transpose_block(to, j * to_stride + i, to_stride, source, i * stride + j, stride)
    for i in range(rows):
        for j in range(block_columns if i < block_rows else 0, columns):
            to[j * to_stride + i] = source[i * stride + j]
