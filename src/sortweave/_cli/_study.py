"""`sortweave study`, `report` and `compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sortweave._cli._exits import INTERRUPTED, reporting_mistakes, stop
from sortweave._cli._flags import ReadingFlags, option
from sortweave._cli._options import Device, Quiet, Settings, parse_seconds, parse_setting, show


def study(
    study: Annotated[
        str,
        typer.Argument(
            metavar="STUDY", help="A built-in name (see `sortweave studies`) or a TOML file."
        ),
    ],
    *,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The study's folder.", show_default="runs/STUDY[-SCALE]"),
    ] = None,
    seeds: Annotated[
        int | None, typer.Option(metavar="N", help="Runs of each variant, instead of the study's.")
    ] = None,
    scale: Annotated[
        str, typer.Option("--scale", metavar="SCALE", help="full, or small for a laptop.")
    ] = "full",
    variants: Annotated[
        list[str] | None,
        typer.Option(
            "--variant", metavar="NAME", help="Only this one and its references. May be repeated."
        ),
    ] = None,
    settings: Settings = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Processes on this machine.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Train on this Dask scheduler's workers.")
    ] = None,
    device: Device = "auto",
    time_limit: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="Stop after this long, such as 15m or 8h, and report so far."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the runs and estimate their time.")
    ] = False,
    quiet: Quiet = False,
) -> None:
    """Train variants many times and compare them. The same command does only what is left."""
    from sortweave import studies

    out = out or Path("runs", Path(study).stem + (f"-{scale}" if scale != "full" else ""))
    with reporting_mistakes():
        options: dict[str, Any] = {
            "out": out,
            "seeds": seeds,
            "scale": scale,
            "variants": variants,
            "overrides": dict(map(parse_setting, settings or [])),
            "workers": workers,
            "device": device,
        }
        limit = None if time_limit is None else parse_seconds(time_limit, "--time-limit")
        if dry_run:
            show(studies.estimate(study, **options))
            return
        try:
            show(
                studies.run(study, cluster=cluster, time_limit=limit, progress=not quiet, **options)
            )
        except KeyboardInterrupt:
            stop(
                INTERRUPTED,
                "Interrupted. The same command does what is left, and "
                f"`sortweave report {out}` shows the runs so far.",
            )


def report(
    out: Annotated[Path, typer.Argument(metavar="DIR", help="The study's folder.")],
) -> None:
    """Write a study's tables and page from the runs that are done, also while it is running."""
    from sortweave import studies

    with reporting_mistakes():
        show(studies.report(out))


def compare(
    runs: Annotated[Path, typer.Argument(metavar="RUNS", help="A table with a row for each run.")],
    *,
    score: Annotated[str, option(metavar="COLUMN", help="What to compare.")],
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN", help="Names the variants. May be repeated.", show_default="variant"
        ),
    ] = None,
    reference: Annotated[
        str | None, option(metavar="NAME", help="The variant to beat; by default the first.")
    ] = None,
    lower_is_better: Annotated[
        bool | None,
        option(
            "--lower-is-better/--higher-is-better",
            help="The usual names, such as val_loss and accuracy, need neither.",
        ),
    ] = None,
    paired_by: Annotated[
        list[str] | None,
        option(metavar="COLUMN", help="Pair the runs, as by fold. May be repeated."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The report's folder.", show_default="runs/RUNS-compared"),
    ] = None,
    reading: ReadingFlags,
) -> None:
    """Say which variants differ, in a table of runs from elsewhere."""
    from sortweave.studies import compare_table

    out = out or Path("runs", f"{runs.stem}-compared")
    with reporting_mistakes():
        show(
            compare_table(
                runs,
                reading.options(),
                score=score,
                by=by or "variant",
                reference=reference,
                lower_is_better=lower_is_better,
                paired_by=paired_by,
                out=out,
            )
        )
