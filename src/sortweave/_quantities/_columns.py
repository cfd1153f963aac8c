"""The quantities of all the columns of a series, applied to arrays of (..., channels, sensors)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from sortweave._arrays import Array
from sortweave._quantities._declared import KINDS
from sortweave._quantities._quantity import Level, Quantity
from sortweave._quantities._schedule import Schedule


@dataclass(frozen=True, eq=False)
class Quantities:
    """Each method does what `Quantity`'s does, for the first channels or for all of them.

    A channel has as many signals as its widest column needs. The others leave the rest empty.
    """

    distinct: list[Quantity]
    codes: Array  # (channels, sensors): which of them each column has

    @classmethod
    def of(cls, by_column: Sequence[Quantity], places: Array) -> Self:
        """`places` has the column of each channel and sensor, or -1."""
        numbers = {each: code for code, each in enumerate(dict.fromkeys([Level(), *by_column]))}
        return cls(list(numbers), np.array([*map(numbers.get, by_column), 0])[places])

    @classmethod
    def levels(cls, shape: tuple[int, ...]) -> Self:
        return cls([Level()], np.zeros(shape, int))

    def pack(self) -> dict[str, Any]:
        return {"distinct": list(map(pack_quantity, self.distinct)), "codes": self.codes.tolist()}

    @classmethod
    def unpack(cls, content: dict[str, Any]) -> Self:
        return cls(list(map(unpack_quantity, content["distinct"])), np.array(content["codes"]))

    def __getitem__(self, cell: tuple[int, int]) -> Quantity:
        return self.distinct[self.codes[cell]]

    def where(self, test: Callable[[Quantity], Any]) -> Array:
        """What a function gives for each of (channels, sensors)."""
        return np.array(list(map(test, self.distinct)))[self.codes]

    def groups(self, channels: int | None = None) -> Iterator[tuple[Quantity, int, Array]]:
        """Each quantity of each channel, with the channel and the sensors that have it."""
        for channel, codes in enumerate(self.codes[:channels]):
            for code in np.unique(codes):
                yield self.distinct[code], channel, np.flatnonzero(codes == code)

    @cached_property
    def channel_of_signal(self) -> Array:
        widths = self.where(lambda each: each.width).max(1)
        return np.arange(len(widths)).repeat(widths)

    def signals_in(self, channels: int) -> int:
        """How many signals the first channels have."""
        return int(self.channel_of_signal.searchsorted(channels))

    def first_signals(self, values: Array) -> Array:
        """From (..., signals, sensors), each channel's first."""
        return values[..., self._starts(values), :]

    def any_signal(self, mask: Array) -> Array:
        """From (..., signals, sensors), whether it holds for any of each channel's."""
        return np.logical_or.reduceat(mask, self._starts(mask), -2)

    def _starts(self, values: Array) -> Array:
        return np.unique(self.channel_of_signal[: values.shape[-2]], return_index=True)[1]

    def of_signals(self, test: Callable[[Quantity], Any]) -> Array:
        """As `where`, for each of (signals, sensors)."""
        return self.where(test)[self.channel_of_signal]

    def encode(self, readings: Array, times: Array | None) -> Array:
        if all(type(each).encode is Quantity.encode for each in self.distinct):
            return readings  # spares a copy
        size, channels, sensors = readings.shape
        signals = np.full((size, self.signals_in(channels), sensors), np.nan)
        for quantity, channel, own in self.groups(channels):
            encoded = quantity.encode(readings[:, channel, own], times)
            signals[:, self._signals_of(quantity, channel), own] = encoded
        return signals

    def decode(self, signals: Array, levels: Array) -> Array:
        shape = np.empty((0, *self.codes.shape))
        return self._decoded(signals, shape, lambda quantity, x, _: quantity.decode(x, levels))

    def filled(self, signals: Array, levels: Array, readings: Array, times: Array | None) -> Array:
        return self._decoded(
            signals, readings, lambda quantity, x, own: quantity.filled(x, levels, own, times)
        )

    def continued(
        self, signals: Array, levels: Array, readings: Array, times: Array | None, origins: Array
    ) -> Array:
        return self._decoded(
            signals,
            readings,
            lambda quantity, x, own: quantity.continued(x, levels, own, times, origins),
        )

    def _decoded(
        self, signals: Array, readings: Array, decode: Callable[[Quantity, Array, Array], Array]
    ) -> Array:
        found = np.empty((*signals.shape[:-2], *readings.shape[1:]))
        for quantity, channel, own in self.groups(readings.shape[1]):
            estimates = signals[..., self._signals_of(quantity, channel), own]
            found[..., channel, own] = decode(quantity, estimates, readings[:, channel, own])
        return found

    def _signals_of(self, quantity: Quantity, channel: int) -> slice:
        first = self.signals_in(channel)
        return slice(first, first + quantity.width)

    def difference(self, a: Array, b: Array) -> Array:
        return self._by_column("difference", a, b)

    def between(self, low: Array, values: Array, high: Array) -> Array:
        return self._by_column("between", low, values, high)

    def within_limits(self, values: Array) -> Array:
        return self._by_column("within_limits", values)

    def _by_column(self, method: str, *arrays: Array) -> Array:
        found = getattr(Level(), method)(*arrays)
        for quantity, channel, own in self.groups(found.shape[-2]):
            if quantity != Level():
                found = found.copy() if found is arrays[0] else found
                parts = (each[..., channel, own] for each in arrays)
                found[..., channel, own] = getattr(quantity, method)(*parts)
        return found


def pack_quantity(quantity: Quantity) -> dict[str, Any]:
    return {"kind": quantity.kind, **asdict(quantity)}


def unpack_quantity(content: dict[str, Any]) -> Quantity:
    """JSON has turned the tuples into lists."""
    fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in content.items()}
    if fields.get("schedule"):
        fields["schedule"] = Schedule(*fields["schedule"])
    return KINDS[fields.pop("kind")](**fields)
