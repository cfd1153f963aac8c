"""A jump does not fail if several peers jump too: a little earlier or later, or at once as in a
gust. Where all jump to one value, or to wild ones, that is a logger's doing."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from sortweave._arrays import Array
from sortweave._check._grades import FAIL_SCORE
from sortweave._check._habits import Habits

JUMP_SCORE = FAIL_SCORE / 2  # from which on a spike or an excursion bears witness
WITNESSES, _WITNESS_SHARE = 2, 0.1  # of its peers
_WILD = 10  # widths beyond the common readings


class Jumps(NamedTuple):
    """Those of a group of peers, in the order of time."""

    times: Array
    peers: Array
    values: Array  # NaN for a wild one
    group_size: int

    @classmethod
    def of(cls, by_peer: Iterable[tuple[Array, Array, Habits]]) -> Self:
        """Each peer comes with the times and the readings of its jumps."""
        found = []
        for peer, (times, values, habits) in enumerate(by_peer):
            credible = np.fmax(habits.low - values, values - habits.high) < _WILD * habits.width
            found.append((times, np.full(len(times), peer), np.where(credible, values, np.nan)))
        times, peers, values = map(np.concatenate, zip(*found, strict=True))
        order = times.argsort()
        return cls(times[order], peers[order], values[order], len(found))

    def are_shared(self, times: Array, reach: float) -> Array:
        witnesses = np.array([self._witnesses(time, int(reach)) for time in times])
        return witnesses >= max(WITNESSES, _WITNESS_SHARE * self.group_size)

    def _witnesses(self, time: int, reach: int) -> int:
        near = slice(*self.times.searchsorted([time - reach, time + reach + 1]))
        at_once, peers = self.times[near] == time, self.peers[near]
        values = np.unique(self.values[near][at_once])
        return len(np.setdiff1d(peers, peers[at_once])) + max(np.isfinite(values).sum() - 1, 0)
