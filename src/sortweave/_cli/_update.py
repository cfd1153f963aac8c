"""`sortweave update`: its flags, and its exit code."""

from pathlib import Path
from typing import Annotated

import typer

from sortweave._cli._exits import ALERT, reporting_training
from sortweave._cli._flags import MarkFiles, NewTableFlags, ReadingFlags, option
from sortweave._cli._options import show


def update(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that `check` wrote.")],
    table: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[TABLE]...", help="The new rows: files, or a folder of them."),
    ] = None,
    *,
    marks: MarkFiles = None,
    refit: Annotated[
        bool, option("--refit", help="Fit the model again, and grade all the rows anew.")
    ] = False,
    replace: Annotated[
        bool, option("--replace", help="Let a new value take the place of a stored one.")
    ] = False,
    alert: Annotated[
        bool, option("--alert", help="Exit with 4 if a sensor has newly failed or fallen silent.")
    ] = False,
    changes: NewTableFlags,
    reading: ReadingFlags,
) -> None:
    """Check new rows, add them to a folder of `check`, and say what is new and what has ended."""
    from sortweave._daily import NewRows, update_folder

    flags = {key: each for key, each in vars(changes).items() if each}
    rows = NewRows(table, flags, reading.options(), replace) if table else None
    with reporting_training(resumes=False):
        found = update_folder(folder, rows, marks or [], refit=refit)
    show(found)
    if alert and len(found.alerts):
        raise typer.Exit(ALERT)
