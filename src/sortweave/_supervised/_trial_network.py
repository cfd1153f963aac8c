"""The network for trials over time."""

import torch
from torch import Tensor

from sortweave._ops import in_layout
from sortweave._placement import free_to_read
from sortweave.graphs import Graph
from sortweave.nn import OWA, ReceptiveGraphConv

_BLOCKS, _TAPS = 3, 7
_STEPS_READ, _LONGEST_STRIDE = 48, 16
_PARTS = 8
_CROPPED = 0.2  # of the shortest trial in a training batch


def stride_for(length: int) -> int:
    """Long trials are first filtered down to about this many steps, which bounds the cost."""
    return min(max(1, length // _STEPS_READ), _LONGEST_STRIDE)


def within_trials(x: Tensor) -> Tensor:
    """Whether a reading comes at each step or at a later one, as (trials, 1, times, 1)."""
    read = ~x.isnan().all(3, keepdim=True).all(1, keepdim=True)
    return read.flip(2).cumsum(2).flip(2) > 0


class TrialNet(torch.nn.Module):
    """Graph layers and convolutions along time take turns, and their maps are averaged over time.

    Two linear paths start at zero: from the power of the first graph layer's maps, as in spatial
    filtering of EEG, and from each channel's own level, course and power. Training crops the trials
    and often drops the deep path, or that would learn few noisy trials by heart and leave the
    others nothing to learn. NaN after a trial's end has no effect on its prediction.
    """

    def __init__(
        self,
        graph: Graph,
        shape: tuple[int, int],
        *,
        outputs: int,
        maps: int,
        dropout: float,
        owa_features: int,
        stride: int,
        flags_gaps: bool,
    ) -> None:
        super().__init__()
        (channels, nodes), self.stride, self.flags_gaps = shape, stride, flags_gaps
        # Of all training trials. An accelerator would have to be waited for to tell a batch's own.
        self.shortest_trial = 0
        widths = [channels * (1 + flags_gaps), *[maps] * _BLOCKS]
        self.filters: torch.nn.Module = torch.nn.Identity()
        if stride > 1:  # linear, so that the first graph layer can still cancel what nodes share
            self.filters = _along_time(widths[0], maps, 4 * stride + 1, stride)
            widths[0] = maps
        self.across_nodes = torch.nn.ModuleList(
            _activated(ReceptiveGraphConv(graph, width, maps, bias=False), maps)
            for width in widths[:-1]
        )
        self.along_time = torch.nn.ModuleList(
            _activated(_along_time(maps, maps, _TAPS, 2), maps) for _ in range(_BLOCKS)
        )
        self.owa = OWA(maps, owa_features) if owa_features else torch.nn.Identity()
        self.dropout = torch.nn.Dropout(dropout)
        self.output = torch.nn.Linear((maps + owa_features) * nodes, outputs)
        self.from_power = _linear_path(maps * nodes, outputs, dropout)
        self.from_summaries = _linear_path((4 + _PARTS) * channels * nodes, outputs, dropout)

    def forward(self, x: Tensor) -> Tensor:
        within = within_trials(x)
        shortest, steps = self.shortest_trial, x.shape[2]
        if free_to_read(x):
            lengths = within.sum(2)
            shortest, steps = int(lengths.min()), max(1, int(lengths.max()))
        x, within = x[:, :, :steps], within[:, :, :steps]
        outputs = self.from_summaries(_summaries(x, within))
        if self.training:
            cut = int(_CROPPED * shortest)
            start = int(torch.randint(cut + 1, (), device="cpu"))
            x, within = (each.narrow(2, start, steps - cut) for each in (x, within))
        maps = x.nan_to_num()
        if self.flags_gaps:
            maps = torch.cat([maps, (x.isnan() & within).to(x.dtype)], 1)
        maps = self.filters(in_layout(maps, channels_last=True))
        within = within[:, :, :: self.stride]
        for block in range(_BLOCKS):
            maps = self.across_nodes[block](in_layout(maps, channels_last=True)) * within
            if not block:
                outputs = outputs + self.from_power((_mean(maps, within) + 1e-2).log())
            maps, within = self.along_time[block](maps), within[:, :, ::2]
        deep = self.output(self.dropout(self.owa(_mean(maps * within, within)).flatten(1)))
        if self.training:
            deep = deep * (torch.rand_like(deep[:, :1]) >= self.dropout.p)
        return outputs + deep


def _mean(masked: Tensor, within: Tensor) -> Tensor:
    return masked.sum(2) / within.sum(2).clamp(min=1)


def _linear_path(inputs: int, outputs: int, dropout: float) -> torch.nn.Sequential:
    linear = torch.nn.Linear(inputs, outputs, bias=False)
    torch.nn.init.zeros_(linear.weight)
    norm = torch.nn.BatchNorm1d(inputs, affine=False)
    return torch.nn.Sequential(torch.nn.Flatten(), norm, torch.nn.Dropout(dropout), linear)


def _along_time(inputs: int, outputs: int, taps: int, stride: int) -> torch.nn.Conv2d:
    return torch.nn.Conv2d(inputs, outputs, (taps, 1), (stride, 1), (taps // 2, 0), bias=False)


def _activated(layer: torch.nn.Module, maps: int) -> torch.nn.Sequential:
    return torch.nn.Sequential(layer, torch.nn.BatchNorm2d(maps), torch.nn.ReLU())


def _summaries(x: Tensor, within: Tensor) -> Tensor:
    """Each channel's mean, its means in equal parts of the trial, and the logarithms of the mean
    size of its deviation and of its first and second differences."""
    mean = x.nanmean(2, keepdim=True)
    sizes = [each.abs().nanmean(2, keepdim=True) for each in (x - mean, x.diff(1, 2), x.diff(2, 2))]
    logarithms = (torch.cat(sizes, 2).nan_to_num() + 1e-3).log()
    return torch.cat([mean.nan_to_num(), logarithms, _part_means(x - mean, within)], 2)


def _part_means(x: Tensor, within: Tensor) -> Tensor:
    """The means as (trials, channels, parts, nodes), with 0 for a part without readings."""
    part = torch.arange(x.shape[2], device=x.device) * _PARTS // within.sum(2).clamp(min=1)
    member = (part[:, :, None] == torch.arange(_PARTS, device=x.device)[:, None]).to(x.dtype)
    return member @ x.nan_to_num() / (member @ (~x.isnan()).to(x.dtype)).clamp(min=1)
