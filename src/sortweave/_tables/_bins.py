"""The steps that times are resampled into. They follow the wall clock and the calendar, and so are
the same wherever a file starts."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from pandas import offsets
from pandas.tseries.frequencies import to_offset

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._wording import option

# From some times to the starts of steps that cover them, or None if it cannot tell.
Starts = Callable[[pd.DatetimeIndex], pd.DatetimeIndex | None]

_MOST_STEPS_A_ROW, _SPARE_STEPS = 20, 1_000
_HOUR, _DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
_EPOCH = pd.Timestamp("1970-01-01")


def steps_of(
    times: pd.Index, rule: str, fitted: Starts | None = None
) -> tuple[Array, pd.DatetimeIndex]:
    """The step that each time falls in, and the start of every step from the first to the last.
    A model's `fitted` steps come before those of the rule."""
    if not isinstance(times, pd.DatetimeIndex):
        raise UserValueError(
            f"{option('resample')} needs dates; found none. Name their column with "
            f"{option('time')}, and perhaps their {option('time_format')}."
        )
    step, length = _step(rule)
    count = (times.max() - times.min()) / length
    if count > _MOST_STEPS_A_ROW * len(times) + _SPARE_STEPS:
        raise UserValueError(
            f"{option('resample', rule)} makes {count:,.0f} steps of {len(times):,} rows, from "
            f"{times.min()} to {times.max()}. Give a longer step, or correct a mistyped time."
        )
    starts = fitted(times) if fitted else None
    if starts is None:
        starts = _starts(times.min(), times.max(), step, length)
    if pd.Timedelta(1, starts.unit) > pd.Timedelta(1, times.unit):
        starts = starts.as_unit(times.unit)
    steps = starts.searchsorted(times.as_unit(starts.unit), "right") - 1
    return steps - steps.min(), starts[steps.min() : steps.max() + 1]


def _step(rule: str) -> tuple[pd.DateOffset, pd.Timedelta]:
    """The step, and about how long it is."""
    try:
        step = to_offset(rule)
        ends = pd.date_range("2024-01-01", periods=2, freq=step)
    except ValueError:
        raise _no_step(rule) from None
    known = _months(step) or isinstance(step, offsets.Tick | offsets.Day | offsets.Week)
    if ends[1] <= ends[0] or not (known or (step.n == 1 and "End" not in type(step).__name__)):
        raise _no_step(rule)
    return step, ends[1] - ends[0]


def _no_step(rule: str) -> UserValueError:
    return UserValueError(
        f"{option('resample')} takes a step as pandas writes it, such as 30s, 10min, 1h, 1D, 1W "
        f"or MS; found {rule!r}."
    )


def _months(step: pd.DateOffset) -> tuple[int, int] | None:
    """For months, quarters and years: how many months a step has, and one that starts a step, from
    0 for January. Whether pandas names it by its start or its end makes no difference."""
    if isinstance(step, offsets.MonthBegin | offsets.MonthEnd):
        return step.n, 0
    if isinstance(step, offsets.QuarterBegin | offsets.QuarterEnd):
        return 3 * step.n, (step.startingMonth - isinstance(step, offsets.QuarterBegin)) % 3
    if isinstance(step, offsets.YearBegin | offsets.YearEnd):
        return 12 * step.n, (step.month - isinstance(step, offsets.YearBegin)) % 12
    return None


def _starts(
    first: pd.Timestamp, last: pd.Timestamp, step: pd.DateOffset, length: pd.Timedelta
) -> pd.DatetimeIndex:
    on_wall = _starts_on_wall(first.tz_localize(None), last.tz_localize(None), step, length)
    if first.tz is None:
        return on_wall
    if length <= _HOUR and not _HOUR % length:  # the hour that summer time repeats stays two hours
        start = first - (first.tz_localize(None) - on_wall[0])
        return pd.date_range(start, last, freq=length)
    return on_wall.tz_localize(first.tz, np.ones(len(on_wall), bool), "shift_forward").unique()


def _starts_on_wall(
    first: pd.Timestamp, last: pd.Timestamp, step: pd.DateOffset, length: pd.Timedelta
) -> pd.DatetimeIndex:
    last = max(first, last) + (_HOUR if length > _HOUR / 60 else length)  # clocks may be set back
    if months := _months(step):
        count, start = months
        month = 12 * first.year + first.month - 1
        year, month = divmod(month - (month - start) % count, 12)
        return pd.date_range(pd.Timestamp(year, month + 1, 1), last, freq=f"{count}MS")
    if isinstance(step, offsets.Tick | offsets.Day | offsets.Week):
        origin = step.rollforward(_EPOCH) if isinstance(step, offsets.Week) else _EPOCH
        return pd.date_range(first - (first - origin) % length, last, freq=length)
    return pd.date_range(step.rollback(first.normalize() - _DAY), last, freq=step)
