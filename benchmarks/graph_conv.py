"""Time the receptive graph layer beside a convolution, and beside ChebConv off the lattice."""

import warnings
from collections.abc import Iterator
from functools import partial

import torch
from _table import Row, main
from _timing import Step, forward_backward

from sortweave import graphs, nn


def window_row(
    batch: int,
    inputs: int,
    outputs: int,
    side: int,
    learn: bool,
    target: float,
    first: bool = False,
) -> Row:
    def image() -> torch.Tensor:
        return torch.randn(batch, inputs, side, side)

    def convolution() -> list[Step]:
        layer = torch.nn.Conv2d(inputs, outputs, 5, padding=2)
        return [forward_backward(layer, image().requires_grad_(not first))]

    def ours(backend: str) -> Step:
        graph = graphs.window((side, side), 5, padding=2)
        layer = nn.ReceptiveGraphConv(
            graph, inputs, outputs, learn_scheme=learn, backend=backend,
            # Training leaves no scheme one-hot, and one that is would take a short cut.
            init="uniform" if learn else "one_hot",
        )  # fmt: skip
        return forward_backward(layer, image().flatten(2).requires_grad_(not first))

    work = (
        f"Graph, {'learned' if learn else 'frozen one-hot'} 5x5, {inputs} to {outputs}, "
        f"{side}x{side}, batch {batch}{', no input gradient' * first}"
    )
    return Row(work, "`Conv2d`", convolution, ours, target)


def irregular_row(batch: int = 32, channels: int = 64, nodes: int = 1024) -> Row:
    def graph() -> graphs.Graph:
        return graphs.knn(torch.rand(nodes, 2), 9)

    def chebyshev() -> list[Step]:
        """Its ways to take a batch: a batch axis, or one graph of all the samples."""
        with warnings.catch_warnings(action="ignore"):
            from torch_geometric.nn import ChebConv

        edges = graph().edge_index.to(torch.get_default_device())
        copies = torch.cat([edges + nodes * sample for sample in range(batch)], dim=1)
        settings = [
            ((batch, nodes, channels), edges),
            ((batch * nodes, channels), copies),
        ]
        return [
            forward_backward(
                ChebConv(channels, channels, K=3),
                torch.randn(shape, requires_grad=True),
                edge_index,
            )
            for shape, edge_index in settings
        ]

    def ours(backend: str) -> Step:
        layer = nn.ReceptiveGraphConv(
            graph(), channels, channels, 9, init="uniform", backend=backend
        )
        return forward_backward(layer, torch.randn(batch, channels, nodes, requires_grad=True))

    work = f"Graph, 9-NN of {nodes:,} nodes, {channels} to {channels}, batch {batch}"
    return Row(work, "`ChebConv`, K = 3", chebyshev, ours, 1)


def time_axis_row(batch: int, channels: int, frames: int, nodes: int) -> Row:
    def step(shape: tuple[int, ...], backend: str = "auto") -> Step:
        graph = graphs.knn(torch.rand(nodes, 2), 5)
        layer = nn.ReceptiveGraphConv(graph, channels, channels, init="uniform", backend=backend)
        return forward_backward(layer, torch.randn(shape, requires_grad=True))

    work = f"Graph, 5-NN of {nodes} nodes, {channels} to {channels}, {frames} frames, batch {batch}"
    folded, shape = (batch * frames, channels, nodes), (batch, channels, frames, nodes)
    return Row(work, "Frames in the batch", lambda: [step(folded)], partial(step, shape), 1.05)


def depthwise_row(batch: int, channels: int, side: int) -> Row:
    def convolution() -> list[Step]:
        layer = torch.nn.Conv2d(channels, channels, 3, padding=1, groups=channels)
        return [
            forward_backward(layer, torch.randn(batch, channels, side, side, requires_grad=True))
        ]

    def ours(backend: str) -> Step:
        graph = graphs.window((side, side), 3, padding=1)
        layer = nn.ReceptiveGraphConv(
            graph, channels, channels, init="uniform", groups=channels, backend=backend
        )
        return forward_backward(layer, torch.randn(batch, channels, side**2, requires_grad=True))

    work = f"Graph, learned 3x3, depthwise, {channels} channels, {side}x{side}, batch {batch}"
    return Row(work, "`Conv2d`", convolution, ours, None)


def rows() -> Iterator[Row]:
    for learn, target in [(True, 2.2), (False, 1.4)]:
        yield window_row(128, 64, 64, 12, learn, target)
        yield window_row(32, 64, 64, 32, learn, target)
        yield window_row(50, 56, 72, 19, learn, target)
    yield window_row(128, 1, 50, 28, True, 1.5, first=True)
    yield window_row(128, 1, 50, 28, True, 1.5)
    yield irregular_row()
    yield time_axis_row(16, 64, 50, 25)
    yield time_axis_row(8, 32, 12, 207)
    yield depthwise_row(32, 128, 16)


if __name__ == "__main__":
    main(__doc__, rows())
