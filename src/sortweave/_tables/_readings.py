"""A table's readings, and the marks that stand for a missing one."""

from collections.abc import Collection, Sequence

import numpy as np

from sortweave._io import Table, either_number
from sortweave._wording import counted, option
from sortweave.graphs import Array

_USUAL_FLAGS = (0, -1, -99, -999, -9999, 999, 9999, 99999)


def read_readings(
    table: Table,
    names: Sequence[str],
    marks: Sequence[str],
    *,
    remedy: str = "",
    covariates: Collection[str] = (),
    notes: list[str] | None = None,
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
        if notes is not None and flagged.any():
            notes.append(
                f"Took {counted(int(flagged.sum()), 'cell')} for missing, by {option('missing')}."
            )
    if notes is not None:
        notes += _likely_marks(values[:, ~is_covariate] if covariates else values)
    return values


def _likely_marks(values: Array) -> list[str]:
    notes = []
    ends = {pick.reduce(values, None, initial=np.nan) for pick in (np.fmin, np.fmax)}
    for flag in sorted(ends & set(_USUAL_FLAGS)):
        if len(others := values[(values != flag) & ~np.isnan(values)]):
            low, high = np.quantile(others, [0.1, 0.9], overwrite_input=True)
            if high > low and (flag < 2 * low - high or flag > 4 * high - 3 * low):
                notes.append(
                    f"{flag:g} stands in {counted(int((values == flag).sum()), 'cell')}, far from "
                    f"the other readings. If it means missing, say so with "
                    f"{option('missing', flag)}."
                )
    return notes
