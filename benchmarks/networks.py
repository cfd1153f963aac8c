"""Time one training step of the papers' networks, with the layers and without them."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

import torch
from _table import Row, main
from _timing import Step, training_step

from sortweave import graphs, models, nn
from sortweave._series import SeriesNet

BATCH = 128
ADAM = partial(torch.optim.AdamW, fused=True)
Build = Callable[[], torch.nn.Module]


def row(work: str, baseline: str, plain: Build, layered: Build, target: float) -> Row:
    def step(build: Build, backend: str = "auto") -> Step:
        model = build()
        for layer in model.modules():
            if isinstance(layer, nn.OWA | nn.ReceptiveGraphConv):
                layer.backend = backend
        for scheme in nn.scheme_parameters(model):  # as after some training: no longer one-hot
            scheme.data += 0.01 * torch.randn_like(scheme)
        optimizer = torch.optim.SGD if isinstance(model, models.CIFARNet) else ADAM
        x = torch.rand(BATCH, *model.input_shape)
        return training_step(model, x, optimizer(model.parameters(), lr=1e-5))

    return Row(work, baseline, lambda: [step(plain)], partial(step, layered), target, checked=False)


def forecaster_row(sensors: int = 207, batch: int = 32) -> Row:
    """The default network, and the same with `ChebConv` for each graph layer."""

    def step(backend: str | None) -> Step:
        graph = graphs.knn(torch.rand(sensors, 2), 9)
        sizes = {"maps": 32, "blocks": 2, "kernel_size": 4, "owa_features": 0, "dropout": 0.0}
        model = SeriesNet(graph, 40, 12, spreads=False, layer="learned", **sizes)
        for block in model.blocks:
            block[0].scheme.data += 0.01 * torch.randn_like(block[0].scheme)
            block[0].backend = backend
            if backend is None:
                with warnings.catch_warnings(action="ignore"):
                    from sortweave.models._chebyshev import Chebyshev
                block[0] = Chebyshev(graph, 32, 32, 3)
        x, optimizer = torch.randn(batch, 40, sensors), ADAM(model.parameters(), lr=1e-5)
        return training_step(
            model, x, optimizer, lambda outputs: (outputs - x[:, :12]).abs().mean()
        )

    work = f"Forecaster step, {sensors} sensors, batch {batch}"
    return Row(work, "With `ChebConv`", lambda: [step(None)], step, 1, checked=False)


def rows() -> Iterator[Row]:
    with_owa = partial(models.VGG13, owa_position=3)
    yield row("VGG13 step, OWA at position 3", "plain VGG13", models.VGG13, with_owa, 1.04)
    on_graph = partial(models.MNISTNet, graph=graphs.grid((28, 28), power=3))
    convolutional = partial(models.MNISTNet, first="conv")
    yield row("MNIST network step, Grid^3", "convolution", convolutional, on_graph, 1.25)
    convolutional = partial(models.CIFARNet, support="conv")
    yield row("CIFAR-10 network step, 5x5", "convolutions", convolutional, models.CIFARNet, 2)
    yield forecaster_row()


if __name__ == "__main__":
    main(__doc__, rows())
