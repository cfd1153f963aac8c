"""The columns that tell a long table's rows apart: that of the sensors, and perhaps of channels."""

import re
from collections.abc import Collection
from itertools import permutations

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._io import Table, either_number
from sortweave._names import words_of
from sortweave._notes import notify
from sortweave._tables._calendar import CALENDAR_PARTS
from sortweave._tables._carried import FLAG, flags_and_counters
from sortweave._tables._unnamed_times import period_advice, time_advice
from sortweave._wording import option, quoted

LONG_SHARE = 0.25  # of the rows repeat a time, at least, where sensors share their times

_NAMING = r"( ?(id|name|code|no|nr|number|type))*"
# These match a heading's words, joined by spaces.
_NAMES_SENSORS = re.compile(
    r"((unique|sensor|station|stn|site|node|id|location|detector|device|region|mote|logger|serial"
    r"|host|buoy) ?)+( ?(id|name|code|no|nr|number))*|(name|code) (sensor|station|site)"
)
_NAMES_CHANNELS = re.compile(
    r"(parameter|param|parm|variable|var|measure|measurement|measurand|field|metric|channel|quantity"
    rf"|pollutant|analyte|element|characteristic|species|property|(sensor |data ?)?type){_NAMING}"
)
_MOST_TRIED = 50


def names_sensors(heading: str) -> bool:
    return bool(_NAMES_SENSORS.fullmatch(" ".join(words_of(heading))))


def names_channels(heading: str) -> bool:
    return bool(_NAMES_CHANNELS.fullmatch(" ".join(words_of(heading))))


