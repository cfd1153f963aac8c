"""Which samples are held out. Groups stay together, and overlapping windows never part."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._supervised._samples import Samples, Windows
from sortweave._verdict import Clusters
from sortweave._wording import counted, option
from sortweave.data import hold_out

_FEWEST_CLUSTERS = 5
_PIECES_OF_A_CLASS, _BLOCKS = 10, 20


class Fold(NamedTuple):
    train: Array
    test: Array


@dataclass(frozen=True)
class Splitter:
    how: str  # "random", "time" or "group"
    seed: int
    folds: int | None = None

    def split(self, samples: Samples, fraction: float) -> list[Fold]:
        """The folds of a cross-validation, or else one that tests this fraction."""
        if self.folds:
            return self._cross_validation(samples, self.folds)
        return [self.one_fold(samples, fraction)]

    def one_fold(self, samples: Samples, fraction: float) -> Fold:
        by_time, groups = self.how == "time", samples.groups
        if groups is None and not by_time and (clusters := self.clusters(samples)):
            groups = clusters.numbers
        how = "time" if by_time else "random"
        train, test = hold_out(len(samples), fraction, how, self.seed, samples.classes, groups)
        return _without_overlap(samples, train, test)

    def clusters(self, samples: Samples) -> Clusters | None:
        """The clusters of these samples, or None if each stands alone."""
        if samples.groups is not None:
            return Clusters(pd.factorize(samples.groups, sort=True)[0], "group")
        if samples.windows:
            return self._clusters_of_windows(samples, samples.windows)
        if self.how == "time":
            blocks = np.arange(len(samples)) * _BLOCKS // len(samples)
            return Clusters(blocks, "block", natural=False)
        return None

    def _clusters_of_windows(self, samples: Samples, windows: Windows) -> Clusters:
        """Trials; or runs of one label, if each class has several; or else pieces of those runs."""
        classes = np.zeros(len(samples), int) if samples.classes is None else samples.classes
        begins = (np.diff(windows.recordings, prepend=-1) != 0) | (
            np.diff(classes, prepend=-1) != 0
        )
        runs = np.cumsum(begins)

        def are_enough(numbers: Array) -> bool:
            repeated = pd.Series(numbers).groupby(classes).nunique().min() > 1
            return repeated and len(set(numbers)) >= max(_FEWEST_CLUSTERS, self.folds or 0)

        if windows.within_trials and are_enough(windows.recordings):
            return Clusters(windows.recordings, "trial")
        if are_enough(runs):
            return Clusters(runs, "run")
        pieces = max(_BLOCKS if samples.classes is None else _PIECES_OF_A_CLASS, self.folds or 0)
        lengths = np.ceil(np.bincount(classes) / pieces)[classes]
        piece = pd.Series(runs).groupby(runs).cumcount() // lengths
        return Clusters(pd.factorize(runs * len(samples) + piece)[0], "block", natural=False)

    def _cross_validation(self, samples: Samples, folds: int) -> list[Fold]:
        """Forward in time, each fold learns from all that came before it."""
        each_alone = Clusters(np.arange(len(samples)), samples.noun)
        if self.how == "time":
            from sklearn.model_selection import TimeSeriesSplit  # slow to import

            _check_folds(folds, each_alone, samples, spare=2)
            pairs = TimeSeriesSplit(folds).split(samples.y)
        else:
            clusters = self.clusters(samples) or each_alone
            _check_folds(folds, clusters, samples, spare=0)
            fold = _shuffled_order(clusters.numbers, samples.classes, self.seed) % folds
            pairs = ((np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(folds))
        return [_without_overlap(samples, train, test) for train, test in pairs]

    def name(self, samples: Samples) -> str:
        """The kind of split, in the words that follow "Split"."""
        if self.how == "time":
            return "by time"
        if self.how == "group":
            was_found = samples.group_name in samples.shared_ids
            return f"by group{_in_column(samples)}" if was_found else "by group"
        clusters = self.clusters(samples)
        return f"at random, in whole {clusters.noun}s" if clusters else "at random"

    def describe(self, samples: Samples, folds: list[Fold]) -> str:
        """How the test samples were chosen, in words."""
        if self.how == "time":
            return "forward in time" if self.folds else "the last in time"
        if (clusters := self.clusters(samples)) is None:
            return "drawn at random"
        whole = counted(clusters.total, clusters.noun) + _in_column(samples)
        if self.folds:
            return f"of {whole}"
        return f"{len(set(clusters.numbers[folds[0].test]))} of {whole}"


def _in_column(samples: Samples) -> str:
    return "" if samples.group_name == "group" else f" in {samples.group_name!r}"


def _check_folds(folds: int, clusters: Clusters, samples: Samples, spare: int) -> None:
    most, noun = clusters.total - spare, clusters.noun
    if most < 2:
        raise UserValueError(
            f"{option('folds')} needs at least 2 groups; found 1{_in_column(samples)}. Leave "
            f"{option('groups')} out."
        )
    if folds > most:
        raise UserValueError(
            f"{option('folds', folds)} needs at least {folds + spare} {noun}s; found "
            f"{clusters.total:,}{_in_column(samples)}. Use {option('folds', most)} or fewer, or "
            f"more {noun}s."
        )


def _shuffled_order(clusters: Array, classes: Array | None, seed: int) -> Array:
    """Each sample's place, when the clusters are shuffled and then sorted by their main class."""
    clusters = np.unique(clusters, return_inverse=True)[1]
    order = np.random.default_rng(seed).permutation(clusters.max() + 1)
    if classes is not None:
        counts = np.zeros((len(order), classes.max() + 1), int)
        np.add.at(counts, (clusters, classes), 1)
        order = order[counts.argmax(1)[order].argsort(kind="stable")]
    return order.argsort()[clusters]


def _without_overlap(samples: Samples, train: Array, test: Array) -> Fold:
    """The fold, less the training windows that share a row with a test window."""
    if not samples.windows:
        return Fold(train, test)
    length, starts = samples.x.shape[2], samples.windows.starts[train]
    tested = np.sort(samples.windows.starts[test])
    near = tested.searchsorted(starts + length) - tested.searchsorted(starts - length, "right")
    return Fold(train[near == 0], test)
