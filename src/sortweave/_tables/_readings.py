"""A table's readings, and the marks that stand for a missing one."""

from collections.abc import Collection, Sequence

import numpy as np

from sortweave._arrays import Array
from sortweave._io import Table, either_number
from sortweave._notes import notify
from sortweave._wording import counted, option

_USUAL_FLAGS = (0, -1, -99, -999, -9999, 999, 9999, 99999)
# In a table of several quantities, one column's mark may be a reading of another.
_COLUMN_FLAGS = (99, 99.9, 999, 999.9, 9999, 9999.9, -99, -99.9, -999, -999.9, -9999)


def read_readings(
    table: Table,
    names: Sequence[str],
    marks: Sequence[str],
    *,
    remedy: str = "",
    covariates: Collection[str] = (),
    notes_marks: bool = False,
) -> Array:
    """The readings as (rows, columns), with NaN for what the user calls missing."""
    for name in set(names) - table.typed if marks else ():
        table.frame[name] = table.frame[name].mask(np.isin(table.texts(name), marks))
    values = table.numbers(names, f"{remedy} If that text means missing, give {option('missing')}.")
    is_covariate = np.isin(names, list(covariates))
    if marks:
        # In a covariate, such as a flag for holidays, 0 is a value like any other.
        flagged = np.isin(values, list(map(either_number, marks))) & ~(is_covariate & (values == 0))
        values[flagged] = np.nan
        if notes_marks and flagged.any():
            notify(
                f"Took {counted(int(flagged.sum()), 'cell')} for missing, by {option('missing')}."
            )
    if notes_marks:
        _note_likely_marks(values[:, ~is_covariate] if covariates else values)
    return values


def _note_likely_marks(values: Array) -> None:
    lows, highs = (pick.reduce(values, 0, initial=np.nan) for pick in (np.fmin, np.fmax))
    ends = {np.fmin.reduce(lows, initial=np.nan), np.fmax.reduce(highs, initial=np.nan)}
    counts = {flag: _far_cells(values, flag) for flag in ends & set(_USUAL_FLAGS)}
    for flag in _COLUMN_FLAGS:
        columns = values.T[(highs if flag > 0 else lows) == flag]
        counts[flag] = counts.get(flag) or sum(
            _far_cells(each, flag) for each in columns if (each == flag).sum() > 1
        )
    for flag, count in sorted(counts.items()):
        if count:
            value = float(flag) if flag % 1 else int(flag)
            notify(
                f"{flag:g} stands in {counted(count, 'cell')}, far from the other readings. If it "
                f"means missing, say so with {option('missing', value)}."
            )


def _far_cells(values: Array, flag: float) -> int:
    """How many of the values are the flag, if it lies far from the others or there are none."""
    if len(others := values[(values != flag) & ~np.isnan(values)]):
        low, high = np.quantile(others, [0.1, 0.9], overwrite_input=True)
        if high <= low or 2 * low - high <= flag <= 4 * high - 3 * low:
            return 0
    return int((values == flag).sum()) if len(others) or values.ndim == 1 else 0
