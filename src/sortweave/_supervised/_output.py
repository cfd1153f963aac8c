"""Predictions for a table, a part at a time, so that its size does not matter."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._io import Options, Table, open_table
from sortweave._notes import notify
from sortweave._reports import to_csv
from sortweave._supervised._classifier import ReceptiveGraphClassifier
from sortweave._supervised._estimator import SampleEstimator
from sortweave._supervised._input_samples import InputSamples
from sortweave._supervised._outliers import RangeWarning, refuse_foreign
from sortweave._supervised._samples import input_samples
from sortweave._tables import Columns, cut, read_readings
from sortweave._wording import counted

_PART_CELLS = 2**21


def predictions_csv(
    estimator: SampleEstimator,
    stored: dict[str, Any] | None,
    table: Path,
    *,
    reading: Options,
    kept: Sequence[str],
    marks: Sequence[str],
    probabilities: bool,
    escape: bool,
    strict: bool,
    timing: dict[str, Any],
) -> Iterator[bytes]:
    """The pieces of one CSV text. `timing` has the options that override the `stored` ones, and
    `marks` are further ones for missing."""
    columns = Columns.model_validate(stored) if stored else _columns_of(estimator)
    if probabilities and not isinstance(estimator, ReceptiveGraphClassifier):
        raise UserValueError(
            "--probabilities is for a classifier; found a regressor. Leave it out."
        )
    file = open_table(table, reading, [*kept, *columns.targets, *columns.names])
    nodes, kept, columns = columns.find_in(file), file.find(kept), columns.cut_as_in(file, **timing)
    # Where a row has nothing but readings, one with none is still a sample.
    file.keeps_empty_rows = set(file.names) - file.unnamed <= set(nodes)
    missing, first, out_of_range = 0, True, False
    if columns.cutting:
        parts = iter([file.whole([*kept, *columns.cutting.names])])
    else:
        parts = file.parts(kept, max(1, _PART_CELLS // len(file.names)))
    for part in parts if columns.cutting else _without_empty_end(parts):
        values = read_readings(part, nodes, [*columns.missing, *marks])
        values = estimator._without_codes(InputSamples(values, columns=nodes)).values
        missing += int(np.isnan(values).sum())
        for inputs, output in _samples(part, values, columns, kept):
            inputs = estimator._new_inputs(inputs)
            if strict and estimator.strict:
                refuse_foreign(inputs, estimator._preprocessor.ranges, "--no-strict")
            for note in estimator._outlier_notes(inputs):
                # Every part of a table in other units would say so.
                if not (out_of_range and isinstance(note, RangeWarning)):
                    notify(note)
                out_of_range |= isinstance(note, RangeWarning)
            output += _predictions(estimator, columns, inputs, probabilities)
            frame = pd.DataFrame({i: cells for i, (_, cells) in enumerate(output)})
            yield to_csv(frame.set_axis([name for name, _ in output], axis=1), first, escape)
            first = False
    if missing and not estimator._design.flags_gaps:
        notify(f"Filled {counted(missing, 'missing cell')} with the training rows' means.")


def _without_empty_end(parts: Iterator[Table]) -> Iterator[Table]:
    """A spreadsheet leaves empty rows below a table. Those between others keep their places."""
    waiting: list[Table] = []
    for part in parts:
        filled = np.flatnonzero(part.frame.notna().any(axis=1))
        end = filled[-1] + 1 if len(filled) else 0
        if end:
            yield from waiting
            yield Table(part.file, part.frame[:end])
            waiting = []
        if end < len(part):
            waiting.append(Table(part.file, part.frame[end:]))


def _samples(
    table: Table, values: Array, columns: Columns, kept: list[str]
) -> Iterator[tuple[InputSamples, list[tuple[str, Array]]]]:
    """Some samples at a time, with the columns that say which they are."""
    path = table.file.path
    if (cutting := columns.cutting) is None:
        inputs = input_samples(columns, values, table.frame.index.to_numpy(), path)
        yield inputs, [(name, table.texts(name)) for name in kept]
        return
    cuts = cut(table, cutting)
    names = dict.fromkeys([*kept, *filter(None, [cutting.group, cutting.trial])])
    texts = {name: table.texts(name) for name in names}
    size = max(1, _PART_CELLS // (int(cuts.lengths.max()) * values.shape[1]))
    for start in range(0, len(cuts), size):
        some = cuts[start : start + size]
        rows = some.rows(table)
        output = [(name, cells[some.order[some.starts]]) for name, cells in texts.items()]
        output += [("first_row", rows[:, 0]), ("last_row", rows[:, -1])]
        yield input_samples(columns, some.gather(values, columns.channels), rows, path), output


def _columns_of(estimator: SampleEstimator) -> Columns:
    """How to read a table for a model that was fitted in Python."""
    if estimator._design.stride:
        raise UserValueError(
            "The model was fitted on trials in Python, so it has no way to cut a table. Use "
            "estimators.load(...).predict(trials), or fit it with `sortweave fit`."
        )
    width, names = estimator.n_features_in_, getattr(estimator, "feature_names_in_", None)
    nodes = list(map(str, range(width) if names is None else names))
    width_without_header = width if names is None else None
    return Columns(
        nodes=nodes,
        targets=[],
        channels=estimator._form.shape[0],
        width_without_header=width_without_header,
    )


def _predictions(
    estimator: SampleEstimator, columns: Columns, inputs: InputSamples, probabilities: bool
) -> list[tuple[str, Array]]:
    if isinstance(estimator, ReceptiveGraphClassifier):
        chances = estimator._estimates(inputs)
        output = [("prediction", estimator.classes_[chances.argmax(1)])]
        if probabilities:
            headings = [f"probability_{label}" for label in estimator.classes_]
            output += zip(headings, chances.T.astype(np.float32), strict=True)
        return output
    amounts = estimator._estimates(inputs).reshape(len(inputs.values), -1).T
    if len(amounts) == 1:
        return [("prediction", amounts[0])]
    names = columns.targets or range(len(amounts))
    return [(f"prediction_{name}", values) for name, values in zip(names, amounts, strict=True)]
