"""An autoregression for each sensor: a ridge regression on its own past and on its sources'."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from sortweave._forecast._history import History
from sortweave._series import solve_ridge, spread_evenly, without_gaps

_LAGS, _MOST_OWN_LAGS = 3, 48
# A small network can afford every sensor as a source.
_FEW_SENSORS, _SOURCES = 32, 12
_MOST_ORIGINS, _BATCH_CELLS = 4_096, 2**20
_PENALTIES = (1e-4, 1e-3, 1e-2, 1e-1, 1.0, 10.0)  # for each sample
_POWERS = (1.0, 0.5, 0.0)  # the readings themselves, their roots, and their logarithms
_HELD_OUT = 0.25
_SHIFT = 0.05  # of the mean, which keeps a reading of 0 in reach of the logarithm
_MOST_GROWTH = 20


class Choice(NamedTuple):
    power: float
    penalty: float


class Autoregression(NamedTuple):
    """Its fields are part of the stored format."""

    power: float
    shared: Tensor  # (channels, sensors, features, horizon), with the intercept last
    by_step: Tensor  # (channels, sensors, horizon, features)

    @classmethod
    def choose(cls, history: History, origins: Tensor) -> Choice:
        """The power and the penalty with the least absolute error on the latest origins."""
        first = int(origins[int((1 - _HELD_OUT) * len(origins))])
        held = range(first, len(history.signals.values))
        validation = spread_evenly(origins[origins >= first], max(64, 2**16 // history.sensors))
        truth, errors = history.truth(validation), {}
        for power in _POWERS if history.preprocessor.target_scale.skewed.any() else _POWERS[:1]:
            powered = _Powered(history, power)
            moments, features = powered.moments(origins, held), powered.features(validation)
            for penalty in _PENALTIES:
                found = powered.undo(
                    _solved(moments, power, penalty)._changes(features), validation
                )
                errors[Choice(power, penalty)] = float((found - truth).abs().nanmean())
        return min(errors, key=errors.__getitem__)

    @classmethod
    def fit(
        cls, history: History, origins: Tensor, choice: Choice, held_out: range = range(0)
    ) -> "Autoregression":
        """The rows that are held out are no targets."""
        powered = _Powered(history, choice.power)
        return _solved(powered.moments(origins, held_out), choice.power, choice.penalty)

    def predict(self, history: History, origins: Tensor) -> Tensor:
        powered = _Powered(history, self.power)
        batches = _batches(history, origins)
        return torch.cat([powered.undo(self._changes(powered.features(b)), b) for b in batches])

    def _changes(self, features: tuple[Tensor, Tensor]) -> Tensor:
        shared, by_step = features
        changes = shared @ self.shared + (by_step * self.by_step[:, :, None]).sum(-1)
        return changes.permute(2, 3, 0, 1)


class _Moments(NamedTuple):
    """Sums of products for each of (channels, sensors). A step's columns are its own features, and
    then its target."""

    shared: Tensor  # (shared features, shared features)
    mixed: Tensor  # (shared features, horizon x a step's columns)
    by_step: Tensor  # (horizon, a step's columns, a step's columns)
    counts: Tensor


class _Powered:
    """A history whose skewed channels are raised to a power, with the same slope at their mean."""

    def __init__(self, history: History, power: float) -> None:
        self.power, scale = power, history.preprocessor.target_scale
        self._applies = scale.skewed & (scale.center > 0) & (power != 1)
        self._mean = (scale.center * (1 + _SHIFT) / scale.unit).float().clamp(1e-6)
        self.history, ranked = history, history.preprocessor.sources.ranked
        if self._applies.any():
            values = history.signals.values.clone()
            values[:, : history.channels] = self._apply(values[:, : history.channels])
            self.history = replace(history, signals=replace(history.signals, values=values))
        self._sources = ranked if history.sensors <= _FEW_SENSORS else ranked[:, :_SOURCES]

    def _apply(self, scaled: Tensor) -> Tensor:
        ratio = (1 + scaled / self._mean).clamp(_SHIFT / 2)
        powered = (ratio**self.power - 1) / self.power if self.power else ratio.log()
        return torch.where(self._applies, powered * self._mean, scaled)

    def undo(self, changes: Tensor, origins: Tensor) -> Tensor:
        """The scaled forecasts, from their powered changes since the last value."""
        last = self.history.last_value(origins)
        if not self._applies.any():
            return last + changes

        def ratio(powered: Tensor) -> Tensor:
            powered = powered / self._mean
            return (
                (1 + self.power * powered).clamp(0) ** (1 / self.power)
                if self.power
                else powered.exp()
            )

        found = ratio(last + changes).minimum(_MOST_GROWTH * ratio(last).clamp(1))
        return torch.where(self._applies, (found - 1) * self._mean, last + changes)

    def features(self, origins: Tensor) -> tuple[Tensor, Tensor]:
        """Those that all steps share, as (channels, sensors, origins, features), and each step's
        own, with the horizon before the features."""
        shared, by_step = self.history.table(origins)
        if self.history.preprocessor.week:
            weekly = self.history.weekly_mean(origins)[..., None]
            by_step = torch.cat([by_step, weekly.where(~weekly.isnan(), by_step[..., -2:-1])], -1)
        recent = torch.stack(
            [self.history.last_value(origins - lag)[:, 0] for lag in range(_LAGS)], -1
        )
        own, stale = recent.permute(1, 2, 0, 3), self.history.stale(origins).permute(1, 2, 0)
        recent = own[:, self._sources]
        if stale.any():  # a sensor's own readings stand in for those of a source that has stopped
            recent = torch.where(stale[:, self._sources, :, None], own[:, :, None], recent)
        recent = recent.transpose(2, 3).flatten(3)
        shared = shared[..., max(0, self.history.window - _MOST_OWN_LAGS) :].permute(1, 2, 0, 3)
        shared = torch.cat([shared, recent, torch.ones_like(shared[..., :1])], -1)
        return shared, by_step.permute(2, 3, 0, 1, 4)

    def moments(self, origins: Tensor, held_out: range) -> _Moments:
        if len(held_out):
            before = origins + self.history.horizon <= held_out.start
            origins = origins[before | (origins >= held_out.stop)]
        batches = _batches(self.history, spread_evenly(origins, _MOST_ORIGINS))
        total = self._moments(batches[0])
        for some in batches[1:]:
            total = _Moments(*map(torch.add, total, self._moments(some)))
        return total

    def _moments(self, origins: Tensor) -> _Moments:
        (shared, by_step), truth = self.features(origins), self.history.truth(origins)
        # All steps share one set of samples, so a few missing targets are interpolated.
        counted = (truth.isnan().float().mean(1) <= 0.5).permute(1, 2, 0)
        changes = (without_gaps(truth) - self.history.last_value(origins)).permute(2, 3, 0, 1)
        shared = shared.mul_(counted[..., None])
        steps = torch.cat([by_step, changes[..., None]], -1).mul_(counted[..., None, None])
        pairs = [(steps * column[..., None]).sum(2) for column in steps.unbind(-1)]
        return _Moments(
            shared=(shared.mT @ shared).double(),
            mixed=(shared.mT @ steps.flatten(3)).double(),
            by_step=torch.stack(pairs, -1).double(),
            counts=counted.sum(-1),
        )


def _batches(history: History, origins: Tensor) -> list[Tensor]:
    cells = history.sensors * history.channels * (history.window + 2 * history.horizon)
    return origins.split(max(16, _BATCH_CELLS // cells))


def _solved(moments: _Moments, power: float, penalty: float) -> Autoregression:
    """The shared features are solved for once, and each step's own are then fitted to the rest."""
    weight = (penalty * moments.counts + 1)[..., None]
    penalties = weight.expand(moments.shared.shape[:-1]).clone()
    penalties[..., -1] = 1  # the intercept
    horizon, columns = moments.by_step.shape[2:4]
    mixed = moments.mixed.unflatten(-1, (horizon, columns))
    explained = solve_ridge(moments.shared, moments.mixed, penalties).reshape(mixed.shape)
    rest = moments.by_step - torch.einsum("cnfhi,cnfhj->cnhij", mixed, explained)
    by_step = solve_ridge(rest[..., :-1, :-1], rest[..., :-1, -1:], weight[..., None])[..., 0]
    shared = explained[..., -1] - (explained[..., :-1] * by_step[:, :, None]).sum(-1)
    return Autoregression(power, shared.float().contiguous(), by_step.float().contiguous())
