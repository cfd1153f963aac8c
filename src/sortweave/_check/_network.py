"""The network that estimates each sensor from its sources, some of which may be broken."""

import torch
from torch import Tensor

from sortweave._check._calibration import Calibration
from sortweave._series import median
from sortweave.graphs import Graph
from sortweave.nn import OWA, ReceptiveGraphConv

_REACH = 4  # in a source's usual errors; one that deviates much further does not count
_SPREAD_GAIN = 3  # a logarithm has far to go, at the rate that suits the other weights
_MOST_DEVIATIONS = 4
_ESTIMATE_TERMS, _SPREAD_TERMS = 5, 5


def detector_inputs(calibration: Calibration, x: Tensor, usual: Tensor, steps: Tensor) -> Tensor:
    """The inputs as (steps, 3, slots + 1, columns), for a step before, now and a step after.

    A source without a reading repeats the others' median. The last slot has the usual reading, and
    it stands in where no source has one.
    """
    around = steps[:, None] + torch.arange(-1, 2)
    rows, places = around.unique(return_inverse=True)  # successive steps share most of theirs
    by_row = calibration.calibrated(x, rows)
    middles = median(by_row, 1)[:, None]
    source_estimates, middle = torch.where(by_row.isnan(), middles, by_row)[places], middles[places]
    own = usual[around.clamp(0, len(usual) - 1), None]
    if (none := middle.isnan()).any():
        instead = middle[:, 1:2].where(~none[:, 1:2], own)
        source_estimates = torch.where(none, instead, source_estimates)
    return torch.cat([source_estimates, own], 2)


class DetectorNet(torch.nn.Module):
    """An ordered average of the sources, which a graph layer corrects by those that agree with it.

    No sensor is its own source, and the network is too plain to learn when a sensor was wrong. It
    gives the estimate, and the logarithm of the error to expect.
    """

    error: Tensor

    def __init__(
        self, calibration: Calibration, *, owa_features: int, ordered: bool, kernel_size: int
    ) -> None:
        super().__init__()
        slots, columns = calibration.sources.shape
        self.register_buffer("error", calibration.error.nan_to_num(1))
        self.owa = None
        if owa_features:
            order = "sum" if ordered else "none"
            start = _starting_operators(owa_features, slots, ordered)
            self.owa = OWA(
                slots, owa_features, order=order, concat=False, per_position=True, init=start
            )
        # Each slot is a node of its own, since its reading is in the scale of one target.
        edges = torch.stack([torch.arange(slots * columns), torch.arange(columns).repeat(slots)])
        graph = Graph(edges, slots * columns, num_targets=columns)
        self.graph_layer = ReceptiveGraphConv(graph, 3, 1, kernel_size, init="uniform", bias=False)
        with torch.no_grad():
            self.graph_layer.weight.mul_(0.1)
        # The terms of the estimate and of its spread have a shared weight, and one a column.
        terms = _ESTIMATE_TERMS + max(owa_features - 1, 0) + _SPREAD_TERMS
        self.shared = torch.nn.Parameter(torch.zeros(terms, 1))
        self.own = torch.nn.Parameter(torch.zeros(terms, columns))

    def forward(self, x: Tensor) -> Tensor:
        source_estimates, usual = x[:, :, :-1], x[:, 1, -1]
        if self.owa is None:
            averages = source_estimates.mean(2, keepdim=True)
        else:
            averages = self.owa(source_estimates.flatten(0, 1)).unflatten(0, (-1, 3))
        before, center, after = averages[:, :, 0].unbind(1)
        deviations = source_estimates - averages[:, :, :1].detach()
        trusted = deviations * torch.exp(-((deviations / (_REACH * self.error)) ** 2) / 2)
        one, level = torch.ones_like(center), center.clamp(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        terms = [one, level, before - center, after - center, (usual - level).clamp(-2, 2)]
        terms += (averages[:, 1, 1:] - center[:, None]).tanh().unbind(1)
        with torch.no_grad():
            disagreement = (deviations[:, 1].abs() / self.error).clamp(max=3).mean(1)
            movement = ((before - center).abs() + (after - center).abs()) / self.error[0]
            spread_terms = [one, disagreement, movement.log1p(), level.tanh(), usual.tanh()]
        weighed = torch.stack(terms + spread_terms, 1) * (self.shared + self.own)
        estimate = (
            center + weighed[:, : len(terms)].sum(1) + self.graph_layer(trusted.flatten(2))[:, 0]
        )
        log_spread = self.error[0].log() + _SPREAD_GAIN * weighed[:, len(terms) :].sum(1)
        return torch.stack([estimate, log_spread], 1)


def _starting_operators(features: int, slots: int, ordered: bool) -> Tensor:
    """Bells over the ranks: one on the middle, and the others spread to each side of it."""
    ranks = (torch.arange(slots) + 0.5) / slots
    middles = torch.cat([torch.tensor([0.5]), torch.linspace(0.25, 0.75, features - 1)])
    bells = torch.exp(-(((ranks - middles[:, None]) / 0.15) ** 2) / 2) + 1e-3
    if not ordered:
        bells[0] = 1
    return bells
