"""The innermost loops of the matrix products, written as LLVM vector code.

LLVM does not keep a tile of sums in registers when it vectorises plain loops.
"""

import itertools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sortweave._ops._cpu._target import TARGET, TILE_ROWS, Target
from sortweave._ops._cpu._vectors import I64, Vectors, least, loop, read


def tile_function(module: Any, target: Target, bits: int, rows: int, vectors: int) -> Any:
    """`tiles` tiles side by side, of so many vectors each; with none, of one partial vector.

    The last vector of all ends at `width` and overlaps its neighbour, so nothing is masked. Each
    shape is a function of its own, so that its loop has all the registers.
    """
    floats, ints = (
        (ir.FloatType() if bits == 32 else ir.DoubleType()).as_pointer(),
        I64.as_pointer(),
    )
    kinds = [floats, floats, ints, floats, ints, ints, floats, ints, I64, I64, I64, I64]
    name = f"sortweave_tile_f{bits}_{rows}x{vectors}"
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), kinds), name)
    function.attributes.add("noinline")
    builder = ir.IRBuilder(function.append_basic_block())
    c, start, c_rows, a, a_rows, a_columns, b, b_rows, depth, first, tiles, width = function.args
    v = Vectors(builder, bits, 8 * target.vector_bytes // bits, None if vectors else width)
    factors = [builder.gep(a, [read(builder, a_rows, row)]) for row in range(rows)]
    with loop(builder, tiles) as tile:
        column = builder.add(first, builder.mul(tile, I64(vectors * v.lanes)))
        columns = [builder.add(column, I64(n * v.lanes)) for n in range(max(vectors, 1))]
        if vectors:
            columns[-1] = least(builder, columns[-1], builder.sub(width, I64(v.lanes)))
        sums = [[cgutils.alloca_once_value(builder, v.zero) for _ in columns] for _ in factors]
        tops = [builder.gep(b, [j]) for j in columns]
        with loop(builder, depth) as step:
            b_row, place = read(builder, b_rows, step), read(builder, a_columns, step)
            panel = [v.load(top, b_row) for top in tops]
            for row, totals in zip(factors, sums, strict=True):
                factor = v.splat(read(builder, row, place))
                for values, total in zip(panel, totals, strict=True):
                    builder.store(v.multiply_add(factor, values, builder.load(total)), total)
        with builder.if_then(cgutils.is_not_null(builder, start)):
            for row, totals in enumerate(sums):
                before = builder.gep(start, [read(builder, c_rows, row)])
                for j, total in zip(columns, totals, strict=True):
                    builder.store(builder.fadd(builder.load(total), v.load(before, j)), total)
        for row, totals in enumerate(sums):
            into = builder.gep(c, [read(builder, c_rows, row)])
            for j, total in zip(columns, totals, strict=True):
                v.store(builder.load(total), into, j)
    builder.ret_void()
    return function


@intrinsic
def multiply_tiles(typing: Any, rows: Any, vectors: Any, arguments: Any) -> Any:
    """Calls the `tile_function` of that shape."""
    bits, most = arguments[0].dtype.bitwidth, TARGET.tile_vectors

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        passed, done = cgutils.unpack_tuple(builder, values[2]), builder.append_basic_block()
        switch = builder.switch(builder.add(builder.mul(values[0], I64(most + 1)), values[1]), done)
        for rows, vectors in itertools.product(range(1, TILE_ROWS + 1), range(most + 1)):
            function = tile_function(builder.module, TARGET, bits, rows, vectors)
            function.linkage = "internal"
            switch.add_case(I64(rows * (most + 1) + vectors), case := builder.append_basic_block())
            builder.position_at_end(case)
            builder.call(function, passed)
            builder.branch(done)
        builder.position_at_end(done)

    return types.void(types.int64, types.int64, arguments), emit


@intrinsic
def add_dots_tile(typing: Any, arguments: Any) -> Any:
    """The first square of `add_dots`. At the edges, the last row stands in for the missing ones."""
    bits, side = arguments[0].dtype.bitwidth, TARGET.dots_side

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        c, c_rows, a, a_rows, m, b, b_rows, n, width = cgutils.unpack_tuple(builder, values[0])
        v = Vectors(builder, bits, lanes := 8 * TARGET.vector_bytes // bits)

        def rows_of(pointer: Any, table: Any, count: Any) -> list[Any]:
            places = (least(builder, I64(i), builder.sub(count, I64(1))) for i in range(side))
            return [builder.gep(pointer, [read(builder, table, place)]) for place in places]

        def accumulate(vectors: Vectors, column: Any) -> None:
            panel = [vectors.load(row, column) for row in right]
            for row, totals in zip(left, sums, strict=True):
                factors = vectors.load(row, column)
                for others, total in zip(panel, totals, strict=True):
                    builder.store(v.multiply_add(factors, others, builder.load(total)), total)

        left, right = rows_of(a, a_rows, m), rows_of(b, b_rows, n)
        sums = [[cgutils.alloca_once_value(builder, v.zero) for _ in right] for _ in left]
        whole = builder.and_(width, I64(-lanes))
        with loop(builder, builder.udiv(width, I64(lanes))) as turn:
            accumulate(v, builder.mul(turn, I64(lanes)))
        with builder.if_then(builder.icmp_signed("<", whole, width)):
            accumulate(Vectors(builder, bits, lanes, builder.sub(width, whole)), whole)
        for i, j in itertools.product(range(side), repeat=2):
            inside = (builder.icmp_signed("<", I64(k), count) for k, count in [(i, m), (j, n)])
            with builder.if_then(builder.and_(*inside)):
                place = builder.gep(c, [builder.add(read(builder, c_rows, i), I64(j))])
                found = v.total(builder.load(sums[i][j]))
                builder.store(builder.fadd(builder.load(place), found), place)

    return types.void(arguments), emit


@intrinsic
def vector_lanes(typing: Any, pointer: Any) -> Any:
    lanes = 8 * TARGET.vector_bytes // pointer.dtype.bitwidth
    return types.int64(pointer), lambda *_: I64(lanes)
