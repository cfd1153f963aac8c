"""Readings that are unlike those of training: a few get a note, and a whole table is refused."""

from dataclasses import dataclass, replace

import numpy as np

from sortweave._arrays import Array, row_blocks
from sortweave._errors import UserValueError
from sortweave._notes import ReadingWarning
from sortweave._supervised._input_samples import InputSamples, as_rows
from sortweave._supervised._ranges import Ranges
from sortweave._wording import counted, quoted

# A column has left its range if this fraction of its readings are outside: several of them by a
# tenth of the range's width, or any number by all of it.
_OUTSIDE_FRACTION, _SEVERAL, _NEAR, _FAR = 0.25, 5, 0.1, 1.0
# A column is foreign if nearly all of it is outside. Alone, it must be so by this many widths.
_NEARLY_ALL, _FAR_ALONE = 0.98, 3.0
_TINY = 1e-3  # of a range's width, as volts are beside millivolts
_MOST_NAMED, _MOST_JUDGED_ROWS = 3, 2_000


class RangeWarning(ReadingWarning):
    """A whole column has left its training range."""


def refuse_foreign(inputs: InputSamples, ranges: Ranges, way_on: str) -> None:
    """Refuse samples that a model can know nothing about, such as those in another unit."""
    x = as_rows(inputs.values)
    if not (foreign := _foreign_columns(x[:: 1 + len(x) // _MOST_JUDGED_ROWS], ranges)).any():
        return
    found = replace(Outliers.of(inputs, ranges), shifted=foreign)
    raise UserValueError(
        f"{found.range_facts('are wholly unlike the fitted ones')} Convert them to the fitted "
        f"unit, empty what is no reading, or fit on such data. To go on regardless, use {way_on}."
    )


def _foreign_columns(x: Array, ranges: Ranges) -> Array:
    seen, width = (~np.isnan(x)).sum(0), ranges.high - ranges.low
    judged, several = (seen > 0) & (width > 0) & np.isfinite(width), seen >= _SEVERAL

    def nearly_all(cells: Array) -> Array:
        return judged & (cells.sum(0) >= _NEARLY_ALL * seen)

    outside = nearly_all(ranges.outside(x, _FAR)) | (nearly_all(ranges.outside(x, _NEAR)) & several)
    # Readings near 0 show a larger unit if the fitted ones never were, or swung widely about it.
    never_zero = ranges.outside(np.zeros(len(width)), _NEAR)
    swings = (ranges.low < -_NEAR * width) & (ranges.high > _NEAR * width) & several
    tiny = nearly_all((np.abs(x) < _TINY * width) & (x != 0)) & (never_zero | swings)
    if 2 * outside.sum() > judged.sum():
        return outside
    if judged.sum() > 1 and (tiny == judged).all():
        return tiny
    return nearly_all(ranges.outside(x, _FAR_ALONE)) & several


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
        facts = self.range_facts("lie outside the training range")
        return f"{facts} The predictions there are extrapolated. Check the units."

    def range_facts(self, finding: str) -> str:
        columns = np.flatnonzero(self.shifted).tolist()
        first, names = columns[0], list(map(self._name, columns))
        return (
            f"The readings{self._of_source} {finding} in {counted(len(names), 'column')} "
            f"({quoted(names, 4)}). Column {names[0]!r} runs from "
            f"{np.nanmin(self.x[:, first]):g} to {np.nanmax(self.x[:, first]):g}, against "
            f"{self.ranges.low[first]:g} to {self.ranges.high[first]:g} in training."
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
