"""`sortweave train`."""

from pathlib import Path
from typing import Annotated

import typer

from sortweave._cli._exits import DIVERGED, INTERRUPTED, reporting_mistakes, stop
from sortweave._cli._options import Device, Quiet, Settings, parse_setting


def train(
    recipe: Annotated[
        str,
        typer.Argument(
            metavar="RECIPE", help="A built-in name (see `sortweave recipes`) or a TOML file."
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run's folder.", show_default="runs/RECIPE-seedN"),
    ] = None,
    settings: Settings = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The run's random seed.")] = 0,
    device: Device = "auto",
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Start afresh, replacing the run in the folder.")
    ] = False,
    quiet: Quiet = False,
) -> None:
    """Train a network by a recipe. The same command resumes an interrupted run."""
    from sortweave.training import DivergedError, fit

    out = out or Path("runs", f"{Path(recipe).stem}-seed{seed}")
    with reporting_mistakes():
        try:
            result = fit(
                recipe,
                out=out,
                overrides=dict(map(parse_setting, settings or [])),
                seed=seed,
                device=device,
                overwrite=overwrite,
                progress=not quiet,
            )
        except DivergedError as error:
            stop(DIVERGED, str(error))
        except KeyboardInterrupt:
            how = "command, without --overwrite," if overwrite else "command"
            stop(INTERRUPTED, f"Interrupted. The same {how} resumes from the last whole epoch.")
    if result.validation_accuracy is not None:
        print(f"Validation accuracy: {result.validation_accuracy:.2%}")
    print(f"Test accuracy: {result.test_accuracy:.2%}")
    print(f"Results: {out / 'result.json'}")
    print(f"Model: {out / 'model.safetensors'}")
