"""What makes two runs the same run."""

import json
from typing import Any

import torch

from sortweave.checkpoints import digest, tensor_state
from sortweave.models import NETWORKS
from sortweave.nn import scheme_origin, scheme_owners
from sortweave.training._code import FunctionCode, UserCode
from sortweave.training._factories import Factory, with_defaults
from sortweave.training._objective import Functions
from sortweave.training._prepared import PreparedData
from sortweave.training._recipe import Recipe
from sortweave.training._recipe_reader import check_recipe

# The data's content stands for its name, so that a file or a run may move. Threads, like the
# device, change only the rounding.
_NO_EFFECT = ("version", "description", "data.name", "data.download", "training.threads")
_DIGESTS = {
    "data_sha256": "the data differ",
    "model_sha256": "the model's code or starting weights differ",
    "objective_sha256": "the code of the loss or the metric differs",
}


def describe_run(
    recipe: Recipe,
    *,
    seed: int,
    data: PreparedData,
    origin: Factory | torch.nn.Module,
    model: torch.nn.Module,
    functions: Functions,
) -> dict[str, Any]:
    run = {
        "recipe": recipe.record(),
        "seed": seed,
        "data_sha256": data.sha256,
        "model_sha256": _model_digest(recipe, origin, model),
    }
    if functions:
        run["objective_sha256"] = digest({}, FunctionCode(functions.values()).text)
    return json.loads(json.dumps(run))


def differences(stored: dict[str, Any], wanted: dict[str, Any]) -> list[str]:
    """How a stored run differs from this one, in words. Keys that it lacks have their defaults."""
    there, here = ({"seed": run["seed"], **settings_of(run)} for run in (stored, wanted))
    found = [
        f"{key} is {json.dumps(there.get(key))} there and {json.dumps(here.get(key))} here"
        for key in {**there, **here}
        if there.get(key) != here.get(key)
    ]
    for key, what in _DIGESTS.items():
        if not found and stored.get(key) != wanted.get(key):
            found.append(what)
    return found


def fingerprint(run: dict[str, Any]) -> str:
    """A digest of all but the seed. Defaults are left out, so that a new key does not change it."""
    recipe = check_recipe(run["recipe"], "The stored recipe")
    tables = recipe.model_dump(mode="json", exclude_defaults=True)
    if recipe.model is not None:
        defaults = with_defaults(recipe.model.name, {})
        tables["model"] = {
            key: int(value) if isinstance(value, float) and value.is_integer() else value
            for key, value in tables["model"].items()
            if key not in defaults or defaults[key] != value
        }
    identity = _with_effect(tables) | {key: run[key] for key in _DIGESTS if key in run}
    return digest({}, json.dumps(identity, sort_keys=True))


def settings_of(run: dict[str, Any]) -> dict[str, Any]:
    """Every setting that bears on the result, under its dotted key."""
    recipe = check_recipe(run["recipe"], "The stored recipe")
    tables = recipe.model_dump(mode="json")
    if recipe.model is not None:
        tables["model"] |= with_defaults(recipe.model.name, recipe.model.options)
    return _with_effect(tables)


def _with_effect(tables: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, table in tables.items():
        flat |= {f"{name}.{k}": v for k, v in table.items()} if isinstance(table, dict) else {}
    return {key: value for key, value in flat.items() if key not in _NO_EFFECT}


def user_code(origin: Factory | torch.nn.Module, model: torch.nn.Module) -> UserCode:
    classes = dict.fromkeys(map(type, model.modules()))
    return UserCode([*classes] if origin is model else [origin, *classes])


def _model_digest(
    recipe: Recipe, origin: Factory | torch.nn.Module, model: torch.nn.Module
) -> str | None:
    """A user's model by its code and structure; one that came ready-made, by its weights too."""
    starts = _scheme_starts(model)
    if recipe.model is not None and recipe.model.name in NETWORKS:
        return digest(starts) if starts else None
    text = UserCode([repr(model)]).text + user_code(origin, model).text
    return digest(tensor_state(model) if origin is model else starts, text)


def _scheme_starts(model: torch.nn.Module) -> dict[str, torch.Tensor]:
    """A graph's weights count only where a scheme starts from them."""
    found = {}
    for name, layer in scheme_owners(model).items():
        if (origin := scheme_origin(layer)) is not None:
            found[name] = torch.from_numpy(origin)
        elif layer.init == "weights" and (weights := layer.graph.weights) is not None:
            found[name] = weights
    return found
