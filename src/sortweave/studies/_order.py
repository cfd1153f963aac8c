"""One run of a recipe, as a worker trains it."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from sortweave._files import remove_leftovers, write_atomically
from sortweave.studies._failures import run_error
from sortweave.studies._folder import LAYERS, run_files
from sortweave.studies._layers import LayerWatcher, write_layers
from sortweave.training import (
    DivergedError,
    Factory,
    Functions,
    OutOfTimeError,
    PreparedData,
    Recipe,
    Reporter,
    Run,
    resolve_device,
)


@dataclass(frozen=True)
class Order:
    """All that a worker needs, but for the data."""

    recipe: Recipe
    factory: Factory
    functions: Functions
    description: dict[str, Any]  # as in run.json, but for the seed
    threads: int  # fixed by the command, so that no result depends on which worker takes the run
    user_modules: frozenset[str]  # by name
    seed: int = 0
    device: str = "cpu"
    keep_model: bool = False
    deadline: float = math.inf

    def train(self, data: Any, folder: Path, reporter: Reporter | None = None) -> None:
        try:
            self._train(data, folder, reporter or Reporter(False))
        except (OSError, OutOfTimeError):
            raise
        except Exception as error:
            raise run_error(error, self.user_modules) from error

    def _train(self, data: PreparedData, folder: Path, reporter: Reporter) -> None:
        training = self.recipe.training.model_copy(update={"threads": self.threads})
        recipe, device = (
            self.recipe.model_copy(update={"training": training}),
            resolve_device(self.device),
        )
        run = Run(
            recipe, self.factory, data, seed=self.seed, device=device, functions=self.functions
        )
        watcher = LayerWatcher(run.model, data.input_shape[1:], recipe.data.scramble)
        files = run_files(folder)
        try:
            run.train_in(
                files,
                self.description | {"seed": self.seed},
                reporter,
                keep_model=self.keep_model,
                deadline=self.deadline,
            )
            layers = watcher.layers()
        except DivergedError:
            layers = {}
        remove_leftovers(folder / "recipe.toml", folder / LAYERS)
        write_atomically(folder / "recipe.toml", _as_toml(recipe))
        write_layers(folder / LAYERS, layers)
        files.state.unlink(missing_ok=True)


def _as_toml(recipe: Recipe) -> bytes:
    tables = recipe.model_dump(mode="json", exclude_none=True)
    if recipe.data.name.lower().endswith(".npz"):
        tables["data"]["name"] = str(Path(recipe.data.name).expanduser().absolute())
    return tomli_w.dumps(tables).encode()
