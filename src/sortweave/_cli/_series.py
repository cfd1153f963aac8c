"""`sortweave forecast` and `impute`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sortweave._cli._exits import reporting_training
from sortweave._cli._options import Device, Quiet, parse_setting, say, show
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
    Separator,
    Sheet,
    TableFile,
    graph_source,
    listed_names,
    option,
)

if TYPE_CHECKING:
    from sortweave._fitting import SeriesRequest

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
Seed = Annotated[int, typer.Option(metavar="N", help="Fixes all that is drawn at random.")]


def forecast(
    context: typer.Context,
    table: TableFile,
    horizon: Annotated[int, option(metavar="ROWS", help="How many rows to forecast.")],
    out: ModelFolder = None,
    graph: GraphPath = None,
    coordinates: Coordinates = None,
    time: Time = None,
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
    from sortweave._fitting import forecast as forecast_table

    with reporting_training():
        request, out = _request(context.params), out or Path("runs", table.stem)
        show(
            forecast_table(request, horizon, test_fraction, out, overwrite, device, say, not quiet)
        )


def impute(
    context: typer.Context,
    table: TableFile,
    out: ModelFolder = None,
    graph: GraphPath = None,
    coordinates: Coordinates = None,
    time: Time = None,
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
    from sortweave._fitting import impute as impute_table

    with reporting_training():
        request, out = _request(context.params), out or Path("runs", table.stem)
        show(impute_table(request, add_rows, out, overwrite, device, say, not quiet))


def _request(flags: dict[str, Any]) -> "SeriesRequest":
    """From the options that both commands have, and those that only one may have."""
    from sortweave._fitting import SeriesColumns, SeriesRequest
    from sortweave._io import Options, parse_number

    reading = Options(
        *(flags[k] for k in ("separator", "decimal", "header_row", "sheet", "encoding"))
    )
    layout = (flags[k] for k in ("directed", "graph_format", "graph_header", "graph_base"))
    files = (flags[k] and Path(flags[k]) for k in ("graph", "coordinates"))
    lists = {
        "time": "time",
        "values": "value",
        "ignored": "ignore",
        "missing": "missing",
        "past": "past",
        "known": "known",
    }
    listed: dict[str, Any] = {key: list(flags.get(flag) or ()) for key, flag in lists.items()}
    columns = SeriesColumns(
        timezone=flags["timezone"],
        sensor=flags["sensor"],
        channels=listed_names(flags["channels"]),
        **listed,
    )
    settings = {key: flags[key] for key in ("season", "window") if flags[key] is not None}
    if levels := flags.get("quantiles"):
        settings["quantiles"] = [parse_number(each, ".") or each for each in levels.split(",")]
    settings |= map(parse_setting, flags["settings"] or ())
    graph = graph_source(next(files), next(files), flags["axes"], reading, *layout)
    return SeriesRequest(Path(flags["table"]), columns, graph, flags["seed"], settings, reading)
