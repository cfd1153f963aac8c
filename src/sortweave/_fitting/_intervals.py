"""95% intervals that count subjects, trials or blocks, where samples are not independent."""

import numpy as np
from scipy import stats

from sortweave._fitting._folds import Units
from sortweave.graphs import Array

_Z = stats.norm.ppf(0.975)


def margin_of(values: Array, weights: Array, units: Units | None) -> float:
    """Half the interval of a weighted mean, from how the units' sums vary about it."""
    residuals = weights * (values - np.average(values, weights=weights)) / weights.sum()
    if units:
        residuals = np.bincount(np.unique(units.numbers, return_inverse=True)[1], residuals)
    if (count := len(residuals)) < 2:
        return np.inf
    variance = (residuals**2).sum() * count / (count - 1)
    return float(stats.t.ppf(0.975, count - 1) * np.sqrt(variance))


def accuracy_interval(right: Array, weights: Array, units: Units | None) -> tuple[float, float]:
    """Wilson's, for as many independent samples as would be equally uncertain (after Korn and
    Graubard, 1998). Where the units cannot show that, each whole one counts once."""
    mean, size = np.average(right, weights=weights), weights.sum() ** 2 / (weights**2).sum()
    if units and (units.total < 2 or right.min() == right.max()):
        size = units.total if units.natural else size
    elif units:  # a few units that happen to agree prove little
        most = size * (_Z / stats.t.ppf(0.975, units.total - 1)) ** 2
        shown = mean * (1 - mean) * (_Z / max(margin_of(right, weights, units), 1e-9)) ** 2
        size = max(min(shown, most), min(units.total, size))
    center = (mean + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
    half = _Z * np.sqrt(mean * (1 - mean) / size + _Z**2 / (4 * size**2)) / (1 + _Z**2 / size)
    return max(0.0, float(center - half)), min(1.0, float(center + half))
