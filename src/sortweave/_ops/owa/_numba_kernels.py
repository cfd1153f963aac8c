"""One thread's share of the OWA layer. `operators` and its gradient are laid out as (rank, F).

Inner loops run along whatever is adjacent in memory: places, or for channels-last input, features
and channels.
"""

from typing import Annotated, Any, NamedTuple

from sortweave._ops._cpu._jit import Counts, Floats, Ints, at, given, kernel, nothing
from sortweave._ops._cpu._products import product
from sortweave._ops._cpu._rows import copy
from sortweave._ops._cpu._target import TILE_ROWS
from sortweave._ops._cpu._transpose import transpose
from sortweave._ops.owa._numba_scores import GIVEN, Scoring, rank, score_channels_last, score_planes

# The backward pass takes about this many values of a sample at a time, in the nearest cache.
_BLOCK_VALUES = 3072


class OwaLayout(NamedTuple):
    batch: int
    channels: int
    features: int
    size: int  # places in a channel
    copied: int  # channels that come before the averages in the output
    channels_last: int
    parts: int
    floats: int  # of a part's workspace
    ints: int
    # Offsets within one sample of the input, of the averages, and within the operators:
    x_channels: Ints
    x_places: Ints
    y_features: Ints
    y_places: Ints
    by_features: Ints
    by_channels: Ints
    counting: Ints


class Job(NamedTuple):
    """`y` is the output, or its gradient."""

    layout: OwaLayout
    scoring: Scoring
    x: Floats
    operators: Floats
    rankings: Ints
    y: Floats
    floats: Floats
    ints: Ints
    counts: Counts
    grad_x: Floats  # None if it is not needed
    grad_operators: Floats  # one for each part


@kernel
def forward(jobs: Annotated[Any, Job], part: int) -> None:
    job = jobs[0]
    it, scoring, operators = job.layout, job.scoring, job.operators
    channels, features, size, copied = it.channels, it.features, it.size, it.copied
    scores, spare = at(job.floats, part * it.floats), at(job.ints, part * it.ints)
    for index in range(it.batch * part // it.parts, it.batch * (part + 1) // it.parts):
        sample, out = (
            at(job.x, index * channels * size),
            at(job.y, index * (copied + features) * size),
        )
        ranking = at(job.rankings, index * channels)
        if not it.channels_last:
            score_planes(scoring, sample, channels, size, scores, out if copied else nothing(out))
        else:
            for place in range(size):
                copy(at(out, it.y_places[place]), at(sample, it.x_places[place]), copied)
            if scoring.order != GIVEN:
                score_channels_last(scoring, sample, channels, size, scores)
        if scoring.order != GIVEN:
            rank(scores, channels, ranking, at(job.counts, part * it.ints))
        if it.channels_last:
            product(
                at(out, copied), nothing(out), it.y_places, size,
                sample, it.x_places, ranking, channels, operators, it.by_features, features,
            )  # fmt: skip
            continue
        for r in range(channels):
            spare[r] = ranking[r] * size
        product(
            at(out, copied * size), nothing(out), it.y_features, features,
            operators, it.counting, it.by_features, channels, sample, spare, size,
        )  # fmt: skip


@kernel
def backward(jobs: Annotated[Any, Job], part: int) -> None:
    job = jobs[0]
    it, operators = job.layout, job.operators
    channels, features, size, copied = it.channels, it.features, it.size, it.copied
    turned, rank_rows = at(job.floats, part * it.floats), at(job.ints, part * it.ints)
    sums = at(job.grad_operators, part * channels * features)
    block = TILE_ROWS * max(1, _BLOCK_VALUES // (TILE_ROWS * size))
    for index in range(it.batch * part // it.parts, it.batch * (part + 1) // it.parts):
        sample, out = at(job.x, index * channels * size), at(job.grad_x, index * channels * size)
        grads = at(job.y, index * (copied + features) * size)
        for r in range(channels):
            rank_rows[job.rankings[index * channels + r]] = r * features

        if it.channels_last:
            averages = at(grads, copied)
            if given(job.grad_x):
                transpose(
                    turned, it.by_channels, operators, rank_rows, channels, features, features
                )
                for place in range(size):
                    copy(at(out, it.x_places[place]), at(grads, it.y_places[place]), copied)
                product(
                    out, out if copied else nothing(out), it.x_places, size,
                    averages, it.y_places, it.counting, features, turned, it.by_channels, channels,
                )  # fmt: skip
            product(
                sums, sums, rank_rows, channels,
                sample, it.x_channels, it.x_places, size, averages, it.y_places, features,
            )  # fmt: skip
            continue

        averages, first = at(grads, copied * size), 0
        transpose(turned, it.by_features, averages, it.y_features, features, size, size)
        while first < channels:
            count, planes, rows = (
                min(block, channels - first),
                at(it.x_channels, first),
                at(rank_rows, first),
            )
            if given(job.grad_x):
                product(
                    out, grads if copied else nothing(out), planes, count,
                    operators, rows, it.counting, features, averages, it.y_features, size,
                )  # fmt: skip
            product(
                sums, sums, rows, count,
                sample, planes, it.x_places, size, turned, it.by_features, features,
            )  # fmt: skip
            first += count
