"""A table's readings, without those that the user calls missing."""

from collections.abc import Collection, Sequence

import numpy as np

from sortweave._arrays import Array
from sortweave._io import Table, either_number
from sortweave._notes import notify
from sortweave._wording import counted, option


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
    if marks:
        table = Table(table.file, table.frame.copy(deep=False))
        for name in set(names) - table.typed:
            table.frame[name] = table.frame[name].mask(np.isin(table.texts(name), marks))
    values = table.numbers(names, f"{remedy} If that text means missing, give {option('missing')}.")
    if marks:
        # In a covariate, such as a flag for holidays, 0 is a value like any other.
        is_covariate = np.isin(names, list(covariates))
        flagged = np.isin(values, list(map(either_number, marks))) & ~(is_covariate & (values == 0))
        values[flagged] = np.nan
        if notes_marks and flagged.any():
            notify(
                f"Took {counted(int(flagged.sum()), 'cell')} for missing, by {option('missing')}."
            )
    return values


def note_far_zeros(values: Array) -> None:
    """0 stays a reading, since many quantities rest there. Only the user knows if this one does."""
    if np.fmin.reduce(values, None, initial=np.nan) != 0 or not (values > 0).any():
        return
    low, high = np.quantile(values[values > 0], [0.1, 0.9], overwrite_input=True)
    if 0 < high - low < low:
        notify(
            f"0 stands in {counted(int((values == 0).sum()), 'cell')}, far from the other "
            f"readings. If it means missing, say so with {option('missing', 0)}."
        )
