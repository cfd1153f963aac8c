"""Which backend runs a call."""

import logging
import os
from functools import cache
from importlib import import_module

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack

from sortweave._ops._precision import at_least_float32

BACKENDS = ("auto", "numba", "triton", "torch", "reference")

# Below this many multiplications, a call is too cheap to be worth loading or compiling a kernel.
_SMALL_WORK = 2**22
_logger = logging.getLogger("sortweave")


def choose(backend: str, x: Tensor, *others: Tensor, work: int) -> str:
    """The backend to run. "auto" falls back quietly; one asked for by name runs or says why not."""
    if backend in ("torch", "reference"):
        return backend
    # No tracer or transform can see into a kernel, whichever was asked for.
    if not reads_memory(x, *others) or (backend == "auto" and not _suits_numba(x, work)):
        return "torch"
    # Triton is never chosen here: it has not been measured on a real card.
    name = "numba" if backend == "auto" else backend
    obstacle = _obstacle(name, x, others)
    if obstacle is None:
        return name if work else "reference"  # kernels need not know about empty tensors
    if backend != "auto":
        raise ValueError(f"backend={name!r} {obstacle}. Use backend='auto'.")
    _logger.debug("Using the torch backend, because %s %s.", name, obstacle)
    return "torch"


def _suits_numba(x: Tensor, work: int) -> bool:
    # Its threads share out the samples, so a small batch would leave most of them idle.
    return work >= _SMALL_WORK and x.ndim > 2 and 2 * x.shape[0] >= torch.get_num_threads()


def working_dtype(backend: str, x: Tensor) -> torch.dtype:
    """Numba has no half-precision types, so its kernels get float32 copies."""
    return at_least_float32(x.dtype) if backend == "numba" else x.dtype


def _obstacle(name: str, x: Tensor, others: tuple[Tensor, ...]) -> str | None:
    on_cpu = name == "numba" or os.environ.get("TRITON_INTERPRET") == "1"
    device = "cpu" if on_cpu else "cuda"
    for tensor in (x, *others):
        if tensor.device.type != device:
            return f"needs tensors on the {device} device; found {tensor.device}"
    if name == "triton" and x.dtype == torch.float64:
        return "needs float32, bfloat16 or float16; found float64"
    return _import_failure(name)


def is_transformed() -> bool:
    """Whether `torch.func` or forward-mode differentiation is at work."""
    return torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0


def reads_memory(*tensors: Tensor) -> bool:
    """Whether a kernel may work on these tensors' memory, unseen by anything that traces them."""
    return not (
        torch.compiler.is_compiling()
        or torch.jit.is_tracing()
        or is_transformed()
        or any(type(tensor) not in (Tensor, torch.nn.Parameter) for tensor in tensors)
        or any(map(torch._C._functorch.is_legacy_batchedtensor, tensors))
        or any(tensor.is_meta or tensor._is_zerotensor() for tensor in tensors)
        or torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.PROXY) is not None
        or _counts_flops()
    )


def _counts_flops() -> bool:
    modes = _get_current_dispatch_mode_stack()
    return any(type(mode).__name__.endswith("FlopCounterMode") for mode in modes)


@cache
def _import_failure(name: str) -> str | None:
    try:
        package = import_module(name)
    except ImportError as error:
        return f"needs the {name} package; found that importing it fails ({error})"
    if name == "numba" and package.config.DISABLE_JIT:
        return "needs Numba's compiler; found NUMBA_DISABLE_JIT set"
    return None
