"""The baselines of one evaluation: which there are, and which of them failed."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from sortweave._checks import suggestion
from sortweave._errors import UserTypeError, UserValueError
from sortweave._notes import collected_notes, notify
from sortweave._wording import counted, quoted
from sortweave.evaluation._scores import OURS
from sortweave.graphs import Array
from sortweave.training import Reporter

T = TypeVar("T")

# The other columns of `Evaluation.predictions`.
_KEYS = ("truth", "fold", "copy", "group", "target", "origin", "time", "step", "sensor", "channel")
_MOST_CHARACTERS = 300


class NotApplicableError(Exception):
    """A built-in baseline does not suit the data. Its text says why, as a clause."""


class Baselines:
    """`adapted` takes a user's model to the job's own kind, or raises a TypeError."""

    def __init__(
        self, given: Mapping[str, Any], built_in: Collection[str], adapted: Callable[[Any], Any]
    ) -> None:
        self._given: dict[str, Any] = {}
        self.cautions: list[str] = []
        self.failed: set[str] = set()
        for name, model in given.items():
            _check_name(name)
            if model is None and name not in built_in:
                raise UserValueError(
                    f"None leaves out a built-in baseline, one of {quoted(built_in, 9)}; found "
                    f"{name!r}.{suggestion(name, built_in)}"
                )
            try:
                self._given[name] = None if model is None else adapted(model)
            except TypeError as error:
                raise UserTypeError(f"The baseline {name!r} {error}") from None

    def predictions(
        self, built_in: Mapping[str, Any], predict: Callable[[str, Any], T], verbose: bool
    ) -> dict[str, T]:
        """What `predict(name, model)` gives for each baseline that has not failed."""
        found = {}
        for name, model in {**built_in, **self._given}.items():
            if model is not None and name not in self.failed:
                Reporter(verbose).say(f"Baseline: {name}.")
                if (predicted := self._attempt(name, partial(predict, name, model))) is not None:
                    found[name] = predicted
        return found

    def _attempt(self, name: str, predict: Callable[[], T]) -> T | None:
        try:
            with collected_notes(quiet=True):  # the network's fit has made them
                return predict()
        except NotApplicableError as error:
            self.failed.add(name)
            notify(f"Skipped the baseline {name!r}: {error}.")
            return None
        except Exception as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split())[:_MOST_CHARACTERS]
            self.failed.add(name)
            self.cautions.append(f"The baseline {name!r} failed, and is not scored. {cause}")
            notify(self.cautions[-1])
            return None

    def completed(self, name: str, estimates: Array, truth: Array, stand_in: Array) -> Array:
        """The estimates with `stand_in` in their gaps, so that all are scored on the same cells."""
        scored = ~np.isnan(truth)
        lacking = scored & ~np.isfinite(estimates)
        if not lacking.any():
            return estimates
        if lacking.sum() == scored.sum():
            raise UserValueError("It gave no finite number for any of the scored readings.")
        self.cautions.append(
            f"The baseline {name!r} gave no number for {counted(int(lacking.sum()), 'reading')} of "
            f"{scored.sum():,}. The simplest built-in baseline stands in for it there."
        )
        return np.where(lacking, stand_in, estimates)


def _check_name(name: Any) -> None:
    if not isinstance(name, str):
        raise UserTypeError(f"Each baseline needs a name that is text; found {name!r}.")
    if not name.strip() or name in (OURS, *_KEYS) or name.startswith(f"{OURS}_q"):
        raise UserValueError(f"A baseline may not be called {name!r}. Choose another name.")


def as_matrix(returned: Any, like: Any) -> Array:
    """What a user's model returned for a series, as (rows, columns) in the order of `like`."""
    frames = isinstance(returned, pd.DataFrame) and isinstance(like, pd.DataFrame)
    if frames and set(returned.columns) >= set(like.columns):
        returned = returned[like.columns]
    values = np.asarray(returned.numpy(force=True) if hasattr(returned, "detach") else returned)
    one_column = like.shape[1:] == (1,) and values.shape == like.shape[:1]
    if values.shape != like.shape and not one_column:
        raise UserValueError(f"Expected a result of shape {like.shape}; found {values.shape}.")
    return values.astype(float).reshape(len(values), -1)
