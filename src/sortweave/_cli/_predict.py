"""`sortweave predict`: a stored model's job writes its table for new rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sortweave._check import ReceptiveGraphDetector, faults_csv, without_failures
from sortweave._cli._flags import NewTableFlags
from sortweave._cli._options import say
from sortweave._errors import UserValueError
from sortweave._forecast import ReceptiveGraphForecaster, forecast_csv
from sortweave._impute import ReceptiveGraphImputer, filled_csv
from sortweave._io import Options
from sortweave._names import match_nodes
from sortweave._notes import notify
from sortweave._ownership import MODEL
from sortweave._quantities import pack_quantity
from sortweave._series import Layout, Preprocessor, Series, SeriesEstimator, UserTable, nodes_of
from sortweave._supervised import predictions_csv
from sortweave._tables import Fitted, Screen, SeriesColumns, SeriesTable, read_series_table
from sortweave._wording import quoted
from sortweave.estimators import read_estimator

_SERIES_WRITERS: dict[type, Callable[..., bytes]] = {
    ReceptiveGraphDetector: faults_csv,
    ReceptiveGraphImputer: filled_csv,
    ReceptiveGraphForecaster: forecast_csv,
}


def predict(
    model: Path,
    tables: Sequence[Path],
    *,
    reading: Options,
    kept: Sequence[str],
    probabilities: bool,
    escape: bool,
    strict: bool,
    start: int | None,
    changes: NewTableFlags,
) -> Iterable[bytes]:
    """The pieces of one CSV text."""
    estimator, stored = read_estimator(model / MODEL if model.is_dir() else model)
    given = {key: value for key, value in vars(changes).items() if value}
    if not isinstance(estimator, SeriesEstimator):
        for_series = [key for key in ("timezone", "sensor", "value", "ignore") if key in given]
        if flags := for_series + ["start"] * (start is not None):
            raise UserValueError(
                f"--{flags[0]} is for a model of a series; found another. Leave it out."
            )
        if len(tables) > 1:
            raise UserValueError(
                f"This model takes one table; found {len(tables)}. Give each in turn."
            )
        return predictions_csv(
            estimator,
            stored,
            tables[0],
            reading=reading,
            kept=kept,
            marks=given.pop("missing", ()),
            probabilities=probabilities,
            escape=escape,
            strict=strict,
            timing=given,
        )
    if kept or probabilities:
        raise UserValueError(
            "--keep and --probabilities are for a model of `sortweave fit`; found one of a series. "
            "Leave them out."
        )
    fitted = estimator.preprocessor_
    columns = SeriesColumns.model_validate(stored) if stored else _columns_of(fitted)
    screen = without_failures if isinstance(estimator, ReceptiveGraphDetector) else None
    found = _read_like(fitted, tables, columns, given, reading=reading, start=start, screen=screen)
    own = _fitted_columns(found, fitted.layout)
    series = Series.of(own, fitted.layout, fitted.clock, fitted.quantities)
    say(series.summary())
    return [_SERIES_WRITERS[type(estimator)](estimator, series, found, escape)]


def _read_like(
    fitted: Preprocessor,
    paths: Sequence[Path],
    columns: SeriesColumns,
    flags: dict[str, Any],
    *,
    reading: Options,
    start: int | None,
    screen: Screen | None,
) -> SeriesTable:
    layout, clock = fitted.layout, fitted.clock
    known = Fitted.of(layout.keys if layout.named else [], clock)
    if flags.get("resample", columns.resample) != columns.resample:
        known = replace(known, steps=None)
    if not columns.resample:  # a new file may be resampled though the fitted one was not
        columns = columns.model_copy(update={"resampled_as": _resampled_as(fitted)})
    table = read_series_table(
        paths, columns.changed_by(flags), reading, fitted=known, notes_times=True, screen=screen
    )
    if start is None:
        return table
    if table.times:
        raise UserValueError(f"--start is for a table without times; found {quoted(table.times)}.")
    return replace(table, frame=table.frame.set_axis(table.frame.index + start))


def _zone(fitted: Preprocessor) -> str | None:
    return zone if isinstance(zone := fitted.clock.zone, str) else None


def _columns_of(fitted: Preprocessor) -> SeriesColumns:
    """How to read a table for a model that was fitted in Python."""
    layout = fitted.layout
    own = {channel for channel, sensor in layout.keys if channel and sensor}
    return SeriesColumns(
        timezone=_zone(fitted),
        channels=[each for each in layout.channels if each in own and layout.named],
        past=layout.past,
        known=layout.known,
        codes=layout.codes,
    )


def _resampled_as(fitted: Preprocessor) -> dict[str, dict[str, Any]]:
    quantities = fitted.layout.by_column(fitted.quantities)
    return {name: pack_quantity(each) for name, each in quantities.items() if each.kind != "level"}


def _fitted_columns(table: SeriesTable, layout: Layout) -> UserTable:
    given = UserTable.of(table.frame, "The table")
    match = match_nodes(
        nodes_of("the model's sensors", layout.keys, layout.named),
        nodes_of(f"those of {table.table.file.path}", given.keys, given.named),
        " Give each a column or a row, with empty cells if it has no reading, or fit a new model.",
    )
    if match.spare:
        notify(f"Passed over {quoted(match.spare)}: not among the model's sensors.")
    return given.take_columns(sorted(match.places))
