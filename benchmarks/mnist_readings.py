"""The graph paper's MNIST network, under other readings of its text, for mnist_readings.toml."""

import math
from collections.abc import Sequence

import torch

from sortweave.graphs import Graph
from sortweave.models import MNISTNet


def network(
    input_shape: Sequence[int],
    classes: int,
    graph: Graph,
    maps: int,
    *,
    small_start: bool = False,
    dropout_on: str = "outputs",
) -> MNISTNet:
    """With `small_start`, Glorot's limit counts all the edges, and not one node's."""
    model = MNISTNet(
        input_shape,
        classes,
        graph=graph,
        maps=maps,
        kernel_size=25,
        init="uniform",
        dropout_on=dropout_on,
    )
    if small_start:
        limit = math.sqrt(6 / sum(model.first.scheme.shape))
        torch.nn.init.uniform_(model.first.scheme, -limit, limit)
    return model
