"""One run: a recipe's model, built for a seed and trained in memory or in a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

import sortweave
from sortweave._tasks import classification
from sortweave.checkpoints import load, save
from sortweave.data import Dataset, Scaling
from sortweave.data import load as load_dataset
from sortweave.models import standardize_inputs
from sortweave.training._augment import center_crop, check_augment
from sortweave.training._checkpoint import Checkpoint
from sortweave.training._devices import hardware, using_threads
from sortweave.training._factories import Factory, build_model, check_options, find_factory, located
from sortweave.training._folder import RunFolder
from sortweave.training._identity import describe_run
from sortweave.training._inputs import build_graph
from sortweave.training._progress import Reporter
from sortweave.training._randomness import deterministic, global_stream
from sortweave.training._recipe import Recipe
from sortweave.training._result import DivergedError, Result
from sortweave.training._trainer import Trainer


class Run:
    """Builds and checks the model at once, so that a mistake shows before anything is written."""

    def __init__(
        self,
        recipe: Recipe,
        origin: torch.nn.Module | Factory,
        data: Dataset,
        seed: int,
        device: torch.device,
    ) -> None:
        self._recipe, self._origin, self._data = recipe, origin, data
        self._seed, self._device = seed, device
        with self.repeatably():
            self.model, self.task = _build(origin, recipe, data, seed), classification(data.classes)
            self.trainer = Trainer(self.model, self.task, data.splits, recipe, seed, device)
            self._check_model()

    def _check_model(self) -> None:
        x = center_crop(self._data.train.x[:2], self._recipe.augment.crop)
        self.model.eval()
        with torch.no_grad(), global_stream(self._seed, "check", 0, self._device):
            try:
                outputs = self.trainer.outputs(x)
            except Exception as error:
                raise ValueError(
                    f"The model must accept a batch of shape {tuple(x.shape)}; found that it "
                    f"fails with {located(error)}"
                ) from error
        found = (
            tuple(outputs.shape) if isinstance(outputs, torch.Tensor) else type(outputs).__name__
        )
        if found != (len(x), self.task.outputs):
            raise ValueError(
                "The model must return logits of shape (batch, classes) = "
                f"{(len(x), self.task.outputs)}; found {found}."
            )

    @contextmanager
    def repeatably(self) -> Iterator[None]:
        with deterministic(self._device), using_threads(self._recipe.training.threads):
            yield

    def describe(self) -> dict[str, Any]:
        return describe_run(self._recipe, self._seed, self._data, self._origin, self.model)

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
        overwrite: bool = False,
    ) -> Result:
        reporter.introduce(self._data, self.model, self._device)
        with self.repeatably(), folder.claimed(description, overwrite) as place:
            if not self._read_back(place, reporter):
                self._resume(place, reporter)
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

    def _resume(self, folder: RunFolder, reporter: Reporter) -> None:
        try:
            self.trainer.fit(reporter, Checkpoint(folder.state))
        except DivergedError as error:
            self._record(
                folder, "diverged", **dict.fromkeys(self.task.score_keys), message=str(error)
            )
            raise
        save(self.model, folder.model)
        self._record(folder, "finished", **self._scores())
        folder.state.unlink()

    def _record(self, folder: RunFolder, status: str, **outcome: Any) -> None:
        content = {
            "status": status,
            **outcome,
            "seed": self._seed,
            "parameters": sum(p.numel() for p in self.model.parameters()),
            "labels": self._data.labels,
            "device": str(self._device),
            "hardware": hardware(self._device),
            "threads": torch.get_num_threads(),
            "sortweave": sortweave.__version__,
            "torch": torch.__version__,
            "recipe": self._recipe.model_dump(mode="json"),
            "history": self.trainer.history,
        }
        folder.write(folder.result, content)

    def _scores(self) -> dict[str, Any]:
        return {key: self.trainer.kept_epoch[key] for key in self.task.score_keys}

    def _result(self) -> Result:
        history, labels = self.trainer.history, self._data.labels
        return Result(model=self.model.eval(), labels=labels, history=history, **self._scores())


def model_origin(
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


def load_data(recipe: Recipe, given: Dataset | None) -> Dataset:
    if given is not None and not isinstance(given, Dataset):
        raise TypeError(
            f"data must be a sortweave.data.Dataset; found {type(given).__name__}. "
            "Use Dataset.from_arrays(x, y)."
        )
    options = recipe.data.model_dump(exclude={"name", "standardize"})
    data = load_dataset(given or recipe.data.name, **options)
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
        scaling = Scaling.of([x.numpy()])
        mean, std = scaling.by_channel() if recipe.data.standardize == "channel" else scaling
        standardize_inputs(
            model, torch.tensor(mean).float(), torch.tensor(std).nan_to_num(posinf=1).float()
        )
    return model
