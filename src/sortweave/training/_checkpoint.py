"""A trainer's whole state between two epochs, in one file."""

import math
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from torch import Tensor

from sortweave.checkpoints import read_tensors, tensor_state, write_tensors

if TYPE_CHECKING:
    from sortweave.training._trainer import Trainer

_KIND, _REMEDY = "training state", "Delete it to train afresh."


@dataclass
class Checkpoint:
    path: Path
    # Short epochs are not all saved, so that saving takes at most this fraction of the time.
    most_overhead: float = math.inf
    _next_time: float = 0.0

    def is_due(self) -> bool:
        return time.monotonic() >= self._next_time

    def save(self, trainer: "Trainer") -> None:
        start = time.monotonic()
        groups = {
            "model": tensor_state(trainer.model),
            "average": trainer.average.values,
            "best": trainer.best_weights,
        }
        for index, state in trainer.optimizer.state_dict()["state"].items():
            groups[f"optimizer{index}"] = state
        tensors = {
            f"{group}.{name}": tensor
            for group, members in groups.items()
            for name, tensor in members.items()
            if tensor is not None
        }
        content = {"history": trainer.history, "scaler": trainer.scaler.state_dict()}
        write_tensors(self.path, _KIND, tensors, content)
        self._next_time = start + (time.monotonic() - start) / self.most_overhead

    def restore(self, trainer: "Trainer") -> bool:
        if not self.path.exists():
            return False
        tensors, content = read_tensors(self.path, _KIND, _REMEDY)
        groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in tensors.items():
            group, _, name = key.partition(".")
            groups[group][name] = tensor
        try:
            trainer.model.load_state_dict(groups.pop("model", {}))
        except RuntimeError as error:
            raise ValueError(
                f"{self.path} must come from this model; found other weights. {_REMEDY} "
                + " ".join(str(error).split())
            ) from None
        for name, tensor in groups.pop("average", {}).items():
            trainer.average.values[name].copy_(tensor)
        trainer.best_weights, trainer.history = groups.pop("best", {}), content["history"]
        state = {int(group.removeprefix("optimizer")): each for group, each in groups.items()}
        trainer.optimizer.load_state_dict({**trainer.optimizer.state_dict(), "state": state})
        trainer.scaler.load_state_dict(content["scaler"])
        return True
