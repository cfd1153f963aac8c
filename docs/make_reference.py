"""Write reference.md from the docstrings of the public names. A test keeps it up to date."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from dataclasses import is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import sortweave

PAGE = Path(__file__).with_name("reference.md")
FIRST = ("nn", "nn.functional", "graphs", "surgery")
OPENING = """
Every public name, with its arguments and defaults. The other pages show how they work together.
Names are given from their package, and `help` shows the same text:

```python
from sortweave import nn

help(nn.OWA)
```
"""


def public_names() -> Iterator[tuple[str, Any]]:
    packages = [name for name in sortweave.__all__ if inspect.ismodule(getattr(sortweave, name))]
    modules = {name: import_module(f"sortweave.{name}") for name in [*FIRST, *packages]}
    for package, module in (modules | {"sortweave": sortweave}).items():
        for name in module.__all__:
            if not inspect.ismodule(value := getattr(module, name)):
                yield f"{package}.{name}", value


def is_called(name: str, value: Any) -> bool:
    """Results are handed out, and exceptions raised, rather than built."""
    is_result = is_dataclass(value) and not hasattr(value, "get_params")
    return not (is_result or name.endswith("Error"))


def _signature(name: str, value: Any) -> str:
    parameters = [
        parameter.replace(annotation=inspect.Parameter.empty)
        for parameter in inspect.signature(value).parameters.values()
        if parameter.name != "self"
    ]
    call = f"{name}{inspect.Signature(parameters)}"
    return f"```text\n{textwrap.fill(call, 100, subsequent_indent='    ')}\n```"


def _markdown(docstring: str) -> str:
    """Sections such as `Args:` become lists. Indented formulas are code as they stand."""

    def section(match: re.Match[str]) -> str:
        body = textwrap.dedent(match[2])
        if match[1] == "Shapes":
            return f"**Shapes:** {body}"
        return f"**{match[1]}**\n\n" + re.sub(r"(?m)^(\w[\w, ]*):", r"- `\1`:", body)

    docstring = docstring.replace(", *", r", \*")
    return re.sub(r"(?m)^(\w+):\n((?:    .*\n?)+)", section, docstring)


def _entry(name: str, value: Any) -> Iterator[str]:
    yield f"### `{name}`"
    if is_called(name, value):
        yield _signature(name, value)
    yield _markdown(inspect.cleandoc(value.__doc__))
    own = [kind for kind in getattr(value, "__mro__", ()) if "sortweave" in kind.__module__]
    members = {key: m for kind in reversed(own) for key, m in vars(kind).items() if key[0] != "_"}
    for key, member in members.items():
        function = getattr(member, "fget", None) or getattr(member, "__func__", member)
        if inspect.isfunction(function) and function.__doc__:
            is_property = isinstance(member, property)
            yield f"#### `.{key}`"
            yield from [] if is_property else [_signature(key, getattr(value, key))]
            yield _markdown(inspect.cleandoc(function.__doc__))


def page() -> str:
    parts, package = ["# Reference", "<!-- Written by make_reference.py. -->", OPENING], None
    for name, value in public_names():
        if package != (package := name.rpartition(".")[0]):
            parts.append(f"## `{package}`")
        parts += _entry(name, value)
    return "\n\n".join(part.strip() for part in parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
