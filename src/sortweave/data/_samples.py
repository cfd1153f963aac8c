"""Samples with their targets: the rows of a table, or the trials or windows cut from it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from sortweave.data._input_samples import InputSamples
from sortweave.graphs import Array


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
