"""What the evaluations of a series have in common."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from sortweave._errors import UserTypeError, UserValueError
from sortweave._notes import collected_notes
from sortweave._wording import counted
from sortweave.data import InputSeries, Layout, as_times
from sortweave.estimators import (
    ReceptiveGraphForecaster,
    ReceptiveGraphImputer,
    SeriesModel,
    encoding_of,
)
from sortweave.evaluation._baselines import as_matrix
from sortweave.evaluation._graph_control import GraphControl
from sortweave.evaluation._job import Findings
from sortweave.evaluation._scores import OURS, Scores
from sortweave.evaluation._series_scoring import Band, SeriesScoring
from sortweave.graphs import Array
from sortweave.training import Reporter


def in_time_order(series: Any, what: str) -> tuple[InputSeries, Array]:
    """The sorted series, and the order of its rows."""
    given = InputSeries.of(series, what)
    order = as_times(given.index).argsort(kind="stable")
    return InputSeries.of(given.take(order), what), order


def own_test(test: Any, name: str) -> tuple[InputSeries, Array]:
    """A user's series to test on, and the table of this name beside it, in the order of time."""
    if not isinstance(test, tuple | list) or len(test) != 2:
        raise UserTypeError(f"test must be (series, {name}); found {type(test).__name__}.")
    shown, order = in_time_order(test[0], "The series to test on")
    other = InputSeries.of(test[1], f"The {name}")
    if not other.index.equals(InputSeries.of(test[0], "The series to test on").index):
        raise UserValueError(
            f"The {name} must have the rows of the series to test on; found others."
        )
    return shown, as_matrix(other.take(order), shown.source)


def rows_in_words(model: SeriesModel, count: int) -> str:
    clock = encoding_of(model).clock
    lasts = clock.dated and not clock.cycle  # open rows have no one length in time
    return counted(count, "row") + (f", or {clock.span(count)}" if lasts else "")


def season_in_words(model: SeriesModel) -> str:
    season = rows_in_words(model, model.season_) if model.season_ else "none"
    return season if model.season is not None else f"{season}; found from the readings"


def without_graph(model: SeriesModel, series: Any) -> Any:
    """The same network, fitted with each sensor on its own."""
    Reporter(model.verbose).say("Fitting the same network with no graph.")
    control = clone(model).set_params(graph=None, neighbors=1, layer="none")
    with collected_notes(quiet=True):
        return control.fit(series)


@dataclass
class SeriesFindings(Findings):
    """Estimates are laid out as the scoring's truth is."""

    estimator: ReceptiveGraphForecaster | ReceptiveGraphImputer
    scoring: SeriesScoring
    estimates: dict[str, Array]
    quantiles: dict[float, Array]
    summary: str
    cautions: list[str]
    graph_control: GraphControl | None

    def __post_init__(self) -> None:
        self.scores = Scores(self.scoring, self.estimates)
        self.band = Band.of(self.quantiles, self.scoring.truth) if self.quantiles else None
        self.cautions += self.scores.cautions() + (self.band.cautions() if self.band else [])

    @property
    def layout(self) -> Layout:
        return encoding_of(self.estimator).layout

    def remarks(self) -> list[str]:
        found = [str(each) for each in (self.band, self.graph_control) if each]
        return [*found, f"The season is {season_in_words(self.estimator)}."]

    def record(self) -> dict[str, Any]:
        return {
            "band": self.band and {"level": self.band.level, "coverage": self.band.coverage},
            "seed": self.estimator.random_state,
            "window": self.estimator.window_,
            "season": self.estimator.season_,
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
