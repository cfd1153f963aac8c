"""The thresholds that a user gives for the plain tests of a channel or a column."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from sortweave._checks import check_choice
from sortweave._errors import UserTypeError, UserValueError
from sortweave._quantities import by_column
from sortweave._series import Layout
from sortweave._wording import kind_of, option

Pair = tuple[float, float]
_EXAMPLE = '{"temp": {"spike": (2, 5)}}'


class Thresholds(NamedTuple):
    """An end that is left open is NaN, which nothing exceeds."""

    range: Pair | None = None  # the lowest and the highest value that is not suspect
    spike: Pair | None = None  # the sizes above which it is suspect, and fails
    flat_line: Pair | None = None  # the repeats from which on it is


def thresholds_by_column(given: Any, layout: Layout) -> list[Thresholds]:
    """For each of the channels by the sensors. Each test of a column overrides its channel's."""
    if given is not None and not (
        isinstance(given, Mapping) and all(isinstance(each, Mapping) for each in given.values())
    ):
        raise UserTypeError(
            f"thresholds must be a dict such as {_EXAMPLE}; found {kind_of(given)}."
        )
    by_test: dict[str, dict[Any, Pair]] = {test: {} for test in Thresholds._fields}
    for name, tests in (given or {}).items():
        for test, pair in tests.items():
            check_choice(f"Each test in {option('thresholds')}", test, Thresholds._fields)
            by_test[test][name] = _checked(test, pair, name)
    keys = [(channel, sensor) for channel in layout.targets for sensor in layout.sensors]
    pairs = (by_column("thresholds", each, keys) for each in by_test.values())
    return list(map(Thresholds, *pairs))


def _checked(test: str, pair: Any, name: Any) -> Pair:
    ends = list(pair) if isinstance(pair, tuple | list) else []
    if len(ends) != 2 or not all(end is None or isinstance(end, Real) for end in ends):
        raise UserTypeError(
            f"The {test} thresholds of {name!r} must be two numbers, of which either may be None; "
            f"found {pair!r}."
        )
    first, second = np.array(ends, float)
    least = {"range": -np.inf, "spike": 0, "flat_line": 0.5}[test]
    if first > second or first <= least or second <= least:
        rule = "the lowest value, then the highest"
        if test != "range":
            rule = "positive: the one for suspect, then a larger one for fail"
        raise UserValueError(f"The {test} thresholds of {name!r} must be {rule}; found {pair!r}.")
    return first, second
