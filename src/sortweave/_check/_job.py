"""Evaluating a detector: faults are planted in copies of the series, and it must find them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from sortweave._arrays import Array
from sortweave._check._baselines import BASELINES
from sortweave._check._detector import FEWEST_ROWS, ReceptiveGraphDetector, check_size
from sortweave._check._faults import Faults, faults_of
from sortweave._check._findings import CheckFindings
from sortweave._check._inspection import Inspection
from sortweave._check._neighbors import highest_of_signals, in_scale
from sortweave._check._planting import FAULT_SIZES, STUCK_STRETCH, PlantedFault, with_planted_faults
from sortweave._check._scoring import NO_READING, SOUND, FaultScoring
from sortweave._errors import UserValueError
from sortweave._series import Series, nothing_varies, run_lengths
from sortweave._verdict import OURS, Job, Request, UsersBaseline, own_test
from sortweave._wording import option

# A small table gets more copies, so that each kind and size of fault comes up a few times.
_ENOUGH_FAULTS, _MOST_COPIES = 192, 16
# A large one is tested on a part, in which each kind of fault still has room to last.
_TEST_CELLS, _FEWEST_TEST_ROWS = 2**17, 400


class FaultTest(NamedTuple):
    copies: list[Series]
    labels: list[Array]  # for each, as (rows, columns)
    planted: list[PlantedFault]  # by their numbers in the labels; none if the user marked them

    def on_rows(self, values: Iterable[Array]) -> Array:
        """Each copy's steps, as one copy's (rows, channels, sensors) after another's."""
        pairs = zip(values, self.copies, strict=True)
        rows = np.concatenate([each[copy.timeline.steps] for each, copy in pairs])
        return rows.reshape(len(rows), *self.copies[0].places.shape)


class CheckJob(Job):
    noun = "a detector"
    options = ("test", "test_share")
    baseline_names = tuple(BASELINES)
    usual_test_share = 0.05
    baseline_kinds = (
        "a function f(series) that returns a score for each reading, or a ReceptiveGraphDetector"
    )

    @staticmethod
    def is_baseline(model: Any) -> bool:
        return callable(model) or isinstance(model, ReceptiveGraphDetector)

    def __init__(self, estimator: Any, request: Request) -> None:
        super().__init__(estimator, request)
        self._whole, self._series = self._read(request.X)
        check_size(series := self._series)
        self.summary, self.measures = self._whole.summary(), series.measures()
        if request.test is None:
            self._untouched = _liveliest_part(series.in_time_order())
            self._test = _planted(self._untouched, self.test_share, self.seed)
        else:
            self._test = _marked(*own_test(request.test, "marks", series))
            self._untouched = self._test.copies[0]

    def _read(self, table: Any) -> tuple[Series, Series]:
        """The series to check, and the one to learn from."""
        series = self.estimator._series_of(table)
        return series, series

    def _checked(self, model: ReceptiveGraphDetector) -> tuple[Inspection, Faults]:
        found = model._inspect(self._whole)
        return found, faults_of(found)

    def run(self) -> CheckFindings:
        model, test = self.estimator, self._test
        training = test.copies[0] if test.planted else self._series.in_time_order()
        whole = len(self._untouched.matrix) == len(self._series.matrix)
        if test.planted and (self.request.refit or not whole):
            self.say("Fitting on the table, to find its faults.")
            kept = model._fit(self._series)
            self.say("Fitting on a copy with planted faults, for the test.")
            model = model._fitted_copy(training)
        else:
            kept = model._fit(training)
        inspections = list(map(model._inspect, test.copies))
        truth = test.on_rows(map(Series.on_steps, test.copies, test.labels))
        scores = {OURS: test.on_rows(each.scores for each in inspections)}
        inspection, faults = self._checked(kept)
        return CheckFindings(
            estimator=kept,
            inspection=inspection,
            faults=faults,
            scoring=FaultScoring(np.nan_to_num(truth, nan=NO_READING).astype(int)),
            fault_scores=scores | self._baseline_scores(model, training, truth),
            flags=test.on_rows(each.flags for each in inspections),
            untouched=self._untouched,
            tested=inspections[0],
            planted=test.planted,
            summary=self.summary,
            cautions=self.baselines.cautions,
        )

    def _baseline_scores(
        self, ours: ReceptiveGraphDetector, training: Series, truth: Array
    ) -> dict[str, Array]:
        copies, neighbors = self._test.copies, ours._neighbors

        def scaled(series: Series) -> Tensor:
            signals = series.quantities.encode(series.values, series.wall_times())
            return in_scale(neighbors.scale, signals)

        def scores(name: str, baseline: Any) -> Array:
            if isinstance(baseline, UsersBaseline):
                found = list(map(baseline.on_series(training, "fault_scores"), copies))
            else:
                scorer = baseline(scaled(training), neighbors.calibration)
                found = [
                    highest_of_signals(scorer(scaled(copy)).nan_to_num(), copy.quantities)
                    for copy in copies
                ]
            lowest = np.full_like(truth, -np.inf)
            return self.baselines.completed(name, self._test.on_rows(found), truth, lowest)

        return self.baselines.predictions(BASELINES, scores)


