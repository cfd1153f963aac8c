"""Checking each variant, and finding the identity of its runs, before any of them starts."""

import json
import os
import textwrap
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from sortweave._checks import check_choice
from sortweave._errors import UserTypeError, UserValueError
from sortweave._tasks import Metric, Task
from sortweave._wording import listed
from sortweave.checkpoints import digest
from sortweave.data import OUTLINES, Dataset, MissingFilesError
from sortweave.models import NETWORKS
from sortweave.studies._forecasting import BUILT_IN, method_digest, with_files
from sortweave.studies._function import FunctionOrder
from sortweave.studies._manifest import UNNAMED, Entry, Manifest
from sortweave.studies._order import Order
from sortweave.studies._reader import GIVEN_DATA, Study, Variant, about
from sortweave.studies._study import FunctionStudyTable, StudyTable
from sortweave.training import (
    BuiltModel,
    Factory,
    FunctionCode,
    PreparedData,
    Recipe,
    Run,
    as_dataset,
    check_options,
    fingerprint,
    label_of,
    load_data,
    model_origin,
    settings_of,
    user_code,
)

_KEY_LENGTH = 16


@dataclass(frozen=True, eq=False)
class Planned:
    """A variant that is ready to run."""

    entry: Entry
    order: Order | FunctionOrder  # but for its seed and its device
    data: PreparedData | None
    user_modules: set[Any]
    behavior: str  # a digest that two variants share if they would train alike
    on_noise: bool = False  # its data are not downloaded, so its key is not the real one


def plan_study(study: Study, download: bool = True) -> tuple[Manifest, list[Planned]]:
    table, of_function = study.table, isinstance(study.table, FunctionStudyTable)
    if of_function:
        name = table.score or UNNAMED
        planned, metric = _plan_calls(study), Metric(name, name, "", bool(table.lower_is_better))
    else:
        planned, metric = _plan_recipes(study, download)
    _refuse_twins(planned)
    manifest = Manifest(
        name=study.name,
        description=table.description,
        source=table.source,
        scale=study.scale,
        seeds=study.seeds,
        compare_on=None if of_function else table.compare_on,
        variants=[each.entry for each in planned],
        metric=metric,
        direction_given=table.lower_is_better is not None,
        function=label_of(study.variants[0].function) if of_function else None,
        cuda_keys=list(study.cuda_keys),
    )
    return manifest, planned


def _refuse_twins(planned: list[Planned]) -> None:
    by_key: dict[str, Planned] = {}
    by_behavior: dict[str, Planned] = {}
    for each in planned:
        if (twin := by_key.setdefault(each.entry.key, each)) is not each:
            raise UserValueError(
                f"Each variant needs its own settings; found that {twin.entry.name!r} and "
                f"{each.entry.name!r} have the same. Remove one, or check the keys that they share."
            )
        if (twin := by_behavior.setdefault(each.behavior, each)) is not each:
            raise UserValueError(
                f"Each variant needs its own model or training; found that {twin.entry.name!r} and "
                f"{each.entry.name!r} build the same network. Make your model use the keys in "
                "which they differ, or remove one."
            )


def _plan_calls(study: Study) -> list[Planned]:
    function = study.variants[0].function
    if not callable(function):
        raise UserTypeError(f"function must be one that takes a seed; found {function!r}.")
    code, planned = FunctionCode([function]), []
    method = method_digest() if function in BUILT_IN.values() else ""
    for call in study.variants:
        with about(call.name):
            given = call.arguments
            if function in BUILT_IN.values():
                given = with_files(function, given, study.folders, study.table.source)
            order = FunctionOrder.checked(function, given)
        arguments = FunctionCode(item for pair in sorted(given.items()) for item in pair)
        entry = Entry(
            name=call.name,
            key=digest({}, code.text + method + arguments.text)[:_KEY_LENGTH],
            references=list(call.references),
            settings={key: _plain(value) for key, value in call.arguments.items()},
        )
        planned.append(Planned(entry, order, None, code.modules | arguments.modules, entry.key))
    return planned


def _plain(value: Any) -> Any:
    """A setting as the report shows it. People share that, so a file goes without its folder."""
    if isinstance(value, str | os.PathLike) and _is_path(Path(value)):
        return Path(value).name
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError):
        return getattr(value, "__name__", None) or textwrap.shorten(repr(value), 80)


def _is_path(path: Path) -> bool:
    """A name such as `microsoft/resnet-50` is none."""
    is_file = path.suffix[1:].isalpha()
    return len(path.parts) > 1 and (is_file or path.parts[0] in (path.anchor, "~"))


