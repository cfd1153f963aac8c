"""From a study's folder to its tables and its page."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from sortweave._reports import Section, page, to_csv
from sortweave.studies._analysis import Analysis
from sortweave.studies._answer import answer, cautions
from sortweave.studies._figures import curve_pictures, distribution_pictures
from sortweave.studies._folder import StudyFolder
from sortweave.studies._frames import runs_frame, summary_frame
from sortweave.studies._layer_sections import layer_sections
from sortweave.studies._reader import FULL
from sortweave.studies._tables import accuracy_table, comparison_table, settings_tables, time_table


@dataclass(frozen=True, kw_only=True, eq=False)
class Results:
    """What a study has found. Printing it gives the table and the answer, as the command does.

    Attributes:
        answer: The finding, in a sentence.
        runs: The rows of runs.csv: one for each run that has finished or diverged.
        summary: The rows of summary.csv: one for each variant and reference.
        report: The path of report.html.
    """

    answer: str
    runs: pd.DataFrame = field(repr=False)
    summary: pd.DataFrame = field(repr=False)
    report: Path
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
        runs, summary = runs_frame(analysis), summary_frame(analysis)
        sections, finding, warnings = _sections(analysis), answer(analysis), cautions(analysis)
        tables = [table for section in sections[:-1] for table in section.tables if table.rows]
        folder.outputs.discard_draft()
        folder.outputs.publish(
            {
                "runs.csv": to_csv(runs),
                "summary.csv": to_csv(summary),
                "tables.md": "\n".join(table.markdown() for table in tables).encode(),
                "tables.tex": "\n".join(table.latex() for table in tables).encode(),
                "report.html": page(_title(analysis), finding, warnings, sections),
            }
        )
    brief, path = accuracy_table(analysis, brief=True), folder.path / "report.html"
    lines = [brief.text(), *brief.notes[1:], "", finding, *warnings, f"Report: {path}"]
    return Results(answer=finding, runs=runs, summary=summary, report=path, _text="\n".join(lines))


def _title(analysis: Analysis) -> str:
    manifest = analysis.manifest
    title = manifest.name + (f", at {manifest.scale} scale" if manifest.scale != FULL else "")
    return f"{title}: {manifest.description}" if manifest.description else title


def _sections(analysis: Analysis) -> list[Section]:
    results = [accuracy_table(analysis), comparison_table(analysis)]
    how_to_repeat = (
        "`runs.csv` has each run's seed and folder, and "
        "`sortweave train FOLDER/recipe.toml --seed SEED` repeats it."
    )
    return [
        Section("Results", (), results, list(distribution_pictures(analysis))),
        Section("Learning curves", pictures=list(curve_pictures(analysis))),
        Section("Time per epoch", tables=[time_table(analysis)]),
        *layer_sections(analysis),
        Section("Settings", [how_to_repeat], settings_tables(analysis)),
    ]