def _liveliest_part(series: Series) -> Series:
    """The successive rows, as many as the test takes, in which the most readings change."""
    rows = max(_TEST_CELLS // series.matrix.shape[1], _FEWEST_TEST_ROWS)
    if len(series.matrix) <= rows:
        return series
    earlier, later = series.matrix[:-1], series.matrix[1:]
    changes = np.append(0, ((earlier < later) | (earlier > later)).sum(1).cumsum())
    start = (changes[rows - 1 :] - changes[: 1 - rows]).argmax()
    part = series.take(np.arange(start, start + rows))
    return part if part.rows_with_readings >= FEWEST_ROWS else series


def _planted(series: Series, share: float, seed: int) -> FaultTest:
    if share > 0.3:
        raise UserValueError(
            f"A detector's {option('test_share')} is the share of readings to make faulty, at most "
            f"0.3; found {share:g}."
        )
    random, test = np.random.default_rng(seed), FaultTest([], [], [])
    # Whoever flags these is right, though they were not planted.
    stuck = (run_lengths(torch.tensor(series.matrix)) > STUCK_STRETCH * FAULT_SIZES[-1]).numpy()
    # An offset or a gain means little in rain, a state, a direction or a total.
    smooth = series.quantities.where(lambda each: not each.jumps and each.kind != "counter")
    varies = np.fmax.reduce(series.matrix) > np.fmin.reduce(series.matrix)
    suited = series.in_columns(smooth[None])[0][0] & varies
    suited |= not suited.any()
    while len(test.planted) < _ENOUGH_FAULTS and len(test.copies) < _MOST_COPIES:
        planted, faults = with_planted_faults(
            np.where(suited, series.matrix, np.nan), share, random
        )
        matrix = np.where(suited, planted, series.matrix)
        labels = np.where(stuck, np.nan, SOUND)
        for number, fault in enumerate(faults, len(test.planted)):
            labels[fault.start : fault.stop, fault.column] = number
        test.copies.append(series.with_matrix(matrix))
        test.labels.append(np.where(np.isnan(matrix), np.nan, labels))
        test.planted.extend(faults)
    if not test.planted:
        raise nothing_varies()
    return test


def _marked(series: Series, marks: Array) -> FaultTest:
    """The user's own series and marks, in which each run of marked readings is one fault."""
    marks = np.where(np.isnan(series.matrix), np.nan, marks)
    if (found := set(np.unique(marks[~np.isnan(marks)]).tolist())) != {0, 1}:
        raise UserValueError(
            "The marks must be 1 for a faulty reading and 0 for a sound one, with some of each; "
            f"found {sorted(found)[:5]}."
        )
    held = pd.DataFrame(marks).ffill().to_numpy() == 1  # a gap does not end a fault
    starts = np.diff(held, axis=0, prepend=False) & held
    numbers = starts.T.cumsum().reshape(starts.T.shape).T - 1
    return FaultTest(
        [series], [np.where(np.isnan(marks), np.nan, np.where(held, numbers, SOUND))], []
    )
