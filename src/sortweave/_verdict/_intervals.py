"""95% intervals, which count the units that are independent: samples, clusters or stretches."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy import fft, stats

from sortweave._arrays import Array
from sortweave._wording import counted

_Z = stats.norm.ppf(0.975)
# With fewer stretches that share no reading, the interval held the truth too seldom in simulation.
_FEWEST_STRETCHES = 4


class Clusters(NamedTuple):
    """Samples that are too much alike to count as independent share a number."""

    numbers: Array
    noun: str
    natural: bool = True  # else they are pieces of something longer

    @property
    def total(self) -> int:
        return len(np.unique(self.numbers))


class Units(Protocol):
    """A way of counting the evidence behind a weighted mean. As text, it is that count."""

    def margin(self, values: Array, weights: Array) -> float:
        """Half the interval of the mean, or NaN if the units are too few for one."""


@dataclass(frozen=True)
class SampleUnits:
    """Each sample alone, or else each cluster of them, such as a subject."""

    size: int
    noun: str
    clusters: Clusters | None = None

    def __str__(self) -> str:
        if not self.clusters:
            return counted(self.size, f"test {self.noun}")
        units = counted(self.clusters.total, f"test {self.clusters.noun}")
        return units if self.clusters.natural else f"{units} of consecutive {self.noun}s"

    def margin(self, values: Array, weights: Array) -> float:
        """A heavy unit pulls the mean towards itself, which hides its own deviation, and leaves
        fewer degrees of freedom. Both are allowed for, after Bell and McCaffrey (2002)."""
        shares = self._totals(weights) / weights.sum()
        if len(shares) < 2:
            return np.nan
        residuals = self._totals(_residuals(values, weights))
        concentration = shares @ shares
        visible = 1 - 2 * shares + concentration  # the part of a unit's variance in its residual
        parts, pulls = shares**2 / visible, concentration / 2 - shares
        spread = parts**2 @ (1 + 4 * pulls) + 2 * parts.sum() * (parts @ pulls**2)
        freedom = concentration**2 / (spread + 2 * (parts @ pulls) ** 2)
        # That count assumes the worst, that a unit's samples all err alike. In simulation it held
        # the truth up to 99% of the time, so it goes only half of the way, by ratio.
        freedom = np.sqrt(freedom * (len(shares) - 1))
        return float(stats.t.ppf(0.975, freedom) * np.sqrt((residuals**2 / visible).sum()))

    def accuracy_interval(self, right: Array, weights: Array) -> tuple[float, float]:
        """Wilson's interval, for as many independent samples as would be equally uncertain (after
        Korn and Graubard, 1998). Where the clusters cannot show that, each counts once."""
        mean, size = np.average(right, weights=weights), _effective_count(weights)
        if clusters := self.clusters:
            fewest = min(_effective_count(self._totals(weights)), size)
            if clusters.total < 2 or right.min() == right.max():
                size = fewest if clusters.natural else size
            else:  # a few clusters that happen to agree prove little
                most = size * (_Z / stats.t.ppf(0.975, clusters.total - 1)) ** 2
                shown = mean * (1 - mean) * (_Z / max(self.margin(right, weights), 1e-9)) ** 2
                size = max(min(shown, most), fewest)
        center = (mean + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
        half = _Z * np.sqrt(mean * (1 - mean) / size + _Z**2 / (4 * size**2)) / (1 + _Z**2 / size)
        return max(0.0, float(center - half)), min(1.0, float(center + half))

    def _totals(self, values: Array) -> Array:
        if not self.clusters:
            return values
        return np.bincount(np.unique(self.clusters.numbers, return_inverse=True)[1], values)


@dataclass(frozen=True)
class SerialUnits:
    """Times that follow one another, of which `overlap` in a row share a reading."""

    description: str
    overlap: float = 1

    def __str__(self) -> str:
        return self.description

    def margin(self, values: Array, weights: Array) -> float:
        """The series' slowest cosine waves tell how much its mean varies (Lazarus, Lewis, Stock and
        Watson, 2018). Fewer of them are used, the longer the values stay alike."""
        size, stretches = len(values), len(values) / max(self.overlap, 1)
        if stretches < _FEWEST_STRETCHES:
            return np.nan
        residuals = _residuals(values, weights)
        alike = np.clip(residuals[1:] @ residuals[:-1] / max(residuals @ residuals, 1e-300), 0, 1)
        independent = min(stretches, size * (1 - alike) / (1 + alike))
        waves = int(np.clip(min(0.4 * size ** (2 / 3), independent / 2), 2, size - 1))
        variance = np.mean(fft.dct(residuals, norm="ortho")[1 : waves + 1] ** 2)
        return float(stats.t.ppf(0.975, waves) * np.sqrt(variance * size))


def _residuals(values: Array, weights: Array) -> Array:
    """What each value adds to the error of the weighted mean."""
    return weights * (values - np.average(values, weights=weights)) / weights.sum()


def _effective_count(weights: Array) -> float:
    """The number of equal weights that would give as sure a mean."""
    return float(weights.sum() ** 2 / (weights @ weights))
