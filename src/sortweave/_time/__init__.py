"""Where a series' rows lie in time: its clock, its steps and its season."""

from sortweave._time._clock import Clock
from sortweave._time._season import find_season, periods_of, week_of
from sortweave._time._timeline import Timeline, as_times
