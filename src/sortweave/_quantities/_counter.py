"""A running total, such as an energy meter's. The networks see how much it rises in each step."""

from dataclasses import dataclass

import numpy as np

from sortweave._arrays import Array
from sortweave._quantities._quantity import Quantity
from sortweave._quantities._schedule import Schedule

_LEAST_RISE = 1e-9  # spreads a gap's rise evenly where none was expected
_SLIP = 5


def is_reset(before: Array, after: Array) -> Array:
    """A smaller fall is a faulty reading, or a correction."""
    return (after < before) & (after <= before / 2)


@dataclass(frozen=True)
class Counter(Quantity):
    low: float | None = 0.0
    intermittent: bool = False  # it stands still in most steps
    schedule: Schedule | None = None

    kind = "counter"
    resampling = "last value"

    @property
    def adds_up(self) -> bool:
        return True

    @property
    def jumps(self) -> bool:
        return self.intermittent

    @property
    def _power(self) -> float:
        """By which the errors of successive steps add up: 2 would hold if they were independent,
        and 1 holds if they are all the same, as in a spell without rain."""
        return 1.0 if self.intermittent else 1.5

    def encode(self, readings: Array, times: Array | None) -> Array:
        """After a gap it is the mean rise. It is unknown where the counter fell out of turn."""
        steps = np.arange(len(readings))[:, None]
        since, start = self._last_known(readings, times)
        rises = (readings - start) / (steps - since)
        return np.where(rises >= 0, rises, np.nan)[:, None]

    def decode(self, signals: Array, levels: Array) -> Array:
        """The rises."""
        return signals[..., 0, :].clip(0)

    def deviations(self, readings: Array) -> Array:
        """From each counter's own mean, since it matters little where one began to count."""
        counts = (~np.isnan(readings)).reshape(-1, readings.shape[-1]).sum(0)
        return readings - np.nansum(readings.reshape(-1, len(counts)), 0) / counts.clip(1)

    def resets(self, readings: Array, times: Array | None) -> Array:
        """Which readings are the first after a reset that was not on the schedule."""
        return is_reset(self._last_known(readings, times)[1], readings)

    def filled(self, signals: Array, levels: Array, readings: Array, times: Array | None) -> Array:
        """A gap's rise is shared out as the estimated rises are, so a fill meets both its ends."""
        rises = np.nan_to_num(self.decode(signals, levels))
        since, start = self._last_known(readings, times)
        until, end = self._next_reading(readings, times)
        before, after = _sums_around(rises[0] + _LEAST_RISE, since, until)
        share, closed = before / (before + after), end >= start
        forward, backward = start + before, end - after
        point = np.select(
            [closed, np.isnan(end), np.isnan(start), ~is_reset(start, end), backward >= 0],
            [start + share * (end - start), forward, backward, start, backward],
            forward,
        )
        # An error grows from each end of the gap, and with the rise that was not foreseen.
        left, right = _sums_around(
            np.abs(rises - rises[0]) ** self._power + _LEAST_RISE, since, until
        )
        errors = np.where(point == backward, right, left)
        errors = np.where(closed, left * right / (left + right), errors) ** (1 / self._power)
        surprise = np.abs(end - start - before - after) * share * (1 - share)
        errors = np.hypot(errors, np.where(closed, surprise, 0))
        found = point + np.sign(levels - 0.5)[:, None, None] * errors
        found = found.clip(
            np.where(point >= start, start, -np.inf), np.where(point <= end, end, np.inf)
        )
        restarts = np.diff(point, axis=0, prepend=np.nan) < 0
        restarts |= since == np.arange(len(readings))[:, None] - 1
        found = _never_falling(self.within_limits(found), restarts.cumsum(0), axis=1)
        return np.where(np.isnan(readings), found, readings)

    def continued(
        self, signals: Array, levels: Array, readings: Array, times: Array | None, origins: Array
    ) -> Array:
        rises, horizon = self.decode(signals, levels), signals.shape[2]
        periods = self._periods(times, origins.max() + horizon)
        padded = np.concatenate([readings, readings[:1] * np.nan])[: origins.max() + 1]
        if not self.jumps:  # a slipped decimal point is nothing to count on from
            highest = np.fmax.accumulate(padded)
            padded[1:][(padded[1:] > _SLIP * highest[:-1]) & (highest[:-1] > 0)] = np.nan
        since, start = (each[origins] for each in self._last_known(padded, times))
        unread = (origins[:, None] - 1 - since)[:, None]  # the steps since the last reading
        ahead = periods[origins[:, None] + np.arange(horizon)]
        same = ahead[:, :, None] == ahead[:, None]
        adds = (same & np.tri(horizon, dtype=bool)).astype(float)  # which steps each total holds
        unbroken = same[:, :, :1]

        def totals(each_step: Array) -> Array:
            return adds @ each_step + unbroken * unread * each_step.mean(-2, keepdims=True)

        point = unbroken * start[:, None] + totals(rises[0])
        errors = totals(np.abs(rises - rises[0]) ** self._power) ** (1 / self._power)
        found = point + np.sign(levels - 0.5)[:, None, None, None] * errors
        found = np.maximum(found, unbroken * start[:, None])
        return _never_falling(self.within_limits(found), ahead[:, :, None], axis=2)

    def _periods(self, times: Array | None, size: int) -> Array:
        if self.schedule is None or times is None:
            return np.zeros(size, int)
        # When summer time ends the clock goes back, which resets nothing.
        return np.maximum.accumulate(self.schedule.periods(times[:size]))

    def _last_known(self, readings: Array, times: Array | None) -> tuple[Array, Array]:
        """For each cell, the latest earlier step at which the total is known, and that total: a
        reading, or the 0 of a reset that was due. It is NaN if there is none."""
        steps, periods = np.arange(len(readings))[:, None], self._periods(times, len(readings))
        latest = np.maximum.accumulate(np.where(np.isnan(readings), -1, steps))
        latest = np.concatenate([np.full_like(latest[:1], -1), latest[:-1]])
        totals = np.where(latest < 0, np.nan, np.take_along_axis(readings, latest, 0))
        first = periods.searchsorted(periods)[:, None]
        was_reset = (latest < first) & (first > 0)
        return np.where(was_reset, first - 1, latest), np.where(was_reset, 0, totals)

    def _next_reading(self, readings: Array, times: Array | None) -> tuple[Array, Array]:
        """The step and the value of the next reading; NaN if a reset is due before it."""
        size = len(readings)
        steps, periods = np.arange(size)[:, None], self._periods(times, size)
        following = np.minimum.accumulate(np.where(np.isnan(readings), size - 1, steps)[::-1])[::-1]
        totals = np.take_along_axis(readings, following, 0)
        return following, np.where(periods[following] == periods[:, None], totals, np.nan)

    def _of_bins(self, readings: Array, bins: Array) -> Array:
        last = np.zeros(bins.max() + 1, int)
        np.maximum.at(last, bins, np.arange(len(bins)))
        return readings[last]

    def __str__(self) -> str:
        text = "counter" if (self.low, self.high) == (0, None) else super().__str__()
        return f"{text}, reset {self.schedule}" if self.schedule else text


def _sums_around(values: Array, since: Array, until: Array) -> tuple[Array, Array]:
    """Along the steps: the sums after `since` up to each, and after each up to `until`."""
    sums = np.concatenate([np.zeros_like(values[..., :1, :]), values.cumsum(-2)], -2)
    own, columns = sums[..., 1:, :], np.arange(values.shape[-1])
    before = own - sums[..., since + 1, columns]
    return before.clip(_LEAST_RISE), (sums[..., until + 1, columns] - own).clip(0)


def _never_falling(values: Array, stretches: Array, axis: int) -> Array:
    """The running maximum within each stretch. Their numbers rise along the axis."""
    # NumPy orders complex numbers by their real part first.
    highest = np.maximum.accumulate(stretches + 1j * np.nan_to_num(values), axis).imag
    return np.where(np.isnan(values), np.nan, highest)
