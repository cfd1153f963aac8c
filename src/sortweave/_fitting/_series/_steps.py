"""The steps that `forecast` and `impute` share."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

import sortweave
from sortweave._checks import check_choice
from sortweave._files import write_json
from sortweave._fitting._fit import MODEL
from sortweave._fitting._series._request import SeriesRequest
from sortweave._fitting._series._scores import SeriesScores
from sortweave._fitting._series._table import SeriesTable
from sortweave._wording import counted
from sortweave.checkpoints import digest
from sortweave.data import Timeline
from sortweave.estimators import SeriesModel, write_estimator
from sortweave.training import FunctionCode

_VERSION = 1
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
    for key in request.settings:
        check_choice(
            "Each key of --set", key, [k for k in model.get_params() if k not in _SET_BY_OPTIONS]
        )
    model.set_params(**request.settings, random_state=request.seed)
    model._check_options()
    if request.graph:
        model.graph = series.nodes.graph(request.graph, model.neighbors)
    else:
        series.notes.append("With no --graph or --coordinates, the graph comes from the readings.")


def identity(frame: pd.DataFrame, model: SeriesModel, *more: Any) -> str:
    """Of all that decides what is trained, so that only the same command resumes a draft."""
    settings = model.get_params() | {"verbose": None, "device": None}
    rows = pd.util.hash_pandas_object(frame).to_numpy()
    return digest({}, FunctionCode([rows, list(frame.columns), settings, *more]).text)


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
    write_json(draft / "result.json", _VERSION, result)
