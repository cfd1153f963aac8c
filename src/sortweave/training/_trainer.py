"""The training loop."""

import math
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from sortweave.checkpoints import _container
from sortweave.checkpoints._models import tensor_state
from sortweave.data._dataset import Dataset, Split
from sortweave.nn import constrain_, freeze_schemes
from sortweave.training._augment import augment, center_crop
from sortweave.training._average import WeightAverage
from sortweave.training._factories import located
from sortweave.training._optimization import build_optimizer, regularized, set_rates
from sortweave.training._randomness import generator, global_stream
from sortweave.training._recipe import Recipe
from sortweave.training._result import DivergedError, Epoch


class Trainer:
    """Trains a model an epoch at a time. Between epochs, its whole state fits in one file."""

    def __init__(
        self, model: torch.nn.Module, data: Dataset, recipe: Recipe, seed: int, device: torch.device
    ) -> None:
        self.model = model.to(device)
        self.history: list[Epoch] = []
        self._data, self._seed, self._device = data, seed, device
        self._table, self._augment = recipe.training, recipe.augment
        self._dtype = next(model.parameters(), data.train.x).dtype
        self._optimizer = build_optimizer(model, self._table)
        self._penalized = regularized(model, self._table) if self._table.l2 else []
        self._scaler = torch.amp.GradScaler(device.type, enabled=self._table.precision == "float16")
        self.average = WeightAverage(model, self._table.average_decay)

        samples = len(data.train.y)
        self.batch_size = min(self._table.batch_size, samples)
        whole, left_over = divmod(samples, self.batch_size)
        self.steps_per_epoch = whole + bool(left_over and not self._table.drop_last)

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
        with global_stream(self._seed, "layers", epoch, self._device):
            loss, train_accuracy = self._train(epoch, after_step)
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

    def _train(self, epoch: int, after_step: Callable[[float], None]) -> tuple[float, float]:
        train = self._data.train
        order = torch.randperm(len(train.y), generator=generator(self._seed, "batches", epoch))
        augmentation = generator(self._seed, "augmentation", epoch)
        self.model.train()
        total_loss, correct, seen = 0.0, 0, 0
        for number, rows in enumerate(order.split(self.batch_size)[: self.steps_per_epoch]):
            loss, logits, y = self._forward(rows, augmentation)
            if not math.isfinite(value := loss.item()):
                raise self._diverged(f"the loss is {value} at step {number + 1}", epoch)
            self._step(loss, epoch * self.steps_per_epoch + number)
            total_loss += value * len(y)
            correct += int((logits.argmax(1) == y).sum())
            seen += len(y)
            after_step(total_loss / seen)
        return total_loss / seen, correct / seen

    def _forward(
        self, rows: Tensor, augmentation: torch.Generator
    ) -> tuple[Tensor, Tensor, Tensor]:
        x, y = (tensor.index_select(0, rows).to(self._device) for tensor in self._data.train)
        logits = self._logits(augment(x, self._augment, augmentation))
        return torch.nn.functional.cross_entropy(logits.float(), y), logits, y

    def time_step(self, samples: int) -> float:
        """The seconds that a step on this many samples takes. It leaves the model changed."""
        self.model.train()
        start = time.perf_counter()
        with global_stream(self._seed, "timing", 0, self._device):
            loss, *_ = self._forward(torch.arange(samples), generator(self._seed, "timing", 0))
            self._step(loss, 0)
        loss.item()  # waits for the device
        return time.perf_counter() - start

    def _step(self, loss: Tensor, step: int) -> None:
        for parameter in self._penalized:
            loss = loss + self._table.l2 * parameter.square().sum()
        set_rates(self._optimizer, self._table, step, self.steps_per_epoch)
        self._optimizer.zero_grad()
        self._scaler.scale(loss).backward()
        self._scaler.step(self._optimizer)
        self._scaler.update()
        constrain_(self.model)
        self.average.update(step + 1)

    def _logits(self, x: Tensor) -> Tensor:
        mixed = self._table.precision != "float32"
        dtype = getattr(torch, self._table.precision) if mixed else None
        with torch.autocast(self._device.type, dtype, enabled=mixed):
            return self.model(x.to(self._dtype))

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

    def _diverged(self, symptom: str, epoch: int) -> DivergedError:
        return DivergedError(
            f"Training diverged: {symptom} of epoch {epoch + 1}. Lower training.learning_rate "
            f"(now {self._table.learning_rate:g}), or scale the inputs with data.standardize."
        )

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
        _container.write(path, "training state", tensors, content)

    def restore(self, path: Path) -> None:
        tensors, content = _container.read(path, "training state", "Delete it to train afresh.")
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
