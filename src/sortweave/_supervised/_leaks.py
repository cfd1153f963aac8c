"""Choosing a split whose test samples are no near copies of the training samples."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._supervised._features import baseline_input
from sortweave._supervised._folds import Splitter
from sortweave._supervised._preprocessor import SamplePreprocessor
from sortweave._supervised._samples import Samples
from sortweave._supervised._unnamed_ids import is_in_blocks, refuse_unnamed_id
from sortweave._wording import option, quoted

_MOST_VALUES = 2**21
_ALIKE = 0.5


def safe_split(samples: Samples, at_random: Splitter) -> str:
    """The split for samples that have no groups, where the user chose none."""
    split = "time" if samples.timed or _leaks_at_random(samples, at_random) else "random"
    refuse_unnamed_id(samples, split)
    if split == "time" and samples.classes is not None and is_in_blocks(samples.classes):
        why = "are timed" if samples.timed else "are each like the one before"
        raise UserValueError(
            f"Cannot tell how to split the {samples.noun}s. They {why}, so a random split would "
            "test on near copies; but each class comes in one stretch, so a split by time would "
            f"miss classes. Give subjects or sessions as {option('groups')}, or a second recording "
            f"as {option('test')}. For a score that may be far too high, use "
            f"{option('split', 'random')}."
        )
    return split


def random_split_cautions(samples: Samples, at_random: Splitter) -> list[str]:
    """For a user who asked for a random split, where another would have been chosen."""
    if samples.shared_ids:
        return [
            f"As asked, the split is random, although {samples.noun}s share their "
            f"{quoted(samples.shared_ids)}. The scores may not hold for a new one."
        ]
    if _leaks_at_random(samples, at_random):
        return [
            f"As asked, the split is random, although neighbouring {samples.noun}s are alike. It "
            f"tests on near copies of training {samples.noun}s, so the scores may be far too high."
        ]
    return []


def _leaks_at_random(samples: Samples, at_random: Splitter) -> bool:
    """Windows are held out in whole runs or trials, if there are enough of those."""
    clusters = at_random.clusters(samples)
    return not clusters.natural if clusters else _follow_one_another(samples)


def _follow_one_another(samples: Samples) -> bool:
    """A table that is merely sorted by its target does not count."""
    if (classes := samples.classes) is None:
        amounts = pd.Series(samples.y[:, 0])
        in_order = amounts.is_monotonic_increasing or amounts.is_monotonic_decreasing
        if in_order or _likeness(samples.y[:, :1])[0] < _ALIKE:
            return False
    else:
        by_chance = ((np.bincount(classes) / len(classes)) ** 2).sum()
        if (classes[1:] == classes[:-1]).mean() < by_chance + _ALIKE * (1 - by_chance):
            return False
    first = slice(max(50, _MOST_VALUES // samples.x[0].size))
    x = baseline_input(samples.x[first])
    x = SamplePreprocessor.of(x).apply(x, float)
    likeness = _likeness(x, None if classes is None else classes[first])
    return bool(np.quantile(likeness, 0.75) > max(0.3, 3 / np.sqrt(len(x))))


def _likeness(x: Array, classes: Array | None = None) -> Array:
    """Of each column's rows to those before them, apart from what their classes explain.

    A few spikes hide it in the values, and the noise around a rare event hides it in their ranks.
    """
    return np.maximum(*(_autocorrelations(each, classes) for each in (x, rankdata(x, axis=0))))


def _autocorrelations(x: Array, classes: Array | None) -> Array:
    if classes is None:
        x = x - x.mean(0)
    else:
        x = x - pd.DataFrame(x).groupby(classes).transform("mean").to_numpy()
    return (x[1:] * x[:-1]).sum(0) / (x**2).sum(0).clip(min=1e-300)
