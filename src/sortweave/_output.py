"""The folder that a command writes, which holds a whole old result or a whole new one.

A result is made in a hidden draft folder. One rename marks it complete, and its files then move
out; if the process dies among those moves, the next command in the folder finishes them. The
folder itself is never swapped, since it may hold the user's own files.
"""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sortweave._files import remove_leftovers, write_atomically

_OBSOLETE = ".obsolete"  # an empty file with this ending stands for the removal of an old one


class OutputFolder:
    def __init__(self, path: Path, files: Sequence[str], prefix: str = "") -> None:
        """`files` are the names that a result may have. Each `prefix` has a lock of its own."""
        self.path, self._files, self._lock = path, files, path / f"{prefix}.lock"
        self.draft, self._complete = path / f"{prefix}.draft", path / f"{prefix}.complete"

    @contextmanager
    def locked(self, holder: str = "command", wait: bool = False) -> Iterator[None]:
        """Make the folder, and keep other processes out of it. The lock ends with the process."""
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"Expected a folder at {self.path}; found a file. Choose another.")
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self._lock).acquire(blocking=wait)
        except Timeout:
            raise ValueError(
                f"Another {holder} is writing to {self.path}. Wait for it, or choose another "
                "folder."
            ) from None
        with lock:
            self._move_in()
            remove_leftovers(*(self.path / name for name in self._files))
            yield

    def present(self) -> list[str]:
        return [name for name in self._files if (self.path / name).exists()]

    def check_free(self, overwrite: bool) -> None:
        if not overwrite and (present := self.present()):
            raise ValueError(
                f"{self.path} already holds {present[0]}. Choose another --out folder, or pass "
                "--overwrite."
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
        """Discard the draft after a fault that would only come again. Ctrl-C and a full disk keep
        it."""
        try:
            yield
        except OSError:
            raise
        except Exception:
            self.discard_draft()
            raise

    def discard_draft(self) -> None:
        if self.draft.exists():
            shutil.rmtree(self.draft)

    def publish(self, contents: Mapping[str, bytes], obsolete: Sequence[str] = ()) -> None:
        """Replace the folder's result with the draft's files and these contents.

        `obsolete` are further files of the old result, if it does not list them itself.
        """
        for name, content in contents.items():
            write_atomically(self.draft / name, content)
        for name in {*self.present(), *self._listed_files(), *obsolete}:
            if not (self.draft / name).exists():
                (self.draft / f"{name}{_OBSOLETE}").touch()
        try:
            self.draft.rename(self._complete)
            self._move_in()
        finally:  # Ctrl-C must not leave half of each
            self._move_in()

    def old_result(self) -> dict[str, Any]:
        """The `result.json` that is being replaced, or nothing if it is not ours."""
        with suppress(OSError, ValueError):
            result = json.loads((self.path / "result.json").read_bytes())
            if "result.json" in self._files and isinstance(result, dict) and "sortweave" in result:
                return result
        return {}

    def _listed_files(self) -> list[str]:
        """The old result's files. Whatever it does not list is the user's."""
        listed = self.old_result().get("files", ())
        return [file.name for file in self.path.iterdir() if file.name in listed]

    def _move_in(self) -> None:
        if not self._complete.exists():
            return
        for file in sorted(self._complete.iterdir()):
            if file.suffix == _OBSOLETE:
                (self.path / file.stem).unlink(missing_ok=True)
            elif file.name in self._files:
                file.replace(self.path / file.name)
        shutil.rmtree(self._complete)
