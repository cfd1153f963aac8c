"""From a name, a file or a mapping, and some overrides, to a checked recipe."""

import os
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from sortweave._errors import UserValueError
from sortweave.training._catalog import RECIPES
from sortweave.training._recipe import VERSION, Recipe
from sortweave.training._validation import known_keys, unknown_key, validate

RecipeSource = str | os.PathLike[str] | Mapping[str, Any]

# The other keys of these tables belong to one choice, and mean nothing under another.
_CHOICES = ("model.name", "graph.kind")


def read_recipe(source: RecipeSource, overrides: Mapping[str, Any]) -> tuple[Recipe, Path]:
    """The recipe, and the folder in which to look for its model factory."""
    tables, folder = read_tables(source)
    apply_overrides(tables, overrides)
    label = "The recipe" if isinstance(source, Mapping) else f"Recipe {os.fspath(source)}"
    return check_recipe(tables, label), folder


def check_recipe(tables: dict[str, Any], label: str) -> Recipe:
    return validate(Recipe, tables, label, VERSION)


def read_tables(source: RecipeSource) -> tuple[dict[str, Any], Path]:
    tables, path = RECIPES.read(source)
    if path is None:
        return tables, Path.cwd()
    if isinstance(data := tables.get("data"), dict) and "name" in data:
        data["name"] = data_beside(path.parent, data["name"])
    return tables, path.absolute().parent


def data_beside(folder: Path, name: Any) -> Any:
    """A data file that a TOML file names is relative to that file."""
    is_file = str(name).lower().endswith(".npz")
    return str(folder / Path(str(name)).expanduser()) if is_file else name


def apply_overrides(tables: dict[str, Any], overrides: Mapping[str, Any]) -> None:
    for key in sorted(overrides, key=lambda key: key not in _CHOICES):
        _override(tables, key, overrides[key])


def _override(tables: dict[str, Any], key: str, value: Any) -> None:
    """Set a dotted key; None removes it, which restores its default."""
    *parents, name = key.split(".")
    table = tables
    for parent in parents:
        table = table.setdefault(parent, {})
        if not isinstance(table, dict):
            raise UserValueError(f"To set {key}, {parent} must be a table; found {table!r}.")
    if key in _CHOICES and table.get(name) != value:
        table.clear()
    if value is not None:
        table[name] = os.fspath(value) if isinstance(value, os.PathLike) else deepcopy(value)
    elif name in table:
        del table[name]
    elif parents != ["model"] and name not in known_keys(Recipe, parents):
        raise UserValueError(unknown_key(Recipe, [*parents, name]))
