"""A graph as tensors and JSON, with its names, positions, weights, offsets and directions."""

from typing import Any

import torch
from torch import Tensor

from sortweave.graphs._graph import Graph
from sortweave.graphs._offsets import Offsets
from sortweave.graphs._shape import Shape


def pack_graph(graph: Graph, prefix: str, tensors: dict[str, Tensor]) -> dict[str, Any]:
    """Add the graph's arrays to `tensors`, and return the rest of it."""
    offsets, shape = graph._offsets, graph._shape
    arrays = {
        "edge_index": graph._edge_index,
        "positions": graph._positions,
        "weights": graph._weights,
        "offset_pairs": offsets and offsets.pairs,
        "offset_steps": offsets and offsets.steps,
        "steps": shape and shape.steps,
        "places": shape and shape.places,
    }
    tensors |= {
        prefix + name: torch.from_numpy(a.copy()) for name, a in arrays.items() if a is not None
    }
    return {
        "num_nodes": graph.num_nodes,
        "num_targets": graph.num_targets,
        "names": graph.names,
        "num_offsets": offsets and offsets.size,
        "lattice": shape and shape.lattice,
    }


def unpack_graph(description: dict[str, Any], prefix: str, tensors: dict[str, Tensor]) -> Graph:
    graph = Graph(
        tensors[prefix + "edge_index"],
        description["num_nodes"],
        num_targets=description["num_targets"],
        names=description["names"],
        positions=tensors.get(prefix + "positions"),
        weights=tensors.get(prefix + "weights"),
    )
    if description["num_offsets"] is not None:
        steps = tensors.get(prefix + "offset_steps")
        graph._offsets = Offsets(
            tensors[prefix + "offset_pairs"].numpy(),
            description["num_offsets"],
            None if steps is None else steps.numpy(),
        )
    if description.get("lattice") is not None:
        places = tensors.get(prefix + "places")
        graph._shape = Shape(
            tensors[prefix + "steps"].numpy(),
            None if places is None else places.numpy(),
            description["lattice"],
        )
    return graph


def pack_graphs(graphs: list[Graph], prefix: str, tensors: dict[str, Tensor]) -> list[Any]:
    return [pack_graph(graph, f"{prefix}{i}.", tensors) for i, graph in enumerate(graphs)]


def unpack_graphs(descriptions: list[Any], prefix: str, tensors: dict[str, Tensor]) -> list[Graph]:
    return [unpack_graph(each, f"{prefix}{i}.", tensors) for i, each in enumerate(descriptions)]
