"""From a study's folder to its tables and its page."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from sortweave._output import OutputFolder
from sortweave._reports import Section, page, to_csv
from sortweave.studies._analysis import Analysis
from sortweave.studies._answer import answer, cautions
from sortweave.studies._figures import curve_pictures, distribution_pictures
from sortweave.studies._folder import StudyFolder
from sortweave.studies._frames import runs_frame, summary_frame
from sortweave.studies._layer_sections import layer_sections
from sortweave.studies._reader import FULL
from sortweave.studies._tables import (
    call_time_table,
    comparison_table,
    error_curve_table,
    score_table,
    settings_tables,
    time_table,
    unscored_table,
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Results:
    """What a study has found. Printing it gives the table and the answer, as the command does.

    Attributes:
        answer: The finding, in a sentence.
        runs: The rows of runs.csv: one for each run that has ended.
        summary: The rows of summary.csv: one for each variant and reference.
        report: The path of report.html, or None if nothing was written.
    """

    answer: str
    runs: pd.DataFrame = field(repr=False)
    summary: pd.DataFrame = field(repr=False)
    report: Path | None
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


def report(out: str | os.PathLike[str]) -> Results:
    """Write a study's tables and page from the runs that are done, also while it is running.

    This is what `sortweave report` calls. It needs neither the data nor the models' code.
    """
    folder = StudyFolder(Path(out).expanduser())
    folder.manifest()  # refuses any other folder, before a lock is left in it
    with folder.outputs.locked(wait=True):  # so that an older report never replaces a newer
        manifest = folder.manifest()
        analysis = Analysis(manifest, folder.outcomes(manifest))
        return present(analysis, folder.outputs, {"runs.csv": to_csv(runs_frame(analysis))})


def present(
    analysis: Analysis, folder: OutputFolder | None, more_files: Mapping[str, bytes]
) -> Results:
    """The folder, if there is one, is locked."""
    summary, finding = summary_frame(analysis), answer(analysis)
    warnings, brief = cautions(analysis), score_table(analysis, brief=True)
    lines, path = [brief.text(), *brief.notes[1:], ""], None
    if (curves := error_curve_table(analysis)).rows:
        lines += [curves.text(), *curves.notes, ""]
    lines += [finding, *warnings]
    if folder is not None:
        sections, path = _sections(analysis), folder.path / "report.html"
        tables = [t for s in sections if s.title != "Settings" for t in s.tables if t.rows]
        folder.new_draft()
        folder.publish(
            {
                **more_files,
                "summary.csv": to_csv(summary),
                "tables.md": "\n".join(table.markdown() for table in tables).encode(),
                "tables.tex": "\n".join(table.latex() for table in tables).encode(),
                "report.html": page(_title(analysis), finding, warnings, sections),
            }
        )
        lines.append(f"Report: {path}")
    runs, text = runs_frame(analysis), "\n".join(lines)
    return Results(answer=finding, runs=runs, summary=summary, report=path, _text=text)


def _title(analysis: Analysis) -> str:
    manifest = analysis.manifest
    title = manifest.name + (f", at {manifest.scale} scale" if manifest.scale != FULL else "")
    return f"{title}: {manifest.description}" if manifest.description else title


def _sections(analysis: Analysis) -> list[Section]:
    manifest, tables = analysis.manifest, [score_table(analysis), comparison_table(analysis)]
    sections = [
        Section("Results", (), tables, list(distribution_pictures(analysis))),
        Section("Runs without a score", tables=[unscored_table(analysis)]),
    ]
    if manifest.compare_on:
        curves = list(curve_pictures(analysis))
        how_to_repeat = (
            "`runs.csv` has each run's seed and folder, and "
            "`sortweave train FOLDER/recipe.toml --seed SEED` repeats it."
        )
        sections += [
            Section("Learning curves", (), [error_curve_table(analysis)], curves),
            Section("Time per epoch", tables=[time_table(analysis)]),
            *layer_sections(analysis),
            Section("Settings", [how_to_repeat], settings_tables(analysis)),
        ]
    elif manifest.function:
        how_to_repeat = f"Each run is a call of `{manifest.function}`, with a seed from `runs.csv`."
        sections += [
            Section("Time per run", tables=[call_time_table(analysis)]),
            Section("Settings", [how_to_repeat], settings_tables(analysis)),
        ]
    return sections