class KeyFinder:
    """Judges a table's columns by whether they leave one row for each time."""

    def __init__(self, table: Table, times: pd.Index, taken: Collection[str]) -> None:
        if times.has_duplicates:  # a row that is there twice is no sign of another sensor
            once = ~table.frame.duplicated().to_numpy()
            table, times = Table(table.file, table.frame[once]), times[once]
        self._table, self._times, self._codes = table, times, dict[str, Array]()
        self._stamps = times.factorize(sort=True)[0]
        self._free = [name for name in table.file.names if name not in taken]
        flags = flags_and_counters(table.frame, table.file.names)
        flagging = {table.file.names[i] for i, kind in flags.items() if kind == FLAG}
        self._labels = [n for n in self._free if n not in flagging and self._holds_labels(n)]

    def find(self, sensor: str | None, channel: str | None) -> tuple[str | None, str | None]:
        """The two columns, of which those that are not None were given."""
        given = sensor, channel
        others = [name for name in self._labels if name not in given]
        if not channel:
            headed = sorted(filter(names_channels, others), key=self._count)
            channel = headed[-1] if headed else None
        sensor = sensor or self._sensor([name for name in others if name != channel], channel)
        if not sensor:
            is_key = channel and (self.repeats() >= LONG_SHARE or self._take_turns(channel))
            sensor, channel = channel if is_key else None, None
        elif channel and not given[1] and self._follows_from(channel, sensor):
            channel = None
        if sensor and not channel and self.repeats(sensor) >= LONG_SHARE:
            others = [name for name in others if name != sensor]
            channel = next((n for n in others if self.repeats(sensor, n) < LONG_SHARE), None)
            if channel and not given[0] and self._follows_from(sensor, channel):
                sensor, channel = channel, None  # as a station lies within a region
        if channel and (sensor, channel) != given:
            notify(
                f"Read it as a long table, whose sensors are in {sensor!r} and whose channels are "
                f"in {channel!r}."
            )
        elif sensor != given[0]:
            notify(f"Read it as a long table, whose sensors are in {sensor!r}.")
        return sensor, channel

    def refuse_further_key(self, times: list[str], keys: list[str]) -> None:
        """Rows that another column tells apart must not be averaged as one sensor's."""
        if self.repeats(*keys) < LONG_SHARE:
            return
        most = 3 * np.bincount(self._joined(self._stamps, *map(self._coded, keys))).max()
        for name in self._free[:_MOST_TRIED]:
            is_few = self._count(name) <= most and not self._table.frame[name].hasnans
            if is_few and self.repeats(*keys, name) < 0.02:
                remedy = f"give {option('sensor', ','.join([*keys, name]))}"
                if len(keys) > 1:
                    remedy = f"join it to the names in {keys[0]!r}"
                advice = None if keys else self._time_advice(times)
                raise UserValueError(
                    f"Rows of {self._table.file.path} with the same {quoted([*times, *keys])} "
                    f"differ in {name!r}. {advice + ' ' if advice else ''}If it tells sensors or "
                    f"channels apart, {remedy}. To average over it, {option('ignore')} it and give "
                    f"{option('resample')}."
                )

    def _time_advice(self, times: list[str]) -> str | None:
        taken = set(self._table.file.names) - {*self._free, *times}
        return period_advice(self._table, times, taken) or time_advice(self._table, taken, times)

    def repeats(self, *keys: str | None) -> float:
        """The share of the rows whose time and keys an earlier one has."""
        groups = self._joined(self._stamps, *map(self._coded, filter(None, keys)))
        return float(1 - (groups.max() + 1) / len(groups))

    def _sensor(self, names: list[str], channel: str | None) -> str | None:
        names = [name for name in names if not (channel and self._follows_from(name, channel))]
        if named := [n for n in names if names_sensors(n) and self._are_ids(n, channel)]:
            finest = sorted(named, key=lambda name: -self._count(name))
            place = min(named, key=lambda name: "sensor" in name.lower())  # a site has its sensors
            return next((n for n in finest if self.repeats(n, channel) < LONG_SHARE), place)
        if single := next((name for name in names if self._is_key(name, channel)), None):
            return single
        pairs = permutations(names, 2) if self.repeats(channel) >= LONG_SHARE else ()
        return next((a for a, b in pairs if self.repeats(a, b, channel) < LONG_SHARE), None)

    def _is_key(self, name: str, beside: str | None) -> bool:
        if self.repeats(beside) >= LONG_SHARE:
            return self.repeats(name, beside) < LONG_SHARE
        return bool(beside and not self._are_regular()) or self._take_turns(name)

    def _are_regular(self) -> bool:
        steps = pd.Series(self._times.unique().sort_values()).diff()
        return bool((steps / steps.median()).between(0.8, 1.2).mean() > 0.7)

    def _are_ids(self, name: str, beside: str | None) -> bool:
        """Whole numbers under a heading such as `sensor` may be its readings."""
        is_plain = len(words_of(name)) > 1 or name.lower() not in ("sensor", "detector")
        return is_plain or self._is_text(name) or self._is_key(name, beside)

    def _take_turns(self, name: str) -> bool:
        """Whether each label comes at a pace of its own, as stations do that share no times. A word
        for the weather comes in runs."""
        order = self._stamps.argsort(kind="stable")
        times, labels = pd.Series(self._times[order]), self._coded(name)[order]
        steps = times.groupby(labels).diff()
        ratios = (steps / steps.groupby(labels).transform("median")).dropna()
        return bool(np.mean(np.diff(labels) != 0) > 0.4 and ratios.between(0.6, 1.5).mean() > 0.7)

    def _holds_labels(self, name: str) -> bool:
        table = self._table
        if name in table.typed and words_of(name)[-1:] != ["id"]:
            return self._numbers_stations(name)
        if not 1 < self._count(name) <= len(table) / 2 or table.is_dates(name):
            return False
        if table.units(name):  # depths such as 10cm, and not readings with their unit
            return self._count(name) <= np.bincount(self._stamps).max()
        is_named = names_sensors(name) or names_channels(name) or name in table.typed
        return self._is_text(name) or (is_named and not (self._numbers(name) % 1 > 0).any())

    def _numbers_stations(self, name: str) -> bool:
        """Whole numbers under any heading are ids if they bring order to irregular times."""
        if name not in self._free[:_MOST_TRIED] or self._table.frame[name].dtype.kind != "i":
            return False
        if name.lower() in CALENDAR_PARTS or not 1 < self._count(name) <= len(self._table) / 5:
            return False
        return not self._are_regular() and self.repeats() < LONG_SHARE and self._take_turns(name)

    def _numbers(self, name: str) -> Array:
        return np.array([either_number(cell) for cell in set(self._table.texts(name)) - {""}])

    def _is_text(self, name: str) -> bool:
        return bool(np.isnan(self._numbers(name)).all())

    def _follows_from(self, name: str, other: str) -> bool:
        return bool(self._joined(self._coded(name), self._coded(other)).max() < self._count(other))

    def _coded(self, name: str) -> Array:
        if name not in self._codes:
            self._codes[name] = pd.factorize(self._table.frame[name], use_na_sentinel=False)[0]
        return self._codes[name]

    def _count(self, name: str) -> int:
        return int(self._coded(name).max()) + 1

    @staticmethod
    def _joined(groups: Array, *others: Array) -> Array:
        for codes in others:
            groups = pd.factorize(groups * (codes.max() + 1) + codes)[0]
        return groups
