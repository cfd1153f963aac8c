"""Logits on a graph's edges, turned into shares over the sources of each target."""

from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from sortweave._ops._backends import choose, reads_memory
from sortweave._ops.graph_conv import EdgeList

__all__ = ["edge_softmax"]

_WORK_A_LOGIT = 256  # the plain formula is a dozen small operations, and each has its overhead


def edge_softmax(logits: Tensor, edges: EdgeList, own: bool, backend: str) -> Tensor:
    """Shares of (edges, K). With `own`, self-loops get none but for a new first column of 1."""
    work = _WORK_A_LOGIT * logits.numel()
    backend = backend if backend in ("auto", "numba") and logits.is_cpu else "torch"
    if choose(backend, logits[None], work=work, tasks=work) == "numba":
        return _Softmax.apply(logits, edges, own)
    on_device = edges.on(logits.device)
    loops = (on_device.sources == on_device.targets)[:, None] & own
    index, lowest = on_device.targets[:, None].expand_as(logits), torch.finfo(logits.dtype).min / 2
    logits = logits.masked_fill(loops, lowest)
    peaks = logits.new_full((edges.num_targets, logits.shape[1]), lowest)
    peaks = peaks.scatter_reduce(0, index, logits.detach(), "amax")
    shares = (logits - peaks.gather(0, index)).exp()
    shares = shares / _target_totals(shares, edges) * ~loops
    return torch.cat([loops.to(shares.dtype), shares], 1) if own else shares


def _target_totals(values: Tensor, edges: EdgeList) -> Tensor:
    """For each edge, the sum over all those of its target."""
    index = edges.on(values.device).targets[:, None].expand_as(values)
    totals = values.new_zeros(edges.num_targets, values.shape[1])
    return totals.scatter_add(0, index, values).gather(0, index)


class _Softmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, edges: EdgeList, own: bool) -> Tensor:
        ctx.edges, ctx.own, ctx.kernels = edges, own, import_module(f"{__name__}._numba")
        shares = ctx.kernels.forward(logits, edges, own)
        ctx.save_for_backward(shares)
        return shares

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        (shares,) = ctx.saved_tensors
        # A gradient that is batched, or differentiated in its turn, needs plain operations.
        if not torch.is_grad_enabled() and reads_memory(grad):
            return ctx.kernels.backward(shares, grad, ctx.edges, ctx.own), None, None
        weighted = grad * shares
        of_logits = weighted.addcmul(shares, _target_totals(weighted, ctx.edges), value=-1)
        return of_logits[:, int(ctx.own) :], None, None
