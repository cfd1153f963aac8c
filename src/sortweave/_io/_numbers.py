"""Numbers written as text, with either decimal mark."""

import math
import re
from collections.abc import Iterable

from sortweave._errors import UserValueError
from sortweave._io._text import MISSING
from sortweave._wording import option

_OTHER = {".": ",", ",": "."}


def _pattern(decimal: str) -> re.Pattern[str]:
    groups = rf"[1-9]\d{{0,2}}(?:[{_OTHER[decimal]}\s']\d{{3}})+"
    return re.compile(
        rf"[+-]?(?:(?:\d+|{groups})(?:\{decimal}\d*)?|\{decimal}\d+)(?:[eE][+-]?\d+)?"
    )


_PATTERNS = {decimal: _pattern(decimal) for decimal in _OTHER}
_ENOUGH_VOTES = 50
_WORDS = {"true": 1.0, "false": 0.0} | {
    sign + word: float(sign + word) for sign in ("", "+", "-") for word in ("inf", "infinity")
}


def parse_number(cell: str, decimal: str) -> float | None:
    """NaN for a missing cell, and None for text."""
    cell = cell.strip().replace("\u2212", "-")
    if cell in MISSING:
        return math.nan
    if not _PATTERNS[decimal].fullmatch(cell):
        return _WORDS.get(cell.lower())
    return float(re.sub(rf"[{_OTHER[decimal]}\s']", "", cell).replace(",", "."))


def either_number(cell: str, first: str = ".") -> float:
    """The number under whichever decimal mark fits, trying one first. Text gives NaN."""
    # The usual case, several times as fast.
    if first == "." and cell.replace(".", "", 1).isdecimal():
        return float(cell)
    numbers = (parse_number(cell, decimal) for decimal in (first, _OTHER[first]))
    return next((number for number in numbers if number is not None), math.nan)


def find_decimal(cells: Iterable[str], likely: str | None) -> str | None:
    """The mark that most cells need, or None if no cell has one.

    Where 1,234 could be either, only a `likely` mark settles it.
    """
    votes, either = dict.fromkeys(_OTHER, 0), None
    for cell in cells:
        if "." in cell or "," in cell:
            fits = [decimal for decimal in _OTHER if parse_number(cell, decimal) is not None]
            if len(fits) == 1:
                votes[fits[0]] += 1
                if votes[fits[0]] == _ENOUGH_VOTES:
                    break
            elif fits and (either is None or "," in cell):
                either = cell
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if either is None or (likely is not None and likely in either):
        return either and likely
    raise UserValueError(
        f"The number {either!r} could have decimals or thousands, and no other cell tells. Give "
        f"the decimal mark with {option('decimal', '.')} or {option('decimal', ',')}"
    )
