"""`sortweave predict`: a part of the table at a time, so that its size does not matter."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from sortweave._fitting._columns import Columns
from sortweave._fitting._series._predict import predict_series
from sortweave._io import Options, open_table
from sortweave._reports import to_csv
from sortweave._wording import counted
from sortweave.estimators import Estimator, ReceptiveGraphClassifier, SeriesModel, read_estimator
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
    nodes, kept = columns.find_in(file), file.find(kept)
    # Where a row has nothing but readings, one with none is still a sample.
    file.keeps_empty_rows = set(file.names) - file.unnamed <= set(nodes)
    for note in file.notes:
        say(note)
    missing, said = 0, len(file.notes)
    for number, part in enumerate(file.parts(kept, max(1, _PART_CELLS // len(file.names)))):
        x = part.numbers(nodes)
        missing += int(np.isnan(x).sum())
        output = [(name, part.texts(name)) for name in kept]
        output += _predictions(estimator, columns, x, probabilities)
        frame = pd.DataFrame({i: values for i, (_, values) in enumerate(output)})
        yield to_csv(frame.set_axis([name for name, _ in output], axis=1), not number, escape)
    for note in file.notes[said:]:
        say(note)
    if missing:
        say(f"Filled {counted(missing, 'missing cell')} with the training rows' means.")


def _columns_of(estimator: Estimator) -> Columns:
    """For a model that was fitted in Python."""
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
