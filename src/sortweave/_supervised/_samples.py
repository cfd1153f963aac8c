"""Samples with their targets: the rows of a table, or the trials or windows cut from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from sortweave._arrays import Array
from sortweave._supervised._input_samples import InputSamples
from sortweave._tables import Columns, SampleTable, id_columns


class Windows(NamedTuple):
    """Where windows were cut from."""

    recordings: Array
    starts: Array  # among the rows of all recordings
    within_trials: bool


@dataclass(frozen=True)
class Samples:
    inputs: InputSamples
    y: Array  # labels (samples,), or amounts (samples, targets)
    targets: list[str]
    groups: Array | None = None
    group_name: str = "group"
    windows: Windows | None = None
    timed: bool = False  # whether a column or the index tells the time, and put them in order
    shared_ids: Sequence[str] = ()  # the columns of ids that could group them
    # The other unused columns, with a number for each value. They help to choose a split.
    left_out: Mapping[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, samples: Array) -> "Samples":
        windows = self.windows and self.windows._replace(
            recordings=self.windows.recordings[samples], starts=self.windows.starts[samples]
        )
        return replace(
            self,
            inputs=self.inputs.take(samples),
            y=self.y[samples],
            groups=None if self.groups is None else self.groups[samples],
            windows=windows,
        )

    @property
    def x(self) -> Array:
        return self.inputs.values

    @property
    def noun(self) -> str:
        if self.windows:
            return "window"
        return "trial" if self.inputs.of_trials else "row"

    @property
    def classes(self) -> Array | None:
        """The labels as numbers from 0, or None in a regression."""
        return pd.factorize(self.y, sort=True)[0] if self.y.ndim == 1 else None


def samples_of(found: SampleTable) -> Samples:
    cutting, windows = found.columns.cutting, None
    if found.cuts is not None and cutting and cutting.window:
        windows = Windows(found.cuts.recordings, found.cuts.starts, bool(cutting.trial))
    inputs = input_samples(found.columns, found.x, found.rows, found.table.file.path)
    return Samples(
        replace(inputs, codes=found.codes),
        found.y,
        found.columns.targets,
        groups=found.groups,
        group_name=found.group or "group",
        windows=windows,
        timed=found.timed,
        shared_ids=found.shared_ids,
        left_out=_left_out(found),
    )


def _left_out(found: SampleTable) -> dict[str, Array]:
    frame, firsts = found.table.frame, found.rows if found.rows.ndim == 1 else found.rows[:, 0]
    ids = id_columns(frame[list(dict.fromkeys(found.ignored))])
    names = [name for name in found.ignored if name not in ids]
    return {name: pd.factorize(frame[name].loc[firsts])[0] for name in names}


def input_samples(columns: Columns, x: Array, rows: Array, path: Path) -> InputSamples:
    """A table's samples under its own names, so that a note can point to a cell of the file."""
    return InputSamples(
        x,
        channels=columns.channels,
        columns=columns.names or None,
        nodes=columns.node_names if columns.names else None,
        rows=rows,
        source=path.name,
    )
