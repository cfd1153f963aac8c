"""A study's variants by name, from its table and its grid, and what each is compared with."""

import itertools
import math
import unicodedata
from collections.abc import Collection, Iterator
from typing import Any

from sortweave._checks import check_choice
from sortweave.studies._study import MOST_RUNS, VERSION, StudyTable, VariantTable
from sortweave.training import validate


def named_variants(study: StudyTable, label: str) -> dict[str, VariantTable]:
    variants = dict(study.variants)
    for name, changes in _grid_points(study.grid):
        if name in variants:
            raise ValueError(f"Each variant needs its own name; found {name!r} twice.")
        variants[name] = validate(VariantTable, changes, f"{label}, [grid]", VERSION)
    if not variants:
        raise ValueError(
            f"{label} needs [variants] or a [grid]; found neither. `sortweave studies quickstart` "
            "prints an example, and `sortweave train` runs a recipe."
        )
    for name in variants:
        if not name.strip() or any(unicodedata.category(each) == "Cc" for each in name):
            raise ValueError(f"A variant's name must be one line of visible text; found {name!r}.")
    return variants


def _grid_points(grid: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    axes = dict(_axes(grid, ""))
    if (points := math.prod(map(len, axes.values()))) > MOST_RUNS:
        raise ValueError(f"A grid may have up to {MOST_RUNS:,} points; found {points:,}.")
    endings = [key.rpartition(".")[2] for key in axes]
    short = endings if len(set(endings)) == len(endings) else list(axes)
    for values in itertools.product(*axes.values()) if axes else ():
        shown = (str(value).lower() if isinstance(value, bool) else value for value in values)
        name = ", ".join(f"{key}={value}" for key, value in zip(short, shown, strict=True))
        yield name, dict(zip(axes, values, strict=True))


def _axes(table: dict[str, Any], prefix: str) -> Iterator[tuple[str, list[Any]]]:
    for key, values in table.items():
        if isinstance(values, dict):
            yield from _axes(values, f"{prefix}{key}.")
        elif isinstance(values, list | tuple | range) and len(values):
            yield prefix + key, list(values)
        else:
            raise ValueError(
                f"grid.{prefix}{key} must be a list of values, such as [4, 8]; found {values!r}."
            )


def references(study: StudyTable, variants: dict[str, VariantTable]) -> dict[str, tuple[str, ...]]:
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
