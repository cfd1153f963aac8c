"""What all the estimators share: their common options, and their call of the trainer."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_random_state
from torch import Tensor

from sortweave._checks import check_flag, check_fraction, check_int, check_number, check_positive
from sortweave._errors import DivergedError, UserValueError, checking_input
from sortweave._placement import cpu_by_default
from sortweave._tasks import Task
from sortweave.data import Batches
from sortweave.graphs import Graph
from sortweave.training import (
    Checkpoint,
    EarlyStopping,
    Recipe,
    Reporter,
    Trainer,
    TrainingTable,
    resolve_device,
)

_HISTORY_KEYS = ("epoch", "loss", "validation_loss")
_MOST_OVERHEAD = 0.02  # of the training time, for saving checkpoints
_CHECKPOINTS: ContextVar[Iterator[Checkpoint] | None] = ContextVar("checkpoints", default=None)


class NetworkEstimator(BaseEstimator):
    """A fit has three steps: `_prepare` looks at the data, `_note_data` tells the user what it saw,
    and `_learn` trains. A subclass is a dataclass of its arguments."""

    _stored_kind: ClassVar[str]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags

    def _check_options(self) -> None:
        for name in ("neighbors", "max_epochs"):
            check_int(name, getattr(self, name))
        check_int("owa_features", self.owa_features, 0)
        check_flag("deterministic", self.deterministic)
        check_positive("learning_rate", self.learning_rate)
        if hasattr(self, "maps"):  # the detector's network is linear, and has none of these
            self._check_hidden_layers()

    def _check_hidden_layers(self) -> None:
        check_int("maps", self.maps)
        check_fraction("dropout", self.dropout)
        if not 0 <= check_number("weight_decay", self.weight_decay) < float("inf"):
            raise UserValueError(f"weight_decay must be at least 0; found {self.weight_decay}.")

    @cpu_by_default()
    def _fit(self, *data: Any) -> Self:
        prepared = self._prepare(*data)
        self._note_data(prepared)
        self._learn(prepared)
        return self

    @cpu_by_default()
    def _fitted_copy(self, *data: Any) -> Self:
        """For a test, on a part or a variant of the data. Notes are for the data themselves."""
        copy = clone(self)
        copy._learn(copy._prepare(*data))
        return copy

    def _prepare(self, *data: Any, **options: Any) -> Any:
        raise NotImplementedError

    def _note_data(self, prepared: Any) -> None:
        raise NotImplementedError

    def _learn(self, prepared: Any) -> None:
        raise NotImplementedError

    def _pack(self, tensors: dict[str, Tensor]) -> dict[str, Any]:
        """Add what the fit learned to `tensors`, and return the rest of it as JSON can hold it.
        Its "graph" is the one that a loaded model has as its argument."""
        raise NotImplementedError

    def _unpack(self, content: dict[str, Any], tensors: dict[str, Tensor], graph: Graph) -> None:
        """Undo `_pack`, for this version of the format and for each earlier one."""
        raise NotImplementedError

    def _train(
        self,
        network: torch.nn.Module,
        task: Task,
        splits: Mapping[str, Batches],
        *,
        table: TrainingTable,
        stopping: EarlyStopping,
        seed: int,
        rows_at_once: int,
        hidden: Sequence[torch.Tensor] = (),
    ) -> list[dict[str, Any]]:
        """Train the network in place, and return the losses of each epoch."""
        table = table.model_copy(update={"deterministic": bool(self.deterministic)})
        trainer = Trainer(
            network,
            task,
            splits,
            recipe=Recipe(training=table),
            seed=seed,
            device=resolve_device(self.device),
            stopping=stopping if "validation" in splits else None,
            rows_at_once=rows_at_once,
            hidden=hidden,
        )
        checkpoints = _CHECKPOINTS.get()
        try:
            with torch.enable_grad():
                trainer.fit(Reporter(self.verbose), next(checkpoints) if checkpoints else None)
        except DivergedError:
            raise DivergedError(
                f"Training diverged in epoch {len(trainer.history) + 1}. Lower the learning_rate."
            ) from None
        return [
            {key: each[key] for key in _HISTORY_KEYS if key in each} for each in trainer.history
        ]


def seed_of(random_state: Any) -> int:
    with checking_input():
        return int(check_random_state(random_state).randint(2**31 - 1))


@contextmanager
def resuming_from(folder: Path) -> Iterator[None]:
    """Keep each training of a block in this folder, so that the same block can resume them."""
    token = _CHECKPOINTS.set(
        Checkpoint(folder / f"{number}.checkpoint", most_overhead=_MOST_OVERHEAD)
        for number in itertools.count()
    )
    try:
        yield
    finally:
        _CHECKPOINTS.reset(token)
