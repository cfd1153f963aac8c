"""A trainer's whole state between two epochs, in one file."""

import math
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor

from sortweave._errors import UserValueError
from sortweave.checkpoints import read_tensors, tensor_state, write_tensors
from sortweave.training._result import OutOfTimeError
from sortweave.training._trainer import Trainer

_KIND, _REMEDY = "training state", "Delete it to train afresh."
# A large state is saved after a second of training for each 4 MiB of it, which keeps saving to
# about 2% of the time: twice a minute for VGG13.
_LARGE_STATE = 2**25
_BYTES_A_SECOND = 2**22


@dataclass
class Checkpoint:
    path: Path
    # Short epochs are not all saved, so that saving takes at most this fraction of the time.
    most_overhead: float = math.inf
    deadline: float = math.inf  # by `time.time`, which a study's processes share
    _next_time: float = field(default=0.0, init=False)
    _unsaved_seconds: float = field(default=0.0, init=False)

    def after_epoch(self, trainer: Trainer) -> None:
        """Save the state if that is worth its cost. Past the deadline, save it and stop."""
        tensors = _state_of(trainer)
        if time.time() >= self.deadline and not trainer.finished:
            self._save(trainer, tensors)
            raise OutOfTimeError
        self._unsaved_seconds += trainer.history[-1]["seconds"]
        size = sum(tensor.nbytes for tensor in tensors.values())
        if size > _LARGE_STATE and self._unsaved_seconds < size // _BYTES_A_SECOND:
            return
        if trainer.finished or time.monotonic() >= self._next_time:
            self._save(trainer, tensors)

    def _save(self, trainer: Trainer, tensors: dict[str, Tensor]) -> None:
        start = time.monotonic()
        content = {"history": trainer.history, "scaler": trainer.scaler.state_dict()}
        write_tensors(self.path, _KIND, tensors, content)
        self._next_time = start + (time.monotonic() - start) / self.most_overhead
        self._unsaved_seconds = 0.0

    def restore(self, trainer: Trainer) -> bool:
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
            raise UserValueError(
                f"{self.path} must come from this model; found other weights. {_REMEDY} "
                + " ".join(str(error).split())
            ) from None
        for name, tensor in groups.pop("average", {}).items():
            trainer.average.values[name].copy_(tensor)
        trainer.best_weights, trainer.history = groups.pop("best", {}), content["history"]
        state = {int(group.removeprefix("optimizer")): each for group, each in groups.items()}
        trainer.optimizer.load_state_dict({**trainer.optimizer.state_dict(), "state": state})
        _match_layouts(trainer.optimizer)
        trainer.scaler.load_state_dict(content["scaler"])
        return True


def _state_of(trainer: Trainer) -> dict[str, Tensor]:
    groups = {
        "model": tensor_state(trainer.model),
        "average": trainer.average.values,
        "best": trainer.best_weights,
    }
    for index, state in trainer.optimizer.state_dict()["state"].items():
        groups[f"optimizer{index}"] = state
    return {
        f"{group}.{name}": tensor
        for group, members in groups.items()
        for name, tensor in members.items()
        if tensor is not None
    }


def _match_layouts(optimizer: torch.optim.Optimizer) -> None:
    """A file's tensors are contiguous, but a fused optimiser takes its moments to lie in memory
    as their parameter does, which may be channels-last."""
    for parameter, state in optimizer.state.items():
        for name, tensor in state.items():
            if tensor.shape == parameter.shape:
                state[name] = torch.empty_like(parameter, dtype=tensor.dtype).copy_(tensor)
