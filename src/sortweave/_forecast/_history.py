"""What a forecast may see from its origin, which is the first step that it predicts.

Nothing here reads a row from the origin on, but for the covariates that are known in advance.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._series import Preprocessor, Signals, present, sometimes, windows, without_gaps

_MOST_SEASONS = 8
_RECENT_ROWS = 3
_MOST_SCORED_CELLS, _FEWEST_SCORED_ORIGINS = 2**20, 48
# In training, so that the network learns to do without a sensor, the phase or earlier seasons.
_DEAD_RATE, _NO_PHASE_RATE, _NO_SEASON_RATE = 0.01, 0.1, 0.2


@dataclass(frozen=True)
class History:
    """Forecasts and the truth are (origins, horizon, target signals, sensors), scaled."""

    signals: Signals
    window: int
    horizon: int
    # Only in training. Early rows have few seasons behind them, and would undersell the seasonal
    # forecasts, so they borrow later ones; never a row that is being predicted.
    hindsight: bool = False

    def truth(self, origins: Tensor) -> Tensor:
        return windows(self.signals.targets, origins, self.horizon)

    def readings(self, origins: Tensor) -> Array:
        """The truth in the user's units, with NaN for the sensors that never varied in training."""
        readings = self.signals.series.targets[origins.numpy()[:, None] + np.arange(self.horizon)]
        return np.where(self.preprocessor.varied, readings, np.nan)

    def in_units(self, scaled: Tensor, origins: Tensor) -> Array:
        return self.quantiles_in_units(scaled[None], origins, [])[0]

    def quantiles_in_units(self, scaled: Tensor, origins: Tensor, levels: list[float]) -> Array:
        """The first axis has the point forecast, and then the quantiles of these levels."""
        series = self.signals.series
        signals = self.preprocessor.unscaled(scaled, self.signals.encoded[: origins[0]]).numpy()
        return self.preprocessor.quantities.continued(
            signals,
            np.array([0.5, *levels]),
            series.targets,
            series.wall_times(self.horizon),
            origins.numpy(),
        )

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

    def test_origins(self, first: int) -> Tensor:
        """The steps from `first` on that can be scored. A large series has evenly spaced ones."""
        size = self.signals.series.timeline.size
        origins = self.usable(torch.arange(first, max(first, size - self.horizon + 1)))
        if not len(origins):
            raise UserValueError(
                f"Scoring needs {self.horizon} rows after the first {first:,}, with readings of "
                f"sensors that varied in training; found none among {size:,} rows. Give more rows."
            )
        cells = self.horizon * self.signals.targets[0].numel()
        stride = math.ceil(len(origins) / max(_FEWEST_SCORED_ORIGINS, _MOST_SCORED_CELLS // cells))
        # Otherwise some times of day would never be scored.
        while math.gcd(stride, self.preprocessor.season or 1) > 1:
            stride += 1
        return origins[::stride]

    @cached_property
    def _held(self) -> Tensor:
        """Each target's latest reading at each step; before the first, its mean."""
        held = self.signals.values[:, : self.channels].clone()
        rows = torch.arange(len(held), dtype=torch.int32)[:, None, None]
        return held.gather(0, (rows * ~held.isnan()).cummax(0).values.long()).nan_to_num()

    @property
    def channels(self) -> int:
        return self.preprocessor.target_signals

    @property
    def sensors(self) -> int:
        return self.signals.values.shape[2]

    @property
    def preprocessor(self) -> Preprocessor:
        return self.signals.preprocessor

    def stale(self, origins: Tensor) -> Tensor:
        """Which of (origins, channels, sensors) varied in training, but have an empty window."""
        counts = self._readings_before
        silent = counts[origins.clamp(0)] == counts[(origins - self.window).clamp(0)]
        return silent & self.preprocessor.target_scale.varies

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
        week = self.preprocessor.week or 0
        return self._seasonal_windows(self._weekly, origins, week)[:, 1:]

    @cached_property
    def _seasonal(self) -> tuple[Tensor, Tensor]:
        return self._of_other_cycles(self.preprocessor.season or 0)

    @cached_property
    def _weekly(self) -> Tensor:
        return self._of_other_cycles(self.preprocessor.week or 0)[1]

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
        season = season or self.preprocessor.season or 0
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
        return values[:, :, values.shape[2] - self.preprocessor.known_signals :]

    def _known_ahead(self, origins: Tensor) -> Tensor:
        if not self.preprocessor.layout.known:
            return torch.empty(len(origins), self.horizon, 0, self.signals.values.shape[2])
        return self._known(windows(self.signals.values, origins, self.horizon)).nan_to_num()

    def network_inputs(self, origins: Tensor, training: bool = False) -> tuple[Tensor, Tensor]:
        """Inputs of (origins, features, sensors), and the warped values that outputs add to."""
        x = windows(self.signals.values, origins - self.window, self.window)
        x, phases = self.preprocessor.scale.warp(x), self.signals.phase_features(origins)
        missing, x = 1 - present(x), without_gaps(x)
        if training:
            dead = sometimes(_DEAD_RATE, len(x), 1, 1, x.shape[3])
            x, missing = x * ~dead, missing.maximum(dead)
            phases = phases * ~sometimes(_NO_PHASE_RATE, len(x), 1, 1)
        last = x[:, -1:]
        features = [x[:, :-1] - last, last, missing.mean(1, keepdim=True), missing[:, -1:]]
        features.append(self._known_ahead(origins))
        if self.preprocessor.season:
            usual = self._seasonal_windows(self._seasonal[1], origins)
            usual = self.preprocessor.target_scale.warp(usual) - last[:, :, : self.channels]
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
        preprocessor, channels = self.preprocessor, self.channels
        raw = windows(self.signals.values, origins - self.window, self.window)
        x, last = without_gaps(raw), self.last_value(origins)
        own = torch.where(
            raw[:, :, :channels].isnan().all(1, True), last[:, :1], x[:, :, :channels]
        )
        recent = own[:, -_RECENT_ROWS:]
        near = preprocessor.sources.mean(recent)
        shared = [own, torch.where(near.isnan(), recent, near)]
        common = [self.signals.phase_features(origins)]
        if x.shape[2] > 1:
            common.append(x[:, -_RECENT_ROWS:].flatten(1, 2))
        shared += [each[:, :, None].expand(-1, -1, channels, -1) for each in common]
        by_step = [
            each[:, :, None].expand_as(last) for each in self._known_ahead(origins).unbind(2)
        ]
        if preprocessor.season:
            usual = self._seasonal_windows(self._seasonal[1], origins)
            usual = torch.where(usual.isnan(), last[:, :1], usual)
            earlier = self.season_earlier(origins)
            shared.append(usual[:, :1])
            by_step += [usual[:, 1:], torch.where(earlier.isnan(), last, earlier)]
        steps = torch.stack(by_step, -1) if by_step else torch.empty(*last.shape, 0)
        return torch.cat(shared, 1).movedim(1, -1), steps
