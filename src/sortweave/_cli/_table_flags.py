"""The flags of `sortweave fit`, `predict` and `graph`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from sortweave._cli._exits import reporting_mistakes, reporting_training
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

_OVER_TIME = "For signals over time"


def fit(
    table: TableFile,
    *,
    target: Annotated[
        list[str] | None,
        option(metavar="COLUMN", help="What to predict. May be repeated, for numbers."),
    ] = None,
    out: ModelFolder = None,
    ignore: Ignored = None,
    labels: Annotated[
        Path | None, option(metavar="FILE", help="The targets, if the table lacks them.")
    ] = None,
    task: Annotated[
        str, typer.Option(metavar="T", help="auto, classification or regression.")
    ] = "auto",
    graph: GraphPath = None,
    directed: Directed = None,
    coordinates: Coordinates = None,
    split: Annotated[
        str | None,
        option(metavar="HOW", help="Hold out rows by: random (default), time or group."),
    ] = None,
    group: Annotated[
        str | None, option(metavar="COLUMN", help="Hold out whole groups, such as subjects.")
    ] = None,
    time: Annotated[
        str | None, option(metavar="COLUMN", help="Hold out the last rows by this column.")
    ] = None,
    time_format: TimeFormat = None,
    resample: Resample = None,
    folds: Annotated[
        int | None, option(metavar="K", help="Cross-validate, in that way, in so many folds.")
    ] = None,
    window: Annotated[
        int | None, option(metavar="ROWS", help="Cut the recording into windows.", panel=_OVER_TIME)
    ] = None,
    stride: Annotated[
        int | None,
        option(metavar="ROWS", help="Between their starts; by default a window.", panel=_OVER_TIME),
    ] = None,
    trial: Annotated[
        str | None, option(metavar="COLUMN", help="The trial of each row.", panel=_OVER_TIME)
    ] = None,
    channels: Annotated[
        str | None, option(metavar="NAMES", help="Such as x,y: arm_x and arm_y are one node.")
    ] = None,
    missing: Annotated[
        list[str] | None,
        option(metavar="VALUE", help="It means missing. May be repeated."),
    ] = None,
    test_fraction: Annotated[
        float, typer.Option("--test-share", metavar="FRACTION", help="How much to hold out.")
    ] = 0.2,
    test: Annotated[
        Path | None, option(metavar="FILE", help="A table to test on, instead.")
    ] = None,
    test_labels: Annotated[
        Path | None, option(metavar="FILE", help="Its targets, as for --labels.")
    ] = None,
    graph_control: Annotated[
        bool, option("--graph-control", help="Also fit on a shuffled graph, to say if it matters.")
    ] = False,
    settings: Annotated[
        list[str] | None,
        option("--set", metavar="KEY=VALUE", help="An estimator's argument, as in network=deep."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes the split and the training.")] = 0,
    device: Device = "auto",
    overwrite: Overwrite = False,
    quiet: Quiet = False,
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
    """Learn from a table with a column for each node, and compare with trees and others."""
    from sortweave._cli._fit import Fit
    from sortweave._cli._runner import Flags, run
    from sortweave._io import Options
    from sortweave._tables import SampleOptions

    reading = Options(separator, decimal, header_row, sheet, encoding)
    with reporting_training():
        given = SampleOptions(
            targets=target or (),
            labels=labels,
            task=task,
            ignored=ignore or (),
            group=group,
            time=time,
            time_format=time_format,
            resample=resample,
            trial=trial,
            window=window,
            stride=stride,
            channels=listed_names(channels),
            missing=missing or (),
            reading=reading,
        )
        command = Fit(
            given,
            split=split,
            folds=folds,
            test_share=test_fraction,
            test=test,
            test_labels=test_labels,
            graph_control=graph_control,
        )
        flags = Flags(
            table=table,
            graph=graph_source(
                graph,
                coordinates,
                reading,
                axes=axes,
                directed=directed,
                format=graph_format,
                header=graph_header,
                base=graph_base,
            ),
            settings=dict(map(parse_setting, settings or ())),
            seed=seed,
            device=device,
            out=out,
            overwrite=overwrite,
            quiet=quiet,
        )
        show(run(command, flags))


def predict(
    model: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that a fit wrote.")],
    table: TableFile,
    *,
    probabilities: Annotated[
        bool, option("--probabilities", help="Add a column for each class.")
    ] = False,
    keep: Annotated[
        list[str] | None, option(metavar="COLUMN", help="Copy it, such as an id. May be repeated.")
    ] = None,
    no_escape: Annotated[
        bool, option("--no-escape", help="Write a label such as =A1 as it is, with no apostrophe.")
    ] = False,
    start: Annotated[
        int | None,
        option(
            metavar="ROW",
            help="In a series without times, the first row's number. Fitting began at 0.",
        ),
    ] = None,
    time: Annotated[
        list[str] | None, option(metavar="COLUMN", help="The times, if not as in the fit.")
    ] = None,
    time_format: TimeFormat = None,
    resample: Resample = None,
    separator: Separator = None,
    decimal: Decimal = None,
    header_row: HeaderRow = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Write what a model makes of a table, as CSV: predictions, next rows, fills or faults."""
    from sortweave._cli._predict import predict as predict_table
    from sortweave._io import Options

    options = Options(separator, decimal, header_row, sheet, encoding)
    with reporting_mistakes():
        try:
            for text in predict_table(
                model,
                table,
                reading=options,
                kept=keep or (),
                probabilities=probabilities,
                escape=not no_escape,
                start=start,
                timing={"time": time, "time_format": time_format, "resample": resample},
            ):
                sys.stdout.buffer.write(text)
            sys.stdout.buffer.flush()
        except BrokenPipeError:  # the reader has seen enough, as `head` does
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def graph(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A list, a matrix, GraphML or the like.")
    ],
    *,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="PICTURE", help="A PNG, SVG or PDF to draw.", show_default="runs/FILE.png"
        ),
    ] = None,
    nodes: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The number of nodes, if known.")
    ] = None,
    directed: Directed = None,
    graph_format: GraphFormat = None,
    graph_header: GraphHeader = None,
    graph_base: GraphBase = None,
    separator: Separator = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Say how a graph file is read, and draw it."""
    from sortweave._cli._graph import summarize
    from sortweave._io import Options
    from sortweave._tables import GraphFile

    with reporting_mistakes():
        reading = Options(separator, sheet=sheet, encoding=encoding)
        given = GraphFile(file, directed, graph_format, graph_header, graph_base, reading)
        show(summarize(given, nodes, out or Path("runs", f"{file.stem}.png")))