def _plan_recipes(study: Study, download: bool) -> tuple[list[Planned], Metric]:
    loaded: dict[Any, tuple[PreparedData, bool]] = {}
    planned, metrics = [], {}
    shared = study.variants[0].recipe.data
    given = as_dataset(study.data, shared.task, shared.split)
    for variant in study.variants:
        with about(variant.name):
            factory = _factory(variant)
            needs = (variant.recipe.data, variant.recipe.augment)
            if needs not in loaded:
                loaded[needs] = _load(variant.recipe, given, download)
            each, task = _plan_variant(variant, factory, *loaded[needs], study.table.compare_on)
            metrics[_metric(task, study.table)] = variant.name
        planned.append(each)
    if len(metrics) > 1:
        found = listed([f"{metric.name} for {name!r}" for metric, name in metrics.items()])
        raise UserValueError(
            f"The variants must share a metric; found {found}. Choose with `score`."
        )
    return planned, next(iter(metrics))


def _metric(task: Task, table: StudyTable) -> Metric:
    metrics = {metric.name: metric for metric in task.metrics}
    check_choice("score", name := table.score or task.metrics[0].name, metrics)
    if task.own_metric and name == task.metrics[0].name:
        return replace(metrics[name], lower_is_better=bool(table.lower_is_better))
    if table.lower_is_better and not metrics[name].lower_is_better:
        raise UserValueError(f"In {name}, higher is better; found lower_is_better. Leave it out.")
    return metrics[name]


def _factory(variant: Variant) -> Factory:
    if variant.factory is None or variant.recipe.model is None:
        return model_origin(variant.recipe, None)
    check_options(variant.factory, variant.recipe.model.options)
    return variant.factory


def _load(recipe: Recipe, given: Dataset | None, download: bool) -> tuple[PreparedData, bool]:
    given = given if recipe.data.name == GIVEN_DATA else None
    if download:
        return load_data(recipe, given), False
    offline = recipe.model_copy(update={"data": recipe.data.model_copy(update={"download": False})})
    try:
        return load_data(offline, given), False
    except MissingFilesError:
        return load_data(recipe, OUTLINES[recipe.data.name].noise()), True


def _plan_variant(
    variant: Variant, factory: Factory, data: PreparedData, on_noise: bool, split: str
) -> tuple[Planned, Task]:
    if (held_out := getattr(data.dataset, split)) is None:
        raise UserValueError(
            'compare_on = "validation" needs a validation split; found none. Hold one out with '
            "data.validation = 0.1."
        )
    run = Run(variant.recipe, factory, data, seed=0, device=torch.device("cpu"))
    description = run.describe()
    entry = Entry(
        name=variant.name,
        key=fingerprint(description)[:_KEY_LENGTH],
        references=list(variant.references),
        settings=_settings(variant.recipe),
        published=variant.published,
        held_out=len(held_out.y),
        departures=_departures(variant, data.dataset),
    )
    modules = user_code(factory, run.model).modules | FunctionCode(run.functions.values()).modules
    threads = variant.recipe.training.threads or torch.get_num_threads()
    names = frozenset({"__main__", *(module.__name__ for module in modules)})
    order = Order(variant.recipe, factory, run.functions, description, threads, names)
    is_own = factory not in NETWORKS.values()
    behavior = _behavior(description, run.model) if is_own else entry.key
    return Planned(entry, order, data, modules, behavior, on_noise), run.task


def _behavior(description: dict[str, Any], model: torch.nn.Module) -> str:
    """A digest of a run with the model as it was built, in place of the keys that built it."""
    recipe = description["recipe"] | {"model": None, "graph": None}
    training = fingerprint(description | {"recipe": recipe, "model_sha256": None})
    return digest({}, training + BuiltModel([model]).text)


def _settings(recipe: Recipe) -> dict[str, Any]:
    return {
        "data.name": Path(recipe.data.name).name,
        **settings_of({"recipe": recipe.model_dump(mode="json")}),
    }


def _departures(variant: Variant, data: Dataset) -> dict[str, tuple[Any, Any]]:
    if variant.published_recipe is None:
        return {}
    there, here = _settings(variant.published_recipe), _settings(variant.recipe)
    table = variant.recipe.data
    if table.name in OUTLINES and not (table.train_limit or table.validation):
        there["training samples"] = OUTLINES[table.name].train
        here["training samples"] = len(data.train.y)
    pairs = {key: (there.get(key), here.get(key)) for key in there | here}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}
