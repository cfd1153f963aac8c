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
    small_start: bool = False,
    drop_inputs: bool = False,
) -> MNISTNet:
    """With `small_start`, Glorot's limit counts all the edges, and not one node's.

    With `drop_inputs`, the dense layer's inputs are dropped out in place of its outputs.
    """
    model = MNISTNet(
        input_shape,
        classes,
        graph=graph,
        maps=maps,
        kernel_size=25,
        init="uniform",
        dropout=0 if drop_inputs else 0.5,
    )
    if small_start:
        limit = math.sqrt(6 / sum(model.first.scheme.shape))
        torch.nn.init.uniform_(model.first.scheme, -limit, limit)
    if drop_inputs:
        # Dropout commutes with the ReLU that lies between the two layers.
        model.first.register_forward_hook(
            lambda layer, _, maps: torch.nn.functional.dropout(maps, 0.5, layer.training)
        )
    return model
