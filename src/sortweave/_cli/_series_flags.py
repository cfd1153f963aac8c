"""The flags of `sortweave forecast`, `impute` and `check`."""

from types import SimpleNamespace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sortweave._cli._exits import reporting_training
from sortweave._cli._options import Device, Quiet, parse_setting, show
from sortweave._cli._reading import (
    Axes,
    Coordinates,
    Decimal,
    Directed,
    Encoding,
    GraphBase,
    GraphFormat,
    GraphHeader,
    GraphPath,
    HeaderRow,
    Ignored,
    ModelFolder,
    Overwrite,
    Resample,
    Separator,
    Sheet,
    TableFile,
    TimeFormat,
    graph_source,
    listed_names,
    option,
)

if TYPE_CHECKING:
    from sortweave._cli._runner import Command
    from sortweave._io import Options
    from sortweave._tables import SeriesColumns

_COLUMNS = "What the columns mean"


def _columns(help: str, metavar: str = "COLUMN") -> Any:
    return option(metavar=metavar, help=help, panel=_COLUMNS)


Time = Annotated[list[str] | None, _columns("The times, or DATE,TIME. By default it is found.")]
Timezone = Annotated[str | None, _columns("Of local times, such as Europe/Paris.", "ZONE")]
Sensor = Annotated[str | None, _columns("In a long table, the sensors' names.")]
Values = Annotated[list[str] | None, _columns("The readings; by default all other columns.")]
Channels = Annotated[str | None, _columns("Such as flow,speed, for a_flow and a_speed.", "NAMES")]
Missing = Annotated[list[str] | None, _columns("It means missing. May be repeated.", "VALUE")]
Season = Annotated[int | None, option(metavar="ROWS", help="0 for none. By default it is found.")]
Window = Annotated[int | None, option(metavar="ROWS", help="What the network reads at once.")]
Settings = Annotated[
    list[str] | None,
    option("--set", metavar="KEY=VALUE", help="An estimator's argument, as in maps=64."),
]
GraphControl = Annotated[
    bool, option("--graph-control", help="Also fit with no graph, to say what it added.")
]
Seed = Annotated[int, typer.Option(metavar="N", help="Fixes all that is drawn at random.")]


def forecast(
    table: TableFile,
    *,
    horizon: Annotated[int, option(metavar="ROWS", help="How many rows to forecast.")],
    out: ModelFolder = None,
    graph: GraphPath = None,
    coordinates: Coordinates = None,
    time: Time = None,
    time_format: TimeFormat = None,
    resample: Resample = None,
    timezone: Timezone = None,
    sensor: Sensor = None,
    value: Values = None,
    channels: Channels = None,
    missing: Missing = None,
    ignore: Ignored = None,
    season: Season = None,
    window: Window = None,
    past: Annotated[list[str] | None, _columns("A covariate, read up to the origin.")] = None,
    known: Annotated[list[str] | None, _columns("A covariate that is known in advance.")] = None,
    quantiles: Annotated[
        str | None,
        typer.Option(
            metavar="LEVELS", help="To write beside the forecast.", show_default="0.1,0.9"
        ),
    ] = None,
    test_fraction: Annotated[
        float,
        typer.Option("--test-share", metavar="FRACTION", help="The last rows, for the backtest."),
    ] = 0.2,
    graph_control: GraphControl = False,
    settings: Settings = None,
    seed: Seed = 0,
    device: Device = "auto",
    overwrite: Overwrite = False,
    quiet: Quiet = False,
    directed: Directed = None,
    separator: Separator = None,
    decimal: Decimal = None,
    header_row: HeaderRow = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    graph_format: GraphFormat = None,
    graph_header: GraphHeader = None,
    graph_base: GraphBase = None,
    axes: Axes = None,
) -> None:
    """Forecast the next rows of a table of sensors, with a band and a backtest."""
    given = SimpleNamespace(**locals())
    from sortweave._cli._forecast import Forecast

    with reporting_training():
        columns = _series_columns(given, past=past or [], known=known or [])
        command = Forecast(columns, _reading(given), horizon, test_fraction, graph_control)
        _run(command, given, window=window, quantiles=_levels(quantiles))


