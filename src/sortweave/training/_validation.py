"""Checking TOML tables against their model, with a message for each fault."""

from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from sortweave._checks import suggestion
from sortweave._errors import UserValueError

Model = TypeVar("Model", bound=BaseModel)


def validate(model: type[Model], tables: dict[str, Any], label: str, newest: int) -> Model:
    version = tables.get("version")
    if isinstance(version, int) and version > newest:
        raise UserValueError(
            f"{label} has format version {version}, and this sortweave reads up to {newest}. "
            "Upgrade sortweave."
        )
    try:
        return model.model_validate(tables)
    except ValidationError as error:
        problems = " ".join(_explain(model, problem) for problem in error.errors())
        raise UserValueError(f"{label}: {problems}") from None


def known_keys(model: type[BaseModel], parents: list[str]) -> list[str]:
    table: Any = model
    for parent in parents:
        if get_origin(table) is dict:  # tables under names of the user's choice
            table = get_args(table)[1]
            continue
        field = _fields(table).get(parent)
        table = field and field.annotation
        if get_origin(table) is not dict:
            table = next(iter(get_args(table)), table)
    return list(_fields(table))


def _fields(table: Any) -> dict[str, Any]:
    return getattr(table, "model_fields", {})


def unknown_key(model: type[BaseModel], location: list[str]) -> str:
    *parents, name = location
    known = known_keys(model, parents)
    homes = [table for table in model.model_fields if name in known_keys(model, [table])]
    hint = f" Did you mean '{homes[0]}.{name}'?" if homes else suggestion(name, known)
    return f"Unknown key {'.'.join(location)}; expected one of {', '.join(known)}.{hint}"


def _explain(model: type[BaseModel], problem: Any) -> str:
    location = [str(part) for part in problem["loc"]]
    key = ".".join(location)
    match problem["type"]:
        case "extra_forbidden":
            return unknown_key(model, location)
        case "missing":
            return f"Expected the key {key}; found none."
        case "value_error":
            return f"In [{key}], {problem['ctx']['error']}."
        case "model_type" | "dict_type":
            expected = "should be a table"
        case "tuple_type":
            expected = "should be a list, in square brackets"
        case _:
            expected = problem["msg"].removeprefix("Input ")
    return f"{key} {expected}; found {problem['input']!r}."
