"""Finding the layers to operate on, and the reasons why one cannot be kept exact."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from sortweave._errors import UserTypeError, UserValueError
from sortweave.nn import check_model

Names = str | Iterable[str]

_MOST_LISTED = 8


class Targets:
    """A model's layers of some kinds, by their qualified names."""

    def __init__(self, model: Module, kinds: tuple[type[Module], ...], description: str) -> None:
        check_model(model)
        self._kinds, self._description = kinds, description
        self._modules = dict(model.named_modules(remove_duplicate=False))
        self.all = {name: m for name, m in model.named_modules() if isinstance(m, kinds)}
        self._owners: dict[Any, list[tuple[Module, str]]] = defaultdict(list)
        for name, module in model.named_modules():
            for key, parameter in module.named_parameters(name, False, remove_duplicate=False):
                self._owners[_memory(parameter)].append((module, key))

    def named(self, names: Names, argument: str) -> dict[str, Any]:
        """These layers, each once and under its first name."""
        listed = (
            list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
        )
        if isinstance(names, Module) or not all(isinstance(name, str) for name in listed):
            raise UserTypeError(
                f"{argument} must be a module's qualified name or several, such as "
                f"{next(iter(self.all), 'features.0')!r}; found {names!r}."
            )
        if not listed:
            raise UserValueError(
                f"{argument} must name at least one {self._description}; found none."
            )
        chosen = [self._find(str(name), argument) for name in listed]
        return {name: module for name, module in self.all.items() if module in chosen}

    def _find(self, name: str, argument: str) -> Module:
        module = self._modules.get(name)
        if isinstance(module, self._kinds):
            return module
        inside = [other for other in self.all if other.startswith(f"{name}.")]
        nearest = inside[:3] or get_close_matches(name, self.all, n=3, cutoff=0)
        found = "no module" if module is None else f"a {type(module).__name__}"
        remedy = (
            f"The nearest are {', '.join(map(repr, nearest))}."
            if nearest
            else "The model has none."
        )
        raise UserValueError(
            f"{argument} must name a {self._description}; found {found} at {name!r}. {remedy}"
        )

    def own_method(self, layer: Any) -> str | None:
        kind = next(kind for kind in self._kinds if isinstance(layer, kind))
        for method in ("forward", "_conv_forward"):
            inherited = getattr(type(layer), method, None) is getattr(kind, method, None)
            if method in vars(layer) or not inherited:
                return f"this {type(layer).__name__} has its own {method}"
        return None

    def obstacle(self, layer: Any, weight: Tensor | None = None) -> str | None:
        """What neither operation can keep exact. `weight` may be what its own is computed from."""
        if any(map(torch.nn.parameter.is_lazy, layer.parameters())):
            return "it is lazy and has no weights yet; run the model once first"
        for name in ("weight", "bias") if weight is None else ("bias",):
            if name not in layer._parameters:
                return f"its {name} is computed, as by a parametrization or pruning"
        owners = self._owners[_memory(layer.weight if weight is None else weight)]
        if others := [key for module, key in owners if module not in layer.modules()]:
            return f"its weight is tied to {others[0]}"
        return None


def _memory(parameter: Tensor) -> Any:
    readable = not (torch.nn.parameter.is_lazy(parameter) or parameter.is_meta)
    return (parameter.device, parameter.data_ptr()) if readable else id(parameter)


def refuse(layers: Mapping[str, Any], obstacle: Callable[[str], str | None], remedy: str) -> None:
    """Raise one error for all the layers that have an obstacle."""
    found = [f"{name!r}: {reason}" for name in layers if (reason := obstacle(name))]
    if len(found) > _MOST_LISTED:
        found[_MOST_LISTED:] = [f"and {len(found) - _MOST_LISTED} more"]
    if found:
        lines = "".join(f"\n  {line}" for line in found)
        raise UserValueError(
            f"Nothing was changed, since these cannot be kept exact:{lines}\n{remedy}"
        )
