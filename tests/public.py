"""The public names: those in a package's `__all__`."""

import inspect
from importlib import import_module

import sortweave


def public_names():
    """Each name as users write it, such as `nn.OWA`, and its value."""
    packages = [name for name in sortweave.__all__ if inspect.ismodule(getattr(sortweave, name))]
    modules = {name: import_module(f"sortweave.{name}") for name in [*packages, "nn.functional"]}
    for package, module in (modules | {"sortweave": sortweave}).items():
        for name in module.__all__:
            if not inspect.ismodule(value := getattr(module, name)):
                yield f"{package}.{name}", value
