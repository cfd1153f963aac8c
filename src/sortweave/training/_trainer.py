"""Training by a recipe: epochs with their accuracies, and the state between them."""

import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from sortweave.checkpoints import read_tensors, tensor_state, write_tensors
from sortweave.data import Dataset, Split
from sortweave.nn import freeze_schemes
from sortweave.training._augment import center_crop
from sortweave.training._factories import located
from sortweave.training._loop import Loop
from sortweave.training._randomness import global_stream
from sortweave.training._recipe import Recipe
from sortweave.training._result import Epoch


class Trainer(Loop):
    """Trains a classifier an epoch at a time. Between epochs, its whole state fits in one file."""

    def __init__(
        self, model: torch.nn.Module, data: Dataset, recipe: Recipe, seed: int, device: torch.device
    ) -> None:
        super().__init__(model, data.train, recipe, seed, device, torch.nn.functional.cross_entropy)
        self.history: list[Epoch] = []
        self._data = data

    def check_model(self) -> None:
        """Pass two samples through the model, so that a misfit shows before anything is written."""
        x = center_crop(self._data.train.x[:2], self._augment.crop)
        self.model.eval()
        with torch.no_grad(), global_stream(self._seed, "check", 0, self._device):
            try:
                logits = self._logits(x.to(self._device))
            except Exception as error:
                raise ValueError(
                    f"The model must accept a batch of shape {tuple(x.shape)}; found that it "
                    f"fails with {located(error)}"
                ) from error
        found = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
        if found != (len(x), self._data.classes):
            raise ValueError(
                "The model must return logits of shape (batch, classes) = "
                f"{(len(x), self._data.classes)}; found {found}."
            )

    def run_epoch(self, after_step: Callable[[float], None]) -> Epoch:
        table, epoch = self._table, len(self.history)
        frozen = epoch >= table.epochs
        if frozen:
            freeze_schemes(self.model)
        start = time.perf_counter()
        loss, train_accuracy = self.train_epoch(epoch, after_step)
        seconds = time.perf_counter() - start
        testing = table.test_every_epoch or epoch + 1 == table.total_epochs
        with self.average.applied():
            record = {
                "epoch": epoch + 1,
                "loss": loss,
                "train_accuracy": train_accuracy,
                "validation_accuracy": self._accuracy(self._data.validation, epoch),
                "test_accuracy": self._accuracy(self._data.test if testing else None, epoch),
                "learning_rate": self._optimizer.param_groups[0]["lr"],
                "frozen": frozen,
                "seconds": seconds,
            }
        self.history.append(record)
        return record

    @torch.no_grad()
    def _accuracy(self, split: Split | None, epoch: int) -> float | None:
        if split is None:
            return None
        self.model.eval()
        correct = 0
        with global_stream(self._seed, "evaluation", epoch, self._device):
            for x, y in zip(*(tensor.split(self.batch_size) for tensor in split), strict=True):
                logits = self._logits(center_crop(x, self._augment.crop).to(self._device))
                if not logits.isfinite().all():
                    raise self._diverged("the model's outputs are not finite at the end", epoch)
                correct += int((logits.argmax(1).cpu() == y).sum())
        return correct / len(split.y)

    def save(self, path: Path) -> None:
        groups = {"model": tensor_state(self.model), "average": self.average.values}
        for index, state in self._optimizer.state_dict()["state"].items():
            groups[f"optimizer{index}"] = state
        tensors = {
            f"{group}.{name}": tensor
            for group, members in groups.items()
            for name, tensor in members.items()
            if tensor is not None
        }
        content = {"history": self.history, "scaler": self._scaler.state_dict()}
        write_tensors(path, "training state", tensors, content)

    def restore(self, path: Path) -> None:
        tensors, content = read_tensors(path, "training state", "Delete it to train afresh.")
        groups: dict[str, dict[str, Tensor]] = {"model": {}, "average": {}}
        for key, tensor in tensors.items():
            group, _, name = key.partition(".")
            groups.setdefault(group, {})[name] = tensor
        try:
            self.model.load_state_dict(groups.pop("model"))
        except RuntimeError as error:
            raise ValueError(
                f"{path} must come from this model; found other weights. Delete it to train "
                f"afresh. {' '.join(str(error).split())}"
            ) from None
        for name, tensor in groups.pop("average").items():
            self.average.values[name].copy_(tensor)
        state = {int(group.removeprefix("optimizer")): each for group, each in groups.items()}
        self._optimizer.load_state_dict({**self._optimizer.state_dict(), "state": state})
        self._scaler.load_state_dict(content["scaler"])
        self.history = content["history"]
        if len(self.history) > self._table.epochs:
            freeze_schemes(self.model)
