"""Rows of sums or means at the foot of a table, which are no samples."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._notes import notify

_MOST_ROWS, _COLUMNS_COMPARED = 4, 12
_LABEL = re.compile(
    r"(?i)((grand|column|sub) ?)?(totals?|sums?|mean|average|avg|totale|totaal|summe|gesamt|somme"
    r"|suma|mittelwert|moyenne|media|合計|合计|总计|平均|итого)\b.{0,20}"
)


class Totals:
    """Sums a few columns as the parts of a table go by. `numbers` parses a part's column."""

    def __init__(self, names: list[str], numbers: Callable[[pd.DataFrame, str], Array]) -> None:
        # From all over the table, since the first ones often hold labels.
        self._columns, self._numbers = names[:: -(-len(names) // _COLUMNS_COMPARED)], numbers
        self._sums = self._counts = np.zeros(())

    def add(self, frame: pd.DataFrame) -> None:
        values = self._values(frame)
        self._sums = self._sums + np.nansum(values, 0)
        self._counts = self._counts + np.isfinite(values).sum(0)

    def _values(self, frame: pd.DataFrame) -> Array:
        frame = frame[self._columns]
        values = np.full(frame.shape, np.nan, order="F")
        for name, column in zip(self._columns, values.T, strict=True):
            with suppress(ValueError):
                self._numbers(frame[:2], name)  # which spares parsing text
                column[:] = self._numbers(frame, name)
        return values

    def without_them(
        self, frame: pd.DataFrame, texts: Sequence[str], path: Path, decimal: str | None
    ) -> pd.DataFrame:
        """The table's last part without its rows of totals."""
        foot = frame[-_MOST_ROWS:].select_dtypes(exclude="number")
        labels = [next(filter(_is_label, row), None) for row in foot.to_numpy().tolist()]
        named = next((count for count, label in enumerate(labels[::-1]) if not label), len(labels))
        values, count = self._values(frame), max(1, named)
        sums = self._sums + np.nansum(values[:-count], 0)
        counts = self._counts + np.isfinite(values[:-count]).sum(0)
        if named:  # what a person has saved may be rounded
            means = sums / counts.clip(min=1)
            found = any(
                _agree(row, each, 0.01, 0.6) for row in values[-count:] for each in (sums, means)
            )
        else:
            found = counts.max() > 4 and _agree(values[-1], sums, 1e-9, 1, fewest=3)
        row = frame.index[-count]
        if not found or counts.max() < 2:
            once = (
                named == 1
                and (frame.select_dtypes(exclude="number") == labels[-1]).sum().sum() == 1
            )
            if once and counts.max() > _MOST_ROWS and _agree(values[-1], sums, 0.5, 0.6):
                raise UserValueError(
                    f"Row {row} of {path}, {labels[-1]!r}, is about as large as the columns' sums, "
                    "and is not those. Delete it, and see whether rows above it are lost."
                )
            if once:
                notify(f"Kept row {row} of {path}, {labels[-1]!r}, which is not the columns' sums.")
            return frame
        frame = frame[:-count].copy()
        for name in foot.columns.difference(texts):  # the label may have stood among numbers
            with suppress(ValueError, TypeError):
                if decimal != "," and any(map(_is_label, foot[name])):
                    frame[name] = pd.to_numeric(frame[name])
        notify(f"Left out the totals from row {row} of {path}.")
        return frame


def _is_label(cell: object) -> bool:
    return isinstance(cell, str) and bool(_LABEL.fullmatch(cell.strip()))


def _agree(
    row: np.ndarray, totals: np.ndarray, tolerance: float, fraction: float, fewest: int = 1
) -> bool:
    compared = np.isfinite(row) & (totals != 0)
    close = np.isclose(row, totals, tolerance, tolerance)[compared]
    return len(close) >= fewest and bool(close.mean() >= fraction)
