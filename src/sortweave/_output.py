"""The folder that a command writes, which holds a whole old result or a whole new one.

A result is made in a hidden draft folder. One rename marks it complete, and its files then move
out; if the process dies among those moves, the next command in the folder finishes them. The
folder itself is never swapped, since it may hold the user's own files.
"""

import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from sortweave._errors import DivergedError, UserError, UserValueError
from sortweave._files import files_of, remove_leftovers, stored_result, write_atomically
from sortweave._wording import option

_OBSOLETE = ".obsolete"  # an empty file with this ending stands for the removal of an old one
_OLD = ".old"  # a copy, to put back if another file cannot be replaced
# What a draft holds beside a result's files: its identity, checkpoints, and files half written.
_WORKING = re.compile(r"[0-9a-f]{16,}|\.lock|.*\.(checkpoint|obsolete|old|partial)")


class OutputFolder:
    def __init__(self, path: Path, files: Sequence[str], prefix: str = "") -> None:
        """`files` are the names that a result may have. Each `prefix` has a lock of its own."""
        self.path, self._files, self._lock = path, files, path / f"{prefix}.lock"
        self.draft, self._complete = path / f"{prefix}.draft", path / f"{prefix}.complete"

    @contextmanager
    def locked(self, holder: str = "command", wait: bool = False) -> Iterator[None]:
        """Make the folder, and keep other processes out of it. The lock ends with the process."""
        if self.path.exists() and not self.path.is_dir():
            raise UserValueError(f"Expected a folder at {self.path}; found a file. Choose another.")
        self._check_drafts()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self._lock).acquire(blocking=wait)
        except Timeout:
            raise UserValueError(
                f"Another {holder} is writing to {self.path}. Wait for it, or choose another "
                "folder."
            ) from None
        with lock:
            self._move_in()
            remove_leftovers(*(self.path / name for name in self._files))
            yield

    def present(self) -> list[str]:
        return [name for name in self._files if (self.path / name).exists()]

    def _check_drafts(self) -> None:
        """A hidden folder of the user's own must not be taken for our draft, and discarded."""
        for folder in filter(Path.exists, (self.draft, self._complete)):
            names = [each.name for each in folder.iterdir()] if folder.is_dir() else [folder.name]
            if names and not any(name in self._files or _WORKING.fullmatch(name) for name in names):
                raise UserValueError(
                    f"{folder} holds {names[0]}, and a result is drafted under that name. Rename "
                    f"it, or choose another {option('out')} folder."
                )

    def refuse_to_overwrite_inputs(self, inputs: Sequence[Path]) -> None:
        self._check_drafts()
        listed = self._listed_files() if self.path.is_dir() else []
        doomed = {(self.path / name).resolve() for name in (*self._files, *listed)}
        for path in inputs:
            if path.resolve() in doomed or path.resolve().is_relative_to(self.draft.resolve()):
                raise UserValueError(
                    f"The results would replace {path} itself. Choose another {option('out')} "
                    "folder."
                )

    def check_free(self, overwrite: bool) -> None:
        if not overwrite and (present := self.present()):
            raise UserValueError(
                f"{self.path} already holds {present[0]}. Choose another {option('out')} "
                f"folder, or pass {option('overwrite')}."
            )

    @contextmanager
    def drafting(self, identity: str, overwrite: bool) -> Iterator[None]:
        """Lock the folder for a new result. A draft is kept if it has this identity, to resume."""
        with self.locked():
            self.check_free(overwrite)
            if not (marker := self.draft / identity).exists():
                self.discard_draft()
                write_atomically(marker, b"")
            with self.dropping_failed_draft():
                yield

    @contextmanager
    def dropping_failed_draft(self) -> Iterator[None]:
        """Discard the draft after a failure that would only come again. Ctrl-C, a full disk and a
        bug of ours keep it."""
        try:
            yield
        except (UserError, DivergedError):
            self.discard_draft()
            raise

    def discard_draft(self) -> None:
        if self.draft.exists():
            shutil.rmtree(self.draft)

    def publish(self, contents: Mapping[str, bytes | Iterable[bytes]]) -> None:
        """Replace the folder's result with the draft's files and these contents."""
        for stale in self.draft.glob(f"*{_OBSOLETE}"):  # of an attempt that was undone
            stale.unlink()
        for name, content in contents.items():
            write_atomically(self.draft / name, content)
        for name in {*self.present(), *self._listed_files()}:
            if not (self.draft / name).exists():
                (self.draft / f"{name}{_OBSOLETE}").touch()
        try:
            self.draft.rename(self._complete)
            self._move_in()
        finally:  # Ctrl-C must not leave half of each
            self._move_in()

    def _listed_files(self) -> list[str]:
        """The files of the result that is being replaced."""
        listed = files_of(stored_result(self.path)) if "result.json" in self._files else []
        return [file.name for file in self.path.iterdir() if file.name in listed]

    def _move_in(self) -> None:
        if not self._complete.exists():
            return
        files = sorted(self._complete.iterdir())
        names = [
            f.stem if f.suffix == _OBSOLETE else f.name
            for f in files
            if f.suffix == _OBSOLETE or f.name in self._files
        ]
        moved = []
        try:
            for name in names:
                self._replace(name)
                moved.append(name)
        except OSError as error:  # on Windows, a file that is open cannot be replaced
            self._move_back(moved)
            cause = f"{error.strerror}, so the old result stays. Close that file if it is open"
            raise OSError(error.errno, cause, str(self.path / names[len(moved)])) from error
        shutil.rmtree(self._complete)

    def _replace(self, name: str) -> None:
        new, place = self._complete / name, self.path / name
        if place.exists():
            shutil.copy2(place, self._complete / f"{name}{_OLD}")
        if new.exists():
            new.replace(place)
        else:
            place.unlink(missing_ok=True)

    def _move_back(self, moved: list[str]) -> None:
        """Undo the moves. Until the last step, a death still leaves the new result to finish."""
        for name in moved:
            place, old = self.path / name, self._complete / f"{name}{_OLD}"
            if place.exists():
                place.replace(self._complete / name)
            if old.exists():
                old.replace(place)
        self._complete.rename(self.draft)
