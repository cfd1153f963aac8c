"""Projections of each edge's vector in a scheme."""

import torch
from torch import Tensor

from sortweave._ops import at_least_float32, is_transformed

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
    return bool(_moved_rows(scheme, project(scheme, constraint)).any())


def _moved_rows(scheme: Tensor, projected: Tensor) -> Tensor:
    """The rows that a projection moves by more than rounding does."""
    rounding = 4 * max(torch.finfo(scheme.dtype).eps, torch.finfo(torch.float32).eps)
    return ((projected - scheme.detach()).abs() > rounding).any(1, keepdim=True)


def enforce(scheme: Tensor, constraint: str) -> Tensor:
    """The scheme on its constraint, in the middle of a forward pass.

    A parameter is projected in place, as `constrain_` does it. Rows that need no projection keep
    their bits, so an earlier forward pass that still waits for its backward pass loses nothing.
    """
    projected = project(scheme, constraint)
    projected = projected.where(_moved_rows(scheme, projected), scheme.detach())
    must_stay = is_transformed() or torch.compiler.is_exporting() or torch.jit.is_tracing()
    if must_stay or not isinstance(scheme, torch.nn.Parameter):
        return scheme + (projected - scheme.detach())
    scheme.data.copy_(projected)  # unseen by autograd, which would refuse that earlier pass
    return scheme
