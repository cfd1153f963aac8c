"""Grading the rows that are new, with those around them. Older flags have settled, and stay."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from sortweave._arrays import Array
from sortweave._check import (
    REACH,
    Inspection,
    ReceptiveGraphDetector,
    continue_faults,
    find_silences,
    lasting_faults,
    runs_of,
    stuck_cells,
)
from sortweave._daily._newcomers import Newcomers
from sortweave._daily._record import Extended, part_of, places_in
from sortweave._ops import without_loading_kernels
from sortweave._quantities import Quantities, Quantity
from sortweave._series import Series
from sortweave._time import Clock

# The fewest lie beyond the reach of a score. The most keep an update quick at very short steps.
_OPEN_DAYS, _FEWEST_OPEN_ROWS, _MOST_OPEN_ROWS = 3, 500, 2_000
_SMALL_CELLS = 2**19  # with fewer, the kernels save less time than they take to load
_FLAT_RUNS = 5  # in a column's usual runs: a flat line fails sooner than that


def open_rows(clock: Clock) -> int:
    """How many of the latest steps may still change their flags."""
    day = clock.cycles[0] if len(clock.cycles) == 3 else 0  # if it has several rows a day
    return int(np.clip(round(_OPEN_DAYS * day), _FEWEST_OPEN_ROWS, _MOST_OPEN_ROWS))


def regraded(record: Extended, model: ReceptiveGraphDetector, newcomers: Newcomers) -> Inspection:
    found = record.found
    repeats = np.nanmax([0, *(np.fmax(each.repeats, each.standstill) for each in found.habits)])
    context = max(REACH, int(_FLAT_RUNS * repeats))
    for own in _spans(record):
        read = slice(max(own.start - context, 0), min(own.stop + context, len(found.flags)))
        lasting = lasting_faults(found, slice(read.start, own.start), read.stop)
        stuck = stuck_cells(found, lasting, read)
        for part, columns in _inspections(found.series, read, stuck, model, newcomers):
            found = _with_grades(found, part, columns, own, read)
        continue_faults(found, lasting, own)
    find_silences(found)
    return found


def _spans(record: Extended) -> Iterator[slice]:
    """The steps around each change; and with new rows, all that have not settled."""
    size, changed = len(record.found.flags), record.changed
    edges = np.zeros(size + 1, int)
    np.add.at(edges, np.maximum(changed - REACH, 0), 1)
    np.add.at(edges, np.minimum(changed + REACH + 1, size), -1)
    is_open = edges.cumsum()[:-1] > 0
    if (changed >= record.end).any():
        is_open[max(record.end - open_rows(record.found.series.timeline.clock), 0) :] = True
    for start, stop in runs_of(is_open).tolist():
        yield slice(start, stop)


def _inspections(
    series: Series, steps: slice, stuck: Array, model: ReceptiveGraphDetector, newcomers: Newcomers
) -> Iterator[tuple[Inspection, Array]]:
    """Each with the record's columns that it decides, as a mask. A later one overrules."""

    def inspected(detector: ReceptiveGraphDetector) -> Inspection:
        fitted = detector.preprocessor_
        part = part_of(series, steps, fitted.layout, fitted.quantities)
        with without_loading_kernels() if part.values.size < _SMALL_CELLS else nullcontext():
            return detector._inspect(part, stuck[:, places_in(series.layout, fitted.layout)])

    yield inspected(model), np.ones(series.places.size, bool)
    if (young := newcomers.young(series)).any():
        yield model._inspect_plainly(newcomers.measured(series, steps)), young
    if newcomers.model:
        yield inspected(newcomers.model), newcomers.fitted(series)


def _with_grades(
    found: Inspection, part: Inspection, columns: Array, own: slice, read: slice
) -> Inspection:
    """Copies the grades of the `own` steps into the record's arrays. The part has those `read`."""
    series = found.series
    places = places_in(series.layout, part.series.layout)
    taken = np.flatnonzero(columns[places])
    steps = slice(own.start - read.start, own.stop - read.start)
    for name in ("flags", "scores", "causes", "estimates"):
        getattr(found, name)[own, places[taken]] = getattr(part, name)[steps][:, taken]
    habits, measures = list(found.habits), _by_column(series.quantities)
    own_measures = _by_column(part.series.quantities)
    for column in taken.tolist():
        habits[places[column]], measures[places[column]] = part.habits[column], own_measures[column]
    if measures != _by_column(series.quantities):
        grid = np.arange(series.places.size).reshape(series.places.shape)
        series = replace(series, quantities=Quantities.of(measures, grid))
    return found._replace(series=series, habits=habits)


def _by_column(quantities: Quantities) -> list[Quantity]:
    return [quantities.distinct[code] for code in quantities.codes.ravel()]
