"""The one training loop, for any task."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Protocol

import torch
from torch import Tensor

from sortweave._errors import DivergedError
from sortweave._placement import callers_default_device, moved
from sortweave._tasks import Task
from sortweave.checkpoints import tensor_state
from sortweave.data import Batches, Split
from sortweave.nn import constrain_, freeze_schemes
from sortweave.training._augment import augment, center_crop
from sortweave.training._average import WeightAverage
from sortweave.training._optimization import (
    build_optimizer,
    clear_subnormals,
    regularized,
    set_rates,
)
from sortweave.training._progress import Reporter
from sortweave.training._randomness import deterministic, generator, global_stream
from sortweave.training._recipe import Recipe
from sortweave.training._result import Epoch
from sortweave.training._speed import compiled, cudnn_benchmark
from sortweave.training._stopping import EarlyStopping
from sortweave.training._tally import Tally


class StateKeeper(Protocol):
    """What a trainer asks of a checkpoint."""

    def restore(self, trainer: "Trainer") -> bool: ...

    def after_epoch(self, trainer: "Trainer") -> None: ...


class Trainer:
    """Trains on `splits["train"]`, and scores any "validation" and "test" splits.

    It makes and scores `rows_at_once` samples at a time, by default a batch. Muon trains the
    weights in `hidden`.
    """

    def __init__(
        self,
        model: torch.nn.Module,
        task: Task,
        splits: Mapping[str, Batches],
        *,
        recipe: Recipe,
        seed: int,
        device: torch.device,
        stopping: EarlyStopping | None = None,
        rows_at_once: int | None = None,
        hidden: Sequence[Tensor] = (),
    ) -> None:
        self.model, self.task, self.stopping = model.to(device), task, stopping
        self._splits, self._seed, self._device = splits, seed, device
        self._table, self._augment = recipe.training, recipe.augment
        if self._table.channels_last:
            model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._compiled = compiled(model) if self._table.compile else model
        self._dtype = next(model.parameters(), torch.zeros(())).dtype
        self._penalized = regularized(model, self._table) if self._table.l2 else []
        self.optimizer = build_optimizer(model, self._table, hidden)
        self.scaler = torch.amp.GradScaler(device.type, enabled=self._table.precision == "float16")
        self.average = WeightAverage(model, self._table.average_decay)
        self.history: list[Epoch] = []
        self.best_weights: dict[str, Tensor] = {}

        self.batch_size = min(self._table.batch_size, splits["train"].size)
        self._rows_at_once = rows_at_once or self.batch_size
        whole, left_over = divmod(splits["train"].size, self.batch_size)
        self.steps_per_epoch = whole + bool(left_over and not self._table.drop_last)

    def fit(self, reporter: Reporter, checkpoint: StateKeeper | None = None) -> None:
        """Leaves the model with its averaged weights; under early stopping, its best epoch's."""
        if checkpoint and checkpoint.restore(self):
            reporter.say(f"Resuming after epoch {len(self.history)}.")
        epochs, steps = self._table.total_epochs, self.steps_per_epoch
        progress = reporter.step_progress(len(self.history) * steps, epochs * steps)
        with (
            deterministic(self._device, self._table.deterministic),
            cudnn_benchmark(self._table.cudnn_benchmark),
            progress as advance,
        ):
            while not self.finished:
                self._run_epoch(advance)
                if checkpoint:
                    checkpoint.after_epoch(self)
                reporter.epoch(self.history[-1], epochs, self.task)
            self.average.swap()
            if self.best_weights:
                self.model.load_state_dict(self.best_weights)
            if len(self.history) > self._table.epochs:
                freeze_schemes(self.model)
            self.kept_epoch.update(self._evaluate("test", self.kept_epoch["epoch"] - 1))
        self.model.zero_grad()

    @property
    def finished(self) -> bool:
        stopped = self.stopping is not None and self.stopping.is_due(self.history)
        return stopped or len(self.history) >= self._table.total_epochs

    @property
    def kept_epoch(self) -> Epoch:
        return self.stopping.best(self.history) if self.stopping else self.history[-1]

    def _run_epoch(self, after_step: Callable[[float], None]) -> None:
        epoch = len(self.history)
        if frozen := epoch >= self._table.epochs:
            freeze_schemes(self.model)
        start = time.perf_counter()
        with global_stream(self._seed, "layers", epoch, self._device):
            record = {"epoch": epoch + 1, **self._train(epoch, after_step)}
        seconds, rate = time.perf_counter() - start, self.optimizer.param_groups[0]["lr"]
        record |= dict.fromkeys(self.task.score_keys)
        with self.average.applied():
            record |= self._evaluate("validation", epoch)
            if self._table.test_every_epoch:
                record |= self._evaluate("test", epoch)
            self.history.append(
                record | {"learning_rate": rate, "frozen": frozen, "seconds": seconds}
            )
            if self.stopping and self.kept_epoch is self.history[-1]:
                self.best_weights = {key: t.clone() for key, t in tensor_state(self.model).items()}

    def _train(self, epoch: int, after_step: Callable[[float], None]) -> Epoch:
        augmentation = generator(self._seed, "augmentation", epoch)
        self.model.train()
        tally = Tally()
        for number, batch in enumerate(self._batches(epoch)):
            loss, outputs, y = self._forward(batch, augmentation)
            tally.add(loss, self.task.batch_totals(outputs, y), len(y))
            if tally.fault:
                break
            self._step(loss, epoch * self.steps_per_epoch + number)
            after_step(tally.loss)
        tally.read()
        if tally.fault:
            raise self._diverged(tally.fault, epoch)
        clear_subnormals(self.optimizer)
        return tally.record()

    def _batches(self, epoch: int) -> Iterator[Split]:
        split, size = self._splits["train"], self.batch_size
        order = torch.randperm(split.size, generator=generator(self._seed, "batches", epoch))
        for rows in order[: self.steps_per_epoch * size].split(
            max(1, self._rows_at_once // size) * size
        ):
            x, y = split.batch(rows)
            yield from map(Split, x.split(size), y.split(size))

    def _forward(self, batch: Split, augmentation: torch.Generator) -> tuple[Tensor, ...]:
        x, y = (moved(tensor, self._device) for tensor in batch)
        outputs = self.task.shaped(self.outputs(augment(x, self._augment, augmentation)))
        return self.task.loss(outputs, y), outputs, y

    def time_step(self, samples: int) -> float:
        """The seconds that a step on this many samples takes. It leaves the model changed."""
        self.model.train()
        start = time.perf_counter()
        with global_stream(self._seed, "timing", 0, self._device):
            batch = self._splits["train"].batch(torch.arange(samples))
            loss, *_ = self._forward(batch, generator(self._seed, "timing", 0))
            self._step(loss, 0)
        loss.item()  # waits for the device
        return time.perf_counter() - start

    def _step(self, loss: Tensor, step: int) -> None:
        for parameter in self._penalized:
            loss = loss + self._table.l2 * parameter.square().sum()
        set_rates(self.optimizer, self._table, step, self.steps_per_epoch)
        self.optimizer.zero_grad()
        self.scaler.scale(loss).backward()
        self.scaler.step(self.optimizer)
        self.scaler.update()
        constrain_(self.model)
        self.average.update(step + 1)

    def outputs(self, x: Tensor) -> Tensor:
        mixed = self._table.precision != "float32"
        dtype = getattr(torch, self._table.precision) if mixed else None
        x = moved(x, self._device, self._dtype)
        if self._table.channels_last:
            x = x.contiguous(memory_format=torch.channels_last)
        # Evaluation and a last, smaller batch are too little work to repay a graph of their own.
        usual = self.model.training and len(x) == self.batch_size
        with torch.autocast(self._device.type, dtype, enabled=mixed), callers_default_device():
            return (self._compiled if usual else self.model)(x)

    @torch.no_grad()
    def predictions(self, name: str, epoch: int) -> tuple[Tensor, Tensor]:
        """A split's outputs and targets, on the CPU."""
        split, parts = self._splits[name], []
        self.model.eval()
        with global_stream(self._seed, "evaluation", epoch, self._device):
            for rows in torch.arange(split.size).split(self._rows_at_once):
                x, y = split.batch(rows)
                outputs = self.outputs(center_crop(x, self._augment.crop))
                parts.append((self.task.shaped(outputs).cpu(), y.cpu()))
        return torch.cat([part[0] for part in parts]), torch.cat([part[1] for part in parts])

    @torch.no_grad()
    def _evaluate(self, name: str, epoch: int) -> Epoch:
        if name not in self._splits:
            return {}
        outputs, y = self.predictions(name, epoch)
        if not outputs.isfinite().all():
            raise self._diverged("the model's outputs are not finite at the end", epoch)
        scores = self.task.scores(outputs, y)
        if name == "validation":
            scores["loss"] = loss = self.task.loss(
                outputs.to(self._device), y.to(self._device)
            ).item()
            if self.stopping and not math.isfinite(loss):
                raise self._diverged(f"the validation loss is {loss} at the end", epoch)
        return {f"{name}_{key}": score for key, score in scores.items()}

    def _diverged(self, symptom: str, epoch: int) -> DivergedError:
        return DivergedError(
            f"Training diverged: {symptom} of epoch {epoch + 1}. Lower training.learning_rate "
            f"(now {self._table.learning_rate:g}), or scale the inputs with data.standardize."
        )
