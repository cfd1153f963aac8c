"""Floods and storms, which reach each sensor at its own time and with its own strength.

An estimate is poor then, so an error that is small beside the event says nothing against a sensor.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy import ndimage

from sortweave._arrays import Array
from sortweave._check._column import is_gauge
from sortweave._check._habits import Habits
from sortweave._check._runs import TRAVEL_ROWS, swings
from sortweave._quantities import Quantity
from sortweave._series import median

_EVENT = 4  # in usual swings
_FAINTER = 3  # so many times as faint may the event be at a sensor that has a part in it
_RECESSION_ROWS = 2 * TRAVEL_ROWS
_CATCH = 4  # times as much as the others may a gauge catch in a storm


class Events(NamedTuple):
    swings: Array  # (steps, columns), each over its column's usual one
    habits: Sequence[Habits]
    peers: Sequence[Array]  # for each column, those that move most like it

    @classmethod
    def of(
        cls, signals: Iterable[Array], steps: int, habits: Sequence[Habits], peers: Sequence[Array]
    ) -> Self:
        found = np.empty((steps, len(habits)), np.float32, "F")
        for place, signal in enumerate(signals):
            found[:, place] = swings(signal) / habits[place].swing
        return cls(found, habits, peers)

    def explain(self, place: int, errors: Array, quantity: Quantity) -> Array:
        """For each step, whether a column's error is no larger than an event that it shares."""
        if is_gauge(quantity):  # each shower is an event, and may miss a gauge
            caught = self._of_peers(place, errors >= 0, fewest=1)
            return errors < np.fmax(_CATCH * caught, self.habits[place].drizzle)
        own = self.swings[:, place]
        stirred = own > _EVENT / 2
        shared = self._of_peers(place, _with_recession(stirred), fewest=2)
        during = _with_recession(stirred & (shared > _EVENT) & (_FAINTER * own > shared))
        return during & (np.abs(errors) < shared * self.habits[place].swing)

    def _of_peers(self, place: int, needed: Array, fewest: int) -> Array:
        """Their median swing, at the steps that need it."""
        found, steps = np.zeros(len(needed)), np.flatnonzero(needed)
        if len(peers := self.peers[place]) >= fewest:
            found[steps] = median(torch.from_numpy(self.swings[np.ix_(steps, peers)]), 1).numpy()
        return found


def _with_recession(mask: Array) -> Array:
    return ndimage.maximum_filter1d(mask, _RECESSION_ROWS + 1, origin=_RECESSION_ROWS // 2)
