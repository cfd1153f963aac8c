"""Exit codes. A user's mistake gets one message, and a bug of ours keeps its traceback."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

from sortweave._cli._options import as_flag, say
from sortweave._errors import DivergedError, UserError, is_out_of_memory
from sortweave._notes import Note, collected_notes
from sortweave._wording import options_spelled_by

MISTAKE = 2
DIVERGED = 3
ALERT = 4
INTERRUPTED = 130


def stop(code: int, message: str) -> NoReturn:
    print(message, file=sys.stderr)
    raise typer.Exit(code)


@contextmanager
def reporting_training(afresh: bool = False, resumes: bool = True) -> Iterator[None]:
    with reporting_mistakes():
        try:
            yield
        except DivergedError as error:
            stop(DIVERGED, str(error))
        except KeyboardInterrupt:
            if not resumes:
                stop(INTERRUPTED, "Interrupted. Nothing is lost; run the same command again.")
            how = "command, without --overwrite," if afresh else "command"
            stop(INTERRUPTED, f"Interrupted. The same {how} resumes from the last saved epoch.")


@contextmanager
def reporting_mistakes() -> Iterator[None]:
    try:
        with (
            warnings.catch_warnings(action="always", category=Note),
            collected_notes(),
            options_spelled_by(as_flag),
        ):
            warnings.showwarning = lambda message, *_: say(str(message))  # without a file and line
            yield
    except UserError as error:
        stop(MISTAKE, f"Error: {error}")
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        stop(
            MISTAKE,
            "Error: the memory ran out. Use fewer rows or columns, a smaller batch or window, or a "
            "larger machine.",
        )
    except OSError as error:
        place = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        stop(MISTAKE, f"Error: {place}. Check the path, its permissions and the free space.")
