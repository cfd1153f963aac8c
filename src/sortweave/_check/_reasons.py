"""Each fault's kind and size, and a sentence that says why it was raised."""

from typing import NamedTuple

import numpy as np

from sortweave._arrays import Array
from sortweave._check._column import Column
from sortweave._check._frozen import Group
from sortweave._check._grades import Cause
from sortweave._check._inspection import Inspection
from sortweave._check._runs import lengths_of, runs_of
from sortweave._quantities import Counter, Direction, State
from sortweave._series import Series
from sortweave._wording import counted, duration

_LONGEST_SPIKE, _FEWEST_FOR_SHAPE = 2, 6
_CLEARLY = 0.8  # a gain or a drift must leave at most this share of what an offset does
_MOSTLY = 2 / 3
_MOST_EXACT_ROWS = 24
_MOST_LAG, _FEWEST_FOR_LAG, _LEFT_BY_LAG = 12, 24, 0.4


class Description(NamedTuple):
    kind: str
    size: float  # in the readings' units; NaN where that means nothing
    reason: str


def describe_group(series: Series, group: Group, steps: Array, cause: Cause) -> Description:
    """Of columns that froze or fell silent together, or of one that fell silent."""
    subject = "Every sensor" if group.sensor is None else "Every channel"
    if len(group.places) == 1:
        subject = "It"
    what = f"for {_lasting(series, len(steps))}{_in_stretches(steps)}"
    if cause == Cause.SILENT:
        return Description("silent", np.nan, f"{subject} sent no reading {what}.")
    held = series.values.reshape(series.timeline.size, -1)[steps[0], group.places]
    verb = "read 0" if np.nanmax(np.abs(held)) == 0 else "repeated its last reading"
    return Description("stuck", np.nan, f"{subject} {verb} {what}.")


def describe(found: Inspection, column: Column, steps: Array) -> Description:
    """Of some flagged steps of one column, by the test that flagged most of them."""
    # Of two tests that flagged as many, the later one is the less specific, and claims less.
    counts = np.bincount(found.causes[steps, column.place])
    cause = Cause(np.flatnonzero(counts == counts.max())[-1])
    return _Stretch(found, column, steps).described(cause)


