"""The recipe keys that make a GPU faster. They change a result only by its rounding."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

# Each variant of a study is a graph or two, and past its own limit of 8 torch stops compiling.
_MOST_GRAPHS = 256


def compiled(model: torch.nn.Module) -> Callable[[Tensor], Tensor]:
    """The model's call, compiled. The model itself stays as it is, and so do its keys.

    The weights are inputs of the compiled graph. So a new model of the same structure, such as
    the next seed's, uses that graph again, and nothing of the last one's state reaches it.
    """
    call = torch.compile(_call, dynamic=False)

    def forward(x: Tensor) -> Tensor:
        with torch._dynamo.config.patch(recompile_limit=_MOST_GRAPHS):
            return call(model, x)

    return forward


def _call(model: torch.nn.Module, x: Tensor) -> Tensor:
    return model(x)


@contextmanager
def cudnn_benchmark(wanted: bool) -> Iterator[None]:
    """Let cuDNN time its algorithms for each shape, and keep the fastest. Or change nothing."""
    before = torch.backends.cudnn.benchmark
    torch.backends.cudnn.benchmark = wanted or before
    try:
        yield
    finally:
        torch.backends.cudnn.benchmark = before
