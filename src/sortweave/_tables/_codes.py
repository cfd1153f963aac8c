"""Codes for a missing reading, such as -9999: values that repeat far outside their column."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._io import either_number
from sortweave._notes import notify
from sortweave._wording import counted, listed, option, quoted

# The codes of each column or channel. A model remembers them, since a few new rows may hold a code
# and nothing to compare it with.
Codes = dict[str, list[float]]

FINDS_NO_CODES = "none"
_NEVER_CODES = (0, 100)  # readings rest at these
# The digits of the codes that loggers use: 9999, 7999, 999.99, 8888, and the ends of integer types.
_CODE_DIGITS = re.compile(r"\d?999+\d?|777+|888+|3276[78]|6553[45]|214748364[78]|4294967295")
_SHORT_CODES = (99, -99, 9.9, -9.9, -9, -1, -127, 85)  # the last two are a DS18B20's
_HUGE = 1e19  # netCDF's and GRIB's fill values lie above it
# How far outside the rest a code must lie, in widths of the rest, and how many distinct values it
# takes to know that width. The less a value looks like a code, the more evidence it needs.
_USUAL_CODE, _SHORT_CODE, _ANY_VALUE = (1, 1), (1, 5), (10, 10)
_FEW_WILD = 3
_BLOCK_CELLS = 2**22


def coded_cells(
    values: Array, names: Sequence[str], known: Mapping[str, list[float]], rows: Array | None = None
) -> tuple[Array, Codes]:
    """Which cells of (rows, columns) hold a code, and all the codes. A note names them.

    Several columns may have one name. In a long table, `rows` has each row's sensor, since each is
    judged alone.
    """
    groups = [slice(None)] if rows is None else pd.Series(rows).groupby(rows).indices.values()
    found = [(group, _find(values[group], ())) for group in groups]
    if elsewhere := {code for _, each in found for _, code in each}:
        found = [(group, _find(values[group], elsewhere)) for group in groups]
    coded, codes = np.zeros(values.shape, bool), {name: list(each) for name, each in known.items()}
    for column, name in enumerate(names):
        if name in known:
            coded[:, column] = np.isin(values[:, column], known[name])
    for group, each in found:
        for column, code in each:
            coded[group, column] |= values[group, column] == code
            codes[names[column]] = sorted({code, *codes.get(names[column], ())})
    note_codes(values, coded, names)
    return coded, codes


def coded_targets(y: Array, names: Sequence[str]) -> Array:
    """Which rows have a code for their labels (rows,) or among their amounts (rows, targets)."""
    if y.ndim > 1:
        return np.asarray(coded_cells(y, names, {})[0].any(1))
    # Classes are numbered at will, so only the plainest codes count.
    places, labels = pd.factorize(y)
    numbers = np.array([either_number(str(label)) for label in labels], float)
    is_code = np.array([number < 0 and _is_sure_code(number) for number in numbers], bool)
    note_codes(numbers[places, None], is_code[places, None], names)
    return is_code[places]


def note_codes(
    values: Array, coded: Array, names: Sequence[str], undone_by_fitting: bool = False
) -> None:
    if not coded.any():
        return
    counts = Counter(values[coded].tolist())
    cells = [f"{code:.10g} ({counted(count, 'cell')})" for code, count in counts.most_common()]
    columns = dict.fromkeys(names[column] for column in np.flatnonzero(coded.any(0)).tolist())
    verb = "fit with" if undone_by_fitting else "give"
    notify(
        f"Took {listed(cells)} for missing in {quoted(columns)}, as far outside the other "
        f"readings. To keep such values as readings, {verb} {option('missing', FINDS_NO_CODES)}."
    )


def _is_sure_code(value: float) -> bool:
    """Whether it is so typical that a single cell, or a column of nothing else, is no reading."""
    return abs(value) >= _HUGE or (is_usual_code(value) and not -999 < value < 9_999)


def is_usual_code(value: float) -> bool:
    digits = re.sub(r"\D", "", f"{value:.10g}").rstrip("0")
    if value % 1:  # single precision turns -999.9 into -999.900024
        digits = re.sub(r"\D", "", f"{value:.7g}")
    return abs(value) >= _HUGE or (abs(value) > 9 and bool(_CODE_DIGITS.fullmatch(digits)))


def _find(values: Array, elsewhere: Collection[float]) -> list[tuple[int, float]]:
    """The columns that have a code, with each of those. Codes `elsewhere` need less evidence."""
    return [
        (column, code)
        for column in _columns_with_a_gap(values, elsewhere)
        for code in _codes_of(values[:, column], elsewhere)
    ]


def _columns_with_a_gap(values: Array, elsewhere: Collection[float]) -> Iterator[int]:
    """A quick look at all columns, which most fail: a code leaves a wide gap among the values."""
    width = max(1, _BLOCK_CELLS // max(1, len(values)))
    for start in range(0, values.shape[1] if len(values) else 0, width):
        ordered = np.sort(values[:, start : start + width].T.astype(float))  # NaN comes last
        low, high, gaps = ordered[:, 0], np.fmax.reduce(ordered, 1), np.diff(ordered)
        widest = np.fmax.reduce(gaps, 1, initial=0)
        repeats = (gaps == 0).any(1) | (high >= 999) | bool(elsewhere)
        suspect = (repeats & (5 * widest >= high - low)) | (low <= -99) | np.isin(low, _SHORT_CODES)
        yield from (start + np.flatnonzero(suspect)).tolist()


def _codes_of(column: Array, elsewhere: Collection[float]) -> list[float]:
    distinct, counts = np.unique(column[~np.isnan(column)].astype(float), return_counts=True)
    # A code is among the outermost values, though a few wild readings may lie beyond it.
    outer = {*range(min(8, len(distinct))), *range(max(0, len(distinct) - 8), len(distinct))}
    values = {i: float(distinct[i]) for i in outer if distinct[i] not in _NEVER_CODES}
    usual = [i for i, value in values.items() if is_usual_code(value) or value in elsewhere]
    codes = []
    for i, value in values.items():
        sure = _is_sure_code(value) or value in elsewhere
        if i in usual and (sure or counts[i] > 1):
            rest = np.delete(distinct, usual)
            is_code = _stands_apart(value, rest, _USUAL_CODE, alone=sure)
            is_code = is_code or (value in _SHORT_CODES and _is_only_negative(value, rest))
            if not is_code and value in elsewhere and is_usual_code(value) and len(rest):
                is_code = not rest[0] < value < rest[-1] and bool(_far_out(value, rest))
        elif counts[i] > 2:
            rest = np.delete(distinct, [i, *usual])
            if round(value, 5) in _SHORT_CODES:
                is_code = _stands_apart(value, rest, _SHORT_CODE) or _is_only_negative(value, rest)
            else:  # between 0 and the readings it is a level to rest at, such as a machine's idling
                is_code = _stands_apart(value, rest, _ANY_VALUE) and not 0 < value < rest[0]
                is_code = is_code and not _has_long_tail(rest)
        else:
            is_code = False
        if is_code:
            codes.append(value)
    return codes


def _is_only_negative(value: float, rest: Array) -> bool:
    """As -1 is among tenths of a millimetre of rain; but not among whole degrees."""
    is_known = len(rest) >= _SHORT_CODE[1] and rest[0] >= 0
    return bool(is_known and value < -4 * np.diff(rest).min())


def _has_long_tail(rest: Array) -> bool:
    """Where readings often lie far out, as turbidity's do, the furthest is the end of the scale."""
    return bool(_far_out(rest, rest).sum() > _FEW_WILD)


def _far_out(values: Array | float, rest: Array) -> Array:
    low, high = np.quantile(rest, [0.05, 0.95], method="nearest")
    return np.abs(values - (low + high) / 2) > 3 * (high - low)


def _stands_apart(value: float, rest: Array, needs: tuple[int, int], alone: bool = False) -> bool:
    """Whether it lies far from the other distinct values, with none on the way to it, as there are
    where a sensor saturates. With `alone`, it is a code even if there are no others."""
    widths, fewest = needs
    if len(rest) < fewest:
        return alone and not len(rest)
    low, high = np.quantile(rest, [0.05, 0.95], method="nearest")
    distance = max(low - value, value - high)
    if value <= -99 and low > value / 4:  # amounts, however wide their range, stop near 0
        return bool(np.abs(rest - value).min() > -value / 20)
    return bool(distance > widths * (high - low) and np.abs(rest - value).min() > distance / 2)
