"""Interleaved timing, so that a change in the machine's load falls on every contender alike."""

import ctypes
import gc
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

Step = Callable[[], object]

_WARM_UP = 2
_STATUS = Path("/proc/self/status")


def forward_backward(
    layer: torch.nn.Module, x: Tensor, *others: Tensor, around: Any = None
) -> Step:
    """`around` is a context for the forward pass, such as autocast."""
    wanted = [tensor for tensor in (x, *layer.parameters()) if tensor.requires_grad]
    forward = around(layer.__call__) if around else layer
    y = forward(x, *others)
    grad = torch.empty_like(y).copy_(torch.randn(y.shape))  # the same values in any layout
    return lambda: torch.autograd.grad(forward(x, *others), wanted, grad)


def training_step(
    model: torch.nn.Module,
    x: Tensor,
    optimizer: torch.optim.Optimizer,
    loss: Callable[[Tensor], Tensor] | None = None,
) -> Step:
    loss = loss or partial(torch.nn.functional.cross_entropy, target=torch.arange(len(x)) % 10)

    def step() -> None:
        optimizer.zero_grad()
        loss(model(x)).backward()
        optimizer.step()

    return step


def milliseconds(steps: Mapping[str, Step], rounds: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in steps}
    for number in range(_WARM_UP + rounds):
        # Turned round each time, so that none always inherits another's cache and heap.
        for name in reversed(list(steps)) if number % 2 else steps:
            start = time.perf_counter()
            steps[name]()
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            times[name].append(1000 * (time.perf_counter() - start))
    return {name: each[_WARM_UP:] for name, each in times.items()}


def median_ratio(times: list[float], baseline: list[float]) -> float:
    """Compared round by round, since a shared machine's speed drifts from one to the next."""
    return statistics.median(a / b for a, b in zip(times, baseline, strict=True))


def process_mebibytes(field: str) -> float:
    """A memory figure of this process from Linux, such as VmHWM for its peak; NaN elsewhere."""
    found = _STATUS.exists() and re.search(rf"{field}:\s+(\d+) kB", _STATUS.read_text())
    return int(found[1]) / 1024 if found else float("nan")


def peak_mebibytes(step: Step) -> float:
    """The most memory that one step adds, counting what kernels allocate outside torch."""
    gc.collect()
    if torch.get_default_device().type == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        step()
        return (torch.cuda.max_memory_allocated() - before) / 2**20
    try:
        ctypes.CDLL(None).malloc_trim(0)  # or freed pages would be reused unseen
        Path("/proc/self/clear_refs").write_text("5")  # resets this process's peak
    except (AttributeError, OSError, TypeError):
        return float("nan")
    before = process_mebibytes("VmRSS")
    step()
    return process_mebibytes("VmHWM") - before


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    mebibytes: float  # at the peak


def command_cost(checkout: Path, arguments: list[str], folder: Path | None = None) -> Cost:
    """What a whole `sortweave` command takes, as that checkout has it."""
    environment = os.environ | {"PYTHONPATH": str(checkout.absolute() / "src")}
    command, start = [sys.executable, "-m", "sortweave", *arguments], time.perf_counter()
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            output.seek(0)
            sys.exit(output.read())
    seconds = time.perf_counter() - start
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
