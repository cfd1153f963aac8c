"""Whether the network has changed so much that its model should be fitted again."""

import numpy as np

from sortweave._check import FAIL, Inspection
from sortweave._daily._record import places_in
from sortweave._series import Layout
from sortweave._wording import counted, option

_FEWEST_ROWS, _MOST_ROWS, _SEASONS = 100, 1_000, 3
_WORSE = 2.5  # times a column's usual error
_SHARE = 1 / 3  # of the columns. Fewer are faults of their own


def staleness(found: Inspection, fitted: Layout, fitted_end: int, season: int | None) -> str | None:
    """A sentence, if many sensors have lately been hard to estimate or out of their fitted range.
    `fitted_end` is the tick after the last that the model has seen."""
    series, rows = found.series, int(np.clip(_SEASONS * (season or 0), _FEWEST_ROWS, _MOST_ROWS))
    if series.timeline.first + series.timeline.size - fitted_end < rows:
        return None
    changed, judged = 0, 0
    for place in places_in(series.layout, fitted).tolist():
        cell, habits = divmod(place, series.places.shape[1]), found.habits[place]
        quantity, kept = series.quantities[cell], found.flags[-rows:, place] < FAIL
        # Rain comes and goes, and a total always leaves its range.
        if quantity.kind != "level" or not habits.known or 2 * kept.sum() < rows:
            continue
        readings = series.values[-rows:, *cell][kept]
        error = np.median(np.abs(readings - found.estimates[-rows:, place][kept]))
        outside = np.mean((readings < habits.lowest) | (readings > habits.highest))
        changed, judged = changed + (error > _WORSE * habits.error or outside > 0.5), judged + 1
    if changed < max(2, _SHARE * judged):
        return None
    return (
        f"The model has grown stale: over the last {counted(rows, 'row')}, {changed} of {judged} "
        "columns lay far from their estimates or outside the range that it learned. Mark what is "
        f"faulty, and then update with {option('refit', True)}."
    )
