"""The arguments of `evaluate`, and whether they suit a job."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from sortweave._checks import check_choice, check_flag, check_int, check_number
from sortweave._errors import UserValueError
from sortweave._wording import option
from sortweave.data import SPLITS

_OPTIONAL = ("y", "groups", "split", "folds", "test", "test_share", "graph_control")


@dataclass(frozen=True, kw_only=True)
class Request:
    X: Any
    y: Any = None
    groups: Any = None
    split: str | None = None
    folds: int | None = None
    test: Any = None
    test_share: float | None = None
    baselines: Mapping[str, Any] | None = None
    refit: bool = False
    graph_control: bool = False

    def check(self, noun: str, taken: Collection[str]) -> None:
        """`taken` are the optional arguments of the job for this `noun`."""
        values = {name: getattr(self, name) for name in _OPTIONAL}
        given = [name for name, value in values.items() if value is not None and value is not False]
        if unfit := [name for name in given if name not in taken]:
            raise UserValueError(
                f"{option(unfit[0])} is not for {noun}, which takes only "
                f"{', '.join(map(option, taken))}. Leave it out."
            )
        check_flag("refit", self.refit)
        if "graph_control" in given:
            check_flag("graph_control", self.graph_control)
        if "split" in given:
            check_choice(option("split"), self.split, SPLITS)
        if "folds" in given:
            check_int(option("folds"), self.folds, 2)
        if "test_share" in given:
            name = option("test_share")
            if not 0 < (share := check_number(name, self.test_share)) < 1:
                raise UserValueError(f"{name} must be between 0 and 1; found {share:g}.")
        if len(ways := [option(n) for n in ("folds", "test", "test_share") if n in given]) > 1:
            raise UserValueError(f"Give {ways[0]} or {ways[1]}; found both.")
