"""From a recipe to a trained model."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

import sortweave
from sortweave._checks import check_int
from sortweave.checkpoints import load, save
from sortweave.data import Dataset
from sortweave.data import load as load_data
from sortweave.models._standardize import standardize_inputs
from sortweave.training._augment import center_crop, check_augment
from sortweave.training._devices import resolve_device
from sortweave.training._factories import (
    Factory,
    build_model,
    check_options,
    find_factory,
    importable,
)
from sortweave.training._folder import RunFolder
from sortweave.training._identity import describe_run
from sortweave.training._inputs import build_graph, input_statistics
from sortweave.training._progress import Reporter
from sortweave.training._randomness import deterministic, global_stream
from sortweave.training._recipe import Recipe
from sortweave.training._recipe_reader import RecipeSource, read_recipe
from sortweave.training._result import DivergedError, Epoch, Result
from sortweave.training._trainer import Trainer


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
    reporter = Reporter(progress)
    with importable(recipe_folder, Path.cwd()), deterministic(device):
        origin = _model_origin(settings, model)
        data = _load_data(settings, data)
        trainer = Trainer(_build(origin, settings, data, seed), data, settings, seed, device)
        trainer.check_model()
        reporter.introduce(data, trainer.model, device)
        if out is None:
            _train(trainer, settings, reporter, state=None)
        else:
            run = describe_run(settings, seed, data, origin, trainer.model)
            folder = RunFolder(Path(out).expanduser())
            with folder.claimed(run, overwrite):
                _train_in(folder, trainer, settings, reporter, _facts(run, data, trainer, device))
    return Result(
        model=trainer.model.eval(),
        labels=data.labels,
        history=trainer.history,
        **_accuracies(trainer.history[-1]),
    )


def _model_origin(
    recipe: Recipe, given: torch.nn.Module | Factory | None
) -> torch.nn.Module | Factory:
    if given is None:
        if recipe.model is None:
            raise ValueError(
                'Expected a [model] table in the recipe, such as name = "mnist_net"; found none.'
            )
        factory = find_factory(recipe.model.name)
        check_options(factory, recipe.model.options)
        return factory
    if not callable(given):
        raise TypeError(
            f"model must be a torch.nn.Module or a function that makes one; found {given!r}."
        )
    return given


def _load_data(recipe: Recipe, given: Dataset | None) -> Dataset:
    if given is not None and not isinstance(given, Dataset):
        raise TypeError(
            f"data must be a sortweave.data.Dataset; found {type(given).__name__}. "
            "Use Dataset.from_arrays(x, y)."
        )
    options = recipe.data.model_dump(exclude={"name", "standardize"})
    data = load_data(given or recipe.data.name, **options)
    check_augment(recipe.augment, data.input_shape)
    return data


def _build(
    origin: torch.nn.Module | Factory, recipe: Recipe, data: Dataset, seed: int
) -> torch.nn.Module:
    x = center_crop(data.train.x, recipe.augment.crop)
    if isinstance(origin, torch.nn.Module):
        model = origin
    else:
        graph = recipe.graph and build_graph(recipe.graph, x, data.graph)
        provided = {"input_shape": tuple(x.shape[1:]), "classes": data.classes, "graph": graph}
        with global_stream(seed, "initialization", 0, torch.device("cpu")):
            model = build_model(origin, provided, recipe.model.options if recipe.model else {})
    if recipe.data.standardize != "none":
        standardize_inputs(model, *input_statistics(x, recipe.data.standardize))
    return model


def _train(trainer: Trainer, recipe: Recipe, reporter: Reporter, state: Path | None) -> None:
    epochs, steps = recipe.training.total_epochs, trainer.steps_per_epoch
    with reporter.bar(len(trainer.history) * steps, epochs * steps) as advance:
        while len(trainer.history) < epochs:
            record = trainer.run_epoch(advance)
            if state is not None:
                trainer.save(state)
            reporter.epoch(record, epochs)
    trainer.average.swap()
    trainer.model.zero_grad()


def _train_in(
    folder: RunFolder, trainer: Trainer, recipe: Recipe, reporter: Reporter, facts: dict[str, Any]
) -> None:
    if folder.result.exists():
        stored = folder.read(folder.result, "status", "history")
        if stored["status"] == "finished":
            reporter.say(f"{folder.path} holds this run, finished. Nothing is left to train.")
            load(folder.model, trainer.model)
            trainer.history = stored["history"]
            return
    if folder.state.exists():
        trainer.restore(folder.state)
        reporter.say(f"Resuming after epoch {len(trainer.history)}.")

    def record(status: str, **outcome: Any) -> None:
        content = {"status": status, **outcome, **facts, "history": trainer.history}
        folder.write(folder.result, content)

    try:
        _train(trainer, recipe, reporter, folder.state)
    except DivergedError as error:
        record("diverged", **_accuracies({}), message=str(error))
        raise
    save(trainer.model, folder.model)
    record("finished", **_accuracies(trainer.history[-1]))
    folder.state.unlink()


def _accuracies(epoch: Epoch) -> dict[str, Any]:
    return {key: epoch.get(key) for key in ("test_accuracy", "validation_accuracy")}


def _facts(
    run: dict[str, Any], data: Dataset, trainer: Trainer, device: torch.device
) -> dict[str, Any]:
    return {
        "seed": run["seed"],
        "parameters": sum(p.numel() for p in trainer.model.parameters()),
        "labels": data.labels,
        "device": str(device),
        "threads": torch.get_num_threads(),
        "sortweave": sortweave.__version__,
        "torch": torch.__version__,
        "recipe": run["recipe"],
    }
