"""Evaluating a forecaster by a backtest: it learns the earlier rows, and forecasts the rest."""

import math

import numpy as np
from sklearn.base import clone
from torch import Tensor

from sortweave._errors import UserValueError
from sortweave._notes import collected_notes, notify
from sortweave._wording import counted, option, quoted
from sortweave.data import InputSeries, Layout, Timeline, series_summary
from sortweave.estimators import (
    History,
    ReceptiveGraphForecaster,
    RollingForecast,
    check_options,
    fewest_rows,
    history_and_future,
    next_rows,
)
from sortweave.evaluation._baselines import Baselines
from sortweave.evaluation._forecast_baselines import (
    NAMES,
    ForecastBaseline,
    LastValue,
    Rows,
    built_in_baselines,
    users_baseline,
)
from sortweave.evaluation._forecast_findings import Backtest, ForecastFindings
from sortweave.evaluation._graph_control import GraphControl
from sortweave.evaluation._intervals import SerialUnits
from sortweave.evaluation._job import Job, Request
from sortweave.evaluation._scores import OURS
from sortweave.evaluation._series_findings import without_graph
from sortweave.evaluation._series_scoring import SeriesScoring
from sortweave.graphs import Array
from sortweave.training import Reporter


class ForecastJob(Job):
    noun = "a forecaster"
    options = ("split", "test_share", "graph_control")

    def __init__(self, request: Request) -> None:
        self._request, model = request, request.estimator
        if request.split not in (None, "time"):
            raise UserValueError(
                f"A forecaster is tested on the last rows; found {option('split', request.split)}. "
                "Leave it out."
            )
        check_options(model)
        self._baselines = Baselines(request.baselines, NAMES, users_baseline)
        given = InputSeries.of(request.X, "The series")
        layout = Layout.of(given, model.past_covariates, model.future_covariates)
        self._history, self._future = history_and_future(given, layout)
        if request.refit and self._future is not None and len(self._future) < model.horizon:
            raise UserValueError(
                f"The covariates that are known in advance are needed for the {model.horizon} rows "
                f"to forecast; found {counted(len(self._future), 'row')} after the last reading. "
                "Add rows with the covariates and with empty readings, or make them past ones."
            )
        given = InputSeries.of(self._history, "The series")
        timeline = Timeline.of(given.index)
        first = _first_test_step(given, timeline, model, request.test_share)
        self._first_time = timeline.times(first, first + 1)
        self._earlier = given.take(timeline.steps < first)
        self.summary = series_summary(given, layout, timeline)

    def run(self) -> ForecastFindings:
        model, ahead = self._request.estimator, None
        say = Reporter(model.verbose).say
        if self._request.refit:
            say("Fitting on all rows, for the forecast.")
            kept = clone(model).fit(self._history)
            ahead = next_rows(kept, self._history, self._future)
            say("Fitting on the earlier rows, for the backtest.")
            with collected_notes(quiet=True):  # the first fit has made them
                model.fit(self._earlier)
        else:
            kept = model.fit(self._earlier)
        rolling = RollingForecast(model, self._history)
        timeline = rolling.readings.timeline  # with opening hours, it has fewer steps than ours
        self._first = int(timeline.clock.ticks(self._first_time)[0]) - timeline.first
        origins = rolling.origins(self._first)
        _note_unscored(rolling, self._first)
        point, quantiles = rolling.forecast(origins)
        truth, readings = rolling.truth(origins), rolling.readings
        estimates = {OURS: point.numpy(), **self._baseline_forecasts(rolling, origins, truth)}
        scoring = SeriesScoring(truth, rolling.encoding.layout.targets, _units(origins, model))
        blend = {part: float(weights.mean()) for part, weights in model.blend_.items()}
        control = None
        if self._request.graph_control:
            other = RollingForecast(without_graph(model, self._earlier), self._history)
            ours, theirs = (each.networks_alone(origins) for each in (rolling, other))
            control = GraphControl.of(scoring, ours, theirs, "with no graph")
        return ForecastFindings(
            estimator=kept,
            scoring=scoring,
            graph_control=control,
            estimates=estimates,
            quantiles=dict(zip(rolling.levels, quantiles.numpy(), strict=True)),
            summary=self.summary,
            cautions=self._baselines.cautions,
            backtest=Backtest(origins.numpy(), readings, len(self._earlier), blend),
            ahead=ahead,
        )

    def _baseline_forecasts(
        self, rolling: RollingForecast, origins: Tensor, truth: Array
    ) -> dict[str, Array]:
        model, encoding = self._request.estimator, rolling.encoding
        earlier = rolling.readings._replace(values=rolling.readings.values[: self._first])
        with collected_notes(quiet=True):
            history = History(
                encoding.signals(earlier), model.window_, model.horizon, hindsight=True
            )
        training, rows = Rows(earlier, history), Rows(rolling.readings, rolling.history)
        last = LastValue().predict(rows, origins)

        def forecasts(name: str, baseline: ForecastBaseline) -> Array:
            found = baseline.fit(training).predict(rows, origins)
            return self._baselines.completed(name, found, truth, last)

        built_in = built_in_baselines(rolling, model.random_state)
        return self._baselines.predictions(built_in, forecasts, model.verbose)


def _note_unscored(rolling: RollingForecast, first: int) -> None:
    layout, learned = rolling.encoding.layout, rolling.encoding.target_scale.varies.numpy()
    tested = rolling.readings.values[first:, : len(layout.targets)]
    if late := layout.names(~learned & (np.fmax.reduce(tested) > np.fmin.reduce(tested))):
        notify(
            f"The backtest leaves {quoted(late)} unscored: nothing varies before its first origin."
        )
    if stopped := layout.names(learned & np.isnan(tested).all(0)):
        notify(
            f"The backtest leaves {quoted(stopped)} unscored: no reading follows its first origin."
        )


def _first_test_step(
    given: InputSeries, timeline: Timeline, model: ReceptiveGraphForecaster, share: float
) -> int:
    live = np.sort(timeline.steps[~np.isnan(given.matrix).all(1)])
    fewest_tested = model.horizon + 2
    if len(live) < (needed := fewest_rows(model) + fewest_tested):
        raise UserValueError(
            f"A horizon of {model.horizon} needs at least {needed} rows with readings, to train, "
            f"validate and test; found {len(live)}. Give more rows, or a shorter "
            f"{option('horizon')}."
        )
    first = math.floor(round((1 - share) * len(live), 6))
    return int(live[np.clip(first, fewest_rows(model), len(live) - fewest_tested)])


def _units(origins: Tensor, model: ReceptiveGraphForecaster) -> SerialUnits:
    stride = np.median(np.diff(origins)) if len(origins) > 1 else 1
    description = counted(len(origins), "origin")
    if model.horizon > stride:
        description += f" whose forecasts of {model.horizon} rows overlap"
    return SerialUnits(description, model.horizon / stride)
