"""One run: a recipe's model, built for a seed and trained in memory or in a folder."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import torch

import sortweave
from sortweave._errors import DivergedError, UserTypeError, UserValueError
from sortweave._tasks import Task
from sortweave.checkpoints import load, save
from sortweave.data import Dataset, Scaling
from sortweave.data import load as load_dataset
from sortweave.models import rescale_outputs, standardize_inputs
from sortweave.training._augment import center_crop, check_augment
from sortweave.training._checkpoint import Checkpoint
from sortweave.training._devices import hardware, using_threads
from sortweave.training._factories import Factory, build_model, check_options, find_factory, located
from sortweave.training._folder import RunFolder
from sortweave.training._identity import describe_run
from sortweave.training._objective import (
    Functions,
    check_loss,
    check_metric,
    fitted_to,
    in_deviations,
    own_functions,
    task_of,
)
from sortweave.training._prepared import PreparedData
from sortweave.training._progress import Reporter
from sortweave.training._randomness import deterministic, global_stream
from sortweave.training._recipe import Recipe
from sortweave.training._result import Result
from sortweave.training._stopping import EarlyStopping
from sortweave.training._trainer import Trainer

GivenData = Dataset | torch.utils.data.Dataset[Any]


class Run:
    """Builds and checks the model at once, so that a mistake shows before anything is written."""

    def __init__(
        self,
        recipe: Recipe,
        origin: torch.nn.Module | Factory,
        data: PreparedData,
        *,
        seed: int,
        device: torch.device,
        functions: Functions | None = None,
    ) -> None:
        self._recipe, self._origin = recipe, origin
        self._prepared, self._data = data, data.dataset
        self._seed, self._device = seed, device
        self.functions = own_functions(recipe, self._data.task, functions or {})
        task = task_of(recipe, self._data, self.functions)
        with self.repeatably():
            self.model = _build(origin, recipe, data, task.outputs, seed)
            self.trainer = Trainer(
                self.model,
                task,
                data.splits_for(device),
                recipe=recipe,
                seed=seed,
                device=device,
                stopping=self._stopping(),
            )
            self._fit_task_to_model()

    @property
    def task(self) -> Task:
        return self.trainer.task

    def _stopping(self) -> EarlyStopping | None:
        if (patience := self._recipe.training.patience) is None:
            return None
        if self._data.validation is None:
            raise UserValueError(
                "training.patience needs a validation split; found none. Hold one out with "
                "data.validation = 0.1."
            )
        return EarlyStopping(patience)

    @torch.no_grad()
    def _fit_task_to_model(self) -> None:
        self.model.eval()
        with global_stream(self._seed, "check", 0, self._device):
            x, y = self._data.train.batch(torch.arange(min(2, self._data.train.size)))
            x = center_crop(x, self._recipe.augment.crop)
            try:
                outputs = self.trainer.outputs(x)
            except Exception as error:
                raise UserValueError(
                    f"The model must accept a batch of shape {tuple(x.shape)}; found that it "
                    f"fails with {located(error)}"
                ) from error
            self.trainer.task = fitted_to(self.task, outputs, len(x), self.functions)
            check_loss(self.task, outputs, y.to(self._device))
            if self.task.own_metric:  # on a whole split, since two samples may be of one class
                check_metric(
                    self.task,
                    *self.trainer.predictions(
                        "test" if self._data.validation is None else "validation", 0
                    ),
                )
        if self._standardizes_targets():
            mean, std = _as_tensors(Scaling.of([self._data.train.y.numpy()]))
            rescale_outputs(self.model, mean, std)
            if "loss" not in self.functions:
                self.trainer.task = replace(self.task, loss=in_deviations(self.task.loss, std))

    def _standardizes_targets(self) -> bool:
        asked = self._recipe.data.standardize_targets
        possible = not self._data.labels and self.task.output_shape == self._data.target_shape
        if asked and not possible:
            raise UserValueError(
                "data.standardize_targets needs a regression whose outputs have the targets' "
                "shape; found other outputs. Remove it."
            )
        if asked is None:  # a ready-made model, or the user's loss, may rely on the outputs' scale
            return possible and self._origin is not self.model and "loss" not in self.functions
        return asked

    @contextmanager
    def repeatably(self) -> Iterator[None]:
        table = self._recipe.training
        with deterministic(self._device, table.deterministic), using_threads(table.threads):
            yield

    def describe(self) -> dict[str, Any]:
        return describe_run(
            self._recipe,
            seed=self._seed,
            data=self._prepared,
            origin=self._origin,
            model=self.model,
            functions=self.functions,
        )

    def train(self, reporter: Reporter) -> Result:
        reporter.introduce(self._data, self.model, self._device)
        with self.repeatably():
            self.trainer.fit(reporter)
        return self._result()

    def train_in(
        self,
        folder: RunFolder,
        description: dict[str, Any],
        reporter: Reporter,
        *,
        overwrite: bool = False,
        keep_model: bool = True,
        deadline: float = math.inf,
    ) -> Result:
        """Without `keep_model` no model is written, and the checkpoint is the caller's to delete.

        Raises:
            OutOfTimeError: An epoch other than the last ended past the deadline.
        """
        reporter.introduce(self._data, self.model, self._device)
        with self.repeatably(), folder.claimed(description, overwrite) as place:
            if not (keep_model and self._read_back(place, reporter)):
                self._resume(place, reporter, keep_model, deadline)
        return self._result()

    def _read_back(self, folder: RunFolder, reporter: Reporter) -> bool:
        if not folder.result.exists():
            return False
        stored = folder.read(folder.result, "status", "history")
        if stored["status"] != "finished":
            return False
        reporter.say(f"{folder.path} holds this run, finished. Nothing is left to train.")
        load(folder.model, self.model)
        self.trainer.history = stored["history"]
        return True

    def _resume(
        self, folder: RunFolder, reporter: Reporter, keep_model: bool, deadline: float
    ) -> None:
        try:
            self.trainer.fit(reporter, Checkpoint(folder.state, deadline=deadline))
        except DivergedError as error:
            self._record(
                folder, "diverged", **dict.fromkeys(self.task.score_keys), message=str(error)
            )
            raise
        if keep_model:
            save(self.model, folder.model)
        self._record(folder, "finished", **self._scores())
        if keep_model:
            folder.state.unlink(missing_ok=True)

    def _record(self, folder: RunFolder, status: str, **outcome: Any) -> None:
        content = {
            "status": status,
            **outcome,
            "metric": self.task.metrics[0].name,
            "seed": self._seed,
            "parameters": sum(p.numel() for p in self.model.parameters()),
            "labels": self._data.labels,
            "device": str(self._device),
            "hardware": hardware(self._device),
            "threads": torch.get_num_threads(),
            "sortweave": sortweave.__version__,
            "torch": torch.__version__,
            "recipe": self._recipe.record(),
            "history": self.trainer.history,
        }
        folder.write(folder.result, content)

    def _scores(self) -> dict[str, Any]:
        return {key: self.trainer.kept_epoch[key] for key in self.task.score_keys}

    def _result(self) -> Result:
        scores, metric = self._scores(), self.task.metrics[0]
        return Result(
            model=self.model.eval(),
            test_accuracy=scores.get("test_accuracy"),
            validation_accuracy=scores.get("validation_accuracy"),
            metric=metric.name,
            test_score=scores[f"test_{metric.name}"],
            validation_score=scores[f"validation_{metric.name}"],
            labels=self._data.labels,
            history=self.trainer.history,
        )


def model_origin(
    recipe: Recipe, given: torch.nn.Module | Factory | None
) -> torch.nn.Module | Factory:
    if given is None:
        if recipe.model is None:
            raise UserValueError(
                'Expected a [model] table in the recipe, such as name = "mnist_net"; found none.'
            )
        factory = find_factory(recipe.model.name)
        check_options(factory, recipe.model.options)
        return factory
    if not callable(given):
        raise UserTypeError(
            f"model must be a torch.nn.Module or a function that makes one; found {given!r}."
        )
    return given


def as_dataset(given: GivenData | None, task: str | None, split: str | None) -> Dataset | None:
    if given is None or isinstance(given, Dataset):
        return given
    if not isinstance(given, torch.utils.data.Dataset | torch.utils.data.DataLoader):
        raise UserTypeError(
            f"data must be a sortweave.data.Dataset or a torch Dataset; found "
            f"{type(given).__name__}. Use Dataset.from_arrays(x, y)."
        )
    return Dataset.from_torch(given, task=task, split=split)


def load_data(recipe: Recipe, given: GivenData | None) -> PreparedData:
    given = as_dataset(given, recipe.data.task, recipe.data.split)
    options = recipe.data.model_dump(exclude={"name", "standardize", "standardize_targets"})
    data = load_dataset(given or recipe.data.name, **options)
    check_augment(recipe.augment, data.input_shape)
    return PreparedData(data, recipe.augment.crop)


def _build(
    origin: torch.nn.Module | Factory, recipe: Recipe, data: PreparedData, outputs: int, seed: int
) -> torch.nn.Module:
    shape = data.input_shape
    if recipe.training.channels_last and len(shape) != 3:
        raise UserValueError(
            "training.channels_last needs images, of shape (channels, height, width); found "
            f"samples of shape {shape}. Remove it."
        )
    if isinstance(origin, torch.nn.Module):
        model = origin
    else:
        graph = recipe.graph and data.graph(recipe.graph)
        provided = {"input_shape": shape, "classes": outputs, "graph": graph}
        with global_stream(seed, "initialization", 0, torch.device("cpu")):
            model = build_model(origin, provided, recipe.model.options if recipe.model else {})
    if recipe.data.standardize != "none":
        scaling = data.input_scaling
        scaling = scaling.by_channel() if recipe.data.standardize == "channel" else scaling
        standardize_inputs(model, *_as_tensors(scaling))
    return model


def _as_tensors(scaling: Scaling) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.tensor(scaling.mean).float(), torch.tensor(scaling.std).nan_to_num(
        posinf=1
    ).float()
