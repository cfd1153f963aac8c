"""The partials by batched products, for any device.

Each target's edges are cut into segments of one length, the last padded with zeros. The length and
the number of segments follow from the shapes alone, so nothing waits for the device, and a hub pads
nothing else.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from sortweave._ops.receptive_conv._edges import BatchEdges
from sortweave._ops.receptive_conv._form import Operands, Partials, Wanted
from sortweave._ops.receptive_conv._reference import summed_by


class Segments(NamedTuple):
    targets: Tensor  # of each segment
    slots: Tensor  # of each edge, among all the segments' places
    length: int

    def padded(self, rows: Tensor) -> Tensor:
        """A row for each edge, as (segments, length, width)."""
        places = rows.new_zeros(len(self.targets) * self.length, rows.shape[1])
        return places.index_copy_(0, self.slots, rows).unflatten(0, (-1, self.length))

    def unpadded(self, places: Tensor) -> Tensor:
        return places.flatten(0, 1).index_select(0, self.slots)


def _segments(edges: BatchEdges) -> Segments:
    targets, count = edges.targets, len(edges.targets)
    reached = min(edges.num_targets, count)
    length = 2 * count // reached  # twice the mean degree, so that most targets need one segment
    most = (count + reached * (length - 1)) // length
    degrees = targets.new_zeros(edges.num_targets).index_add_(0, targets, torch.ones_like(targets))
    padding = -degrees % length
    in_order, order = targets.sort(stable=True)
    padding_before = (padding.cumsum(0) - padding).index_select(0, in_order)
    slots = torch.arange(count, device=targets.device) + padding_before
    # Unused segments hold zeros. They are spread over the targets, or one would be fought over.
    owners = torch.arange(most, device=targets.device) % edges.num_targets
    owners.scatter_(0, slots // length, in_order)
    return Segments(owners, torch.empty_like(slots).scatter_(0, order, slots), length)


def partials(operands: Operands, edges: BatchEdges, wanted: Wanted) -> Partials:
    x, scheme, weight, y = operands
    segments, matrix = edges.tables(_segments), weight.flatten(0, 1)
    of_x = of_scheme = of_weight = of_y = None
    if wanted.mixing or wanted.scheme:
        neighbors = segments.padded(x.index_select(0, edges.sources))
    if wanted.mixing or wanted.x:
        shares = segments.padded(scheme)
    if wanted.unmixing or wanted.weight:
        rows = y.index_select(0, segments.targets)
    if wanted.mixing:
        mixed = torch.bmm(shares.mT, neighbors).flatten(1)
        of_y = summed_by(segments.targets, mixed @ matrix, len(y)) if wanted.y else None
        of_weight = (mixed.T @ rows).view(weight.shape) if wanted.weight else None
        del mixed
    if wanted.unmixing:
        unmixed = (rows @ matrix.T).unflatten(1, weight.shape[:2])
        if wanted.scheme:
            of_scheme = segments.unpadded(torch.bmm(neighbors, unmixed.mT))
        if wanted.x:
            of_x = summed_by(edges.sources, segments.unpadded(torch.bmm(shares, unmixed)), len(x))
    return Partials(of_x, of_scheme, of_weight, of_y)
