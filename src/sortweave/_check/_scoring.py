"""Measuring how well scores put the faulty readings first."""

import numpy as np

from sortweave._arrays import Array
from sortweave._tasks import Metric
from sortweave._verdict import Clusters, Figures, SampleUnits, Scoring

AVERAGE_PRECISION = Metric("average_precision", "average precision")
SOUND, NO_READING = -1, -2
_FALSE_ALARMS = 0.01


class FaultScoring(Scoring):
    """`labels` have each reading's fault by its number, or SOUND, or NO_READING."""

    metric = AVERAGE_PRECISION

    def __init__(self, labels: Array) -> None:
        self.labels, self._faulty, self._sound = labels, labels >= 0, labels == SOUND
        self.weights = np.ones(int(self._faulty.sum()))
        faults = Clusters(labels[self._faulty], "fault")
        self.units = SampleUnits(len(self.weights), "reading", faults)

    def terms(self, predicted: Array) -> Array:
        """For each faulty reading, the share of faulty ones among all that score as high."""
        own = predicted[self._faulty]
        faulty, sound = (
            len(others) - np.sort(others).searchsorted(own)
            for others in (own, predicted[self._sound])
        )
        return faulty / (faulty + sound)

    def figures(self, predicted: Array) -> Figures:
        threshold = np.quantile(predicted[self._sound], 1 - _FALSE_ALARMS)
        return {
            self.metric.name: self.terms(predicted).mean(),
            "recall": (predicted[self._faulty] > threshold).mean(),
        }

    def cells(self, figures: Figures) -> dict[str, str]:
        return {
            "Average precision": f"{figures[self.metric.name]:.3f}",
            "Found %": f"{100 * figures['recall']:.1f}",
        }

    def definitions(self) -> list[str]:
        return [
            "Average precision is 1 if all faulty readings score above all sound ones, and "
            f"{self._faulty.sum() / (self._faulty | self._sound).sum():.2f} by chance. Found is "
            f"the share of faulty readings that score above all but {_FALSE_ALARMS:.0%} of others."
        ]
