"""The backends under autograd, each in the order of products that suits the shapes."""

from functools import cache
from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from sortweave._ops._backends import choose_kernel, reads_memory, working_dtype
from sortweave._ops._precision import without_autocast
from sortweave._ops.receptive_conv import _reference
from sortweave._ops.receptive_conv._edges import BatchEdges
from sortweave._ops.receptive_conv._form import Operands, Partials, Wanted, pull_back

# Mixing by the scheme is a thin product, which is slower than a square one.
_THIN_PRODUCT_COST = 3
# While the edges' outer products hold fewer values than this, making the tables costs more.
_FEW_VALUES, _FEW_VALUES_ON_ACCELERATOR = 2**15, 2**23


def choose_for(backend: str, x: Tensor, scheme: Tensor, weight: Tensor) -> str:
    """The backend for tensors whose memory can be read."""
    edges, (kernel_size, in_channels, out_channels) = len(scheme), weight.shape
    outer = edges * kernel_size * min(in_channels, out_channels)
    few = _FEW_VALUES if x.is_cpu else _FEW_VALUES_ON_ACCELERATOR
    if not outer or (backend == "auto" and outer < few):
        return "reference"
    work = edges * weight.numel()
    return choose_kernel(backend, x[None], scheme, weight, work=work, tasks=work)


@cache
def _module(backend: str) -> Any:
    return import_module(f"{__package__}._{backend}")


def partials(operands: Operands, edges: BatchEdges, wanted: Wanted, backend: str) -> Partials:
    """Mix at the targets and then apply the weights, or apply them at the sources and then mix,
    which is the same on the reversed edges."""
    module = _reference if backend == "reference" else _module(backend)
    if _is_cheaper_reversed(operands, wanted, backend):
        return module.partials(operands.reversed(), edges.reversed(), wanted.reversed()).reversed()
    return module.partials(operands, edges, wanted)


def _is_cheaper_reversed(operands: Operands, wanted: Wanted, backend: str) -> bool:
    if torch.compiler.is_compiling() or torch.jit.is_tracing():  # a graph's sizes must stay free
        return bool(operands.weight.shape[2] < operands.weight.shape[1])
    return _cost(operands.reversed(), wanted.reversed(), backend) < _cost(operands, wanted, backend)


def _cost(operands: Operands, wanted: Wanted, backend: str) -> int:
    """Multiplications, for each of the K weights."""
    (edges, _), (targets, out_channels) = operands.scheme.shape, operands.y.shape
    if backend != "reference":  # the others skip the targets that have no edge
        targets = min(targets, edges)
    with_weights = (wanted.y + wanted.weight + wanted.unmixing) * targets * out_channels
    with_scheme = (wanted.mixing + wanted.x + wanted.scheme) * edges * _THIN_PRODUCT_COST
    return operands.x.shape[1] * (with_weights + with_scheme)


def in_working_type(
    operands: Operands, edges: BatchEdges, wanted: Wanted, backend: str
) -> Partials:
    dtype = operands.x.dtype
    if (working := working_dtype(backend, dtype)) == dtype:
        return partials(operands, edges, wanted, backend)
    found = partials(Operands(*(each.to(working) for each in operands)), edges, wanted, backend)
    return Partials(*(None if each is None else each.to(dtype) for each in found))


class Form(torch.autograd.Function):
    """The wanted partials. Only the operands are kept for the backward pass."""

    @staticmethod
    def forward(
        ctx: Any, edges: BatchEdges, wanted: Wanted, backend: str, *operands: Tensor
    ) -> tuple[Tensor | None, ...]:
        ctx.edges, ctx.backend = edges, backend
        ctx.save_for_backward(*operands)
        ctx.set_materialize_grads(False)
        return tuple(in_working_type(Operands(*operands), edges, wanted, backend))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> tuple[Tensor | None, ...]:
        def again(operands: Operands, wanted: Wanted) -> tuple[Tensor | None, ...]:
            if not reads_memory(*operands):  # a batch of gradients needs plain operations
                return partials(operands, ctx.edges, wanted, "reference")
            return Form.apply(ctx.edges, wanted, ctx.backend, *operands)

        operands = Operands(*ctx.saved_tensors)
        with without_autocast(operands.x):
            return None, None, None, *pull_back(again, operands, grads, ctx.needs_input_grad[3:])
