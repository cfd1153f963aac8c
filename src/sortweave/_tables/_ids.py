"""Columns that name rows, subjects or other groups. They are no signals, and may group a split."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._names import words_of
from sortweave._notes import notify
from sortweave._wording import option, quoted

_SUBJECT = (
    "subject|subj|sub|participant|patient|person|user|volunteer|animal|mouse|rat|donor|speaker"
)
_ID = "id|uid|uuid|guid|identifier"
_NUMBERING = rf"(?:{_ID}|no|nr|num|number|name|code|index|idx|key)"
# These match a heading's words, joined by spaces.
_NAMES_SUBJECTS = re.compile(rf"({_SUBJECT})( ?{_NUMBERING})*|{_NUMBERING} ({_SUBJECT})|pid|mrn")
_NAMES_SESSIONS = re.compile(rf"(session|recording)( ?{_NUMBERING})*")
_NAMES_ANYTHING = re.compile(rf"(.* )?({_ID})|({_ID}) .*|(device|trial|sample|record|case|run)id")
# A column headed `no` or `code` may be a reading, unless no two rows share a value.
_MAY_NAME_ROWS = re.compile(
    rf"(record|sample|case|row|entry|serial|accession|barcode)( ?{_NUMBERING})*|{_NUMBERING}"
)
_FEWEST_GROUPS = 5


def id_columns(frame: pd.DataFrame) -> list[str]:
    """Those whose heading says that they name something, and whose cells could be names."""
    found = []
    for position, name in enumerate(frame.columns):
        words = _words(name)
        named = any(
            each.fullmatch(words) for each in (_NAMES_SUBJECTS, _NAMES_SESSIONS, _NAMES_ANYTHING)
        )
        if named or _MAY_NAME_ROWS.fullmatch(words):
            cells = frame.iloc[:, position].dropna()
            if _are_names(cells) and (named or cells.is_unique) and not _is_switch(words, cells):
                found.append(name)
    return found


def note_ids(names: Sequence[str]) -> None:
    if names:
        notify(f"Left out {quoted(names)}: an id is no signal. If it is a reading, rename it.")


def grouping_ids(ids: pd.DataFrame, y: Array) -> list[str]:
    """The ids that several rows share, less any that merely numbers the classes."""
    return [
        name
        for name, column in ids.items()
        if 1 < column.nunique() < column.count()
        and (_NAMES_SUBJECTS.fullmatch(_words(name)) or not _numbers_classes(column, y))
    ]


def group_column(candidates: pd.DataFrame, *, timed: bool) -> str | None:
    """The one of some `grouping_ids` to hold out by. Subjects come first, and then sessions."""
    names = list(candidates.columns)
    subjects, sessions = (
        [name for name in names if kind.fullmatch(_words(name))]
        for kind in (_NAMES_SUBJECTS, _NAMES_SESSIONS)
    )
    if not (rivals := subjects or sessions or names):
        return None
    widest = min(rivals, key=lambda name: candidates[name].nunique())
    holds_the_rest = all(_is_within(candidates[name], candidates[widest]) for name in rivals)
    is_plain = (
        subjects or sessions or (candidates[widest].nunique() >= _FEWEST_GROUPS and not timed)
    )
    if holds_the_rest and is_plain:
        return widest
    by_time = f" to test on later rows, {option('split', 'time')};" if timed else ""
    raise UserValueError(
        f"Cannot tell which rows to hold out, since several share each value of {quoted(rivals)}. "
        f"To test on new groups, give their column as {option('groups')};{by_time} and if the "
        f"rows are independent, {option('split', 'random')}."
    )


def _words(heading: object) -> str:
    return " ".join(words_of(str(heading)))


def _are_names(cells: pd.Series) -> bool:
    """Names are words or whole numbers. A current that is headed `id` has fractions."""
    if cells.empty or cells.dtype.kind in "bmM":
        return False
    numbers = pd.to_numeric(cells.astype(object), errors="coerce").astype(float)
    return bool(numbers.isna().any() or (numbers % 1 == 0).all())


def _is_switch(words: str, cells: pd.Series) -> bool:
    """A `patient` of 0 or 1 says whether, and not who."""
    return bool(re.fullmatch(_SUBJECT, words)) and set(cells) == {0, 1}


def _numbers_classes(column: pd.Series, y: Array) -> bool:
    if y.ndim > 1:
        return False
    labels = pd.Series(y, column.index)
    return _is_within(column, labels) and _is_within(labels, column)


def _is_within(inner: pd.Series, outer: pd.Series) -> bool:
    """Whether the rows that share a value of `inner` also share one of `outer`."""
    inner_codes, outer_codes = (pd.factorize(each)[0] for each in (inner, outer))
    return np.unique([inner_codes, outer_codes], axis=1).shape[1] == len(set(inner_codes))
