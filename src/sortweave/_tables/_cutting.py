"""Cutting a table's rows into trials or windows, alike for training and for predicting."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pydantic import BaseModel

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._io import Table
from sortweave._notes import notify
from sortweave._tables._bins import steps_of
from sortweave._tables._times import read_times, time_values
from sortweave._wording import counted, option

MOST_VALUES = 250_000_000
_PAUSE_STEPS = 5  # a clock that jumps by more usual steps has paused
_DISORDER = 0.2  # the fraction of steps back that means shuffled rows, not a clock set back


class Cutting(BaseModel):
    """How rows become samples, as a model stores it. Most of the fields name columns."""

    window: int | None
    stride: int | None
    trial: str | None
    group: str | None
    clock: str | None
    further_clock: list[str] = []  # such as the time of day beside a date
    time_format: str | None = None
    resample: str | None = None

    @property
    def times(self) -> list[str]:
        return [self.clock, *self.further_clock] if self.clock else []

    @property
    def names(self) -> list[str]:
        return [*filter(None, [self.trial, self.group]), *self.times]


@dataclass(frozen=True)
class Cuts:
    """A recording is a run of rows that no sample leaves: a trial, a subject's, or all."""

    order: Array  # the table's rows, one recording after another
    starts: Array  # of each sample, in that order
    lengths: Array
    recordings: Array
    # With resampling, each of the table's rows has its step's number. `order` has each step's last.
    steps: Array | None = None

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, samples: Array | slice) -> "Cuts":
        kept = {name: getattr(self, name)[samples] for name in ("starts", "lengths", "recordings")}
        return replace(self, **kept)

    @property
    def ends(self) -> Array:
        """The place of each sample's last row."""
        return self.starts + self.lengths - 1

    def rows(self, table: Table) -> Array:
        """The table's number for each step of each sample. After its end, the last is repeated."""
        steps = np.minimum(np.arange(self.lengths.max()), self.lengths[:, None] - 1)
        return table.frame.index.to_numpy()[self.order[self.starts[:, None] + steps]]

    def gather(self, values: Array, channels: int) -> Array:
        """A table's values as (samples, channels, times, nodes), with NaN after each end."""
        longest = int(self.lengths.max())
        if (size := len(self) * longest * values.shape[1]) > MOST_VALUES:
            raise UserValueError(
                f"The samples may hold up to {MOST_VALUES:,} readings; found {size:,}, in "
                f"{len(self):,} samples of up to {longest:,} rows. Use a longer --stride, or cut "
                "long trials with --window."
            )
        if self.steps is not None:
            values = pd.DataFrame(values).groupby(self.steps).transform("mean").to_numpy()
        steps = np.full((len(self), longest, values.shape[1]), np.nan)
        for start, length, into in zip(self.starts, self.lengths, steps, strict=True):
            into[:length] = values[self.order[start : start + length]]
        return steps.reshape(len(self), longest, channels, -1).swapaxes(1, 2)


def cut(table: Table, cutting: Cutting) -> Cuts:
    order, recordings = _recordings(table, cutting)
    steps = None
    if cutting.resample and not cutting.clock:
        raise UserValueError(
            f"{option('resample')} needs times; found none. Name them with {option('time')}."
        )
    if cutting.clock:
        clock = time_values(table, cutting.times, cutting.time_format)
        order, recordings = _in_time(order, recordings, clock, bool(cutting.window))
        if cutting.resample:
            times = read_times(table, cutting.times, format=cutting.time_format).index
            clock, steps = steps_of(times, cutting.resample)[0], np.full(len(table), -1)
            last = np.append((np.diff(clock[order]) != 0) | (np.diff(recordings) != 0), True)
            steps[order] = last.cumsum() - last
            notify(f"Averaged {counted(len(order), 'row')} into steps of {cutting.resample}.")
            order, recordings = order[last], recordings[last]
        if cutting.window:
            recordings = _at_pauses(recordings, clock[order], cutting.clock)
    starts = np.flatnonzero(np.diff(recordings, prepend=-1))
    whole = Cuts(order, starts, np.diff(starts, append=len(order)), np.arange(len(starts)), steps)
    if cutting.window:
        return _windows(whole, cutting.window, cutting.stride or cutting.window, table)
    if whole.lengths.max() < 2:
        raise UserValueError(
            f"A trial needs several rows; found that each {cutting.trial!r} in {table.file.path} "
            "has one. Leave --trial out, or name another column."
        )
    return whole


