"""A graph's edges on one device, and the tables that the backends derive from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Indices = NDArray[np.int64]


class Padded(NamedTuple):
    """Targets of about the same degree. Padding names one source and one edge past the last."""

    targets: Indices  # (n,)
    sources: Indices  # (n, degree)
    edges: Indices  # (n, degree), rows of the scheme


class Neighborhoods(NamedTuple):
    """The same on a device."""

    targets: Tensor
    sources: Tensor
    edges: Tensor

    @property
    def degree(self) -> int:
        return self.sources.shape[1]

    def split(self, size: int) -> Iterator["Neighborhoods"]:
        return map(Neighborhoods, *(table.split(size) for table in self))


@dataclass(frozen=True, eq=False)
class Edges:
    """Checked edges, sorted by target and then by source."""

    sources: Tensor
    targets: Tensor
    num_sources: int
    num_targets: int

    @cached_property
    def starts(self) -> Tensor:
        """Each target's first edge, and then the number of edges."""
        targets = torch.arange(self.num_targets + 1, device=self.targets.device)
        return torch.searchsorted(self.targets, targets)

    @cached_property
    def largest_degree(self) -> int:
        return int(self.starts.diff().max())

    @cached_property
    def reversed(self) -> tuple["Edges", Tensor, Tensor]:
        """Every edge turned round, with the permutations into that order and back."""
        targets, order = self.sources.sort(stable=True)
        edges = Edges(self.targets[order], targets, self.num_targets, self.num_sources)
        return edges, order, order.argsort()

    @cached_property
    def by_degree(self) -> list[Neighborhoods]:
        array = torch.stack([self.sources, self.targets]).cpu().numpy()
        return [
            Neighborhoods(*(torch.from_numpy(table).to(self.sources.device) for table in group))
            for group in padded(array, self.num_sources, self.num_targets)
        ]


def padded(array: Indices, num_sources: int, num_targets: int) -> list[Padded]:
    """A group for each doubling of the degree: few groups, which at most double the edges."""
    sources, targets = np.append(array[0], num_sources), array[1]
    degrees = np.bincount(targets, minlength=num_targets)
    starts, classes = degrees.cumsum() - degrees, np.ceil(np.log2(degrees.clip(min=1)))
    groups = []
    for members in (np.flatnonzero(classes == each) for each in np.unique(classes)):
        steps = np.arange(max(1, degrees[members].max()))
        real = steps < degrees[members, None]
        edges = np.where(real, starts[members, None] + steps, len(targets))
        groups.append(Padded(members, sources[edges], edges))
    return groups
