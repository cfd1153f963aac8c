"""Which samples are held out. Groups stay together, and overlapping windows never part."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import TimeSeriesSplit

from sortweave._fitting._request import Request
from sortweave._fitting._samples import Samples
from sortweave._wording import counted
from sortweave.data import hold_out
from sortweave.graphs import Array

_FEWEST_UNITS = 5
_PIECES_OF_A_CLASS, _BLOCKS = 10, 20


class Fold(NamedTuple):
    train: Array
    test: Array


class Units(NamedTuple):
    """Samples that are too much alike to count as independent share a number."""

    numbers: Array
    noun: str
    natural: bool = True  # else they are pieces of something longer

    @property
    def total(self) -> int:
        return len(np.unique(self.numbers))


def units_of(samples: Samples, request: Request) -> Units | None:
    """None where each sample stands alone."""
    if samples.groups is not None:
        return Units(pd.factorize(samples.groups, sort=True)[0], "group")
    if samples.recordings is not None:
        return _units_of_windows(samples, samples.recordings, request)
    if request.holding_out == "time":
        return Units(np.arange(len(samples)) * _BLOCKS // len(samples), "block", False)
    return None


def _units_of_windows(samples: Samples, recordings: Array, request: Request) -> Units:
    """Trials; or runs of one label, if each class has several; or else pieces of those runs."""
    classes = np.zeros(len(samples), int) if samples.classes is None else samples.classes
    runs = np.cumsum((np.diff(recordings, prepend=-1) != 0) | (np.diff(classes, prepend=-1) != 0))
    for units in [Units(recordings, "trial")] * bool(request.trial) + [Units(runs, "run")]:
        repeated = pd.Series(units.numbers).groupby(classes).nunique().min() > 1
        if repeated and units.total >= max(_FEWEST_UNITS, request.folds or 0):
            return units
    pieces = max(_BLOCKS if samples.classes is None else _PIECES_OF_A_CLASS, request.folds or 0)
    piece = (
        pd.Series(runs).groupby(runs).cumcount() // np.ceil(np.bincount(classes) / pieces)[classes]
    )
    return Units(pd.factorize(runs * len(samples) + piece)[0], "block", False)


def one_fold(samples: Samples, request: Request, fraction: float) -> Fold:
    by_time = request.holding_out == "time"
    units = None if by_time else units_of(samples, request)
    groups = samples.groups if samples.groups is not None else units and units.numbers
    how = "time" if by_time else "random"
    return _apart(
        samples, *hold_out(len(samples), fraction, how, request.seed, samples.classes, groups)
    )


def cross_validation(samples: Samples, request: Request, folds: int) -> list[Fold]:
    """Forward in time, each fold learns from all that came before it."""
    by_time = request.holding_out == "time"
    units = None if by_time else units_of(samples, request)
    units = units or Units(np.arange(len(samples)), samples.noun)
    if folds > (most := units.total - 2 * by_time):
        source = f" in {request.group!r}" if request.group else ""
        raise ValueError(
            f"--folds {folds} needs at least {folds + 2 * by_time} {units.noun}s; found "
            f"{units.total:,}{source}. Use --folds {most} or fewer, or more {units.noun}s."
            if most > 1
            else f"--folds needs at least 2 groups; found 1{source}. Leave --group out."
        )
    if by_time:
        return [_apart(samples, *fold) for fold in TimeSeriesSplit(folds).split(samples.y)]
    dealt = _dealt(units.numbers, samples.classes, request.seed) % folds
    return [_apart(samples, *map(np.flatnonzero, (dealt != k, dealt == k))) for k in range(folds)]


def _dealt(units: Array, classes: Array | None, seed: int) -> Array:
    """Each sample's turn, when the units are shuffled and dealt one class after another."""
    units = np.unique(units, return_inverse=True)[1]
    order = np.random.default_rng(seed).permutation(units.max() + 1)
    if classes is not None:
        counts = np.zeros((len(order), classes.max() + 1), int)
        np.add.at(counts, (units, classes), 1)
        order = order[counts.argmax(1)[order].argsort(kind="stable")]
    return order.argsort()[units]


def _apart(samples: Samples, train: Array, test: Array) -> Fold:
    """Without the training windows that share a row with a test window."""
    if samples.starts is None:
        return Fold(train, test)
    window, tested, starts = (
        samples.x.shape[2],
        np.sort(samples.starts[test]),
        samples.starts[train],
    )
    near = tested.searchsorted(starts + window) - tested.searchsorted(starts - window, "right")
    return Fold(train[near == 0], test)


def describe(samples: Samples, request: Request, folds: list[Fold]) -> str:
    """How they were held out."""
    units = units_of(samples, request)
    if request.holding_out == "time":
        return "forward in time" if request.folds else "the last in time"
    if units is None:
        return "drawn at random"
    whole = counted(units.total, units.noun) + (f" in {request.group!r}" if request.group else "")
    return (
        f"of {whole}" if request.folds else f"{len(set(units.numbers[folds[0].test]))} of {whole}"
    )
