"""Transposing a matrix in blocks of 8 x 8, by vector shuffles."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sortweave._ops._cpu._jit import Floats, Ints, at, routine
from sortweave._ops._cpu._vectors import I32, Vectors, read

_SIDE = 8


@intrinsic
def _transpose_block(typing: Any, to: Any, to_rows: Any, source: Any, rows: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        v = Vectors(builder, to.dtype.bitwidth, _SIDE)
        block = [v.load(values[2], read(builder, values[3], i)) for i in range(_SIDE)]
        # Swap the off-diagonal quarters of every square of side 2, then 4, then 8.
        for half in (1, 2, 4):
            upper = [_SIDE + j - half if j & half else j for j in range(_SIDE)]
            masks = [
                ir.Constant(ir.VectorType(I32, _SIDE), [j + shift for j in upper])
                for shift in (0, half)
            ]
            block = [
                builder.shuffle_vector(block[i & ~half], block[i | half], masks[bool(i & half)])
                for i in range(_SIDE)
            ]
        for j, row in enumerate(block):
            v.store(row, values[0], read(builder, values[1], j))

    return types.void(to, to_rows, source, rows), emit


@routine
def transpose(
    to: Floats,
    to_rows: Ints,
    source: Floats,
    source_rows: Ints,
    rows: int,
    columns: int,
    strip: int,
) -> None:
    """`to[to_rows[j] + i] = source[source_rows[i] + j]`, for so many columns j at a time."""
    if min(rows, columns) < _SIDE:
        for j in range(columns):
            into, column = at(to, to_rows[j]), at(source, j)
            for i in range(rows):
                into[i] = column[source_rows[i]]
        return
    first = 0
    while first < columns:
        end = min(first + strip, columns)
        for pair in range(0, rows, 2 * _SIDE):  # whose blocks fill a cache line
            for column in range(first, end, _SIDE):
                for row in range(pair, min(pair + 2 * _SIDE, rows), _SIDE):
                    # The last block overlaps its neighbour.
                    i, j = min(row, rows - _SIDE), min(column, columns - _SIDE)
                    _transpose_block(at(to, i), at(to_rows, j), at(source, j), at(source_rows, i))
        first = end
