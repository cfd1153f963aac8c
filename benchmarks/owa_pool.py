"""Time OWA pooling beside max pooling."""

from collections.abc import Callable, Iterator

import torch
from _table import Row, main
from _timing import Step, forward_backward
from torch.nn import AdaptiveMaxPool2d, MaxPool2d, Module

from sortweave import nn


def row(work: str, shape: tuple[int, ...], baseline: Module, ours: Callable[[str], Module]) -> Row:
    def step(layer: Module) -> Step:
        return forward_backward(layer, torch.randn(shape, requires_grad=True))

    def our_step(backend: str) -> Step:
        return step(ours(backend if backend in ("torch", "reference") else "auto"))

    name = f"`{type(baseline).__name__}`"
    return Row(f"OWA pooling {shape}, {work}", name, lambda: [step(baseline)], our_step, None)


def rows() -> Iterator[Row]:
    for work, window, channels in [
        ("2x2", (2,), None),
        ("2x2, an operator a channel", (2,), 64),
        ("3x3, stride 2, padding 1", (3, 2, 1), None),
    ]:
        yield row(
            work,
            (32, 64, 32, 32),
            MaxPool2d(*window),
            lambda backend, w=window, c=channels: nn.OWAPool2d(*w, channels=c, backend=backend),
        )
    yield row("global", (32, 512, 7, 7), AdaptiveMaxPool2d(1), lambda _: nn.GlobalOWAPool(49))


if __name__ == "__main__":
    main(__doc__, rows())
