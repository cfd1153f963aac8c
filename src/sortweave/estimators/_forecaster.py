"""The forecaster."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from sortweave._checks import check_flag, check_int, check_number, check_positive
from sortweave._errors import UserValueError
from sortweave._notes import notify
from sortweave._ops import without_loading_kernels
from sortweave._placement import cpu_by_default
from sortweave._tasks import pooled_errors
from sortweave._wording import quoted
from sortweave.data import InputSeries, Layout, Split, WindowSplit, scattered
from sortweave.estimators._autoregression import Autoregression
from sortweave.estimators._base import seed_of
from sortweave.estimators._blend import blended, fit_offsets, fit_weights
from sortweave.estimators._encoding import live_steps
from sortweave.estimators._ensemble import NETWORK_ARGUMENTS, QUANTILES, EnsembleEstimator, Lesson
from sortweave.estimators._forecast_input import check_history, readings_while_open, rows_ahead
from sortweave.estimators._guards import Guards
from sortweave.estimators._history import History, spread_evenly
from sortweave.estimators._ridge import LinearForecast, without_rows
from sortweave.estimators._rolling import RollingForecast
from sortweave.estimators._series_base import (
    GRAPH_ARGUMENT,
    spreads_of,
)
from sortweave.estimators._series_network import SeriesNet
from sortweave.graphs import Array
from sortweave.training import EarlyStopping

_SEASONAL_PARTS = {"season earlier": History.season_earlier, "seasonal mean": History.seasonal_mean}
_USUAL_WINDOW, _LONGEST_DEFAULT_WINDOW, _SHORT_SEASON = 12, 48, 24
_PATIENT_STEPS = 100
_TRAINING_CELLS, _FEWEST_EPOCHS = 600_000, 4
_MOST_VALIDATION_CELLS = 2**19


class Forecast(NamedTuple):
    """A forecast in the user's units."""

    point: Tensor  # (origins, horizon, channels, sensors)
    quantiles: Tensor  # with the levels as a first axis


