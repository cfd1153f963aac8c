"""Finding what each column measures, from its readings, its peers and its heading."""

from collections import Counter as Tally
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from sortweave._errors import UserValueError
from sortweave._quantities._counter import Counter, is_reset
from sortweave._quantities._declared import Declared, Key, column_name
from sortweave._quantities._evidence import Column, Evidence, schedule_of
from sortweave._quantities._headings import suggested_kinds, suggests_percentage
from sortweave._quantities._quantity import Amount, Direction, Level, Limits, Quantity, State
from sortweave._wording import option

MOST_DECLARED_STATES = 16
_MOST_FALLS = 0.25  # of a declared counter's changes, beside its resets


def find_quantities(
    columns: Sequence[Column], keys: Sequence[Key], given: Declared, read: Declared
) -> list[Quantity]:
    """A quantity for each column. The sensors of a channel measure one thing, and columns without
    a channel may each measure another.

    What is `given` holds. What was known when the table was `read` holds unless the readings
    contradict it, since they may have been changed since.
    """
    given.check_names(keys, read.heading)
    kinds, earlier = (each.kinds(keys, read.heading) for each in (given, read))
    limits, earlier_limits = (each.ends(keys, read.heading) for each in (given, read))
    # A heading such as "value" may stand over anything.
    telling = suggested_kinds(read.heading) or suggests_percentage(read.heading)
    channels: dict[str, list[int]] = {}
    for place, (channel, _) in enumerate(keys):
        channels.setdefault(channel or (read.heading if telling else ""), []).append(place)
    found: dict[int, Quantity] = {}
    for channel, places in channels.items():
        headings = {i: channel or keys[i][1] for i in places}
        own = [columns[i] for i in places]
        shown = _channels_kinds(own, channel) if channel else _own_kinds(own, [*headings.values()])
        by_kind: dict[str, list[int]] = {}
        for i, kind in zip(places, shown, strict=True):
            if kinds[i] and (objection := _objection(columns[i], kinds[i], column_name(keys[i]))):
                raise UserValueError(objection)
            kept = None if _objection(columns[i], earlier[i], "") else earlier[i]
            by_kind.setdefault(kinds[i] or kept or kind, []).append(i)
        for kind, alike in by_kind.items():
            peers, names = [columns[i] for i in alike], [headings[i] for i in alike]
            for i, built in zip(alike, _BUILDERS[kind](peers, names, bool(channel)), strict=True):
                found[i] = _with_limits(built, limits[i] or earlier_limits[i], headings[i])
    return [found[place] for place in range(len(keys))]


def _objection(column: Column, kind: str | None, name: str) -> str | None:
    """Why a column cannot be of a kind that it is said to be."""
    if kind == "counter":
        x, changes = column.readings, column.changes
        falls = np.count_nonzero((changes < 0) & ~is_reset(x[:-1], x[1:]))
        if falls > max(_MOST_FALLS * np.count_nonzero(changes), 3):
            return (
                f"A counter falls only when it is reset; found {falls:,} other falls in {name!r}. "
                f"If it holds so much for each row, call it an amount in {option('quantities')}."
            )
    if kind == "state" and (count := len(column.tally[0])) > MOST_DECLARED_STATES:
        return (
            f"A state has at most {MOST_DECLARED_STATES} values; found {count:,} in {name!r}. "
            f"Call it a level in {option('quantities')}."
        )
    return None


def _kind(column: Column, suggested: set[str], peers: Collection[str] = ()) -> str:
    """`peers` are the kinds that many other columns have."""
    evidence = dict(column.evidence)
    if "level" in suggested:
        # Wind is often calm, and may be in whole knots. The readings cannot tell it from an amount.
        evidence["amount"] = Evidence.NONE
    for kind, each in evidence.items():
        supported = kind in suggested or (each == Evidence.LIKELY and kind in peers)
        if each == Evidence.PLAIN or (each and supported):
            return kind
    return "level"


def _usual_kinds(columns: list[Column], kinds: list[str]) -> list[str]:
    """The kinds other than a level that a quarter of the varying columns have, commonest first."""
    varying = [kind for column, kind in zip(columns, kinds, strict=True) if column.varies]
    counts = Tally(kind for kind in varying if kind != "level").most_common()
    return [kind for kind, count in counts if 4 * count >= len(varying)]


def _channels_kinds(columns: list[Column], channel: str) -> list[str]:
    kinds = [_kind(column, suggested_kinds(channel)) for column in columns]
    for kind in _usual_kinds(columns, kinds):
        allowing = [column.evidence[kind] > Evidence.NONE for column in columns if column.varies]
        if all(allowing) or (kind != "state" and np.mean(allowing) > 0.5):
            return [kind] * len(columns)
    return ["level"] * len(columns)


