"""Scoring and ranking the channels of one sample."""

from typing import NamedTuple

import numpy as np

from sortweave._ops._cpu._jit import Array, helper
from sortweave._ops._cpu._products import accumulate

GIVEN, SUM, TOTAL_VARIATION = range(3)


class Scoring(NamedTuple):
    order: int
    steps: Array  # between neighbours, along each spatial axis
    has_next: Array  # for each axis and place


@helper
def _variation(scoring: Scoring, channel: Array, size: int) -> float:
    total = zero = channel.dtype.type(0)
    for axis, step in enumerate(scoring.steps):
        following, has_next = channel[step:], scoring.has_next[axis * size :]
        # One long loop with a mask vectorises; a loop for each short image row does not.
        for place in range(size - step):
            difference = abs(following[place] - channel[place])
            total += difference if has_next[place] else zero
    return total


@helper
def score_planes(scoring: Scoring, sample: Array, size: int, scores: Array) -> None:
    for index in range(len(scores)):
        channel = sample[index * size :]
        if scoring.order == TOTAL_VARIATION:
            scores[index] = _variation(scoring, channel, size)
            continue
        total = sample.dtype.type(0)
        for place in range(size):
            total += channel[place]
        scores[index] = total


@helper
def score_channels_last(scoring: Scoring, sample: Array, size: int, scores: Array) -> None:
    channels = len(scores)
    # Partial sums, since one running sum over a large map would round away close scores.
    partial = np.empty(channels, sample.dtype)
    scores[:] = 0
    for block in range(0, size, 64):
        partial[:] = 0
        for place in range(block, min(block + 64, size)):
            here = sample[place * channels :]
            if scoring.order == SUM:
                accumulate(partial, here, channels)
            for axis, step in enumerate(scoring.steps):
                if scoring.has_next[axis * size + place]:
                    following = here[step * channels :]
                    for index in range(channels):
                        partial[index] += abs(following[index] - here[index])
        accumulate(scores, partial, channels)


@helper
def rank(scores: Array, ranking: Array) -> None:
    """A channel's rank is the number of those before it, which has no branch to mispredict."""
    for index in range(len(scores)):
        if scores[index] != scores[index]:  # with a NaN, the ranks would be no permutation
            scores[index] = np.inf
    for index in range(len(scores)):
        score, later, before = scores[index], scores[index:], np.int32(0)
        for other in range(index):
            before = np.int32(before + (scores[other] >= score))
        for other in range(len(later)):
            before = np.int32(before + (later[other] > score))
        ranking[before] = index
