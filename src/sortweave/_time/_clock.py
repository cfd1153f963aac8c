"""The regular grid that a series' times lie on. A tick is a time's number on that grid."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta, timezone
from typing import Any, Self

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._wording import counted, option

# What a step is counted in. Local time is that of the clock on the wall.
NUMBERS, NANOSECONDS, LOCAL_NANOSECONDS = "numbers", "nanoseconds", "local nanoseconds"
WEEKDAYS, MONTHS = "weekdays", "months"
_EARLIER_UNITS = {"seconds": NANOSECONDS, "local seconds": LOCAL_NANOSECONDS}  # of version 1
SECOND = 10**9
DAY, WEEK, YEAR = 86_400 * SECOND, 604_800 * SECOND, 31_556_952 * SECOND
# Lengths by name, and as pandas writes them.
_LENGTHS = (
    ("week", "W", WEEK),
    ("day", "D", DAY),
    ("hour", "h", 3_600 * SECOND),
    ("minute", "min", 60 * SECOND),
    ("second", "s", SECOND),
    ("millisecond", "ms", 10**6),
    ("microsecond", "us", 10**3),
    ("nanosecond", "ns", 1),
)
_MOST_JITTER = 0.2  # of a step: a logger's clock is seldom exact
_FEWEST_WEEKDAYS = 15
# Opening hours need so many days, so large a share closed, and so large a share of the rest read.
_FEWEST_OPEN_DAYS, _LEAST_CLOSED, _LEAST_READ = 5, 1 / 8, 0.75


@dataclass(frozen=True)
class Clock:
    """The step and the origin of a series' times. Its fields are part of the stored format."""

    unit: str
    # Both are in the unit, and whole numbers if that is of time, so that no step is ever rounded.
    step: Any
    origin: Any  # tick 0
    zone: str | int | None = None  # a name, or seconds ahead of UTC
    day: int = 1  # of the month, for a monthly series; 31 stands for the last
    second: float = 0.0  # of the day, for weekdays and months
    # With opening hours, only the `open` places among each `cycle` of steps have a tick.
    cycle: int = 0
    open: Sequence[int] = ()

    def __post_init__(self) -> None:
        if self.unit in _EARLIER_UNITS:
            step, origin = round(self.step * SECOND), round(self.origin * 1e6) * 1_000
            vars(self).update(unit=_EARLIER_UNITS[self.unit], step=step, origin=origin)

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
        by_length = [
            cls(unit, 1, 0, zone)._fitted(times) for unit in (NANOSECONDS, LOCAL_NANOSECONDS)
        ]
        step, second = by_length[1].step, (local[0] - local[0].normalize()).total_seconds()
        if step >= 28 * DAY and not (step % WEEK == 0 and local.day_of_week.nunique() == 1):
            day = 31 if local.is_month_end.mean() > 0.5 else int(np.median(local.day))
            return [cls(MONTHS, 1, 0, zone, day, second)._fitted(times), by_length[1]]
        if step == DAY and len(times) >= _FEWEST_WEEKDAYS and local.day_of_week.max() < 5:
            return [cls(WEEKDAYS, 1, 0, zone, second=second)._fitted(times)]
        if step % DAY == 0 or (step > DAY / 24 and by_length[1].origin % step == 0):
            by_length.reverse()  # until summer time shows otherwise, such steps follow the wall
        # It shifts a step of some hours by less than that may jitter.
        return sorted(by_length, key=lambda clock: clock._jitter(times).round(3).mean())

    def _fitted(self, times: pd.Index) -> Self:
        """This unit's clock with the step and the origin that suit the times best."""
        clock = replace(self, origin=self._first(times))
        counts = clock._since_origin(times)
        if not len(steps := np.diff(counts)[np.diff(counts) > 0]):
            return clock
        values, tallies = np.unique(_rounded(steps, 6), return_counts=True)
        usual = (
            values[tallies.argmax()]
            if tallies.max() > 2
            else np.quantile(steps, 0.5, method="lower")
        )
        if self._of_time and not (counts % usual).any():
            return replace(clock, step=int(usual))
        candidates = [usual]
        if self.unit not in (MONTHS, WEEKDAYS):  # jitter, or rounded fractions
            near = steps[np.abs(steps / usual - 1) < 2 * _MOST_JITTER]
            mean = counts[-1] / np.rint(steps / near.mean()).sum()
            sizes = [size for *_, size in _LENGTHS] if self._of_time else [60, 1]
            rounded = [round(mean / size) * size for size in sizes]
            exact = [] if self._of_time else [float(_rounded(mean, 6)), mean]
            drifts = {
                each: abs(each - mean) * counts[-1] / mean**2 for each in [*rounded, *exact] if each
            }
            candidates[:0] = [each for each, drift in drifts.items() if drift < _MOST_JITTER]
        clocks = [clock._with_step(step, counts) for step in candidates]
        return next((each for each in clocks if not each.misses(times).any()), clocks[-1])

    def _with_step(self, step: float, counts: Array) -> Self:
        late = (counts + step / 2) % step - step / 2
        if not self._of_time:
            return replace(self, step=float(step), origin=self.origin + float(np.median(late)))
        step, origin = int(step), self.origin + round(np.median(late))
        whole = (origin + step // 2) // step * step  # where a logger that runs late aims
        aims = late.min() <= whole - self.origin <= late.max() or abs(whole - origin) < np.ptp(late)
        return replace(
            self, step=step, origin=whole if aims and np.ptp(late) < step / 5 else origin
        )

    def with_opening_hours(self, times: pd.DatetimeIndex) -> Self:
        """The clock without the hours and the weekdays that never have a row, if there are such."""
        if self.unit not in (NANOSECONDS, LOCAL_NANOSECONDS) or self.step >= DAY or DAY % self.step:
            return self
        local = replace(self, unit=LOCAL_NANOSECONDS)._fitted(times)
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

    @property
    def _of_time(self) -> bool:
        return self.unit in (NANOSECONDS, LOCAL_NANOSECONDS)

    def _first(self, times: pd.Index) -> Any:
        if not self._of_time:
            return float(self._since_origin(times[:1])[0] + self.origin)
        return int(self._naive(times[:1]).asi8[0]) * _resolution(times)

    def _since_origin(self, times: pd.Index) -> Array:
        if self._of_time:  # whole numbers are subtracted first, so floats lose nothing that counts
            whole, rest = divmod(self.origin, resolution := _resolution(times))
            return (self._naive(times).asi8 - whole) * float(resolution) - rest
        if self.unit == NUMBERS:
            return times.to_numpy(float) - self.origin
        local = self._local(times)
        if self.unit == MONTHS:
            return (12 * local.year + local.month - 1).to_numpy(float) - self.origin
        days = np.busday_count("1970-01-01", local.to_numpy().astype("datetime64[D]"))
        return days - (local.day_of_week.to_numpy() > 4) / 2 - self.origin

    def _naive(self, times: pd.DatetimeIndex) -> pd.DatetimeIndex:
        """The times without a zone: in UTC, or on the wall if the unit is local."""
        return (
            times.tz_convert(None) if self.unit == NANOSECONDS and times.tz else self._local(times)
        )

    def _local(self, times: pd.Index) -> pd.DatetimeIndex:
        return (times if times.tz is None else times.tz_convert(self.tzinfo)).tz_localize(None)

    @property
    def tzinfo(self) -> Any:
        return timezone(timedelta(seconds=self.zone)) if isinstance(self.zone, int) else self.zone

    def _in_steps(self, times: pd.Index) -> Array:
        places = self._since_origin(times) / self.step
        if self.unit != LOCAL_NANOSECONDS or not isinstance(self.zone, str):
            return places
        # The moment at which summer time starts stands for any tick that the wall clock skips.
        before = self._since_origin(times - pd.Timedelta(1, times.unit)) / self.step
        skipped = (np.floor(places) > before) & ((places - before) * self.step > 60 * SECOND)
        return np.where(skipped, np.floor(places), places)

    def _jitter(self, times: pd.Index) -> Array:
        places = self._in_steps(times)
        return np.abs(places - np.rint(places))

    def _places(self, times: pd.Index) -> Array:
        return np.rint(self._in_steps(times)).astype(np.int64)

    def ticks(self, times: pd.Index) -> Array:
        if not self.cycle:
            return self._places(times)
        cycles, places = np.divmod(self._places(times), self.cycle)
        return cycles * len(self.open) + np.searchsorted(self.open, places)

    def misses(self, times: pd.Index) -> Array:
        """Which of these rising times lie between two ticks, or share one."""
        shared = np.diff(self.ticks(times), prepend=np.iinfo(np.int32).min) == 0
        return shared | self.lie_between_steps(times)

    def lie_between_steps(self, times: pd.Index) -> Array:
        exact = self.unit in (MONTHS, WEEKDAYS) or (self.unit == NUMBERS and self.step % 1 == 0)
        whole = exact and times.dtype.kind != "f" and self.step < 30
        return self.closed(times) | (self._jitter(times) > (1e-9 if whole else _MOST_JITTER))

    def irregular(self, times: pd.Index, off: Array) -> UserValueError:
        others = f", and {counted(int(off.sum()) - 1, 'other')}" if off.sum() > 1 else ""
        remedy = "Correct or delete such rows."
        if self.dated:
            usual = self.step if self._of_time and off.mean() < 0.05 else _round_length(times)
            code, size = next(each[1:] for each in _LENGTHS if usual % each[2] == 0)
            rule = "MS" if self.unit == MONTHS else f"{usual // size}{code}"
            remedy = (
                f"Correct such rows, or read the file with {option('resample', rule)}, which "
                "averages the readings into steps."
            )
        apart = f", {self} apart" if off.mean() < 0.05 or not self.dated or len(times) < 20 else ""
        return UserValueError(
            f"The times must be regular{apart}; found {times[off.argmax()]} between two "
            f"steps{others}. {remedy}"
        )

    def times(self, ticks: Array) -> pd.Index:
        if self.cycle:
            cycles, places = np.divmod(ticks, len(self.open))
            ticks = cycles * self.cycle + np.array(self.open)[places]
        if self._of_time:
            # Microseconds reach the years before 1678, which nanoseconds do not.
            size, unit = (1, "ns") if self.step % 1_000 or self.origin % 1_000 else (1_000, "us")
            counts = self.origin // size + self.step // size * ticks.astype(np.int64)
            times = pd.DatetimeIndex(counts.astype(f"datetime64[{unit}]"))
        elif self.unit == NUMBERS:
            counts = self.origin + self.step * ticks
            whole = self.origin % 1 == 0 and self.step % 1 == 0
            return pd.Index(counts.astype(np.int64) if whole else _rounded(counts, 12))
        else:
            days = self._days(np.rint(self.origin + self.step * ticks).astype(np.int64))
            times = days.as_unit("us") + np.timedelta64(round(1e6 * self.second), "us")
        if self.zone is None:
            return times
        if self.unit == NANOSECONDS:
            return times.tz_localize("UTC").tz_convert(self.tzinfo)
        return times.tz_localize(self.tzinfo, np.ones(len(times), bool), "shift_forward")

    def covering(self, times: pd.DatetimeIndex) -> pd.DatetimeIndex | None:
        """The ticks' times from before these to after them, unless they are of another kind."""
        if not self.dated or (times.tz is None) != (self.zone is None):
            return None
        first, last = self.ticks(pd.DatetimeIndex([times.min(), times.max()]))
        ticks = self.times(np.arange(first - 2, last + 2)).unique()
        return ticks if times.tz is None else ticks.tz_convert(times.tz)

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
        if self.unit != NANOSECONDS or self.zone is None:
            return ticks.astype(float)
        return replace(self, unit=LOCAL_NANOSECONDS)._since_origin(self.times(ticks)) / self.step

    def span(self, rows: int) -> str:
        """The length of so many steps, in words."""
        length = self.step * rows
        if self.unit == NUMBERS:
            return f"{length:g}"
        if self.unit in (MONTHS, WEEKDAYS):
            return counted(round(length), self.unit[:-1])
        name, _, size = next(each for each in _LENGTHS if length % each[2] == 0)
        if size < SECOND <= length:
            return f"{length / SECOND:g} seconds"
        return counted(length // size, name)

    def __str__(self) -> str:
        return self.span(1)


def _resolution(times: pd.DatetimeIndex) -> int:
    return {"s": SECOND, "ms": 10**6, "us": 10**3, "ns": 1}[times.unit]


def _round_length(times: pd.DatetimeIndex) -> int:
    """A round step in nanoseconds, near the usual one between these rising times."""
    usual = max(np.median(np.diff(times.asi8)) * _resolution(times), 1)
    steps = [count * size for *_, size in _LENGTHS[1:] for count in (1, 2, 5, 10, 15, 30, 100)]
    steps = [step for step in steps if DAY % step == 0 or step == DAY] + [WEEK]
    return min(steps, key=lambda step: abs(np.log(step / usual)))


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
