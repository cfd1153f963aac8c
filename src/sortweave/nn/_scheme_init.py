"""The schemes that a receptive graph layer can start from."""

import math

import numpy as np
import torch
from torch import Tensor

from sortweave._arrays import Array
from sortweave._checks import check_int
from sortweave._errors import UserValueError
from sortweave.graphs import Graph, Offsets, as_numbers, check_finite, in_edge_order, kernel_offsets

INITS = ("one_hot", "uniform", "circulant", "aligned", "weights")
_LARGEST_DEFAULT_KERNEL = 25


def mean_in_degree(graph: Graph) -> float:
    return graph.num_edges / graph.num_targets


def given_start(graph: Graph, init: Tensor, kernel_size: int | None) -> Array:
    start = as_numbers("init", init).astype(np.float64)
    if (
        start.ndim != 2
        or len(start) != graph.num_edges
        or not start.shape[1]
        or kernel_size not in (None, start.shape[1])
    ):
        raise UserValueError(
            f"A tensor for init must have shape (edges, kernel_size) = ({graph.num_edges}, "
            f"{kernel_size or 'K'}); found {start.shape}. Row e belongs to column e of "
            "graph.edge_index, and graph.edge_ids gives the rows of your own edges."
        )
    check_finite("init", start)
    return in_edge_order(graph, "init", start)


def resolve_kernel_size(graph: Graph, init: str, kernel_size: int | None) -> int:
    if kernel_size is not None:
        kernel_size = check_int("kernel_size", kernel_size)
    if init == "weights" and graph.weights is None:
        raise UserValueError(
            f"init='weights' needs a graph with weights; found {graph}, which has none or all 1. "
            "Pass weights= to Graph, or use init='one_hot'."
        )
    if init == "circulant":
        offsets = _offsets(graph).size
        if kernel_size not in (None, offsets):
            raise UserValueError(
                f"A circulant scheme on this graph has {offsets} weights, one for each offset; "
                f"found kernel_size={kernel_size}. Leave kernel_size out."
            )
        return offsets
    if kernel_size is None and init == "aligned" and (known := kernel_offsets(graph)):
        return known.size
    if kernel_size is None:
        largest_degree = int(graph.edge_index[1].bincount(minlength=1).max())
        if init == "aligned" and (steps := _count_steps(graph)) <= 2 * largest_degree:
            return steps  # few enough to be a lattice's offsets
        return max(1, min(largest_degree, _LARGEST_DEFAULT_KERNEL))
    return kernel_size


def initial_scheme(graph: Graph, init: str, kernel_size: int) -> Tensor:
    """Drawn on the CPU, so that a seed gives the same scheme on every device."""
    with torch.device("cpu"):
        scheme = torch.zeros(graph.num_edges, kernel_size)
        if init == "uniform":
            limit = math.sqrt(6 / (mean_in_degree(graph) + kernel_size))
            return scheme.uniform_(-limit, limit)
        if init == "circulant" or (init == "aligned" and _knows_offsets(graph, kernel_size)):
            edges, weights = torch.from_numpy(_offsets(graph).pairs)
        elif init == "aligned":
            from sortweave.graphs import aligned_scheme

            return torch.from_numpy(aligned_scheme(graph, kernel_size))
        else:
            edges, weights = _balanced_picks(graph, kernel_size)
        scheme[edges, weights] = 1
        scale = graph.weights if init == "weights" else None
        return scheme if scale is None else scheme * scale[:, None]


def _balanced_picks(graph: Graph, kernel_size: int) -> tuple[Tensor, Tensor]:
    """Deal each target's shuffled edges round its own shuffle of the weights."""
    targets = graph.edge_index[1]
    shuffled = torch.randperm(graph.num_edges)
    edges = shuffled[targets[shuffled].argsort(stable=True)]
    turns = torch.arange(graph.num_edges) - torch.searchsorted(targets, targets)
    weights = torch.rand(graph.num_targets, kernel_size).argsort(dim=1, stable=True)
    return edges, weights[targets, turns % kernel_size]


def _knows_offsets(graph: Graph, count: int) -> bool:
    return (offsets := kernel_offsets(graph)) is not None and offsets.size == count


def _count_steps(graph: Graph) -> int:
    from sortweave.graphs import distinct_steps

    return max(1, len(distinct_steps(graph)[0]))


def _offsets(graph: Graph) -> Offsets:
    if (offsets := kernel_offsets(graph)) is None:
        raise UserValueError(
            "init='circulant' needs a graph that knows its offsets, from graphs.grid or "
            f"graphs.window; found {graph}, which has none. Use init='aligned'."
        )
    return offsets
