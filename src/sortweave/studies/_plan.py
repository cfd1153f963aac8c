"""Checking each variant, and finding the identity of its runs, before any of them starts."""

from dataclasses import dataclass
from typing import Any

import torch

from sortweave.data import OUTLINES, Dataset, MissingFilesError
from sortweave.studies._manifest import Entry, Manifest
from sortweave.studies._reader import GIVEN_DATA, Study, Variant, about
from sortweave.training import (
    Factory,
    Recipe,
    Run,
    check_options,
    fingerprint,
    load_data,
    model_origin,
    settings_of,
    user_code,
)

_KEY_LENGTH = 16


@dataclass(frozen=True, eq=False)
class Planned:
    """A variant that is ready to train."""

    entry: Entry
    recipe: Recipe
    factory: Factory
    data: Dataset
    description: dict[str, Any]  # as in run.json, but for the seed
    user_modules: set[Any]
    on_noise: bool  # its data are not downloaded, so its key is not the real one

    @property
    def threads(self) -> int:
        """Fixed by the command, so that no result depends on which worker takes the run."""
        return self.recipe.training.threads or torch.get_num_threads()


def plan_study(study: Study, download: bool = True) -> tuple[Manifest, list[Planned]]:
    loaded: dict[Any, tuple[Dataset, bool]] = {}
    planned: dict[str, Planned] = {}
    for variant in study.variants:
        with about(variant.name):
            factory = _factory(variant)
            needs = (variant.recipe.data, variant.recipe.augment)
            if needs not in loaded:
                loaded[needs] = _load(variant.recipe, study.data, download)
            each = _plan_variant(variant, factory, *loaded[needs], study.table.compare_on)
        if (twin := planned.setdefault(each.entry.key, each)) is not each:
            raise ValueError(
                f"Each variant needs its own settings; found that {twin.entry.name!r} and "
                f"{variant.name!r} have the same. Remove one, or check what the base recipe sets."
            )
    manifest = Manifest(
        name=study.name,
        description=study.table.description,
        source=study.table.source,
        scale=study.scale,
        seeds=study.seeds,
        compare_on=study.table.compare_on,
        variants=[each.entry for each in planned.values()],
    )
    return manifest, list(planned.values())


def _factory(variant: Variant) -> Factory:
    if variant.factory is None or variant.recipe.model is None:
        return model_origin(variant.recipe, None)
    check_options(variant.factory, variant.recipe.model.options)
    return variant.factory


def _load(recipe: Recipe, given: Dataset | None, download: bool) -> tuple[Dataset, bool]:
    given = given if recipe.data.name == GIVEN_DATA else None
    if download:
        return load_data(recipe, given), False
    offline = recipe.model_copy(update={"data": recipe.data.model_copy(update={"download": False})})
    try:
        return load_data(offline, given), False
    except MissingFilesError:
        return load_data(recipe, OUTLINES[recipe.data.name].noise()), True


def _plan_variant(
    variant: Variant, factory: Factory, data: Dataset, on_noise: bool, split: str
) -> Planned:
    if (held_out := getattr(data, split)) is None:
        raise ValueError(
            'compare_on = "validation" needs a validation split; found none. Hold one out with '
            "data.validation = 0.1."
        )
    run = Run(variant.recipe, factory, data, 0, torch.device("cpu"))
    description = run.describe()
    entry = Entry(
        name=variant.name,
        key=fingerprint(description)[:_KEY_LENGTH],
        references=list(variant.references),
        settings=_settings(variant.recipe),
        published=variant.published,
        held_out=len(held_out.y),
        departures=_departures(variant, data),
    )
    modules = user_code(factory, run.model).modules
    return Planned(entry, variant.recipe, factory, data, description, modules, on_noise)


def _settings(recipe: Recipe) -> dict[str, Any]:
    return {
        "data.name": recipe.data.name,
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
