"""Columns that had no readings when the model was fitted.

They get the plain tests at once. When one has enough rows, a second model is fitted, which speaks
for such columns alone. So the first model never changes unless the user asks for that.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.base import clone

from sortweave._arrays import Array
from sortweave._check import Mark, ReceptiveGraphDetector, without_faulty
from sortweave._daily._record import part_of, places_in
from sortweave._notes import held_notes
from sortweave._quantities import Declared
from sortweave._series import Series

_FEWEST_ROWS, _MOST_ROWS, _SEASONS = 240, 2_016, 3


@dataclass(frozen=True)
class Newcomers:
    first_model: ReceptiveGraphDetector
    declared: Declared  # by the user, when the first table was read
    model: ReceptiveGraphDetector | None = None
    names: Sequence[str] = ()  # of the columns that this model speaks for

    @property
    def rows_needed(self) -> int:
        return int(np.clip(_SEASONS * (self.first_model.season_ or 0), _FEWEST_ROWS, _MOST_ROWS))

    def all(self, series: Series) -> Array:
        """Which of the record's columns have readings that the first model knows nothing of."""
        unknown, first = np.ones(series.places.size, bool), self.first_model
        unknown[places_in(series.layout, first.preprocessor_.layout)] = ~first._had_readings
        return unknown & (_counts(series, unknown) > 0)

    def fitted(self, series: Series) -> Array:
        names = np.append(series.layout.column_names, "")
        return np.isin(names[series.layout.cells], self.names).ravel()

    def young(self, series: Series) -> Array:
        return self.all(series) & ~self.fitted(series)

    def measured(self, series: Series, steps: slice) -> Series:
        """Some steps of all the columns. A new one measures what the rest of its channel does."""
        fitted = self.first_model.preprocessor_
        kinds = fitted.quantities.where(lambda each: each.kind)
        usual = {
            channel: Counter(own.tolist()).most_common(1)[0][0]
            for channel, own in zip(fitted.layout.targets, kinds, strict=True)
            if channel
        }
        declared = replace(self.declared, quantities=usual | dict(self.declared.quantities or {}))
        part = part_of(series, steps, series.layout, series.quantities)
        return self.first_model._with_quantities(
            replace(part, given=replace(part.given, declared=declared))
        )

    def grown(self, series: Series, marks: Sequence[Mark]) -> Self:
        """With a new model, if another column has come to have enough rows."""
        ready = _counts(series, self.all(series)) >= self.rows_needed
        if not (ready & ~self.fitted(series)).any():
            return self
        readings = series.values.reshape(series.timeline.size, -1)[:, ready]
        steps = slice(int((~np.isnan(readings)).any(1).argmax()), series.timeline.size)
        season = self.first_model.season_ or 0
        season = season if _SEASONS * season <= steps.stop - steps.start else 0
        model = clone(self.first_model).set_params(graph=None, season=season)
        with held_notes():  # they would be of the other columns too
            model._fit(without_faulty(self.measured(series, steps), marks))
        names = series.layout.names(ready.reshape(series.places.shape))
        return replace(self, model=model, names=names)


def _counts(series: Series, columns: Array) -> Array:
    """How many readings each of these columns has, and 0 for the others."""
    counts = np.zeros(len(columns), int)
    readings = series.values.reshape(series.timeline.size, -1)[:, columns]
    counts[columns] = (~np.isnan(readings)).sum(0)
    return counts
