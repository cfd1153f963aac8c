"""What `sortweave check`, `update` and `impute` do with a folder, from Python."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
from sklearn.base import clone

from sortweave._check import ReceptiveGraphDetector, without_failures
from sortweave._daily import (
    Changes,
    FolderJob,
    NewRows,
    long_readings,
    read_checked,
    update_folder,
)
from sortweave._errors import UserTypeError
from sortweave._impute import ReceptiveGraphImputer, filled_frames
from sortweave._io import FrameFile, Options, TableFile
from sortweave._notes import collected_notes
from sortweave._placement import cpu_by_default
from sortweave._tables import (
    FINDS_NO_CODES,
    SeriesColumns,
    as_pandas,
    read_series_table,
    reading_of,
    table_files,
)
from sortweave._verdict import Request
from sortweave._wording import kind_of
from sortweave.evaluation import Evaluation, Publisher

Place = str | os.PathLike[str]
Tables: TypeAlias = Place | Sequence[Place] | pd.DataFrame


def check(
    table: Tables,
    folder: Place,
    *,
    detector: ReceptiveGraphDetector | None = None,
    marks: Tables | None = None,
    overwrite: bool = False,
    **reading: Any,
) -> Evaluation:
    """Check a table into a folder, as `sortweave check` does.

    Args:
        table: A file, a folder or a list of them; or a data frame, wide or long.
        folder: Where the tables, the report and the model go.
        detector: One with your own settings. It is copied, and stays as it is.
        marks: A file of marks, a list of them, or a data frame with their columns.
        overwrite: Replace an earlier result, unless it has rows or marks that these lack.
        **reading: How to read the table, as for `data.read_series`.
    """
    detector = ReceptiveGraphDetector() if detector is None else detector
    if not isinstance(detector, ReceptiveGraphDetector):
        raise UserTypeError(
            f"detector must be a ReceptiveGraphDetector; found {kind_of(detector)}."
        )
    source, mark_files = _series_source(table), _mark_sources(marks)
    # Resampling must know what the columns measure, and whether -9999 is a reading.
    own = {name: each for name in ("quantities", "limits") if (each := getattr(detector, name))}
    own |= {"missing": FINDS_NO_CODES} if detector.missing == FINDS_NO_CODES else {}
    columns, options = reading_of(own | _zone_of(table) | reading)
    if FINDS_NO_CODES in columns.missing:
        detector = clone(detector).set_params(missing=FINDS_NO_CODES)
    paths = [] if isinstance(source, TableFile) else source
    inputs = [*paths, *table_files(paths), *(each for each in mark_files if isinstance(each, Path))]
    publisher = Publisher(FolderJob, Path(folder).expanduser(), paths, inputs, overwrite)
    publisher.check_free()
    with collected_notes() as notes, cpu_by_default():
        found = read_series_table(source, columns, options, screen=without_failures)
        request = Request(X=found.frame, refit=True)
        job = FolderJob(detector, request, table=found, options=options, marks=mark_files)
    return publisher.publish(job, found, {"refit": True}, list(notes))


def update(
    folder: Place,
    table: Tables | None = None,
    *,
    marks: Tables | None = None,
    refit: bool = False,
    replace: bool = False,
    allow_gap: bool = False,
    **reading: Any,
) -> Changes:
    """Check new rows, and add them and any marks to a checked folder, as `sortweave update` does.

    Args:
        folder: One that `check` wrote.
        table: The new rows, laid out as the first table was. They may overlap the stored ones.
        marks: A file of marks, a list of them, or a data frame with their columns.
        refit: Fit the model again, and grade all the rows anew. Marks and the faults' ids stay.
        replace: Let a new value take the place of a stored one that differs.
        allow_gap: Take rows that lie far from the stored ones, as after a long outage.
        **reading: How these rows differ from the first table, as for `data.read_series`.
    """
    columns, options = reading_of(reading)
    names = {"values": "value", "ignored": "ignore"}
    given = columns.model_dump(exclude_defaults=True)
    flags = {names.get(key, key): each for key, each in given.items()}
    rows = (
        None
        if table is None
        else NewRows(_series_source(table), flags, options, replace, allow_gap)
    )
    with collected_notes():
        return update_folder(Path(folder).expanduser(), rows, _mark_sources(marks), refit=refit)


def readings(folder: Place, imputer: ReceptiveGraphImputer | None = None) -> pd.DataFrame:
    """Fill what is missing or failed in a checked folder, and return one long table.

    It has the columns of the `readings.parquet` that `sortweave impute FOLDER` writes: `time`,
    `sensor`, `channel`, the `raw` reading, the final `value`, its `flag`, whether it was `filled`,
    and a fill's 80% band from `lower` to `upper`.

    Args:
        folder: One that `check` wrote.
        imputer: One with your own settings. A copy of it is fitted.
    """
    table, graded = read_checked(Path(folder).expanduser(), SeriesColumns(), Options())
    model = clone(ReceptiveGraphImputer(random_state=0) if imputer is None else imputer)
    model.fit(table.frame)
    with cpu_by_default():
        filled = filled_frames(model, model._signals(model._read(table.frame)))
    return pd.concat(long_readings(table.frame, graded, filled), ignore_index=True)


def _paths(given: Place | Sequence[Place]) -> list[Path]:
    places = [given] if isinstance(given, str | os.PathLike) else given
    if not isinstance(places, Sequence) or not all(
        isinstance(p, str | os.PathLike) for p in places
    ):
        raise UserTypeError(
            f"Expected a path, a list of paths or a data frame; found {kind_of(given)}."
        )
    return [Path(each).expanduser() for each in places]


def _series_source(table: Tables) -> list[Path] | TableFile:
    """A frame with channels becomes a long table."""
    if not isinstance(frame := as_pandas(table), pd.DataFrame):
        return _paths(table)
    if isinstance(frame.index, pd.DatetimeIndex) and frame.index.name is None:
        frame = frame.rename_axis("time")
    if frame.columns.nlevels == 2:
        frame = frame.rename_axis(columns=[None, "sensor"]).stack("sensor", future_stack=True)
    return FrameFile(frame)


def _zone_of(table: Tables) -> dict[str, str]:
    """A frame's zone by its name, which its cells' offsets from UTC would not tell."""
    zone = getattr(getattr(table, "index", None), "tz", None)
    return {"timezone": str(zone)} if "/" in str(zone) else {}


def _mark_sources(marks: Tables | None) -> Sequence[Path | TableFile]:
    if isinstance(marks, pd.DataFrame):
        # A time at midnight is no whole day, though it is written as a date.
        times = marks.select_dtypes(["datetime", "datetimetz"])
        return [FrameFile(marks.assign(**{name: times[name].map(str) for name in times}))]
    return [] if marks is None else _paths(marks)
