"""The optimiser and its schedule. Rates depend on the step alone, so they need no saved state."""

import math
from collections.abc import Sequence
from fnmatch import fnmatchcase

import torch
from torch import Tensor

from sortweave._checks import suggestion
from sortweave._errors import UserValueError
from sortweave.nn import scheme_parameters
from sortweave.training._muon import Muon
from sortweave.training._recipe import TrainingTable

# The one-cycle defaults of fastai 1.0.58, which the OWA paper used.
_RISING_FRACTION = 0.3
_START_RATE, _END_RATE = 1 / 25, 1 / 25e4
_OUTER_MOMENTUM, _PEAK_MOMENTUM = 0.95, 0.85


def regularized(model: torch.nn.Module, table: TrainingTable) -> list[torch.nn.Parameter]:
    """The parameters that `l2` and `weight_decay` act on. Schemes are never among them."""
    if not (table.l2 or table.weight_decay):
        return []
    schemes = set(scheme_parameters(model))
    named = {name: p for name, p in model.named_parameters() if p not in schemes}
    for pattern in table.regularize:
        if not any(fnmatchcase(name, pattern) for name in named):
            raise UserValueError(
                "Each pattern in training.regularize must match a parameter other than a scheme, "
                f"such as {', '.join(list(named)[:6])}; found {pattern!r}."
                + suggestion(pattern, named)
            )
    return [p for name, p in named.items() if any(fnmatchcase(name, r) for r in table.regularize)]


def build_optimizer(
    model: torch.nn.Module, table: TrainingTable, hidden: Sequence[Tensor] = ()
) -> torch.optim.Optimizer:
    """Muon trains the weights in `hidden`."""
    decayed = set(regularized(model, table))
    by_muon = set(hidden)
    parameters = [p for p in model.parameters() if p not in by_muon]
    if not any(p.requires_grad for p in model.parameters()):
        raise UserValueError(
            "The model must have parameters to train; found none that are unfrozen."
        )
    groups = [
        {"params": [p for p in parameters if p in decayed], "weight_decay": table.weight_decay},
        {"params": [p for p in parameters if p not in decayed], "weight_decay": 0.0},
    ]
    if hidden:
        return Muon(
            [*groups, {"params": hidden, "weight_decay": table.weight_decay, "hidden": True}]
        )
    if table.optimizer == "sgd":
        return torch.optim.SGD(groups)
    fused = all(p.is_floating_point() and p.device.type in ("cpu", "cuda") for p in parameters)
    return torch.optim.AdamW(groups, fused=fused)


def _cosine(start: float, end: float, progress: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2


def rate_and_momentum(table: TrainingTable, step: int, steps_per_epoch: int) -> tuple[float, float]:
    """The learning rate and the momentum (Adam's beta1) for a step counted from 0."""
    factor, momentum = 1.0, table.momentum
    if table.schedule == "one_cycle":
        total = table.total_epochs * steps_per_epoch
        rising = int(_RISING_FRACTION * total)
        if step < rising:
            factor = _cosine(_START_RATE, 1, step / rising)
            momentum = _cosine(_OUTER_MOMENTUM, _PEAK_MOMENTUM, step / rising)
        else:
            progress = (step - rising) / (total - rising)
            factor = _cosine(1, _END_RATE, progress)
            momentum = _cosine(_PEAK_MOMENTUM, _OUTER_MOMENTUM, progress)
    elif momentum is None:
        momentum = 0.9 if table.optimizer == "adam" else 0.0
    finished = step // steps_per_epoch
    factor *= table.milestone_factor ** sum(finished >= epoch for epoch in table.milestones)
    if finished >= table.epochs:
        factor *= table.frozen_factor
    return table.learning_rate * factor, momentum


def set_rates(
    optimizer: torch.optim.Optimizer, table: TrainingTable, step: int, steps_per_epoch: int
) -> None:
    rate, momentum = rate_and_momentum(table, step, steps_per_epoch)
    for group in optimizer.param_groups:
        group["lr"] = rate
        if table.optimizer == "adam":
            group["betas"] = (momentum, table.beta2)
        else:
            group["momentum"] = momentum


def clear_subnormals(optimizer: torch.optim.Optimizer) -> None:
    """A dead unit's momentum decays until rounding holds it just above 0.

    There it is too small to move a weight, but a CPU is several times slower to update it.
    """
    smallest = torch.finfo(torch.float32).tiny
    for state in optimizer.state.values():
        for value in state.values():
            if isinstance(value, Tensor) and value.is_cpu and value.dtype == torch.float32:
                value.masked_fill_(value.abs() < smallest, 0)
