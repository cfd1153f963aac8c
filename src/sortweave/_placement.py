"""Moving tensors between devices, and torch's default device."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

import torch
from torch import Tensor

_CALLERS_DEVICE: ContextVar[torch.device | None] = ContextVar("default device", default=None)


def moved(tensor: Tensor, device: torch.device, dtype: torch.dtype | None = None) -> Tensor:
    """The tensor on that device, in that type. Moving and casting are two steps, since MPS may
    corrupt what it does at once (PyTorch issue 197715). The cast is on the CPU if it can be, which
    has every type. A copy to CUDA is not waited for."""
    if dtype is not None and tensor.is_cpu:
        tensor = tensor.to(dtype)
    tensor = tensor.to(device, non_blocking=device.type == "cuda")
    return tensor if dtype is None else tensor.to(dtype)


def free_to_read(tensor: Tensor) -> bool:
    """Whether a value can be read at once. On an accelerator, that waits for all earlier work."""
    return tensor.is_cpu


@contextmanager
def cpu_by_default() -> Iterator[None]:
    """Data, batches and random draws are made on the CPU, whatever the caller's default device."""
    if (default := torch.get_default_device()).type == "cpu":
        yield
        return
    token = _CALLERS_DEVICE.set(default)
    try:
        with torch.device("cpu"):
            yield
    finally:
        _CALLERS_DEVICE.reset(token)


def callers_default_device() -> AbstractContextManager[object]:
    """Inside `cpu_by_default`, for a model whose code may rely on the default."""
    return _CALLERS_DEVICE.get() or nullcontext()
