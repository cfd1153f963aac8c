"""From a name, a file or a mapping, and some overrides, to a checked recipe."""

import os
import tomllib
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from sortweave._checks import suggestion
from sortweave.training._catalog import recipe_names, recipe_text
from sortweave.training._recipe import VERSION, Recipe, Table

RecipeSource = str | os.PathLike[str] | Mapping[str, Any]

# The other keys of these tables belong to one choice, and mean nothing under another.
_CHOICES = ("model.name", "graph.kind")


def read_recipe(source: RecipeSource, overrides: Mapping[str, Any]) -> tuple[Recipe, Path]:
    """The recipe, and the folder in which to look for its model factory."""
    tables, folder = _read_tables(source)
    for key in sorted(overrides, key=lambda key: key not in _CHOICES):
        _override(tables, key, overrides[key])
    label = "The recipe" if isinstance(source, Mapping) else f"Recipe {os.fspath(source)}"
    return check_recipe(tables, label), folder


def check_recipe(tables: dict[str, Any], label: str) -> Recipe:
    version = tables.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(
            f"{label} has format version {version}, and this sortweave reads up to {VERSION}. "
            "Upgrade sortweave."
        )
    try:
        return Recipe.model_validate(tables)
    except ValidationError as error:
        problems = " ".join(map(_explain, error.errors()))
        raise ValueError(f"{label}: {problems}") from None


def _read_tables(source: RecipeSource) -> tuple[dict[str, Any], Path]:
    if isinstance(source, Mapping):
        return deepcopy(dict(source)), Path.cwd()
    if source in (names := recipe_names()):
        return tomllib.loads(recipe_text(str(source))), Path.cwd()
    path = Path(source).expanduser()
    if not path.is_file():
        raise ValueError(
            f"The recipe must be a TOML file or one of {', '.join(names)}; found "
            f"{os.fspath(source)!r}, which is neither.{suggestion(source, names)}"
        )
    tables = _read_toml(path)
    data = tables.get("data")
    if isinstance(data, dict) and str(data.get("name")).lower().endswith(".npz"):
        data["name"] = str(path.parent / Path(str(data["name"])).expanduser())
    return tables, path.absolute().parent


def _read_toml(path: Path) -> dict[str, Any]:
    content = path.read_bytes()
    # `sortweave recipes NAME > file` writes UTF-16 under Windows PowerShell.
    encoding = "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    try:
        return tomllib.loads(content.decode(encoding))
    except UnicodeDecodeError as error:
        raise ValueError(
            f"{path} must be UTF-8 text; found the byte {content[error.start]:#x} at position "
            f"{error.start}. Save it as UTF-8."
        ) from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(
            f"{path} must be TOML; found a fault: {error}. `sortweave recipes digits-graph` "
            "prints an example."
        ) from None


def _override(tables: dict[str, Any], key: str, value: Any) -> None:
    """Set a dotted key; None removes it, which restores its default."""
    *parents, name = key.split(".")
    table = tables
    for parent in parents:
        table = table.setdefault(parent, {})
        if not isinstance(table, dict):
            raise ValueError(f"To set {key}, {parent} must be a table; found {table!r}.")
    if key in _CHOICES and table.get(name) != value:
        table.clear()
    if value is not None:
        table[name] = os.fspath(value) if isinstance(value, os.PathLike) else deepcopy(value)
    elif name in table:
        del table[name]
    elif parents != ["model"] and name not in _known_keys(parents):
        raise ValueError(_unknown_key([*parents, name]))


def _known_keys(parents: list[str]) -> list[str]:
    table: Any = Recipe
    for parent in parents:
        field = table.model_fields.get(parent)
        table = field and next(iter(get_args(field.annotation)), field.annotation)
        if not (isinstance(table, type) and issubclass(table, Table)):
            return []
    return list(table.model_fields)


def _unknown_key(location: list[str]) -> str:
    *parents, name = location
    known = _known_keys(parents)
    homes = [table for table in Recipe.model_fields if name in _known_keys([table])]
    hint = f" Did you mean '{homes[0]}.{name}'?" if homes else suggestion(name, known)
    return f"Unknown key {'.'.join(location)}; expected one of {', '.join(known)}.{hint}"


def _explain(problem: Any) -> str:
    location = [str(part) for part in problem["loc"]]
    key = ".".join(location)
    match problem["type"]:
        case "extra_forbidden":
            return _unknown_key(location)
        case "missing":
            return f"Expected the key {key}; found none."
        case "value_error":
            return f"In [{key}], {problem['ctx']['error']}."
        case "model_type":
            expected = "should be a table"
        case "tuple_type":
            expected = "should be a list, in square brackets"
        case _:
            expected = problem["msg"].removeprefix("Input ")
    return f"{key} {expected}; found {problem['input']!r}."
