"""The flags of `sortweave fit`, `predict` and `graph`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from sortweave._cli._exits import reporting_mistakes
from sortweave._cli._flags import (
    FitFlags,
    GraphFileFlags,
    GraphFlags,
    NewTableFlags,
    ReadingFlags,
    RunFlags,
    TableFile,
    TableFiles,
    TextFlags,
    option,
)
from sortweave._cli._options import show


def fit(
    table: TableFile, *, given: FitFlags, flags: RunFlags, edges: GraphFlags, reading: ReadingFlags
) -> None:
    """Learn from a table with a column for each node, and compare with trees and others."""
    from sortweave._cli._fit import read_work
    from sortweave._cli._runner import Runner
    from sortweave._supervised import SampleJob

    runner = Runner([table], flags, edges, reading, [given.labels, given.test, given.test_labels])
    runner.run(SampleJob, lambda: read_work(table, given, reading.options()))


def predict(
    model: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that a fit wrote.")],
    table: TableFiles,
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
    no_strict: Annotated[
        bool, option("--no-strict", help="Predict even for readings wholly unlike the fitted ones.")
    ] = False,
    start: Annotated[
        int | None,
        option(
            metavar="ROW",
            help="In a series without times, the first row's number. Fitting began at 0.",
        ),
    ] = None,
    changes: NewTableFlags,
    reading: ReadingFlags,
) -> None:
    """Write what a model makes of a table, as CSV: predictions, next rows, fills or faults."""
    from sortweave._cli._predict import predict as predict_table

    with reporting_mistakes():
        try:
            for text in predict_table(
                model,
                table,
                reading=reading.options(),
                kept=keep or (),
                probabilities=probabilities,
                escape=not no_escape,
                strict=not no_strict,
                start=start,
                changes=changes,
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
    edges: GraphFileFlags,
    reading: TextFlags,
) -> None:
    """Say how a graph file is read, and draw it."""
    from sortweave._cli._graph import summarize

    with reporting_mistakes():
        given = edges.file(file, reading.options())
        show(summarize(given, nodes, out or Path("runs", f"{file.stem}.png")))
