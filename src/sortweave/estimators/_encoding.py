"""What a model learns about a series before it trains, and the series in those terms."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from sortweave._errors import UserValueError
from sortweave._notes import notify
from sortweave._wording import counted, option, quoted
from sortweave.data import (
    Clock,
    InputSeries,
    Layout,
    Readings,
    ReadingWarning,
    Scale,
    Timeline,
    as_times,
    column_name,
    compass_directions,
    find_season,
    jump_limits,
    periods_of,
    spikes,
    week_of,
)
from sortweave.estimators._graphs import given_graph
from sortweave.estimators._neighbors import Neighbors
from sortweave.estimators._sources import Sources
from sortweave.graphs import Array

_MOST_MEAN_DEGREE = 32
_OPENING_ROWS = 4
_MOST_NAMED = 3
_HARMONICS = (1, 2)
_BATCH_NODES = 2**14  # of all samples together, when nothing is trained


@dataclass(frozen=True)
class Encoding:
    layout: Layout
    clock: Clock
    season: int | None
    periods: list[float]
    scale: Scale
    neighbors: Neighbors
    # A few scaled rows and the first one's tick. They show whether a series that counts its rows
    # from 0 began where the fitted one did.
    opening: Tensor
    opening_tick: int
    # The rest are absent from a model of version 1.
    sources: Sources | None = None
    jump_limits: Tensor | None = None
    follows_wall_clock: bool = False  # whether a season earlier means the same local time
    week: int | None = None  # its rows, if the season is a day and the series has a few weeks
    stands_in: bool = True  # whether a sensor without any reading gets its neighbours' mean

    @classmethod
    def of(
        cls,
        readings: Readings,
        layout: Layout,
        *,
        graph: Any,
        neighbors: int,
        season: int | None,
        ahead: bool,
    ) -> Self:
        """A `season` of 0 means none."""
        timeline, targets = readings.timeline, len(layout.targets)
        limits = jump_limits(readings.values[:, :targets])
        values = _without_spikes(readings, layout, limits)
        scale = Scale.of(values)
        scaled = scale.apply(values)
        stands_in = graph is not None or scale.of_channels(targets).alike
        signals = scale.warp(scaled)[:, :targets].masked_fill(~scale.varies[:targets], torch.nan)
        _check_signals(layout, scale.of_channels(targets), stands_in)
        check_angles(layout, values[:, :targets])
        names = layout.sensors if layout.named else None
        graph = None if graph is None else given_graph(graph, len(layout.sensors), names)
        dense = graph is not None and graph.num_edges > _MOST_MEAN_DEGREE * graph.num_nodes
        if dense:
            notify(
                f"The graph has {graph.num_edges // graph.num_nodes} edges a sensor. Kept the "
                f"{neighbors} of each that correlate best; `neighbors` sets how many."
            )
        if season and season >= timeline.size:
            raise UserValueError(
                f"A season of {season} rows needs more rows than that to fit on; found "
                f"{timeline.size}. Give more rows, or a season of 0 for none."
            )
        if season is None:
            season = find_season(signals.flatten(1).numpy(), timeline.clock)
        periods = [] if season == 0 else periods_of(season, timeline.clock, timeline.size)
        first = int(live_steps(signals)[0])
        near = Neighbors.of(signals, graph, neighbors if dense or graph is None else None)
        return cls(
            layout=layout,
            clock=timeline.clock,
            season=season or None,
            periods=periods,
            scale=scale,
            neighbors=near,
            opening=scaled[first : first + _OPENING_ROWS].clone(),
            opening_tick=timeline.first + first,
            sources=Sources.of(signals, graph, neighbors, ahead=ahead),
            jump_limits=torch.from_numpy(limits),
            follows_wall_clock=season in [round(each) for each in timeline.clock.cycles],
            week=week_of(season, timeline.clock, timeline.size),
            stands_in=stands_in,
        )

    def read(self, series: Any, what: str) -> Readings:
        given = InputSeries.of(series, what)
        dated = isinstance(times := as_times(given.index, self.clock.tzinfo), pd.DatetimeIndex)
        like_fitted = dated and (times.tz is None) == (self.clock.zone is None)
        if like_fitted and 0 < (closed := self.clock.closed(times)).sum() < len(times):
            notify(
                f"Passed over {counted(int(closed.sum()), 'row')} outside the fitted opening hours."
            )
            given = InputSeries.of(given.take(~closed), what)
        return Readings.of(given, self.layout, self.clock)

    def signals(self, readings: Readings, ahead: Array | None = None) -> "Signals":
        """`ahead` are the rows that follow, with the covariates that are known in advance."""
        values = readings.values
        if self.jump_limits is not None:
            values = _without_spikes(readings, self.layout, self.jump_limits.numpy())
        values = values if ahead is None else np.concatenate([values, ahead])
        scaled, timeline = self.scale.apply(values), readings.timeline
        ticks = self.clock.local_ticks(timeline.first + np.arange(len(scaled)))
        turns = np.outer(ticks, [k / period for period in self.periods for k in _HARMONICS]) % 1
        phases = np.concatenate([np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)], 1)
        if self.periods and not self._tells_phase(scaled, timeline):
            phases[:] = 0
        shifts = np.rint(ticks - ticks[0] - np.arange(len(ticks))).astype(int)
        shifts = shifts if self.follows_wall_clock else np.zeros_like(shifts)
        return Signals(self, scaled, torch.from_numpy(phases).float(), torch.from_numpy(shifts))

    def places_in_season(self, readings: Readings) -> Tensor | None:
        """Each step's place in the season, from 0 to 1, if there is a season and the rows tell."""
        timeline = readings.timeline
        if not self.season or not self._tells_phase(self.scale.apply(readings.values), timeline):
            return None
        period = next(each for each in self.periods if round(each) == self.season)
        ticks = self.clock.local_ticks(timeline.first + np.arange(timeline.size))
        return torch.from_numpy(ticks / period % 1)

    def _tells_phase(self, scaled: Tensor, timeline: Timeline) -> bool:
        """Whether the rows say where in the season they are. A note says so if they do not."""
        if self.clock.dated or timeline.times(0, 1)[0] != 0:
            return True
        start = self.opening_tick - timeline.first
        rows = scaled[max(start, 0) : max(start + len(self.opening), 0)]
        if rows.shape == self.opening.shape:
            both = ~(rows + self.opening).isnan()
            if both.any() and torch.allclose(rows[both], self.opening[both], atol=1e-3):
                return True
        notify(
            "These rows have no times and do not begin as the fitted ones did, so their place in "
            "the season is unknown and is not used. Number them on from the fitted rows, with "
            f"{option('index')}."
        )
        return False

    @property
    def batch_steps(self) -> int:
        return max(1, _BATCH_NODES // len(self.layout.sensors))

    @cached_property
    def target_scale(self) -> Scale:
        return self.scale.of_channels(len(self.layout.targets))

    def in_units(self, scaled: Tensor, history: Array) -> Tensor:
        """Estimates of the targets. What never was negative stays so, and a sensor that has no
        reading at all gets the mean of its neighbours, or else stays empty."""
        scale, history = self.target_scale, history[:, : len(self.layout.targets)]
        values = scale.undo(scaled)
        positive = scale.positive & torch.from_numpy(~(history < 0).any(0))
        values = torch.where(positive, values.clamp(0), values)
        if (silent := scale.empty & torch.from_numpy(np.isnan(history).all(0))).any():
            others = values.masked_fill(silent, torch.nan)
            if not self.stands_in:
                return others
            near = self.neighbors.mean(others, weighted=False)
            stand_in = torch.where(near.isnan(), others.nanmean(-1, keepdim=True), near)
            values = torch.where(silent & ~stand_in.isnan(), stand_in, values)
        return values


@dataclass(frozen=True)
class Signals:
    """A series as models read it."""

    encoding: Encoding
    values: Tensor  # (steps, channels, sensors), scaled; NaN is missing
    phases: Tensor  # (steps, sines)
    shifts: Tensor  # the steps by which summer time has moved the clock, at each step

    @cached_property
    def targets(self) -> Tensor:
        """The channels to predict, without the sensors that never varied in training."""
        varies = self.encoding.target_scale.varies
        values = self.values[:, : len(varies)]
        return values if varies.all() else values.masked_fill(~varies, torch.nan)

    def phase_features(self, steps: Tensor) -> Tensor:
        """The phases as (steps, sines, sensors)."""
        return self.phases[steps, :, None].expand(-1, -1, self.values.shape[2])


def live_steps(values: Tensor) -> Tensor:
    """The steps that have any reading."""
    return (~values.isnan()).flatten(1).any(1).nonzero()[:, 0]


def _check_signals(layout: Layout, scale: Scale, stands_in: bool) -> None:
    if not scale.varies.any():
        raise UserValueError(
            "Expected a sensor whose readings vary; found that all are empty or constant. Check "
            "the columns, and the value that means missing."
        )
    if empty := layout.names(scale.empty.numpy()):
        outcome = "the neighbours' mean stands in for it"
        if not stands_in:
            outcome = "it stays empty. If it measures what its neighbours do, name them in a graph"
        notify(f"No reading of {quoted(empty)}, so {outcome}.")
    if constant := layout.names((~scale.varies & ~scale.empty).numpy()):
        notify(
            f"The readings of {quoted(constant)} never vary, so they are carried on as they are."
        )


def check_angles(layout: Layout, values: Array) -> None:
    if names := layout.names(compass_directions(values)):
        notify(
            f"The readings of {quoted(names)} look like compass directions in degrees. They are "
            "taken as amounts, so an estimate between 359 and 1 may be 180. Replace each by two "
            "columns, its sine and its cosine, and turn the results back with arctan2."
        )


def _without_spikes(readings: Readings, layout: Layout, limits: Array) -> Array:
    """The values with NaN for wild readings, which a warning names."""
    wild = spikes(readings.values[:, : len(layout.targets)], limits)
    if not len(places := np.argwhere(wild)):
        return readings.values
    cells = [
        f"{readings.values[step, channel, sensor]:g} at "
        f"{readings.timeline.times(step, step + 1).astype(str)[0]}, column "
        f"{column_name(layout.keys[layout.cells[channel, sensor]])!r}"
        for step, channel, sensor in places[::-1][:_MOST_NAMED]
    ]
    if len(places) > len(cells):
        cells.append("and earlier ones")
    notify(
        ReadingWarning(
            f"Estimates do without {counted(len(places), 'wild reading')}, far from the sensor's "
            f"last ones while the other sensors stay calm: {'; '.join(cells)}. Correct what is a "
            "fault, or mark it as missing."
        )
    )
    values = readings.values.copy()
    values[:, : len(layout.targets)][wild] = np.nan
    return values
