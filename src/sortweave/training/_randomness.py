"""Random streams and deterministic kernels.

Each purpose has its own stream, seeded afresh every epoch. So a seed means the same batches
whatever the model, and a resumed run needs no saved generator.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.utils.deterministic


def _stream_seed(seed: int, purpose: str, epoch: int) -> int:
    return int.from_bytes(hashlib.sha256(f"{seed} {purpose} {epoch}".encode()).digest()[:8])


def generator(seed: int, purpose: str, epoch: int) -> torch.Generator:
    return torch.Generator().manual_seed(_stream_seed(seed, purpose, epoch))


@contextmanager
def global_stream(seed: int, purpose: str, epoch: int, device: torch.device) -> Iterator[None]:
    """Seed torch's own generators, which layers draw from, and give the caller's state back."""
    accelerators = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(accelerators, device_type=device.type):
        stream_seed = _stream_seed(seed, purpose, epoch)
        torch.default_generator.manual_seed(stream_seed)
        if accelerators:
            with torch.accelerator.device_index(device.index):
                torch.get_device_module(device).manual_seed(stream_seed)
        yield


@contextmanager
def deterministic(device: torch.device, wanted: bool) -> Iterator[None]:
    """Ask for kernels that repeat; an operation that has none warns. Or change nothing."""
    if wanted and device.type == "cuda":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    if not wanted or torch.are_deterministic_algorithms_enabled():
        yield
        return
    settings = [
        (torch.backends.cudnn, "benchmark"),
        (torch.utils.deterministic, "fill_uninitialized_memory"),
    ]
    before = [getattr(module, name) for module, name in settings]
    torch.use_deterministic_algorithms(True, warn_only=True)
    for module, name in settings:
        setattr(module, name, False)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)
        for (module, name), value in zip(settings, before, strict=True):
            setattr(module, name, value)
