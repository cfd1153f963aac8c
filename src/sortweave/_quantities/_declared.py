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


@dataclass(frozen=True)
class Declared:
    """A column's kind and limits, as far as they were given."""

    kind: str | None = None
    limits: Limits | None = None

    @classmethod
    def of_columns(cls, quantities: Any, limits: Any, names: Sequence[Sequence[str]]) -> list[Self]:
        """`names` has those that each column answers to, from its channel's to its own, which
        counts most."""
        kinds = by_column("quantities", quantities, names, '{"wind_dir": "direction"}')
        ends = by_column("limits", limits, names, '{"rh": (0, 100)}')
        for kind in (quantities or {}).values():
            check_choice(f"Each kind in {option('quantities')}", kind, list(KINDS))
        return [
            cls(kind, None if pair is None else _checked_limits(pair, own[-1]))
            for kind, pair, own in zip(kinds, ends, names, strict=True)
        ]


def by_column(argument: str, given: Any, names: Sequence[Sequence[str]], example: str) -> list:
    if given is None:
        return [None] * len(names)
    if not isinstance(given, Mapping):
        raise UserTypeError(f"{argument} must be a dict such as {example}; found {kind_of(given)}.")
    offered = list(dict.fromkeys(name for own in names for name in own))
    known = set(map(loose, offered))
    by_name = {loose(" ".join(map(str, k)) if type(k) is tuple else k): v for k, v in given.items()}
    if unknown := [name for name in by_name if name not in known]:
        raise UserValueError(
            f"Each name in {option(argument)} must be a column or a channel, such as "
            f"{quoted(offered)}; found {quoted(unknown)}.{suggestion(unknown[0], offered[:10_000])}"
        )
    matches = ([by_name[key] for key in map(loose, own) if key in by_name] for own in names)
    return [found[-1] if found else None for found in matches]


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
