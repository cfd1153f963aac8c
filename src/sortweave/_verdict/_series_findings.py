"""What the evaluations of a series have in common."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._errors import UserTypeError, UserValueError
from sortweave._series import EnsembleEstimator, Layout, Series, SeriesEstimator, UserTable
from sortweave._verdict._graph_control import GraphControl
from sortweave._verdict._job import Findings
from sortweave._verdict._scores import OURS, Scores
from sortweave._verdict._series_scoring import Band, SeriesScoring
from sortweave._wording import counted


def own_test(test: Any, name: str, like: Series) -> tuple[Series, Array]:
    """A user's series to test on, and the table of this name beside it, in the order of time."""
    if not isinstance(test, tuple | list) or len(test) != 2:
        raise UserTypeError(f"test must be (series, {name}); found {type(test).__name__}.")
    given = UserTable.of(test[0], "The series to test on", like.layout.column_names)
    given = given.without_codes(like.layout.codes)
    if not UserTable.of(test[1], f"The {name}").index.equals(given.index):
        raise UserValueError(
            f"The {name} must have the rows of the series to test on; found others."
        )
    series = Series.of(given, like.layout, like.timeline.clock, like.quantities)
    beside = replace(given, matrix=given.unwrap(test[1], len(given.matrix)))
    return series.in_time_order(), beside.without_codes(given.codes).matrix[series.time_order]


def rows_in_words(model: SeriesEstimator, count: int) -> str:
    clock = model.preprocessor_.clock
    lasts = clock.dated and not clock.cycle  # open rows have no one length in time
    return counted(count, "row") + (f", or {clock.span(count)}" if lasts else "")


def season_in_words(model: SeriesEstimator) -> str:
    season = rows_in_words(model, model.season_) if model.season_ else "none"
    return season if model.season is not None else f"{season}; found from the readings"


def quantities_record(model: SeriesEstimator) -> dict[str, Any]:
    limits = {name: list(ends) for name, ends in model.limits_.items()}
    return {"quantities": model.quantities_, "limits": limits}


@dataclass
class SeriesFindings(Findings):
    """Estimates are laid out as the scoring's truth is."""

    estimator: EnsembleEstimator
    scoring: SeriesScoring
    estimates: dict[str, Array]
    quantiles: dict[float, Array]
    summary: str
    cautions: list[str]
    graph_control: GraphControl | None

    def __post_init__(self) -> None:
        self.scores = Scores(self.scoring, self.estimates)
        self.band = Band.of(self.quantiles, self.scoring) if self.quantiles else None
        self.cautions += self.scores.cautions() + (self.band.cautions() if self.band else [])

    @property
    def layout(self) -> Layout:
        return self.estimator.preprocessor_.layout

    def remarks(self) -> list[str]:
        found = [str(each) for each in (self.band, self.graph_control) if each]
        return [*found, f"The season is {season_in_words(self.estimator)}."]

    def record(self) -> dict[str, Any]:
        return {
            "band": self.band and {"level": self.band.level, "coverage": self.band.coverage},
            "seed": self.estimator.random_state,
            "window": self.estimator.window_,
            "season": self.estimator.season_,
            **quantities_record(self.estimator),
            "scheme": self.estimator.scheme_,
            "graph_control": self.graph_control and self.graph_control.record(),
            "scores": self.scores.record(),
        }

    def _scored_cells(self, keys: dict[str, Any]) -> pd.DataFrame:
        """A row for each scored reading. `keys` are the first columns, which say when it was."""
        levels = {f"{OURS}_q{q:g}": each for q, each in self.quantiles.items() if q != 0.5}
        return cells_table(
            self.layout, keys, {"truth": self.scoring.truth, **self.estimates, **levels}
        )


def cells_table(layout: Layout, keys: dict[str, Any], values: dict[str, Array]) -> pd.DataFrame:
    """A row for each cell whose "truth" is not NaN. The last axes are channels and sensors."""
    scored = ~np.isnan(values["truth"])
    channels, sensors = scored.nonzero()[-2:]
    columns = {**keys, "sensor": pd.Categorical.from_codes(sensors, layout.sensors)}
    if len(layout.targets) > 1:
        columns["channel"] = pd.Categorical.from_codes(channels, layout.targets)
    return pd.DataFrame(columns | {name: each[scored] for name, each in values.items()}, copy=False)
