"""Time the receptive graph layer beside a convolution, and beside ChebConv off the lattice."""

import warnings
from collections.abc import Iterator
from functools import partial

import torch
from _table import Row, main
from _timing import Step, forward_backward

from sortweave import graphs, nn


def window_row(
    shape: tuple[int, int, int],
    outputs: int,
    size: int,
    target: float,
    *,
    learn: bool = True,
    mode: str = "",
) -> Row:
    """`shape` is the batch, the input channels and the image's side."""
    batch, inputs, side = shape
    groups = inputs if mode == "depthwise" else 1

    def step(layer: torch.nn.Module, x: torch.Tensor) -> Step:
        if mode == "forward only":
            return torch.no_grad()(lambda: [layer(x)])
        x.requires_grad_(mode != "no input gradient")
        lower = torch.autocast(x.device.type, torch.bfloat16) if mode == "bfloat16" else None
        return forward_backward(layer, x, around=lower)

    def convolutions() -> list[Step]:
        layer = torch.nn.Conv2d(inputs, outputs, size, padding=size // 2, groups=groups)
        return [step(layer, torch.randn(batch, inputs, side, side))]

    def ours(backend: str) -> Step:
        graph = graphs.window((side, side), size, padding=size // 2)
        layer = nn.ReceptiveGraphConv(
            graph, inputs, outputs, groups=groups, learn_scheme=learn, backend=backend,
            # Training leaves no scheme one-hot, and one that is would take a short cut.
            init="uniform" if learn else "one_hot",
        )  # fmt: skip
        return step(layer, torch.randn(batch, inputs, side**2))

    work = (
        f"{'Learned' if learn else 'Frozen one-hot'} {size}x{size}, {inputs} to {outputs}, "
        f"{side}x{side}, batch {batch}{f', {mode}' if mode else ''}"
    )
    return Row(work, "`Conv2d`", convolutions, ours, target, checked=mode != "bfloat16")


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


def computed_row(batch: int, channels: int, nodes: int) -> Row:
    """As the forecaster has it: nine sources a sensor, and eight features an edge."""

    def step(backend: str, computed: bool = True) -> Step:
        graph = graphs.knn(torch.rand(nodes, 2), 9)
        scheme = (
            {"edge_features": torch.randn(graph.num_edges, 8)} if computed else {"init": "uniform"}
        )
        layer = nn.ReceptiveGraphConv(graph, channels, channels, 4, backend=backend, **scheme)
        return forward_backward(layer, torch.randn(batch, channels, nodes, requires_grad=True))

    work = f"Computed scheme, 9-NN of {nodes} nodes, {channels} to {channels}, batch {batch}"
    return Row(work, "A free scheme", lambda: [step("auto", computed=False)], step, 1.15)


def has_bfloat16() -> bool:
    if torch.get_default_device().type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def rows() -> Iterator[Row]:
    for shape, outputs in [((128, 64, 12), 64), ((32, 64, 32), 64), ((50, 59, 19), 70)]:
        yield window_row(shape, outputs, 5, 1.65)
    for shape, outputs in [((128, 1, 28), 50), ((77, 1, 25), 45)]:
        yield window_row(shape, outputs, 5, 1.8, mode="no input gradient")
    frozen = [(64, 16, 32), (50, 27, 23), (64, 32, 16), (64, 64, 16)]
    for shape in frozen:
        yield window_row(shape, shape[1], 3, 1.3, learn=False)
    yield window_row((64, 16, 16), 64, 3, 1.3, learn=False)
    for shape in frozen[::3] if has_bfloat16() else ():
        yield window_row(shape, shape[1], 3, 2, learn=False, mode="bfloat16")
    for channels, side in [(16, 16), (16, 32), (27, 23), (64, 16), (64, 32)]:
        yield window_row((1, channels, side), channels, 3, 2, learn=False, mode="forward only")
    for shape in [(32, 128, 16), (21, 45, 27)]:
        yield window_row(shape, shape[1], 3, 2, mode="depthwise")
    yield irregular_row()
    yield time_axis_row(16, 64, 50, 25)
    for nodes in (207, 31):
        yield computed_row(32, 32, nodes)


if __name__ == "__main__":
    main(__doc__, rows())
