"""`sortweave update`: its flags, and its exit code."""

from contextlib import nullcontext
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from sortweave._cli._exits import ALERT, reporting_training
from sortweave._cli._flags import MarkFiles, NewTableFlags, ReadingFlags, option
from sortweave._cli._options import parse_seconds, show
from sortweave._errors import UserValueError
from sortweave._notes import held_notes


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
    allow_gap: Annotated[
        bool, option("--allow-gap", help="Take rows that lie far from the stored ones.")
    ] = False,
    alert: Annotated[
        bool, option("--alert", help="Exit with 4 if a sensor has newly failed or fallen silent.")
    ] = False,
    max_age: Annotated[
        str | None,
        option(metavar="TIME", help="Exit with 4 if the latest row is older than this, as in 36h."),
    ] = None,
    quiet: Annotated[
        bool, option("--quiet", help="Show no notes on how tables were read.")
    ] = False,
    changes: NewTableFlags,
    reading: ReadingFlags,
) -> None:
    """Check new rows, add them to a folder of `check`, and say what is new and what has ended."""
    from sortweave._daily import NewRows, update_folder

    flags = {key: each for key, each in vars(changes).items() if each}
    rows = NewRows(table, flags, reading.options(), replace, allow_gap) if table else None
    with reporting_training(resumes=False), held_notes() if quiet else nullcontext():
        allowed = None if max_age is None else parse_seconds(max_age, "--max-age")
        found = update_folder(folder, rows, marks or [], refit=refit)
        overdue = allowed is not None and _age(found.last_time) > allowed
    if overdue:
        show(f"No row has come for over {max_age}. The latest is of {found.last_time}.")
    show(found)
    if overdue or (alert and len(found.alerts)):
        raise typer.Exit(ALERT)


def _age(time: object) -> float:
    """In seconds. A time without a zone is taken to be this machine's."""
    if not isinstance(time, datetime):
        raise UserValueError("--max-age needs dates; this folder's rows have none. Leave it out.")
    return (datetime.now(time.tzinfo) - time).total_seconds()
