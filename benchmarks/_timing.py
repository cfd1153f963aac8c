"""Interleaved timing, so that a change in the machine's load falls on every contender alike."""

import argparse
import statistics
import time
from collections.abc import Callable, Mapping

import torch
from torch import Tensor

Step = Callable[[], object]


def parse_arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=21)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    torch.set_default_device(arguments.device)
    torch.manual_seed(0)
    print(
        f"torch {torch.__version__}, {arguments.device}, {arguments.threads} threads, float32, "
        f"forward + backward, medians of {arguments.rounds} interleaved rounds\n"
    )
    return arguments


def forward_backward(layer: torch.nn.Module, x: Tensor) -> Step:
    wanted = [tensor for tensor in (x, *layer.parameters()) if tensor.requires_grad]
    grad = torch.randn_like(layer(x))
    return lambda: torch.autograd.grad(layer(x), wanted, grad)


def median_milliseconds(steps: Mapping[str, Step], rounds: int) -> dict[str, float]:
    warm_up = 2
    times: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(warm_up + rounds):
        for name, step in steps.items():
            start = time.perf_counter()
            step()
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            times[name].append(1000 * (time.perf_counter() - start))
    return {name: statistics.median(each[warm_up:]) for name, each in times.items()}
