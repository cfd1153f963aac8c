"""What a user says that the columns measure, checked and matched to them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

from sortweave._checks import check_choice, suggestion
from sortweave._errors import UserTypeError, UserValueError
from sortweave._names import loose
from sortweave._quantities._counter import Counter
from sortweave._quantities._quantity import Amount, Direction, Level, Limits, Quantity, State
from sortweave._wording import kind_of, option, quoted

KINDS: dict[str, type[Quantity]] = {
    each.kind: each for each in (Level, Amount, Counter, Direction, State)
}
_ATTRIBUTE = "sortweave"

# A column's channel and sensor. A lone channel has no name, and neither has the sensor of a
# covariate that all sensors share.
Key = tuple[str, str]


@dataclass(frozen=True)
class Declared:
    """What is known of the columns apart from their readings, by the name of a column, a channel or
    a sensor. A frame that was read from a file holds it in its `attrs`, under these fields."""

    quantities: Mapping[Any, str] | None = None
    limits: Mapping[Any, Any] | None = None
    heading: str = ""  # of a long table's only column of readings, which the keys leave out

    @classmethod
    def of_frame(cls, frame: Any) -> Self:
        return cls(**frame.attrs.get(_ATTRIBUTE, {}))

    def attach_to(self, frame: Any) -> None:
        if fields := {name: each for name, each in vars(self).items() if each}:
            frame.attrs[_ATTRIBUTE] = fields

    def by_text(self) -> tuple[dict[str, str], dict[str, Limits]]:
        """The kinds and the limits, checked, under names that are text."""
        kinds = _by_text("quantities", self.quantities, '{"wind_dir": "direction"}')
        for kind in kinds.values():
            check_choice(f"Each kind in {option('quantities')}", kind, list(KINDS))
        limits = _by_text("limits", self.limits, '{"rh": (0, 100)}')
        return kinds, {name: _checked_limits(pair, name) for name, pair in limits.items()}

    def check_names(self, keys: Sequence[Key], heading: str) -> None:
        kinds, limits = self.by_text()
        if kinds or limits:
            names = [_names_of(key, heading) for key in keys]
            _check_names("quantities", list(kinds), names)
            _check_names("limits", list(limits), names)

    def kinds(self, keys: Sequence[Key], heading: str) -> list[str | None]:
        return _by_column(self.by_text()[0], keys, heading)

    def ends(self, keys: Sequence[Key], heading: str) -> list[Limits | None]:
        return _by_column(self.by_text()[1], keys, heading)


def column_name(key: Key) -> str:
    return " ".join(filter(None, key))


def _names_of(key: Key, heading: str) -> list[str]:
    """Those that a column answers to. The later ones are more its own, and count more."""
    channel, sensor = key
    in_wide_table = [f"{sensor}_{channel}", f"{channel}_{sensor}"] if channel and sensor else []
    return list(filter(None, [heading, channel, sensor, *in_wide_table, column_name(key)]))


def _by_text(argument: str, given: Any, example: str) -> dict[str, Any]:
    if not isinstance(given, Mapping | None):
        raise UserTypeError(f"{argument} must be a dict such as {example}; found {kind_of(given)}.")
    return {
        " ".join(map(str, name)) if isinstance(name, tuple) else str(name): each
        for name, each in (given or {}).items()
    }


def _check_names(argument: str, given: list[str], names: list[list[str]]) -> None:
    known = {loose(name) for own in names for name in own}
    if unknown := [name for name in given if loose(name) not in known]:
        offered = list(dict.fromkeys(own[0] for own in names))
        raise UserValueError(
            f"Each name in {option(argument)} must be a column or a channel: {quoted(offered, 9)}; "
            f"found {quoted(unknown)}.{suggestion(unknown[0], offered[:10_000])}"
        )


def by_column(argument: str, given: Mapping[Any, Any], keys: Sequence[Key]) -> list[Any]:
    """Each column's value of another argument that goes by such names, or None."""
    by_text = _by_text(argument, given, "")
    _check_names(argument, list(by_text), [_names_of(key, "") for key in keys])
    return _by_column(by_text, keys, "")


def _by_column(given: Mapping[Any, Any], keys: Sequence[Key], heading: str) -> list[Any]:
    if not (by_name := {loose(name): each for name, each in given.items()}):
        return [None] * len(keys)
    names = (map(loose, reversed(_names_of(key, heading))) for key in keys)
    return [next((by_name[name] for name in own if name in by_name), None) for own in names]


def _checked_limits(pair: Any, name: str) -> Limits:
    ends = list(pair) if hasattr(pair, "__len__") and not isinstance(pair, str) else []
    if len(ends) != 2 or not all(end is None or isinstance(end, Real) for end in ends):
        raise UserTypeError(
            f"The limits of {name!r} must be two numbers, of which either may be None; found "
            f"{pair!r}."
        )
    low = -math.inf if ends[0] is None else float(ends[0])
    high = math.inf if ends[1] is None else float(ends[1])
    if not low < high:
        raise UserValueError(
            f"The lower limit of {name!r} must lie below the upper one; found {low:g} and {high:g}."
        )
    return low if math.isfinite(low) else None, high if math.isfinite(high) else None
