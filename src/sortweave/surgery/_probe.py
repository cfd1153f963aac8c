"""Watching a model run once, to learn how it uses its layers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

from sortweave._errors import UserValueError
from sortweave.nn import copy_of

# These take only a tensor's type and device.
_HARMLESS = ("type_as", "to", "new_")


class Probe(TorchFunctionMode):
    """Runs a copy of the model in evaluation mode, and leaves the random state as it was.

    Attributes:
        shapes: For each layer, the distinct shapes of its inputs.
        with_options: The layers that were given more than an input.
    """

    def __init__(self, model: torch.nn.Module, names: Iterable[str], example_input: Any) -> None:
        super().__init__()
        self.shapes: dict[str, list[tuple[int, ...]]] = defaultdict(list)
        self.with_options: set[str] = set()
        self._borrowed: set[str] = set()
        self._running: str | None = None
        self._weights: dict[int, str] = {}
        model = copy_of(model).eval()
        for name in names:
            layer = model.get_submodule(name)
            layer.register_forward_pre_hook(partial(self._enter, name), with_kwargs=True)
            layer.register_forward_hook(self._leave, prepend=True)
            if (weight := layer._parameters.get("weight")) is not None:
                self._weights[id(weight)] = name
        self._run(model, example_input)

    def _run(self, model: torch.nn.Module, example: Any) -> None:
        keywords = dict(example) if isinstance(example, Mapping) else {}
        arguments = example if isinstance(example, tuple) else () if keywords else (example,)
        arguments, keywords = tree_map_only(Tensor, Tensor.clone, (arguments, keywords))
        devices = {p.device for p in model.parameters() if p.device.type == "cuda"}
        try:
            with torch.random.fork_rng(devices), torch.no_grad(), self:
                model(*arguments, **keywords)
        except Exception as error:
            raise UserValueError(
                "example_input must be what the model takes: a tensor, a tuple of arguments or a "
                f"dict of keywords. Found that the model fails on it with {error!r}"
            ) from error

    def _enter(self, name: str, layer: torch.nn.Module, arguments: Any, keywords: Any) -> None:
        self._running = name
        x = next(iter([*arguments, *keywords.values()]))
        if len(arguments) + len(keywords) > 1:
            self.with_options.add(name)
        if isinstance(x, Tensor) and tuple(x.shape) not in self.shapes[name]:
            self.shapes[name].append(tuple(x.shape))

    def _leave(self, *_: Any) -> None:
        self._running = None

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if isinstance(result, Tensor) and not getattr(func, "__name__", "").startswith(_HARMLESS):
            used = (self._weights.get(id(leaf)) for leaf in tree_leaves((args, kwargs)))
            self._borrowed.update(name for name in used if name not in (None, self._running))
        return result

    def obstacle(self, name: str) -> str | None:
        if name in self._borrowed:
            return "its weight is also used outside its own call"
        return None if self.shapes[name] else "example_input does not reach it in evaluation mode"
