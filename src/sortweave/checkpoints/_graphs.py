"""A graph as tensors and JSON, with its names, positions and offsets."""

from typing import Any

import torch
from torch import Tensor

from sortweave.graphs import Graph
from sortweave.graphs._offsets import Offsets


def pack_graph(graph: Graph, prefix: str, tensors: dict[str, Tensor]) -> dict[str, Any]:
    """Add the graph's arrays to `tensors`, and return the rest of it."""
    offsets = graph._offsets
    arrays = {
        "edge_index": graph._edge_index,
        "positions": graph._positions,
        "offset_pairs": offsets and offsets.pairs,
        "offset_steps": offsets and offsets.steps,
    }
    tensors |= {prefix + name: torch.tensor(a) for name, a in arrays.items() if a is not None}
    return {
        "num_nodes": graph.num_nodes,
        "num_targets": graph.num_targets,
        "names": graph.names,
        "num_offsets": offsets and offsets.size,
    }


def unpack_graph(description: dict[str, Any], prefix: str, tensors: dict[str, Tensor]) -> Graph:
    graph = Graph(
        tensors[prefix + "edge_index"],
        description["num_nodes"],
        num_targets=description["num_targets"],
        names=description["names"],
        positions=tensors.get(prefix + "positions"),
    )
    if description["num_offsets"] is not None:
        steps = tensors.get(prefix + "offset_steps")
        graph._offsets = Offsets(
            tensors[prefix + "offset_pairs"].numpy(),
            description["num_offsets"],
            None if steps is None else steps.numpy(),
        )
    return graph
