"""`sortweave forecast`: the next rows, and a backtest that says how far to trust them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from sortweave._cli._inputs import next_table, with_time_note
from sortweave._cli._runner import Command, Work
from sortweave._io import Options
from sortweave._notes import collected_notes
from sortweave._reports import to_csv, to_long_csv
from sortweave._tables import (
    SeriesColumns,
    backtest_decimals,
    check_quantile_headings,
    read_series_table,
)
from sortweave.estimators import (
    QUANTILES,
    ReceptiveGraphForecaster,
)
from sortweave.evaluation import Evaluation


@dataclass
class Forecast(Command):
    files: ClassVar = {"forecast.csv": "Forecast", "backtest.csv": "The backtest's forecasts"}
    set_by_flags: ClassVar = ("horizon", "past_covariates", "future_covariates")

    columns: SeriesColumns
    reading: Options
    horizon: int
    test_share: float
    graph_control: bool

    def read(self, table: Path) -> Work:
        self._series = series = read_series_table(table, self.columns, self.reading)
        return Work(
            estimator=ReceptiveGraphForecaster(horizon=self.horizon, **series.covariate_options),
            X=series.frame,
            options={
                "test_share": self.test_share,
                "refit": True,
                "graph_control": self.graph_control,
            },
            nodes=series.nodes,
            columns=series.columns.model_dump(),
            notes=with_time_note(series),
            cautions=[],
        )

    def check(self, estimator: ReceptiveGraphForecaster) -> None:
        levels = QUANTILES if estimator.quantiles is None else np.atleast_1d(estimator.quantiles)
        check_quantile_headings(self._series, levels)

    def tables(self, evaluation: Evaluation) -> dict[str, bytes | Iterable[bytes]]:
        with collected_notes(quiet=True):  # the evaluation has made them
            ahead = next_table(evaluation.estimator, self._series, self._series.frame)
        backtest = evaluation.predictions
        return {
            "forecast.csv": to_csv(ahead),
            "backtest.csv": to_long_csv(backtest, backtest_decimals(self._series, backtest)),
        }
