"""`sortweave train`."""

from pathlib import Path
from typing import Annotated

import typer

from sortweave._cli._exits import reporting_training
from sortweave._cli._options import Device, Quiet, Settings, parse_setting


def train(
    recipe: Annotated[
        str,
        typer.Argument(
            metavar="RECIPE", help="A built-in name (see `sortweave recipes`) or a TOML file."
        ),
    ],
    *,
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
    from sortweave._tasks import METRICS, Metric
    from sortweave.training import fit

    out = out or Path("runs", f"{Path(recipe).stem}-seed{seed}")
    with reporting_training(afresh=overwrite):
        overrides = dict(map(parse_setting, settings or []))
        result = fit(
            recipe,
            out=out,
            overrides=overrides,
            seed=seed,
            device=device,
            overwrite=overwrite,
            progress=not quiet,
        )
    known = {each.name: each for metrics in METRICS.values() for each in metrics}
    metric = known.get(result.metric, Metric(result.metric, result.metric))
    for split, score in [("Validation", result.validation_score), ("Test", result.test_score)]:
        if score is not None:
            print(f"{split} {metric.title}: {metric.text(score)}")
    tested = {e["epoch"]: s for e in result.history if (s := e[f"test_{metric.name}"]) is not None}
    if len(tested) > 1 and metric.name in known:  # whose direction is known
        best = (min if metric.lower_is_better else max)(tested, key=tested.__getitem__)
        print(
            f"Best epoch, chosen on the test samples: {metric.text(tested[best])} in epoch {best}"
        )
    print(f"Results: {out / 'result.json'}")
    print(f"Model: {out / 'model.safetensors'}")
