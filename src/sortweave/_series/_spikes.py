"""Wild readings in a series: jumps far beyond a sensor's usual ones, which no other sensor shares
and no other reading confirms."""

import math

import numpy as np

from sortweave._arrays import Array

_EARLIER = 3  # readings, whose median a new one is compared with
# A wild jump is so many times as large as the one that this share of a sensor's jumps exceed.
_LIMITS = ((5, 0.01), (2.5, 0.002))
_FEWEST_JUMPS, _FEWEST_SKIPPED = 20, 3
# It is shared if this share of the other sensors jump by this fraction as much, for their limits.
_SHARING, _ALIKE = 0.1, 0.1
_HOLDS = 0.5  # of a jump: so far the next two readings stay from the old level, if they confirm it
# Two readings confirm each other if the first has come so much of the second's way.
_LEAST_SHARE, _MOST_SHARE = 0.2, 0.8
_SLIP = 5  # times the level, from where a jump may be a slipped decimal point


def jump_limits(values: Array) -> Array:
    """The largest believable difference and log ratio, as (2, channels, sensors), for a series of
    (steps, channels, sensors). They are infinite where too little is known."""
    jumps = np.sort(np.abs(_jumps(values)), axis=1)  # NaN comes last
    counts, limits = (~np.isnan(jumps)).sum(1), []
    for factor, share in _LIMITS:
        places = counts - 1 - np.maximum(_FEWEST_SKIPPED, share * counts).astype(int)
        limits.append(factor * np.take_along_axis(jumps, places.clip(0)[:, None], 1)[:, 0])
    known = (counts >= _FEWEST_JUMPS) & (limits[0] > 0)
    known[1] &= ~(values <= 0).any(0)
    return np.where(known, np.max(limits, 0), np.inf)


def wild_readings(values: Array, limits: Array, *, hindsight: bool) -> Array:
    """A mask of the spikes that the readings after them do not confirm.

    Without `hindsight` a reading is judged by the rows up to its own, so that a backtest learns
    nothing of its future: only the reading that completes a confirmation is then believed.
    """
    wild = spikes(values, limits)
    steps, channels, sensors = wild.nonzero()
    rows = steps[:, None] + np.arange(-_EARLIER, 3)
    near = values[rows.clip(0, len(values) - 1), channels[:, None], sensors[:, None]]
    near[(rows < 0) | (rows >= len(values))] = np.nan
    level = np.ma.median(np.ma.masked_invalid(near[:, :_EARLIER]), 1).filled(np.nan)
    before, jump, second, third = (near[:, _EARLIER - 1 :] - level[:, None]).T
    with np.errstate(divide="ignore", invalid="ignore"):
        before, second, third = before / jump, second / jump, third / jump
    holds = (second >= _HOLDS) & (third >= _HOLDS)
    no_slip = np.abs(level + jump) < _SLIP * np.abs(level)
    goes_on = no_slip & (second >= 1 / _MOST_SHARE) & (second <= 1 / _LEAST_SHARE)
    had_begun = no_slip & (before >= _LEAST_SHARE) & (before <= _MOST_SHARE)
    for confirmed, last in ((had_begun, 0), (goes_on, 1), (holds, 2)):
        for lag in range(0 if hindsight else last, last + 1):
            wild[steps[confirmed] + lag, channels[confirmed], sensors[confirmed]] = False
    return wild


def spikes(values: Array, limits: Array) -> Array:
    """A mask of the jumps that no other sensor shares, each judged by the rows up to its own."""
    sizes = np.nan_to_num(np.fmax.reduce(_jumps(values) / limits[:, None]))
    wild = sizes > 1
    if (sensors := values.shape[2]) > 1 and wild.any():
        steps, channels, _ = wild.nonzero()
        # The largest of a row is the jump itself, or else a larger one that it shares.
        others = np.sort(sizes[steps, channels])[:, -1 - math.ceil(_SHARING * (sensors - 1))]
        wild[wild] = others < _ALIKE * sizes[wild]
    return wild


def _jumps(values: Array) -> Array:
    """Each reading's distance from those before it, and its rise above them as a log ratio."""
    if len(values) <= _EARLIER:
        return np.full((2, *values.shape), np.nan)
    padded = np.concatenate([values[_EARLIER:0:-1], values])  # the first rows look ahead instead
    a, b, c = (padded[lag : lag + len(values)] for lag in range(_EARLIER))
    # The median of the three; or, if one is missing, what is nearest between the other two.
    low, high = np.fmin(a, np.fmin(b, c)), np.fmax(a, np.fmax(b, c))
    median = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
    usual = np.where(np.isnan(median), values.clip(low, high), median)
    usual[np.isnan(a).astype(int) + np.isnan(b) + np.isnan(c) > 1] = np.nan
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.log(values / usual)
    return np.stack([np.abs(values - usual), np.where(np.isfinite(ratios), ratios, np.nan)]).astype(
        np.float32
    )
