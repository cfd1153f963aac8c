"""`sortweave predict`: a part of the table at a time, so that its size does not matter."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from sortweave._fitting._columns import Columns
from sortweave._fitting._cutting import cut
from sortweave._fitting._readings import read_readings
from sortweave._fitting._series._predict import predict_series
from sortweave._io import Options, Table, open_table
from sortweave._reports import to_csv
from sortweave._wording import counted
from sortweave.estimators import (
    Estimator,
    Oddities,
    ReadingWarning,
    ReceptiveGraphClassifier,
    SeriesModel,
    read_estimator,
)
from sortweave.graphs import Array

_PART_CELLS = 2**21


def predict(
    model: Path,
    table: Path,
    options: Options,
    kept: Sequence[str],
    probabilities: bool,
    escape: bool,
    start: int | None,
    say: Callable[[str], None],
) -> Iterator[bytes]:
    """Pieces of one CSV text."""
    estimator, stored = read_estimator(model / "model.safetensors" if model.is_dir() else model)
    if isinstance(estimator, SeriesModel):
        if kept or probabilities:
            raise ValueError(
                "--keep and --probabilities are for a model of `sortweave fit`; found one of a "
                "series. Leave them out."
            )
        yield predict_series(estimator, stored, table, options, start, escape, say)
        return
    if start is not None:
        raise ValueError("--start is for a forecaster or an imputer; found neither. Leave it out.")
    columns = Columns.model_validate(stored) if stored else _columns_of(estimator)
    if probabilities and not isinstance(estimator, ReceptiveGraphClassifier):
        raise ValueError("--probabilities is for a classifier; found a regressor. Leave it out.")
    file = open_table(table, options, [*kept, *columns.targets, *columns.names])
    nodes, kept, columns = columns.find_in(file), file.find(kept), columns.cut_as_in(file)
    # Where a row has nothing but readings, one with none is still a sample.
    file.keeps_empty_rows = set(file.names) - file.unnamed <= set(nodes)
    for note in file.notes:
        say(note)
    missing, said, first = 0, len(file.notes), True
    odd = Oddities(estimator._scaler.ranges, nodes)
    marking, rows = (
        columns.cutting and columns.cutting.names,
        max(1, _PART_CELLS // len(file.names)),
    )
    for part in file.parts(kept, rows) if marking is None else [file.whole([*kept, *marking])]:
        values = read_readings(part, nodes, columns.missing)
        missing += int(np.isnan(values).sum())
        odd.add(values, part.frame.index)
        for x, output in _samples(part, values, columns, kept):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ReadingWarning)  # said once, for the whole table
                output += _predictions(estimator, columns, x, probabilities)
            frame = pd.DataFrame({i: cells for i, (_, cells) in enumerate(output)})
            yield to_csv(frame.set_axis([name for name, _ in output], axis=1), first, escape)
            first = False
    for note in [
        *file.notes[said:],
        *odd.of_range(f"The readings of {table}"),
        *odd.of_wild_cells(),
    ]:
        say(note)
    if missing and not estimator._design.flags_gaps:
        say(f"Filled {counted(missing, 'missing cell')} with the training rows' means.")


def _samples(
    table: Table, values: Array, columns: Columns, kept: list[str]
) -> Iterator[tuple[Array, list[tuple[str, Array]]]]:
    """Some samples at a time, with the columns that say which they are."""
    if (cutting := columns.cutting) is None:
        yield values, [(name, table.texts(name)) for name in kept]
        return
    cuts = cut(table, cutting, table.file.notes)
    names = dict.fromkeys([*kept, *filter(None, [cutting.group, cutting.trial])])
    texts, numbers = {name: table.texts(name) for name in names}, table.frame.index.to_numpy()
    size = max(1, _PART_CELLS // (int(cuts.lengths.max()) * values.shape[1]))
    for start in range(0, len(cuts), size):
        some = cuts[start : start + size]
        firsts, lasts = some.order[some.starts], some.order[some.ends]
        output = [(name, cells[firsts]) for name, cells in texts.items()]
        output += [("first_row", numbers[firsts]), ("last_row", numbers[lasts])]
        yield some.gather(values, columns.channels), output


def _columns_of(estimator: Estimator) -> Columns:
    """For a model that was fitted in Python."""
    if estimator._design.stride:
        raise ValueError(
            "The model was fitted on trials in Python, so it has no way to cut a table. Use "
            "estimators.load(...).predict(trials), or fit it with `sortweave fit`."
        )
    width, names = estimator.n_features_in_, getattr(estimator, "feature_names_in_", None)
    nodes = list(map(str, range(width) if names is None else names))
    width_without_header = width if names is None else None
    return Columns(
        nodes=nodes,
        targets=[],
        channels=estimator._shape[0],
        width_without_header=width_without_header,
    )


def _predictions(
    estimator: Estimator, columns: Columns, x: Array, probabilities: bool
) -> list[tuple[str, Array]]:
    if isinstance(estimator, ReceptiveGraphClassifier):
        fractions = estimator.predict_proba(columns.frame(x))
        each = (
            zip(estimator.classes_, fractions.T.astype(np.float32), strict=True)
            if probabilities
            else ()
        )
        return [
            ("prediction", estimator.classes_[fractions.argmax(1)]),
            *((f"probability_{c}", p) for c, p in each),
        ]
    amounts = estimator.predict(columns.frame(x)).reshape(len(x), -1).T
    if len(amounts) == 1:
        return [("prediction", amounts[0])]
    names = columns.targets or range(len(amounts))
    return [(f"prediction_{name}", values) for name, values in zip(names, amounts, strict=True)]
