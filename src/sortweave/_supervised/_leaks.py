"""Signs that the test samples are too much like the training samples for the scores to hold."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._names import words_of
from sortweave._supervised._features import baseline_input
from sortweave._supervised._folds import Splitter
from sortweave._supervised._preprocessor import SamplePreprocessor
from sortweave._supervised._samples import Samples
from sortweave._tables import SampleTable
from sortweave._wording import option

_GROUP_WORDS = {
    "subject",
    "subj",
    "sub",
    "participant",
    "patient",
    "person",
    "user",
    "volunteer",
    "animal",
    "mouse",
    "donor",
    "speaker",
    "session",
}
_ID_WORDS = {"id", "no", "nr", "number", "name", "code", "index"}
_MOST_VALUES = 2**21
_ALIKE = 0.5


def table_cautions(found: SampleTable, *, mixed: bool) -> list[str]:
    """`unnamed_groups` for a file, whose other columns count too."""
    if found.group:
        return []
    columns = found.columns
    marks = [*columns.targets, *(columns.cutting.names if columns.cutting else ())]
    others = found.table.frame.drop(columns=marks, errors="ignore")
    return unnamed_groups(others, columns.nodes, found.row_targets, mixed=mixed)


def unnamed_groups(
    frame: pd.DataFrame, signals: Collection[str], y: Array, *, mixed: bool
) -> list[str]:
    """Cautions on columns that seem to name subjects, by their heading or by runs of one label.

    A column that is no signal does harm only if the split has `mixed` its groups.
    """
    signals, cautions = set(signals), []
    for name, column in frame.items():
        if name in signals and (_names_groups(column) or _runs_tell_labels(column.to_numpy(), y)):
            harm = "was read as a signal"
        elif mixed and _names_groups(column):
            harm = "was not kept together"
        else:
            continue
        cautions.append(
            f"The column {name!r} seems to name subjects or other groups, and {harm}, so the "
            f"scores may not hold for a new one. To test on those, give it as {option('groups')}."
        )
    return cautions[:2]


def _names_groups(column: pd.Series) -> bool:
    words = set(words_of(str(column.name)))
    if not (words & _GROUP_WORDS and words <= _GROUP_WORDS | _ID_WORDS):
        return False
    return 2 <= column.nunique() <= len(column) / 2


def _runs_tell_labels(column: Array, y: Array) -> bool:
    if column.dtype.kind not in "iu" or y.ndim > 1:
        return False
    changes = column[1:] != column[:-1]
    runs = changes.sum() + 1
    if not 4 <= runs <= len(column) / 5 or runs != len(set(column)):
        return False
    return bool((y[1:] == y[:-1])[~changes].all()) and runs > len(set(y))


def alike_neighbors(samples: Samples, splitter: Splitter) -> list[str]:
    """A caution if a random split would test on near copies of training samples."""
    remedy = f"Use {option('split', 'time')}, or {option('groups')} for subjects or sessions."
    clusters = splitter.clusters(samples)
    if clusters and not clusters.natural:
        return [
            "The recording has too few separate runs to hold out whole ones, so test windows "
            f"lie next to training windows, and the scores may be too high. {remedy}"
        ]
    if clusters or not _follow_one_another(samples):
        return []
    return [
        f"Neighbouring {samples.noun}s are alike in readings and in target, so a random split "
        f"tests on near copies of training {samples.noun}s, and the scores may be far too high. "
        f"{remedy}"
    ]


def _follow_one_another(samples: Samples) -> bool:
    """A table that is merely sorted by its target does not count."""
    if (classes := samples.classes) is None:
        amounts = pd.Series(samples.y[:, 0])
        in_order = amounts.is_monotonic_increasing or amounts.is_monotonic_decreasing
        if in_order or _autocorrelations(samples.y[:, :1])[0] < _ALIKE:
            return False
    else:
        by_chance = ((np.bincount(classes) / len(classes)) ** 2).sum()
        if (classes[1:] == classes[:-1]).mean() < by_chance + _ALIKE * (1 - by_chance):
            return False
    first = slice(max(50, _MOST_VALUES // samples.x[0].size))
    x = baseline_input(samples.x[first])
    x = SamplePreprocessor.of(x).apply(x, float)
    if classes is not None:
        x -= pd.DataFrame(x).groupby(classes[first]).transform("mean").to_numpy()
    return bool(np.quantile(_autocorrelations(x), 0.75) > max(0.3, 3 / np.sqrt(len(x))))


def _autocorrelations(x: Array) -> Array:
    x = x - x.mean(0)
    return (x[1:] * x[:-1]).sum(0) / (x**2).sum(0).clip(min=1e-300)
