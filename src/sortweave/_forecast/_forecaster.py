"""The forecaster."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sortweave._arrays import Array
from sortweave._checks import check_flag, check_int, check_number, check_positive
from sortweave._errors import UserValueError
from sortweave._estimator import seed_of, under_prefix, with_prefix
from sortweave._forecast._autoregression import Autoregression
from sortweave._forecast._blend import as_totals, blended, fit_weights
from sortweave._forecast._guards import Guards
from sortweave._forecast._history import History
from sortweave._forecast._inputs import check_history, rows_ahead, with_opening_hours
from sortweave._forecast._linear import LinearForecast, without_rows
from sortweave._forecast._next_rows import NextRows
from sortweave._notes import notify
from sortweave._ops import without_loading_kernels
from sortweave._placement import cpu_by_default
from sortweave._series import (
    GRAPH_ARGUMENT,
    NETWORK_ARGUMENTS,
    QUANTILES,
    QUANTITY_ARGUMENTS,
    QUANTITY_ATTRIBUTES,
    EnsembleEstimator,
    Layout,
    Series,
    SeriesNet,
    Signals,
    TrainingPlan,
    UserTable,
    WindowSplit,
    channel_units,
    fit_offsets,
    live_steps,
    spread_evenly,
    spreads_of,
)
from sortweave._wording import quoted
from sortweave.data import Split
from sortweave.graphs import Graph
from sortweave.training import EarlyStopping

_SEASONAL_PARTS = {"season earlier": History.season_earlier, "seasonal mean": History.seasonal_mean}
_USUAL_WINDOW, _LONGEST_DEFAULT_WINDOW, _SHORT_SEASON = 12, 48, 24
_PATIENT_STEPS = 100
_TRAINING_CELLS, _FEWEST_EPOCHS = 600_000, 4
_MOST_VALIDATION_CELLS = 2**19


@dataclass(eq=False, repr=False)
class ReceptiveGraphForecaster(EnsembleEstimator):
    __doc__ = f"""Forecast the next rows of a series on a graph, with quantiles.

    A few networks of receptive graph layers each hold out another stretch of the latest rows. Those
    rows decide when each stops, how the networks are blended with two linear models, the last value
    and simple seasonal forecasts, and how wide the quantiles lie.

    Args:
        {GRAPH_ARGUMENT}
        horizon: The rows to forecast.
        window: The rows that a network reads. By default from 12 to 48, as the horizon grows.
        season: The rows after which the series repeats; 0 for none. By default it is found.
        {QUANTITY_ARGUMENTS}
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
        graph_: The graph that the layers use. With a computed scheme, that of the chosen sources.
        window_, season_, scheme_: As given, or as found.
        {QUANTITY_ATTRIBUTES}
        sources_: A frame of each `sensor`'s chosen `source`s, and their `usefulness`.
        blend_: For each part of the blend by name, its weights as (horizon, channels).
        networks_: The torch modules. The names of their parts may change.
        history_: For each epoch, a dict of `member`, `epoch`, `loss` and `validation_loss`.

    Shapes:
        A series is a frame of (times, sensors) whose index holds the times, or an array of that
        or of (times, channels, sensors). A frame with channels has columns of two levels, channel
        and sensor. NaN is a missing reading, and so is every reading of an absent time.
    """

    graph: Any = None
    _: KW_ONLY
    horizon: int = 1
    window: int | None = None
    season: int | None = None
    quantities: Mapping[Any, str] | None = None
    limits: Mapping[Any, tuple[float | None, float | None]] | None = None
    quantiles: Sequence[float] | None = None
    past_covariates: Sequence[str | int] | None = None
    future_covariates: Sequence[str | int] | None = None
    members: int = 3
    blend: bool = True
    max_epochs: int = 60
    validation_fraction: float = 0.125
    neighbors: int = 9
    layer: str = "learned"
    scheme: str = "auto"
    maps: int = 32
    blocks: int = 2
    kernel_size: int = 4
    owa_features: int = 0
    dropout: float = 0.0
    learning_rate: float = 6e-3
    weight_decay: float = 0.01
    batch_size: int = 32
    device: str = "cpu"
    deterministic: bool = True
    verbose: bool = False
    random_state: Any = None
    missing: str = "auto"

    def _check_options(self) -> None:
        super()._check_options()
        check_int("horizon", self.horizon)
        check_flag("blend", self.blend)
        check_positive("validation_fraction", self.validation_fraction, 0.5)
        quantile_levels(self.quantiles)

    def _named_columns(self) -> list[str]:
        covariates = (self.past_covariates, self.future_covariates)
        names = [name for each in covariates if each is not None for name in np.atleast_1d(each)]
        return [*super()._named_columns(), *map(str, names)]

    def _series_of(self, table: Any) -> Series:
        given = self._given(table)
        layout = Layout.of(given, self.past_covariates, self.future_covariates)
        return self._with_quantities(Series.of(given, layout))

    def _prepare(self, series: Series) -> Signals:
        rows = series.rows_with_readings
        if rows < fewest_rows(self):
            raise UserValueError(
                f"A horizon of {self.horizon} needs at least {fewest_rows(self)} rows with "
                f"readings; found {rows}. Give more rows, or a shorter horizon or window."
            )
        series = with_opening_hours(series)
        return self._fit_preprocessor(series, ahead=True).signals(series)

    def _learn(self, signals: Signals) -> None:
        self.window_ = int(self.window or self._default_window(signals.series.rows_with_readings))
        history = History(signals, self.window_, int(self.horizon), hindsight=True)
        origins = history.training_origins()
        self._levels = quantile_levels(self.quantiles)
        self.history_ = []
        seed = seed_of(self.random_state)
        choice = Autoregression.choose(history, origins) if self.blend else None
        self._autoregression: Autoregression | None = None  # version 1 has none either
        self._blends_last_value = True  # which versions 1 and 2 do not
        networks, held_out = [], []
        for member, fold in enumerate(self._folds(history)):
            training, validation = _divided(history, origins, fold)
            networks.append(
                self._member(self._plan(history, training, validation, fold), seed, member)
            )
            if choice:
                self._linear: LinearForecast = LinearForecast.fit(history, training, fold)
                self._autoregression = Autoregression.fit(history, training, choice, fold)
            parts, spreads = self._parts(history, validation, networks[-1:])
            truth = without_rows(history.truth(validation), validation, fold, inside=False)
            held_out.append((parts.transpose(0, 1), spreads, truth))
        self._linear = LinearForecast.fit(history, origins)
        self._autoregression = Autoregression.fit(history, origins, choice) if choice else None
        self._guards: Guards | None = Guards.of(history)  # version 1 has none
        self._calibrate(*map(torch.cat, zip(*held_out, strict=True)))
        self.networks_ = networks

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

    def _plan(
        self, history: History, training: Tensor, validation: Tensor, fold: range
    ) -> TrainingPlan:
        def samples(origins: Tensor, training: bool) -> Split:
            x, base = history.network_inputs(origins, training)
            truth = without_rows(history.truth(origins), origins, fold, inside=training)
            return Split(x, (self.preprocessor_.target_scale.warp(truth) - base).flatten(1, 2))

        splits = {
            "train": WindowSplit(training, partial(samples, training=True)),
            "validation": WindowSplit(validation, partial(samples, training=False)),
        }
        patience = math.ceil(_PATIENT_STEPS / math.ceil(len(training) / self.batch_size))
        stopping = EarlyStopping(int(np.clip(patience, 2, 15)), min_gain=3e-4)
        epochs = self.max_epochs
        if self._first_scheme == "computed":  # it hardly overfits, and would gain a little for ever
            affordable = _TRAINING_CELLS // (len(training) * history.sensors)
            epochs = min(epochs, max(affordable, _FEWEST_EPOCHS))
        return TrainingPlan(splits, {"epochs": int(epochs)}, stopping)

    @torch.no_grad()
    def _parts(
        self, history: History, origins: Tensor, networks: Sequence[SeriesNet]
    ) -> tuple[Tensor, Tensor]:
        """The forecasts to blend, in the order of `blend_`, and the warped errors to expect."""
        points, spreads = [], []
        for some in origins.split(self.preprocessor_.batch_steps):
            x, base = history.network_inputs(some)
            outputs = self._outputs(networks, x)
            change, log_spread = outputs.unflatten(1, (2, history.horizon, -1)).unbind(1)
            points.append(self.preprocessor_.target_scale.unwarp(base + change))
            spreads.append(spreads_of(log_spread))
        others = [part(history, origins) for part in self._simple_parts().values()]
        return torch.stack([torch.cat(points), *others]), torch.cat(spreads)

    def _simple_parts(self) -> dict[str, Callable[[History, Tensor], Tensor]]:
        if not self.blend:
            return {}
        parts: dict[str, Any] = {"ridge regression": self._linear.predict}
        if self.season_:
            parts |= _SEASONAL_PARTS
        if self.preprocessor_.week:
            parts["weekly mean"] = History.weekly_mean
        if self._autoregression:
            parts["autoregression"] = self._autoregression.predict
        if self._blends_last_value:
            parts["last value"] = History.last_value
        return parts

    def _calibrate(self, parts: Tensor, spreads: Tensor, truth: Tensor) -> None:
        parts, warp = parts.transpose(0, 1), self.preprocessor_.target_scale.warp
        cells = _MOST_VALIDATION_CELLS // truth[0].numel()
        some = spread_evenly(torch.arange(len(truth)), max(cells, 32))
        quantities = self.preprocessor_.quantities
        kinds = quantities.of_signals(lambda each: each.kind)
        counters = torch.from_numpy(kinds[: truth.shape[2]] == "counter")
        totals = as_totals(parts[:, some], truth[some], counters)
        self._weights = fit_weights(*totals, quantities.channel_of_signal)
        point, spreads = self._blended(parts, spreads)
        self._offsets: Tensor = fit_offsets((warp(truth) - warp(point)) / spreads, self._levels)

    def _blended(self, parts: Tensor, spreads: Tensor) -> tuple[Tensor, Tensor]:
        """The spreads are the networks', so they grow where the blend departs from those."""
        point, warp = blended(parts, self._weights), self.preprocessor_.target_scale.warp
        return point, spreads.hypot(warp(point) - warp(parts[0]))

    @property
    def blend_(self) -> dict[str, Array]:
        return dict(zip(["network", *self._simple_parts()], self._weights.numpy(), strict=False))

    def predict(self, history: Any, future: Any = None) -> Any:
        """The `horizon` rows after the last of `history`; a frame with their times if it is one.

        `history` needs a window of rows, and serves best with a few seasons. `future` has the
        covariates that are known in advance, for the rows to forecast.
        """
        return self._tables(history, future)[0]

    def predict_quantiles(self, history: Any, future: Any = None) -> dict[float, Any]:
        """The same rows for each quantile. They never cross, and the median is `predict`'s."""
        return self._tables(history, future)[1]

    @cpu_by_default()
    def score(self, series: Any, y: None = None) -> float:
        """Minus the mean absolute error of forecasts within a series, so that higher is better.

        Its first window of rows is only read, and each later row is an origin. Give it rows that
        the model was not fitted on. Several channels each count in their standard deviations.
        """
        history = self._history(self._signals(self._read(series), hindsight=False))
        origins = history.test_origins(self.window_)
        point, _ = self._forecast(history, origins)
        truth = history.readings(origins)
        errors = np.abs(self.preprocessor_.quantities.difference(point, truth))
        return -float(np.nanmean(errors / channel_units(truth, self.preprocessor_.quantities)))

    def _history(self, signals: Signals) -> History:
        return History(signals, self.window_, horizon=self._weights.shape[1])

    def _tables(self, history: Any, future: Any) -> tuple[Any, dict[float, Any]]:
        series = self._read(history, "The history")
        known = None if future is None else UserTable.of(future, "future", series.layout.known)
        ahead = self._next_rows(series, known and known.without_codes(series.layout.codes))
        (point, quantiles), with_words = ahead.tables(), series.given.with_words
        return with_words(point), {level: with_words(each) for level, each in quantiles.items()}

    @cpu_by_default()
    @without_loading_kernels()
    def _next_rows(self, series: Series, future: UserTable | None) -> NextRows:
        horizon, size = self._weights.shape[1], series.timeline.size
        check_history(series, self.window_)
        seasonal = sum(each.mean() for part, each in self.blend_.items() if part in _SEASONAL_PARTS)
        if size < (self.season_ or 0) and seasonal > 0.2:
            notify(
                f"The history is shorter than the season of {self.season_} rows, so the forecast "
                "cannot use earlier seasons. Give a longer one for a better forecast."
            )
        history = self._history(self._signals(series, rows_ahead(series, future, horizon)))
        origin = torch.tensor([size])
        silent = self.preprocessor_.encoding.any_signal(history.stale(origin)[0].numpy())
        if self._guards and (stale := series.layout.names(silent)):
            notify(
                f"No reading of {quoted(stale)} in the last {self.window_} rows. The forecast of "
                "such a stale sensor follows its sources, with a wide band."
            )
        point, quantiles = self._forecast(history, origin)
        return NextRows(series, point[0], {level: each[0] for level, each in quantiles.items()})

    def _forecast(self, history: History, origins: Tensor) -> tuple[Array, dict[float, Array]]:
        """The point forecasts and the quantiles, in the user's units."""
        scale, guards = self.preprocessor_.target_scale, self._guards
        if guards and self.preprocessor_.believes_rises:
            complete = guards.with_stand_ins(history)
            found = self._scaled_forecast(complete, origins)
            if tamed := guards.within_reach(complete):
                calm = guards.in_range(history, origins)
                found = self._scaled_forecast(tamed, origins).where(calm, found)
        else:  # as versions 1 and 2 forecast
            found = self._scaled_forecast(history, origins)
        if guards:
            found = guards.applied(history, origins, found, torch.tensor(self._levels))
        found = torch.where(scale.varies | scale.empty, found, history.last_value(origins))
        forecasts = history.quantiles_in_units(found, origins, self._levels)
        return forecasts[0], dict(zip(self._levels, forecasts[1:], strict=True))

    def _scaled_forecast(self, history: History, origins: Tensor) -> Tensor:
        """The point forecast, and then the quantiles."""
        scale = self.preprocessor_.target_scale
        point, spreads = self._blended(*self._parts(history, origins, self.networks_))
        shifts = spreads * self._offsets[:, None, :, :, None]
        # Adding a difference keeps the median exact, and rounding from crossing it.
        moves = scale.unwarp(scale.warp(point) + shifts) - scale.unwarp(scale.warp(point))
        return torch.cat([point[None], point + moves])

    def _pack(self, tensors: dict[str, Tensor]) -> dict[str, Any]:
        tensors |= {"ridge": self._linear.weights, "blend": self._weights}
        content = super()._pack(tensors) | {"levels": self._levels}
        content["blends_last_value"] = self._blends_last_value
        if self._guards:
            tensors |= with_prefix("guards.", self._guards._asdict())
        if self._autoregression:
            parts = self._autoregression._asdict()
            content["power"] = parts.pop("power")
            tensors |= with_prefix("autoregression.", parts)
        return content

    def _unpack(self, content: dict[str, Any], tensors: dict[str, Tensor], graph: Graph) -> None:
        super()._unpack(content, tensors, graph)
        self._linear, self._weights = LinearForecast(tensors["ridge"]), tensors["blend"]
        guards, parts = under_prefix("guards.", tensors), under_prefix("autoregression.", tensors)
        self._levels, self._guards = content["levels"], Guards(**guards) if guards else None
        self._autoregression = Autoregression(content["power"], **parts) if parts else None
        self._blends_last_value = content.get("blends_last_value", False)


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


def quantile_levels(quantiles: Any) -> list[float]:
    given = QUANTILES if quantiles is None else np.atleast_1d(np.array(quantiles, object))
    levels = sorted({check_number("Each quantile", each) for each in given})
    if not levels or not all(0 < level < 1 for level in levels):
        raise UserValueError(
            f"quantiles must lie between 0 and 1, as in (0.1, 0.5, 0.9); found {quantiles!r}."
        )
    return levels
