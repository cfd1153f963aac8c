"""One run of a study, as it is handed to a worker."""

import math
import pickle
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cloudpickle

from sortweave._errors import UserValueError
from sortweave.studies._function import FunctionOrder
from sortweave.studies._order import Order
from sortweave.studies._plan import Planned
from sortweave.training import FunctionCode


@dataclass(frozen=True)
class Job:
    variant: Planned
    repeat: int
    folder: Path
    keep_model: bool

    def __str__(self) -> str:
        return f"{self.variant.entry.name}, repeat {self.repeat}"

    def order(self, device: str, deadline: float = math.inf) -> Order | FunctionOrder:
        order = replace(
            self.variant.order, seed=self.variant.entry.seed(self.repeat), device=device
        )
        if isinstance(order, Order):
            return replace(order, keep_model=self.keep_model, deadline=deadline)
        return order

    def packed(self, device: str, deadline: float = math.inf) -> bytes:
        """The order as a pickle, which goes from the command to its workers and never to a file."""
        return self._with_code(self.order(device, deadline), self.variant.user_modules)

    def packed_data(self) -> bytes:
        splits = self.variant.data.dataset.splits.values() if self.variant.data else ()
        sources = [split.x.source for split in splits if hasattr(split.x, "source")]
        return self._with_code(self.variant.data, FunctionCode(sources).modules)

    def _with_code(self, value: Any, user_modules: set[Any]) -> bytes:
        """The user's code itself goes along, which a worker may lack or find edited."""
        by_value = cloudpickle.list_registry_pickle_by_value()
        modules = [module for module in user_modules if module.__name__ not in by_value]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps(value)
        except (TypeError, pickle.PicklingError) as error:
            raise UserValueError(
                f"The code of {self.variant.entry.name!r} must be sent to other processes; "
                f"found that it cannot be ({error}). Make that inside it, or use --workers 1."
            ) from None
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
