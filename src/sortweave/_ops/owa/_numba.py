"""The fused CPU backend: score, rank, copy and mix one sample while it is in cache."""

import math
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from sortweave._ops._cpu._lanes import LANES, whole_lanes
from sortweave._ops._cpu._memory import empty, indices, offsets, summed
from sortweave._ops._cpu._threads import parts_for, run
from sortweave._ops._layout import in_layout, is_channels_last
from sortweave._ops.owa import _numba_kernels as kernels
from sortweave._ops.owa._numba_kernels import Job, OwaLayout
from sortweave._ops.owa._numba_scores import GIVEN, SUM, TOTAL_VARIATION, Scoring
from sortweave._ops.owa._scores import Order

_SCORED = {"sum": Scoring(SUM, 0, None, None), "total_variation": None}
_GIVEN = Scoring(GIVEN, 0, None, None)
# The kernel ranks by comparing every pair, which beats sorting up to about here.
_MOST_CHANNELS = 2048


def scores_by_itself(x: Tensor, order: Order) -> bool:
    return isinstance(order, str) and order in _SCORED and x.shape[1] <= _MOST_CHANNELS


@lru_cache(maxsize=32)
def _variation(spatial: tuple[int, ...]) -> Scoring:
    steps = np.array([math.prod(spatial[axis + 1 :]) for axis in range(len(spatial))], np.int64)
    places = np.indices(spatial).reshape(len(spatial), math.prod(spatial))
    has_next = (places < np.array(spatial, np.int64)[:, None] - 1).ravel()
    return Scoring(TOTAL_VARIATION, len(spatial), *map(torch.from_numpy, (steps, has_next)))


@lru_cache(maxsize=128)
def _layout(
    shape: tuple[int, ...], features: int, concat: bool, last: bool, parts: int
) -> OwaLayout:
    batch, channels, size = *shape[:2], math.prod(shape[2:])
    # Without a spatial extent the two layouts are one, and loops along channels are the long ones.
    last, copied = last or size == 1, channels if concat else 0
    return OwaLayout(
        batch=batch,
        channels=channels,
        features=features,
        size=size,
        copied=copied,
        channels_last=int(last),
        parts=parts,
        floats=whole_lanes(max(2 * channels, features * (channels if last else size)) + LANES),
        ints=whole_lanes(2 * channels + LANES),
        x_channels=offsets(channels, 1 if last else size),
        x_places=offsets(size, channels if last else 1),
        y_features=offsets(features, 1 if last else size),
        y_places=offsets(size, copied + features if last else 1),
        by_features=offsets(max(channels, size), features),
        by_channels=offsets(features, channels),
        counting=offsets(features, 1),
    )


def _job(x: Tensor, operators: Tensor, scoring: Scoring, ranking: Tensor, y: Tensor) -> Job:
    last, features = is_channels_last(x), len(operators)
    it = _layout(x.shape, features, y.shape[1] > features, last, parts_for(len(x)))
    return Job(
        layout=it,
        scoring=scoring,
        x=in_layout(x, last),
        operators=operators.T.contiguous(),
        rankings=ranking,
        y=in_layout(y, last),
        floats=x.new_empty(it.parts * it.floats),
        ints=indices(it.parts * it.ints),
        counts=x.new_empty(it.parts * it.ints, dtype=torch.int16),
        grad_x=None,
        grad_operators=None,
    )


def forward(
    x: Tensor, operators: Tensor, ranking: Tensor | str, concat: bool
) -> tuple[Tensor, Tensor]:
    y = empty(x, (len(x), x.shape[1] * concat + len(operators), *x.shape[2:]), is_channels_last(x))
    if isinstance(ranking, str):
        scoring, ranking = _SCORED[ranking] or _variation(x.shape[2:]), indices(*x.shape[:2])
    else:
        scoring, ranking = _GIVEN, ranking.contiguous()
    job = _job(x, operators, scoring, ranking, y)
    run(kernels.forward, job, job.layout.parts, x)
    return y, ranking


def backward(
    x: Tensor, operators: Tensor, ranking: Tensor, grad: Tensor, needs_x: bool
) -> tuple[Tensor | None, Tensor]:
    job = _job(x, operators, _GIVEN, ranking, grad)
    grad_x = empty(x, x.shape, is_channels_last(x)) if needs_x else None
    sums = x.new_zeros(job.layout.parts, *job.operators.shape)
    run(kernels.backward, job._replace(grad_x=grad_x, grad_operators=sums), len(sums), x)
    return grad_x, summed(sums).T
