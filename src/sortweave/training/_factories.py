"""Building the model that a recipe names: a built-in network, or the user's own factory."""

import importlib
import inspect
import sys
import traceback
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

import sortweave
from sortweave._checks import suggestion
from sortweave._errors import UserTypeError, UserValueError
from sortweave.models import NETWORKS

Factory = Callable[..., torch.nn.Module]

# What the trainer knows. A factory receives those that its signature names.
PROVIDED = ("input_shape", "classes", "graph")


@contextmanager
def importable(*folders: Path) -> Iterator[None]:
    added = [str(folder) for folder in folders]
    sys.path[:0] = added
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for folder in added:
            sys.path.remove(folder)


def located(error: BaseException) -> str:
    """An error with the user's line that led to it, since the command shows no traceback."""
    libraries = tuple(str(Path(module.__file__ or "").parent) for module in (torch, sortweave))
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if not f.filename.startswith((*libraries, "<", importlib.__path__[0]))]
    place = f" (from {Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


def find_factory(name: str) -> Factory:
    if name in NETWORKS:
        return NETWORKS[name]
    return find_function("model.name", name, NETWORKS, "factory")


def find_function(
    key: str, name: str, built_in: Collection[str] = (), noun: str = "function"
) -> Callable[..., Any]:
    """The user's own, from the 'package:function' under this key of a TOML file."""
    module_name, _, attribute = name.partition(":")
    if not all(part.isidentifier() for part in (*module_name.split("."), attribute)):
        choices = f"one of {', '.join(built_in)}, or " if built_in else ""
        raise UserValueError(
            f"{key} must be {choices}your own {noun} as 'package:function'; "
            f"found {name!r}.{suggestion(name, built_in)}"
        )
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        if not (isinstance(error, ImportError) and f"{module_name}.".startswith(f"{error.name}.")):
            raise UserValueError(f"Importing {module_name} failed with {located(error)}") from error
        raise UserValueError(
            f"Expected the module {module_name!r} beside the recipe, in the current folder or "
            "among the installed packages; found none. Write its name without '.py', as for an "
            "import."
        ) from None
    factory = getattr(module, attribute, None)
    if not callable(factory):
        raise UserValueError(
            f"Expected a function or class named {attribute!r} in {module_name}; "
            f"found none.{suggestion(attribute, dir(module))}"
        )
    return factory


def label_of(function: Any) -> str:
    """What stands in a stored recipe for a function that came from Python."""
    inner = getattr(function, "func", function)
    return f"{inner.__module__}:{getattr(inner, '__qualname__', type(inner).__qualname__)}"


def _keywords(factory: Factory) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(factory).parameters.items()
    return {
        name: p for name, p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
    }


def check_options(factory: Factory, options: Mapping[str, Any]) -> None:
    keywords = {name: p for name, p in _keywords(factory).items() if name not in PROVIDED}
    parameters = inspect.signature(factory).parameters.values()
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
    label = getattr(factory, "__name__", "the factory")
    for name in options:
        if name in PROVIDED:
            raise UserValueError(f"model.{name} comes from the data and [graph]; remove it.")
        if name not in keywords and not takes_any:
            raise UserValueError(
                f"Unknown key model.{name}; {label} takes "
                f"{', '.join(keywords) or 'no options'}.{suggestion(name, keywords)}"
            )
    for name, parameter in keywords.items():
        if parameter.default is parameter.empty and name not in {*options, "outputs"}:
            raise UserValueError(f"Expected the key model.{name}, which {label} needs; found none.")


def with_defaults(name: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """A built-in network's options in full; a user's factory is not imported for this."""
    keywords = _keywords(NETWORKS[name]) if name in NETWORKS else {}
    return {key: p.default for key, p in keywords.items() if key not in PROVIDED} | dict(options)


def build_model(
    factory: Factory, provided: Mapping[str, Any], options: Mapping[str, Any]
) -> torch.nn.Module:
    keywords = _keywords(factory)
    label = getattr(factory, "__name__", "the factory")
    graph = keywords.get("graph")
    if graph is not None and graph.default is graph.empty and provided["graph"] is None:
        raise UserValueError(
            f"{label} needs a graph; found no [graph] table in the recipe. Add one."
        )
    if graph is None and provided["graph"] is not None:
        raise UserValueError(
            f"The recipe has a [graph] table, but {label} has no `graph` argument. Add the "
            "argument, or remove the table (--set graph=)."
        )
    given = {key: value for key, value in provided.items() if key in keywords and value is not None}
    # A factory may have an option of its own under this name.
    if (outputs := keywords.get("outputs")) and outputs.default is outputs.empty:
        options = {"outputs": provided["classes"], **options}
    try:
        model = factory(**given, **options)
    except Exception as error:
        reason = str(error) if factory in NETWORKS.values() else located(error)
        raise UserValueError(f"Could not build {label}: {reason}") from error
    if not isinstance(model, torch.nn.Module):
        raise UserTypeError(f"{label} must return a torch.nn.Module; found {type(model).__name__}.")
    return model
