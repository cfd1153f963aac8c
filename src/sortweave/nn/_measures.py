"""Yager's two measures of an ordered weighted average."""

import torch
from torch import Tensor

from sortweave._errors import UserTypeError, UserValueError
from sortweave._ops.owa import normalize_operators


def orness(operators: Tensor) -> Tensor:
    """How near each operator is to the maximum: 1 for it, 0.5 for the mean, 0 for the minimum.

        orness = sum over ranks r = 1..C of (C - r) * w[r] / (C - 1),  or 0.5 when C = 1

    Shapes:
        (..., C) to (...). Raw weights are normalised first, as a layer does.
    """
    weights = _normalized(operators)
    if weights.shape[-1] == 1:
        return weights[..., 0] / 2
    heights = torch.linspace(1, 0, weights.shape[-1], dtype=weights.dtype, device=weights.device)
    return (weights * heights).sum(-1)


def dispersion(operators: Tensor) -> Tensor:
    """How evenly each operator spreads its weight: from 0 for one rank, to log C for the mean.

        dispersion = -sum over r of w[r] * log(w[r]),  where 0 log 0 = 0

    Shapes:
        (..., C) to (...). Raw weights are normalised first, as a layer does.
    """
    weights = _normalized(operators)
    return 0 - (weights * torch.where(weights > 0, weights, 1).log()).sum(-1)


def _normalized(operators: Tensor) -> Tensor:
    if not isinstance(operators, Tensor):
        raise UserTypeError(
            "operators must be a tensor, such as layer.operators(); "
            f"found {type(operators).__name__}."
        )
    if not operators.ndim or not operators.shape[-1]:
        raise UserValueError(
            f"operators must have shape (..., ranks); found {tuple(operators.shape)}."
        )
    return normalize_operators(operators)
