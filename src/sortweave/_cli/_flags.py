"""The flags of the commands that read tables, in groups. Each is declared once."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sortweave._cli._options import Device, Quiet, parse_setting
from sortweave._errors import UserValueError

if TYPE_CHECKING:
    from sortweave._io import Options
    from sortweave._tables import CoordinatesFile, GraphFile, Screen, SeriesColumns, SeriesTable


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer takes it: a parameter whose type is a dataclass becomes its fields."""
    own = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {p.name: p.annotation for p in own if is_dataclass(p.annotation)}

    @wraps(command)
    def flat(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{each.name: given.pop(each.name) for each in fields(group)})
        command(**given)

    parameters: list[inspect.Parameter] = []
    for p in own:
        parameters += (
            inspect.signature(p.annotation).parameters.values() if p.name in groups else [p]
        )
    flat.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    flat.__annotations__ = {p.name: p.annotation for p in parameters}
    return flat


def option(*names: str, metavar: str | None = None, help: str, panel: str | None = None) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=help, rich_help_panel=panel, show_default=False
    )


def ambiguity(*names: str, metavar: str | None = None, help: str) -> Any:
    return option(*names, metavar=metavar, help=help, panel=_AMBIGUOUS)


def column(help: str, metavar: str = "COLUMN") -> Any:
    return option(metavar=metavar, help=help, panel="What the columns mean")


def listed_names(text: str | None) -> list[str]:
    return [name.strip() for name in (text or "").split(",") if name.strip()]


_AMBIGUOUS, _OVER_TIME = "For a file that is ambiguous", "For signals over time"

TableFile = Annotated[
    Path, typer.Argument(metavar="TABLE", help="CSV, TSV, Excel, Parquet, NPY, NPZ, MAT or ARFF.")
]
TableFiles = Annotated[
    list[Path],
    typer.Argument(
        metavar="TABLE...", help="CSV, Excel, Parquet or the like; several; or a folder."
    ),
]
GraphControl = Annotated[
    bool, option("--graph-control", help="Also fit without the graph's help, to say what it added.")
]
MarkFiles = Annotated[
    list[Path] | None,
    option(metavar="FILE", help="Stretches that you call faulty or sound. May be repeated."),
]
Times = Annotated[list[str] | None, column("The times, or DATE,TIME. By default they are found.")]
Timezone = Annotated[str | None, column("Of local times, such as Europe/Paris.", "ZONE")]
Sensor = Annotated[str | None, column("In a long table, the sensors' names; or SENSOR,CHANNEL.")]
Values = Annotated[list[str] | None, column("The readings; by default all other columns.")]
Ignored = Annotated[list[str] | None, column("Not a signal. May be repeated.")]
TestShare = Annotated[
    float,
    typer.Option(
        "--test-share", metavar="FRACTION", help="How much to hold out: of a series, the last rows."
    ),
]


@dataclass(frozen=True, kw_only=True)
class TextFlags:
    separator: Annotated[str | None, ambiguity(metavar="S", help="A character, tab or space.")] = (
        None
    )
    sheet: Annotated[str | None, ambiguity(metavar="NAME", help="A workbook's sheet.")] = None
    encoding: Annotated[str | None, ambiguity(metavar="NAME", help="Such as cp1250.")] = None

    def options(self) -> "Options":
        from sortweave._io import Options

        return Options(**vars(self))


