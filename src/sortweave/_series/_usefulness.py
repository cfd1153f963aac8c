"""Ranking each sensor's sources by what they add to its own past."""

import torch
from torch import Tensor

from sortweave.graphs import Dynamics, Graph, Relations, features_of, target_blocks

_MOST_RANKED = 32
_GIVEN_FACTOR = 2  # an edge of the user's graph counts as so many times as useful
_SHARED_CHANGE = 0.3  # for a forecast, a change at the same time counts so much of a lead


def most_useful(
    signals: Tensor, given: Graph | None, count: int, *, ahead: bool
) -> tuple[Graph, Tensor, Tensor, Tensor]:
    """The graph of each sensor's `count` most useful sources, itself included, and its edges'
    features; then the ranked sources, and their usefulness.

    With `ahead` they are judged for the next step, and otherwise for the same one.
    """
    dynamics, size = Dynamics(signals), signals.shape[2]
    everyone, ranks, parts = torch.arange(size), min(size - 1, max(_MOST_RANKED, count)), []
    for targets in target_blocks(size):
        useful = _usefulness(dynamics.between(everyone, targets), ahead)
        useful[torch.arange(len(targets)), targets] = -1
        merit = useful if given is None else _favoring(given, useful, targets)
        order = merit.argsort(dim=1, descending=True, stable=True)[:, :ranks]
        parts.append((order, useful.gather(1, order)))
    ranked, usefulness = map(torch.cat, zip(*parts, strict=True))
    targets, places = (usefulness[:, : count - 1] > 0).nonzero().T
    chosen = torch.stack([ranked[targets, places], targets])
    graph = _described_by(given, Graph(torch.cat([chosen, everyone.expand(2, -1)], 1), size))
    return graph, features_of(graph, dynamics), ranked, usefulness


def _usefulness(relations: Relations, ahead: bool) -> Tensor:
    leads = relations.level_leads.hypot(relations.change_leads)
    if ahead:
        return leads.hypot(_SHARED_CHANGE * relations.changes)
    return leads.hypot(relations.changes).hypot(relations.levels)


def _favoring(given: Graph, useful: Tensor, targets: Tensor) -> Tensor:
    sources, heads = given.edge_index
    inside, merit = (heads >= targets[0]) & (heads <= targets[-1]), useful.clone()
    merit[heads[inside] - targets[0], sources[inside]] *= _GIVEN_FACTOR
    return merit


def _described_by(given: Graph | None, chosen: Graph) -> Graph:
    """The chosen edges with the given graph's positions and weights. Others weigh nothing."""
    if given is None:
        return chosen
    size = chosen.num_nodes
    chosen_keys, given_keys = (
        each.edge_index[1] * size + each.edge_index[0] for each in (chosen, given)
    )
    weights = torch.zeros(chosen.num_edges)
    shared = torch.isin(given_keys, chosen_keys)
    weights[torch.isin(chosen_keys, given_keys)] = (
        1 if given.weights is None else given.weights[shared].float()
    )
    return Graph(chosen.edge_index, size, positions=given.positions, weights=weights)
