"""The folder of one run, and the rule that another run's results are never overwritten unasked."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sortweave._files import holding, read_json, remove_leftovers, write_json
from sortweave.training._identity import differences

_VERSION = 1
_REMEDY = "Choose another --out folder, or pass --overwrite to replace what is there."


class RunFolder:
    def __init__(self, path: Path, remedy: str = _REMEDY) -> None:
        self.path, self._remedy = path, remedy
        self.run = path / "run.json"
        self.state = path / "checkpoint.safetensors"
        self.model = path / "model.safetensors"
        self.result = path / "result.json"

    @contextmanager
    def claimed(self, run: dict[str, Any], overwrite: bool) -> Iterator[None]:
        """Hold the folder for this run: new, resumed or finished."""
        with holding(self.path, "run"):
            self._prepare(run, overwrite)
            yield

    def _prepare(self, run: dict[str, Any], overwrite: bool) -> None:
        # run.json comes last: after a crash here, old results are never taken for the new run's.
        files = [self.result, self.model, self.state, self.run]
        if overwrite:
            for file in files:
                file.unlink(missing_ok=True)
        if self.run.exists():
            if found := differences(self.read(self.run, *run), run):
                raise ValueError(
                    f"{self.path} holds another run: {'; '.join(found[:4])}. {self._remedy}"
                )
        elif present := [file.name for file in files if file.exists()]:
            raise ValueError(
                f"{self.path} holds {' and '.join(present)} from an unknown run. {self._remedy}"
            )
        else:
            self.write(self.run, run)
        remove_leftovers(*files)

    def write(self, file: Path, content: dict[str, Any]) -> None:
        write_json(file, _VERSION, content)

    def read(self, file: Path, *keys: str) -> dict[str, Any]:
        return read_json(file, _VERSION, keys, self._remedy)
