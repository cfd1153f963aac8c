"""Evaluating an imputer: readings are hidden before it is fitted, and it then estimates them."""

from typing import Any, ClassVar

import numpy as np

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._impute._baselines import BASELINES, interpolation
from sortweave._impute._findings import ImputeFindings
from sortweave._impute._hiding import readings_to_hide
from sortweave._impute._imputer import ReceptiveGraphImputer
from sortweave._series import gathered
from sortweave._verdict import (
    OURS,
    GraphControl,
    Job,
    Request,
    SerialUnits,
    SeriesScoring,
    UsersBaseline,
    own_test,
)
from sortweave._wording import counted


class ImputeJob(Job):
    noun = "an imputer"
    options = ("test", "graph_control")
    baseline_names = tuple(BASELINES)
    baseline_kinds = (
        "a transformer such as KNNImputer(), or a function f(series) that returns the filled series"
    )
    files: ClassVar = {"filled.csv": "Filled table", "filled_cells.csv": "Which cells"}

    @staticmethod
    def is_baseline(model: Any) -> bool:
        return callable(model) or (hasattr(model, "fit") and hasattr(model, "transform"))

    def __init__(self, estimator: Any, request: Request) -> None:
        super().__init__(estimator, request)
        self._series = self.estimator._series_of(request.X)
        self.summary, series = self._series.summary(), self._series.in_time_order()
        self.measures = series.measures()
        if request.test is None:
            hidden = readings_to_hide(series.matrix, self.seed)
            truth = series.matrix
            self._training = self._shown = series.with_matrix(np.where(hidden, np.nan, truth))
        else:
            self._training, (self._shown, truth) = series, own_test(request.test, "truth", series)
            if not (hidden := np.isnan(self._shown.matrix) & ~np.isnan(truth)).any():
                raise UserValueError(
                    "The truth must have readings in the tested series' gaps; found none."
                )
        self._truth = np.where(hidden, truth, np.nan)

    def run(self) -> ImputeFindings:
        request, shown = self.request, self._shown
        kept = model = self.estimator._fit(self._training)
        if request.refit and request.test is None:
            kept = model._fitted_copy(self._series)
        truth, steps = gathered(self._truth, shown.places), shown.timeline.steps
        scored = steps[~np.isnan(self._truth).all(1)]
        filled = model._filled(model._signals(shown), scored)
        quantiles = {level: each[steps] for level, each in filled.items()}
        estimates = {OURS: quantiles[0.5], **self._baseline_fills(model, truth)}
        units = SerialUnits(f"{counted(len(scored), 'row')} with hidden readings")
        scoring, control = SeriesScoring(truth, shown.layout.targets, units, shown.quantities), None
        if request.graph_control:
            other = model._without_graph(self._training)
            alone = other._filled(other.preprocessor_.signals(shown), scored)[0.5]
            control = GraphControl.of(scoring, estimates[OURS], alone[steps], "with no graph")
        return ImputeFindings(
            estimator=kept,
            scoring=scoring,
            graph_control=control,
            estimates=estimates,
            quantiles=quantiles,
            summary=self.summary,
            cautions=self.baselines.cautions,
            whole=self._series,
            shown=shown,
            hid_them=request.test is None,
        )

    def _baseline_fills(self, ours: ReceptiveGraphImputer, truth: Array) -> dict[str, Array]:
        shown, preprocessor = self._shown, ours.preprocessor_
        times, quantities = shown.wall_times(), preprocessor.quantities
        encoded = quantities.encode(shown.values, times)
        scaled = preprocessor.scale.apply(encoded)

        def filled(baseline: Any) -> Array:
            if isinstance(baseline, UsersBaseline):
                values = baseline.on_series(self._training, "transform")(shown)
            else:
                signals = preprocessor.unscaled(baseline(scaled, preprocessor), encoded).numpy()
                values = quantities.filled(signals[None], np.array([0.5]), shown.values, times)[0]
            return values[shown.timeline.steps]

        line = filled(interpolation)
        return self.baselines.predictions(
            BASELINES,
            lambda name, baseline: self.baselines.completed(name, filled(baseline), truth, line),
        )
