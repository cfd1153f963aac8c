"""Projections of each edge's vector in a scheme."""

import torch
from torch import Tensor

from sortweave._ops import at_least_float32

CONSTRAINTS = (None, "positive", "normalized", "simplex")


def project(scheme: Tensor, constraint: str | None) -> Tensor:
    projected = scheme.detach().to(at_least_float32(scheme.dtype))
    if constraint in ("positive", "simplex"):
        projected = projected.clamp_min(0)
    if constraint in ("normalized", "simplex"):
        norms = projected.abs().sum(1, keepdim=True)
        projected = torch.where(norms == 0, 1 / scheme.shape[1], projected / norms)
    return projected.to(scheme.dtype)


def violates(scheme: Tensor, constraint: str | None) -> bool:
    """Whether a projection would move the scheme by more than rounding does."""
    rounding = 4 * max(torch.finfo(scheme.dtype).eps, torch.finfo(torch.float32).eps)
    return bool(((project(scheme, constraint) - scheme.detach()).abs() > rounding).any())
