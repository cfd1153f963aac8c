"""The folder that `check` writes and `update` extends: its files, and how they are opened."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from sortweave._check import Inspection, Mark, ReceptiveGraphDetector
from sortweave._daily._archive import Archive, Form
from sortweave._daily._newcomers import Newcomers
from sortweave._daily._record import load_record, save_record
from sortweave._daily._tracking import Tracker
from sortweave._errors import UserValueError
from sortweave._estimator import write_estimator
from sortweave._files import read_json, write_atomically
from sortweave._output import OutputFolder
from sortweave._ownership import MODEL, REPORT, RESULT, checksum, stored_result
from sortweave._quantities import Declared
from sortweave._tables import Fitted
from sortweave.estimators import load

VERSION = 1
FAULTS, FLAGS, CLEANED = "faults.csv", "flags.csv", "cleaned.csv"
MARKS, CONFLICTS = "applied_marks.csv", "conflicts.csv"
HISTORY, ROWS, GRADES = "history.json", "rows.parquet", "grades.npz"
SECOND_MODEL = "new_sensors.safetensors"
# All else can be written again from these.
STORED = (HISTORY, ROWS, GRADES, MODEL, SECOND_MODEL)
FILES = (RESULT, REPORT, FAULTS, FLAGS, CLEANED, MARKS, CONFLICTS, *STORED)
_RESTORE = "Restore it from a copy, or check all the tables again into a new folder."


class Settled(NamedTuple):
    """The start of cleaned.csv and flags.csv, which an update of later rows only copies."""

    tick: int  # the first that is not in it
    sizes: dict[str, int]  # in bytes


class LastFit(NamedTuple):
    end: int  # the tick after the last that it saw
    title: str
    sections: list[dict[str, Any]]  # of the report, after those on the faults


@dataclass(frozen=True)
class History:
    archive: Archive
    found: Inspection  # by the model alone
    model: ReceptiveGraphDetector
    newcomers: Newcomers
    marks: list[Mark]
    tracker: Tracker
    last_fit: LastFit
    updated: bool = False  # whether it has rows that the first table had not
    settled: Settled | None = None

    @classmethod
    def open(cls, path: Path) -> Self:
        """The caller holds the folder's lock."""
        content = read_json(path / HISTORY, VERSION, ["form", "record", "marks"], _RESTORE)
        _check_intact(path)
        form, model = Form(**content["form"]), load(path / MODEL)
        with ThreadPoolExecutor() as pool:
            archive = pool.submit(Archive.load, path / ROWS, form)
            found = load_record(content["record"], path / GRADES)
        names = content["new_sensors"]
        second = load(path / SECOND_MODEL) if names else None
        return cls(
            archive=archive.result(),
            found=found,
            model=model,
            newcomers=Newcomers(model, declared_in(form), second, names),
            marks=[Mark(**each) for each in content["marks"]],
            tracker=Tracker.unpack(content),
            last_fit=LastFit(**content["last_fit"]),
            updated=content["updated"],
            settled=content["settled"] and Settled(**content["settled"]),
        )

    def save(self, draft: Path) -> None:
        """All but the first model, which only a fit writes."""
        with ThreadPoolExecutor() as pool:
            rows = pool.submit(self.archive.save, draft / ROWS)
            record = save_record(self.found, draft / GRADES)
            rows.result()
        if self.newcomers.model:
            write_estimator(self.newcomers.model, draft / SECOND_MODEL, None)
        content = {
            "version": VERSION,
            "form": self.archive.form.model_dump(),
            "record": record,
            "marks": [each._asdict() for each in self.marks],
            **self.tracker.pack(),
            "new_sensors": list(self.newcomers.names),
            "updated": self.updated,
            "settled": self.settled and self.settled._asdict(),
            "last_fit": self.last_fit._asdict(),
        }
        write_atomically(draft / HISTORY, json.dumps(content).encode())

    @property
    def known(self) -> Fitted:
        """What the reader is to know of the folder's tables."""
        series = self.found.series
        return Fitted.of(series.layout.keys if series.layout.named else [], series.timeline.clock)

    @property
    def only_here(self) -> list[str]:
        """What would be lost with the folder, as far as it knows."""
        return ["rows"] * self.updated + ["marks"] * bool(self.marks)


def declared_in(form: Form) -> Declared:
    columns = form.columns
    heading = form.readings[0] if columns.sensor and len(form.readings) == 1 else ""
    return Declared(columns.quantities, columns.limits, "" if columns.channel else heading)


class _Folder(OutputFolder):
    def _not_ours(self, file: Path) -> UserValueError:
        return UserValueError(
            f"{file} is in the way, and sortweave did not write it, or it has been changed since. "
            "Rename or delete it: an update writes its own tables again."
        )


def is_checked(path: Path) -> bool:
    return stored_result(path).get("task") == "check"


def checked_folder(path: Path) -> OutputFolder:
    """A folder of `check`. Nothing is made or changed where there is none."""
    folder = _Folder(path, FILES, keeps_history=True)
    if (path / HISTORY).exists() or (folder.is_unfinished and not stored_result(path)):
        return folder
    result = stored_result(path)
    if result.get("task") != "check":
        found = "the result of another command" if result else "none"
        raise UserValueError(
            f"Expected a folder of `sortweave check` at {path}; found {found}. Check your archive "
            "into a folder first."
        )
    if HISTORY in result.get("files", ()):
        raise UserValueError(f"Expected {HISTORY} in {path}; found none. {_RESTORE}")
    if folder.is_unfinished:
        return folder
    raise UserValueError(
        f"{path} is from an earlier release, which kept no raw readings: run `sortweave check "
        f"YOUR_ARCHIVE --out {path} --overwrite` once, and then update it."
    )


def _check_intact(path: Path) -> None:
    if not (written := stored_result(path).get("sha256")):
        raise UserValueError(f"Expected sortweave's {RESULT} in {path}; found none. {_RESTORE}")
    for name in written.keys() & STORED:
        if not (path / name).is_file() or checksum(path / name) != written[name]:
            raise UserValueError(f"{path / name} is missing, or has been changed. {_RESTORE}")
