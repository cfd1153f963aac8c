"""Permutation importance of each node."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sortweave._arrays import Array
from sortweave._supervised._class_weights import sample_weights
from sortweave._supervised._classifier import ReceptiveGraphClassifier
from sortweave._supervised._estimator import SampleEstimator
from sortweave._supervised._procedure import rows_at_once
from sortweave._supervised._trial_network import within_trials

REPEATS, MOST_SHUFFLED = 5, 500
_VALUES_READ = 25_000_000  # by the network, in all
_FEWEST_ROWS, _MOST_ROWS = 32, 2_000


def node_importance(
    estimator: SampleEstimator, X: Any, y: Array, seed: int, folds: int = 1
) -> Array:
    """How far the score drops when a node's readings move to other samples, as (repeats, nodes).

    The score is the mean probability of the true class, with the classes weighted as in training,
    or R². Each repeat draws its own samples, so many that the cost is bounded over all `folds`.
    In a large graph, the nodes whose gradients promise least are left as NaN.
    """
    x = estimator._network_input(estimator._new_inputs(X), np.float32)
    random = np.random.default_rng(seed)
    network = copy.deepcopy(estimator.network_).float().requires_grad_(False)
    score, nodes = _scorer(estimator, y), np.arange(x.shape[-1])
    cost = folds * REPEATS * min(len(nodes), MOST_SHUFFLED) * x[0].numel()
    size = min(len(x), int(np.clip(_VALUES_READ // cost, _FEWEST_ROWS, _MOST_ROWS)))

    def scored(inputs: Tensor, rows: Array) -> Tensor:
        return score(torch.cat([network(part) for part in inputs.split(rows_at_once(x))]), rows)

    drops = np.full((REPEATS, len(nodes)), np.nan)
    if len(nodes) > MOST_SHUFFLED:
        rows = random.permutation(len(x))[: 4 * size]
        with torch.enable_grad():
            inputs = x[rows].requires_grad_()
            (slopes,) = torch.autograd.grad(scored(inputs, rows), inputs)
        promise = (slopes * inputs.detach()).nan_to_num().abs().flatten(0, -2).sum(0)
        nodes = promise.topk(MOST_SHUFFLED).indices.numpy()
    for drop in drops:
        rows = random.permutation(len(x))[:size]
        inputs = x[rows]
        others, whole = _from_others(inputs), float(scored(inputs, rows))
        for node in nodes:
            own = inputs[..., node].clone()
            inputs[..., node] = others[..., node]
            drop[node] = whole - float(scored(inputs, rows))
            inputs[..., node] = own
    return drops


def _from_others(x: Tensor) -> Tensor:
    """Each sample's neighbour in the random order. A trial is stretched to its new place."""
    others = x.roll(1, 0)
    if x.ndim < 4:
        return others
    within = within_trials(x)
    lengths = within.sum(2, keepdim=True)
    steps = torch.arange(x.shape[2])[:, None] * lengths.roll(1, 0) // lengths.clamp(min=1)
    return others.take_along_dim(steps.clamp(max=x.shape[2] - 1), 2).masked_fill(~within, torch.nan)


def _scorer(estimator: SampleEstimator, y: Array) -> Callable[[Tensor, Array], Tensor]:
    if isinstance(estimator, ReceptiveGraphClassifier):
        truth = torch.from_numpy(y[:, None] == estimator.classes_).float()
        balanced = sample_weights("balanced" if estimator.class_weight else None, y)
        weights = truth if balanced is None else truth * torch.tensor(balanced).float()[:, None]
        return lambda outputs, rows: (
            (outputs.softmax(1) * weights[rows]).sum() / weights[rows].sum().clamp(min=1e-9)
        )
    amounts = torch.from_numpy(estimator._target_scaling.apply(y.reshape(len(y), -1), np.float32))
    variance = amounts.var(0, correction=0)
    variance[variance < 1e-12] = 1  # that of the training rows
    return lambda outputs, rows: -((outputs - amounts[rows]).square() / variance).mean()
