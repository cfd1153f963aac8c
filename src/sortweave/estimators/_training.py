"""An estimator's call of the trainer."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from sklearn.utils import check_random_state

from sortweave._tasks import Task
from sortweave.data import Batches
from sortweave.training import (
    Checkpoint,
    DivergedError,
    EarlyStopping,
    Recipe,
    Reporter,
    Trainer,
    TrainingTable,
    resolve_device,
)

_HISTORY_KEYS = ("epoch", "loss", "validation_loss")


def seed_of(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31 - 1))


def train(
    network: torch.nn.Module,
    task: Task,
    splits: Mapping[str, Batches],
    table: TrainingTable,
    stopping: EarlyStopping,
    seed: int,
    device: str,
    reporter: Reporter,
    checkpoint: Checkpoint | None,
    evaluation_batch_size: int,
) -> list[dict[str, Any]]:
    """Returns the losses of each epoch."""
    trainer = Trainer(
        *(network, task, splits, Recipe(training=table), seed, resolve_device(device)),
        stopping=stopping if "validation" in splits else None,
        evaluation_batch_size=evaluation_batch_size,
    )
    try:
        with torch.enable_grad():
            trainer.fit(reporter, checkpoint)
    except DivergedError:
        raise DivergedError(
            f"Training diverged in epoch {len(trainer.history) + 1}. Lower the learning_rate."
        ) from None
    return [{key: each[key] for key in _HISTORY_KEYS if key in each} for each in trainer.history]


def fit_resumably(estimator: Any, checkpoint: Path, *arguments: Any) -> Any:
    """`estimator.fit`, from the state in that file if there is one."""
    estimator._checkpoint = Checkpoint(checkpoint, most_overhead=0.02)
    try:
        return estimator.fit(*arguments)
    finally:
        del estimator._checkpoint
