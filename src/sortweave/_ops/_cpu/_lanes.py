"""Sixteen values that a kernel treats as one, where a short loop would not be vectorised."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from sortweave._ops._cpu._vectors import I32, I64, Vectors, read

LANES = 16


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        scalar = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(scalar, LANES))


def _emitted(signature: Any, emit: Any) -> Any:
    """`emit` takes vectors of the first argument's floats, and the arguments."""
    bits = getattr(signature.args[0], "dtype", signature.args[0]).bitwidth
    return signature, lambda _, builder, __, values: emit(Vectors(builder, bits, LANES), *values)


@intrinsic
def load(typing: Any, pointer: Any, index: Any) -> Any:
    return _emitted(_Lanes(pointer.dtype)(pointer, types.int64), Vectors.load)


@intrinsic
def store(typing: Any, pointer: Any, index: Any, values: Any) -> Any:
    signature = types.void(pointer, types.int64, values)
    return _emitted(signature, lambda v, pointer, index, values: v.store(values, pointer, index))


@intrinsic
def prefetch(typing: Any, pointer: Any, index: Any) -> Any:
    """A hint that these will be read soon. The address need not be valid."""
    return _emitted(types.void(pointer, types.int64), Vectors.prefetch)


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    return _emitted(_Lanes(value)(value), Vectors.splat)


@intrinsic
def add(typing: Any, a: Any, b: Any) -> Any:
    return _emitted(a(a, a), lambda v, a, b: v.builder.fadd(a, b))


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    return _emitted(a(a, a, a), Vectors.multiply_add)


@intrinsic
def total(typing: Any, values: Any) -> Any:
    return _emitted(values.dtype(values), Vectors.total)


@intrinsic
def count_ahead(typing: Any, others: Any, mine: Any, counts: Any) -> Any:
    """`counts`, plus 1 where `others` are larger. They are whole numbers, which `splat` starts."""

    def emit(v: Vectors, others: Any, mine: Any, counts: Any) -> Any:
        ahead = v.builder.fcmp_ordered(">", others, mine)
        return v.builder.add(counts, v.builder.zext(ahead, counts.type))

    return _emitted(counts(mine, mine, counts), emit)


@intrinsic
def rank_pair(typing: Any, earlier: Any, mine: Any, their_counts: Any, counts: Any) -> Any:
    """`counts`, plus 1 where `earlier` is no smaller. There, 1 is taken from its stored counts.

    Both have 16 bits, so that all lanes fit one register.
    """

    def emit(v: Vectors, earlier: Any, mine: Any, their_counts: Any, counts: Any) -> Any:
        builder = v.builder
        ahead = builder.zext(builder.fcmp_ordered(">=", earlier, mine), counts.type)
        place = builder.bitcast(their_counts, counts.type.as_pointer())
        builder.store(builder.sub(builder.load(place, align=1), ahead), place, align=1)
        return builder.add(counts, ahead)

    return _emitted(counts(mine, mine, their_counts, counts), emit)


@intrinsic
def store_counts(typing: Any, pointer: Any, index: Any, counts: Any) -> Any:
    """Store the lanes' counts, in 16 bits each."""

    def emit(v: Vectors, pointer: Any, index: Any, counts: Any) -> None:
        short = v.builder.trunc(counts, ir.VectorType(ir.IntType(16), LANES))
        place = v.builder.bitcast(v.builder.gep(pointer, [index]), short.type.as_pointer())
        v.builder.store(short, place, align=1)

    return _emitted(types.void(pointer, types.int64, counts), emit)


@intrinsic
def pick(typing: Any, rows: Any, counts: Any) -> Any:
    """The value, in each lane, of the row that its stored count names."""

    def emit(v: Vectors, rows: Any, counts: Any) -> Any:
        found, builder = v.zero, v.builder
        for lane in range(LANES):
            row = builder.zext(read(builder, counts, lane), I64)
            value = read(builder, rows, builder.add(builder.mul(row, I64(LANES)), I64(lane)))
            found = builder.insert_element(found, value, I32(lane))
        return found

    return _emitted(_Lanes(rows.dtype)(rows, counts), emit)


def whole_lanes(count: int) -> int:
    return -(-count // LANES) * LANES
