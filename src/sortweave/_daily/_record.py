"""The model's grades for all of a folder's readings: how they are stored, and how they grow."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._check import MISSING, Habits, Inspection
from sortweave._files import atomic_file
from sortweave._names import positions_of
from sortweave._quantities import Key, Quantities, column_name
from sortweave._series import Layout, Series
from sortweave._time import Clock, Timeline

# What a step without a reading has in each of the arrays.
_ABSENT = {"flags": MISSING, "scores": np.nan, "causes": 0, "estimates": np.nan}


def save_record(found: Inspection, file: Path) -> dict[str, Any]:
    """Writes the arrays, and returns the rest as JSON can hold it."""
    series, arrays = found.series, {name: getattr(found, name) for name in _ABSENT}
    timeline, order = series.timeline, series.time_order
    arrays["readings"] = series.values.reshape(timeline.size, -1)
    # Single precision will do for the distance from a column's lowest estimate.
    arrays["lowest_estimates"] = lowest = np.nan_to_num(np.fmin.reduce(found.estimates))
    arrays["estimates"] = np.subtract(found.estimates, lowest, np.empty_like(found.scores))
    habits = zip(Habits._fields, np.array(found.habits, float).T, strict=True)
    arrays |= {f"habits.{name}": each for name, each in habits}
    arrays["steps"] = steps = timeline.steps[order]
    if timeline.clock.dated:
        arrays["delays"] = (series.times[order] - timeline.times()[steps]).to_numpy()
    with atomic_file(file) as content:
        np.savez(content, **arrays)
    return {
        "layout": asdict(series.layout),
        "quantities": series.quantities.pack(),
        "clock": asdict(timeline.clock),
        "first_tick": timeline.first,
        "pause": found.pause,
    }


def load_record(content: dict[str, Any], file: Path) -> Inspection:
    with np.load(file) as archive:
        stored = dict(archive)
    arrays = {name: stored[name] for name in _ABSENT}
    arrays["estimates"] = arrays["estimates"] + stored["lowest_estimates"]
    layout = Layout(**content["layout"] | {"keys": list(map(tuple, content["layout"]["keys"]))})
    readings, clock = stored["readings"], Clock(**content["clock"])
    timeline = Timeline(clock, content["first_tick"], len(readings), stored["steps"])
    times = timeline.times()[timeline.steps]
    if clock.dated and stored["delays"].any():
        times += stored["delays"]
    values = readings.reshape(len(readings), *layout.cells.shape)
    quantities = Quantities.unpack(content["quantities"])
    fields = [name for name in Habits._fields if f"habits.{name}" in stored]
    columns = zip(*(stored[f"habits.{name}"].tolist() for name in fields), strict=True)
    return Inspection(
        series=Series.of_values(values, layout, timeline, times, quantities),
        habits=[Habits(**dict(zip(fields, own, strict=True))) for own in columns],
        pause=content["pause"],
        **arrays,
    )


def with_keys(layout: Layout, keys: Sequence[Key]) -> Layout:
    """The layout with those of the keys that it lacks."""
    places = positions_of(map(column_name, keys), layout.column_names, several=True)
    if not (further := [key for key, place in zip(keys, places, strict=True) if place is None]):
        return layout
    channels = _spelled([channel for channel, _ in further], layout.targets)
    sensors = _spelled([sensor for _, sensor in further], layout.sensors)
    targets = list(dict.fromkeys([*layout.targets, *channels]))
    return replace(
        layout, keys=[*layout.keys, *zip(channels, sensors, strict=True)], targets=targets
    )


def _spelled(names: list[str], known: list[str]) -> list[str]:
    places = positions_of(names, known, several=True)
    return [
        name if place is None else known[place] for name, place in zip(names, places, strict=True)
    ]


def places_in(whole: Layout, part: Layout) -> Array:
    """For each of the part's channels by its sensors, that column's place in the whole."""
    channels = np.array(positions_of(part.targets, whole.targets, several=True), int)
    sensors = np.array(positions_of(part.sensors, whole.sensors, several=True), int)
    return (channels[:, None] * len(whole.sensors) + sensors).ravel()


class Extended(NamedTuple):
    found: Inspection  # its new readings are still flagged as missing
    changed: Array  # the steps whose readings are new or other
    end: int  # the step after the earlier record's last


def extended(found: Inspection, recent: Series, touched: Array) -> Extended:
    """The record with some `recent` rows, as they were just read. Those at the `touched` ticks have
    new cells. Others change only where a value has turned out to be a code for missing."""
    old, clock = found.series, found.series.timeline.clock
    layout = with_keys(old.layout, recent.layout.keys)
    ticks = [each.timeline.first + each.timeline.steps for each in (old, recent)]
    all_ticks, rows = np.unique(np.concatenate(ticks), return_index=True)
    first, size = int(all_ticks[0]), int(np.ptp(all_ticks)) + 1
    before = slice(start := old.timeline.first - first, start + old.timeline.size)
    kept = places_in(layout, old.layout)

    def grown(cells: Array, absent: float) -> Array:
        whole = np.full((size, layout.cells.size), absent, cells.dtype, "F")
        whole[before, kept] = cells
        return whole

    readings = grown(old.values.reshape(old.timeline.size, -1), np.nan)
    cells = np.ix_(ticks[1] - first, places_in(layout, recent.layout))
    read, stored = recent.values[recent.timeline.steps].reshape(len(ticks[1]), -1), readings[cells]
    differs = np.isnan(read) != np.isnan(stored)
    differs |= np.isin(ticks[1], touched)[:, None] & (np.abs(read - stored) > 0)
    readings[cells] = np.where(differs, read, stored)
    codes, habits = np.zeros(layout.cells.size, int), [Habits()] * layout.cells.size
    codes[kept] = old.quantities.codes.ravel()
    for place, own in zip(kept, found.habits, strict=True):
        habits[place] = own
    series = Series.of_values(
        readings.reshape(size, *layout.cells.shape),
        layout,
        Timeline(clock, first, size, all_ticks - first),
        old.times.append(_in_zone(recent.times, clock))[rows],
        Quantities(old.quantities.distinct, codes.reshape(layout.cells.shape)),
    )
    arrays: dict[str, Any] = {
        name: grown(getattr(found, name), absent) for name, absent in _ABSENT.items()
    }
    changed = np.sort(ticks[1][differs.any(1)] - first)
    return Extended(found._replace(series=series, habits=habits, **arrays), changed, before.stop)


def _in_zone(times: pd.Index, clock: Clock) -> pd.Index:
    return times if clock.zone is None else times.tz_convert(clock.tzinfo)


def part_of(series: Series, steps: slice, layout: Layout, quantities: Quantities) -> Series:
    """Some steps of the columns that a model has, with a row for each."""
    values = series.values[steps]
    values = values.reshape(len(values), -1)[:, places_in(series.layout, layout)]
    clock, first = series.timeline.clock, series.timeline.first + steps.start
    timeline = Timeline(clock, first, len(values), np.arange(len(values)))
    values = values.reshape(len(values), *layout.cells.shape)
    return Series.of_values(values, layout, timeline, timeline.times(), quantities)


def on_frame(series: Series, cells: Array, table: Series) -> Array:
    """Some of a record's (steps, columns), laid out as a table of its rows is."""
    start = table.timeline.first - series.timeline.first
    own = cells[start : start + table.timeline.size][:, places_in(series.layout, table.layout)]
    return table.on_rows(own.reshape(len(own), *table.places.shape))
