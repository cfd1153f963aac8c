"""From a recipe to a trained model."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from sortweave._checks import check_int
from sortweave._errors import UserTypeError
from sortweave._placement import cpu_by_default
from sortweave._tasks import Loss
from sortweave.training._devices import resolve_device
from sortweave.training._factories import Factory, importable, label_of
from sortweave.training._folder import RunFolder
from sortweave.training._progress import Reporter
from sortweave.training._recipe_reader import RecipeSource, read_recipe
from sortweave.training._result import Result
from sortweave.training._run import GivenData, Run, load_data, model_origin


@cpu_by_default()
def fit(
    recipe: RecipeSource,
    *,
    out: str | os.PathLike[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    seed: int = 0,
    device: str | torch.device = "auto",
    model: torch.nn.Module | Factory | None = None,
    data: GivenData | None = None,
    loss: Loss | None = None,
    metric: Callable[[Tensor, Tensor], Any] | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> Result:
    """Train a model by a recipe. This is what `sortweave train` calls.

    Args:
        recipe: A built-in name, the path of a TOML file, or a dict with the same tables.
        out: A folder for the results. The same call resumes an interrupted run there, and reads
            a finished one back. Without it, nothing is written.
        overrides: Values for dotted keys, such as `{"training.epochs": 5}`. None removes a key.
        seed: Fixes the initial weights, the batches, the augmentation and the dropout.
        device: "auto" (CUDA if there is one), "cpu", "cuda" or "cuda:N".
        model: Instead of the recipe's [model]: a module to train in place, or a function that
            makes one from those of `input_shape`, `classes`, `outputs` and `graph` it names.
        data: Instead of the data set that the recipe names: a `data.Dataset`, or a torch `Dataset`,
            which is read lazily. The recipe's other data keys still apply.
        loss: Your own, from a batch's outputs and targets to a tensor of one number.
        metric: Your own, from a whole split's outputs and targets to a number.
        overwrite: Start afresh, replacing whatever run `out` holds.
        progress: Report on standard error.

    Raises:
        DivergedError: The loss stopped being finite.
    """
    seed, device = check_int("seed", seed, 0), resolve_device(device)
    functions = {key: f for key, f in [("loss", loss), ("metric", metric)] if f is not None}
    for key, function in functions.items():
        if not callable(function):
            raise UserTypeError(
                f"{key} must be a function of the outputs and the targets; found {function!r}. A "
                f"built-in one is chosen with overrides={{'training.{key}': ...}}."
            )
    labels = {f"training.{key}": label_of(function) for key, function in functions.items()}
    settings, recipe_folder = read_recipe(recipe, {**(overrides or {}), **labels})
    if model is not None:
        settings = settings.model_copy(update={"model": None})
    with importable(recipe_folder, Path.cwd()):
        origin = model_origin(settings, model)
        run = Run(
            settings,
            origin,
            load_data(settings, data),
            seed=seed,
            device=device,
            functions=functions,
        )
        if out is None:
            return run.train(Reporter(progress))
        folder = RunFolder(Path(out).expanduser())
        return run.train_in(folder, run.describe(), Reporter(progress), overwrite=overwrite)
