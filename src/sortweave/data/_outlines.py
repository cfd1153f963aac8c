"""The sizes of the data sets that need a download."""

from typing import NamedTuple

import torch

from sortweave.data._batches import Split
from sortweave.data._dataset import Dataset


class Outline(NamedTuple):
    input_shape: tuple[int, ...]
    classes: int
    train: int
    test: int

    def noise(self) -> Dataset:
        """Random samples of these sizes, which take as long to train on as the real ones."""
        generator = torch.Generator().manual_seed(0)
        train, test = (
            Split(
                torch.rand(size, *self.input_shape, generator=generator),
                torch.arange(size) % self.classes,
            )
            for size in (self.train, self.test)
        )
        return Dataset(train=train, test=test, labels=tuple(range(self.classes)))


OUTLINES = {
    "mnist": Outline((1, 28, 28), 10, 60_000, 10_000),
    "fashion-mnist": Outline((1, 28, 28), 10, 60_000, 10_000),
    "cifar10": Outline((3, 32, 32), 10, 50_000, 10_000),
    "cifar100": Outline((3, 32, 32), 100, 50_000, 10_000),
}
