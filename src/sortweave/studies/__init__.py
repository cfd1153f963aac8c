"""Did it help? Many runs of several variants, compared and reported."""

from typing import TYPE_CHECKING

from sortweave._lazy import lazy_getattr

if TYPE_CHECKING:
    from sortweave.studies._catalog import study_names, study_text
    from sortweave.studies._compare import compare, compare_table
    from sortweave.studies._estimate import Estimate, estimate
    from sortweave.studies._failures import RunError
    from sortweave.studies._report import Results, report
    from sortweave.studies._run import run

__all__ = [
    "Estimate",
    "Results",
    "RunError",
    "compare",
    "estimate",
    "report",
    "run",
    "study_names",
    "study_text",
]
# A worker should not wait for the libraries of the report.
__getattr__ = lazy_getattr(
    __name__,
    {
        "_catalog": ["study_names", "study_text"],
        "_estimate": ["Estimate", "estimate"],
        "_compare": ["compare", "compare_table"],
        "_failures": ["RunError"],
        "_report": ["Results", "report"],
        "_run": ["run"],
    },
)


def __dir__() -> list[str]:
    return __all__
