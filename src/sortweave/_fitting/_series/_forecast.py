"""`sortweave forecast`: the next rows, and a backtest that says how far to trust them."""

import math
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from sortweave._checks import check_int
from sortweave._fitting._fit import FILES, MODEL, identity
from sortweave._fitting._scores import OURS
from sortweave._fitting._series._forecast_report import Band, report
from sortweave._fitting._series._request import SeriesRequest
from sortweave._fitting._series._scores import SeriesScores
from sortweave._fitting._series._steps import configure, describe, noting, store
from sortweave._fitting._series._table import SeriesTable, read_series
from sortweave._fitting._series._writing import forecast_table
from sortweave._output import OutputFolder
from sortweave._reports import to_csv
from sortweave._wording import counted
from sortweave.data import Timeline
from sortweave.estimators import Backtest, ReceptiveGraphForecaster, backtest, fit_resumably


def forecast(
    request: SeriesRequest,
    horizon: int,
    test_fraction: float,
    out: Path,
    overwrite: bool,
    device: str,
    say: Callable[[str], None],
    progress: bool,
) -> str:
    """Returns what to print."""
    folder = OutputFolder(out, (*FILES, "forecast.csv"))
    folder.check_free(overwrite)
    series, model = _prepare(request, horizon)
    model.set_params(device=device, verbose=progress)
    history, future = history_and_future(series)
    timeline = Timeline.of(history.index)
    first = _first_test_step(history, timeline, model, test_fraction)
    summary = describe(series, history, timeline)
    if future is not None and len(future) < horizon:
        raise ValueError(
            f"--known needs its covariates for the {horizon} rows to forecast; found "
            f"{counted(len(future), 'row')} after the last reading. Add rows with the covariates "
            "and with empty readings, or use --past."
        )
    step = say if progress else lambda _: None
    with noting(series.notes, say), folder.drafting(identity(model, history, first), overwrite):
        say(summary)
        step("Fitting on all rows, for the forecast.")
        fit_resumably(model, folder.draft / "forecast.checkpoint", history)
        point, quantiles = model._predict(history, future)
        step("Fitting on the earlier rows, for the backtest.")
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # said above
            earlier = history[timeline.steps < first]
            tested = fit_resumably(clone(model), folder.draft / "backtest.checkpoint", earlier)
            step("Forecasting the later rows, and fitting the baselines.")
            test = backtest(tested, history, first)
        scores, band = _scores_of(test, model), Band.of(test)
        result = {
            "task": "forecast",
            "horizon": horizon,
            "training_rows": len(earlier),
            "test_rows": len(history) - len(earlier),
            "origins": len(test.origins),
            "band": band and {"level": band.level, "coverage": band.coverage},
        }
        store(folder.draft, model, series, scores, result)
        cautions = [*scores.cautions(), *(band.cautions() if band else [])]
        page = report(series, model, (point, quantiles), test, scores, summary, cautions)
        table = to_csv(forecast_table(series, point, quantiles))
        folder.publish({"forecast.csv": table, "report.html": page})
    lines = [scores.table().text(), "", scores.answer(), *([str(band)] if band else []), *cautions]
    files = {"Forecast": "forecast.csv", "Model": MODEL, "Report": "report.html"}
    return "\n".join([*lines, *(f"{what}: {out / name}" for what, name in files.items())])


def backtest_scores(
    request: SeriesRequest, horizon: int, test_fraction: float, device: str
) -> dict[str, float]:
    """The command's backtest alone, for a study."""
    series, model = _prepare(request, horizon)
    history, _ = history_and_future(series)
    timeline = Timeline.of(history.index)
    first = _first_test_step(history, timeline, model, test_fraction)
    model.set_params(device=device).fit(history[timeline.steps < first])
    test = backtest(model, history, first, trees=False)
    band = Band.of(test)
    return _scores_of(test, model).of(OURS) | ({"coverage": band.coverage} if band else {})


def _prepare(request: SeriesRequest, horizon: int) -> tuple[SeriesTable, ReceptiveGraphForecaster]:
    check_int("--horizon", horizon)
    series = read_series(request.table, request.columns, request.reading)
    model = ReceptiveGraphForecaster(
        horizon=horizon,
        past_covariates=series.covariates(series.columns.past),
        future_covariates=series.covariates(series.columns.known),
    )
    configure(model, request, series)
    return series, model


def history_and_future(series: SeriesTable) -> tuple[pd.DataFrame, Any]:
    """The rows up to the last reading; and, if covariates are known in advance, those after it."""
    frame = series.frame
    live = frame.loc[:, series.is_target].notna().any(axis=1).to_numpy()
    if not live.any():
        raise ValueError(f"Expected readings in {series.table.file.path}; found only missing ones.")
    later = frame.index > frame.index[live].max()
    if series.columns.known:
        return frame[~later], frame[later]
    if later.any():
        series.notes.append(
            f"The forecast starts after the last reading, and not after the "
            f"{counted(int(later.sum()), 'row')} without any that follow it."
        )
    return frame[~later], None


def _first_test_step(
    history: pd.DataFrame, timeline: Timeline, model: ReceptiveGraphForecaster, fraction: float
) -> int:
    if not 0 < fraction < 1:
        raise ValueError(f"--test-share must be between 0 and 1; found {fraction}.")
    live = np.sort(timeline.steps[history.notna().any(axis=1).to_numpy()])
    fewest_tested = model.horizon + 2
    if len(live) < (needed := model._fewest_rows + fewest_tested):
        raise ValueError(
            f"A horizon of {model.horizon} needs at least {needed} rows with readings, to train, "
            f"validate and test; found {len(live)}. Give more rows, or a shorter --horizon."
        )
    first = np.clip(
        math.floor(round((1 - fraction) * len(live), 6)),
        model._fewest_rows,
        len(live) - fewest_tested,
    )
    return int(live[first])


def _scores_of(test: Backtest, model: ReceptiveGraphForecaster) -> SeriesScores:
    stride = np.median(np.diff(test.origins)) if len(test.origins) > 1 else 1
    estimates = {OURS: test.point, **test.baselines}
    return SeriesScores(
        test.truth, estimates, model._encoding.layout.targets, model.horizon / stride
    )
