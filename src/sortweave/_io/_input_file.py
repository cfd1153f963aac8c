"""A user's file as it was when it was opened, though a logger may rewrite it at any time."""

import io
from pathlib import Path
from typing import IO

from sortweave._errors import UserValueError

_USUAL_KEPT_BYTES = 2**25


class InputFile:
    """It is read once, into memory. A file above `kept_bytes` stays on the disk, and is refused if
    it changes."""

    def __init__(self, path: Path, kept_bytes: int = _USUAL_KEPT_BYTES) -> None:
        if not path.is_file():
            found = "a folder" if path.is_dir() else "a pipe or device"
            raise UserValueError(
                f"Expected a file at {path}; found {found if path.exists() else 'nothing'}. Check "
                "the path."
            )
        self.path, self._state = path, _state_of(path)
        self._bytes = path.read_bytes() if path.stat().st_size <= kept_bytes else None

    def content(self) -> IO[bytes] | Path:
        """For a library that takes either a stream or a path."""
        if self._bytes is not None:
            return io.BytesIO(self._bytes)
        if _state_of(self.path) != self._state:
            raise UserValueError(
                f"{self.path} changed while it was being read. Copy it, and give the copy."
            )
        return self.path

    def open(self) -> IO[bytes]:
        return content.open("rb") if isinstance(content := self.content(), Path) else content

    def start(self, size: int) -> bytes:
        with self.open() as file:
            return file.read(size)


def _state_of(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
