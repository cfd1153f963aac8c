"""Whether a series that counts its rows from 0 begins where the fitted one did.

People share models, so a model keeps no readings. It keeps one bit of each of the first few, which
tells nothing of their size.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor

_ROWS, _FEWEST_ROWS = 32, 4
_LEVELS = 200  # in a standard deviation. A reading's bit says whether its level is odd
_UNKNOWN = -1
_AGREEMENT = 0.9  # since rounding moves a few readings to the next level


class Opening(NamedTuple):
    bits: Tensor  # (rows, channels, sensors)
    tick: int  # of the first row

    @classmethod
    def of(cls, scaled: Tensor, tick: int) -> Self:
        return cls(_bits(scaled[:_ROWS]), tick)

    @classmethod
    def unpack(cls, tensors: dict[str, Tensor], tick: int) -> Self:
        """Versions 1 and 2 hold the scaled rows themselves."""
        if "opening" in tensors:
            return cls.of(tensors["opening"], tick)
        return cls(tensors["opening_bits"], tick)

    def is_in(self, scaled: Tensor, first_tick: int) -> bool:
        start = self.tick - first_tick
        found = _bits(scaled[start : start + len(self.bits)])
        if start < 0 or len(found) < min(_FEWEST_ROWS, len(self.bits)):
            return False
        expected = self.bits[: len(found)]
        known = (found != _UNKNOWN) & (expected != _UNKNOWN)
        return bool((found == expected)[known].float().mean() >= _AGREEMENT)


def _bits(scaled: Tensor) -> Tensor:
    return ((scaled * _LEVELS).round() % 2).nan_to_num(_UNKNOWN).to(torch.int8)
