"""OWA layers and receptive graph layers for PyTorch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sortweave._errors import UserError, UserTypeError, UserValueError

if TYPE_CHECKING:
    from sortweave import (
        daily,
        data,
        estimators,
        evaluation,
        geometric,
        graphs,
        models,
        nn,
        plots,
        studies,
        surgery,
        training,
    )
    from sortweave.checkpoints import load, save

__version__ = "0.2.0"
__all__ = [
    "UserError",
    "UserTypeError",
    "UserValueError",
    "daily",
    "data",
    "estimators",
    "evaluation",
    "geometric",
    "graphs",
    "load",
    "models",
    "nn",
    "plots",
    "save",
    "studies",
    "surgery",
    "training",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `sortweave --help` does not wait for torch.
    if name in ("load", "save"):
        return getattr(import_module("sortweave.checkpoints"), name)
    if name in __all__:
        return import_module(f"sortweave.{name}")
    raise AttributeError(f"module 'sortweave' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
