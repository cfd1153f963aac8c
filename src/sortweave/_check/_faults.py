"""From suspect readings to faults as people speak of them: where, of which kind and how large."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._series import Series

_LONGEST_SPIKE = 2
_FEWEST_FOR_SHAPE = 6
_CLEARLY = 0.8  # a gain or a drift must leave at most this share of what an offset does


class Inspection(NamedTuple):
    """What a detector makes of a series. Each array is (steps, channels, sensors)."""

    series: Series
    scores: Array
    threshold: float
    # In the user's units: the estimate from the sources with its 80% band, and the median of the
    # sensor's own readings on each side.
    estimates: Array
    low: Array
    high: Array
    around: Array
    stuck: Array

    def stretches(self) -> list[tuple[int, int, Array]]:
        """Each fault's channel, its sensor, and its steps that have a reading."""
        found = []
        for channel, sensor in np.argwhere((self.scores >= self.threshold).any(0)).tolist():
            steps = np.flatnonzero(~np.isnan(self.scores[:, channel, sensor]))
            suspect = self.scores[steps, channel, sensor] >= self.threshold
            found += [(channel, sensor, steps[start:stop]) for start, stop in _joined(suspect)]
        return found

    def faulty(self) -> Array:
        mask = np.zeros(self.scores.shape, bool)
        for channel, sensor, steps in self.stretches():
            mask[steps, channel, sensor] = True
        return mask

    def faults(self) -> pd.DataFrame:
        """A row for each fault, the most suspect first."""
        stretches, layout = self.stretches(), self.series.layout
        shapes = [self._kind_and_size((steps, c, n)) for c, n, steps in stretches]
        times = self.series.step_labels()
        table = {
            "sensor": pd.Series([layout.sensors[sensor] for _, sensor, _ in stretches], dtype=str),
            "channel": pd.Series([layout.targets[channel] for channel, *_ in stretches], dtype=str),
            "start": times[[steps[0] for *_, steps in stretches]],
            "end": times[[steps[-1] for *_, steps in stretches]],
            "kind": pd.Series([kind for kind, _ in shapes], dtype=str),
            "size": np.array([size for _, size in shapes], float),
            "score": np.array([self.scores[steps, c, n].max() for c, n, steps in stretches], float),
            "readings": np.array([len(steps) for *_, steps in stretches], int),
        }
        return pd.DataFrame(table).sort_values(
            "score", ascending=False, kind="stable", ignore_index=True
        )

    def _kind_and_size(self, cells: tuple[Array, int, int]) -> tuple[str, float]:
        readings, estimates = self.series.values[cells], self.estimates[cells]
        errors = readings - estimates
        if self.stuck[cells].mean() > 0.5:
            return "stuck", float(np.median(errors))
        if len(errors) <= _LONGEST_SPIKE:
            jumps = np.where(np.isnan(self.around[cells]), errors, readings - self.around[cells])
            return "spike", float(jumps[np.abs(jumps).argmax()])
        return _shape(cells[0], errors, estimates)


def _joined(suspect: Array) -> list[list[int]]:
    """The runs of suspect readings, joined across pauses that are no longer than they are."""
    runs: list[list[int]] = []
    for start, stop in np.flatnonzero(np.diff(suspect, prepend=False, append=False)).reshape(-1, 2):
        if runs and start - runs[-1][1] <= _pause(runs[-1][1] - runs[-1][0], stop - start):
            runs[-1][1] = stop
        else:
            runs.append([start, stop])
    return runs


def _pause(one: int, other: int) -> int:
    """Two spikes stay apart, and a fault that lasts takes in those beside it."""
    return min(one, other) + 2 if max(one, other) > _LONGEST_SPIKE else 0


def _shape(steps: Array, errors: Array, estimates: Array) -> tuple[str, float]:
    """The kind that explains the errors best. An offset stands unless another is clearly better."""
    offset = float(np.median(errors))
    roughness = np.abs(np.diff(errors)).mean()
    left = np.abs(errors - offset).mean()
    if roughness > max(abs(offset), left):
        return "noise", float(errors.std())
    if len(errors) < _FEWEST_FOR_SHAPE:
        return "offset", offset
    trend = np.polynomial.Polynomial.fit(steps, errors, 1)(steps)
    gain = estimates * (errors @ estimates) / max(estimates @ estimates, 1e-300)
    shapes = {"offset": (_CLEARLY * left, offset), "gain": (np.abs(errors - gain).mean(), offset)}
    if abs(trend[0]) < 0.7 * abs(trend[-1]):  # it grows
        shapes["drift"] = np.abs(errors - trend).mean(), float(trend[-1])
    kind = min(shapes, key=lambda name: shapes[name][0])
    return kind, shapes[kind][1]
