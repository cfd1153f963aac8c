"""What a network sees of each standardised reading."""

import math

import torch
from torch import Tensor

BINS = 48
_FEATURES = 7
# Adam moves all weights alike, and a sharp threshold needs a long way in few of them.
_GAIN = 5.0
_MOST_ROWS_FOR_QUANTILES = 10_000


class BinEncoder(torch.nn.Module):
    """Appends channels to (rows, channels, nodes): for the readings' bins, and for their gaps.

    Each column's quantiles cut it into bins. A reading fills those below it and a part of its own,
    and the column's own linear map turns that into a few features (the piecewise-linear encoding
    of Gorishniy, Rubachev and Babenko, 2022). So a threshold is as easy to learn as for a tree.
    """

    edges: Tensor
    mean_fill: Tensor

    def __init__(self, shape: tuple[int, int], bins: int, flags_gaps: bool) -> None:
        super().__init__()
        (channels, nodes), self.bins, self.flags_gaps = shape, bins, flags_gaps
        per_channel = 1 + (_FEATURES if bins else 0) + (1 if flags_gaps else 0)
        self.output_shape = (channels * per_channel, nodes)
        if bins:
            self.register_buffer("edges", torch.zeros(channels * nodes, bins + 1, 1))
            self.register_buffer("mean_fill", torch.zeros(channels * nodes, bins, 1))
            start = torch.randn(channels * nodes, _FEATURES, bins) * 0.1 / math.sqrt(bins)
            self.weight = torch.nn.Parameter(start)

    def place_bins(self, x: Tensor) -> None:
        """Put the bins' edges at the quantiles of these rows."""
        x = x[:: math.ceil(len(x) / _MOST_ROWS_FOR_QUANTILES)].flatten(1)
        levels = torch.linspace(0, 1, self.bins + 1)
        self.edges[..., 0] = torch.cat([part.nanquantile(levels, 0).T for part in x.split(1024, 1)])
        self.edges.nan_to_num_()
        for part in x.split(64):
            self.mean_fill += self._fill(part.nan_to_num()).sum(2, keepdim=True) / len(x)

    def _fill(self, x: Tensor) -> Tensor:
        """How full each bin is, as (columns, bins, rows). Between equal quantiles a bin is a
        step."""
        per_unit = 1 / self.edges.diff(dim=1).clamp(min=1e-4)
        return (x.T.contiguous()[:, None] - self.edges[:, :-1]).mul_(per_unit).clamp_(0, 1)

    def forward(self, x: Tensor) -> Tensor:
        parts = [x.nan_to_num()]
        if self.bins:
            weight = _GAIN * self.weight
            features = weight @ self._fill(parts[0].flatten(1)) - weight @ self.mean_fill
            parts.append(features.permute(2, 1, 0).reshape(len(x), -1, x.shape[2]))
        if self.flags_gaps:
            parts.append(x.isnan().to(x.dtype))
        return torch.cat(parts, 1)


class EncodedNetwork(torch.nn.Sequential):
    """A network behind its encoder."""

    def __init__(self, encoder: BinEncoder, network: torch.nn.Module) -> None:
        super().__init__()
        self.encoder, self.network = encoder, network
