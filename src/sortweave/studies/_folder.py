"""A study's folder. Runs are only ever added to it; everything else is derived from them."""

import math
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sortweave._errors import UserValueError
from sortweave._files import read_json, write_json
from sortweave._output import OutputFolder
from sortweave._ownership import ANALYSIS_FILES
from sortweave.studies._layers import Layers, read_layers
from sortweave.studies._manifest import UNNAMED, VERSION, Entry, Manifest
from sortweave.training import RunFolder

# Written last, so a run that has it is complete.
LAYERS = "layers.safetensors"
OUTPUTS = ("runs.csv", *ANALYSIS_FILES)
FINISHED, DIVERGED, FAILED, NO_SCORE = "finished", "diverged", "failed", "no score"


@dataclass(frozen=True)
class Outcome:
    """A run that has ended. That of a function may have failed, and is then tried again."""

    repeat: int
    folder: Path
    result: dict[str, Any]

    @property
    def finished(self) -> bool:
        return self.result["status"] == FINISHED

    @property
    def is_final(self) -> bool:
        return self.result["status"] in (FINISHED, DIVERGED)

    def score(self, manifest: Manifest) -> float:
        """NaN if it has none."""
        name, returned = manifest.metric.name, self.result.get("returned")
        if manifest.compare_on:
            score = self.result.get(f"{manifest.compare_on}_{name}")
        elif returned is None:
            score = self.result.get("score")
        else:
            only = name == UNNAMED and len(returned) == 1
            score = next(iter(returned.values())) if only else returned.get(name)
        return math.nan if score is None else score

    def status(self, manifest: Manifest) -> str:
        if self.finished and math.isnan(self.score(manifest)):
            return DIVERGED if manifest.metric.name in self.result.get("returned", ()) else NO_SCORE
        return self.result["status"]

    @property
    def history(self) -> list[dict[str, Any]]:
        return self.result.get("history", [])

    @property
    def epoch_seconds(self) -> float | None:
        """The median, without a first epoch that may have compiled the kernels."""
        seconds = [epoch["seconds"] for epoch in self.history]
        return statistics.median(seconds[1:] or seconds) if seconds else None

    def layers(self) -> Layers:
        return read_layers(self.folder / LAYERS, _redo(self.folder))


def _redo(folder: Path) -> str:
    return f"Delete the folder {folder}, and the study will train that run again."


def run_files(folder: Path) -> RunFolder:
    return RunFolder(folder, remedy=_redo(folder))


class StudyFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._manifest = path / "study.json"
        self.outputs = OutputFolder(path, OUTPUTS, ".report")

    def run(self, entry: Entry, repeat: int) -> Path:
        return self.path / "runs" / entry.run_name(repeat)

    def outcome(self, entry: Entry, repeat: int) -> Outcome | None:
        folder = self.run(entry, repeat)
        if not (folder / LAYERS).exists():
            return None
        run = run_files(folder)
        if not run.result.exists():
            raise UserValueError(f"Expected {run.result}; found no such file. {_redo(folder)}")
        return Outcome(repeat, folder, run.read(run.result, "status", "seed", "threads"))

    def outcomes(self, manifest: Manifest) -> dict[str, list[Outcome]]:
        repeats = range(manifest.seeds)
        return {
            entry.name: list(filter(None, (self.outcome(entry, repeat) for repeat in repeats)))
            for entry in manifest.variants
        }

    def is_left(self, entry: Entry, repeat: int) -> bool:
        outcome = self.outcome(entry, repeat)
        return outcome is None or not outcome.is_final

    def holds_study(self) -> bool:
        return self._manifest.exists()

    @contextmanager
    def claimed(self, manifest: Manifest) -> Iterator[None]:
        with OutputFolder(self.path, [self._manifest.name]).locked("study"):
            if self.holds_study():
                self.manifest()
            elif present := self.outputs.present():
                raise UserValueError(
                    f"{self.path} holds {present[0]}, but no study. Choose another --out folder."
                )
            write_json(self._manifest, VERSION, manifest.model_dump(mode="json"))
            yield

    def manifest(self) -> Manifest:
        if not self._manifest.is_file():
            raise UserValueError(
                f"Expected a study's folder, with study.json in it; found none at {self.path}. "
                "Give the folder that `sortweave study` wrote."
            )
        remedy = f"If it is a study's, delete it and {', '.join(OUTPUTS)}, and run the study again."
        try:
            return Manifest.model_validate(read_json(self._manifest, VERSION, (), remedy))
        except ValidationError:
            raise UserValueError(
                f"Expected a study in {self._manifest}; found a damaged or foreign file. {remedy}"
            ) from None
