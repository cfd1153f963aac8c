"""Least squares, as the series models and their baselines use it."""

import torch
from torch import Tensor


def solve_ridge(gram: Tensor, products: Tensor, penalties: Tensor | float) -> Tensor:
    """The weights of ridge regressions, as (..., features, targets), from X'X and X'y.

    The penalties are one number, or one for each feature.
    """
    system = gram.to(torch.float64, copy=True)
    system.diagonal(0, -2, -1).add_(penalties)
    factor, failures = torch.linalg.cholesky_ex(system)
    if failures.any():  # sums in float32 can outweigh a small penalty
        return torch.linalg.solve(system, products.double()).to(products.dtype)
    return torch.cholesky_solve(products.double(), factor).to(products.dtype)


def paired(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Each with NaN wherever the other has no reading."""
    return x.where(y.isfinite(), torch.nan), y.where(x.isfinite(), torch.nan)


def fit_line(x: Tensor, y: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The slope and the intercept from x to y, by weighted least squares along the first axis.

    Both should be centred roughly, since float32 loses a small spread around a large mean.
    """
    weights = weights / weights.sum(0).clamp(1e-6)
    x_mean, y_mean = (weights * x).sum(0), (weights * y).sum(0)
    variance = (weights * (x - x_mean) ** 2).sum(0).clamp(1e-9)
    slope = (weights * (x - x_mean) * y).sum(0) / variance
    return slope, y_mean - slope * x_mean
