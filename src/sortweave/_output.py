"""The folder that a command writes, which holds a whole old result or a whole new one.

A result is made in a hidden draft folder. One rename marks it complete, and its files then move
out; if the process dies among those moves, the next command in the folder finishes them. The
folder itself is never swapped, since it may hold the user's own files, which are never touched.
"""

import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

import sortweave
from sortweave._errors import DivergedError, UserError, UserValueError
from sortweave._files import remove_leftovers, write_atomically, write_json
from sortweave._ownership import RESULT, checksum, files_of, own_files, result_files, stored_result
from sortweave._wording import option

ONLY_HERE = "only_here"  # the key of a result that lists what only its folder has
_RESULT_VERSION = 1
_OBSOLETE = ".obsolete"  # an empty file with this ending stands for the removal of an old one
_OLD = ".old"  # a copy, to put back if another file cannot be replaced
_MARK = "sortweave-draft"  # an empty file, which shows that a draft is ours
_IDENTITY = re.compile(r"[0-9a-f]{64}")  # another, which also shows what work it is for
_WORKING = re.compile(
    rf"{_MARK}|{_IDENTITY.pattern}|\.lock|\d+\.checkpoint|\..+\.[0-9a-f]{{8}}\.partial"
)


class OutputFolder:
    def __init__(
        self, path: Path, files: Sequence[str], prefix: str = "", *, keeps_history: bool = False
    ) -> None:
        """`files` are the names that a result may have. Each `prefix` has a lock of its own. A
        caller that `keeps_history` sees to it that no row or mark of an earlier result is lost."""
        self.path, self._files, self._lock = path, files, path / f"{prefix}.lock"
        self._keeps_history = keeps_history or RESULT not in files
        self.draft, self._complete = path / f"{prefix}.draft", path / f"{prefix}.complete"

    @contextmanager
    def locked(self, holder: str = "command", wait: bool = False) -> Iterator[None]:
        """Make the folder, and keep other processes out of it. The lock ends with the process."""
        if self.path.exists() and not self.path.is_dir():
            raise UserValueError(f"Expected a folder at {self.path}; found a file. Choose another.")
        self._check_working_files()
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

    @property
    def is_unfinished(self) -> bool:
        """Whether a result's files are still to be moved in, which the next lock does."""
        return self._complete.exists()

    def present(self) -> list[str]:
        return [name for name in self._files if (self.path / name).exists()]

    def _check_working_files(self) -> None:
        """The user's own files may have the names of our lock and our drafts."""
        foreign = [self._lock] if self._lock.exists() and self._lock.stat().st_size else []
        for folder in filter(Path.exists, (self.draft, self._complete)):
            with suppress(FileNotFoundError):  # another command has just finished with it
                foreign += self._foreign_in(folder)
        if foreign:
            raise self._not_ours(foreign[0])

    def _foreign_in(self, draft: Path) -> list[Path]:
        if draft.is_symlink() or draft.is_file():
            return [draft]
        files, recorded = sorted(draft.iterdir()), own_files(draft)
        if not (recorded or any(f.name == _MARK or _IDENTITY.fullmatch(f.name) for f in files)):
            return files
        removed = {f.stem for f in files if f.suffix == _OBSOLETE and not f.stat().st_size}
        listed = [*files_of(stored_result(draft)), *files_of(stored_result(self.path))]
        known = {*self._files, *recorded, *removed, *listed}

        def is_ours(file: Path) -> bool:
            name = file.stem if file.suffix in (_OLD, _OBSOLETE) else file.name
            return not file.is_dir() and (name in known or bool(_WORKING.fullmatch(name)))

        return [file for file in files if not is_ours(file)]

    def _not_ours(self, file: Path) -> UserValueError:
        return UserValueError(
            f"{file} is in the way, and sortweave did not write it, or it has been changed since. "
            f"Rename or delete it, or choose another {option('out')} folder."
        )

    def refuse_to_overwrite_inputs(self, inputs: Sequence[Path]) -> None:
        names = {*self._files, *self._earlier_result()}
        doomed = [self.path / name for name in names if (self.path / name).exists()]
        for path in filter(Path.exists, inputs):
            # Some file systems take names that differ in letter case for one.
            if any(map(path.samefile, doomed)) or path.resolve().parent == self.draft.resolve():
                raise UserValueError(
                    f"The results would replace {path} itself. Choose another {option('out')} "
                    "folder."
                )

    def check_free(self, overwrite: bool) -> None:
        """Refuse to replace a file that is not ours, or without `overwrite` any result."""
        self._check_working_files()
        if self.is_unfinished:
            return
        if not self._keeps_history and (lost := stored_result(self.path).get(ONLY_HERE)):
            raise would_lose(self.path, lost)
        present = self.present()
        own = own_files(self.path) if present else set()  # which reads each file, for its checksum
        if foreign := [name for name in present if name not in own]:
            raise self._not_ours(self.path / foreign[0])
        if not overwrite and (held := present or sorted(self._earlier_result())):
            raise UserValueError(
                f"{self.path} already holds {held[0]}. Choose another {option('out')} "
                f"folder, or pass {option('overwrite')}."
            )

    @contextmanager
    def drafting(self, identity: str, overwrite: bool) -> Iterator[None]:
        """Lock the folder for a new result. A draft is kept if it has this identity, to resume."""
        with self.locked():
            self.check_free(overwrite)
            if not (marker := self.draft / identity).exists():
                self.new_draft()
                marker.touch()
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

    def new_draft(self) -> None:
        self.discard_draft()
        self.draft.mkdir()
        (self.draft / _MARK).touch()

    def discard_draft(self) -> None:
        if self.draft.exists() and not self._foreign_in(self.draft):
            _remove(self.draft)

    def publish(self, contents: Mapping[str, bytes | Iterable[bytes]]) -> None:
        """Replace the folder's result with the draft's files and these contents."""
        self.check_free(overwrite=True)
        for stale in self.draft.glob(f"*{_OBSOLETE}"):  # of an attempt that was undone
            stale.unlink()
        for name, content in contents.items():
            write_atomically(self.draft / name, content)
        for name in {*self.present(), *self._earlier_result()}:
            if not (self.draft / name).exists():
                (self.draft / f"{name}{_OBSOLETE}").touch()
        try:
            self.draft.rename(self._complete)
            self._move_in()
        finally:  # Ctrl-C must not leave half of each
            self._move_in()

    def publish_result(self, result: Mapping[str, Any], files: Sequence[str]) -> None:
        """Publish the draft with a `result.json`, which lists those of the files that it has."""
        files = [name for name in files if (self.draft / name).exists()]
        sums = {name: checksum(self.draft / name) for name in files}
        own = {"files": files, "sha256": sums, "sortweave": sortweave.__version__}
        write_json(self.draft / RESULT, _RESULT_VERSION, {**result, **own})
        self.publish({})

    def _earlier_result(self) -> set[str]:
        """The files of the result that a new one replaces, whichever command wrote it."""
        return result_files(self.path) if RESULT in self._files else set()

    def _move_in(self) -> None:
        if not self._complete.exists():
            return
        files = sorted(self._complete.iterdir())
        names = [
            f.stem if f.suffix == _OBSOLETE else f.name
            for f in files
            if f.suffix != _OLD and not _WORKING.fullmatch(f.name)
        ]
        moved: list[str] = []
        try:
            # The copies come first, so that the moves follow one another at once.
            for name in names:
                if (self.path / name).exists():
                    _keep(self.path / name, self._complete / f"{name}{_OLD}")
            for name in names:
                self._replace(name)
                moved.append(name)
        except OSError as error:  # on Windows, a file that is open cannot be replaced
            self._move_back(moved)
            cause = f"{error.strerror}, so the old result stays. Close that file if it is open"
            raise OSError(error.errno, cause, str(self.path / name)) from error
        _remove(self._complete)

    def _replace(self, name: str) -> None:
        new, place = self._complete / name, self.path / name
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


def would_lose(path: Path, lost: Sequence[str]) -> UserValueError:
    return UserValueError(
        f"{path} holds {' and '.join(lost)} that `update` or a file of marks gave it, and that may "
        f"exist nowhere else. To fit its model again, run `sortweave update {path} --refit`. "
        f"Otherwise choose another {option('out')} folder, or delete this one yourself."
    )


def _keep(file: Path, copy: Path) -> None:
    copy.unlink(missing_ok=True)
    try:
        copy.hardlink_to(file)  # which costs nothing, however large the file
    except OSError:  # not every file system has such links
        shutil.copy2(file, copy)


def _remove(draft: Path) -> None:
    """The mark goes last, so that what a kill leaves is still known to be ours."""
    (draft / _MARK).touch()
    for file in sorted(draft.iterdir(), key=lambda file: (file.name == _MARK, file.suffix != _OLD)):
        file.unlink()
    draft.rmdir()
