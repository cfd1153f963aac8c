"""Columns beside the readings that are no sensors, and are carried through to the output: quality
flags, row counters, and what describes a sensor. A flag looks like a pump, so headings decide."""

import math
import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._io import Table, either_number
from sortweave._names import plainly, words_of
from sortweave._notes import notify
from sortweave._wording import quoted

# Under this key, a frame's `attrs` list the columns that are readings in spite of their headings.
CHOSEN_READINGS = "sortweave_readings"
FLAG, COUNTER, REMARKS = "quality flags", "row counters", "remarks"
DESCRIPTION = "the same for each sensor throughout"

_FLAG_WORDS = {"flag", "flags", "flg", "qflag", "qcflag", "qc", "qa", "qaqc", "qf", "qartod"}
_FLAG_WORDS |= {"qualifier", "qualifiers", "validity"}
# These name a flag only alone, or beside another column's name: `air_quality` is a reading.
_LESSER_FLAG_WORDS = {"quality", "qual", "status", "valid", "ok", "code", "cd", "q", "is", "data"}
_LONE_FLAGS = {"quality", "qual", "valid", "is valid", "quality code", "data quality"}
# These match a heading's words, joined by spaces.
_NUMBER = "id|no|nr|num|number|index|idx"
_ROW = "entry|record|rec|row|line|sample|scan|seq|sequence|message|msg|packet|reading|obs|log|frame"
_NAMES_COUNTER = re.compile(
    rf"({_ROW})( ?({_NUMBER}))?|({_ROW}|measurement|observation) ?({_NUMBER}|count|counter)"
    rf"|{_NUMBER}|f ?cnt"
)
_NAMES_DESCRIPTION = re.compile(
    r"(lat|latitude|lon|long|lng|longitude|alt|altitude|elev|elevation|easting|northing)( \w+)?"
    r"|x|y|z|units?|table|result|measurement|field|.*\b(id|code|no|number|name)"
    r"|station|site|location|device|status"
)
_NAMES_REMARKS = re.compile(r"(?i)(note|comment|remark|annotation|description)s?")
_MOST_FLAG_VALUES = 16
_GRAVE_WORDS = re.compile(r"(?i)bad|fail|invalid|err|reject|wrong")
_DOUBTING_WORDS = re.compile(r"(?i)suspect|doubt|question|warn|uncertain")
_QARTOD_ORDER = {1: 0, 2: 1, 9: 2, 3: 3, 4: 4}


def flags_and_counters(
    frame: pd.DataFrame, headings: Sequence[str], sensors: Array | None = None
) -> dict[int, str]:
    """The positions of such columns and of remarks, with their kind. In a long table, `sensors` has
    each row's."""
    words = [tuple(words_of(heading)) for heading in headings]
    others, found = set(words), {}
    for position, own in enumerate(words):
        if _names_flag(own, others) and _are_flags(frame.iloc[:, position], own):
            found[position] = FLAG
        elif _NAMES_COUNTER.fullmatch(" ".join(own)) and _counts(frame.iloc[:, position], sensors):
            found[position] = COUNTER
        elif holds_remarks(frame, position, headings[position]):
            found[position] = REMARKS
    return found


def holds_remarks(frame: pd.DataFrame, position: int, heading: str) -> bool:
    if not _NAMES_REMARKS.fullmatch(heading):
        return False
    return bool(np.isnan(_numbers(frame.iloc[:, position].dropna().unique())).all())


def carried_columns(table: Table, taken: Collection[str], sensors: Array | None) -> dict[str, str]:
    """Those of a table's columns that are not `taken`, with their kind."""
    names = table.file.names
    kinds = {names[i]: kind for i, kind in flags_and_counters(table.frame, names, sensors).items()}
    for name in set(names) - {*taken, *kinds, *table.file.unnamed}:
        if _describes(table, name, sensors):
            kinds[name] = DESCRIPTION
    return {name: kinds[name] for name in names if name in kinds and name not in taken}


def note_carried(kinds: dict[str, str], remedy: str) -> None:
    for kind in dict.fromkeys(kinds.values()):
        names = [name for name in kinds if kinds[name] == kind]
        notify(f"Took {quoted(names)} for no readings: {kind}. To read one, {remedy}.")


def _names_flag(words: tuple[str, ...], others: Collection[tuple[str, ...]]) -> bool:
    if _FLAG_WORDS.intersection(words) or " ".join(words) in _LONE_FLAGS:
        return True
    subject = tuple(word for word in words if word not in _LESSER_FLAG_WORDS)
    return 0 < len(subject) < len(words) and subject in others


def _numbers(distinct: Collection[object]) -> Array:
    return np.array([either_number(str(cell)) for cell in distinct], float)