class ReceptiveGraphForecaster(EnsembleEstimator):
    __doc__ = f"""Forecast the next rows of a series on a graph, with quantiles.

    A few networks of receptive graph layers each hold out another stretch of the latest rows. Those
    rows decide when each stops, how the networks are blended with two linear models and
    simple seasonal forecasts, and how wide the quantiles lie.

    Args:
        {GRAPH_ARGUMENT}
        horizon: The rows to forecast.
        window: The rows that a network reads. By default from 12 to 48, as the horizon grows.
        season: The rows after which the series repeats; 0 for none. By default it is found.
        quantiles: The levels for `predict_quantiles`. By default 0.1, 0.5 and 0.9.
        past_covariates: Columns, or channels, that are read and not forecast.
        future_covariates: The same, for those that are known in advance. See `predict`.
        members: The networks to average.
        blend: If false, the forecast is the networks' alone.
        max_epochs: The most that each trains. A large series takes fewer.
        validation_fraction: The rows that each holds out. It grows to a season, or twice the
            horizon, while that is at most a fifth of them.
        {NETWORK_ARGUMENTS}

    Attributes:
        graph_, window_, season_, scheme_: As given, or as found.
        sources_: A frame of each `sensor`'s chosen `source`s, and their `usefulness`.
        blend_: For each part of the blend by name, its weights as (horizon, channels).
        networks_: The torch modules. The names of their parts may change.
        history_: For each epoch, a dict of `member`, `epoch`, `loss` and `validation_loss`.

    Shapes:
        A series is a frame of (times, sensors) whose index holds the times, or an array of that
        or of (times, channels, sensors). A frame with channels has columns of two levels, channel
        and sensor. NaN is a missing reading, and so is every reading of an absent time.
    """

    _linear: LinearForecast
    # A model of version 1 has neither.
    _autoregression: Autoregression | None = None
    _guards: Guards | None = None

    def __init__(
        self,
        graph: Any = None,
        *,
        horizon: int = 1,
        window: int | None = None,
        season: int | None = None,
        quantiles: Sequence[float] | None = None,
        past_covariates: Sequence[str | int] | None = None,
        future_covariates: Sequence[str | int] | None = None,
        members: int = 3,
        blend: bool = True,
        max_epochs: int = 60,
        validation_fraction: float = 0.125,
        neighbors: int = 9,
        layer: str = "learned",
        scheme: str = "auto",
        maps: int = 32,
        blocks: int = 2,
        kernel_size: int = 4,
        owa_features: int = 0,
        dropout: float = 0.0,
        learning_rate: float = 6e-3,
        weight_decay: float = 0.01,
        batch_size: int = 32,
        device: str = "cpu",
        deterministic: bool = True,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.graph = graph
        self.horizon = horizon
        self.window = window
        self.season = season
        self.quantiles = quantiles
        self.past_covariates = past_covariates
        self.future_covariates = future_covariates
        self.members = members
        self.blend = blend
        self.max_epochs = max_epochs
        self.validation_fraction = validation_fraction
        self.neighbors = neighbors
        self.layer = layer
        self.scheme = scheme
        self.maps = maps
        self.blocks = blocks
        self.kernel_size = kernel_size
        self.owa_features = owa_features
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.device = device
        self.deterministic = deterministic
        self.verbose = verbose
        self.random_state = random_state

    def _check_options(self, for_trials: bool = False) -> None:
        super()._check_options()
        check_int("horizon", self.horizon)
        check_flag("blend", self.blend)
        check_positive("validation_fraction", self.validation_fraction, 0.5)
        _levels(self.quantiles)

    @cpu_by_default()
    def fit(self, series: Any, y: None = None) -> Self:
        """Learn from all the rows of a series. `y` is not used."""
        self._check_options()
        given = InputSeries.of(series, "The series")
        layout = Layout.of(given, self.past_covariates, self.future_covariates)
        rows = given.rows_with_readings
        if rows < fewest_rows(self):
            raise UserValueError(
                f"A horizon of {self.horizon} needs at least {fewest_rows(self)} rows with "
                f"readings; found {rows}. Give more rows, or a shorter horizon or window."
            )
        self.__dict__.pop("networks_", None)  # a fit that fails must not leave half of each
        readings = readings_while_open(given, layout)
        signals = self._encode(readings, layout, ahead=True).signals(readings)
        self.window_ = int(self.window or self._default_window(rows))
        history = History(signals, self.window_, int(self.horizon), hindsight=True)
        origins = history.training_origins()
        self._levels, self.history_, seed = _levels(self.quantiles), [], seed_of(self.random_state)
        choice = Autoregression.choose(history, origins) if self.blend else None
        networks, held_out = [], []
        for member, fold in enumerate(self._folds(history)):
            training, validation = _divided(history, origins, fold)
            networks.append(
                self._member(self._lesson(history, training, validation, fold), seed, member)
            )
            if choice:
                self._linear = LinearForecast.fit(history, training, fold)
                self._autoregression = Autoregression.fit(history, training, choice, fold)
            parts, spreads = self._parts(history, validation, networks[-1:])
            truth = without_rows(history.truth(validation), validation, fold, inside=False)
            held_out.append((parts.transpose(0, 1), spreads, truth))
        self._linear = LinearForecast.fit(history, origins)
        self._autoregression = Autoregression.fit(history, origins, choice) if choice else None
        self._guards = Guards.of(history)
        self._calibrate(*map(torch.cat, zip(*held_out, strict=True)))
        self.networks_ = networks
        return self

    def _default_window(self, rows: int) -> int:
        season = self.season_ if self.season_ and self.season_ <= _SHORT_SEASON else 0
        wanted = min(max(_USUAL_WINDOW, self.horizon, season), _LONGEST_DEFAULT_WINDOW)
        return min(wanted, max(4, (rows - 2 * (self.horizon + 2)) // 3))

    def _folds(self, history: History) -> list[range]:
        """The latest stretches, side by side; in a short series they overlap."""
        live = live_steps(history.signals.targets).tolist()
        rows = len(live)
        wanted = min(max(self.season_ or 0, 2 * history.horizon), rows // 5)
        size = min(max(round(self.validation_fraction * rows), wanted, history.horizon + 2), rows)
        earliest = min(
            max(rows - self.members * size, history.window + history.horizon), rows - size
        )
        starts = np.linspace(rows - size, earliest, self.members).astype(int)
        return [range(live[start], live[start + size - 1] + 1) for start in starts]

    def _lesson(
        self, history: History, training: Tensor, validation: Tensor, fold: range
    ) -> Lesson:
        def samples(origins: Tensor, training: bool) -> Split:
            x, base = history.network_inputs(origins, training)
            truth = without_rows(history.truth(origins), origins, fold, inside=training)
            return Split(x, (self._encoding.target_scale.warp(truth) - base).flatten(1, 2))

        splits = {
            "train": WindowSplit(training, partial(samples, training=True)),
            "validation": WindowSplit(validation, partial(samples, training=False)),
        }
        patience = math.ceil(_PATIENT_STEPS / math.ceil(len(training) / self.batch_size))
        stopping, epochs = (
            EarlyStopping(int(np.clip(patience, 2, 15)), min_gain=3e-4),
            self.max_epochs,
        )
        if self._first_scheme == "computed":  # it hardly overfits, and would gain a little for ever
            affordable = _TRAINING_CELLS // (len(training) * history.sensors)
            epochs = min(epochs, max(affordable, _FEWEST_EPOCHS))
        return Lesson(splits, {"epochs": int(epochs)}, stopping)

    @torch.no_grad()
    def _parts(
        self, history: History, origins: Tensor, networks: Sequence[SeriesNet]
    ) -> tuple[Tensor, Tensor]:
        """The forecasts to blend, in the order of `blend_`, and the warped errors to expect."""
        points, spreads = [], []
        for some in origins.split(self._encoding.batch_steps):
            x, base = history.network_inputs(some)
            outputs = self._outputs(networks, x)
            change, log_spread = outputs.unflatten(1, (2, history.horizon, -1)).unbind(1)
            points.append(self._encoding.target_scale.unwarp(base + change))
            spreads.append(spreads_of(log_spread))
        others = [part(history, origins) for part in self._simple_parts().values()]
        return torch.stack([torch.cat(points), *others]), torch.cat(spreads)

    def _simple_parts(self) -> dict[str, Callable[[History, Tensor], Tensor]]:
        if not self.blend:
            return {}
        parts: dict[str, Any] = {"ridge regression": self._linear.predict}
        if self.season_:
            parts |= _SEASONAL_PARTS
        if self._encoding.week:
            parts["weekly mean"] = History.weekly_mean
        if self._autoregression:
            parts["autoregression"] = self._autoregression.predict
        return parts

    def _calibrate(self, parts: Tensor, spreads: Tensor, truth: Tensor) -> None:
        parts, warp = parts.transpose(0, 1), self._encoding.target_scale.warp
        cells = _MOST_VALIDATION_CELLS // truth[0].numel()
        some = spread_evenly(torch.arange(len(truth)), max(cells, 32))
        self._weights = fit_weights(parts[:, some], truth[some])
        point, spreads = self._blended(parts, spreads)
        self._offsets = fit_offsets((warp(truth) - warp(point)) / spreads, self._levels)

    def _blended(self, parts: Tensor, spreads: Tensor) -> tuple[Tensor, Tensor]:
        """The spreads are the networks', so they grow where the blend departs from those."""
        point, warp = blended(parts, self._weights), self._encoding.target_scale.warp
        return point, spreads.hypot(warp(point) - warp(parts[0]))

    @property
    def blend_(self) -> dict[str, Array]:
        return dict(zip(["network", *self._simple_parts()], self._weights.numpy(), strict=False))

    def predict(self, history: Any, future: Any = None) -> Any:
        """The `horizon` rows after the last of `history`; a frame with their times if it is one.

        `history` needs a window of rows, and serves best with a few seasons. `future` has the
        covariates that are known in advance, for the rows to forecast.
        """
        return self._predict(history, future)[0]

    def predict_quantiles(self, history: Any, future: Any = None) -> dict[float, Any]:
        """The same rows for each quantile. They never cross, and the median is `predict`'s."""
        return self._predict(history, future)[1]

    def score(self, series: Any, y: None = None) -> float:
        """Minus the mean absolute error of forecasts within a series, so that higher is better.

        Its first window of rows is only read, and each later row is an origin. Give it rows that
        the model was not fitted on. Several channels each count in their standard deviations.
        """
        rolling = RollingForecast(self, series)
        origins = rolling.origins(self.window_)
        point = rolling.forecast(origins).point.numpy()
        return -float(np.nanmean(pooled_errors(point, rolling.truth(origins))))

    @cpu_by_default()
    @without_loading_kernels()
    def _predict(self, series: Any, future: Any) -> tuple[Any, dict[float, Any]]:
        readings = self._read(series, "The history")
        horizon, size = self._weights.shape[1], readings.timeline.size
        layout = self._encoding.layout
        check_history(readings, layout, self.window_)
        seasonal = sum(each.mean() for part, each in self.blend_.items() if part in _SEASONAL_PARTS)
        if size < (self.season_ or 0) and seasonal > 0.2:
            notify(
                f"The history is shorter than the season of {self.season_} rows, so the forecast "
                "does without earlier seasons. Give a longer one for a better forecast."
            )
        signals = self._encoding.signals(readings, rows_ahead(readings, layout, future, horizon))
        history = History(signals, self.window_, horizon)
        origin = torch.tensor([size])
        if self._guards and (stale := layout.names(history.stale(origin)[0].numpy())):
            notify(
                f"No reading of {quoted(stale)} in the last {self.window_} rows. The forecast of "
                "such a stale sensor follows its sources, with a wide band."
            )
        point, quantiles = self._forecast(history, origin, readings.values)
        times = readings.timeline.times(size, size + horizon)

        def shaped(values: Tensor) -> Any:
            return readings.given.with_rows(*scattered(values[0].numpy(), readings.places), times)

        return shaped(point), dict(zip(self._levels, map(shaped, quantiles), strict=True))

    def _forecast(self, history: History, origins: Tensor, earlier: Array) -> Forecast:
        """`earlier` has the rows before the first origin."""
        scale = self._encoding.target_scale
        point, spreads = self._blended(*self._parts(history, origins, self.networks_))
        shifts = spreads * self._offsets[:, None, :, :, None]
        # Adding a difference keeps the median exact, and rounding from crossing it.
        moves = scale.unwarp(scale.warp(point) + shifts) - scale.unwarp(scale.warp(point))
        found = torch.cat([point[None], point + moves])
        if self._guards:
            found = self._guards.applied(history, origins, found, torch.tensor(self._levels))
        found = torch.where(scale.varies | scale.empty, found, history.last_value(origins))
        found = self._encoding.in_units(found, earlier)
        return Forecast(found[0], found[1:])


def _divided(history: History, origins: Tensor, fold: range) -> tuple[Tensor, Tensor]:
    """The origins to train on, and enough of those in the fold to validate on."""
    inside = (origins >= fold.start) & (origins < fold.stop)
    enough = _MOST_VALIDATION_CELLS // (history.horizon * history.signals.targets[0].numel())
    training, validation = origins[~inside], spread_evenly(origins[inside], max(enough, 32))
    if not len(training) or not len(validation):
        raise UserValueError(
            f"Expected readings that follow others within the window of {history.window} rows; "
            "found too few. Resample the series to longer steps, or widen the window."
        )
    return training, validation


def fewest_rows(model: ReceptiveGraphForecaster) -> int:
    """A window, and then a horizon to train on and one to validate, with a little to spare."""
    return (model.window or 4) + 2 * (model.horizon + 2)


def next_rows(
    model: ReceptiveGraphForecaster, history: Any, future: Any
) -> tuple[Any, dict[float, Any]]:
    """What `predict` and `predict_quantiles` give, from one pass."""
    return model._predict(history, future)


def _levels(quantiles: Any) -> list[float]:
    given = QUANTILES if quantiles is None else np.atleast_1d(quantiles).tolist()
    levels = sorted({check_number("Each quantile", each) for each in given})
    if not levels or not all(0 < level < 1 for level in levels):
        raise UserValueError(
            f"quantiles must lie between 0 and 1, as in (0.1, 0.5, 0.9); found {quantiles!r}."
        )
    return levels
