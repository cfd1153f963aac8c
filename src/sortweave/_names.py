"""Names of columns and nodes, which match across letter case, stray spaces and types."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from sortweave._checks import suggestion
from sortweave._errors import UserValueError
from sortweave._notes import notify
from sortweave._wording import quoted

_WHOLE = re.compile(r"0*(\d+)(\.0+)?")


def tidy(name: object) -> str:
    if type(name) is str and name.isascii() and (name.isalnum() or name.isidentifier()):  # quickly
        return name
    text = " ".join(unicodedata.normalize("NFC", str(name)).replace("\ufeff", "").split())
    # Our own tables put an apostrophe before what a spreadsheet would run as a formula.
    return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text


def loose(name: object) -> str:
    return tidy(name).casefold()


def plainly(name: object) -> str:
    """What is left of a label that people type: without case, full-width forms or a last period."""
    return loose(unicodedata.normalize("NFKC", str(name))).removesuffix(".")


def spelled_alike(names: Iterable[object]) -> list[object]:
    """Those of some distinct names that differ from another only in letter case or spaces."""
    names = list(names)
    spellings = Counter(map(loose, names))
    return [name for name in names if spellings[loose(name)] > 1]


def words_of(heading: str) -> list[str]:
    """A heading's words in lower case: sensorID_2 has "sensor", "id" and "2"."""
    return list(_words_of(heading))


@lru_cache(2**16)  # the reader asks many times of each of a wide table's headings
def _words_of(heading: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W\d_]+|\d+", loose(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading))))


def _as_number(name: object) -> str:
    """A spreadsheet turns 007 into 7, and a column with gaps turns 7 into 7.0."""
    return whole[1] if (whole := _WHOLE.fullmatch(key := loose(name))) else key


def positions_of(
    wanted: Iterable[str], names: Sequence[str], several: bool = False
) -> list[int | None]:
    """Where each is among the names: as written, or else where only one is like it.

    With `several`, different spellings may find the same name.
    """
    wanted, exact = list(wanted), {name: position for position, name in enumerate(names)}
    places = [exact.get(name) for name in wanted]
    for key in (loose, _as_number):
        if None not in places:
            break
        keys = list(map(key, names))
        counts, wanted_counts = Counter(keys), Counter(map(key, set(wanted)))
        alike = {each: position for position, each in enumerate(keys) if counts[each] == 1}
        for i, name in enumerate(wanted):
            if places[i] is None and (wanted_counts[key(name)] == 1 or (several and key is loose)):
                places[i] = alike.get(key(name))
    return places


class Nodes(NamedTuple):
    """One side of a match."""

    what: str  # such as "the columns of speeds.csv"
    names: Sequence[str] | None
    size: int

    @classmethod
    def named(cls, what: str, names: Sequence[str]) -> "Nodes":
        return cls(what, names, len(names))


class Match(NamedTuple):
    places: list[int]  # of each wanted node, among those offered
    spare: list[str]  # offered, and not wanted


def match_nodes(wanted: Nodes, offered: Nodes, remedy: str = "", several: bool = False) -> Match:
    """Pair two sets of nodes by name, or by position if one side has no names."""
    if wanted.names is None or offered.names is None:
        if wanted.size != offered.size:
            raise UserValueError(
                f"With no names to match, {offered.what} must be as many as {wanted.what}: "
                f"{wanted.size:,}; found {offered.size:,}.{remedy}"
            )
        if wanted.names or offered.names:
            notify(
                f"With no names to match, {offered.what} are taken in the order of {wanted.what}."
            )
        return Match(list(range(wanted.size)), [])
    places = positions_of(wanted.names, offered.names, several)
    found = set(places)
    spare = [name for place, name in enumerate(offered.names) if place not in found]
    if absent := [name for name, place in zip(wanted.names, places, strict=True) if place is None]:
        left = f" Unmatched there: {quoted(spare)}." if spare else ""
        raise UserValueError(
            f"Expected each of {wanted.what} among {offered.what}; found none for "
            f"{quoted(absent)}.{left}{suggestion(absent[0], spare[:10_000])}{remedy}"
        )
    return Match([place for place in places if place is not None], spare)


def find_columns(
    wanted: Sequence[str], names: Sequence[str], place: str, remedy: str = ""
) -> list[str]:
    positions = positions_of(wanted, names)
    if missing := [name for name, place in zip(wanted, positions, strict=True) if place is None]:
        noun = "columns" if len(missing) > 1 else "column"
        raise UserValueError(
            f"Expected the {noun} {quoted(missing)} in {place}; found "
            f"{quoted(names, 8)}.{suggestion(missing[0], set(names) - set(wanted))}{remedy}"
        )
    return [names[position] for position in positions if position is not None]


def check_distinct(names: Iterable[str], what: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise UserValueError(
            f"{what} must differ; found {quoted(repeated)} more than once. Rename them."
        )
