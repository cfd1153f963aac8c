"""Judging a table of runs that were made elsewhere."""

import json
import math
import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sortweave._checks import check_flag, suggestion
from sortweave._errors import UserTypeError, UserValueError
from sortweave._io import Options, Table, as_written, frame_table, open_table
from sortweave._names import loose, positions_of, spelled_alike
from sortweave._output import OutputFolder
from sortweave._ownership import ANALYSIS_FILES
from sortweave._tasks import Metric
from sortweave._wording import listed, option, quoted
from sortweave.studies._analysis import Analysis
from sortweave.studies._direction import usually_lower
from sortweave.studies._folder import DIVERGED, FINISHED, NO_SCORE, Outcome
from sortweave.studies._manifest import VERSION, Entry, Manifest
from sortweave.studies._reader import FULL
from sortweave.studies._report import Results, present

_MARKER = "comparison.json"
_FILES = (*ANALYSIS_FILES, _MARKER)
_UNFINISHED = ("crashed", "failed", "killed", "running", "preempted")

Columns = str | Sequence[str]


def compare(
    runs: pd.DataFrame | str | os.PathLike[str],
    *,
    score: str,
    by: Columns = "variant",
    reference: Any = None,
    lower_is_better: bool | None = None,
    paired_by: Columns | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Results:
    """Say which variants differ, in runs made elsewhere. This is what `sortweave compare` calls.

    Args:
        runs: A data frame or a table file, with a row for each run.
        score: The column to compare. A run whose score is empty or infinite ranks last.
        by: The column that names each run's variant, or several that do so together.
        reference: The variant that the others are compared with; by default the first.
        lower_is_better: True for an error or a loss. The usual names, such as "val_loss" and
            "accuracy", need none.
        paired_by: The column, or columns, that pair the variants' runs, such as a fold or a
            subject. The test is then Wilcoxon's signed-rank test.
        out: A folder for summary.csv and report.html. Without it, nothing is written.
    """
    return compare_table(
        runs,
        Options(),
        score=score,
        by=by,
        reference=reference,
        lower_is_better=lower_is_better,
        paired_by=paired_by,
        out=out,
    )


def compare_table(
    runs: Any,
    reading: Options,
    *,
    score: str,
    by: Columns,
    reference: Any,
    lower_is_better: bool | None,
    paired_by: Columns | None,
    out: str | os.PathLike[str] | None,
) -> Results:
    table, (score,), by, paired_by = _read(runs, reading, score, by, paired_by)
    scores = table.numbers([score], " Is that the right column for the score?", finite=False)[:, 0]
    if not np.isfinite(scores).any():
        raise UserValueError(
            f"Expected numbers in column {score!r} of {table.file.path}; found none. Choose the "
            "column that holds the score."
        )
    _refuse_unfinished(table, scores)
    variants = _names(table, by, "a variant's name")
    rows = _rows_by_variant(variants, by)
    reference = _reference(reference, list(rows))
    pairs = _names(table, paired_by, "a value to pair it by") if paired_by else None
    if pairs is not None:
        rows = _in_pairs(rows, pairs, reference, paired_by)
    manifest = Manifest(
        name=f"Runs in {table.file.path.name}, by {listed(by)}",
        description=f"paired by {listed(paired_by)}" if paired_by else "",
        source="",
        scale=FULL,
        seeds=0,
        compare_on=None,
        variants=[
            Entry(name=name, key="", references=[] if name == reference else [reference])
            for name in rows
        ],
        metric=Metric(score, score, lower_is_better=_is_lower_better(score, lower_is_better)),
        direction_given=lower_is_better is not None,
        paired_by=listed(paired_by) if paired_by else None,
    )
    outcomes = {
        name: [
            _outcome(repeat, scores[row], None if pairs is None else pairs[row])
            for repeat, row in enumerate(members)
        ]
        for name, members in rows.items()
    }
    analysis = Analysis(manifest, outcomes)
    if out is None:
        return present(analysis, None, {})
    folder = OutputFolder(Path(out).expanduser(), _FILES)
    folder.refuse_to_overwrite_inputs([table.file.path])
    with folder.locked():
        _check_free(folder)
        marker = json.dumps({"version": VERSION, **manifest.model_dump(mode="json")}, indent=2)
        return present(analysis, folder, {_MARKER: marker.encode()})


def _read(runs: Any, reading: Options, *options: Columns | None) -> tuple[Any, ...]:
    """The table, and for each option its columns."""
    wanted = [
        []
        if each is None
        else list(map(as_written, each if isinstance(each, list | tuple) else [each]))
        for each in options
    ]
    if isinstance(runs, pd.DataFrame):
        file = (table := frame_table(runs)).file
    elif isinstance(runs, str | os.PathLike):
        file = open_table(
            Path(runs).expanduser(), reading, [name for each in wanted for name in each]
        )
    else:
        raise UserTypeError(
            f"runs must be a data frame or a file's path; found a {type(runs).__name__}. Use "
            "pandas.DataFrame(runs)."
        )
    remedies = ("", f" Name the column of the variants with {option('by')}.", "")
    score, by, paired_by = (
        file.find(names, remedy) for names, remedy in zip(wanted, remedies, strict=True)
    )
    if len(score) != 1 or not by or len({*score, *by, *paired_by}) < len([*score, *by, *paired_by]):
        raise UserValueError(
            "Give one score column, and other columns for the variants and the pairs."
        )
    return (
        table if isinstance(runs, pd.DataFrame) else file.whole([*by, *paired_by]),
        score,
        by,
        paired_by,
    )


def _names(table: Table, columns: Sequence[str], what: str) -> list[str]:
    texts = [table.texts(column) for column in columns]
    if (blank := np.logical_and.reduce([cells == "" for cells in texts])).any():
        raise table.fault(columns[0], blank, what, " Fill it in, or delete the row.")
    if len(columns) == 1:
        return [" ".join(cell.split()) for cell in texts[0]]
    return [
        ", ".join(f"{name}={cell}" for name, cell in zip(columns, row, strict=True) if cell)
        for row in zip(*texts, strict=True)
    ]


def _rows_by_variant(variants: list[str], by: Sequence[str]) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(variants):
        # An accent may be one character or two.
        rows.setdefault(unicodedata.normalize("NFC", name), []).append(row)
    if len(rows) < 2:
        raise UserValueError(
            f"Expected at least 2 variants in {quoted(by)}; found only {quoted(rows)}. Choose the "
            f"column that tells them apart with {option('by')}."
        )
    if twins := spelled_alike(rows):
        raise UserValueError(
            f"The variants {quoted(twins)} differ only in letter case. Spell them alike if they "
            "are one variant, and otherwise rename one."
        )
    if lone := [name for name, members in rows.items() if len(members) == 1]:
        remedy = "Repeat it with other seeds, or delete its row."
        if len(lone) == len(rows):
            remedy = f"With {option('by')}, choose a column that all runs of a variant share."
        raise UserValueError(
            f"Each variant needs at least 2 runs; found one run of {quoted(lone)}. {remedy}"
        )
    return rows


def _reference(given: Any, variants: list[str]) -> str:
    if given is None:
        return variants[0]
    if (place := positions_of([as_written(given)], variants)[0]) is None:
        raise UserValueError(
            f"The reference must be one of the variants, {quoted(variants, 8)}; found "
            f"{given!r}.{suggestion(given, variants)}"
        )
    return variants[place]


def _in_pairs(
    rows: dict[str, list[int]], pairs: list[str], reference: str, columns: Sequence[str]
) -> dict[str, list[int]]:
    """Each variant's rows in the order of the reference's."""
    every = dict.fromkeys(
        pairs[row] for members in [rows[reference], *rows.values()] for row in members
    )
    expected = f"To pair runs by {quoted(columns)}, each variant needs one run for each value"
    ordered = {}
    for name, members in rows.items():
        counts = Counter(pairs[row] for row in members)
        if repeated := [pair for pair in counts if counts[pair] > 1]:
            raise UserValueError(
                f"{expected}; found that {name!r} has several for {quoted(repeated)}. Average "
                "them, or pair by a second column too."
            )
        if absent := [pair for pair in every if pair not in counts]:
            raise UserValueError(
                f"{expected}; found that {name!r} has none for {quoted(absent)}. For a run that "
                f"failed, add a row with an empty score. Or leave out {option('paired_by')}."
            )
        own = {pairs[row]: row for row in members}
        ordered[name] = [own[pair] for pair in every]
    return ordered


def _outcome(repeat: int, score: float, pair: str | None) -> Outcome:
    status = FINISHED if math.isfinite(score) else NO_SCORE if math.isnan(score) else DIVERGED
    result = {"status": status, "score": float(score) if status == FINISHED else None, "pair": pair}
    return Outcome(repeat, Path(), result)


def _is_lower_better(score: str, given: bool | None) -> bool:
    if given is not None:
        check_flag("lower_is_better", given)
        return given
    if (usual := usually_lower(score)) is None:
        raise UserValueError(
            f"Cannot tell whether {score!r} is better lower or higher. Say which, with "
            f"{option('lower_is_better', True)} or {option('lower_is_better', False)}."
        )
    return usual


def _refuse_unfinished(table: Table, scores: np.ndarray) -> None:
    """The score that a run had when it stopped is not the one that it would have ended with."""
    for name in (name for name in table.file.names if loose(name) in ("state", "status")):
        states = np.array(list(map(loose, table.texts(name))))
        if (unfinished := np.isin(states, _UNFINISHED) & np.isfinite(scores)).any():
            remedy = " Empty its score if it should rank last, and otherwise delete its row."
            raise table.fault(name, unfinished, "a finished run beside each score", remedy)


def _check_free(folder: OutputFolder) -> None:
    present = folder.present()
    if present and _MARKER not in present:
        raise UserValueError(
            f"{folder.path} holds {present[0]}, but no comparison. Choose another "
            f"{option('out')} folder."
        )
    folder.check_free(overwrite=True)
