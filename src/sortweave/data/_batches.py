"""One split's samples: in memory, or read from a torch data set as they are needed."""

import math
import zlib
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from sortweave._arrays import Array
from sortweave._errors import UserTypeError, UserValueError
from sortweave._placement import moved
from sortweave._seeding import seeded
from sortweave.graphs import check_finite

_MOST_EXCERPT_VALUES = 2**26
_BLOCK_VALUES = 2**18


class Split(NamedTuple):
    x: Tensor  # float32, (samples, channels, *spatial)
    y: Tensor  # int64 positions in the data set's labels, or float32 targets

    @property
    def size(self) -> int:
        return len(self.y)

    @property
    def nbytes(self) -> int:
        """The memory that the samples hold."""
        return self.x.nbytes + self.y.nbytes

    def rows(self, indices: Array | slice) -> "Split":
        return type(self)(self.x[indices], self.y[indices])

    def batch(self, indices: Tensor) -> "Split":
        indices = moved(indices, self.x.device)
        return Split(self.x.index_select(0, indices), self.y.index_select(0, indices))

    def first(self, count: int) -> Tensor:
        return self.x[:count]

    def excerpt(self) -> Tensor:
        """The inputs that a graph or a scaling is learned from."""
        return self.x

    def content(self) -> Tensor:
        """What stands for the inputs in a run's identity."""
        return self.x

    def to(self, device: torch.device) -> "Split":
        return type(self)(self.x.to(device), self.y.to(device))

    def compact(self) -> "Split":
        """The same samples as bytes, if each value is exactly some byte over 255, as in images."""
        if self.x.dtype != torch.float32:
            return self
        values = self.x.reshape(-1)
        pixels = torch.empty_like(values, dtype=torch.uint8)
        for given, kept in zip(
            values.split(_BLOCK_VALUES), pixels.split(_BLOCK_VALUES), strict=True
        ):
            kept.copy_((given * 255).round_())
            if not torch.equal(_from_bytes(kept), given):
                return self
        return ByteSplit(pixels.view(self.x.shape), self.y)


class ByteSplit(Split):
    """Images in a quarter of the memory. It gives out the float32 values that it was made from."""

    def batch(self, indices: Tensor) -> Split:
        pixels, y = super().batch(indices)
        return Split(_from_bytes(pixels), y)

    def first(self, count: int) -> Tensor:
        return _from_bytes(self.x[:count])

    def excerpt(self) -> Tensor:
        return _from_bytes(self.x)

    def content(self) -> Tensor:
        return _from_bytes(self.x)


def _from_bytes(pixels: Tensor) -> Tensor:
    # Given a plain number, CUDA would multiply by its reciprocal, which rounds differently.
    return pixels / torch.full((), 255, dtype=torch.float32, device=pixels.device)


class Batches(Protocol):
    """All that a trainer needs of a split."""

    @property
    def size(self) -> int: ...

    def batch(self, indices: Tensor) -> Split: ...


@dataclass(frozen=True, eq=False)
class LazyInputs:
    source: Any
    indices: Array
    checksums: Array
    sample_shape: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.indices), *self.sample_shape

    def __getitem__(self, rows: Array | slice) -> "LazyInputs":
        return replace(self, indices=self.indices[rows], checksums=self.checksums[rows])

    def read(self, seed: int) -> tuple[Tensor, list[Any]]:
        with seeded(seed):  # the data set may augment its samples at random
            inputs, targets = zip(*(_pair(self.source, i) for i in self.indices), strict=True)
        return torch.from_numpy(np.stack(inputs)), list(targets)


class LazySplit(Split):
    """A split of which only the targets are held in memory."""

    x: Any

    @property
    def nbytes(self) -> int:
        return self.y.nbytes

    def batch(self, indices: Tensor) -> Split:
        x, targets = self.x[indices.numpy()].read(int(torch.randint(2**31, ())))
        y = self.y.index_select(0, indices)
        if y.is_floating_point():  # an augmentation may have moved the targets too
            y = torch.from_numpy(np.stack(targets)).float().view_as(y)
        return Split(x, y)

    def first(self, count: int) -> Tensor:
        return self.x[:count].read(0)[0]

    def excerpt(self) -> Tensor:
        return self.x[:: math.ceil(math.prod(self.x.shape) / _MOST_EXCERPT_VALUES)].read(0)[0]

    def content(self) -> Tensor:
        return torch.from_numpy(self.x.checksums)

    def to(self, device: torch.device) -> Split:
        return self  # each batch is read on the CPU

    def compact(self) -> Split:
        return self


def survey(name: str, source: Any) -> tuple[LazyInputs, Array]:
    """Check each sample of a torch data set in one pass, and keep its target and its checksum."""
    if isinstance(source, torch.utils.data.IterableDataset) or not all(
        hasattr(source, method) for method in ("__len__", "__getitem__")
    ):
        raise UserTypeError(
            f"{name} must be a data set with __len__ and __getitem__, so that it can be shuffled; "
            f"found a {type(source).__name__}. For a DataLoader, pass its .dataset."
        )
    if not len(source):
        raise UserValueError(f"{name} must have samples; found none.")
    checksums, targets, first = [], [], None
    with seeded(0):
        for index in range(len(source)):
            x, y = _pair(source, index)
            first = first or (x.shape, y.shape)
            if (x.shape, y.shape) != first:
                raise UserValueError(
                    f"Each input and target of {name} must have the first one's shapes, {first}; "
                    f"found {(x.shape, y.shape)} at index {index}. Pad or crop them."
                )
            check_finite(f"Sample {index} of {name}", x)
            checksums.append(zlib.crc32(x.tobytes()))
            targets.append(y.copy())  # a view would keep the sample's memory
    inputs = LazyInputs(source, np.arange(len(source)), np.array(checksums), x.shape)
    return inputs, np.stack(targets)


def _pair(source: Any, index: int) -> tuple[Array, Array]:
    sample = source[int(index)]
    if not isinstance(sample, tuple | list) or len(sample) != 2:
        raise UserTypeError(
            f"Each sample must be a pair of an input and a target; found a {type(sample).__name__} "
            f"at index {index}. Make __getitem__ return (x, y)."
        )
    x, y = (each.numpy(force=True) if isinstance(each, Tensor) else each for each in sample)
    return np.atleast_1d(np.asarray(x, np.float32)), np.asarray(y)
