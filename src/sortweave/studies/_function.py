"""One call of the user's own function, as a worker makes and records it."""

import inspect
import math
import reprlib
import time
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, Self

import torch

from sortweave._checks import suggestion
from sortweave._errors import UserError, UserTypeError, UserValueError
from sortweave._seeding import seeded
from sortweave.studies._failures import run_error
from sortweave.studies._folder import DIVERGED, FAILED, FINISHED, LAYERS, NO_SCORE, run_files
from sortweave.studies._forecasting import BUILT_IN
from sortweave.studies._layers import write_layers
from sortweave.training import (
    DivergedError,
    Reporter,
    hardware,
    located,
    resolve_device,
    using_threads,
)


@dataclass(frozen=True)
class FunctionOrder:
    function: Callable[..., Any]
    arguments: dict[str, Any]
    takes_device: bool
    threads: int
    seed: int = 0
    device: str = "cpu"

    @classmethod
    def checked(cls, function: Callable[..., Any], arguments: dict[str, Any]) -> Self:
        if "seed" in arguments:
            raise UserValueError("Each run gets its own seed; found the key `seed`. Use `seeds`.")
        signature = inspect.signature(function)
        takes_device = "device" in signature.parameters and "device" not in arguments
        supplied = ["seed", "device"] if takes_device else ["seed"]
        try:
            signature.bind_partial(**arguments)  # so that a misspelt key is named before a missing
            signature.bind(**arguments, **dict.fromkeys(supplied))
        except TypeError as error:
            unknown = next((key for key in arguments if key not in signature.parameters), "")
            known = [*signature.parameters, "seeds", "grid", "variants", "reference"]
            raise UserTypeError(
                f"The function must take `seed` and the keys {sorted(arguments)}; found that it "
                f"takes {list(signature.parameters)} ({error}).{suggestion(unknown, known)}"
            ) from None
        return cls(function, arguments, takes_device, torch.get_num_threads())

    def train(self, data: None, folder: Path, reporter: Reporter | None = None) -> None:
        device, start = resolve_device(self.device), time.perf_counter()
        record = self._call(device) | {
            "seed": self.seed,
            "seconds": time.perf_counter() - start,
            "device": str(device),
            "hardware": hardware(device),
            "threads": self.threads,
            "torch": torch.__version__,
        }
        files = run_files(folder)
        files.write(files.result, record)
        write_layers(folder / LAYERS, {})

    def _call(self, device: torch.device) -> dict[str, Any]:
        # A copy, so that a run which changes its arguments does not change the next one's.
        arguments = deepcopy(self.arguments) | (
            {"device": str(device)} if self.takes_device else {}
        )
        try:
            with seeded(self.seed), using_threads(self.threads):
                torch.manual_seed(self.seed)  # the accelerators' generators too
                return _recorded(self.function(seed=self.seed, **arguments))
        except DivergedError as error:
            return {"status": DIVERGED, "message": str(error)}
        except (Exception, SystemExit) as error:
            failure = run_error(error)
            if self.function in BUILT_IN.values() and not isinstance(failure, UserError):
                raise failure from error
            return {"status": FAILED, "message": located(error)}


def _recorded(returned: Any) -> dict[str, Any]:
    if (number := _number(returned)) is not None:
        if math.isfinite(number):
            return {"status": FINISHED, "score": number}
        return {"status": DIVERGED, "message": f"It returned {number}."}
    items = returned.items() if isinstance(returned, Mapping) else ()
    if numbers := {str(k): n for k, value in items if (n := _number(value)) is not None}:
        finite = {name: n if math.isfinite(n) else None for name, n in numbers.items()}
        return {
            "status": FINISHED if any(map(math.isfinite, numbers.values())) else DIVERGED,
            "returned": finite,
        }
    return {"status": NO_SCORE, "message": f"It returned {reprlib.repr(returned)}."}


def _number(value: Any) -> float | None:
    if hasattr(value, "item") and math.prod(getattr(value, "shape", (0,))) == 1:
        value = value.item()  # a tensor or an array of one number
    return float(value) if isinstance(value, Real) else None
