"""Warning of readings that are unlike those of training."""

from dataclasses import dataclass

import numpy as np

from sortweave._arrays import Array, row_blocks
from sortweave._notes import ReadingWarning
from sortweave._supervised._input_samples import InputSamples, as_rows
from sortweave._supervised._ranges import Ranges
from sortweave._wording import counted, quoted

# A column has left its range if this fraction of its readings are outside: several of them by a
# tenth of the range's width, or any number by all of it.
_OUTSIDE_FRACTION, _SEVERAL, _NEAR, _FAR = 0.25, 5, 0.1, 1.0
_MOST_NAMED = 3


class RangeWarning(ReadingWarning):
    """A whole column has left its training range."""


def outlier_notes(inputs: InputSamples, ranges: Ranges, *, fitting: bool) -> list[ReadingWarning]:
    """On the wild cells; and in new samples, on the columns that have left their range."""
    outliers, notes = Outliers.of(inputs, ranges), list[ReadingWarning]()
    if not fitting and outliers.shifted.any():
        notes.append(RangeWarning(outliers.range_note()))
    if outliers.wild.any():
        notes.append(ReadingWarning(outliers.wild_note()))
    return notes


@dataclass(frozen=True)
class Outliers:
    inputs: InputSamples
    ranges: Ranges
    x: Array  # (rows, columns)
    rows: Array  # the label of each
    row_noun: str
    shifted: Array  # whether each column has left its range
    wild: Array  # the wild cells of each other column

    @classmethod
    def of(cls, inputs: InputSamples, ranges: Ranges) -> "Outliers":
        x, row_noun = as_rows(inputs.values), "row"
        rows = np.arange(len(inputs.values)) if inputs.rows is None else inputs.rows
        if rows.ndim == 2:  # windows may share a table's rows
            rows, firsts = np.unique(np.where(np.isnan(x).all(1), -1, rows.ravel()), True)
            x = x[firsts]
        elif inputs.of_trials:
            rows, row_noun = rows.repeat(inputs.values.shape[2]), "trial"
        seen, near, far, wild = np.zeros((4, x.shape[1]), int)
        for block in row_blocks(x):
            seen += (~np.isnan(x[block])).sum(0)
            near += ranges.outside(x[block], _NEAR).sum(0)
            far += ranges.outside(x[block], _FAR).sum(0)
            wild += ranges.wild(x[block]).sum(0)
        enough = _OUTSIDE_FRACTION * seen
        shifted = (near >= enough.clip(_SEVERAL)) | (far >= enough.clip(1))
        return cls(inputs, ranges, x, rows, row_noun, shifted, np.where(shifted, 0, wild))

    def range_note(self) -> str:
        columns = np.flatnonzero(self.shifted).tolist()
        first, names = columns[0], list(map(self._name, columns))
        return (
            f"The readings{self._of_source} lie outside the training range in "
            f"{counted(len(names), 'column')} ({quoted(names, 4)}), so the predictions may be "
            f"wrong. Column {names[0]!r} runs from {np.nanmin(self.x[:, first]):g} to "
            f"{np.nanmax(self.x[:, first]):g}, against {self.ranges.low[first]:g} to "
            f"{self.ranges.high[first]:g} in training. Check the units, or fit on such data."
        )

    def wild_note(self) -> str:
        cells = [
            self._first_wild_cell(column) for column in np.flatnonzero(self.wild)[:_MOST_NAMED]
        ]
        if (count := int(self.wild.sum())) > len(cells):
            cells.append("and others")
        return (
            f"Clipped {counted(count, 'wild reading')}{self._of_source}, far outside the rest of "
            f"the column: {'; '.join(cells)}. Correct what is a fault, or mark it as missing."
        )

    def _first_wild_cell(self, column: int) -> str:
        values, ranges = self.x[:, column], Ranges(*(each[column] for each in self.ranges))
        row = ranges.wild(values).argmax()
        return f"{values[row]:g} in {self.row_noun} {self.rows[row]}, column {self._name(column)!r}"

    def _name(self, column: int) -> str | int:
        names = self.inputs.columns or self.inputs.nodes or ()
        return names[column] if len(names) == len(self.wild) else int(column)

    @property
    def _of_source(self) -> str:
        return f" of {self.inputs.source}" if self.inputs.source else ""
