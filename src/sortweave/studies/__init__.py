"""Did it help? Many runs of several variants, compared and reported."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sortweave.studies._catalog import study_names, study_text
    from sortweave.studies._estimate import Estimate, estimate
    from sortweave.studies._job import RunError
    from sortweave.studies._report import Results, report
    from sortweave.studies._run import run

__all__ = [
    "Estimate",
    "Results",
    "RunError",
    "estimate",
    "report",
    "run",
    "study_names",
    "study_text",
]
_HOMES = {
    "_catalog": ("study_names", "study_text"),
    "_estimate": ("Estimate", "estimate"),
    "_job": ("RunError",),
    "_report": ("Results", "report"),
    "_run": ("run",),
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that a worker does not wait for the libraries of the report.
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
