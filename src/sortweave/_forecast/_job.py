"""Evaluating a forecaster by a backtest: it learns the earlier rows, and forecasts the rest."""

import math
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from torch import Tensor

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._forecast._baselines import BASELINES, Backtest, baselines_for, users_forecasts
from sortweave._forecast._findings import ForecastFindings
from sortweave._forecast._forecaster import ReceptiveGraphForecaster, fewest_rows, quantile_levels
from sortweave._forecast._history import History
from sortweave._forecast._inputs import after_last_reading
from sortweave._forecast._output import check_quantile_headings
from sortweave._notes import notify
from sortweave._series import Layout, Series, note_wild_readings
from sortweave._tables import SeriesTable
from sortweave._time import as_times
from sortweave._verdict import (
    OURS,
    GraphControl,
    Job,
    Request,
    SerialUnits,
    SeriesScoring,
    UsersBaseline,
)
from sortweave._wording import counted, option, quoted


class ForecastJob(Job):
    noun = "a forecaster"
    options = ("split", "test_share", "graph_control")
    baseline_names = tuple(BASELINES)
    baseline_kinds = (
        "a function f(history, horizon) that returns the next rows, or a ReceptiveGraphForecaster"
    )
    files: ClassVar = {"forecast.csv": "Forecast", "backtest.csv": "The backtest's forecasts"}

    @staticmethod
    def is_baseline(model: Any) -> bool:
        return callable(model) or isinstance(model, ReceptiveGraphForecaster)

    def __init__(self, estimator: Any, request: Request) -> None:
        super().__init__(estimator, request)
        if request.split not in (None, "time"):
            raise UserValueError(
                f"A forecaster is tested on the last rows; found {option('split', request.split)}. "
                "Leave it out."
            )
        model, given = self.estimator, self.estimator._given(request.X)
        layout = Layout.of(given, model.past_covariates, model.future_covariates)
        later = after_last_reading(given, layout, as_times(given.index))
        self._future = given.take(later) if layout.known else None
        if request.refit and layout.known and later.sum() < model.horizon:
            raise UserValueError(
                f"The covariates that are known in advance are needed for the {model.horizon} rows "
                f"to forecast; found {counted(int(later.sum()), 'row')} after the last reading. "
                "Add rows with the covariates and with empty readings, or make them past ones."
            )
        self._series = series = model._with_quantities(Series.of(given.take(~later), layout))
        first = _first_test_step(series, model, self.test_share)
        self._first_time = series.timeline.times(first, first + 1)
        self._earlier = model._with_quantities(series.take(series.timeline.steps < first))
        self.summary, self.measures = series.summary(), series.measures()

    def check_files(self, table: SeriesTable) -> None:
        check_quantile_headings(table, quantile_levels(self.estimator.quantiles))

    def run(self) -> ForecastFindings:
        model, ahead = self.estimator, None
        if self.request.refit:
            self.say("Fitting on all rows, for the forecast.")
            kept = model._fit(self._series)
            ahead = kept._next_rows(self._series.on_clock(kept.preprocessor_.clock), self._future)
            self.say("Fitting on the earlier rows, for the backtest.")
            model = model._fitted_copy(self._earlier)
        else:
            kept = model._fit(self._earlier)
        history = self._history(model)
        series = history.signals.series
        if not self.request.refit:
            note_wild_readings(history.signals)
        timeline = series.timeline  # with opening hours, it has fewer steps than ours
        first = int(timeline.clock.ticks(self._first_time)[0]) - timeline.first
        origins = history.test_origins(first)
        _note_unscored(history, first)
        point, quantiles = model._forecast(history, origins)
        truth = history.readings(origins)
        scoring = SeriesScoring(
            truth, series.layout.targets, _units(origins, model), series.quantities
        )
        baselines = self._baseline_forecasts(model, history, origins, truth)
        control = None
        if self.request.graph_control:
            other = model._without_graph(self._earlier)
            ours, alone = (self._networks_alone(each, origins) for each in (model, other))
            control = GraphControl.of(scoring, ours, alone, "with no graph")
        return ForecastFindings(
            estimator=kept,
            scoring=scoring,
            graph_control=control,
            estimates={OURS: point, **baselines},
            quantiles=quantiles,
            summary=self.summary,
            cautions=self.baselines.cautions,
            series=series,
            origins=origins.numpy(),
            training_rows=len(self._earlier.matrix),
            blend={part: float(weights.mean()) for part, weights in model.blend_.items()},
            ahead=ahead,
        )

    def _history(self, model: ReceptiveGraphForecaster) -> History:
        series = self._series.on_clock(model.preprocessor_.clock)
        return model._history(model.preprocessor_.signals(series, hindsight=False))

    def _networks_alone(self, model: ReceptiveGraphForecaster, origins: Tensor) -> Array:
        """The point forecasts before the blend, whose linear parts read other sensors too."""
        history = self._history(model)
        parts, _ = model._parts(history, origins, model.networks_)
        return history.in_units(parts[0], origins)

    def _baseline_forecasts(
        self, ours: ReceptiveGraphForecaster, history: History, origins: Tensor, truth: Array
    ) -> dict[str, Array]:
        preprocessor = ours.preprocessor_
        earlier = preprocessor.signals(self._earlier.on_clock(preprocessor.clock))
        test = Backtest(ours, replace(history, signals=earlier, hindsight=True), history, origins)
        last = history.last_value(origins)
        stand_in = history.in_units(last, origins)

        def forecasts(name: str, baseline: Any) -> Array:
            if isinstance(baseline, UsersBaseline):
                found = users_forecasts(baseline, test)
            else:
                scaled = baseline(test)
                found = history.in_units(scaled.where(~scaled.isnan(), last), origins)
            return self.baselines.completed(name, found, truth, stand_in)

        return self.baselines.predictions(baselines_for(preprocessor), forecasts)


def _note_unscored(history: History, first: int) -> None:
    layout, learned = history.preprocessor.layout, history.preprocessor.varied
    tested = history.signals.series.targets[first:]
    if late := layout.names(~learned & (np.fmax.reduce(tested) > np.fmin.reduce(tested))):
        notify(
            f"The backtest leaves {quoted(late)} unscored: nothing varies before its first origin."
        )
    if stopped := layout.names(learned & np.isnan(tested).all(0)):
        notify(
            f"The backtest leaves {quoted(stopped)} unscored: no reading follows its first origin."
        )


def _first_test_step(series: Series, model: ReceptiveGraphForecaster, share: float) -> int:
    live = np.sort(series.timeline.steps[~np.isnan(series.matrix).all(1)])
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
