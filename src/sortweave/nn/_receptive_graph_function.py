"""The receptive graph layer as a function of its input and parameters, with their checks."""

import math

from torch import Tensor

from sortweave._checks import check_choice, check_int
from sortweave._errors import UserTypeError, UserValueError
from sortweave._ops import BACKENDS, autocast_dtype
from sortweave._ops.graph_conv import graph_conv
from sortweave.graphs import Graph, check_graph, edge_list
from sortweave.nn._inputs import check_input


def receptive_graph_conv(
    x: Tensor,
    graph: Graph,
    scheme: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    groups: int = 1,
    backend: str = "auto",
) -> Tensor:
    """What `ReceptiveGraphConv` computes, from its scheme, its weight and its bias."""
    check_graph(graph)
    check_choice("backend", backend, BACKENDS)
    _check_parameters(graph, scheme, weight, bias)
    check_input(x, weight)
    channels = weight.shape[1] * check_int("groups", groups)
    checked_groups(groups, channels, weight.shape[0])
    if x.ndim < 3 or (x.shape[1], x.shape[-1]) != (channels, graph.num_nodes):
        raise UserValueError(
            "ReceptiveGraphConv expects input of shape (batch, channels, nodes) = "
            f"(batch, {channels}, {graph.num_nodes}); found {tuple(x.shape)}."
            + _shape_remedy(x, channels, graph.num_nodes)
        )
    if autocast_dtype(x) is None and not x.dtype == scheme.dtype == weight.dtype:
        raise UserTypeError(
            f"The input, scheme and weight must share one type; found {x.dtype}, {scheme.dtype} "
            f"and {weight.dtype}. Convert the input or the layer with .to(dtype)."
        )
    return graph_conv(x, edge_list(graph), scheme, weight, bias, backend)


def checked_groups(groups: int, in_channels: int, out_channels: int) -> int:
    if in_channels % check_int("groups", groups) or out_channels % groups:
        raise UserValueError(
            f"groups must divide both in_channels and out_channels; found {groups} for "
            f"{in_channels} and {out_channels}. The most that does is "
            f"{math.gcd(in_channels, out_channels)}."
        )
    return int(groups)


def _check_parameters(graph: Graph, scheme: Tensor, weight: Tensor, bias: Tensor | None) -> None:
    if weight.ndim != 3 or not weight.numel():
        raise UserValueError(
            "weight must have shape (out_channels, in_channels, kernel_size); "
            f"found {tuple(weight.shape)}."
        )
    if scheme.shape != (graph.num_edges, weight.shape[2]):
        raise UserValueError(
            f"scheme must have shape (edges, kernel_size) = ({graph.num_edges}, "
            f"{weight.shape[2]}); found {tuple(scheme.shape)}."
        )
    if bias is not None and bias.shape != weight.shape[:1]:
        raise UserValueError(f"bias must have shape ({len(weight)},); found {tuple(bias.shape)}.")


def _shape_remedy(x: Tensor, channels: int, nodes: int) -> str:
    if x.ndim > 3 and (x.shape[1], math.prod(x.shape[2:])) == (channels, nodes):
        return " Flatten the spatial axes with x.flatten(2)."
    if x.ndim > 3 and x.shape[1] == channels and nodes in x.shape[2:]:
        return f" Other axes come before the nodes: use x.movedim({x.shape.index(nodes, 2)}, -1)."
    if x.shape[1:] == (nodes, channels):
        return " Swap the last two axes with x.transpose(1, 2)."
    if channels == 1 and x.shape[1:] == (nodes,):
        return " Add the channel axis with x.unsqueeze(1)."
    if x.shape == (channels, nodes):
        return " Add the batch axis with x.unsqueeze(0)."
    return ""
