"""The fused CPU backend: score, rank, copy and mix one sample while it is in cache."""

import math
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from sortweave._ops._cpu._jit import Array, flat
from sortweave._ops._cpu._memory import empty
from sortweave._ops._cpu._threads import run_each, split_batch
from sortweave._ops._layout import in_layout, is_channels_last
from sortweave._ops.owa import _numba_kernels as kernels
from sortweave._ops.owa._numba_kernels import Sizes
from sortweave._ops.owa._numba_scores import GIVEN, SUM, TOTAL_VARIATION, Scoring
from sortweave._ops.owa._scores import Order

_ORDERS = {"sum": SUM, "total_variation": TOTAL_VARIATION}
# The kernel ranks by comparing every pair, which beats sorting up to about here.
_MOST_CHANNELS = 512


def scores_by_itself(x: Tensor, order: Order) -> bool:
    return isinstance(order, str) and order in _ORDERS and x.shape[1] <= _MOST_CHANNELS


@lru_cache(maxsize=32)
def _neighbors(spatial: tuple[int, ...]) -> tuple[Array, Array]:
    """For each axis, the step to the next value, and which values have a next one."""
    steps = np.array([math.prod(spatial[axis + 1 :]) for axis in range(len(spatial))], np.int64)
    places = np.indices(spatial).reshape(len(spatial), math.prod(spatial))
    return steps, (places < np.array(spatial, np.int64)[:, None] - 1).ravel()


def _sizes(x: Tensor, features: int, concat: bool) -> Sizes:
    channels, size = x.shape[1], math.prod(x.shape[2:])
    # Without a spatial extent the two layouts are one, and loops along channels are the long ones.
    return Sizes(channels, features, size, channels * concat, int(is_channels_last(x) or size == 1))


def forward(
    x: Tensor, operators: Tensor, ranking: Tensor | str, concat: bool
) -> tuple[Tensor, Tensor]:
    sizes, last = _sizes(x, len(operators), concat), is_channels_last(x)
    y = empty(x, (len(x), sizes.copied + sizes.features, *x.shape[2:]), last)
    if isinstance(ranking, str):
        order, ranking = _ORDERS[ranking], x.new_empty(x.shape[:2], dtype=torch.long)
    else:
        order, ranking = GIVEN, ranking.contiguous()
    scoring = Scoring(order, *_neighbors(tuple(x.shape[2:]) if order == TOTAL_VARIATION else ()))
    arrays = flat(in_layout(x, last)), flat(operators.T.contiguous()), flat(ranking), flat(y)
    parts = split_batch(len(x))
    run_each(kernels.forward, [(sizes, scoring, *arrays, *part) for part in parts])
    return y, ranking


def backward(
    x: Tensor, operators: Tensor, ranking: Tensor, grad: Tensor, needs_x: bool
) -> tuple[Tensor | None, Tensor]:
    sizes = _sizes(x, len(operators), concat=grad.shape[1] > len(operators))
    last, parts = is_channels_last(x), split_batch(len(x))
    grad_x = empty(x, (len(x) * needs_x, *x.shape[1:]), last)
    sums = x.new_zeros(len(parts), sizes.channels, sizes.features)  # one for each thread
    tensors = in_layout(x, last), operators.T.contiguous(), ranking, in_layout(grad, last), grad_x
    arrays = list(map(flat, tensors))
    calls = [
        (sizes, *arrays, own.ravel(), *part) for own, part in zip(sums.numpy(), parts, strict=True)
    ]
    run_each(kernels.backward, calls)
    return grad_x if needs_x else None, sums.sum(0).T