class _Stretch:
    def __init__(self, found: Inspection, column: Column, steps: Array) -> None:
        self._column, self._steps, self._series = column, steps, found.series
        self._habits, self._all_estimates = (
            found.habits[column.place],
            found.estimates[:, column.place],
        )
        self._values, self._estimates = column.signal[steps], self._all_estimates[steps]
        self._errors = column.quantity.difference(self._values, self._estimates)
        self._errors = np.nan_to_num(self._errors)
        self._lasts = f"for {_lasting(found.series, len(steps))}{_in_stretches(steps)}"
        self._joined = found.pause is not None

    def described(self, cause: Cause) -> Description:
        longest = lengths_of(runs_of(np.diff(self._steps) == 1)).max(initial=0) + 1
        brief = (longest if self._joined else len(self._steps)) <= _LONGEST_SPIKE
        held = (self._values == np.median(self._values)).mean() > _MOSTLY
        if cause == Cause.NEIGHBORS and self._joined and held and not (brief or self._is_counter):
            cause = Cause.STILL
        if cause in (Cause.FLAT, Cause.FROZEN, Cause.STILL):
            kind, size, reason = "stuck", float(np.median(self._errors)), self._stuck(cause)
        elif cause in (Cause.DRY, Cause.STANDSTILL):  # no estimate says what it should have caught
            kind, size, reason = "stuck", np.nan, self._stuck(cause)
        elif cause == Cause.WET:
            kind, size, reason = self._wet_alone()
        elif cause in (Cause.LATE, Cause.EARLY):
            kind, size, reason = self._off_estimate(late=cause == Cause.LATE)
        elif cause == Cause.RESET:
            kind, size, reason = self._reset()
        elif cause == Cause.LIMITS:
            kind, size, reason = self._beyond_limits()
        elif brief and not (self._joined and cause == Cause.EXTREME and self._is_amount):
            of_rise = self._is_counter and cause == Cause.NEIGHBORS
            kind, size, reason = self._odd_rise() if of_rise else self._spike()
        elif cause in (Cause.EXTREME, Cause.EXCURSION, Cause.LEAP):
            kind, size, reason = self._out_of_range(cause)
        else:
            kind, size, reason = self._off_estimate()
        return Description(kind, self._rounded(size), reason)

    @property
    def _is_amount(self) -> bool:
        return self._column.quantity.adds_up

    @property
    def _is_counter(self) -> bool:
        return isinstance(self._column.quantity, Counter)

    def _rounded(self, value: float) -> float:
        """Without the digits that mean nothing beside the column's own range."""
        if not self._habits.known:
            return value
        return round(value, 2 - int(np.floor(np.log10(self._habits.width)))) + 0.0

    def _number(self, value: float) -> str:
        value = self._rounded(value)
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.5g}"

    def _stuck(self, cause: Cause) -> str:
        value = self._number(float(np.nanmedian(self._column.readings[self._steps])))
        if cause == Cause.DRY:
            verb = "did not rise" if self._is_counter else "read 0"
            return f"It {verb} {self._lasts}, far longer than usual while most others did not."
        if cause == Cause.STANDSTILL:
            rows = int(self._habits.standstill)
            more = f" for more than {_lasting(self._series, rows)}" if rows else ""
            return f"The total stood at {value} {self._lasts}, though it seldom stands still{more}."
        if cause == Cause.STILL:
            low, high = map(self._number, np.quantile(self._estimates, [0.05, 0.95]))
            span = f"at {low}" if low == high else f"between {low} and {high}"
            return f"It stayed near {value} {self._lasts}, while its estimate lay {span}."
        text = f"It repeated {value if np.ptp(self._values) == 0 else 'its readings'} {self._lasts}"
        # A group's fault may have taken most of the run.
        if not (usual := self._habits.repeats) < len(self._steps):
            return f"{text}."
        if not usual:
            return f"{text}, though it seldom repeats a reading at all."
        return f"{text}, though it seldom does for more than {_lasting(self._series, int(usual))}."

    def _wet_alone(self) -> Description:
        size, total = float(np.median(self._values)), self._number(self._values.sum())
        steady = np.isclose(self._values, size).mean() > _MOSTLY
        what = f"{self._number(size)} in each step" if steady else f"a total of {total}"
        text = f"It caught {what} {self._lasts}, while most others caught nothing."
        return Description("stuck" if steady else "offset", size, text)

    def _reset(self) -> Description:
        readings, step = self._column.readings, self._steps[0]
        before, after = readings[:step][~np.isnan(readings[:step])][-1], readings[step]
        text = f"The total fell from {self._number(before)} to {self._number(after)}"
        more = f", and {counted(len(self._steps) - 1, 'more time')}" * (len(self._steps) > 1)
        return Description("offset", after - before, f"{text}{more}: a reset or a correction.")

    def _beyond_limits(self) -> Description:
        readings, quantity = self._column.readings[self._steps], self._column.quantity
        middle = np.nanmedian(self._column.readings)
        worst = float(readings[np.abs(readings - middle).argmax()])
        what = "none of its states" if isinstance(quantity, State) else "outside its limits"
        text = f"It read {self._number(worst)}, which is {what}"
        lasts = f"; it stayed so {self._lasts}" if len(readings) > 1 else ""
        return Description("range", worst - middle, f"{text}{lasts}.")

    def _spike(self) -> Description:
        readings, quantity = self._column.readings, self._column.quantity
        places = self._steps[:, None] + [-2, -1, 1, 2]
        inside = (places >= 0) & (places < len(readings))
        beside = np.where(inside, readings[places.clip(0, len(readings) - 1)], np.nan)
        jumps, differences = (
            self._errors.copy(),
            quantity.difference(readings[self._steps, None], beside),
        )
        some = ~np.isnan(beside).all(1)
        jumps[some] = np.nanmedian(differences[some], 1)
        worst = np.abs(jumps).argmax()
        size, reading = float(jumps[worst]), self._number(readings[self._steps[worst]])
        text = f"It read {reading}, which is {self._side(size)} the readings around it"
        if self._joined and abs(size) < abs(self._errors[worst]) / 2:  # its sources made the jump
            size = float(self._errors[worst])
            text = f"It read {reading}, which is {self._side(size)} its estimate"
        return Description("spike", size, f"{text}{self._among_spikes()}.")

    def _odd_rise(self) -> Description:
        worst = np.abs(self._errors).argmax()
        size, rise = float(self._errors[worst]), self._number(self._values[worst])
        text = f"It rose by {rise} in one step, which is {self._side(size)} its estimate"
        return Description("spike", size, f"{text}{self._among_spikes()}.")

    def _among_spikes(self) -> str:
        count = 1 + (np.diff(self._steps) > 1).sum()
        return f"; that is the largest of {count:,} spikes" if count > 1 else ""

    def _out_of_range(self, cause: Cause) -> Description:
        low, high = self._habits.low, self._habits.high
        worst = float(self._values[np.abs(self._values - (low + high) / 2).argmax()])
        verb = "reached" if cause == Cause.EXTREME else "jumped to"
        if self._is_counter:
            verb = "rose in one step by"
        text = (
            f"It {verb} {self._number(worst)}, and was out of its range {self._lasts}; nine in ten "
            f"lie between {self._number(low)} and {self._number(high)}."
        )
        return Description("range", worst - float(np.clip(worst, low, high)), text)

    def _off_estimate(self, late: bool | None = None) -> Description:
        kind, size = _shape(self._steps, self._errors, self._estimates)
        if kind == "gain" and isinstance(self._column.quantity, Direction):
            kind = "offset"
        subject = "Its rises" if self._is_counter else "It"
        if (lag := self._lag()) or late is not None:
            state, when = ("late", "earlier") if (lag > 0 if lag else late) else ("early", "later")
            text = f"moved {'after' if late else 'before'} the other sensors"
            if lag:
                text = f"matched its estimate of {_lasting(self._series, abs(lag))} {when}"
            reason = f"{subject} {text} {self._lasts}, so its clock may be {state}."
            return Description(kind, size, reason)
        gain = self._values @ self._estimates / max(self._estimates @ self._estimates, 1e-300)
        text = {
            "noise": f"scattered by {self._number(size)} around its estimate",
            "drift": f"drifted to {self._side(size)} its estimate",
            "gain": f"came to {gain:.3g} times its estimate",
            "offset": f"lay {self._side(size)} its estimate",
        }[kind]
        usual = self._habits.error  # a small error is suspect for lasting, and not for its size
        usually = f"; it is usually {float(f'{usual:.2g}'):g} off" if abs(size) > 2 * usual else ""
        return Description(kind, size, f"{subject} {text} {self._lasts}{usually}.")

    def _lag(self) -> int:
        """The rows by which the readings follow their estimates, if that explains the errors."""
        if len(self._steps) < _FEWEST_FOR_LAG:
            return 0
        lags = np.arange(-_MOST_LAG, _MOST_LAG + 1)
        shifted = self._all_estimates[
            (self._steps - lags[:, None]).clip(0, len(self._all_estimates) - 1)
        ]
        left = np.nan_to_num(np.abs(self._column.quantity.difference(self._values, shifted))).mean(
            1
        )
        return int(lags[left.argmin()]) if left.min() < _LEFT_BY_LAG * left[_MOST_LAG] else 0

    def _side(self, size: float) -> str:
        return f"{self._number(abs(size))} {'above' if size > 0 else 'below'}"


