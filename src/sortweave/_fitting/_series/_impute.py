"""`sortweave impute`: the filled table, and a score on readings that were hidden."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from sortweave._fitting._fit import FILES, MODEL, identity
from sortweave._fitting._scores import OURS
from sortweave._fitting._series._impute_report import report
from sortweave._fitting._series._request import SeriesRequest
from sortweave._fitting._series._scores import SeriesScores
from sortweave._fitting._series._steps import configure, describe, noting, store
from sortweave._fitting._series._table import SeriesTable, read_series
from sortweave._fitting._series._writing import filled_cells, filled_table
from sortweave._output import OutputFolder
from sortweave._reports import to_csv
from sortweave._wording import counted
from sortweave.data import Timeline
from sortweave.estimators import (
    Given,
    ReceptiveGraphImputer,
    fit_resumably,
    gathered,
    like_real_gaps,
    simple_fills,
    single_cells,
)
from sortweave.graphs import Array

_FEWEST_HIDDEN = 10


def impute(
    request: SeriesRequest,
    add_rows: bool,
    out: Path,
    overwrite: bool,
    device: str,
    say: Callable[[str], None],
    progress: bool,
) -> str:
    """Returns what to print."""
    folder = OutputFolder(out, (*FILES, "filled.csv", "filled_cells.csv"))
    folder.check_free(overwrite)
    series = read_series(request.table, request.columns, request.reading)
    model = ReceptiveGraphImputer(device=device, verbose=progress)
    configure(model, request, series)
    timeline = Timeline.of(series.frame.index)
    whole = rows_to_fill(series, timeline, add_rows)
    frame, summary = whole.sort_index(), describe(series, whole, timeline)
    hidden = _to_hide(frame, request.seed, series.notes)
    with noting(series.notes, say), folder.drafting(identity(model, frame), overwrite):
        say(summary)
        fit_resumably(model, folder.draft / "network.checkpoint", frame.mask(hidden))
        scores, filled = _scores(model, frame, hidden), model.transform(whole)
        cells = filled_cells(series, filled)
        result = {"task": "impute", "filled_cells": len(cells), "hidden_cells": int(hidden.sum())}
        store(folder.draft, model, series, scores, result)
        files = {
            "filled.csv": to_csv(filled_table(series, filled), series.table.file.has_header),
            "filled_cells.csv": to_csv(cells),
            "report.html": report(series, model, frame, filled.sort_index(), scores, summary),
        }
        folder.publish(files)
    lines = [scores.table().text(), "", scores.answer(), *scores.cautions()]
    lines.append(f"Filled {counted(len(cells), 'cell')}: {out / 'filled.csv'}")
    named = {"Which cells": "filled_cells.csv", "Model": MODEL, "Report": "report.html"}
    return "\n".join([*lines, *(f"{what}: {out / name}" for what, name in named.items())])


def rows_to_fill(series: SeriesTable, timeline: Timeline, add_rows: bool) -> pd.DataFrame:
    """The table's own, and then perhaps those of absent times."""
    absent = np.setdiff1d(np.arange(timeline.size), timeline.steps)
    if add_rows and len(absent):
        times = timeline.times()[absent]
        if zone := getattr(series.frame.index, "tz", None):
            times = times.tz_convert(zone)
        return series.frame.reindex(
            series.frame.index.append(times.rename(series.frame.index.name))
        )
    if len(absent):
        series.notes.append("Times without a row stay without one. To fill them, pass --add-rows.")
    return series.frame


def _to_hide(frame: pd.DataFrame, seed: int, notes: list[str]) -> Array:
    gaps, varies = frame.isna().to_numpy(), (frame.max() > frame.min()).to_numpy()
    hidden = like_real_gaps(gaps, seed) & varies
    if hidden.sum() >= _FEWEST_HIDDEN:
        return hidden
    notes.append("The table has too few gaps to copy, so the score is on single cells.")
    return single_cells(gaps, seed) & varies


def _scores(model: ReceptiveGraphImputer, frame: pd.DataFrame, hidden: Array) -> SeriesScores:
    if not hidden.any():
        raise ValueError("Scoring needs readings to hide; found too few that vary. Give more rows.")
    shown, layout = frame.mask(hidden), model._encoding.layout
    places = layout.places(Given.of(frame, "The series"))
    fills = {OURS: model.transform(shown).to_numpy(), **simple_fills(model, shown)}
    truth = gathered(frame.where(hidden).to_numpy(), places)
    return SeriesScores(
        truth, {k: gathered(each, places) for k, each in fills.items()}, layout.targets
    )
