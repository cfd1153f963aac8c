"""Training until the validation loss stops falling."""

import copy
import math
from collections.abc import Callable

import torch
from torch import Tensor

from sortweave.data import Split
from sortweave.training import DivergedError, Loop, Loss, Recipe, deterministic

Epoch = dict[str, float]

_EVALUATION_VALUES = 2**18
# Patience is counted in steps, so that it means the same for any number of rows.
_PATIENT_STEPS, _PATIENT_EPOCHS = 300, (3, 30)
_LEAST_GAIN = 1e-3


@torch.no_grad()
def outputs_of(model: torch.nn.Module, x: Tensor) -> Tensor:
    weight = next(model.eval().parameters())
    rows = max(32, _EVALUATION_VALUES // math.prod(x.shape[1:]))
    return torch.cat([model(part.to(weight)).cpu() for part in x.split(rows)])


def train_until_best(
    model: torch.nn.Module,
    train: Split,
    validation: Split | None,
    loss: Loss,
    recipe: Recipe,
    seed: int,
    device: torch.device,
    after_epoch: Callable[[Epoch], None],
) -> None:
    """Leaves the model with the moving average of its weights, from its best epoch."""
    loop = Loop(model, train, recipe, seed, device, loss)
    patience = sorted([*_PATIENT_EPOCHS, math.ceil(_PATIENT_STEPS / loop.steps_per_epoch)])[1]
    lowest, bar, last_gain, best = math.inf, math.inf, 0, model.state_dict()
    with deterministic(device):
        for epoch in range(recipe.training.epochs):
            try:
                record = {"epoch": epoch + 1, "loss": loop.train_epoch(epoch, lambda _: None)[0]}
            except DivergedError:
                raise DivergedError(
                    f"Training diverged in epoch {epoch + 1}. Lower the learning_rate."
                ) from None
            with loop.average.applied():
                if validation is not None:
                    record["validation_loss"] = loss(
                        outputs_of(model, validation.x), validation.y
                    ).item()
                if (score := record.get("validation_loss", -epoch)) < lowest:
                    lowest, best = score, copy.deepcopy(model.state_dict())
            after_epoch(record)
            if score < bar:
                bar, last_gain = score - _LEAST_GAIN, epoch
            elif epoch - last_gain >= patience:
                break
    model.load_state_dict(best)
    model.zero_grad()
