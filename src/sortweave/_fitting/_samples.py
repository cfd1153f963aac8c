"""Samples with their targets: the rows of a table, or the trials or windows cut from it."""

from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from sortweave._fitting._columns import Columns
from sortweave._fitting._cutting import cut, group_names
from sortweave._fitting._targets import trial_targets, window_targets
from sortweave._io import Table
from sortweave._wording import counted
from sortweave.graphs import Array


@dataclass(frozen=True)
class Samples:
    x: Array  # (rows, columns) or (trials, channels, times, nodes), with NaN for gaps
    y: Array  # labels (samples,), or amounts (samples, targets)
    groups: Array | None = None
    # For windows alone: the recording of each, and where it starts among all their rows.
    recordings: Array | None = None
    starts: Array | None = None

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, samples: Array) -> "Samples":
        parts = (getattr(self, field.name) for field in fields(self))
        x, y, *others = (part if part is None else part[samples] for part in parts)
        return Samples(np.asarray(x), np.asarray(y), *others)

    @property
    def noun(self) -> str:
        return "row" if self.x.ndim == 2 else "trial" if self.starts is None else "window"

    @property
    def classes(self) -> Array | None:
        """Numbered from 0; none in a regression."""
        return pd.factorize(self.y, sort=True)[0] if self.y.ndim == 1 else None


def samples_of(
    table: Table,
    columns: Columns,
    values: Array,
    targets: tuple[Array, Array],
    group: str | None,
    order: Array | None,
    notes: list[str],
) -> Samples:
    """`targets` are each row's, and whether it has any. `order` is that of time, for rows."""
    (y, known), groups = targets, group_names(table, group) if group else None
    if (cutting := columns.cutting) is None:
        if not known.all():
            lacking = counted(int((~known).sum()), "row")
            notes.append(f"Left out {lacking} of {table.file.path} without a target.")
        elif order is None:
            return Samples(values, y, groups)
        rows = np.arange(len(y)) if order is None else order
        return Samples(values, y, groups)[rows[known[rows]]]
    cuts = cut(table, cutting, notes)
    if cutting.window:
        cuts, y = window_targets(cuts, y, known, notes)
    else:
        cuts, y = trial_targets(cuts, y, known, table, str(cutting.trial), notes)
    if not len(cuts):
        raise ValueError(f"Expected trials with a target in {table.file.path}; found none.")
    places = (cuts.recordings, cuts.starts) if cutting.window else ()
    groups = None if groups is None else groups[cuts.order[cuts.starts]]
    return Samples(cuts.gather(values, columns.channels), y, groups, *places)
