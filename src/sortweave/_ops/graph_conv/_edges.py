"""A graph's edges on one device, and the tables that the backends derive from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor


class Neighborhoods(NamedTuple):
    """Some targets with the same number of edges, so that their neighbours form a matrix."""

    targets: Tensor  # (n,)
    sources: Tensor  # (n, degree)
    edges: Tensor  # (n, degree), rows of the scheme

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
        """The targets that have edges, by rising degree. Nothing is padded, so hubs are free."""
        ordered, targets = self.starts.diff().sort(stable=True)
        values, counts = ordered.unique_consecutive(return_counts=True)
        groups = []
        for degree, members in zip(values.tolist(), targets.split(counts.tolist()), strict=True):
            if degree:
                edges = self.starts[members, None] + torch.arange(degree, device=members.device)
                groups.append(Neighborhoods(members, self.sources[edges], edges))
        return groups
