"""A small map of each node's surroundings. Each map has its own axes."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import floyd_warshall

from sortweave.graphs._arrays import Array

MOST_DIMENSIONS = 3
# A map reaches two hops, or three if that leaves it with few nodes. A hub's is cut short.
_ENOUGH_MEMBERS, _MOST_MEMBERS = 20, 160
_SIGNAL_MEMBERS = 11
# The squared distance is -log|correlation| to the power 1 in a smooth field, and 2 in a rough one.
_SIGNAL_POWER = 1.4


class Chart(NamedTuple):
    members: Array  # the node itself first
    points: Array  # (members, axes) around the node, the widest axis first


def chart_from_distances(members: Array, squared_distances: Array) -> Chart:
    """Classical scaling, with one axis to spare for judging the dimension."""
    centered = squared_distances - squared_distances.mean(0)
    spreads, axes = np.linalg.eigh((centered.mean(1, keepdims=True) - centered) / 2)
    widest = (axes * np.sqrt(spreads.clip(min=0)))[:, ::-1][:, : MOST_DIMENSIONS + 1]
    points = np.zeros((len(members), MOST_DIMENSIONS + 1))
    points[:, : widest.shape[1]] = widest - widest[0]
    return Chart(members, points)


def hop_charts(adjacency: Any) -> list[Chart]:
    """Charts from the hops between the nodes of a symmetric sparse matrix."""
    neighbors = np.split(adjacency.indices, adjacency.indptr[1:-1])
    charts = []
    for node in range(len(neighbors)):
        members = _surroundings(neighbors, node)
        hops = floyd_warshall(adjacency[members][:, members], unweighted=True)
        charts.append(chart_from_distances(members, hops**2))
    return charts


def _surroundings(neighbors: list[Array], node: int) -> Array:
    members = shell = np.array([node])
    for hops in (1, 2, 3):
        reached = np.concatenate([neighbors[each][:_MOST_MEMBERS] for each in shell])
        shell = np.setdiff1d(reached, members)[: _MOST_MEMBERS - len(members)]
        if hops == 3 and 2 * (len(members) + len(shell)) > len(neighbors):
            break  # it might reach all the way round a ring
        members = np.concatenate([members, shell])
        if not len(shell) or (hops > 1 and len(members) >= _ENOUGH_MEMBERS):
            break
    return members


def signal_charts(correlation: Array, nodes: Array, piece: Array, adjacency: Any) -> list[Chart]:
    """Charts of a `piece` of the correlated `nodes`, in which weaker means further apart."""
    rows = np.searchsorted(nodes, piece)
    apart = -np.log(np.abs(correlation[np.ix_(rows, rows)]).clip(1e-3, 1 - 1e-9))
    np.fill_diagonal(apart, 0)
    count = min(_SIGNAL_MEMBERS, len(piece) - 1)
    # Smoother regions would come out smaller, so take the nodes to be about evenly spread.
    scales = np.sqrt(np.partition(apart, count)[:, : count + 1].mean(1))
    charts = []
    for node, neighbors in enumerate(np.split(adjacency.indices, adjacency.indptr[1:-1])):
        others = np.union1d(np.argpartition(apart[node] / scales, count)[: count + 1], neighbors)
        members = np.append(node, others[others != node])
        local = apart[np.ix_(members, members)] / np.outer(scales[members], scales[members])
        charts.append(chart_from_distances(members, local**_SIGNAL_POWER))
    return charts


def likeliest_dimension(charts: list[Chart]) -> int:
    """The number of axes after which the typical map narrows the most."""
    spreads = np.median([chart.points.var(0) for chart in charts], axis=0)
    spreads = spreads + 0.02 * spreads[0] + 1e-12  # axes of next to no width count as equal
    return 1 + int(np.argmin(spreads[1:] / spreads[:-1]))
