"""Telling whether a user's code has changed.

The loaded bytecode is read rather than the file, which may have been edited since its import.
"""

import dis
import hashlib
import re
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any
from uuid import uuid4

import numpy as np
import torch

from sortweave.checkpoints import digest
from sortweave.data import Dataset
from sortweave.graphs import Graph

_INSTALLED = (
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
)
_NEVER_THE_USERS = ("torch", "sortweave", "builtins")
_GROWING = ("append", "extend", "add", "setdefault")


class UserCode:
    """Some functions or classes, with the user's helpers and values that they refer to.

    Comments, docstrings and code that nothing refers to are left out, and an installed library
    counts by name alone.

    Attributes:
        text: A description that changes when any of it does.
        modules: The user's modules that it comes from.
    """

    def __init__(self, roots: Iterable[Any]) -> None:
        roots = list(roots)
        self._homes = {getattr(getattr(root, "func", root), "__module__", None) for root in roots}
        self._seen: dict[int, Any] = {}
        self.modules: set[ModuleType] = set()
        self.text = re.sub(r" at 0x[0-9a-fA-F]+", "", self._describe(roots))

    def _is_users(self, module_name: str | None) -> bool:
        if module_name is None or module_name.partition(".")[0] in _NEVER_THE_USERS:
            return False
        module = sys.modules.get(module_name)
        if module is None or module_name == "__main__":
            return True
        installed = (getattr(module, "__file__", None) or _INSTALLED[0]).startswith(_INSTALLED)
        if not installed:
            self.modules.add(module)
        return not installed or module_name in self._homes

    def _describe(self, value: Any) -> str:
        if value is None or isinstance(value, str | bytes | int | float):
            return repr(value)
        if id(value) in self._seen:
            return "(as above)"
        if not isinstance(value, tuple):  # whether equal tuples are one object is an accident
            self._seen[id(value)] = value
        return f"[{', '.join(self._parts(value))}]"

    def _parts(self, value: Any) -> Iterable[str]:
        members: Iterable[Any]
        match value:
            case FunctionType() if self._is_users(value.__module__):
                members = self._function(value)
            case type() if self._is_users(value.__module__):
                members = [value.__bases__, _class_members(value)]
            case FunctionType() | type():
                # A library's decorator may hold the user's code.
                members = [value.__qualname__, getattr(value, "__wrapped__", None)]
            case CodeType():
                members = [(step.opname, step.argval) for step in dis.get_instructions(value)]
            case ModuleType():
                members = [value.__name__]
            case partial():
                members = [value.func, value.args, value.keywords]
            case MethodType():
                members = [value.__func__, value.__self__]
            case staticmethod() | classmethod():
                members = [value.__func__]
            case property():
                members = [value.fget]
            case Mapping():
                members = value.items()
            case list() | tuple():
                members = value
            case set() | frozenset():
                members = sorted(value, key=repr)
            case torch.Tensor():
                members = [digest({"": value.to_dense()})]
            case np.ndarray() if value.dtype != object:
                members = [value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
            case Graph():
                members = [repr(value), value.edge_index, value.positions]
            case torch.nn.Module():
                members = [repr(value), list(map(type, value.modules())), value.state_dict()]
            case _ if self._is_users(type(value).__module__):
                members = [type(value), getattr(value, "__dict__", None) or repr(value)]
            case _:
                members = [repr(value), getattr(value, "__wrapped__", None)]
        return map(self._describe, members)

    def _function(self, function: FunctionType) -> Iterator[Any]:
        yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
        steps = list(_instructions(function.__code__))
        ignored = self._ignored_names(steps)
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            with suppress(ValueError):  # not assigned yet
                yield None if name in ignored else cell.cell_contents
        names = list(dict.fromkeys(step.argval for step in steps if step.opcode in dis.hasname))
        found = [
            function.__globals__.get(step.argval)
            if step.opname != "IMPORT_NAME"
            else sys.modules.get(step.argval)
            or sys.modules.get(f"{function.__globals__.get('__package__')}.{step.argval}")
            for step in steps
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "IMPORT_NAME")
            and step.argval not in ignored
        ]
        opened = set()
        for value in found:  # grows by what the function may take from the user's modules
            yield value
            if (
                isinstance(value, ModuleType)
                and value not in opened
                and self._is_users(value.__name__)
            ):
                opened.add(value)
                found += [vars(value)[name] for name in names if name in vars(value)]

    def _ignored_names(self, steps: list[dis.Instruction]) -> set[str]:
        return set()


class FunctionCode(UserCode):
    """The code of a function that does a whole job, and so may refer to data, or keep a log."""

    def _parts(self, value: Any) -> Iterable[str]:
        if type(value).__module__.partition(".")[0] == "pandas" and hasattr(value, "to_numpy"):
            import pandas as pd

            rows = pd.util.hash_pandas_object(value).to_numpy()
            return map(self._describe, [list(getattr(value, "columns", ())), rows])
        if isinstance(value, Graph):
            return [*super()._parts(value), self._describe(value.weights)]
        if isinstance(value, np.ndarray) and value.dtype == object:
            return map(self._describe, value.flat)
        if isinstance(value, torch.utils.data.DataLoader):
            return map(self._describe, [value.dataset, value.batch_size, type(value.sampler)])
        if isinstance(value, Dataset | torch.utils.data.Dataset) or hasattr(value, "tocoo"):
            return map(self._describe, [type(value), getattr(value, "__dict__", None)])
        return super()._parts(value)

    def _ignored_names(self, steps: list[dis.Instruction]) -> set[str]:
        """The names that the function itself changes, or each call would make it another
        function."""

        def start(step: dis.Instruction) -> Any:
            return step.positions and (step.positions.lineno, step.positions.col_offset)

        # In `log.append(x)` and `counts[key] += 1`, the change starts where the name does.
        changes = {
            start(step)
            for step in steps
            if step.opname in ("STORE_SUBSCR", "STORE_ATTR")
            or (step.opname in ("LOAD_METHOD", "LOAD_ATTR") and step.argval in _GROWING)
        }
        return {
            step.argval
            for step in steps
            if step.opname in ("STORE_GLOBAL", "STORE_DEREF")
            or (step.opname in ("LOAD_GLOBAL", "LOAD_DEREF") and start(step) in changes)
        }


class BuiltModel(FunctionCode):
    """All that a model holds: its classes, attributes, hooks and starting weights."""

    def _parts(self, value: Any) -> Iterable[str]:
        if isinstance(value, torch.nn.Module):
            # Hooks are kept under serial numbers, which differ between two copies.
            members = {
                name: list(member.values()) if "_hooks" in name else member
                for name, member in vars(value).items()
            }
            return map(self._describe, [type(value), members])
        if isinstance(value, torch.Tensor):
            return [*super()._parts(value), repr(value.requires_grad)]
        if isinstance(value, FunctionType) and not self._is_users(value.__module__):
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return map(self._describe, [value.__module__, value.__qualname__, cells])
        if type(value).__repr__ is object.__repr__ and not self._is_users(type(value).__module__):
            return [uuid4().hex]  # what cannot be seen into may differ from any other
        return super()._parts(value)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    for step in dis.get_instructions(code):
        yield step
        if isinstance(step.argval, CodeType):
            yield from _instructions(step.argval)


def _class_members(kind: type) -> dict[str, Any]:
    """Methods and constants, without what Python itself keeps in a class."""
    return {
        name: member
        for name, member in vars(kind).items()
        if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
    }
