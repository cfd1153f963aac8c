"""The graph on the nodes of some samples: the user's own, or one from the signals."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sortweave import graphs
from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._estimator import given_graph
from sortweave._supervised._input_samples import InputSamples, shape_of
from sortweave._wording import option
from sortweave.graphs import Graph, subgraph

_FEWEST_STEPS, _MOST_STEPS = 16, 20_000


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


def refuse_swapped_axes(X: Any, inputs: InputSamples) -> None:
    """MNE's get_data() has time last, where our arrays have their nodes."""
    if len(shape := shape_of(X)) not in (3, 4):
        return
    sensors, steps = shape[-2:]
    if sensors < 2 or steps < max(_FEWEST_STEPS, 2 * sensors):
        return
    x = np.nan_to_num(inputs.values[:500])
    x = (x - x.mean(0)).reshape(-1, steps)
    if (x[..., 1:] * x[..., :-1]).sum() > 0.5 * (x**2).sum():  # each is like the one before
        remedy = "X.swapaxes(1, 2)[:, None]" if len(shape) == 3 else "X.swapaxes(2, 3)"
        raise UserValueError(
            f"The last axis of X must hold the nodes; found shape {shape}, whose last axis looks "
            f"like time. For trials with time last, fit on {remedy}, or on MNE's Epochs "
            f"themselves. If those are {steps} nodes, give their graph or "
            f"{option('strict', False)}."
        )


def steps_as_rows(trials: Array) -> Array:
    """Some of the steps that have readings, as (rows, channels, nodes)."""
    steps = trials.swapaxes(1, 2)[~np.isnan(trials).all((1, 3))]
    return steps[:: math.ceil(len(steps) / _MOST_STEPS)]
