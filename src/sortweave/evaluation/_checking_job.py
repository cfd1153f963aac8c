"""Evaluating a detector: faults are planted in copies of the series, and it must find them."""

from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from sklearn.base import clone

from sortweave._errors import UserValueError
from sortweave._notes import collected_notes
from sortweave._wording import option
from sortweave.data import (
    FAULT_SIZES,
    STUCK_STRETCH,
    InputSeries,
    Layout,
    PlantedFault,
    Timeline,
    gathered,
    run_lengths,
    series_summary,
    with_planted_faults,
)
from sortweave.estimators import check_options, check_rows, encoding_of, inspection_of
from sortweave.evaluation._baselines import Baselines
from sortweave.evaluation._checking_baselines import (
    NAMES,
    CheckingBaseline,
    built_in_baselines,
    users_baseline,
)
from sortweave.evaluation._checking_findings import CheckingFindings
from sortweave.evaluation._checking_scoring import NO_READING, SOUND, FaultScoring
from sortweave.evaluation._job import Job, Request
from sortweave.evaluation._scores import OURS
from sortweave.evaluation._series_findings import in_time_order, own_test
from sortweave.graphs import Array
from sortweave.training import Reporter

# A small table gets more copies, so that each kind and size of fault comes up a few times.
_ENOUGH_FAULTS, _MOST_COPIES = 192, 16


class FaultTest(NamedTuple):
    series: list[Any]
    labels: list[Array]  # for each, as (rows, columns)
    planted: list[PlantedFault]  # by their numbers in the labels; none if the user marked them


class CheckingJob(Job):
    noun = "a detector"
    options = ("test", "test_share")
    usual_test_share = 0.05

    def __init__(self, request: Request) -> None:
        self._request = request
        check_options(request.estimator)
        self._baselines = Baselines(request.baselines, NAMES, users_baseline)
        self._given, _ = in_time_order(request.X, "The series")
        check_rows(self._given)
        layout, timeline = Layout.of(self._given), Timeline.of(self._given.index)
        self.summary = series_summary(self._given, layout, timeline)
        if request.test is None:
            self._test = _planted(self._given, request.test_share, request.estimator.random_state)
        else:
            self._test = _marked(request.test)

    def run(self) -> CheckingFindings:
        model, test, series = self._request.estimator, self._test, self._given.source
        training, kept = test.series[0] if test.planted else series, model
        if refits := self._request.refit and bool(test.planted):
            Reporter(model.verbose).say("Fitting on the table, to find its faults.")
            kept = clone(model).fit(series)
            Reporter(model.verbose).say("Fitting on a copy with planted faults, for the test.")
        with collected_notes(quiet=True) if refits else nullcontext():
            model.fit(training)
        inspections = [inspection_of(model, each) for each in test.series]
        copies = [each.readings for each in inspections]
        labels = np.concatenate(
            [
                np.nan_to_num(gathered(each, copy.places), nan=NO_READING).astype(int)
                for each, copy in zip(test.labels, copies, strict=True)
            ]
        )
        truth = np.where(labels == NO_READING, np.nan, labels)

        def on_rows(values: list[Array]) -> Array:
            return np.concatenate(
                [v[c.timeline.steps] for v, c in zip(values, copies, strict=True)]
            )

        def scores(name: str, baseline: CheckingBaseline) -> Array:
            baseline.fit(encoding_of(model).read(training, "The series"))
            found = on_rows([baseline.scores(copy) for copy in copies])
            return self._baselines.completed(name, found, truth, np.full_like(truth, -np.inf))

        found = {OURS: on_rows([each.scores for each in inspections])}
        found |= self._baselines.predictions(built_in_baselines(model), scores, model.verbose)
        return CheckingFindings(
            estimator=kept,
            inspection=inspection_of(kept, series),
            scoring=FaultScoring(labels),
            fault_scores=found,
            flagged=on_rows([each.faulty() for each in inspections]),
            tested=inspections[0],
            planted=test.planted,
            summary=self.summary,
            cautions=self._baselines.cautions,
        )


def _planted(given: InputSeries, share: float, seed: int) -> FaultTest:
    if share > 0.3:
        raise UserValueError(
            f"A detector's {option('test_share')} is the share of readings to make faulty, at most "
            f"0.3; found {share:g}."
        )
    random, test = np.random.default_rng(seed), FaultTest([], [], [])
    # Whoever flags these is right, though they were not planted.
    stuck = (run_lengths(torch.tensor(given.matrix)) > STUCK_STRETCH * FAULT_SIZES[-1]).numpy()
    while len(test.planted) < _ENOUGH_FAULTS and len(test.series) < _MOST_COPIES:
        matrix, faults = with_planted_faults(given.matrix, share, random)
        labels = np.where(stuck, np.nan, SOUND)
        for number, fault in enumerate(faults, len(test.planted)):
            labels[fault.start : fault.stop, fault.column] = number
        test.series.append(given.with_values(matrix))
        test.labels.append(labels + 0 * matrix)
        test.planted.extend(faults)
    if not test.planted:
        raise UserValueError(
            "Expected a sensor whose readings vary; found that all are empty or constant. Check "
            "the columns, and the value that means missing."
        )
    return test


def _marked(test: Any) -> FaultTest:
    """The user's own series and marks, in which each run of marked readings is one fault."""
    shown, marks = own_test(test, "marks")
    marked = marks + 0 * shown.matrix
    if (found := set(np.unique(marked[~np.isnan(marked)]).tolist())) != {0, 1}:
        raise UserValueError(
            "The marks must be 1 for a faulty reading and 0 for a sound one, with some of each; "
            f"found {sorted(found)[:5]}."
        )
    held = pd.DataFrame(marked).ffill().to_numpy() == 1  # a gap does not end a fault
    starts = np.diff(held, axis=0, prepend=False) & held
    numbers = starts.T.cumsum().reshape(starts.T.shape).T - 1
    return FaultTest([shown.source], [np.where(held, numbers, SOUND) + 0 * marked], [])
