"""Which backend runs a call."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack

from sortweave._errors import UserValueError
from sortweave._ops._precision import at_least_float32

BACKENDS = ("auto", "numba", "triton", "torch", "reference")

# Below this many multiplications, a call is too cheap to be worth loading or compiling a kernel.
_SMALL_WORK = 2**17
_ONCE = ContextVar("without kernels", default=False)
_logger = logging.getLogger("sortweave")


def choose(backend: str, x: Tensor, *others: Tensor, work: int, tasks: int) -> str:
    """The backend to run. "auto" falls back quietly; one asked for by name runs or says why not.

    `tasks` are the pieces of the work that threads could share out.
    """
    # No tracer or transform can see into a kernel, whichever was asked for.
    if backend != "reference" and not reads_memory(x, *others):
        return "torch"
    return choose_kernel(backend, x, *others, work=work, tasks=tasks)


def choose_kernel(backend: str, x: Tensor, *others: Tensor, work: int, tasks: int) -> str:
    """The same for tensors whose memory is known to be readable."""
    if backend in ("torch", "reference"):
        return backend
    if backend == "auto" and (
        work < _SMALL_WORK or x.ndim < 3 or 2 * tasks < torch.get_num_threads() or _ONCE.get()
    ):
        return "torch"
    # Triton is never chosen here: it has not been measured on a real card.
    name = "numba" if backend == "auto" else backend
    obstacle = _obstacle(name, x, others)
    if obstacle is None:
        return name if work else "reference"  # kernels need not know about empty tensors
    if backend != "auto":
        raise UserValueError(f"backend={name!r} {obstacle}. Use backend='auto'.")
    _logger.debug("Using the torch backend, because %s %s.", name, obstacle)
    return "torch"


@contextmanager
def without_loading_kernels() -> Iterator[None]:
    """For a single pass, which takes less time than Numba does to start."""
    token = _ONCE.set(True)
    try:
        yield
    finally:
        _ONCE.reset(token)


def working_dtype(backend: str, dtype: torch.dtype) -> torch.dtype:
    """Numba has no half-precision types, so its kernels get float32."""
    return at_least_float32(dtype) if backend.startswith("numba") else dtype


def needs_gradients(*tensors: Tensor) -> bool:
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)


def _obstacle(name: str, x: Tensor, others: tuple[Tensor, ...]) -> str | None:
    on_cpu = name == "numba" or os.environ.get("TRITON_INTERPRET") == "1"
    device = "cpu" if on_cpu else "cuda"
    for tensor in (x, *others):
        if not (tensor.is_cpu if on_cpu else tensor.is_cuda):
            return f"needs tensors on the {device} device; found {tensor.device}"
    if name == "triton" and x.dtype == torch.float64:
        return "needs float32, bfloat16 or float16; found float64"
    return _import_failure(name)


def is_transformed() -> bool:
    """Whether `torch.func` or forward-mode differentiation is at work."""
    return torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0


def reads_memory(*tensors: Tensor) -> bool:
    """Whether a kernel may work on these tensors' memory, unseen by anything that traces them."""
    if torch.compiler.is_compiling() or torch.jit.is_tracing() or is_transformed():
        return False
    for tensor in tensors:
        if type(tensor) not in (Tensor, torch.nn.Parameter) or tensor.is_meta:
            return False
        if tensor._is_zerotensor() or torch._C._functorch.is_legacy_batchedtensor(tensor):
            return False
    return not (torch._C._len_torch_dispatch_stack() and _is_watched())


def _is_watched() -> bool:
    """Whether a tracer or a counter of operations is active."""
    if torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.PROXY) is not None:
        return True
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