@dataclass(frozen=True, kw_only=True)
class ReadingFlags(TextFlags):
    decimal: Annotated[str | None, ambiguity(metavar="D", help="The decimal mark: . or ,")] = None
    below_limit: Annotated[
        str | None, ambiguity(metavar="HOW", help="What <0.5 counts as: half, limit or zero.")
    ] = None
    header_row: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=0,
            help="The row with the names, from 1; 0 for none.",
            rich_help_panel=_AMBIGUOUS,
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class GraphFileFlags:
    directed: Annotated[
        bool | None,
        option(
            "--directed/--undirected",
            help="By default lists are undirected, and matrices as given.",
        ),
    ] = None
    graph_format: Annotated[
        str | None,
        ambiguity(metavar="F", help="edge_list, adjacency_table, adjacency_list or sif."),
    ] = None
    graph_header: Annotated[
        bool | None,
        ambiguity("--graph-header/--no-graph-header", help="Whether a list has a header."),
    ] = None
    graph_base: Annotated[
        int | None, ambiguity(metavar="N", help="The first node's number: 0 or 1.")
    ] = None

    def file(self, path: Path, reading: "Options") -> "GraphFile":
        from sortweave._tables import GraphFile

        return GraphFile(
            path, self.directed, self.graph_format, self.graph_header, self.graph_base, reading
        )


@dataclass(frozen=True, kw_only=True)
class GraphFlags(GraphFileFlags):
    graph: Annotated[
        Path | None, option("--graph", metavar="FILE", help="The edges; by default inferred.")
    ] = None
    coordinates: Annotated[
        Path | None, option(metavar="FILE", help="A row for each node, to join the nearest.")
    ] = None
    axes: Annotated[
        str | None, ambiguity(metavar="COLUMNS", help="The positions among the coordinates: x,y")
    ] = None

    def source(self, reading: "Options") -> "GraphFile | CoordinatesFile | None":
        from sortweave._tables import CoordinatesFile

        if self.graph and self.coordinates:
            raise UserValueError("Give --graph or --coordinates; found both.")
        if self.axes and not self.coordinates:
            raise UserValueError("--axes needs --coordinates; found none.")
        reading = reading.for_other_files()
        if self.coordinates:
            return CoordinatesFile(self.coordinates, listed_names(self.axes), reading)
        return self.file(self.graph, reading) if self.graph else None


