"""`sortweave forecast`, `impute` and `check`: their flags, and what each asks of its job."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from sortweave._cli._flags import (
    GraphControl,
    GraphFlags,
    MarkFiles,
    ReadingFlags,
    RunFlags,
    SeriesFlags,
    TableFiles,
    TestShare,
    column,
    listed_names,
    option,
)
from sortweave._errors import UserValueError

Window = Annotated[int | None, option(metavar="ROWS", help="What the network reads at once.")]


def forecast(
    table: TableFiles,
    *,
    horizon: Annotated[int, option(metavar="ROWS", help="How many rows to forecast.")],
    window: Window = None,
    quantiles: Annotated[
        str | None,
        typer.Option(
            metavar="LEVELS", help="To write beside the forecast.", show_default="0.1,0.9"
        ),
    ] = None,
    test_share: TestShare = 0.2,
    graph_control: GraphControl = False,
    flags: RunFlags,
    series: SeriesFlags,
    past: Annotated[list[str] | None, column("A covariate, read up to the origin.")] = None,
    known: Annotated[list[str] | None, column("A covariate that is known in advance.")] = None,
    edges: GraphFlags,
    reading: ReadingFlags,
) -> None:
    """Forecast the next rows of a table of sensors, with a band and a backtest."""
    from sortweave._cli._runner import Runner, Work
    from sortweave._forecast import ForecastJob, ReceptiveGraphForecaster

    def read() -> Work:
        found = series.read(table, reading, past=past or [], known=known or [])
        arguments = {"horizon": horizon, **found.covariate_options}
        options = {"test_share": test_share, "refit": True, "graph_control": graph_control}
        return Work(found, ReceptiveGraphForecaster, arguments, found.frame, options)

    runner = Runner(table, flags, edges, reading)
    runner.run(ForecastJob, read, window=window, quantiles=_levels(quantiles), **series.settings())


def impute(
    table: TableFiles,
    *,
    window: Window = None,
    add_rows: Annotated[
        bool, option("--add-rows", help="Also fill the times that have no row.")
    ] = False,
    graph_control: GraphControl = False,
    flags: RunFlags,
    series: SeriesFlags,
    edges: GraphFlags,
    reading: ReadingFlags,
) -> None:
    """Fill the gaps in a table of sensors, and score that on readings that it hides.

    Given a folder of `check`, it also fills what failed, and writes readings.parquet.
    """
    from sortweave._cli._runner import Runner, Work
    from sortweave._daily import PublishingJob, is_checked, read_checked
    from sortweave._impute import ImputeJob, ReceptiveGraphImputer, with_absent_times

    def read() -> Work:
        further = {}
        if of_check:
            found, further["graded"] = read_checked(table[0], series.columns(), reading.options())
        else:
            found = series.read(table, reading)
        rows, options = with_absent_times(found.frame, add_rows), {"graph_control": graph_control}
        return Work(found, ReceptiveGraphImputer, {}, rows, options, further)

    of_check = len(table) == 1 and is_checked(table[0])
    if of_check and not flags.out:  # runs/NAME is likely the checked folder itself
        flags = replace(flags, out=Path("runs", f"{table[0].resolve().name}-filled"))
    job = PublishingJob if of_check else ImputeJob
    Runner(table, flags, edges, reading).run(job, read, window=window, **series.settings())


def check(
    table: TableFiles,
    *,
    false_alarms: Annotated[
        float, typer.Option(metavar="SHARE", help="Of sound readings, how many may be suspect.")
    ] = 0.005,
    threshold: Annotated[
        list[str] | None,
        option(
            metavar="NAME.TEST=A:B",
            help="Your own for a channel or a column, as in temp.spike=2:5: the sizes that are "
            "suspect and that fail. For flat_line they are repeats; for range, the span that is "
            "not suspect.",
        ),
    ] = None,
    marks: MarkFiles = None,
    flags: RunFlags,
    series: SeriesFlags,
    edges: GraphFlags,
    reading: ReadingFlags,
) -> None:
    """Grade each reading in a table of sensors, list the faults, and empty what fails."""
    from sortweave._check import ReceptiveGraphDetector, without_failures
    from sortweave._cli._runner import Runner, Work
    from sortweave._daily import FolderJob

    given = _thresholds(threshold or [])

    def read() -> Work:
        found = series.read(table, reading, without_failures)
        arguments = {"false_alarms": false_alarms}
        further = {"table": found, "options": reading.options(), "marks": marks or []}
        return Work(found, ReceptiveGraphDetector, arguments, found.frame, {"refit": True}, further)

    runner = Runner(table, flags, edges, reading, marks or [])
    runner.run(FolderJob, read, thresholds=given, **series.settings())


def _thresholds(texts: list[str]) -> dict[str, dict[str, tuple[float | None, ...]]] | None:
    from sortweave._io import parse_number

    found: dict[str, dict[str, tuple[float | None, ...]]] = {}
    for text in texts:
        key, _, span = text.rpartition("=")
        (name, _, test), ends = key.rpartition("."), span.split(":")
        numbers = tuple(parse_number(end, ".") if end else None for end in ends)
        if not name or len(ends) != 2 or numbers.count(None) != ends.count(""):
            raise UserValueError(
                f"--threshold takes NAME.TEST=A:B, as in temp.spike=2:5; found {text!r}."
            )
        found.setdefault(name, {})[test.replace("-", "_")] = numbers
    return found or None


def _levels(quantiles: str | None) -> list[float | str] | None:
    """The numbers in a list. Other text stays, for the forecaster to refuse by name."""
    from sortweave._io import parse_number

    texts = listed_names(quantiles)
    return [text if (level := parse_number(text, ".")) is None else level for text in texts] or None
