"""Clocks and seasons."""

import numpy as np
import pandas as pd
import pytest

from sortweave._time import Timeline, find_season


@pytest.mark.parametrize("zone", [None, "Europe/Paris", "America/New_York"])
@pytest.mark.parametrize(
    "step", ["100ms", "5min", "h", "D", "B", "W-WED", "2W", "MS", "ME", "QS", "YE"]
)
def test_a_clock_continues_across_gaps_and_summer_time(step, zone):
    times = pd.date_range("1990-03-23", periods=300 if step[0] != "Y" else 60, freq=step, tz=zone)
    rows = np.delete(np.arange(len(times) - 9), [3, 20, 21, 22])[::-1]
    timeline = Timeline.of(times[rows])
    assert np.array_equal(timeline.steps, rows)
    assert list(timeline.times(0, len(times))) == list(times)


def test_a_day_follows_the_clock_on_the_wall():
    times = pd.date_range("2024-03-01", "2024-11-10", freq="h", tz="Europe/Paris")
    timeline = Timeline.of(times)
    assert timeline.size == len(times)
    assert np.ptp((timeline.clock.local_ticks(timeline.steps) - times.hour) % 24) == 0


def test_a_logger_may_jitter_and_a_mistyped_year_is_refused():
    times = pd.date_range("2024-01-01", periods=200, freq="10min")
    late = times + pd.to_timedelta(np.random.default_rng(0).integers(-20, 20, 200), "s")
    assert list(Timeline.of(late).steps) == list(range(200))
    with pytest.raises(ValueError, match=r"2204-01-01.*mistyped"):
        Timeline.of(times.append(pd.DatetimeIndex(["2204-01-01"])))


@pytest.mark.parametrize("season", [7, 31, 52, 288, None])
def test_a_season_is_found_where_there_is_one(season):
    rows, random = np.arange(1_200), np.random.default_rng(0)
    values = random.normal(size=(1_200, 8)).cumsum(0) / 10
    values += 2 * np.sin(2 * np.pi * rows[:, None] / season + np.arange(8)) if season else 0
    assert find_season(values, Timeline.of(pd.Index(rows)).clock) == season
