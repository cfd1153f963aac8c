"""A gauge that stays dry through its peers' storms.

Rain is patchy, so no estimate says what one gauge should have caught, and no reading of it can
fail. But a gauge that misses far more storms in a row than its peers ever do is suspect. The same
goes for a panel that yields nothing in the sun, or a cup that stands still in the wind.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from sortweave._arrays import Array
from sortweave._check._column import columns_of, peer_groups
from sortweave._check._grades import graded
from sortweave._check._habits import Habits
from sortweave._check._runs import lengths_of, runs_of, usual_length
from sortweave._series import Series

_WET_SHARE = 0.5  # of the other gauges, in a storm
_SUSPECT, _FEWEST_ROWS = 3, 6  # in usual runs; and beyond those


def usual_dry_rows(series: Series, without: Array, habits: Sequence[Habits]) -> Array:
    """For each column, the most rows of storms that it usually misses."""
    usual = np.full(len(habits), np.nan)
    for place, _, runs in _missed_storms(series, without, habits):
        usual[place] = usual_length(lengths_of(runs))
    return usual


def dry_findings(
    series: Series, without: Array, habits: Sequence[Habits]
) -> Iterator[tuple[int, Array, float]]:
    """Each suspect stretch's column, steps and score."""
    for place, storms, runs in _missed_storms(series, without, habits):
        scores = graded(lengths_of(runs), _SUSPECT * habits[place].dry_rows + _FEWEST_ROWS)
        for (start, stop), score in zip(runs[scores > 0], scores[scores > 0], strict=True):
            yield place, np.arange(storms[start], storms[stop - 1] + 1), score


def _missed_storms(
    series: Series, without: Array, habits: Sequence[Habits]
) -> Iterator[tuple[int, Array, Array]]:
    """For each column that rests at 0: the steps at which its peers do not, and among those, the
    runs in which it does."""
    gauges, groups = np.array([each.floor == 0 for each in habits]), peer_groups(series)
    if gauges.sum() < 2:
        return
    wet, dry = (np.zeros(without.shape, bool, "F") for _ in range(2))
    for column in columns_of(series, without):
        wet[:, column.place], dry[:, column.place] = column.signal > 0, column.signal == 0
    for group in np.unique(groups[gauges]):
        peers = np.flatnonzero(gauges & (groups == group))
        wets, drys = wet[:, peers].sum(1), dry[:, peers].sum(1)
        for place in peers.tolist():
            other_wets, other_drys = wets - wet[:, place], drys - dry[:, place]
            stormy = (other_wets > 0) & (other_wets >= _WET_SHARE * (other_wets + other_drys))
            storms = np.flatnonzero(stormy & (wet[:, place] | dry[:, place]))
            yield place, storms, runs_of(dry[storms, place])
