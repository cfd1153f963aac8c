"""A study's variants by name, from its table and its grid, and what each is compared with."""

import itertools
import math
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from sortweave._checks import check_choice
from sortweave._errors import UserValueError
from sortweave.studies._study import (
    MOST_RUNS,
    VERSION,
    FunctionStudyTable,
    FunctionVariant,
    StudyTable,
    VariantTable,
)
from sortweave.training import validate

AnyStudy = StudyTable | FunctionStudyTable
Path = tuple[str, ...]  # to a key within nested tables


def named_variants(study: AnyStudy, label: str) -> dict[str, Any]:
    variants: dict[str, Any] = dict(study.variants)
    for name, point in _grid_points(study.grid):
        if name in variants:
            raise UserValueError(f"Each variant needs its own name; found {name!r} twice.")
        if isinstance(study, StudyTable):
            dotted = {".".join(path): value for path, value in point.items()}
            variants[name] = validate(VariantTable, dotted, f"{label}, [grid]", VERSION)
        else:
            variants[name] = validate(FunctionVariant, nested(point), f"{label}, [grid]", VERSION)
    if not variants:
        raise UserValueError(
            f"{label} needs [variants] or a [grid]; found neither. `sortweave studies quickstart` "
            "prints an example, and `sortweave train` runs a recipe."
        )
    for name in variants:
        if not name.strip() or any(unicodedata.category(each) == "Cc" for each in name):
            raise UserValueError(
                f"A variant's name must be one line of visible text; found {name!r}."
            )
    return variants


def _grid_points(grid: dict[str, Any]) -> Iterator[tuple[str, dict[Path, Any]]]:
    axes = dict(_axes(grid, ()))
    if (points := math.prod(map(len, axes.values()))) > MOST_RUNS:
        raise UserValueError(f"A grid may have up to {MOST_RUNS:,} points; found {points:,}.")
    keys = [".".join(path) for path in axes]
    endings = [key.rpartition(".")[2] for key in keys]
    short = endings if len(set(endings)) == len(endings) else keys
    for values in itertools.product(*axes.values()) if axes else ():
        name = ", ".join(f"{key}={_shown(value)}" for key, value in zip(short, values, strict=True))
        yield name, dict(zip(axes, values, strict=True))


def _shown(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else getattr(value, "__name__", str(value))


def _axes(table: dict[str, Any], parents: Path) -> Iterator[tuple[Path, list[Any]]]:
    for key, values in table.items():
        path = (*parents, str(key))
        values = values.tolist() if isinstance(values, np.ndarray) else values
        if isinstance(values, dict):
            yield from _axes(values, path)
        elif isinstance(values, list | tuple | range) and len(values):
            yield path, list(values)
        else:
            raise UserValueError(
                f"grid.{'.'.join(path)} must be a list of values, such as [4, 8]; found {values!r}."
            )


def nested(values: Mapping[Path, Any]) -> dict[str, Any]:
    tables: dict[str, Any] = {}
    for (*parents, name), value in values.items():
        table = tables
        for parent in parents:
            table = table.setdefault(parent, {})
        table[name] = value
    return tables


def references(study: AnyStudy, variants: dict[str, Any]) -> dict[str, tuple[str, ...]]:
    default = study.reference
    if default is None:
        stated = any(variant.reference for variant in variants.values())
        default = () if stated else (next(iter(variants)),)
    for reference in default:
        check_choice("reference", reference, variants)
    found = {}
    for name, variant in variants.items():
        own = variant.reference
        if own is None:
            own = () if name in default else default
        for reference in own:
            if reference == name or reference not in variants:
                others = [other for other in variants if other != name]
                check_choice(f"The reference of variant {name!r}", reference, others)
        found[name] = tuple(dict.fromkeys(own))
    return found


def with_references(chosen: Collection[str], references: dict[str, tuple[str, ...]]) -> list[str]:
    """The chosen variants and all that they are compared with, in the study's order."""
    needed = list(chosen)
    for name in needed:
        check_choice("variant", name, references)
        needed += [reference for reference in references[name] if reference not in needed]
    return [name for name in references if name in needed]
