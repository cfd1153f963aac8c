"""Time one training step of the papers' networks, with the layers and without them."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from _table import Row, main
from _timing import Step, training_step

from sortweave import graphs, models, nn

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


def rows() -> Iterator[Row]:
    with_owa = partial(models.VGG13, owa_position=3)
    yield row("VGG13 step, OWA at position 3", "plain VGG13", models.VGG13, with_owa, 1.04)
    on_graph = partial(models.MNISTNet, graph=graphs.grid((28, 28), power=3))
    convolutional = partial(models.MNISTNet, first="conv")
    yield row("MNIST network step, Grid^3", "convolution", convolutional, on_graph, 1.25)
    convolutional = partial(models.CIFARNet, support="conv")
    yield row("CIFAR-10 network step, 5x5", "convolutions", convolutional, models.CIFARNet, 2)


if __name__ == "__main__":
    main(__doc__, rows())
