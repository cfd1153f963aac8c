"""From a name, a file or a mapping, and the command's options, to a recipe for each variant."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from sortweave._checks import check_choice, check_int
from sortweave._errors import UserError, UserTypeError, UserValueError
from sortweave.studies._catalog import STUDIES
from sortweave.studies._forecasting import BUILT_IN
from sortweave.studies._study import (
    MOST_RUNS,
    VERSION,
    Changes,
    FunctionStudyTable,
    Published,
    StudyTable,
)
from sortweave.studies._variants import named_variants, nested, references, with_references
from sortweave.training import (
    Factory,
    GivenData,
    Recipe,
    apply_overrides,
    check_recipe,
    data_beside,
    find_function,
    importable,
    label_of,
    read_tables,
    recipe_names,
    validate,
)

StudySource = str | os.PathLike[str] | Mapping[str, Any]
Factories = Factory | Mapping[str, Factory]

FULL = "full"
# Stands in a recipe for data that came from Python, so that the recipe never means other data.
GIVEN_DATA = "(given in Python)"


@dataclass(frozen=True)
class Variant:
    name: str
    recipe: Recipe
    factory: Factory | None  # one that came from Python
    references: tuple[str, ...]
    published: Published | None
    published_recipe: Recipe | None


@dataclass(frozen=True)
class Call:
    """A variant in a study of a function."""

    name: str
    function: Callable[..., Any]
    arguments: dict[str, Any]
    references: tuple[str, ...]


@dataclass(frozen=True)
class Study:
    name: str
    table: Any  # a StudyTable, or with a function a FunctionStudyTable
    scale: str
    seeds: int
    variants: Sequence[Any]  # each a Variant, or with a function a Call
    data: GivenData | None
    folders: list[Path]  # where its factories may be
    cuda_keys: tuple[str, ...] = ()  # those of its [cuda] table, if that applies


def read_study(
    source: StudySource,
    *,
    seeds: int | None = None,
    scale: str = FULL,
    variants: Collection[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    model: Factories | None = None,
    data: GivenData | None = None,
    function: Callable[..., Any] | None = None,
    score: str | None = None,
    lower_is_better: bool | None = None,
    on_cuda: bool = False,
) -> Study:
    tables, path = STUDIES.read(source)
    folder = path.absolute().parent if path else Path.cwd()
    name = "study" if isinstance(source, Mapping) else Path(source).stem
    label = "The study" if isinstance(source, Mapping) else f"Study {os.fspath(source)}"
    given = {"score": score, "lower_is_better": lower_is_better}
    tables |= {key: value for key, value in given.items() if value is not None}
    of_function = function is not None or "function" in tables
    table: Any = validate(FunctionStudyTable if of_function else StudyTable, tables, label, VERSION)
    if FULL in table.scales:
        raise UserValueError(
            f"The scale {FULL!r} is the study itself; found [scales.{FULL}]. Rename it."
        )
    check_choice("scale", scale, [FULL, *table.scales])
    scaled = table.scales.get(scale)
    if seeds is None:
        seeds = (scaled and scaled.seeds) or table.seeds
    named = named_variants(table, label)
    compared = references(table, named)
    usual = [name for name in named if of_function or not named[name].extra] or list(named)
    chosen = with_references(
        [variants] if isinstance(variants, str) else variants or usual, compared
    )
    if (runs := check_int("seeds", seeds) * len(chosen)) > MOST_RUNS:
        raise UserValueError(f"A study may have up to {MOST_RUNS:,} runs; found {runs:,}.")
    folders = [folder, Path.cwd()]
    if of_function:
        if model is not None or data is not None:
            raise UserValueError("A function makes its own model and data; found them given too.")
        with importable(*folders):
            if function is None:
                function = BUILT_IN.get(table.function) or find_function(
                    "function", table.function, BUILT_IN
                )
        changes = nested({tuple(key.split(".")): value for key, value in (overrides or {}).items()})
        shared = _merged(table.arguments, scaled.arguments if scaled else {}, changes)
        calls = [
            Call(n, function, _merged(shared, named[n].arguments), compared[n]) for n in chosen
        ]
        return Study(name, table, scale, seeds, calls, None, folders)
    factories = _factories(model, named)

    def located(changes: Changes | None) -> dict[str, Any]:
        found = changes.overrides if changes else {}
        if "data.name" in found:
            found["data.name"] = data_beside(folder, found["data.name"])
        return found

    for_cuda = located(table.cuda) if on_cuda else {}

    def resolve(name: str, first: dict[str, Any], *middle: Mapping[str, Any]) -> Recipe:
        base = named[name].recipe or table.recipe
        is_file = base is not None and base not in recipe_names()
        recipe, home = read_tables(folder / Path(str(base)).expanduser() if is_file else base or {})
        folders.append(home)
        for changes in (first, located(table), for_cuda, *middle, located(named[name])):
            apply_overrides(recipe, changes)
        return check_recipe(recipe, "its recipe")

    def variant(name: str) -> Variant:
        factory, published = factories.get(name), named[name].published
        own_model = {"model.name": label_of(factory)} if factory else {}
        own_data = {"data.name": GIVEN_DATA} if data is not None else {}
        with about(name):
            recipe = resolve(name, own_model, located(scaled), overrides or {}, own_data)
            as_published = resolve(name, {}) if published else None
        if factory and (recipe.model is None or recipe.model.name != label_of(factory)):
            factory = None
        return Variant(name, recipe, factory, compared[name], published, as_published)

    resolved = list(map(variant, chosen))
    folders = list(dict.fromkeys(folders))
    return Study(name, table, scale, seeds, resolved, data, folders, tuple(for_cuda))


def _merged(*tables: dict[str, Any]) -> dict[str, Any]:
    """Later keys win, also within nested tables."""
    merged: dict[str, Any] = {}
    for key, value in (item for table in tables for item in table.items()):
        both = type(value) is type(merged.get(key)) is dict
        merged[key] = _merged(merged[key], value) if both else value
    return merged


@contextmanager
def about(variant: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        kind = UserTypeError if isinstance(error, TypeError) else UserValueError
        raise kind(f"Variant {variant!r}: {error}") from error


def _factories(model: Factories | None, names: Collection[str]) -> Mapping[str, Factory]:
    if model is None:
        return {}
    factories = model if isinstance(model, Mapping) else dict.fromkeys(names, model)
    for name, factory in factories.items():
        check_choice("Each key of model", name, names)
        if isinstance(factory, torch.nn.Module) or not callable(factory):
            raise UserTypeError(
                "model must be a function or class that makes a torch.nn.Module, since every run "
                f"needs a fresh one; found a {type(factory).__name__}. To start from given "
                "weights, pass lambda: copy.deepcopy(module)."
            )
    return factories
