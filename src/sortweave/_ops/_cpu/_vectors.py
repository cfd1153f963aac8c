"""Emitting LLVM's generic vectors, which it maps onto whatever registers the processor has."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba.core import cgutils

I32, I64 = ir.IntType(32), ir.IntType(64)


class Vectors:
    """Vectors of so many floats. With a `width`, loads and stores touch only that many."""

    def __init__(self, builder: Any, bits: int, lanes: int, width: Any | None = None) -> None:
        self.builder, self.lanes = builder, lanes
        self.type = ir.VectorType(ir.FloatType() if bits == 32 else ir.DoubleType(), lanes)
        self.zero = ir.Constant(self.type, None)
        self._suffix, self._alignment, self._mask = f"v{lanes}f{bits}", I32(bits // 8), None
        if width is not None:
            numbers = ir.Constant(ir.VectorType(I32, lanes), list(range(lanes)))
            self._mask = builder.icmp_signed("<", numbers, self.splat(builder.trunc(width, I32)))

    def _call(self, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, arguments, **options)

    def _place(self, pointer: Any, index: Any) -> Any:
        return self.builder.bitcast(self.builder.gep(pointer, [index]), self.type.as_pointer())

    def splat(self, value: Any) -> Any:
        empty = ir.Constant(ir.VectorType(value.type, self.lanes), None)
        first = self.builder.insert_element(empty, value, I32(0))
        zeros = ir.Constant(ir.VectorType(I32, self.lanes), None)
        return self.builder.shuffle_vector(first, empty, zeros)

    def load(self, pointer: Any, index: Any) -> Any:
        place = self._place(pointer, index)
        if self._mask is None:
            return self.builder.load(place, align=1)
        name = f"llvm.masked.load.{self._suffix}.p0"
        return self._call(name, self.type, place, self._alignment, self._mask, self.zero)

    def store(self, values: Any, pointer: Any, index: Any) -> None:
        place = self._place(pointer, index)
        if self._mask is None:
            self.builder.store(values, place, align=1)
        else:
            name = f"llvm.masked.store.{self._suffix}.p0"
            self._call(name, ir.VoidType(), values, place, self._alignment, self._mask)

    def prefetch(self, pointer: Any, index: Any) -> None:
        place = self.builder.bitcast(self.builder.gep(pointer, [index]), cgutils.voidptr_t)
        reading, second_cache, data = I32(0), I32(2), I32(1)
        self._call("llvm.prefetch.p0", ir.VoidType(), place, reading, second_cache, data)

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        return self._call(f"llvm.fmuladd.{self._suffix}", self.type, a, b, c)

    def total(self, values: Any) -> Any:
        scalar, name = self.type.element, f"llvm.vector.reduce.fadd.{self._suffix}"
        return self._call(name, scalar, scalar(-0.0), values, fastmath=("reassoc",))


def read(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.load(builder.gep(pointer, [I64(index) if isinstance(index, int) else index]))


def least(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed("<", a, b), a, b)


@contextmanager
def loop(builder: Any, count: Any) -> Iterator[Any]:
    """A loop over the numbers below `count`. Unrolled, one that fills the registers would spill
    them."""
    with cgutils.for_range(builder, count) as turn:
        yield turn.index
        body = builder.block
    module = builder.module
    rolled = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")])
    options = ir.MDValue(module, [], name=str(len(module.metadata)))
    options.operands = (options, rolled)  # LLVM wants a loop's node to name itself first
    body.terminator.set_metadata("llvm.loop", options)
