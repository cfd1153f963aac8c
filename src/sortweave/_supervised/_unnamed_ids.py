"""Columns that act as ids, whatever their heading. Such a one could be a true cause too, so the
user is asked to say which it is."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._supervised._samples import Samples
from sortweave._wording import option

_FEWEST_NUMBERED_ROWS, _FEWEST_ROWS_OF_EACH = 20, 3
_FEWEST_RUNS, _FEWEST_LEFT_OUT, _FEWEST_SCATTERED = 4, 5, 10  # values of a column
# Its groups must explain this share of the target's variance, and several times what noise would.
_EXPLAINED, _TIMES_NOISE = 0.4, 4
# A table with more columns of whole numbers holds counts or pixels, and has any id at an end.
_COLUMNS_AT_EACH_END, _MOST_ROWS = 50, 100_000


def refuse_unnamed_id(samples: Samples, split: str) -> None:
    """`split` is the one that the samples get if they have no id."""
    for targets in _forms_of_target(samples):
        _refuse_id_for(targets, samples, split)


def _refuse_id_for(targets: Array, samples: Samples, split: str) -> None:
    classes, way_on = samples.classes, option("split", split)

    def is_held_out(column: Array) -> bool:
        """A split by time already holds out the groups of a column that changes slowly."""
        return split == "time" and np.diff(column).var() < column.var()

    for name, column in samples.left_out.items():
        groups = _Groups(column[:_MOST_ROWS], targets)
        if groups.count >= _FEWEST_LEFT_OUT and groups.explain_target and not is_held_out(column):
            raise UserValueError(
                f"Cannot tell how to split the {samples.noun}s: those that share a value of "
                f"{name!r} have much the same target. If it names subjects or the like, give it as "
                f"{option('groups')}. If not, use {way_on}."
            )
    for place in _whole_columns(samples):
        column = samples.x[:, place]
        if is_held_out(column):
            continue
        heading = samples.inputs.columns[place] if samples.inputs.columns else place
        if classes is not None and _numbers_sorted_rows(column, classes):
            found, remedy = "numbers the rows, which are sorted by label", "leave it out"
        elif _names_groups(column[:_MOST_ROWS], targets):
            found, remedy = (
                "has much the same target for each value",
                f"give it as {option('groups')}",
            )
        else:
            continue
        raise UserValueError(
            f"Cannot tell how to split the rows: the column {heading!r} {found}, as an id would. "
            f"If it is one, {remedy}. If it is a signal, use {way_on}."
        )


def is_in_blocks(values: Array) -> bool:
    """Whether equal values all stand together."""
    return (values[1:] != values[:-1]).sum() + 1 == len(pd.unique(values))


def _forms_of_target(samples: Samples) -> list[Array]:
    """A column for each class; or the first amount, and its ranks, which no spike can swamp."""
    if (classes := samples.classes) is None:
        amounts = samples.y[:_MOST_ROWS, :1]
        return [amounts, rankdata(amounts, axis=0)]
    return [classes[:_MOST_ROWS, None] == np.arange(classes.max() + 1)]


def _whole_columns(samples: Samples) -> list[int]:
    if samples.inputs.of_trials:
        return []
    first_rows = samples.x[:100]
    places = np.flatnonzero((first_rows == first_rows.round()).all(0)).tolist()
    return sorted({*places[:_COLUMNS_AT_EACH_END], *places[-_COLUMNS_AT_EACH_END:]})


def _numbers_sorted_rows(column: Array, classes: Array) -> bool:
    steps = np.diff(column)
    rises = len(column) >= _FEWEST_NUMBERED_ROWS and ((steps > 0).all() or (steps < 0).all())
    return bool(rises and is_in_blocks(classes))


def _names_groups(column: Array, targets: Array) -> bool:
    groups = _Groups(column, targets)
    if not groups.explain_target:
        return False
    has_one_label_each = targets.dtype == bool and not groups.noise
    if has_one_label_each and groups.count >= _FEWEST_RUNS and is_in_blocks(column):
        return True
    return groups.count >= _FEWEST_SCATTERED and groups.are_erratic


class _Groups:
    """An analysis of variance of the targets, by a column's values in their order."""

    def __init__(self, column: Array, targets: Array) -> None:
        numbers = np.unique(column, return_inverse=True)[1]
        self._sizes, self._kinds = np.bincount(numbers), targets.shape[1]
        self.count, rows = len(self._sizes), len(column)
        sums = np.stack([np.bincount(numbers, each) for each in targets.T], 1)
        self._means = sums / self._sizes[:, None]
        self.noise = ((targets - self._means[numbers]) ** 2).sum() / max(1, rows - self.count)
        self._explained = targets.var(0).sum() - self.noise
        self.explain_target = bool(
            self._kinds < self.count <= rows / _FEWEST_ROWS_OF_EACH
            and self._explained > _EXPLAINED * targets.var(0).sum()
            and self._explained * rows / self.count > _TIMES_NOISE * self.noise
        )

    @property
    def are_erratic(self) -> bool:
        """Under a true cause, such as a dose, neighbouring values have much the same target."""
        roughness = (np.diff(self._means, axis=0) ** 2).sum(1).mean() / 2
        by_noise = self.noise * (1 / self._sizes).mean()
        changes = np.count_nonzero(np.diff(self._means.argmax(1)))
        return bool(
            roughness - by_noise > self._explained / 2
            and roughness > _TIMES_NOISE * by_noise
            and (self._kinds == 1 or changes > self._kinds)
        )
