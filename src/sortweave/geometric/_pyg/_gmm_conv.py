"""`GMMConv`: the scheme is its Gaussians."""

import math
from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn import GMMConv

from sortweave.geometric._inputs import Size
from sortweave.geometric._pyg._converted import Call, Converted
from sortweave.geometric._pyg._savings import Work

_LEAST_VARIANCE = 1e-15  # what the original adds to each


class ReceptiveGMMConv(Converted, GMMConv):
    def obstacle(self) -> str | None:
        if self.separate_gaussians:
            return "with separate_gaussians its channels share no scheme"
        return Converted.obstacle(self)

    def forward(self, x: Any, edge_index: Any, edge_attr: Any = None, size: Size = None) -> Tensor:
        call = self._call(x, edge_index, self.g.shape[0], size)
        if call is None or not self._takes(call, edge_attr):
            return GMMConv.forward(self, x, edge_index, edge_attr, size)
        scheme = self._gaussians(edge_attr)
        pool = self.g.unflatten(1, (self.kernel_size, self.out_channels)).transpose(0, 1)
        y = self._aggregated(call, call.convolve(scheme, pool).to(scheme.dtype))
        if call.targets is not None and self.root_weight:
            y = y + self.root(call.targets)
        return self._with_bias(y)

    def _takes(self, call: Call, edge_attr: Any) -> bool:
        if not call.fits(edge_attr) or edge_attr.shape[1:] != (self.dim,):
            return False
        work = Work(
            kernel_size=self.kernel_size,
            pool_size=self.g.numel(),
            spared_values=call.num_edges * self.kernel_size * (self.out_channels + self.dim),
            original_rows=call.sources.shape[0],
        )
        return call.is_worth(work)

    def _gaussians(self, edge_attr: Tensor) -> Tensor:
        """(edges, kernels)"""
        dtype = torch.promote_types(edge_attr.dtype, self.mu.dtype)
        if edge_attr.is_cpu and dtype != torch.float64:
            return self._exponents_by_product(edge_attr).to(dtype).exp2_()
        # The edges run along the last axis, because torch vectorises no loop as short as `dim`.
        steps = self.mu[:, :, None] - edge_attr.T.contiguous()
        return (steps.square() * _scales(self.sigma)[:, :, None]).sum(1).exp().T

    def _exponents_by_product(self, edge_attr: Tensor) -> Tensor:
        """With the square multiplied out, nothing is made for each edge, kernel and dimension.
        Its terms nearly cancel, so they need float64. The base is 2, because `exp` is slow
        where it underflows."""
        places, mu = edge_attr.double(), self.mu.double()
        scales = _scales(self.sigma.double()) / math.log(2)
        powers = torch.cat([places.square(), places], 1)
        factors = torch.cat([scales, -2 * scales * mu], 1)
        return torch.addmm((scales * mu.square()).sum(1), powers, factors.T)


def _scales(sigma: Tensor) -> Tensor:
    return -0.5 / (sigma.square() + _LEAST_VARIANCE)
