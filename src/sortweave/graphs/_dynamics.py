"""How the sensors of a series move together, and which of them lead which."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sortweave.graphs._arrays import Array

_BLOCK_TARGETS = 256
_FEW_PAIRS = 10  # a correlation of hardly more pairs of readings is shrunk towards 0
_MOST_DEVIATIONS = 5  # so that one flood or fault does not decide


class Relations(NamedTuple):
    """Correlations between sources and targets. A *surprise* is the part of a sensor's next change
    that its own past leaves unexplained."""

    levels: Tensor
    changes: Tensor
    level_leads: Tensor  # the source's level, beyond the target's own, with the target's surprise
    change_leads: Tensor  # the source's last change with the target's surprise
    level_follows: Tensor  # the same two, with source and target swapped
    change_follows: Tensor


class Dynamics:
    """A series of (times, channels, sensors), with NaN for gaps. The channels are pooled."""

    def __init__(self, series: Tensor) -> None:
        levels = _standardized(series.float())
        changes = _standardized(levels.diff(dim=0, prepend=levels[:1] * torch.nan))
        surprises = _standardized(_surprises(levels, changes))
        # Each is (sensors, readings), so that a sensor's are gathered in one piece.
        self._seen = (~changes.isnan()).flatten(0, 1).T.float().contiguous()
        self._seen_levels = (~levels.isnan()).flatten(0, 1).T.float().contiguous()
        self._levels, self._changes, self._surprises = (
            each.nan_to_num().flatten(0, 1).T.contiguous() for each in (levels, changes, surprises)
        )

    def between(self, sources: Tensor, targets: Tensor) -> Relations:
        """Each field is (targets, sources)."""

        def products(of_sources: Tensor, of_targets: Tensor) -> Tensor:
            return of_targets[targets] @ of_sources[sources].T

        pairs = products(self._seen, self._seen) + _FEW_PAIRS
        level_pairs = products(self._seen_levels, self._seen_levels) + _FEW_PAIRS
        levels = (products(self._levels, self._levels) / level_pairs).clamp(-1, 1)
        beyond = (1.01 - levels**2).sqrt()  # the part of a level that the other's does not hold
        return Relations(
            levels=levels,
            changes=products(self._changes, self._changes) / pairs,
            level_leads=products(self._levels, self._surprises) / pairs / beyond,
            change_leads=products(self._changes, self._surprises) / pairs,
            level_follows=products(self._surprises, self._levels) / pairs / beyond,
            change_follows=products(self._surprises, self._changes) / pairs,
        )

    def along(self, edges: Array) -> Relations:
        """Each field has a number for each edge. The edges are sorted by target."""
        parts = []
        for targets in target_blocks(len(self._levels)):
            first, last = int(targets[0]), int(targets[-1])
            some = edges[:, slice(*edges[1].searchsorted([first, last + 1]))]
            sources, columns = np.unique(some[0], return_inverse=True)
            found = torch.stack(self.between(torch.from_numpy(sources), targets))
            parts.append(found[:, some[1] - first, columns])
        return Relations(*torch.cat(parts, 1))


def target_blocks(size: int) -> Iterator[Tensor]:
    """So few sensors at a time that their relations to all others fit the memory."""
    return iter(torch.arange(size).split(_BLOCK_TARGETS))


def _standardized(x: Tensor) -> Tensor:
    def scaled(x: Tensor) -> Tensor:
        x = x - x.nanmean(0)
        return x / x.square().nanmean(0).sqrt().clamp(1e-6)

    return scaled(scaled(x).clamp(-_MOST_DEVIATIONS, _MOST_DEVIATIONS))


def _surprises(levels: Tensor, changes: Tensor) -> Tensor:
    """What a regression on a sensor's level and its last two changes leaves of its next change."""
    blank = torch.full_like(changes[:1], torch.nan)
    following, earlier = torch.cat([changes[1:], blank]), torch.cat([blank, changes[:-1]])
    known = ~(following + changes).isnan()
    x = torch.stack([levels, changes, earlier], -1).nan_to_num() * known[..., None]
    gram = torch.einsum("tcni,tcnj->cnij", x, x) + torch.eye(3)
    weights = torch.linalg.solve(gram, torch.einsum("tcni,tcn->cni", x, following.nan_to_num()))
    return (following - (x * weights).sum(-1)).masked_fill(~known, torch.nan)
