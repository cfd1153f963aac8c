"""Time OWA pooling beside max pooling."""

from collections.abc import Callable, Iterator

import torch
from _table import Row, main
from _timing import Step, forward_backward
from torch.nn import AdaptiveMaxPool2d, MaxPool2d, Module

from sortweave import nn


def row(
    work: str,
    shape: tuple[int, ...],
    baseline: Module,
    ours: Callable[[str], Module],
    target: float,
) -> Row:
    def step(layer: Module) -> Step:
        return forward_backward(layer, torch.randn(shape, requires_grad=True))

    def our_step(backend: str) -> Step:
        return step(ours("auto" if backend == "triton" else backend))

    name = f"`{type(baseline).__name__}`"
    return Row(f"OWA pooling {shape}, {work}", name, lambda: [step(baseline)], our_step, target)


def rows() -> Iterator[Row]:
    for work, shape, window, channels, target in [
        ("2x2", (32, 64, 32, 32), (2,), None, 1.5),
        ("2x2, an operator a channel", (25, 45, 27, 27), (2,), 45, 1.5),
        ("3x3, stride 2, padding 1", (32, 64, 32, 32), (3, 2, 1), None, 2.5),
        ("3x3, stride 1", (25, 45, 19, 19), (3, 1), None, 2.5),
    ]:
        yield row(
            work,
            shape,
            MaxPool2d(*window),
            lambda backend, w=window, c=channels: nn.OWAPool2d(*w, channels=c, backend=backend),
            target,
        )
    for shape in [(32, 512, 7, 7), (25, 200, 13, 13)]:
        yield row(
            "global", shape, AdaptiveMaxPool2d(1), lambda _, s=shape: nn.GlobalOWAPool(s[2:]), 4
        )


if __name__ == "__main__":
    main(__doc__, rows())