@dataclass(frozen=True, kw_only=True)
class TimeFlags:
    time_format: Annotated[
        str | None,
        ambiguity(metavar="CODES", help='How the times are written, as in "%Y %j %H%M".'),
    ] = None
    resample: Annotated[
        str | None, option(metavar="STEP", help="Put the readings into steps, such as 10min.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class ColumnFlags(TimeFlags):
    channels: Annotated[
        str | None, column("Such as x,y: the columns a_x and a_y are one sensor.", "NAMES")
    ] = None
    missing: Annotated[
        list[str] | None,
        column("It means missing too. May be repeated. With none, -9999 is a reading.", "VALUE"),
    ] = None
    ignore: Ignored = None


@dataclass(frozen=True, kw_only=True)
class SeriesFlags(ColumnFlags):
    time: Times = None
    timezone: Timezone = None
    sensor: Sensor = None
    value: Values = None
    season: Annotated[
        int | None, option(metavar="ROWS", help="0 for none. By default it is found.")
    ] = None
    quantity: Annotated[
        list[str] | None,
        column("level, amount, counter, direction or state. By default it is found.", "NAME=KIND"),
    ] = None
    limits: Annotated[
        list[str] | None, column("Such as rh=0:100. An end may be left out.", "NAME=LOW:HIGH")
    ] = None

    def settings(self) -> dict[str, Any]:
        """The estimator's arguments among these flags. Those that are None keep their defaults."""
        return {
            "season": self.season,
            "missing": "none" if "none" in (self.missing or ()) else None,
        }

    def read(
        self,
        table: list[Path],
        reading: ReadingFlags,
        screen: "Screen | None" = None,
        **covariates: Any,
    ) -> "SeriesTable":
        from sortweave._tables import read_series_table

        columns = self.columns(**covariates)
        return read_series_table(table, columns, reading.options(), notes_times=True, screen=screen)

    def columns(self, **covariates: Any) -> "SeriesColumns":
        from sortweave._tables import SeriesColumns

        return SeriesColumns(
            time=self.time or [],
            time_format=self.time_format,
            resample=self.resample,
            timezone=self.timezone,
            sensor=self.sensor,
            values=self.value or [],
            channels=listed_names(self.channels),
            ignored=self.ignore or [],
            missing=self.missing or [],
            quantities=dict(_named("--quantity", "rain=amount", self.quantity)),
            limits={
                name: _limits(name, ends)
                for name, ends in _named("--limits", "rh=0:100", self.limits)
            },
            **covariates,
        )


def _named(flag: str, example: str, texts: list[str] | None) -> list[tuple[str, str]]:
    pairs = [text.rpartition("=")[::2] for text in texts or []]
    for text, pair in zip(texts or [], pairs, strict=True):
        if not all(pair):
            raise UserValueError(f"Write {flag} as in {example}; found {text!r}.")
    return [(name.strip(), value.strip().lower()) for name, value in pairs]


def _limits(name: str, text: str) -> tuple[float | None, float | None]:
    try:
        low, high = (float(end) if end.strip() else None for end in text.split(":"))
    except ValueError:
        raise UserValueError(
            f"Write --limits as in rh=0:100, or with one end as in rh=0:; found {text!r} for "
            f"{name!r}."
        ) from None
    return low, high


@dataclass(frozen=True, kw_only=True)
class NewTableFlags(TimeFlags):
    """How a new table differs from the one that a model was fitted on."""

    time: Times = None
    timezone: Timezone = None
    sensor: Sensor = None
    value: Values = None
    missing: Annotated[list[str] | None, column("It means missing too.", "VALUE")] = None
    ignore: Ignored = None


@dataclass(frozen=True, kw_only=True)
class FitFlags(ColumnFlags):
    target: Annotated[
        list[str] | None,
        option(metavar="COLUMN", help="What to predict. May be repeated, for numbers."),
    ] = None
    labels: Annotated[
        Path | None, option(metavar="FILE", help="The targets, if the table lacks them.")
    ] = None
    task: Annotated[str, typer.Option(metavar="T", help="auto, classification or regression.")] = (
        "auto"
    )
    split: Annotated[
        str | None,
        option(metavar="HOW", help="random, time or group. By default the table decides."),
    ] = None
    group: Annotated[
        str | None, option(metavar="COLUMN", help="Hold out whole groups, such as subjects.")
    ] = None
    time: Annotated[
        str | None, option(metavar="COLUMN", help="Hold out the last rows by this column.")
    ] = None
    folds: Annotated[
        int | None, option(metavar="K", help="Cross-validate, in that way, in so many folds.")
    ] = None
    window: Annotated[
        int | None, option(metavar="ROWS", help="Cut the recording into windows.", panel=_OVER_TIME)
    ] = None
    stride: Annotated[
        int | None,
        option(metavar="ROWS", help="Between their starts; by default a window.", panel=_OVER_TIME),
    ] = None
    trial: Annotated[
        str | None, option(metavar="COLUMN", help="The trial of each row.", panel=_OVER_TIME)
    ] = None
    test_share: TestShare = 0.2
    test: Annotated[Path | None, option(metavar="FILE", help="A table to test on, instead.")] = None
    test_labels: Annotated[
        Path | None, option(metavar="FILE", help="Its targets, as for --labels.")
    ] = None
    graph_control: GraphControl = False


@dataclass(frozen=True, kw_only=True)
class RunFlags:
    """What every command that fits a model is told."""

    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The model's folder.", show_default="runs/TABLE"),
    ] = None
    settings: Annotated[
        list[str] | None,
        option("--set", metavar="KEY=VALUE", help="An estimator's argument, as in max_epochs=20."),
    ] = None
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes all that is drawn at random.")] = 0
    device: Device = "auto"
    overwrite: Annotated[bool, option("--overwrite", help="Replace the model in the folder.")] = (
        False
    )
    quiet: Quiet = False

    def arguments(self) -> dict[str, Any]:
        return dict(map(parse_setting, self.settings or ()))