def _are_flags(cells: pd.Series, words: tuple[str, ...]) -> bool:
    """QC is also Quebec. Flags are words, or whole numbers that are few unless they are bits."""
    if cells.dtype.kind == "f" and (cells % 1 > 0).any():
        return False
    numbers = _numbers(distinct := cells.dropna().unique())
    is_few = len(distinct) <= _MOST_FLAG_VALUES or np.isnan(numbers).any()
    return not (numbers % 1 > 0).any() and bool(is_few or "flag" in "".join(words))


def _counts(cells: pd.Series, sensors: Array | None) -> bool:
    """NO is also a gas. A counter's whole numbers all differ, or nearly always move one way."""
    numbers = pd.to_numeric(cells, errors="coerce").astype(float).reset_index(drop=True)
    if numbers.count() < max(cells.count(), 3) or (numbers % 1 > 0).any():
        return False
    known = numbers.dropna()
    moves = known.diff() if sensors is None else known.groupby(sensors[known.index]).diff()
    is_distinct = known.is_unique and len(known) > 2 * _MOST_FLAG_VALUES
    return bool(is_distinct or abs(np.sign(moves).mean()) > 0.8)


def _describes(table: Table, name: str, sensors: Array | None) -> bool:
    """A reading may be constant too, so numbers need a heading that describes."""
    is_named = bool(_NAMES_DESCRIPTION.fullmatch(" ".join(words_of(name))))
    if not is_named and (sensors is None or name in table.typed):
        return False
    column = table.frame[name]
    if sensors is None:  # a wide table's x, y and z are its sensors
        return len(name) > 1 and column.nunique() <= 1 < len(table)
    if column.groupby(sensors).nunique().max() > 1 or len(set(sensors)) == len(table):
        return False
    return is_named or bool(column.count() and np.isnan(_numbers(column.dropna().unique())).all())


def with_descriptions(table: Table, added: Array, keys: Sequence[str]) -> pd.DataFrame:
    """The table's texts, in which the `added` rows have what all others of their sensor have, such
    as its unit. A flag tells of a reading, so a fill gets none."""
    cells = table.frame.reset_index(drop=True)
    names, own = list(cells), Table(table.file, cells[~added])
    spellings = [cells[key].map(plainly) for key in keys]
    sensors = cells.groupby(spellings).ngroup().to_numpy() if keys else np.zeros(len(cells), int)
    flags = flags_and_counters(own.frame.replace("", np.nan), names)
    for position, name in enumerate(names):
        is_free = flags.get(position) != FLAG and (cells[name][added] == "").all()
        if is_free and _describes(own, name, sensors[~added]):
            firsts = own.frame[name].groupby(sensors[~added]).first()
            cells.loc[added, name] = firsts.reindex(sensors[added], fill_value="").to_numpy()
    return cells


def gravity(cells: Array, heading: str) -> Array:
    """A number for each flag that is higher where it is worse, and NaN where there is none."""
    codes, flags = pd.factorize(cells)
    numbers, rarity = _numbers(flags), 1 - np.bincount(codes) / (len(cells) + 1)
    known = set(numbers[flags != ""].tolist())
    if np.isnan(list(known)).any() or (known <= {0, 1} and "flag" not in heading.lower()):
        # Agencies differ in their letters, and in whether 1 is good. Most readings are sound.
        ranks = rarity + [
            2 * bool(_GRAVE_WORDS.search(flag)) + bool(_DOUBTING_WORDS.search(flag))
            for flag in flags
        ]
    elif known <= _QARTOD_ORDER.keys():
        ranks = np.array([_QARTOD_ORDER.get(number, np.nan) for number in numbers], float)
    else:
        ranks = np.abs(numbers)
    return np.where(flags == "", np.nan, ranks)[codes]


def carried_into_steps(
    table: Table, kinds: dict[str, str], times: pd.Index, places: Array, shape: tuple[int, int]
) -> dict[str, Array]:
    """Each step's worst flag, and its last cell of the other columns. `places` has each row's
    place among the `shape` of steps and sensors."""
    carried = {}
    for name, kind in kinds.items():
        cells = table.texts(name)
        ranks = gravity(cells, name) if kind == FLAG else times.argsort(kind="stable").argsort()
        ranks = pd.Series(ranks)[cells != ""]
        rows = ranks.groupby(places[cells != ""]).idxmax()
        carried[name] = np.full(math.prod(shape), "", object)
        carried[name][rows.index] = cells[rows.to_numpy(int)]
        if kind == DESCRIPTION:  # it holds in the steps without a row too
            carried[name] = np.tile(carried[name].reshape(shape).max(0), shape[0])
    return carried
