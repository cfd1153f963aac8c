"""Samples without their codes for missing, such as -9999."""

from collections.abc import Sized
from dataclasses import replace
from typing import Any

import numpy as np

from sortweave._arrays import Array, to_numpy
from sortweave._supervised._input_samples import InputSamples, as_rows, rows_of, shape_of
from sortweave._supervised._ranges import Ranges
from sortweave._tables import Codes, coded_cells, coded_targets, is_usual_code, note_codes


def with_known_targets(X: Any, y: Any, groups: Any, *, classifies: bool) -> tuple[Any, Any, Any]:
    """A user's arguments without the samples whose target is a code. Faults in them are left for
    their own checks to name."""
    given = [each for each in (X, y, groups) if each is not None]
    targets = np.asarray(to_numpy(y)) if shape_of(y) else np.zeros(0)
    if targets.dtype.kind not in "iuf" or not targets.size:
        return X, y, groups
    targets = targets.reshape(len(targets), -1).astype(float)
    if not np.isfinite(targets).all():
        return X, y, groups
    coded = coded_targets(targets[:, 0] if classifies else targets, ["y"] * targets.shape[1])
    # The lengths come last, since MNE cannot tell that of epochs which it has not loaded.
    if not coded.any() or any(_length(each) != len(targets) for each in given):
        return X, y, groups
    kept = np.flatnonzero(~coded)
    return rows_of(X, kept), rows_of(y, kept), None if groups is None else rows_of(groups, kept)


def with_found_codes(inputs: InputSamples) -> InputSamples:
    """For samples to train on, unless their codes have been looked for."""
    if inputs.codes is not None:
        return inputs
    names = _column_names(inputs)
    coded, codes = coded_cells(as_rows(inputs.values), names, {})
    by_position = {str(place): codes[name] for place, name in enumerate(names) if name in codes}
    return replace(_emptied(inputs, coded), codes=by_position)


def without_fitted_codes(inputs: InputSamples, codes: Codes | None, ranges: Ranges) -> InputSamples:
    """Each row is judged alone: by the codes of training, and by the usual ones where they lie far
    outside its range."""
    if codes is None:
        return inputs
    x = as_rows(inputs.values)
    coded = ranges.outside(x, 1) | ((ranges.low == ranges.high) & (x != ranges.low))
    if coded.any():
        coded &= np.isin(x, list(filter(is_usual_code, np.unique(x[coded]).tolist())))
    for place, values in codes.items():
        coded[:, int(place)] |= np.isin(x[:, int(place)], values)
    note_codes(x, coded, _column_names(inputs), undone_by_fitting=True)
    return _emptied(inputs, coded)


def _length(samples: Any) -> int:
    if shape := shape_of(samples):
        return shape[0]
    return len(samples) if isinstance(samples, Sized) else -1


def _column_names(inputs: InputSamples) -> list[str]:
    x = as_rows(inputs.values[:1])
    named = inputs.columns and len(inputs.columns) == x.shape[1]
    return list(inputs.columns or ()) if named else list(map(str, range(x.shape[1])))


def _emptied(inputs: InputSamples, coded: Array) -> InputSamples:
    if not coded.any():
        return inputs
    x = inputs.values
    where = coded.reshape(x.swapaxes(1, 2).shape).swapaxes(1, 2) if inputs.of_trials else coded
    return replace(inputs, values=np.where(where, np.nan, x))
