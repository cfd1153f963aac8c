"""The graph on the nodes of some samples: the user's own, or one from the signals."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sortweave import graphs
from sortweave._arrays import Array
from sortweave._estimator import given_graph
from sortweave._notes import notify
from sortweave.graphs import Graph, subgraph

_MOST_STEPS = 20_000


def graph_for(
    given: Any, signals: Array, names: Sequence[str] | None, neighbors: int | None
) -> Graph:
    """`signals` are (rows, channels, nodes). Without `neighbors`, the data decide how many."""
    nodes = signals.shape[2]
    if len(signals) == 1:  # nothing varies, which gives self-loops alone
        signals = signals.repeat(2, 0)
    if given is None and neighbors is None:
        return subgraph(graphs.infer(signals), np.arange(nodes), names)
    if given is None:
        graph = graphs.covariance(signals, k=neighbors, absolute=True)
        return subgraph(graph, np.arange(nodes), names)
    return given_graph(given, nodes, names)


def warn_if_nodes_are_times(x: Array) -> None:
    """MNE's get_data() has time last, where rows of (samples, channels, nodes) have their nodes."""
    samples, channels, nodes = x.shape
    if channels < 2 or nodes < max(16, 2 * channels):
        return
    x = np.nan_to_num(x[:500] - np.nan_to_num(x[:500]).mean(0))
    if (x[..., 1:] * x[..., :-1]).sum() > 0.5 * (x**2).sum():  # each is like the one before
        notify(
            f"X of shape {samples, channels, nodes} is taken for {nodes} nodes with {channels} "
            "channels, but its last axis looks like time. For trials of (trials, sensors, times), "
            "fit on X.swapaxes(1, 2)[:, None], or on MNE's Epochs themselves."
        )


def steps_as_rows(trials: Array) -> Array:
    """Some of the steps that have readings, as (rows, channels, nodes)."""
    steps = trials.swapaxes(1, 2)[~np.isnan(trials).all((1, 3))]
    return steps[:: math.ceil(len(steps) / _MOST_STEPS)]
