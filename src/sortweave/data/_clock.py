"""The regular grid that a series' times lie on. A tick is a time's number on that grid."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta, timezone
from typing import Any, Self

import numpy as np
import pandas as pd

from sortweave._wording import counted
from sortweave.graphs import Array

# What a step is counted in. Local seconds are those of the clock on the wall.
NUMBERS, SECONDS, LOCAL_SECONDS, WEEKDAYS, MONTHS = (
    "numbers",
    "seconds",
    "local seconds",
    "weekdays",
    "months",
)
DAY, WEEK, YEAR = 86_400.0, 604_800.0, 31_556_952.0
_MOST_JITTER = 0.2  # of a step: a logger's clock is seldom exact
_FEWEST_WEEKDAYS = 15
# Opening hours need so many days, so large a share closed, and so large a share of the rest read.
_FEWEST_OPEN_DAYS, _LEAST_CLOSED, _LEAST_READ = 5, 1 / 8, 0.75
_EPOCH = pd.Timestamp("1970-01-01")


@dataclass(frozen=True)
class Clock:
    """The step and the origin of a series' times. Its fields are part of the stored format."""

    unit: str
    step: float
    origin: float  # tick 0, in the unit
    zone: str | int | None = None  # a name, or seconds ahead of UTC
    day: int = 1  # of the month, for a monthly series; 31 stands for the last
    second: float = 0.0  # of the day, for weekdays and months
    # With opening hours, only the `open` places among each `cycle` of steps have a tick.
    cycle: int = 0
    open: Sequence[int] = ()

    @classmethod
    def of(cls, times: pd.Index) -> Self:
        """The clock that some distinct times keep. They are in rising order."""
        fault = None
        for clock in cls._candidates(times):
            if not (off := clock.misses(times)).any():
                return clock
            fault = fault or (clock, off)
        assert fault is not None
        raise fault[0].irregular(times, fault[1])

    @classmethod
    def _candidates(cls, times: pd.Index) -> list[Self]:
        """The likeliest first."""
        if not isinstance(times, pd.DatetimeIndex):
            return [cls(NUMBERS, 1, 0)._fitted(times)]
        local, zone = times.tz_localize(None), _stored_zone(times)
        by_seconds = [cls(unit, 1, 0, zone)._fitted(times) for unit in (SECONDS, LOCAL_SECONDS)]
        step, second = by_seconds[1].step, (local[0] - local[0].normalize()).total_seconds()
        if step >= 28 * DAY and not (step % WEEK == 0 and local.day_of_week.nunique() == 1):
            day = 31 if local.is_month_end.mean() > 0.5 else int(np.median(local.day))
            return [cls(MONTHS, 1, 0, zone, day, second)._fitted(times), by_seconds[1]]
        if step == DAY and len(times) >= _FEWEST_WEEKDAYS and local.day_of_week.max() < 5:
            return [cls(WEEKDAYS, 1, 0, zone, second=second)._fitted(times)]
        # Summer time shifts a step of some hours by less than it may jitter.
        return sorted(by_seconds, key=lambda clock: clock._strays(times).round(3).mean())

    def _fitted(self, times: pd.Index) -> Self:
        counts = self._counts(times)
        steps = np.diff(counts)
        if not len(steps := steps[steps > 0]):
            return replace(self, origin=float(counts[0]))
        values, tallies = np.unique(_rounded(steps, 6), return_counts=True)
        step = values[tallies.argmax()]
        near = steps[np.abs(steps / step - 1) < 2 * _MOST_JITTER]
        if 2 * tallies.max() < len(near) or self.unit == NUMBERS:  # jitter, or rounded fractions
            step = (counts[-1] - counts[0]) / np.rint(steps / near.mean()).sum()
            drifts = {
                each: abs(each / step - 1) * (counts[-1] - counts[0]) / step
                for each in (round(step / 60) * 60, round(step), float(_rounded(step, 6)))
                if each
            }
            step = next((each for each, drift in drifts.items() if drift < _MOST_JITTER), step)
        late = (counts - counts[0] + step / 2) % step - step / 2
        return replace(self, step=float(step), origin=float(counts[0] + np.median(late)))

    def with_opening_hours(self, times: pd.DatetimeIndex) -> Self:
        """The clock without the hours and the weekdays that never have a row, if there are such."""
        if self.unit not in (SECONDS, LOCAL_SECONDS) or self.step >= DAY or DAY % self.step:
            return self
        local = replace(self, unit=LOCAL_SECONDS)._fitted(times)
        if local.step != self.step or local.misses(times).any():
            return self
        local, per_day = replace(local, origin=local.origin % self.step), round(DAY / self.step)
        days, hours = np.divmod(local.ticks(times), per_day)
        hours, weekdays = np.unique(hours), np.unique(days % 7)
        if len(hours) > (1 - _LEAST_CLOSED) * per_day:
            hours = np.arange(per_day)
        if len(weekdays) == 7 or np.ptp(days) < 14:
            opened = replace(local, cycle=per_day, open=hours.tolist())
        else:
            places = (weekdays[:, None] * per_day + hours).ravel()
            opened = replace(local, cycle=7 * per_day, open=places.tolist())
        regular = len(times) >= _LEAST_READ * (np.ptp(opened.ticks(times)) + 1)
        closes = len(opened.open) < opened.cycle and len(set(days)) >= _FEWEST_OPEN_DAYS
        return opened if regular and closes else self

    def closed(self, times: pd.Index) -> Array:
        """Which times lie outside the opening hours."""
        if not self.cycle:
            return np.zeros(len(times), bool)
        return ~np.isin(self._places(times) % self.cycle, self.open)

    def _counts(self, times: pd.Index) -> Array:
        if self.unit == NUMBERS:
            return times.to_numpy(float)
        if self.unit == SECONDS and times.tz is not None:
            return _seconds(times.tz_convert(None))
        local = self._local(times)
        if self.unit == MONTHS:
            return (12 * local.year + local.month - 1).to_numpy(float)
        if self.unit == WEEKDAYS:
            days = local.to_numpy().astype("datetime64[D]")
            return np.busday_count("1970-01-01", days) - (local.day_of_week.to_numpy() > 4) / 2
        return _seconds(local)

    def _local(self, times: pd.Index) -> pd.DatetimeIndex:
        return (times if times.tz is None else times.tz_convert(self.tzinfo)).tz_localize(None)

    @property
    def tzinfo(self) -> Any:
        return timezone(timedelta(seconds=self.zone)) if isinstance(self.zone, int) else self.zone

    def _strays(self, times: pd.Index) -> Array:
        places = (self._counts(times) - self.origin) / self.step
        return np.abs(places - np.rint(places))

    def _places(self, times: pd.Index) -> Array:
        return np.rint((self._counts(times) - self.origin) / self.step).astype(np.int64)

    def ticks(self, times: pd.Index) -> Array:
        if not self.cycle:
            return self._places(times)
        cycles, places = np.divmod(self._places(times), self.cycle)
        return cycles * len(self.open) + np.searchsorted(self.open, places)

    def misses(self, times: pd.Index) -> Array:
        """Which of these rising times lie between two ticks, or share one."""
        shared = np.diff(self.ticks(times), prepend=np.iinfo(np.int32).min) == 0
        exact = self.unit in (MONTHS, WEEKDAYS) or (self.unit == NUMBERS and self.step % 1 == 0)
        whole = exact and times.dtype.kind != "f" and self.step < 30
        return (
            shared | self.closed(times) | (self._strays(times) > (1e-9 if whole else _MOST_JITTER))
        )

    def irregular(self, times: pd.Index, off: Array) -> ValueError:
        others = f", and {counted(int(off.sum()) - 1, 'other')}" if off.sum() > 1 else ""
        return ValueError(
            f"The times must be regular, {self} apart; found {times[off.argmax()]} between two "
            f"steps{others}. Correct or delete such rows, or resample the series, as with pandas' "
            "resample()."
        )

    def times(self, ticks: Array) -> pd.Index:
        if self.cycle:
            cycles, places = np.divmod(ticks, len(self.open))
            ticks = cycles * self.cycle + np.array(self.open)[places]
        counts = self.origin + self.step * ticks
        if self.unit == NUMBERS:
            whole = self.origin % 1 == 0 and self.step % 1 == 0
            return pd.Index(counts.astype(np.int64) if whole else _rounded(counts, 12))
        if self.unit in (MONTHS, WEEKDAYS):
            counts = _seconds(self._days(np.rint(counts).astype(np.int64))) + self.second
        times = pd.DatetimeIndex(np.rint(counts * 1e6).astype("datetime64[us]"))
        if self.zone is None:
            return times
        if self.unit == SECONDS:
            return times.tz_localize("UTC").tz_convert(self.tzinfo)
        return times.tz_localize(self.tzinfo, np.ones(len(times), bool), "shift_forward")

    def _days(self, counts: Array) -> pd.DatetimeIndex:
        if self.unit == WEEKDAYS:
            return pd.DatetimeIndex(np.busday_offset(np.datetime64("1970-01-01"), counts))
        firsts = pd.DatetimeIndex((counts - 12 * 1970).astype("datetime64[M]").astype("M8[s]"))
        return firsts + pd.to_timedelta(np.minimum(firsts.days_in_month, self.day) - 1, "D")

    @property
    def dated(self) -> bool:
        return self.unit != NUMBERS

    @property
    def cycles(self) -> list[float]:
        """The rows in a day, a week and a year, where they are several."""
        if self.unit == WEEKDAYS:
            return [5.0, YEAR / WEEK * 5]
        if self.cycle:
            per_day = round(DAY / self.step)
            hours = len({place % per_day for place in self.open})
            week = len(self.open) * 7 * per_day / self.cycle
            return [rows for rows in (float(hours), week, week * YEAR / WEEK) if rows > 1]
        lengths = {NUMBERS: [], MONTHS: [12.0]}.get(self.unit, [DAY, WEEK, YEAR])
        return [length / self.step for length in lengths if length > 1.9 * self.step]

    def local_ticks(self, ticks: Array) -> Array:
        """The ticks with the shift of summer time, since people's days follow the wall clock."""
        if self.unit != SECONDS or self.zone is None:
            return ticks.astype(float)
        return (_seconds(self._local(self.times(ticks))) - self.origin) / self.step

    def span(self, rows: int) -> str:
        """The length of so many steps, in words."""
        length = self.step * rows
        if self.unit == NUMBERS:
            return f"{length:g}"
        if self.unit in (MONTHS, WEEKDAYS):
            return counted(round(length), self.unit[:-1])
        for name, size in [("week", WEEK), ("day", DAY), ("hour", 3_600), ("minute", 60)]:
            if length % size == 0:
                return counted(round(length / size), name)
        return "1 second" if length == 1 else f"{length:g} seconds"

    def __str__(self) -> str:
        return self.span(1)


def _seconds(times: pd.DatetimeIndex) -> Array:
    return ((times - _EPOCH) / pd.Timedelta(seconds=1)).to_numpy()


def _rounded(values: Any, digits: int) -> Array:
    """The values to so many significant digits, but never coarser than whole numbers."""
    size = np.floor(np.log10(np.maximum(np.abs(values), 1e-300)))
    scale = 10.0 ** np.clip(digits - 1 - size, 0, 15)
    return np.rint(values * scale) / scale


def _stored_zone(times: pd.DatetimeIndex) -> str | int | None:
    if times.tz is None:
        return None
    name = str(getattr(times.tz, "_filename", times.tz)).rpartition("zoneinfo/")[2]
    with suppress(LookupError, ValueError, OSError):
        if name[:3] != "UTC" and pd.Timestamp(0, tz=name).tz is not None:
            return name
    return int(times[-1].utcoffset().total_seconds())
