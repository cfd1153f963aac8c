"""Learning a graph from the task: emptying edges of a scheme, and dropping them."""

from collections.abc import Mapping

import torch
from torch import Tensor

from sortweave._checks import check_positive
from sortweave._errors import UserValueError
from sortweave.graphs import with_edges
from sortweave.nn._models import Model, copy_of
from sortweave.nn._receptive_graph_conv import ReceptiveGraphConv
from sortweave.nn._scheme_helpers import (
    check_free_scheme,
    check_plain_scheme,
    graph_layers,
    scheme_owners,
)


def edge_penalty(model: torch.nn.Module) -> Tensor:
    """The mean length of an edge's vector, summed over the schemes: a group lasso.

    Add a multiple of it to the loss, and edges that the task can do without shrink towards zero.
    Use it without the constraints "normalized" and "simplex", under which no vector can shrink.
    """
    schemes = [layer._constrained_scheme() for layer in _owners(model).values()]
    return torch.stack([each.norm(dim=1).sum() / max(1, len(each)) for each in schemes]).sum()


def prune_edges(model: Model, keep: float) -> Model:
    """A copy of the model in which each graph layer keeps only its edges with the longest vectors.

    Shared schemes stay shared. Make a new optimiser to train the copy further.

    Args:
        model: Any model with receptive graph layers. It is left as it is.
        keep: The fraction of each layer's edges to keep, above 0 and at most 1.
    """
    keep, kept = check_positive("keep", keep, 1), {}
    for name, layer in _owners(model).items():
        check_plain_scheme(layer, "prune_edges")
        lengths = layer._constrained_scheme().detach().double().norm(dim=1)
        order = lengths.argsort(descending=True, stable=True)
        kept[name] = order[: max(1, round(keep * len(order)))].sort().values.cpu()
    return keep_edges(copy_of(model), kept)


def keep_edges(model: Model, kept: Mapping[str, Tensor]) -> Model:
    """Keep only these edges, in each named layer and in those that share its scheme."""
    for name, ids in kept.items():
        old = model.get_submodule(name).get_parameter("scheme")
        scheme = torch.nn.Parameter(old.detach()[ids], old.requires_grad)
        for layer in (layer for layer in graph_layers(model) if layer.scheme is old):
            graph, weights = layer.graph, layer.graph.weights
            layer._graph = with_edges(
                graph, graph.edge_index[:, ids], None if weights is None else weights[ids]
            )
            layer.scheme, layer.edge_index = scheme, layer.graph.edge_index.to(old.device)
            layer._start, layer._pruned = scheme.detach().double().cpu().numpy().copy(), True
    return model


def _owners(model: torch.nn.Module) -> dict[str, ReceptiveGraphConv]:
    if not graph_layers(model):
        raise UserValueError(
            f"Expected a receptive graph layer; found none in this {type(model).__name__}."
        )
    for layer in graph_layers(model):
        check_free_scheme(layer, "Pruning")
    return scheme_owners(model)
