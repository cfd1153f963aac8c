"""The steps that `forecast` and `impute` share."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

import sortweave
from sortweave._files import write_json
from sortweave._fitting._fit import MODEL, RESULT_VERSION, check_settings
from sortweave._fitting._series._request import SeriesRequest
from sortweave._fitting._series._scores import SeriesScores
from sortweave._fitting._series._table import SeriesTable
from sortweave._wording import counted
from sortweave.data import Timeline
from sortweave.estimators import SeriesModel, write_estimator

_SET_BY_OPTIONS = (
    "graph",
    "horizon",
    "past_covariates",
    "future_covariates",
    "random_state",
    "verbose",
    "device",
)


def configure(model: SeriesModel, request: SeriesRequest, series: SeriesTable) -> None:
    check_settings(model, request.settings, _SET_BY_OPTIONS)
    model.set_params(**request.settings, random_state=request.seed)
    model._check_options()
    if request.graph:
        model.graph = series.nodes.graph(request.graph, model.neighbors)
    else:
        series.notes.append("With no --graph or --coordinates, the graph comes from the readings.")


@contextmanager
def noting(notes: list[str], say: Callable[[str], None]) -> Iterator[None]:
    """Says the notes so far. The estimators' warnings join them, each once."""

    def note(message: Any, category: type[Warning], *_: Any) -> None:
        if category is UserWarning and str(message) not in notes:
            notes.append(str(message))
            say(notes[-1])

    for each in notes:
        say(each)
    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = note  # type: ignore[assignment]
        yield


def describe(series: SeriesTable, frame: pd.DataFrame, timeline: Timeline) -> str:
    targets, sensors = frame.loc[:, series.is_target], len(series.nodes.signals)
    channels = -(-targets.shape[1] // sensors)
    text = counted(sensors, "sensor") + (f" of {channels} channels" if channels > 1 else "")
    text += f", {counted(len(frame), 'row')}"
    if timeline.clock.dated:
        first, last = timeline.times()[[0, -1]].astype(str)
        text += f" at steps of {timeline.clock}, from {first} to {last}"
    return f"{text}; {targets.isna().to_numpy().mean():.1%} of their cells are missing."


def store(
    draft: Path,
    model: SeriesModel,
    series: SeriesTable,
    scores: SeriesScores,
    result: dict[str, Any],
) -> None:
    write_estimator(model.set_params(verbose=False), draft / MODEL, series.columns.model_dump())
    result |= {
        "seed": model.random_state,
        "window": model.window_,
        "season": model.season_,
        "scores": scores.record(),
        "answer": scores.answer(),
        "notes": series.notes,
        "sortweave": sortweave.__version__,
    }
    write_json(draft / "result.json", RESULT_VERSION, result)
