"""Running a kernel's parts on several threads.

The threads are torch's own OpenMP team where it can be reached. That team keeps spinning for a
while after each operation, so a second pool would have to fight it for the same cores.
"""

import ctypes
from array import array
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from torch import Tensor

from sortweave._ops import _openmp
from sortweave._ops._cpu._jit import Compiled, Ints

_KERNEL = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)
_NEXT_PART, _PARTS, _ADDRESS, _JOB = range(4)  # the words that the threads share


def parts_for(tasks: int) -> int:
    return min(tasks, torch.get_num_threads())


def run(kernel: Compiled, job: tuple[Any, ...], parts: int, like: Tensor) -> None:
    """`job` holds whole numbers, tensors, None and tuples of those. Its floats are as in `like`."""
    bits = 8 * like.element_size()
    words = array("q", _with_words(job, [0, parts, address := kernel.address(bits)]))
    start = words.buffer_info()[0]
    if parts == 1:
        _KERNEL(address)(start + 8 * _JOB, 0)
    elif not _openmp.run_on_team(_take_parts.address(64), start):
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            list(pool.map(_KERNEL(address), [start + 8 * _JOB] * parts, range(parts)))


def _with_words(fields: tuple[Any, ...], words: list[int]) -> list[int]:
    for field in fields:
        if type(field) is int:
            words.append(field)
        elif isinstance(field, tuple):
            _with_words(field, words)
        else:
            words.append(0 if field is None else field.data_ptr())
    return words


@intrinsic
def _run_next_part(typing: Any, words: Any) -> Any:
    """False once none is left."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = ir.IntType(64)
        turn, parts, address, job = (
            builder.gep(values[0], [word(index)]) for index in (_NEXT_PART, _PARTS, _ADDRESS, _JOB)
        )
        part = builder.atomic_rmw("add", turn, word(1), "monotonic")
        with builder.if_then(left := builder.icmp_signed("<", part, builder.load(parts))):
            kind = ir.FunctionType(ir.VoidType(), [job.type, word]).as_pointer()
            builder.call(builder.inttoptr(builder.load(address), kind), [job, part])
        return left

    return types.boolean(words), emit


def _take(words: Ints) -> None:
    while _run_next_part(words):
        pass


_take_parts = Compiled(_take, needs_routines=False)