def _own_kinds(columns: list[Column], headings: list[str]) -> list[str]:
    suggested = list(map(suggested_kinds, headings))
    peers = _usual_kinds(columns, list(map(_kind, columns, suggested)))
    return [
        _kind(column, own, () if own else peers)
        for column, own in zip(columns, suggested, strict=True)
    ]


def _levels(columns: list[Column], headings: list[str], one_channel: bool) -> list[Quantity]:
    levels: list[Quantity] = []
    lows, highs = (_resting_limits(columns, end, one_channel) for end in (0, -1))
    for column, heading, low, high in zip(columns, headings, lows, highs, strict=True):
        if suggests_percentage(heading) and column.lies_within(0, 100):
            low, high = 0.0, 100.0
        levels.append(Level(low, high, skipped=column.skipped))
    return levels


def _resting_limits(columns: list[Column], end: int, one_channel: bool) -> list[float | None]:
    """Where each column rests. One that never passes its peers' limit shares that on two of these
    signs: it touches the limit, it comes near it, many rest there, and it is its channel's 0."""
    own = [column.rests_at(end) for column in columns]
    commonest = Tally(each for each in own if each is not None).most_common(1)
    if not commonest:
        return own
    limit, count = commonest[0]

    def shares(column: Column) -> bool:
        if not column.varies:
            return False
        margin = (column.tally[0][end] - limit) * (1 if end == 0 else -1)
        signs = [margin == 0, column.comes_near(limit), count >= len(columns) / 3]
        return margin >= 0 and sum(signs) + (one_channel and limit == 0) >= 2

    return [
        limit if found is None and shares(column) else found
        for column, found in zip(columns, own, strict=True)
    ]


def _amounts(columns: list[Column], headings: list[str], one_channel: bool) -> list[Quantity]:
    """One that is often negative, as a net flow is, has no lower limit."""
    intermittent = bool(np.median([column.zero_share for column in columns]) >= 0.5)
    lows = [0.0 if column.lies_within(0, np.inf) else None for column in columns]
    return [Amount(low, intermittent=intermittent) for low in lows]


def _counters(columns: list[Column], headings: list[str], one_channel: bool) -> list[Quantity]:
    shared = schedule_of(columns)
    counters: list[Quantity] = []
    for column in columns:
        # A meter that is never reset may stand beside totals that are.
        has_reset = (column.changes < 0).any() or not column.readings.any()
        schedule = shared if shared and (one_channel or has_reset) else schedule_of([column])
        intermittent = bool(2 * np.count_nonzero(column.changes) <= len(column.changes))
        low = 0.0 if column.lies_within(0, np.inf) else None
        counters.append(Counter(low, intermittent=intermittent, schedule=schedule))
    return counters


def _directions(columns: list[Column], headings: list[str], one_channel: bool) -> list[Quantity]:
    circles = Tally(column.circle for column in columns if column.circle).most_common(1)
    usual = circles[0][0] if circles else (0.0, 360.0)

    def circle(column: Column) -> tuple[float, float]:
        signed = not column.lies_within(*usual) and column.lies_within(-180, 180)
        return column.circle or ((-180.0, 180.0) if signed else usual)

    return [Direction(*circle(column)) for column in columns]


def _states(columns: list[Column], headings: list[str], one_channel: bool) -> list[Quantity]:
    values = [column.tally[0] for column in columns]
    shared = np.unique(np.concatenate(values))
    if one_channel and len(shared) <= MOST_DECLARED_STATES:
        values = [shared] * len(columns)
    return [State(states=tuple(own.tolist())) if len(own) else State() for own in values]


_BUILDERS = {
    "level": _levels,
    "amount": _amounts,
    "counter": _counters,
    "direction": _directions,
    "state": _states,
}


def _with_limits(quantity: Quantity, limits: Limits | None, heading: str) -> Quantity:
    """Given limits replace those that readings rest at, and a range that they skip. What the kind
    implies stays at an end that is left open."""
    if limits is None:
        return quantity
    low, high = limits
    if isinstance(quantity, Level):
        quantity = Level()
    else:
        low, high = quantity.low if low is None else low, quantity.high if high is None else high
    if isinstance(quantity, Direction) and not any(
        abs((high or 0) - (low or 0) - turn) < turn / 100 for turn in (360, 2 * np.pi, 400, 24)
    ):
        raise UserValueError(
            f"The limits of a direction are one full turn, such as 0 and 360; found {low:g} and "
            f"{high:g} for {heading!r}. Correct them, or call it a level in {option('quantities')}."
        )
    return replace(quantity, low=low, high=high, given_limits=limits)
