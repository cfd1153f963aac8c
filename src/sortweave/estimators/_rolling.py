"""A fitted forecaster's forecasts from many origins of one series."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from sortweave._errors import UserValueError
from sortweave._placement import cpu_by_default
from sortweave.estimators._history import History
from sortweave.estimators._series_base import encoding_of
from sortweave.graphs import Array

if TYPE_CHECKING:
    from sortweave.estimators._forecaster import Forecast, ReceptiveGraphForecaster

_MOST_CELLS, _FEWEST_ORIGINS = 2**20, 48


class RollingForecast:
    """Forecasts and the truth are (origins, horizon, channels, sensors), in the user's units."""

    @cpu_by_default()
    def __init__(self, model: "ReceptiveGraphForecaster", series: Any) -> None:
        self._model, self.encoding = model, encoding_of(model)
        self.readings = self.encoding.read(series, "The series")
        self.history = History(self.encoding.signals(self.readings), model.window_, model.horizon)
        self.levels = model._levels
        self.ridge, self.autoregression = model._linear, model._autoregression

    @cpu_by_default()
    def origins(self, first: int) -> Tensor:
        """The steps from `first` on that can be scored. A large series has evenly spaced ones."""
        horizon, size = self.history.horizon, self.readings.timeline.size
        origins = self.history.usable(torch.arange(first, max(first, size - horizon + 1)))
        if not len(origins):
            raise UserValueError(
                f"Scoring needs {horizon} rows after the first {first:,}, with readings of sensors "
                f"that varied in training; found none among {size:,} rows. Give more rows."
            )
        cells = horizon * self.history.signals.targets[0].numel()
        stride = math.ceil(len(origins) / max(_FEWEST_ORIGINS, _MOST_CELLS // cells))
        # Otherwise some times of day would never be scored.
        while math.gcd(stride, self.encoding.season or 1) > 1:
            stride += 1
        return origins[::stride]

    @cpu_by_default()
    def forecast(self, origins: Tensor) -> "Forecast":
        return self._model._forecast(self.history, origins, self.readings.values[: origins[0]])

    @cpu_by_default()
    def networks_alone(self, origins: Tensor) -> Array:
        """The point forecasts before the blend, whose linear parts read other sensors too."""
        parts, _ = self._model._parts(self.history, origins, self._model.networks_)
        return self.encoding.in_units(parts[0], self.readings.values[: origins[0]]).numpy()

    def truth(self, origins: Tensor) -> Array:
        """The readings that followed, with NaN for the sensors that never varied in training."""
        steps = origins.numpy()[:, None] + np.arange(self.history.horizon)
        truth = self.readings.values[steps, : self.history.channels]
        return np.where(self.encoding.target_scale.varies.numpy(), truth, np.nan)
