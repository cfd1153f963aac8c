"""Scoring and ranking the channels of one sample."""

from typing import NamedTuple

import numpy as np

from sortweave._ops._cpu._jit import Counts, Flags, Floats, Ints, at, given, helper, zero
from sortweave._ops._cpu._lanes import (
    LANES,
    add,
    count_ahead,
    load,
    splat,
    store,
    store_counts,
    total,
)

GIVEN, SUM, TOTAL_VARIATION = range(3)


class Scoring(NamedTuple):
    order: int
    axes: int  # 0 but for total variation
    steps: Ints  # between neighbours, along each spatial axis
    has_next: Flags  # for each axis and place


@helper
def score_planes(
    scoring: Scoring, sample: Floats, channels: int, size: int, scores: Floats, to: Floats
) -> None:
    """Score each channel's plane, and copy it in passing if `to` is given."""
    whole = size // LANES * LANES
    for index in range(channels):
        channel, into = at(sample, index * size), at(to, index * size)
        sums, score = splat(zero(sample)), zero(sample)
        for place in range(0, whole, LANES):
            values = load(channel, place)
            sums = add(sums, values)
            if given(to):
                store(into, place, values)
        for place in range(whole, size):
            score += channel[place]
            if given(to):
                into[place] = channel[place]
        score = zero(sample) if scoring.axes else score + total(sums)
        for axis in range(scoring.axes):
            following, has_next = (
                at(channel, scoring.steps[axis]),
                at(scoring.has_next, axis * size),
            )
            # One long loop with a mask vectorises; a loop for each short image row does not.
            for place in range(size - scoring.steps[axis]):
                difference = abs(following[place] - channel[place])
                score += difference if has_next[place] else zero(sample)
        scores[index] = score


@helper
def score_channels_last(
    scoring: Scoring, sample: Floats, channels: int, size: int, scores: Floats
) -> None:
    # Partial sums, since one running sum over a large map would round away close scores.
    partial = at(scores, channels)
    for index in range(2 * channels):
        scores[index] = 0
    for place in range(size):
        here = at(sample, place * channels)
        if scoring.order == SUM:
            for index in range(channels):
                partial[index] += here[index]
        for axis in range(scoring.axes):
            if scoring.has_next[axis * size + place]:
                following = at(here, scoring.steps[axis] * channels)
                for index in range(channels):
                    partial[index] += abs(following[index] - here[index])
        if place % 64 == 63 or place == size - 1:
            for index in range(channels):
                scores[index] += partial[index]
                partial[index] = 0


@helper
def rank(scores: Floats, channels: int, ranking: Ints, spare: Counts) -> None:
    """A channel's rank is the number of those before it, which has no branch to mispredict."""
    tied, ahead = spare, at(spare, channels)
    for index in range(channels):
        tied[index] = 0
        if scores[index] != scores[index]:  # with a NaN, the ranks would be no permutation
            scores[index] = np.inf
    for first in range(0, channels, LANES):
        mine, counts = load(scores, first), splat(np.int32(0))
        for other in range(channels):
            counts = count_ahead(splat(scores[other]), mine, counts)
        store_counts(ahead, first, counts)
    for index in range(channels):
        ranking[ahead[index] + tied[ahead[index]]] = index
        tied[ahead[index]] += 1
