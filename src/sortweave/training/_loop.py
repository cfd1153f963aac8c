"""The training loop, for any loss."""

import math
import time
from collections.abc import Callable

import torch
from torch import Tensor

from sortweave.data import Split
from sortweave.nn import constrain_
from sortweave.training._augment import augment
from sortweave.training._average import WeightAverage
from sortweave.training._optimization import build_optimizer, regularized, set_rates
from sortweave.training._randomness import generator, global_stream
from sortweave.training._recipe import Recipe
from sortweave.training._result import DivergedError

Loss = Callable[[Tensor, Tensor], Tensor]


class Loop:
    """Steps through the batches of an epoch. What to measure, and when to stop, is the caller's."""

    def __init__(
        self,
        model: torch.nn.Module,
        train: Split,
        recipe: Recipe,
        seed: int,
        device: torch.device,
        loss: Loss,
    ) -> None:
        self.model = model.to(device)
        self._samples, self._seed, self._device, self._loss = train, seed, device, loss
        self._table, self._augment = recipe.training, recipe.augment
        self._dtype = next(model.parameters(), train.x).dtype
        self._optimizer = build_optimizer(model, self._table)
        self._penalized = regularized(model, self._table) if self._table.l2 else []
        self._scaler = torch.amp.GradScaler(device.type, enabled=self._table.precision == "float16")
        self.average = WeightAverage(model, self._table.average_decay)

        samples = len(train.y)
        self.batch_size = min(self._table.batch_size, samples)
        whole, left_over = divmod(samples, self.batch_size)
        self.steps_per_epoch = whole + bool(left_over and not self._table.drop_last)

    def train_epoch(self, epoch: int, after_step: Callable[[float], None]) -> tuple[float, float]:
        """The mean loss, and where the targets are classes, the accuracy."""
        with global_stream(self._seed, "layers", epoch, self._device):
            return self._train(epoch, after_step)

    def _train(self, epoch: int, after_step: Callable[[float], None]) -> tuple[float, float]:
        train = self._samples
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
            correct += 0 if y.is_floating_point() else int((logits.argmax(1) == y).sum())
            seen += len(y)
            after_step(total_loss / seen)
        return total_loss / seen, correct / seen

    def _forward(
        self, rows: Tensor, augmentation: torch.Generator
    ) -> tuple[Tensor, Tensor, Tensor]:
        x, y = (tensor.index_select(0, rows).to(self._device) for tensor in self._samples)
        logits = self._logits(augment(x, self._augment, augmentation))
        return self._loss(logits.float(), y), logits, y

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

    def _diverged(self, symptom: str, epoch: int) -> DivergedError:
        return DivergedError(
            f"Training diverged: {symptom} of epoch {epoch + 1}. Lower training.learning_rate "
            f"(now {self._table.learning_rate:g}), or scale the inputs with data.standardize."
        )
