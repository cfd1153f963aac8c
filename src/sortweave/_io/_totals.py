"""Rows of sums or means at the foot of a table, which are no samples."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from sortweave._io._table import Table

_MOST_ROWS, _COLUMNS_COMPARED = 4, 12
_LABEL = re.compile(
    r"(?i)((grand|column|sub) ?)?(totals?|sums?|mean|average|avg|totale|totaal|summe|gesamt|somme"
    r"|suma|mittelwert|moyenne|media|合計|合计|总计|平均|итого)\b.{0,20}"
)


class Totals:
    """Sums a few columns as the parts of a table go by."""

    def __init__(self) -> None:
        self._columns: list[str] | None = None
        self._sums = self._counts = np.zeros(())

    def add(self, table: "Table") -> None:
        values = self._values(table)
        self._sums = self._sums + np.nansum(values, 0)
        self._counts = self._counts + np.isfinite(values).sum(0)

    def _values(self, table: "Table") -> np.ndarray:
        if self._columns is None:  # from all over the table, since the first ones often hold labels
            names = table.file.names
            self._columns = names[:: -(-len(names) // _COLUMNS_COMPARED)]
        table = replace(table, frame=table.frame[self._columns])
        values = np.full((len(table), len(self._columns)), np.nan, order="F")
        for name, column in zip(self._columns, values.T, strict=True):
            with suppress(ValueError):
                replace(table, frame=table.frame[:2]).numbers([name])  # which spares parsing text
                column[:] = table.numbers([name])[:, 0]
        return values

    def without_them(self, table: "Table", texts: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
        """The table's last part without its rows of totals, and notes on them."""
        frame, path = table.frame, table.file.path
        foot = frame[-_MOST_ROWS:].select_dtypes(exclude="number")
        labels = [next(filter(_is_label, row), None) for row in foot.to_numpy().tolist()]
        named = next((count for count, label in enumerate(labels[::-1]) if not label), len(labels))
        values, count = self._values(table), max(1, named)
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
            note = f"Kept row {row} of {path}, {labels[-1]!r}, which is not the columns' sums."
            return frame, [note] if once else []
        frame = frame[:-count].copy()
        for name in foot.columns.difference(texts):  # the label may have stood among numbers
            with suppress(ValueError, TypeError):
                if table.file.decimal != "," and any(map(_is_label, foot[name])):
                    frame[name] = pd.to_numeric(frame[name])
        return frame, [f"Left out the totals from row {row} of {path}."]


def _is_label(cell: object) -> bool:
    return isinstance(cell, str) and bool(_LABEL.fullmatch(cell.strip()))


def _agree(
    row: np.ndarray, totals: np.ndarray, tolerance: float, fraction: float, fewest: int = 1
) -> bool:
    compared = np.isfinite(row) & (totals != 0)
    close = np.isclose(row, totals, tolerance, tolerance)[compared]
    return len(close) >= fewest and bool(close.mean() >= fraction)
