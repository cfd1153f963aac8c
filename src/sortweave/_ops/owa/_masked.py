"""The channel scores over the real positions of a padded input."""

import math

import torch
from torch import Tensor

from sortweave._ops._layout import flatten_space
from sortweave._ops._precision import at_least_float32
from sortweave._ops.owa._scores import Order, score_channels


def over_real(order: Order, real: Tensor, edge_index: Tensor | None) -> Order:
    """The order for an input that is 0 wherever `real`, of shape (B, 1, *spatial), is false."""

    def lowest_padding(x: Tensor) -> Tensor:
        return score_channels(x.masked_fill(~real, -math.inf), order, None)

    def median(x: Tensor) -> Tensor:
        values = flatten_space(x.masked_fill(~real, math.inf)).sort(-1).values
        count = flatten_space(real).sum(-1, keepdim=True).clamp(1)
        middle = torch.cat([(count - 1) // 2, count // 2], -1).expand(-1, x.shape[1], -1)
        return (values.gather(2, middle) / 2).sum(-1)

    def variation(x: Tensor) -> Tensor:
        x = torch.where(real, x.to(at_least_float32(x.dtype)), math.nan)
        if edge_index is None:
            steps = [x.diff(dim=axis) for axis in range(2, x.ndim)]
        else:
            steps = [x.index_select(2, edge_index[0]) - x.index_select(2, edge_index[1])]
        counted = (torch.where(each.isnan(), 0, each.abs()) for each in steps)
        return torch.stack([flatten_space(each).sum(-1) for each in counted]).sum(0)

    scores = {
        "max": lowest_padding,
        "entropy": lowest_padding,
        "median": median,
        "total_variation": variation,
    }
    return order if callable(order) else scores.get(order, order)
