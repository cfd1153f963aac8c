"""The files of a checked folder, from its history."""

import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from sortweave._arrays import Array
from sortweave._check import FaultReport, Faults, Inspection, faults_table
from sortweave._daily._folder import FAULTS, MARKS, History, Settled
from sortweave._daily._graded_tables import Recent, write_graded_tables
from sortweave._daily._marks_file import marks_csv
from sortweave._files import write_atomically
from sortweave._ownership import REPORT
from sortweave._reports import page, to_csv, unpack_section


def write_history(
    draft: Path,
    history: History,
    flags: Array,
    faults: Faults,
    *,
    recent: Recent,
    earlier: tuple[Path, Settled] | None,
) -> None:
    """The tables, and all that the next update needs. `flags` are with the marks applied."""
    series = history.found.series
    write_atomically(draft / FAULTS, to_csv(faults_table(faults.table, series)))
    if history.marks:
        write_atomically(draft / MARKS, marks_csv(history.marks))
    settled = write_graded_tables(draft, series, flags, recent, earlier)
    replace(history, settled=settled).save(draft)


def write_report(
    draft: Path, history: History, final: Inspection, faults: Faults, cautions: Sequence[str]
) -> dict[str, Any]:
    """Returns the keys of the result that change with it."""
    report, fit = FaultReport(final, faults, history.model.graph_), history.last_fit
    sections = [*report.sections(final.series.summary()), *map(unpack_section, fit.sections)]
    write_atomically(draft / REPORT, page(fit.title, report.answer(), cautions, sections))
    return report.record()


def with_conflicts(file: Path, conflicts: pd.DataFrame) -> bytes:
    """That file's content, with each conflict once. It is empty if there are none."""
    contents = [file.read_bytes()] if file.exists() else []
    if not len(conflicts):
        return b"".join(contents)
    tables = [
        pd.read_csv(io.BytesIO(each), dtype=str, keep_default_na=False)
        for each in [*contents, to_csv(conflicts)]
    ]
    listed = pd.concat(tables, ignore_index=True).drop_duplicates()
    # A value that has been replaced since is no longer the one that is kept.
    listed["kept"] = listed.groupby(["time", "sensor", "column"])["kept"].transform("last")
    return to_csv(listed[listed["kept"] != listed["other"]].drop_duplicates())
