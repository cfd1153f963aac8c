"""Evaluating an imputer: readings are hidden before it is fitted, and it then estimates them."""

from typing import Any

import numpy as np
from sklearn.base import clone

from sortweave._errors import UserValueError
from sortweave._notes import collected_notes
from sortweave._wording import counted
from sortweave.data import Layout, Timeline, gathered, readings_to_hide, series_summary
from sortweave.estimators import check_options, encoding_of, filled_at
from sortweave.evaluation._baselines import Baselines
from sortweave.evaluation._filling_baselines import (
    NAMES,
    FillingBaseline,
    Interpolation,
    built_in_baselines,
    users_baseline,
)
from sortweave.evaluation._filling_findings import FillingFindings
from sortweave.evaluation._graph_control import GraphControl
from sortweave.evaluation._intervals import SerialUnits
from sortweave.evaluation._job import Job, Request
from sortweave.evaluation._scores import OURS
from sortweave.evaluation._series_findings import in_time_order, own_test, without_graph
from sortweave.evaluation._series_scoring import SeriesScoring
from sortweave.graphs import Array


class FillingJob(Job):
    noun = "an imputer"
    options = ("test", "graph_control")

    def __init__(self, request: Request) -> None:
        self._request = request
        check_options(request.estimator)
        self._baselines = Baselines(request.baselines, NAMES, users_baseline)
        self._given, _ = in_time_order(request.X, "The series")
        given, seed = self._given, request.estimator.random_state
        self.summary = series_summary(given, Layout.of(given), Timeline.of(given.index))
        if request.test is None:
            hidden = readings_to_hide(given.matrix, seed)
            self._truth = np.where(hidden, given.matrix, np.nan)
            self._training = self._shown = given.with_values(np.where(hidden, np.nan, given.matrix))
        else:
            self._training = given.source
            self._shown, self._truth = _hidden_in(request.test)

    def run(self) -> FillingFindings:
        request, model = self._request, self._request.estimator
        kept = model.fit(self._training)
        if request.refit and request.test is None:
            with collected_notes(quiet=True):  # the first fit has made them
                kept = clone(model).fit(self._given.source)
        encoding = encoding_of(model)
        training, shown = (encoding.read(x, "The series") for x in (self._training, self._shown))
        truth, steps = gathered(self._truth, shown.places), shown.timeline.steps
        scored = ~np.isnan(self._truth).all(1)
        line = Interpolation(encoding).transform(shown)

        def fills(name: str, baseline: FillingBaseline) -> Array:
            found = baseline.fit(training).transform(shown)
            return self._baselines.completed(name, found, truth, line)

        quantiles = {q: each[steps] for q, each in filled_at(model, shown, steps[scored]).items()}
        estimates = {OURS: quantiles[0.5]}
        estimates |= self._baselines.predictions(built_in_baselines(encoding), fills, model.verbose)
        units = SerialUnits(f"{counted(int(scored.sum()), 'row')} with hidden readings")
        scoring, control = SeriesScoring(truth, encoding.layout.targets, units), None
        if request.graph_control:
            alone = filled_at(without_graph(model, self._training), shown, steps[scored])[0.5]
            control = GraphControl.of(scoring, estimates[OURS], alone[steps], "with no graph")
        return FillingFindings(
            estimator=kept,
            scoring=scoring,
            graph_control=control,
            estimates=estimates,
            quantiles=quantiles,
            summary=self.summary,
            cautions=self._baselines.cautions,
            whole=encoding.read(self._given.source, "The series"),
            shown=shown,
            hid_them=request.test is None,
        )


def _hidden_in(test: Any) -> tuple[Any, Array]:
    """The series to fill, and a matrix of the readings that its gaps hide."""
    shown, truth = own_test(test, "truth")
    hidden = np.where(np.isnan(shown.matrix), truth, np.nan)
    if np.isnan(hidden).all():
        raise UserValueError("The truth must have readings in the tested series' gaps; found none.")
    return shown.source, hidden
