"""The folder of one run, and the rule that another run's results are never overwritten unasked."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sortweave._files import write_atomically
from sortweave.training._identity import differences

_VERSION = 1
_MEND = "Choose another --out folder, or pass --overwrite to replace what is there."


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.run = path / "run.json"
        self.state = path / "checkpoint.safetensors"
        self.model = path / "model.safetensors"
        self.result = path / "result.json"

    @contextmanager
    def claimed(self, run: dict[str, Any], overwrite: bool) -> Iterator[None]:
        """Hold the folder for this run: new, resumed or finished."""
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"Expected a folder at {self.path}; found a file. Choose another.")
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise ValueError(
                f"Another run is writing to {self.path}. Wait for it, or choose another folder."
            ) from None
        try:
            self._prepare(run, overwrite)
            yield
        finally:
            lock.release()

    def _prepare(self, run: dict[str, Any], overwrite: bool) -> None:
        # run.json comes last: after a crash here, old results are never taken for the new run's.
        files = [self.result, self.model, self.state, self.run]
        if overwrite:
            for file in files:
                file.unlink(missing_ok=True)
        if self.run.exists():
            if found := differences(self.read(self.run, *run), run):
                raise ValueError(f"{self.path} holds another run: {'; '.join(found[:4])}. {_MEND}")
        elif present := [file.name for file in files if file.exists()]:
            raise ValueError(
                f"{self.path} holds {' and '.join(present)} from an unknown run. {_MEND}"
            )
        else:
            self.write(self.run, run)
        for file in files:  # what a killed process was writing
            for leftover in self.path.glob(f".{file.name}.*.partial"):
                leftover.unlink()

    def write(self, file: Path, content: dict[str, Any]) -> None:
        text = json.dumps({"version": _VERSION, **content}, indent=2, ensure_ascii=False)
        write_atomically(file, f"{text}\n".encode())

    def read(self, file: Path, *keys: str) -> dict[str, Any]:
        try:
            content = json.loads(file.read_bytes())
            version = int(content["version"])
        except (ValueError, KeyError, TypeError):
            raise ValueError(
                f"Expected sortweave's JSON in {file}; found a damaged or foreign file. {_MEND}"
            ) from None
        if version > _VERSION:
            raise ValueError(
                f"{file} has format version {version}, and this sortweave reads up to {_VERSION}. "
                "Upgrade sortweave."
            )
        if missing := [key for key in keys if key not in content]:
            raise ValueError(f"Expected the key {missing[0]!r} in {file}; found none. {_MEND}")
        return content
