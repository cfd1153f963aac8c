"""One run of a study, as it is handed to a worker and trained there."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import tomli_w

from sortweave._files import remove_leftovers, write_atomically
from sortweave.data import Dataset
from sortweave.studies._folder import LAYERS, run_files
from sortweave.studies._layers import LayerWatcher, write_layers
from sortweave.studies._plan import Planned
from sortweave.training import (
    DivergedError,
    Factory,
    Recipe,
    Reporter,
    Run,
    center_crop,
    located,
    resolve_device,
)


class RunError(RuntimeError):
    """Some of a study's runs failed, other than by diverging."""


@dataclass(frozen=True)
class Job:
    variant: Planned
    repeat: int
    folder: Path
    keep_model: bool

    def __str__(self) -> str:
        return f"{self.variant.entry.name}, repeat {self.repeat}"

    def order(self, device: str) -> "Order":
        variant = self.variant
        training = variant.recipe.training.model_copy(update={"threads": variant.threads})
        recipe = variant.recipe.model_copy(update={"training": training})
        description = variant.description | {"seed": variant.entry.seed(self.repeat)}
        return Order(recipe, variant.factory, description, device, self.keep_model)

    def packed(self, device: str) -> bytes:
        """The order with the user's code itself, which a worker may lack or find edited."""
        modules = [
            module
            for module in self.variant.user_modules
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value()
        ]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps(self.order(device))
        except (TypeError, pickle.PicklingError) as error:
            raise ValueError(
                f"The factory of {self.variant.entry.name!r} must be sent to other processes; "
                f"found that it cannot be ({error}). Make that inside it, or use --workers 1."
            ) from None
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)


@dataclass(frozen=True)
class Order:
    """All that a worker needs, but for the data."""

    recipe: Recipe
    factory: Factory
    description: dict[str, Any]
    device: str
    keep_model: bool

    def train(self, data: Dataset, folder: Path, reporter: Reporter | None = None) -> None:
        try:
            self._train(data, folder, reporter or Reporter(False))
        except OSError:
            raise
        except Exception as error:
            raise RunError(located(error)) from error

    def _train(self, data: Dataset, folder: Path, reporter: Reporter) -> None:
        recipe, seed = self.recipe, self.description["seed"]
        run = Run(recipe, self.factory, data, seed, resolve_device(self.device))
        sides = tuple(center_crop(data.train.x[:1], recipe.augment.crop).shape[2:])
        watcher = LayerWatcher(run.model, sides, recipe.data.scramble)
        files = run_files(folder)
        try:
            run.train_in(files, self.description, reporter)
            layers = watcher.layers()
        except DivergedError:
            layers = {}
        files.state.unlink(missing_ok=True)
        remove_leftovers(folder / "recipe.toml", folder / LAYERS)
        write_atomically(folder / "recipe.toml", _as_toml(recipe))
        write_layers(folder / LAYERS, layers)
        if not self.keep_model:
            files.model.unlink(missing_ok=True)


def _as_toml(recipe: Recipe) -> bytes:
    tables = recipe.model_dump(mode="json", exclude_none=True)
    if recipe.data.name.lower().endswith(".npz"):
        tables["data"]["name"] = str(Path(recipe.data.name).expanduser().absolute())
    return tomli_w.dumps(tables).encode()


def train_packed(order: bytes, data: bytes, folder: Path, reporter: Reporter | None = None) -> None:
    """Both come from the command that started this worker, never from a file."""
    pickle.loads(order).train(pickle.loads(data), folder, reporter)
