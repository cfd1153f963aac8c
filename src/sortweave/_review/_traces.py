"""What the page is given to show."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sortweave._arrays import Array

# QARTOD's flags from the least grave up: missing, not evaluated, pass, suspect and fail.
BY_GRAVITY = (9, 2, 1, 3, 4)
_GRAVITY = np.zeros(max(BY_GRAVITY) + 1, np.uint8)
_GRAVITY[list(BY_GRAVITY)] = range(len(BY_GRAVITY))


class Trace(NamedTuple):
    """One column. Each array has a value for every step."""

    sensor: str
    channel: str
    kind: str  # of quantity
    readings: Array
    rises: Array | None  # of a counter, whose estimates are of these
    estimates: Array
    flags: Array
    neighbors: Sequence[int]  # among the traces
    has_sources: bool  # otherwise its neighbours are only others of its kind


class ShownFault(NamedTuple):
    id: int
    sensor: str  # this and the channel as a file of marks has them
    channel: str
    kind: str
    flag: int
    reason: str
    marked: bool  # a mark decided it
    ongoing: bool
    trace: int  # that shows it best
    first: int  # step
    last: int
    stretches: list[list[int]]  # the first and the last step of each that a verdict applies to
    until: str = ""  # the time at which its mark ends, if that may lie beyond the last row


def gravity(flags: Array) -> Array:
    """Each flag's place in `BY_GRAVITY`."""
    return _GRAVITY.take(flags)
