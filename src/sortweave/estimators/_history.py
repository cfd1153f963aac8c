"""What a forecast may see from its origin, which is the first step that it predicts.

Nothing here reads a row from the origin on, but for the covariates that are known in advance.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import torch
from torch import Tensor

from sortweave.data import interpolated, present, windows
from sortweave.estimators._encoding import Signals
from sortweave.estimators._series_base import sometimes
from sortweave.estimators._sources import Sources

_MOST_SEASONS = 8
_RECENT_ROWS = 3
# In training, so that the network learns to do without a sensor, the phase or earlier seasons.
_DEAD_RATE, _NO_PHASE_RATE, _NO_SEASON_RATE = 0.01, 0.1, 0.2


@dataclass(frozen=True)
class History:
    """Forecasts and the truth are (origins, horizon, target channels, sensors), scaled."""

    signals: Signals
    window: int
    horizon: int
    # Only in training. Early rows have few seasons behind them, and would undersell the seasonal
    # forecasts, so they borrow later ones; never a row that is being predicted.
    hindsight: bool = False

    def truth(self, origins: Tensor) -> Tensor:
        return windows(self.signals.targets, origins, self.horizon)

    def usable(self, origins: Tensor) -> Tensor:
        """The origins that have a reading in their window, and one to predict."""
        live = (~self.signals.targets.isnan()).flatten(1).any(1)
        totals = torch.cat([torch.zeros(1), live.cumsum(0)])
        before, now, after = (
            totals[(origins + shift).clamp(0, len(live))]
            for shift in (-self.window, 0, self.horizon)
        )
        return origins[(before < now) & (now < after)]

    def training_origins(self) -> Tensor:
        return self.usable(torch.arange(self.window, len(self.signals.values)))

    @cached_property
    def _held(self) -> Tensor:
        """Each target's latest reading at each step; before the first, its mean."""
        held = self.signals.values[:, : self.channels].clone()
        rows = torch.arange(len(held), dtype=torch.int32)[:, None, None]
        return held.gather(0, (rows * ~held.isnan()).cummax(0).values.long()).nan_to_num()

    @property
    def channels(self) -> int:
        return len(self.signals.encoding.layout.targets)

    @property
    def sensors(self) -> int:
        return self.signals.values.shape[2]

    @property
    def sources(self) -> Sources:
        return cast(Sources, self.signals.encoding.sources)

    def stale(self, origins: Tensor) -> Tensor:
        """Which of (origins, channels, sensors) varied in training, but have an empty window."""
        counts = self._readings_before
        silent = counts[origins.clamp(0)] == counts[(origins - self.window).clamp(0)]
        return silent & self.signals.encoding.target_scale.varies

    @cached_property
    def _readings_before(self) -> Tensor:
        seen = ~self.signals.targets.isnan()
        return torch.cat([torch.zeros_like(seen[:1]), seen]).cumsum(0, dtype=torch.int32)

    def last_value(self, origins: Tensor) -> Tensor:
        return self._held[(origins - 1).clamp(0), None].expand(-1, self.horizon, -1, -1)

    def season_earlier(self, origins: Tensor) -> Tensor:
        """The latest reading at the same place in an earlier season, or NaN."""
        return self._seasonal_windows(self._seasonal[0], origins)[:, 1:]

    def seasonal_mean(self, origins: Tensor) -> Tensor:
        return self._seasonal_windows(self._seasonal[1], origins)[:, 1:]

    def weekly_mean(self, origins: Tensor) -> Tensor:
        """The same as `seasonal_mean` for earlier weeks, which tell a Sunday from a Monday."""
        week = self.signals.encoding.week or 0
        return self._seasonal_windows(self._weekly, origins, week)[:, 1:]

    @cached_property
    def _seasonal(self) -> tuple[Tensor, Tensor]:
        return self._of_other_cycles(self.signals.encoding.season or 0)

    @cached_property
    def _weekly(self) -> Tensor:
        return self._of_other_cycles(self.signals.encoding.week or 0)[1]

    def _of_other_cycles(self, season: int) -> tuple[Tensor, Tensor]:
        """The nearest reading of other seasons at each step, and the mean of the nearest few."""
        values = self.signals.values[:, : self.channels]
        steps, count = torch.arange(len(values)), min(_MOST_SEASONS, len(values) // season)
        lags = [season * (1 + k) for k in range(count)]
        if self.hindsight:
            reach = self.horizon + int(self.signals.shifts.max() - self.signals.shifts.min())
            lags += [-lag - reach // season * season for lag in lags]
        nearest, total, found = torch.full_like(values, torch.nan), *torch.zeros(2, *values.shape)
        for lag in lags:
            other = windows(values, self._earlier(steps, lag), 1)[:, 0]
            taken = ~other.isnan() & (found < _MOST_SEASONS)
            nearest = torch.where(nearest.isnan(), other, nearest)
            total, found = total + other.nan_to_num() * taken, found + taken
        return nearest, total / found

    def _seasonal_windows(self, table: Tensor, origins: Tensor, season: int = 0) -> Tensor:
        """Windows from the step before the origin. Steps past a season look further back."""
        season = season or self.signals.encoding.season or 0
        steps = origins[:, None] + torch.arange(-1, self.horizon)
        while (unknown := (earlier := self._earlier(steps, season)) >= origins[:, None]).any():
            steps = torch.where(unknown, earlier, steps)
        return windows(table, steps.flatten(), 1)[:, 0].unflatten(0, steps.shape)

    def _earlier(self, steps: Tensor, lag: int) -> Tensor:
        """The steps that lie so many before these by the clock on the wall."""
        shifts = self.signals.shifts
        now, then = (shifts[each.clamp(0, len(shifts) - 1)] for each in (steps, steps - lag))
        return steps - lag + now - then

    def _known(self, values: Tensor) -> Tensor:
        """The channels that are known in advance, among all those of some windows."""
        return values[:, :, values.shape[2] - len(self.signals.encoding.layout.known) :]

    def _known_ahead(self, origins: Tensor) -> Tensor:
        if not self.signals.encoding.layout.known:
            return torch.empty(len(origins), self.horizon, 0, self.signals.values.shape[2])
        return self._known(windows(self.signals.values, origins, self.horizon)).nan_to_num()

    def network_inputs(self, origins: Tensor, training: bool = False) -> tuple[Tensor, Tensor]:
        """Inputs of (origins, features, sensors), and the warped values that outputs add to."""
        x = windows(self.signals.values, origins - self.window, self.window)
        x, phases = self.signals.encoding.scale.warp(x), self.signals.phase_features(origins)
        missing, x = 1 - present(x), without_gaps(x)
        if training:
            dead = sometimes(_DEAD_RATE, len(x), 1, 1, x.shape[3])
            x, missing = x * ~dead, missing.maximum(dead)
            phases = phases * ~sometimes(_NO_PHASE_RATE, len(x), 1, 1)
        last = x[:, -1:]
        features = [x[:, :-1] - last, last, missing.mean(1, keepdim=True), missing[:, -1:]]
        features.append(self._known_ahead(origins))
        if self.signals.encoding.season:
            usual = self._seasonal_windows(self._seasonal[1], origins)
            usual = self.signals.encoding.target_scale.warp(usual) - last[:, :, : self.channels]
            if training:
                usual.masked_fill_(sometimes(_NO_SEASON_RATE, len(x), 1, 1, 1), torch.nan)
            features += [usual.nan_to_num(), usual[:, :1].isnan().float()]
        inputs = torch.cat([*(each.flatten(1, 2) for each in features), phases], 1)
        return inputs, last[:, :, : self.channels]

    @property
    def reading_features(self) -> int:
        """The first of `table`'s shared ones: a sensor's window, and its neighbours' last rows."""
        return self.window + min(self.window, _RECENT_ROWS)

    def table(self, origins: Tensor) -> tuple[Tensor, Tensor]:
        """The features for models of one sensor at a time. Those that all steps share are
        (origins, channels, sensors, features), and the others have the horizon as a second axis."""
        encoding, channels = self.signals.encoding, self.channels
        raw = windows(self.signals.values, origins - self.window, self.window)
        x, last = without_gaps(raw), self.last_value(origins)
        own = torch.where(
            raw[:, :, :channels].isnan().all(1, True), last[:, :1], x[:, :, :channels]
        )
        recent = own[:, -_RECENT_ROWS:]
        near = encoding.neighbors.mean(recent)
        shared = [own, torch.where(near.isnan(), recent, near)]
        common = [self.signals.phase_features(origins)]
        if x.shape[2] > 1:
            common.append(x[:, -_RECENT_ROWS:].flatten(1, 2))
        shared += [each[:, :, None].expand(-1, -1, channels, -1) for each in common]
        by_step = [
            each[:, :, None].expand_as(last) for each in self._known_ahead(origins).unbind(2)
        ]
        if encoding.season:
            usual = self._seasonal_windows(self._seasonal[1], origins)
            usual = torch.where(usual.isnan(), last[:, :1], usual)
            earlier = self.season_earlier(origins)
            shared.append(usual[:, :1])
            by_step += [usual[:, 1:], torch.where(earlier.isnan(), last, earlier)]
        steps = torch.stack(by_step, -1) if by_step else torch.empty(*last.shape, 0)
        return torch.cat(shared, 1).movedim(1, -1), steps


def without_gaps(x: Tensor) -> Tensor:
    return interpolated(x).values if x.sum().isnan() else x


def spread_evenly(origins: Tensor, most: int) -> Tensor:
    """At most so many origins. The golden ratio keeps them out of step with any season."""
    if len(origins) <= most:
        return origins
    turns = torch.arange(max(1, most), dtype=torch.float64) * 0.6180339887498949 % 1
    return origins[(turns * len(origins)).long().unique()]
