"""What to predict: from columns of the table or from a file of its own, as classes or numbers."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._io import (
    MISSING,
    InputFile,
    Options,
    Table,
    either_number,
    kind_of,
    looks_numeric,
    open_table,
    parse_number,
)
from sortweave._names import positions_of
from sortweave._notes import held_notes, notify
from sortweave._tables._cutting import Cuts
from sortweave._tasks import CLASSIFICATION, REGRESSION
from sortweave._wording import counted, quoted

MOST_NUMBERED_CLASSES = 20
_WHOLE_WITH_ZEROS = re.compile(r"^(-?\d+)[.,]00?$")  # but 1,000 is a thousand


def read_labels(
    path: Path, table: Table, wanted: Sequence[str], options: Options
) -> tuple[Table, list[str]]:
    """The file's rows in the table's order, and its target columns."""
    options = Options(encoding=options.encoding, decimal=options.decimal)
    source = InputFile(path)
    header_row = _header_of_lone_column(source, options, wanted, len(table))
    file = open_table(source, replace(options, header_row=header_row), wanted)
    labels = file.whole(file.names)
    keys = [name for name in file.names if name not in file.unnamed]
    shared = dict(zip(keys, positions_of(keys, table.file.names), strict=True))
    keys = [k for k in keys if shared[k] is not None and file.has_header and table.file.has_header]
    targets = [
        name for name in file.names if name not in file.unnamed and name not in keys
    ] or file.names
    if wanted and (file.has_header or len(file.names) > len(wanted)):
        targets = file.find(wanted)
    elif len(targets) > 1 and file.has_header:
        raise UserValueError(f"{path} has the columns {quoted(targets)}. Choose with --target.")
    for key in (key for key in keys if key not in targets):
        row_ids = table.texts(table.file.names[shared[key] or 0])
        label_ids = pd.Index(labels.texts(key))
        if np.array_equal(row_ids, label_ids):
            continue
        if not label_ids.is_unique or (rows := label_ids.get_indexer(row_ids)).min() < 0:
            raise UserValueError(
                f"Column {key!r} is in both {table.file.path} and {path}, so it must pair their "
                "rows; found values that are repeated or not in both. Correct them, or rename the "
                "column."
            )
        notify(f"Matched the rows of {path} by {key!r}.")
        return Table(file, labels.frame.iloc[rows]), targets
    if len(labels) != len(table):
        raise UserValueError(
            f"{path} must have a label for each of the {len(table):,} rows of {table.file.path}; "
            f"found {len(labels):,}."
        )
    return labels, targets


def _header_of_lone_column(
    source: InputFile, options: Options, wanted: Sequence[str], labels: int
) -> int | None:
    """A lone column of words has a header only if it has a row to spare. None for other files."""
    with held_notes():  # the file is opened again, for good, once this is known
        width = len(open_table(source, options, wanted).names)
        if width > 1 or kind_of(source) not in ("text", "excel"):
            return None
        file = open_table(source, replace(options, header_row=0))
        rows = file.whole(file.names).frame.index
    return int(rows[0]) if len(rows) == labels + 1 else 0


def guess_task(table: Table, names: Sequence[str]) -> str:
    """Words are classes, and so are a few whole numbers. Other numbers are amounts."""
    if len(names) > 1:
        return REGRESSION
    texts = table.texts(names[0])
    cells = set(texts) - set(MISSING)
    if len(cells) > MOST_NUMBERED_CLASSES and len(table.units(names[0])) == 1:
        return REGRESSION
    numeric = [cell for cell in cells if looks_numeric(cell)]
    if 2 * len(numeric) <= len(cells) or any(re.match(r"0\d", cell) for cell in numeric):
        return CLASSIFICATION
    whole = all(re.fullmatch(r"[+-]?\d+([.,]0+)?", cell) for cell in numeric)
    few = len(cells) <= min(MOST_NUMBERED_CLASSES, max(2, len(texts) / 2))
    return CLASSIFICATION if (whole and few) or len(cells) <= 2 else REGRESSION


def target_values(table: Table, names: Sequence[str], task: str) -> tuple[Array, Array]:
    """Labels (rows,) or amounts (rows, targets), and which rows have them."""
    if task == REGRESSION:
        amounts = table.numbers(names, " For classes, use --task classification.")
        return amounts, np.isnan(amounts).sum(1) == 0
    if len(names) > 1:
        raise UserValueError(f"Classification takes one --target; found {quoted(names)}.")
    labels = _one_spelling(table.texts(names[0]))
    cells = set(labels)
    # Beside numbers or truth values, NA is a gap. Among words it may be a name, such as Namibia's.
    gaps = (
        {"", *MISSING}
        if all(parse_number(cell, ".") is not None for cell in cells)
        and len(cells - set(MISSING)) > 1
        else {""}
    )
    return labels, ~np.isin(labels, list(gaps))


def _one_spelling(labels: Array) -> Array:
    """An accent may be one character or two, and 1 may be 1.0. The first way that a label is
    written stands."""
    codes, written = pd.factorize(labels)
    keys = [_WHOLE_WITH_ZEROS.sub(r"\1", unicodedata.normalize("NFC", each)) for each in written]
    firsts: dict[str, str] = {}
    same = [firsts.setdefault(key, label) for key, label in zip(keys, written, strict=True)]
    return np.array(same, dtype=object)[codes]


def without_marks(table: Table, names: Sequence[str], marks: Sequence[str], task: str) -> None:
    """Empties the targets that --missing names. As classes, -1, 0 and 1 are no marks."""
    if task == CLASSIFICATION:
        marks = [mark for mark in marks if either_number(mark) not in (-1, 0, 1)]
    numbers = list(map(either_number, marks))
    for name in names if marks else ():
        texts = table.texts(name)
        marked = [each for each in set(texts) if each in marks or either_number(each) in numbers]
        table.frame[name] = table.frame[name].mask(np.isin(texts, marked))


def window_targets(cuts: Cuts, y: Array, known: Array) -> tuple[Cuts, Array]:
    """The windows that have a target, and theirs: the one label, or the last row's amounts."""
    y, known = y[cuts.order], known[cuts.order]
    kept, lack = known[cuts.ends], "without a target in the last row"
    if y.ndim == 1:
        runs = np.concatenate([[0], np.cumsum(y[1:] != y[:-1])])
        kept = kept & (runs[cuts.starts] == runs[cuts.ends])
        lack = "whose label changes or is missing"
    if not kept.any():
        raise UserValueError(
            f"Expected windows with one target; found only {counted(len(cuts), 'window')} {lack}. "
            "Use a shorter --window, or give every row its target."
        )
    if not kept.all():
        notify(f"Left out {int((~kept).sum()):,} of {counted(len(cuts), 'window')} {lack}.")
    return cuts[kept], y[cuts.ends[kept]]


def trial_targets(
    cuts: Cuts, y: Array, known: Array, table: Table, column: str
) -> tuple[Cuts, Array]:
    """The trials that have a target, which one of their rows is enough to give, and theirs."""
    telling = known[cuts.order]
    rows, trials = cuts.order[telling], cuts.recordings.repeat(cuts.lengths)[telling]
    same = np.diff(trials) == 0
    differs = (y[rows[1:]] != y[rows[:-1]]).any(tuple(range(1, y.ndim)))
    if (changes := same & differs).any():
        before, after = rows[changes.argmax() :][:2]
        was, now = (quoted(np.ravel(y[row]).tolist()) for row in (before, after))
        raise UserValueError(
            f"A trial must have one label; found that {column!r} {table.texts(column)[after]} "
            f"changes from {was} to {now} in row {table.frame.index[after]} of {table.file.path}. "
            "Correct it, number the parts as trials of their own, or cut them with --window."
        )
    labelled, firsts = np.unique(trials, return_index=True)
    if lacking := len(cuts) - len(labelled):
        notify(f"Left out {counted(lacking, 'trial')} of {table.file.path} without a target.")
    return cuts[labelled], y[rows[firsts]]
