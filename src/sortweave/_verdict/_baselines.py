"""The baselines of one evaluation: which there are, and which of them failed."""

from collections.abc import Callable, Collection, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from sklearn.base import clone

from sortweave._arrays import Array
from sortweave._checks import suggestion
from sortweave._errors import UserTypeError, UserValueError
from sortweave._notes import held_notes, notify
from sortweave._series import Series
from sortweave._verdict._scores import OURS
from sortweave._wording import counted, kind_of, quoted

T = TypeVar("T")

# The other columns of `Evaluation.predictions`.
_KEYS = ("truth", "fold", "copy", "group", "target", "origin", "time", "step", "sensor", "channel")
_MOST_CHARACTERS = 300


class NotApplicableError(Exception):
    """A built-in baseline does not suit the data. Its text says why, as a clause."""


@dataclass(frozen=True)
class UsersBaseline:
    """A user's function or model. It reads tables of the user's own kind."""

    model: Any

    def fitted(self, *training: Any) -> Any:
        """A fitted copy of a model."""
        copy = clone(self.model, safe=False)
        copy.fit(*training)
        return copy

    def on_series(self, training: Series, method: str) -> Callable[[Series], Array]:
        """The function, or a fitted copy's method, from a series to an array like its values."""
        is_model = hasattr(self.model, "fit") and hasattr(self.model, method)
        function = getattr(self.fitted(training.to_table()), method) if is_model else self.model

        def values(series: Series) -> Array:
            returned = function(series.to_table())
            return series.on_steps(series.given.unwrap(returned, len(series.matrix)))

        return values


class Baselines:
    def __init__(self, given: Any, built_in: Collection[str], say: Callable[[str], None]) -> None:
        if not isinstance(given, Mapping | None):
            raise UserTypeError(
                f"baselines must be a dict from names to models; found {kind_of(given)}. Write "
                "baselines={'its name': model}."
            )
        self._given, self._say = dict(given or {}), say
        self.cautions: list[str] = []
        self.failed: set[str] = set()
        for name, model in self._given.items():
            _check_name(name)
            if model is None and name not in built_in:
                raise UserValueError(
                    f"None leaves out a built-in baseline, one of {quoted(built_in, 9)}; found "
                    f"{name!r}.{suggestion(name, built_in)}"
                )

    def check_kinds(self, accepts: Callable[[Any], bool], expected: str) -> None:
        for name, model in self._given.items():
            if model is not None and (isinstance(model, type) or not accepts(model)):
                raise UserTypeError(f"The baseline {name!r} must be {expected}; found {model!r}.")

    def predictions(
        self, built_in: Mapping[str, Any], predict: Callable[[str, Any], T]
    ) -> dict[str, T]:
        """What `predict(name, model)` gives for each baseline that has not failed."""
        found = {}
        for name, model in {**built_in, **self._given}.items():
            if model is not None and name not in self.failed:
                self._say(f"Baseline: {name}.")
                model = UsersBaseline(model) if name in self._given else model
                if (predicted := self._attempt(name, model, predict)) is not None:
                    found[name] = predicted
        return found

    def _attempt(self, name: str, model: Any, predict: Callable[[str, Any], T]) -> T | None:
        try:
            # A user's model may call ours many times, and their notes are not this evaluation's.
            with held_notes() if isinstance(model, UsersBaseline) else nullcontext():
                return predict(name, model)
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