def _shape(steps: Array, errors: Array, estimates: Array) -> tuple[str, float]:
    """The kind that explains the errors best. An offset stands unless another is clearly better."""
    offset = float(np.median(errors))
    roughness = np.abs(np.diff(errors)).mean()
    left = np.abs(errors - offset).mean()
    one_sided = (errors * offset > 0).mean() > _MOSTLY
    if roughness > max(abs(offset), left) or not one_sided:
        return "noise", float(errors.std())
    if len(errors) < _FEWEST_FOR_SHAPE:
        return "offset", offset
    trend = np.polynomial.Polynomial.fit(steps, errors, 1)(steps)
    gain = estimates * (errors @ estimates) / max(estimates @ estimates, 1e-300)
    shapes = {"offset": (_CLEARLY * left, offset), "gain": (np.abs(errors - gain).mean(), offset)}
    if abs(trend[0]) < 0.7 * abs(trend[-1]):  # it grows
        shapes["drift"] = np.abs(errors - trend).mean(), float(trend[-1])
    kind = min(shapes, key=lambda name: shapes[name][0])
    return kind, shapes[kind][1]


def _lasting(series: Series, rows: int) -> str:
    clock = series.timeline.clock
    if not clock.dated or clock.cycle:  # open rows have no one length in time
        return counted(rows, "row")
    if rows <= _MOST_EXACT_ROWS:
        return clock.span(rows)
    first, last = clock.times(series.timeline.first + np.array([0, rows]))
    seconds = (last - first).total_seconds()
    return duration(seconds) if seconds >= 1 else clock.span(rows)


def _in_stretches(steps: Array) -> str:
    return " in all" if steps[-1] - steps[0] >= 1.2 * len(steps) else ""