def impute(
    table: TableFile,
    *,
    out: ModelFolder = None,
    graph: GraphPath = None,
    coordinates: Coordinates = None,
    time: Time = None,
    time_format: TimeFormat = None,
    resample: Resample = None,
    timezone: Timezone = None,
    sensor: Sensor = None,
    value: Values = None,
    channels: Channels = None,
    missing: Missing = None,
    ignore: Ignored = None,
    season: Season = None,
    window: Window = None,
    add_rows: Annotated[
        bool, option("--add-rows", help="Also fill the times that have no row.")
    ] = False,
    graph_control: GraphControl = False,
    settings: Settings = None,
    seed: Seed = 0,
    device: Device = "auto",
    overwrite: Overwrite = False,
    quiet: Quiet = False,
    directed: Directed = None,
    separator: Separator = None,
    decimal: Decimal = None,
    header_row: HeaderRow = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    graph_format: GraphFormat = None,
    graph_header: GraphHeader = None,
    graph_base: GraphBase = None,
    axes: Axes = None,
) -> None:
    """Fill the gaps in a table of sensors, and score that on readings that it hides."""
    given = SimpleNamespace(**locals())
    from sortweave._cli._impute import Impute

    with reporting_training():
        command = Impute(_series_columns(given), _reading(given), add_rows, graph_control)
        _run(command, given, window=window)


def check(
    table: TableFile,
    *,
    out: ModelFolder = None,
    graph: GraphPath = None,
    coordinates: Coordinates = None,
    time: Time = None,
    time_format: TimeFormat = None,
    resample: Resample = None,
    timezone: Timezone = None,
    sensor: Sensor = None,
    value: Values = None,
    channels: Channels = None,
    missing: Missing = None,
    ignore: Ignored = None,
    season: Season = None,
    false_alarms: Annotated[
        float, typer.Option(metavar="SHARE", help="Of sound readings, how many may be flagged.")
    ] = 0.005,
    settings: Settings = None,
    seed: Seed = 0,
    device: Device = "auto",
    overwrite: Overwrite = False,
    quiet: Quiet = False,
    directed: Directed = None,
    separator: Separator = None,
    decimal: Decimal = None,
    header_row: HeaderRow = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    graph_format: GraphFormat = None,
    graph_header: GraphHeader = None,
    graph_base: GraphBase = None,
    axes: Axes = None,
) -> None:
    """Find the faulty readings in a table of sensors, and score that on planted faults."""
    given = SimpleNamespace(**locals())
    from sortweave._cli._check import Check

    with reporting_training():
        _run(Check(_series_columns(given), _reading(given), false_alarms), given)


def _reading(given: SimpleNamespace) -> "Options":
    from sortweave._io import Options

    return Options(given.separator, given.decimal, given.header_row, given.sheet, given.encoding)


def _series_columns(given: SimpleNamespace, **covariates: Any) -> "SeriesColumns":
    from sortweave._tables import SeriesColumns

    return SeriesColumns(
        time=given.time or [],
        time_format=given.time_format,
        resample=given.resample,
        timezone=given.timezone,
        sensor=given.sensor,
        values=given.value or [],
        channels=listed_names(given.channels),
        ignored=given.ignore or [],
        missing=given.missing or [],
        **covariates,
    )


def _run(command: "Command", given: SimpleNamespace, **arguments: Any) -> None:
    """`arguments` are those of the estimator that only this command has a flag for."""
    from sortweave._cli._runner import Flags, run

    arguments["season"] = given.season
    settings = {key: value for key, value in arguments.items() if value is not None}
    flags = Flags(
        table=given.table,
        graph=graph_source(
            given.graph,
            given.coordinates,
            _reading(given),
            axes=given.axes,
            directed=given.directed,
            format=given.graph_format,
            header=given.graph_header,
            base=given.graph_base,
        ),
        settings=settings | dict(map(parse_setting, given.settings or ())),
        seed=given.seed,
        device=given.device,
        out=given.out,
        overwrite=given.overwrite,
        quiet=given.quiet,
    )
    show(run(command, flags))


def _levels(quantiles: str | None) -> list[float | str] | None:
    """The numbers in a list. Other text stays, for the forecaster to refuse by name."""
    from sortweave._io import parse_number

    return [parse_number(each, ".") or each for each in listed_names(quantiles)] or None
