"""The options of `sortweave fit`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sortweave._checks import check_choice, check_int
from sortweave._io import Options


@dataclass(frozen=True)
class GraphFile:
    path: Path
    directed: bool | None = None
    format: str | None = None
    header: bool | None = None
    base: int | None = None
    reading: Options = field(default_factory=Options)


@dataclass(frozen=True)
class CoordinatesFile:
    path: Path
    axes: Sequence[str] = ()
    reading: Options = field(default_factory=Options)


@dataclass(frozen=True)
class Request:
    table: Path
    targets: Sequence[str] = ()
    ignored: Sequence[str] = ()
    labels: Path | None = None
    test: Path | None = None
    test_labels: Path | None = None
    graph: GraphFile | CoordinatesFile | None = None
    task: str = "auto"
    split: str | None = None
    group: str | None = None
    time: str | None = None
    test_fraction: float = 0.2
    seed: int = 0
    settings: Mapping[str, Any] = field(default_factory=dict)
    reading: Options = field(default_factory=Options)
    folds: int | None = None
    window: int | None = None
    stride: int | None = None
    trial: str | None = None
    channels: Sequence[str] = ()
    missing: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_choice("--task", self.task, ("auto", "classification", "regression"))
        check_choice("--split", self.holding_out, ("random", "time", "group"))
        check_int("--seed", self.seed, 0, 2**32 - 1)
        for name, least in [("folds", 2), ("window", 2), ("stride", 1)]:
            if (value := getattr(self, name)) is not None:
                check_int(f"--{name}", value, least)
        for broken, message in [
            (self.stride and not self.window, "--stride needs --window; found none"),
            (self.folds and self.test, "Give --folds or --test; found both"),
            (
                not (self.targets or self.labels),
                "Say what to predict, with --target COLUMN or --labels FILE",
            ),
            (self.test_labels and not self.test, "--test-labels needs --test; found none"),
            (
                self.test and self.labels and not self.test_labels,
                "--labels and --test need --test-labels",
            ),
            (self.holding_out == "group" and not self.group, "--split group needs --group COLUMN"),
            (
                self.group and self.holding_out != "group",
                "--group splits by group; found another --split",
            ),
            (
                self.time and self.holding_out != "time" and not self.cuts,
                "--time splits by time; found another split too",
            ),
            (
                not 0 < self.test_fraction < 1,
                f"--test-share must be between 0 and 1; found {self.test_fraction}",
            ),
        ]:
            if broken:
                raise ValueError(f"{message}.")

    @property
    def cuts(self) -> bool:
        """Whether a sample has several rows."""
        return bool(self.window or self.trial)

    @property
    def holding_out(self) -> str:
        return self.split or ("group" if self.group else "time" if self.time else "random")
