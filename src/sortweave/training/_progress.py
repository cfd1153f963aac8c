"""Progress on standard error: a bar in a terminal, and one line for each epoch everywhere."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    ProgressColumn,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

from sortweave._tasks import Task
from sortweave._wording import counted
from sortweave.data import Dataset
from sortweave.nn import learned_part, scheme_owners
from sortweave.training._result import Epoch


class Reporter:
    def __init__(self, enabled: bool) -> None:
        self._console = Console(
            stderr=True, quiet=not enabled, markup=False, emoji=False, highlight=False
        )

    def say(self, text: str) -> None:
        self._console.print(text, soft_wrap=True)

    def introduce(self, data: Dataset, model: torch.nn.Module, device: torch.device) -> None:
        sizes = ", ".join(f"{split.size:,} {name}" for name, split in data.splits.items())
        channels, *spatial = data.input_shape
        shape = f"{' x '.join(map(str, spatial))} nodes, {counted(channels, 'channel')}"
        goal = f"with {counted(math.prod(data.target_shape), 'target')} each"
        if data.labels:
            goal = f"in {data.classes} classes"
        self.say(
            f"Data: {sizes} samples {goal}; {shape if spatial else counted(channels, 'value')}"
        )
        parameters = sum(p.numel() for p in model.parameters())
        self.say(f"Model: {type(model).__name__} with {parameters:,} parameters, on {device}")
        for layer in scheme_owners(model).values():
            edges = layer.graph.num_edges
            self.say(
                f"Graph layer: {edges:,} edges share {layer.kernel_size} weights, which takes "
                f"{learned_part(layer).numel() + layer.weight.numel():,} parameters against "
                f"{edges * layer.in_channels * layer.out_channels:,} without sharing"
            )

    @contextmanager
    def step_progress(self, done: int, total: int) -> Iterator[Callable[[float], None]]:
        """A bar over the steps of the whole run, and the function that advances it."""
        with self._progress(TimeRemainingColumn(), TextColumn("{task.description}")) as progress:
            task = progress.add_task("", completed=done, total=total)
            yield lambda loss: progress.update(task, advance=1, description=f"loss {loss:.4f}")

    @contextmanager
    def run_progress(self, done: int, total: int) -> Iterator[Callable[[], None]]:
        """The same over a study's runs."""
        with self._progress(TimeElapsedColumn()) as progress:
            task = progress.add_task("", completed=done, total=total)
            yield lambda: progress.advance(task)

    def _progress(self, *columns: ProgressColumn) -> Progress:
        return Progress(
            BarColumn(),
            TaskProgressColumn(),
            *columns,
            console=self._console,
            transient=True,
            disable=self._console.quiet or not self._console.is_terminal,
            redirect_stdout=False,
        )

    def epoch(self, record: Epoch, total: int, task: Task) -> None:
        parts = [
            f"Epoch {record['epoch']:>{len(str(total))}}/{total}",
            f"loss {record['loss']:.4f}",
        ]
        if "validation_loss" in record:
            parts.append(f"validation loss {record['validation_loss']:.4f}")
        for metric in task.metrics[:1]:
            scores = {s: record.get(f"{s}_{metric.name}") for s in ("train", "validation", "test")}
            if known := [f"{s} {metric.text(v)}" for s, v in scores.items() if v is not None]:
                parts.append(f"{metric.title}: {', '.join(known)}")
        parts.append(f"{record['seconds']:.1f} s")
        self.say("  ".join([*parts, "frozen"] if record["frozen"] else parts))