def group_names(table: Table, name: str) -> Array:
    if ((groups := table.texts(name)) == "").any():
        raise table.fault(name, groups == "", "a group", " Fill it in, or delete the row.")
    return groups


def _recordings(table: Table, cutting: Cutting) -> tuple[Array, Array]:
    """The rows, and the recording of each."""
    order, keys = np.arange(len(table)), np.zeros(len(table), np.int64)
    if cutting.group:
        keys = pd.factorize(group_names(table, cutting.group))[0] * len(table)
    if cutting.trial:
        trials = table.texts(cutting.trial)
        keys, order = keys + pd.factorize(trials)[0], np.flatnonzero(trials != "")
        if 2 * len(order) < len(table) and (np.diff(order) > 1).all():
            remedy = " Fill it in on every row of a trial."
            raise table.fault(cutting.trial, trials == "", "a trial", remedy)
        if between := len(table) - len(order):
            notify(f"Left out {counted(between, 'row')} with no {cutting.trial!r}.")
    keys = pd.factorize(keys[order])[0]
    runs = np.cumsum(np.diff(keys, prepend=0) != 0)
    if runs[-1] == keys.max():
        return order, runs
    if np.median(np.bincount(runs)) <= 2:  # the recordings' rows are mixed
        return order[keys.argsort(kind="stable")], np.sort(keys)
    if cutting.trial:
        notify(
            f"Values of {cutting.trial!r} come back after others, so each unbroken run of rows is "
            "a trial of its own."
        )
    return order, runs


def _in_time(order: Array, recordings: Array, clock: Array, windows: bool) -> tuple[Array, Array]:
    back = (np.diff(clock[order]) < 0) & (np.diff(recordings) == 0)
    if not windows or back.sum() > _DISORDER * len(back):
        order = order[np.lexsort((clock[order], recordings))]
    times = pd.Series(clock[order], dtype=float).groupby(recordings)
    first, last = times.min().to_numpy(), times.max().to_numpy()
    if (last - first).sum() > last.max() - first.min():  # each has a clock of its own
        return order, recordings
    turns = first[recordings].argsort(kind="stable")
    return order[turns], recordings[turns]


def _at_pauses(recordings: Array, clock: Array, name: str) -> Array:
    steps, same = np.diff(clock), np.diff(recordings) == 0
    usual = np.quantile(forward, 0.9) if len(forward := steps[same & (steps > 0)]) else 0
    jumps = same & ((steps < 0) | (steps > _PAUSE_STEPS * usual))
    if jumps.any():
        notify(f"{name!r} jumps at {counted(int(jumps.sum()), 'row')}. No window spans those.")
    return np.concatenate([[0], np.cumsum(jumps | ~same)])


def _windows(whole: Cuts, window: int, stride: int, table: Table) -> Cuts:
    if window > (longest := whole.lengths.max()):
        what = f"the longest of {len(whole):,} recordings" if len(whole) > 1 else "the recording"
        raise UserValueError(
            f"A window of {window:,} rows is longer than {what} in {table.file.path}, which has "
            f"{counted(longest, 'row')}. Use a longer recording, or fit with a shorter --window, "
            "which counts rows."
        )
    if short := int((whole.lengths < window).sum()):
        notify(f"Left out {counted(short, 'recording')} with fewer rows than a window.")
    counts = ((whole.lengths - window) // stride + 1).clip(min=0)
    recordings = whole.recordings.repeat(counts)
    turns = np.arange(len(recordings)) - (counts.cumsum() - counts)[recordings]
    starts = whole.starts[recordings] + stride * turns
    return Cuts(whole.order, starts, np.full(len(starts), window), recordings, whole.steps)
