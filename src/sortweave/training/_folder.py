"""The folder of one run, and the rule that another run's results are never overwritten unasked."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sortweave._errors import UserValueError
from sortweave._files import read_json, write_json
from sortweave._output import OutputFolder
from sortweave._ownership import RUN_FILES, RUN_KEYS, own_files
from sortweave.training._identity import differences

_VERSION = 1
_REMEDY = "Choose another --out folder, or pass --overwrite to replace what is there."


class RunFolder:
    def __init__(self, path: Path, remedy: str = _REMEDY) -> None:
        self.path, self._remedy = path, remedy
        self._output = OutputFolder(path, RUN_FILES)
        self.result, self.model, self.state, self.run = (path / name for name in RUN_FILES)

    @contextmanager
    def claimed(self, run: dict[str, Any], overwrite: bool) -> Iterator["RunFolder"]:
        """Where this run is kept: in the folder, or in its draft while it replaces another."""
        draft = RunFolder(self._output.draft)
        with self._output.locked("run"):
            if self._output.present() and (overwrite or not self._holds_run()):
                self._output.check_free(overwrite)
            if overwrite:
                self._output.discard_draft()
            resuming = draft.run.exists() and not differences(draft.read(draft.run, *RUN_KEYS), run)
            if not resuming and not (overwrite and self._output.present()):
                yield self._prepared(run)
                return
            if not resuming:
                self._output.new_draft()
            with self._output.dropping_failed_draft():
                yield draft._prepared(run)
            self._output.publish({})

    def _holds_run(self) -> bool:
        return self.run.name in own_files(self.path)

    def _prepared(self, run: dict[str, Any]) -> "RunFolder":
        if self.run.exists():
            if found := differences(self.read(self.run, *RUN_KEYS), run):
                raise UserValueError(
                    f"{self.path} holds another run: {'; '.join(found[:4])}. {self._remedy}"
                )
        else:
            self.write(self.run, run)
        return self

    def write(self, file: Path, content: dict[str, Any]) -> None:
        write_json(file, _VERSION, content)

    def read(self, file: Path, *keys: str) -> dict[str, Any]:
        return read_json(file, _VERSION, keys, self._remedy)
