"""From a recipe to a trained model."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from sortweave._checks import check_int
from sortweave.data import Dataset
from sortweave.training._devices import resolve_device
from sortweave.training._factories import Factory, importable
from sortweave.training._folder import RunFolder
from sortweave.training._progress import Reporter
from sortweave.training._recipe_reader import RecipeSource, read_recipe
from sortweave.training._result import Result
from sortweave.training._run import Run, load_data, model_origin


def fit(
    recipe: RecipeSource,
    *,
    out: str | os.PathLike[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    seed: int = 0,
    device: str | torch.device = "auto",
    model: torch.nn.Module | Factory | None = None,
    data: Dataset | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> Result:
    """Train a classifier by a recipe. This is what `sortweave train` calls.

    Args:
        recipe: A built-in name, the path of a TOML file, or a dict with the same tables.
        out: A folder for the results. The same call resumes an interrupted run there, and reads
            a finished one back. Without it, nothing is written.
        overrides: Values for dotted keys, such as `{"training.epochs": 5}`. None removes a key.
        seed: Fixes the initial weights, the batches, the augmentation and the dropout.
        device: "auto" (CUDA if there is one), "cpu", "cuda" or "cuda:N".
        model: Instead of the recipe's [model]: a module to train in place, or a function that
            makes one from those of `input_shape`, `classes` and `graph` that it names.
        data: Instead of the data set that the recipe names. Its other data keys still apply.
        overwrite: Start afresh, replacing whatever run `out` holds.
        progress: Report on standard error.

    Raises:
        DivergedError: The loss stopped being finite.
    """
    seed, device = check_int("seed", seed, 0), resolve_device(device)
    settings, recipe_folder = read_recipe(recipe, overrides or {})
    if model is not None:
        settings = settings.model_copy(update={"model": None})
    with importable(recipe_folder, Path.cwd()):
        origin = model_origin(settings, model)
        run = Run(settings, origin, load_data(settings, data), seed, device)
        if out is None:
            return run.train(Reporter(progress))
        folder = RunFolder(Path(out).expanduser())
        return run.train_in(folder, run.describe(), Reporter(progress), overwrite)
