"""Averaging irregular readings into regular steps."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._io import Table, TableFile


def averaged(
    by_row: pd.DataFrame, sensors: Array, steps: Array, starts: pd.DatetimeIndex
) -> tuple[pd.DataFrame, Array]:
    """The mean readings with a row for each step and sensor, and the sensor of each row. `steps`
    has the place of each given row among the `starts`."""
    codes, names = pd.factorize(sensors)
    means = by_row.groupby(steps * len(names) + codes).mean()
    means = means.reindex(np.arange(len(starts) * len(names)))
    index = starts.repeat(len(names)).rename(by_row.index.name)
    return means.set_axis(index), np.tile(names, len(starts))


class _Averages(TableFile):
    frame: pd.DataFrame

    def all_rows(self, texts: Sequence[str]) -> Table:
        return Table(self, self.frame)


def table_of(columns: dict[str, Array], like: TableFile) -> Table:
    """A table that stands in for the file's, when its rows are no longer the file's."""
    file = _Averages(like.path, list(columns), has_header=like.has_header)
    file.frame = pd.DataFrame(columns)
    return file.whole()
