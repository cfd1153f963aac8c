"""The one scale on which every test scores a reading, and QARTOD's flags that follow from it."""

from dataclasses import dataclass
from enum import IntEnum, auto
from typing import Self

import numpy as np

from sortweave._arrays import Array

PASS, NOT_EVALUATED, SUSPECT, FAIL, MISSING = 1, 2, 3, 4, 9
FLAG_NAMES = {
    PASS: "pass",
    NOT_EVALUATED: "not evaluated",
    SUSPECT: "suspect",
    FAIL: "fail",
    MISSING: "missing",
}
# A reading that just passes a test's threshold gets one of these. Only little doubt earns the
# second, so a merely rare reading stays below it, however rare.
SUSPECT_SCORE, FAIL_SCORE = 3.0, 10.0
_SQUEEZED_FROM, _BELOW_FAIL, _BELOW_SUSPECT = 7.0, 9.99, 2.0


class Cause(IntEnum):
    """The test that scored a reading highest. The numbers are part of a stored format."""

    NONE = 0
    SILENT = auto()
    LIMITS = auto()
    EXTREME = auto()
    EXCURSION = auto()
    SPIKE = auto()
    FLAT = auto()
    FROZEN = auto()
    RESET = auto()
    DRY = auto()
    STILL = auto()
    OFFSET = auto()
    NEIGHBORS = auto()
    STANDSTILL = auto()
    WET = auto()
    LATE = auto()
    EARLY = auto()
    LEAP = auto()


def graded(sizes: Array, suspect: float, fail: float = np.inf) -> Array:
    """Scores for sizes that are suspect above one threshold, and fail above another."""
    scores = np.zeros(len(sizes))
    for threshold, least in ((suspect, SUSPECT_SCORE), (fail, FAIL_SCORE)):
        above = sizes > threshold
        found = least + 2 * np.log2(sizes[above] / threshold)
        scores[above] = found if least == FAIL_SCORE else short_of_failing(found)
    return scores


def short_of_failing(scores: Array) -> Array:
    """The same order, with the highest scores squeezed below those that fail."""
    excess, room = (scores - _SQUEEZED_FROM).clip(0), _BELOW_FAIL - _SQUEEZED_FROM
    return scores - excess + room * excess / (room + excess)


def short_of_suspect(scores: Array) -> Array:
    """The same order, below the scores that are suspect by default."""
    return _BELOW_SUSPECT * np.tanh(scores / _BELOW_SUSPECT)


@dataclass(frozen=True)
class Grades:
    """What the tests have found so far. Each array is (steps, columns)."""

    scores: Array  # NaN where there is no reading
    causes: Array
    checked: Array  # whether a test could have found a fault there

    @classmethod
    def of(cls, readings: Array) -> Self:
        """Before any test. The tests go column by column, so that is how the cells lie."""
        scores = np.zeros(readings.shape, np.float32, "F")
        scores[np.isnan(readings)] = np.nan
        return cls(scores, np.zeros_like(scores, np.uint8), np.zeros_like(scores, bool))

    def add(self, column: int, steps: Array, scores: Array | float, cause: Cause) -> None:
        """The highest score stands. A reading that has failed keeps the cause that failed it."""
        scores, earlier = np.broadcast_to(scores, steps.shape), self.scores[steps, column]
        higher = scores > earlier
        self.scores[steps[higher], column] = scores[higher]
        self.causes[steps[higher & (earlier < FAIL_SCORE)], column] = cause

    @property
    def failed(self) -> Array:
        return self.scores >= FAIL_SCORE

    def flags(self, false_alarms: float) -> Array:
        flags = np.where(self.checked, np.uint8(PASS), np.uint8(NOT_EVALUATED))
        flags[self.scores >= -np.log10(false_alarms)] = SUSPECT
        flags[self.failed] = FAIL
        flags[np.isnan(self.scores)] = MISSING
        return flags
