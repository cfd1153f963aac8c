"""The form of the samples that an estimator is fitted on, which new samples must share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from sortweave._arrays import Array
from sortweave._errors import UserValueError, checking_input
from sortweave._supervised._input_samples import (
    NUMBERS,
    InputSamples,
    as_table,
    as_trials,
    described,
    shape_of,
)

_TRIALS = "trials of (channels, times, nodes)"


@dataclass(frozen=True)
class SampleForm:
    shape: tuple[int, int]  # channels and nodes
    rate: float | None = None  # as in `InputSamples`
    span: tuple[float, float] | None = None

    def new_rows(self, estimator: BaseEstimator, X: Any) -> InputSamples:
        """The columns of X that the estimator was fitted on."""
        if as_trials(X, with_bads=True):
            raise UserValueError(f"X must be rows, as in training; found {_TRIALS}.")
        if len(shape := shape_of(X)) == 3:
            self._check_shape(shape[1:])
        fitted = getattr(estimator, "feature_names_in_", None)
        table = as_table(X, text_names=fitted is not None)
        if fitted is not None and isinstance(X, pd.DataFrame) and {*fitted} < {*table.columns}:
            X = table = table.loc[:, table.columns.isin(fitted)]  # the others may be ids or times
        with checking_input():
            return described(X, validate_data(estimator, table, reset=False, **NUMBERS))

    def new_trials(self, X: Any, nodes: Sequence[str] | None, strict: bool) -> InputSamples:
        """The trials in X, with the fitted `nodes` in their order."""
        if not (trials := as_trials(X, with_bads=True)):
            raise UserValueError(f"X must be {_TRIALS}, as in training; found rows.")
        with checking_input():
            x = check_array(trials.matched(nodes, self.rate), allow_nd=True, **NUMBERS)
        self._check_shape(x.shape[1::2])
        if strict and self.span and trials.span:
            _check_span(trials.span, self.span)
        return replace(trials, values=x, nodes=list(nodes) if nodes else None)

    def _check_shape(self, shape: tuple[int, ...]) -> None:
        if shape != self.shape:
            raise UserValueError(f"X must have {self.shape} channels and nodes; found {shape}.")


def _check_span(found: tuple[float, float], fitted: tuple[float, float]) -> None:
    if not np.allclose(found, fitted, atol=1e-3):
        raise UserValueError(
            "The epochs must span {:g} to {:g} s, as in training; found {:g} to {:g} s. Cut them "
            "alike, or set strict=False.".format(*fitted, *found)
        )


def training_samples(
    estimator: BaseEstimator, X: Any, y: Any, channels: int, **options: Any
) -> tuple[InputSamples, Array, SampleForm]:
    """X and y as scikit-learn checks them, with `options`. It notes the columns on the estimator.

    `channels` counts only where X does not show its own.
    """
    options |= {"ensure_min_samples": 2, **NUMBERS}
    if trials := as_trials(X):
        with checking_input():
            x, y = validate_data(estimator, trials.values, y, allow_nd=True, **options)
        if np.isnan(x).all():
            raise UserValueError(f"The trials must have readings; found none in shape {x.shape}.")
        return replace(trials, values=x), y, SampleForm(x.shape[1::2], trials.rate, trials.span)
    with checking_input():
        x, y = validate_data(estimator, as_table(X), y, **options)
    rows = described(X, x)
    if rows.channels > 1 or len(shape_of(X)) == 3:
        channels = rows.channels
    if x.shape[1] % channels:
        raise UserValueError(
            f"X must have the same columns for each of {channels} channels; found {x.shape[1]} "
            "in all."
        )
    return rows, y, SampleForm((channels, x.shape[1] // channels), rows.rate, rows.span)
