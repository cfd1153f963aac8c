"""What a model remembers about its table's columns, to find them again in another."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict

from sortweave._errors import UserValueError
from sortweave._io import TableFile
from sortweave._names import Nodes, match_nodes
from sortweave._notes import notify
from sortweave._tables._codes import FINDS_NO_CODES, Codes
from sortweave._tables._cutting import Cutting
from sortweave._tables._roles import named_columns


class Columns(BaseModel):
    """How a table holds samples. A model remembers it, so this is part of the stored format."""

    nodes: list[str]
    targets: list[str]
    channels: int
    # Without a header, columns go by their positions in a table of this width.
    width_without_header: int | None
    sensors: list[str] = []  # with --channels, the nodes' own names
    missing: list[str] = []
    cutting: Cutting | None = None

    @property
    def node_names(self) -> list[str]:
        return self.sensors or self.nodes[: len(self.nodes) // self.channels]

    @property
    def names(self) -> list[str]:
        """The names of the signals' columns, if they came from a header."""
        return [] if self.width_without_header else self.nodes

    def cut_as_in(self, file: TableFile, time: Sequence[str] = (), **timing: str) -> "Columns":
        """A copy that cuts by the columns that this file has. Windows need none."""
        if (cutting := self.cutting) is None:
            if time or timing:
                raise UserValueError(
                    "This model takes each row alone, and reads no times. Leave those flags out."
                )
            return self
        if time:
            clock, *further_clock = named_columns(file, time)
            cutting = cutting.model_copy(update={"clock": clock, "further_clock": further_clock})
        if cutting.trial and not cutting.window:
            file.find([cutting.trial], " The model takes trials, which that column tells apart.")
        fitted = {key: getattr(cutting, key) for key in ("trial", "group", "clock")}
        like_fitted = self.width_without_header in (None, len(file.names))
        found: dict[str, Any] = {
            key: file.find_if_there(n if like_fitted else None) for key, n in fitted.items()
        }
        further = [file.find_if_there(name) for name in cutting.further_clock if found["clock"]]
        found["further_clock"] = list(filter(None, further))
        if cutting.trial and not found["trial"]:
            notify(f"With no {cutting.trial!r}, {file.path} is one recording.")
        return self.model_copy(update={"cutting": cutting.model_copy(update=found | timing)})

    def find_in(self, file: TableFile) -> list[str]:
        if file.channels not in (1, self.channels):
            raise UserValueError(
                f"Expected {self.channels} channels in {file.path}; found {file.channels}."
            )
        names = [name for name in file.names if name not in file.unnamed]
        # Without a header, a table like the one that was fitted still has its other columns.
        like_fitted = len(names) == self.width_without_header or not names[-1].isdigit()
        numbered = not (self.names or file.has_header) and len(names) != len(self.nodes)
        if numbered and like_fitted:
            return file.find(self.nodes)
        match = match_nodes(
            Nodes("the model's columns", self.names or None, len(self.nodes)),
            Nodes(f"the columns of {file.path}", names if file.has_header else None, len(names)),
            "" if file.has_header else " If it has a header, give its row with --header-row.",
        )
        file.check_distinct(found := [names[place] for place in match.places])
        return found


class SeriesColumns(BaseModel):
    """How a table holds a series. A model remembers it, so this is part of the stored format."""

    model_config = ConfigDict(extra="forbid")

    time: list[str] = []
    time_format: str | None = None
    resample: str | None = None
    timezone: str | None = None
    day_first: bool | None = None
    sensor: str | None = None
    channel: str | None = None  # a long table's column that says what each row measures
    values: list[str] = []
    channels: list[str] = []
    past: list[str] = []
    known: list[str] = []
    ignored: list[str] = []
    missing: list[str] = []
    codes: Codes | None = None  # for missing, as they were found; None if none are looked for
    # The words for the numbers from 0, by a column or a channel, or by that and a sensor.
    states: dict[str, list[str]] = {}

    quantities: dict[str, str] = {}  # as the user gave them
    limits: dict[str, tuple[float | None, float | None]] = {}
    # What each column of the frame was resampled as, unless that is a level.
    resampled_as: dict[str, dict[str, Any]] = {}
    screened_by: dict[str, dict[str, Any]] = {}  # what a `Screen` found for each, if there was one

    @property
    def keys(self) -> list[str]:
        return [name for name in (self.sensor, self.channel) if name]

    @property
    def covariates(self) -> list[str]:
        return [*self.past, *self.known]

    def changed_by(self, flags: dict[str, Any]) -> "SeriesColumns":
        """For a new table. Marks for missing and ignored columns add to these, and the other flags
        replace them."""
        changes = dict(flags)
        changes["values"] = changes.pop("value", self.values)
        changes["missing"] = [*self.missing, *changes.get("missing", ())]
        changes["ignored"] = [*self.ignored, *changes.pop("ignore", ())]
        if "sensor" in flags:
            changes["channel"] = None
        if FINDS_NO_CODES in changes["missing"]:
            changes["codes"] = None
        return self.model_copy(update=changes)
