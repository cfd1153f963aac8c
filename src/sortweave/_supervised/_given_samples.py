"""A user's X, y and groups as `Samples`, and whether they are enough to train and test on."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets

from sortweave._arrays import Array, to_numpy
from sortweave._errors import UserValueError, checking_input
from sortweave._notes import notify
from sortweave._supervised._folds import Fold
from sortweave._supervised._input_samples import InputSamples
from sortweave._supervised._samples import Samples
from sortweave._tables import MOST_NUMBERED_CLASSES
from sortweave._wording import counted, option, quoted
from sortweave.graphs import as_numbers

FEWEST_SAMPLES = 10


def as_samples(X: Any, y: Any = None, groups: Any = None, *, classifies: bool) -> Samples:
    if isinstance(X, Samples):
        return X
    if y is None:
        raise UserValueError("A classifier or a regressor needs `y`, the targets; found none.")
    inputs = InputSamples.of(X)
    size, values = len(inputs.values), _for_each_sample("y", y, len(inputs.values))
    if classifies:
        values = values[:, 0] if values.shape[1:] == (1,) else values
        if values.ndim > 1:
            raise UserValueError(f"y must have one label a sample; found shape {values.shape}.")
        with checking_input():
            check_classification_targets(values)
    else:
        values = as_numbers("y", values).astype(float).reshape(size, -1)
    count = 1 if classifies else values.shape[1]
    unnamed = ["y"] if count == 1 else [f"y{number}" for number in range(count)]
    named = y.columns if isinstance(y, pd.DataFrame) else filter(None, [getattr(y, "name", None)])
    if groups is not None:
        groups = _for_each_sample("groups", groups, size).reshape(size)
    return Samples(inputs, values, list(map(str, named)) or unnamed, groups)


def _for_each_sample(name: str, given: Any, size: int) -> Array:
    values = np.asarray(to_numpy(given))
    if values.shape[:1] != (size,):
        raise UserValueError(
            f"{name} must have an entry for each of the {size:,} samples in X; found shape "
            f"{values.shape}."
        )
    if (missing := pd.isna(values)).any():
        raise UserValueError(
            f"{name} must have no gaps; found one at position {missing.nonzero()[0][0]}. Leave "
            "such samples out."
        )
    return values


def check_count(samples: Samples, fewest: int) -> None:
    if len(samples) < fewest:
        source = f" in {samples.inputs.source}" if samples.inputs.source else ""
        remedy = f" Use a shorter {option('window')} or {option('stride')}."
        raise UserValueError(
            f"Expected at least {counted(fewest, samples.noun)} with a target{source}; found "
            f"{len(samples)}.{remedy if samples.windows else ''}"
        )


def check_folds(samples: Samples, tested: Samples, folds: list[Fold]) -> None:
    noun = samples.noun
    if (fewest := min(len(fold.train) for fold in folds)) < 2:
        which, remedy = "", "more data"
        if samples.windows:
            which, remedy = " that overlap no test window", f"a shorter {option('window')}"
        raise UserValueError(
            f"Training needs at least 2 {noun}s{which}; found {fewest}. Hold out less, or use "
            f"{remedy}."
        )
    if samples.y.ndim > 1:
        return
    pairs = [(samples.y[fold.train].tolist(), tested.y[fold.test].tolist()) for fold in folds]
    for trained, _ in pairs:
        _check_classes(trained, samples.targets[0])
    _note_lone_labels(pairs[0][0])
    if unseen := {label for trained, test in pairs for label in set(test) - set(trained)}:
        where = " in some fold" if len(folds) > 1 else ""
        notify(
            f"No training {noun} has the label {quoted(sorted(unseen))}{where}, so every model "
            "gets it wrong."
        )
    if untested := set(samples.y.tolist()).difference(*(test for _, test in pairs)):
        notify(f"No test {noun} has the label {quoted(sorted(untested))}.")


def _check_classes(labels: list[Any], name: str) -> None:
    if len(classes := sorted(set(labels))) < 2:
        raise UserValueError(
            f"The target {name!r} needs at least 2 classes among the training rows; found only "
            f"{classes}. If the rows are in the order of their labels, use another "
            f"{option('split')}."
        )
    if len(classes) > max(MOST_NUMBERED_CLASSES, len(labels) / 2):
        raise UserValueError(
            f"The target {name!r} has {counted(len(classes), 'label')} in {len(labels):,} training "
            "rows, too many to be classes. Check the target, or make the task a regression."
        )


def _note_lone_labels(labels: list[Any]) -> None:
    if lone := [label for label, count in Counter(labels).items() if count == 1]:
        notify(f"Only one training row has the label {quoted(lone)}. Is it misspelt?")
