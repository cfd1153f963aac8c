"""How kernels are compiled and kept on disk.

They see tensors as bare pointers, which compile several times as fast as Numba's arrays and cost
nothing to offset. Nothing checks bounds. A function's annotations give its machine types, and
`Floats` stands for float32 or float64, each compiled when it is first needed.
"""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import llvmlite.binding
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc
from numba.core.compiler_lock import global_compiler_lock
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, register_jitable

from sortweave._ops._cpu._target import TARGET

Floats = Annotated[Any, "floats"]
Ints = Annotated[Any, "int64"]
Counts = Annotated[Any, "int16"]
Flags = Annotated[Any, "uint8"]
Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise; NaN and infinity keep their meaning.
_OPTIONS = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "_nrt": False}
_ROUTINES: list["Compiled"] = []


@cache
def _version() -> str:
    """Numba watches only a function's own file, and would keep stale copies of what it calls."""
    ops = Path(__file__).parent.parent
    files = sorted([*ops.glob("_cpu/*.py"), *ops.glob("*/_numba*.py")])
    sources = b"".join(map(Path.read_bytes, files))
    return hashlib.sha256(sources + TARGET.name.encode()).hexdigest()[:12]


class _ForgivingCache(FunctionCache):
    """A damaged entry is compiled again and replaced. One that cannot be written is only lost."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # unpickling can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            super().save_overload(*arguments)


def _machine_type(hint: Any, floats: Any) -> Any:
    if hint is int:
        return types.int64
    if hasattr(hint, "_fields"):
        fields = [_machine_type(each, floats) for each in hint.__annotations__.values()]
        return types.BaseTuple.from_types(fields, hint)
    _, pointee = get_args(hint)
    if isinstance(pointee, str):
        return types.CPointer(floats if pointee == "floats" else getattr(types, pointee))
    return types.CPointer(_machine_type(pointee, floats))


class Compiled:
    """A C function for each type of float."""

    def __init__(self, function: Callable[..., None], needs_routines: bool = True) -> None:
        function.__qualname__ += f"_{_version()}"
        self._function, self._needs = function, list(_ROUTINES) if needs_routines else []
        self.by_bits: dict[int, Any] = {}

    def arguments(self, bits: int) -> tuple[Any, ...]:
        parameters = inspect.signature(self._function).parameters.values()
        return tuple(
            _machine_type(p.annotation, getattr(types, f"float{bits}")) for p in parameters
        )

    def symbol(self, bits: int) -> str:
        return f"{self._function.__module__}.{self._function.__qualname__}.{bits}"

    def address(self, bits: int) -> int:
        if bits not in self.by_bits:
            self._compile(bits)
        return self.by_bits[bits].address

    @global_compiler_lock
    def _compile(self, bits: int) -> None:
        if bits in self.by_bits:  # another thread was first
            return
        for routine in self._needs:  # code from the disk finds them by their symbols
            routine.address(bits)
        compiled: Any = CFunc(
            self._function, (self.arguments(bits), types.void), {}, dict(_OPTIONS)
        )
        with suppress(RuntimeError):  # no folder is writable
            compiled._cache = _ForgivingCache(self._function)
        compiled.compile()
        llvmlite.binding.add_symbol(self.symbol(bits), compiled.address)
        self.by_bits[bits] = compiled


def kernel(function: Callable[[Any, int], None]) -> Compiled:
    """An entry point for `run`. It takes a pointer to its job, and the number of its part."""
    return Compiled(function)


def routine(function: Function) -> Function:
    """A large function for kernels to call, whose first argument is `Floats`. Unlike a helper, it
    is compiled once, and not again into each of its callers."""
    _ROUTINES.append(compiled := Compiled(function))

    class Typing(AbstractTemplate):
        key = function

        def generic(self, arguments: Any, _: Any) -> Any:
            return types.void(*compiled.arguments(arguments[0].dtype.bitwidth))

    infer_global(function, types.Function(Typing))

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        symbol = compiled.symbol(signature.args[0].dtype.bitwidth)
        builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), values)
        return context.get_dummy_value()

    return function


def helper(function: Function) -> Function:
    """A small function for kernels to call."""
    return register_jitable(no_cfunc_wrapper=True, **_OPTIONS)(function)


@intrinsic
def at(typing: Any, pointer: Any, index: Any) -> Any:
    """`pointer + index`"""
    return pointer(pointer, types.int64), lambda _, builder, __, v: builder.gep(v[0], [v[1]])


@intrinsic
def given(typing: Any, pointer: Any) -> Any:
    """Whether it stands for a tensor, and not for None."""
    return types.boolean(pointer), lambda _, builder, __, v: cgutils.is_not_null(builder, v[0])


@intrinsic
def nothing(typing: Any, like: Any) -> Any:
    """A null pointer of that type."""
    return like(like), lambda _, __, ___, values: values[0].type(None)


@intrinsic
def zero(typing: Any, pointer: Any) -> Any:
    """A zero of the type that the pointer holds. A literal would widen a float32 sum."""
    return pointer.dtype(pointer), lambda context, *_: context.get_constant(pointer.dtype, 0)
