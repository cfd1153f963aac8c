"""The receptive graph layer on one nodes-first sample, whose edges are new at each call."""

from typing import cast

import torch
from torch import Tensor

from sortweave._ops._backends import is_transformed, reads_memory
from sortweave._ops._precision import autocast_dtype, without_autocast
from sortweave._ops.receptive_conv import _compiled
from sortweave._ops.receptive_conv._edges import BatchEdges, shared_edges
from sortweave._ops.receptive_conv._form import Operands, Wanted
from sortweave._ops.receptive_conv._kernels import Form, choose_for, partials
from sortweave._ops.receptive_conv._reference import summed_by

__all__ = ["BACKENDS", "check_edges", "receptive_conv", "summed_by"]

BACKENDS = ("auto", "numba", "torch", "reference")


def receptive_conv(
    x: Tensor, edge_index: Tensor, scheme: Tensor, weight: Tensor, num_targets: int, backend: str
) -> Tensor:
    """Map (sources, P) to (targets, Q). `scheme` is (edges, K), and `weight` is (K, P, Q)."""
    dtype = autocast_dtype(x) or x.dtype
    x, scheme, weight = x.to(dtype), scheme.to(dtype), weight.to(dtype)
    operands = Operands(x, scheme, weight, x.new_zeros(()).expand(num_targets, weight.shape[2]))
    output = Wanted(y=True)
    with without_autocast(x):
        if _is_compiled(x, backend):
            return _compiled.wanted_partials(*operands, edge_index, list(output), backend)[0]
        if reads_memory(x, scheme, weight, edge_index):
            edges = shared_edges(edge_index, len(x), num_targets)
            backend = choose_for(backend, x, scheme, weight)
        else:
            edges = BatchEdges(edge_index.long(), x.shape[0], num_targets)
            backend = "reference"
        if backend == "reference":
            return cast(Tensor, partials(operands, edges, output, backend).y)
        if backend == "numba":  # once, and not in both passes
            operands = operands._replace(scheme=scheme.contiguous())
        return Form.apply(edges, output, backend, *operands)[-1]


def _is_compiled(x: Tensor, backend: str) -> bool:
    """Whether the compiler should call the kernels. On an accelerator it fuses the reference."""
    if backend == "reference" or not x.is_cpu or not torch.compiler.is_dynamo_compiling():
        return False
    return not (torch.compiler.is_exporting() or is_transformed())


def check_edges(edge_index: Tensor, num_sources: int, num_targets: int) -> None:
    """Refuse an index that is out of range, before anything is looked up by it."""
    if reads_memory(edge_index) and edge_index.is_cpu:
        shared_edges(edge_index, num_sources, num_targets)
