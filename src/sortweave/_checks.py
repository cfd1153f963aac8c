"""Argument checks whose messages say what was expected and what was found."""

import math
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

from sortweave._errors import UserTypeError, UserValueError


def suggestion(found: object, known: Iterable[object]) -> str:
    """A question that offers the nearest known name, or nothing if none is near."""
    near = get_close_matches(str(found), [name for name in known if isinstance(name, str)], n=1)
    return f" Did you mean {near[0]!r}?" if near else ""


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in tuple(choices):
        listed = ", ".join(map(repr, choices))
        raise UserValueError(
            f"{name} must be one of {listed}; found {value!r}.{suggestion(value, choices)}"
        )


def check_flag(name: str, value: object) -> None:
    if value not in (True, False):
        raise UserTypeError(f"{name} must be true or false; found {value!r}.")


def check_int(name: str, value: Any, minimum: int = 1, maximum: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise UserTypeError(f"{name} must be an integer; found {value!r}.")
    number = int(value)
    if number < minimum or (maximum is not None and number > maximum):
        limits = f"at least {minimum}" if maximum is None else f"from {minimum} to {maximum}"
        raise UserValueError(f"{name} must be {limits}; found {number}.")
    return number


def check_number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise UserTypeError(f"{name} must be a number; found {value!r}.")
    return float(value)


def check_fraction(name: str, value: Any) -> float:
    if not 0 <= (number := check_number(name, value)) < 1:
        raise UserValueError(f"{name} must be at least 0 and below 1; found {value}.")
    return number


def check_positive(name: str, value: Any, maximum: float = math.inf) -> float:
    number = check_number(name, value)
    if not (0 < number <= maximum and math.isfinite(number)):
        limit = "finite" if maximum == math.inf else f"at most {maximum:g}"
        raise UserValueError(f"{name} must be above 0 and {limit}; found {value!r}.")
    return number
